//! The trees on which loopy belief propagation is exact.

use gauss_core::faer::Mat;
use gauss_core::{Error, Gaussian, Names};

use crate::{Model, Offsets, ensure_memory, sparse};

/// Every walk of bounded length from one node that never turns straight back, as a model.
///
/// Node 0 is the root. Its exact marginal is the belief of that node after as many synchronous
/// sweeps of belief propagation as the tree is deep.
#[derive(Clone, Debug)]
pub struct ComputationTree {
    model: Model,
    origins: Vec<u32>,
}

impl ComputationTree {
    /// The most nodes that a tree may have.
    pub const MAX_NODES: usize = 20_000_000;

    /// The tree as a model. A variable is called `name#k`, where k counts the tree's nodes from 1.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The node of the original model that `node` of the tree copies.
    pub fn origin(&self, node: usize) -> usize {
        self.origins[node] as usize
    }

    /// The exact marginal of the root. It fails if the tree is not positive definite, which can
    /// happen even when the original model is.
    pub fn root_marginal(&self) -> Result<Gaussian, Error> {
        let nodes = self.model.marginals()?.nodes;
        let covariance: Mat<f64> = nodes.covariance(0).to_owned();
        Gaussian::new(nodes.mean()[..covariance.nrows()].to_vec(), covariance)
    }
}

impl Model {
    /// The computation tree of the given depth at the node `root`.
    ///
    /// On a graph with loops the tree grows exponentially, so it is counted first, and refused if
    /// it exceeds [`ComputationTree::MAX_NODES`] or the memory.
    pub fn computation_tree(&self, root: usize, depth: usize) -> Result<ComputationTree, Error> {
        Error::check_index("node", root, self.nodes.count())?;
        let (count, entries) = self.count_walks(root, depth)?;
        ensure_memory("the computation tree", 200.0 * count as f64 + 48.0 * entries)?;

        // In breadth-first order the children of a node are consecutive, and the deepest come last.
        let (mut origins, mut parents, mut first_child) = (vec![root as u32], vec![0], vec![]);
        for node in 0..count {
            first_child.push(origins.len());
            let back = (node > 0).then(|| origins[parents[node]] as usize);
            let onward =
                self.graph.neighbors(origins[node] as usize).filter(|&next| Some(next) != back);
            origins.extend(onward.take(count - origins.len()).map(|next| next as u32));
            parents.resize(origins.len(), node);
        }
        first_child.push(count);

        let variables = |node: usize| self.nodes.range(origins[node] as usize);
        let nodes = Offsets::from_lengths((0..count).map(|node| variables(node).len()));
        let precision = sparse::compress(nodes.total(), |row, entries| {
            let node = nodes.item_at(row);
            let linked = (node > 0).then(|| parents[node]).into_iter().chain([node]);
            for other in linked.chain(first_child[node]..first_child[node + 1]) {
                let block = self.block(origins[node] as usize, origins[other] as usize);
                let values =
                    block.into_iter().flat_map(|block| block.row(row - nodes.start(node)).iter());
                entries.extend(nodes.range(other).zip(values.copied()));
            }
        });
        let copies =
            (0..count).flat_map(|node| variables(node).map(move |variable| (node, variable)));
        let names = copies.clone().map(|(node, i)| format!("{}#{}", self.names.get(i), node + 1));
        let model = Self::from_symmetric(precision.view(), nodes)?
            .with_names(Names::new(names)?)?
            .with_potential(copies.map(|(_, i)| self.potential[i]).collect())?;
        Ok(ComputationTree { model, origins })
    }

    /// The nodes and the matrix entries of a computation tree. Walks that end on the same arc are
    /// counted together, so this is fast however large the tree is.
    fn count_walks(&self, root: usize, depth: usize) -> Result<(usize, f64), Error> {
        let size = |node: usize| self.nodes.range(node).len() as f64;
        let (mut count, mut entries) = (1, size(root).powi(2));
        // (last node, node before it, number of walks)
        let (mut ends, mut longer) = (vec![(root, usize::MAX, 1)], Vec::new());
        for level in 1..=depth {
            for group in ends.chunk_by(|a, b| a.0 == b.0) {
                let (node, walks) = (group[0].0, group.iter().map(|end| end.2).sum::<usize>());
                for next in self.graph.neighbors(node) {
                    let turning_back =
                        group.binary_search_by_key(&next, |end| end.1).map_or(0, |i| group[i].2);
                    let onward = walks - turning_back;
                    longer.extend((onward > 0).then_some((next, node, onward)));
                    count += onward;
                    entries += onward as f64 * size(next) * (size(next) + 2.0 * size(node));
                }
            }
            if count > ComputationTree::MAX_NODES {
                return Err(Error::Invalid(format!(
                    "the computation tree is too large: it passes the limit of {} nodes at \
                     depth {level}",
                    ComputationTree::MAX_NODES
                )));
            } else if longer.is_empty() {
                break;
            }
            longer.sort_unstable();
            ends.clear();
            std::mem::swap(&mut ends, &mut longer);
        }
        Ok((count, entries))
    }
}
