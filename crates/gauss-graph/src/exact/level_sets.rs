//! Nested dissection by breadth-first level sets, after George and Liu.
//!
//! It is several times cheaper than multilevel dissection. On lattices it is also better, because a
//! level set cuts diagonally and so holds fewer nodes than a straight cut. On other graphs it can
//! be poor, so its order is only ever a candidate.

use std::ops::Range;

use crate::Graph;

/// Parts this small are left in the order of their last search.
const LEAF: usize = 6;
const SMALL_PART: usize = 1000;

/// The nodes, with each separator after the two parts that it separates.
pub(super) fn dissect(graph: &Graph) -> Vec<u32> {
    let n = graph.node_count();
    let mut order: Vec<u32> = (0..n as u32).collect();
    let mut search = Search {
        graph,
        mark: vec![0; n],
        last_mark: 0,
        queue: Vec::new(),
        level_starts: Vec::new(),
    };
    let mut parts = Vec::from_iter(std::iter::once(0..n));
    while let Some(part) = parts.pop() {
        if part.len() > LEAF
            && let Some((first, second)) = search.split(&mut order[part.clone()])
        {
            let middle = part.start + first;
            parts.extend([middle..middle + second, part.start..middle]);
        }
    }
    order
}

struct Search<'a> {
    graph: &'a Graph,
    /// The nodes of a part share a mark that no other node has.
    mark: Vec<u32>,
    last_mark: u32,
    queue: Vec<u32>,
    level_starts: Vec<usize>,
}

impl Search<'_> {
    /// Reorders `part` into two sides and a separator, and returns the sizes of the sides.
    fn split(&mut self, part: &mut [u32]) -> Option<(usize, usize)> {
        // A part is in the order of the search that split it off, so its last node is near its rim.
        // For a large part, one more search is worth finding the rim properly.
        if part.len() > SMALL_PART {
            self.search(part)?;
            part.copy_from_slice(&self.queue);
        }
        self.search(part)?;
        let level = self.best_level()?;

        let beyond = self.fresh_mark()?;
        let far_side = &self.queue[level.end..];
        far_side.iter().for_each(|&node| self.mark[node as usize] = beyond);
        part[..level.start].copy_from_slice(&self.queue[..level.start]);
        let (mut near, mut separator) = (level.start, part.len());
        for &node in &self.queue[level] {
            if self.graph.neighbors(node as usize).any(|neighbor| self.mark[neighbor] == beyond) {
                separator -= 1;
                part[separator] = node;
            } else {
                part[near] = node;
                near += 1;
            }
        }
        part[near..separator].copy_from_slice(far_side);
        let near_mark = self.fresh_mark()?;
        part[..near].iter().for_each(|&node| self.mark[node as usize] = near_mark);
        Some((near, separator - near))
    }

    fn fresh_mark(&mut self) -> Option<u32> {
        self.last_mark = self.last_mark.checked_add(1)?;
        Some(self.last_mark)
    }

    /// Lists the part by levels. An empty level follows each connected component.
    fn search(&mut self, part: &[u32]) -> Option<()> {
        let (unseen, seen) = (self.mark[part[0] as usize], self.fresh_mark()?);
        let Self { graph, mark, queue, level_starts, .. } = self;
        // One spare place lets a neighbour be written before it is known to be new, without a branch.
        queue.resize(part.len() + 1, 0);
        level_starts.clear();
        let (mut next, mut end) = (0, 0);
        for &root in part.iter().rev() {
            if end == part.len() {
                break;
            } else if mark[root as usize] != unseen {
                continue;
            }
            (mark[root as usize], queue[end]) = (seen, root);
            end += 1;
            while next < end {
                level_starts.push(next);
                let level = next..end;
                next = end;
                for at in level {
                    for neighbor in graph.neighbors(queue[at] as usize) {
                        let is_new = mark[neighbor] == unseen;
                        mark[neighbor] += u32::from(is_new) * (seen - unseen);
                        queue[end] = neighbor as u32;
                        end += usize::from(is_new);
                    }
                }
            }
            level_starts.push(end);
        }
        queue.truncate(end);
        Some(())
    }

    /// The level that is smallest for the balance of its sides, unless all are too lopsided.
    fn best_level(&self) -> Option<Range<usize>> {
        let size = self.queue.len();
        let sides = |level: &Range<usize>| (level.start, size - level.end);
        let cost = |level: &Range<usize>| {
            (level.len() as f64 + 0.1) / (sides(level).0 * sides(level).1) as f64
        };
        let levels = self.level_starts.windows(2).map(|pair| pair[0]..pair[1]);
        let is_balanced = |level: &Range<usize>| 20 * sides(level).0.min(sides(level).1) >= size;
        levels.filter(is_balanced).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}
