//! Connected components, by union and find.

/// Up to 2³² items in sets that can be joined, each time in nearly O(1).
#[derive(Clone, Debug)]
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    /// Each of `count` items alone.
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// The number of items.
    pub fn item_count(&self) -> usize {
        self.0.len()
    }

    /// The lowest member of the set that holds `item`, which must be in range.
    #[inline]
    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] as usize != item {
            self.0[item] = self.0[self.0[item] as usize];
            item = self.0[item] as usize;
        }
        item
    }

    /// Joins the sets of two items, and returns whether they were apart.
    #[inline]
    pub fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b) as u32;
        a != b
    }

    /// The sets, each in increasing order.
    pub fn groups(mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|item| groups[self.find(item)].push(item));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
