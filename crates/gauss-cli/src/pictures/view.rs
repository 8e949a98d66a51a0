//! The part of a network that can be drawn.

use std::collections::HashMap;

use gauss_io::Network;

use crate::display::count;

const MAX_NODES: usize = 1200;
/// Past this many edges, more than a few for each node make a tangle in which nothing can be read.
const ANY_EDGES: usize = 600;
const EDGES_PER_NODE: usize = 3;
/// Variables without an edge are drawn in a network of up to this many.
const MAX_WITH_LONE_NODES: usize = 60;

#[derive(Default)]
pub(super) struct View {
    /// The variable at each node, and the node of each variable that has one.
    pub(super) variables: Vec<usize>,
    node_of: HashMap<usize, usize>,
    /// Two nodes and a strength, from the strongest down.
    pub(super) edges: Vec<(usize, usize, f64)>,
    /// The variable around which the view was grown, if it was.
    centre: Option<usize>,
}

impl View {
    /// The strongest edges. Where those are only scattered fragments of a larger whole, it is the
    /// neighbourhood of the best connected variable instead.
    pub(super) fn of(whole: &Network) -> Self {
        let mut view = Self::default();
        if whole.nodes.len() <= MAX_WITH_LONE_NODES {
            view.variables = (0..whole.nodes.len()).collect();
            view.node_of = view.variables.iter().map(|&node| (node, node)).collect();
        }
        view.add_strongest(whole, (0..whole.edges.len()).collect());
        if view.variables.len() + 2 > MAX_NODES && 10 * view.edges.len() < 9 * view.variables.len()
        {
            let around = Self::around_hub(whole);
            if around.variables.len() + 2 > MAX_NODES / 4 {
                return around;
            }
        }
        view
    }

    fn around_hub(whole: &Network) -> Self {
        let mut neighbours = vec![Vec::new(); whole.nodes.len()];
        for &(i, j) in &whole.edges {
            neighbours[i].push(j);
            neighbours[j].push(i);
        }
        let hub = (0..neighbours.len()).max_by_key(|&node| neighbours[node].len()).unwrap_or(0);
        let (mut near, mut is_near, mut visited) = (vec![hub], vec![false; neighbours.len()], 0);
        is_near[hub] = true;
        while let Some(&node) = near.get(visited) {
            for &next in &neighbours[node] {
                if near.len() < MAX_NODES / 4 && !std::mem::replace(&mut is_near[next], true) {
                    near.push(next);
                }
            }
            visited += 1;
        }
        let is_inside =
            |&edge: &usize| is_near[whole.edges[edge].0] && is_near[whole.edges[edge].1];
        let mut view = Self { centre: Some(hub), ..Self::default() };
        view.add_strongest(whole, (0..whole.edges.len()).filter(is_inside).collect());
        view
    }

    /// Adds edges from the strongest down as far as the limits allow, and so never a weaker one.
    fn add_strongest(&mut self, whole: &Network, mut edges: Vec<usize>) {
        const MAX_EDGES: usize = EDGES_PER_NODE * MAX_NODES;
        let strength =
            |edge: usize| whole.attributes.first().map_or(1.0, |(_, values)| values[edge]);
        let by_strength =
            |a: &usize, b: &usize| strength(*b).abs().total_cmp(&strength(*a).abs()).then(a.cmp(b));
        edges.retain(|&edge| strength(edge).is_finite());
        if edges.len() > MAX_EDGES {
            edges.select_nth_unstable_by(MAX_EDGES, by_strength);
            edges.truncate(MAX_EDGES);
        }
        edges.sort_by(by_strength);
        for edge in edges {
            let ends = <[usize; 2]>::from(whole.edges[edge]);
            let nodes = self.variables.len()
                + ends.iter().filter(|end| !self.node_of.contains_key(end)).count();
            if nodes > MAX_NODES || self.edges.len() >= ANY_EDGES.max(EDGES_PER_NODE * nodes) {
                break;
            }
            let [from, to] = ends.map(|variable| {
                *self.node_of.entry(variable).or_insert_with(|| {
                    self.variables.push(variable);
                    self.variables.len() - 1
                })
            });
            self.edges.push((from, to, strength(edge)));
        }
    }

    pub(super) fn caption(&self, whole: &Network) -> String {
        let (variables, edges) =
            (count(whole.nodes.len(), "variable"), count(whole.edges.len(), "edge"));
        let (nodes, shown) = (self.variables.len(), self.edges.len());
        if let Some(centre) = self.centre {
            let name = super::svg::shorten(&whole.nodes[centre], 24);
            format!(
                "The {nodes} of {variables} that are nearest to {name}, with {shown} of {edges}."
            )
        } else if shown < whole.edges.len() {
            format!("The {shown} strongest of {edges}, which join {nodes} of {variables}.")
        } else if nodes < whole.nodes.len() {
            format!(
                "{edges} among {variables}. The {} with no edge are left out.",
                whole.nodes.len() - nodes
            )
        } else {
            format!("{edges} among {variables}.")
        }
    }
}
