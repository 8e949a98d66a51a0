//! Graphs of chains, grids and maps, and the usual smoothness priors on them.

use gauss_core::Error;

use crate::equation::Equation;
use crate::{Graph, Model, ensure_memory, sparse};

impl Graph {
    /// The grid with the given `sides`, in O(edges). The last index changes fastest, so `[rows,
    /// columns]` numbers an image row by row, and one side makes a chain.
    pub fn grid(sides: &[usize]) -> Result<Self, Error> {
        let count: f64 = sides.iter().map(|&side| side as f64).product();
        ensure_memory("a grid of this size", 32.0 * count * (sides.len() + 1) as f64)?;
        let lists = (0..count as usize).map(|node| {
            let (mut neighbors, mut stride) = (Vec::with_capacity(2 * sides.len()), 1);
            for &side in sides.iter().rev() {
                let index = node / stride % side;
                neighbors.extend((index > 0).then(|| node - stride));
                neighbors.extend((index + 1 < side).then(|| node + stride));
                stride *= side;
            }
            neighbors
        });
        Self::from_neighbors(lists)
    }

    /// The graph in which each node, counted from 0, has the listed neighbours, in O(edges).
    /// Each edge must be listed at both of its ends. A repeat counts once.
    pub fn from_neighbors(
        lists: impl IntoIterator<Item = impl AsRef<[usize]>>,
    ) -> Result<Self, Error> {
        let too_large = |_| Error::Invalid("a graph is limited to 2³¹ nodes and 2³⁰ edges".into());
        let index =
            |number: usize| i32::try_from(number).map(i32::cast_unsigned).map_err(too_large);
        let (mut graph, mut sorted) = (Self { starts: vec![0], targets: Vec::new() }, Vec::new());
        for list in lists {
            sorted.extend_from_slice(list.as_ref());
            sorted.sort_unstable();
            sorted.dedup();
            for neighbor in sorted.drain(..) {
                graph.targets.push(index(neighbor)?);
            }
            graph.starts.push(index(graph.targets.len())?);
        }
        for node in 0..graph.node_count() {
            for neighbor in graph.neighbors(node) {
                Error::check_index("node", neighbor, graph.node_count())?;
                if neighbor == node {
                    return Err(Error::Invalid(format!(
                        "node index {node} lists itself as a neighbour"
                    )));
                } else if graph.arc(neighbor, node).is_none() {
                    return Err(Error::Invalid(format!(
                        "node index {node} lists {neighbor} as a neighbour, but not the other way round"
                    )));
                }
            }
        }
        Ok(graph)
    }
}

impl Model {
    /// The conditional autoregression J = τ(D − ρW) with h = 0, for the `precision` τ, the
    /// `dependence` ρ from −1 to 1, and the graph's adjacency W and degrees D, in O(edges).
    ///
    /// Given its d neighbours, a variable has ρ times their average as its mean, and the variance
    /// 1/(τd). One without neighbours is left flat.
    pub fn autoregressive(graph: &Graph, precision: f64, dependence: f64) -> Result<Self, Error> {
        Error::check_positive("the precision", precision)?;
        if !(-1.0..=1.0).contains(&dependence) {
            return Err(Error::Invalid(format!(
                "the dependence must be from -1 to 1, not {dependence}"
            )));
        }
        let matrix = sparse::compress(graph.node_count(), |node, entries| {
            entries.push((node, precision * graph.arcs(node).len() as f64));
            entries.extend(graph.neighbors(node).map(|other| (other, -precision * dependence)));
        });
        Self::from_sparse(matrix.view(), vec![0.0; graph.node_count()])
    }

    /// The intrinsic autoregression exp(−½ τ Σ (xᵢ − xⱼ)²) over the edges, in O(edges). It is
    /// singular: other evidence must fix the level of each component.
    pub fn intrinsic(graph: &Graph, precision: f64) -> Result<Self, Error> {
        Self::autoregressive(graph, precision, 1.0)
    }

    /// The random walk of `length` variables whose differences of the given `order`, from 1 to 4,
    /// are independent with that `precision`, in O(length). It is singular: other evidence must fix
    /// the polynomials of lower degree. Its condition number grows as length^(2 order), so without
    /// measurements order 2 is singular to rounding from some 10,000 variables, and order 4 from some 100.
    pub fn random_walk(length: usize, order: usize, precision: f64) -> Result<Self, Error> {
        Error::check_positive("the precision", precision)?;
        let weights: &[f64] = match order {
            1 => &[-1.0, 1.0],
            2 => &[1.0, -2.0, 1.0],
            3 => &[-1.0, 3.0, -3.0, 1.0],
            4 => &[1.0, -4.0, 6.0, -4.0, 1.0],
            _ => {
                return Err(Error::Invalid(format!(
                    "the order of a random walk must be from 1 to 4, not {order}"
                )));
            }
        };
        let flat = Self::flat(length)?;
        let difference =
            |first| Equation::new((first..).zip(weights.iter().copied()).collect(), 0.0);
        // Whole numbers add up exactly, so the precision comes last.
        let unit =
            flat.measured(&Vec::from_iter((0..length.saturating_sub(order)).map(difference)))?;
        Self::from_sparse(unit.to_sparse().map(|entry| precision * entry).view(), unit.potential)
    }
}
