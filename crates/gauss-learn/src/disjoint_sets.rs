//! Connected components, by union and find.

pub(crate) struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub(crate) fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// The lowest member of the set that holds `item`.
    #[inline]
    fn find(&mut self, item: u32) -> usize {
        let mut item = item as usize;
        while self.0[item] as usize != item {
            self.0[item] = self.0[self.0[item] as usize];
            item = self.0[item] as usize;
        }
        item
    }

    /// Returns whether the two were apart.
    #[inline]
    pub(crate) fn join(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b) as u32;
        a != b
    }

    /// The sets, each in increasing order.
    pub(crate) fn groups(mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|item| groups[self.find(item as u32)].push(item));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
