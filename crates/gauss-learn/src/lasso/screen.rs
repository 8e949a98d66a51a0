//! Splitting the variables along the connected components of |Sᵢⱼ| > Λᵢⱼ.

use super::{Rule, unit};
use crate::{GraphicalLasso, Moments};

/// Where a pass over the correlations is dear, one pass serves the penalties down to this share of
/// the current one.
const LOOK_AHEAD: f64 = 0.6;

/// A pair of variables, and the size of their entry of S.
type Link = (f64, u32, u32);

/// The strongest links that connect the variables: a maximum spanning forest of the entries above
/// `floor`. It has the same components as all those entries at every higher threshold.
#[derive(Default)]
pub(super) struct Screen {
    remembered: Option<(f64, Vec<Link>)>,
}

impl Screen {
    /// The components, each in increasing order. With `more_follow`, lower penalties are expected.
    pub(super) fn components(
        &mut self,
        options: &GraphicalLasso,
        moments: &Moments,
        rule: &Rule,
        more_follow: bool,
    ) -> Vec<Vec<usize>> {
        let mut sets = DisjointSets::new(moments.dimension());
        let mut join = |&(_, i, j): &Link| _ = sets.join(i, j);
        match rule {
            &Rule::Uniform(penalty) => {
                if self.remembered.as_ref().is_none_or(|(floor, _)| penalty < *floor) {
                    let ranked = more_follow && moments.is_implicit();
                    let floor = if ranked { LOOK_AHEAD * penalty } else { penalty };
                    let links = links(options, moments, ranked, |_, _| floor);
                    links.iter().filter(|link| link.0 > penalty).for_each(&mut join);
                    self.remembered = ranked.then_some((floor, links));
                } else {
                    self.remembered
                        .iter()
                        .flat_map(|(_, links)| links)
                        .filter(|link| link.0 > penalty)
                        .for_each(join);
                }
            }
            Rule::Matrix(matrix) => {
                links(options, moments, false, |i, j| matrix[(i, j)]).iter().for_each(join)
            }
            Rule::Graph(neighbors) => {
                neighbors
                    .iter()
                    .zip(0..)
                    .for_each(|(list, i)| list.iter().for_each(|&j| join(&(0.0, i, j))));
            }
        }
        sets.groups()
    }
}

/// For each strip, a forest that spans the entries above `floor(i, j)`; if `ranked`, a maximum one.
fn links(
    options: &GraphicalLasso,
    moments: &Moments,
    ranked: bool,
    floor: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<Link> {
    let units = units(options, moments);
    let visit = |(sets, links): &mut (DisjointSets, Vec<Link>), j: usize, entries: &[f64]| {
        for ((entry, unit), i) in entries.iter().zip(&units[j + 1..]).zip(j + 1..) {
            let size = entry.abs() * (unit * units[j]);
            if size > floor(i, j) && (ranked || sets.join(i as u32, j as u32)) {
                links.push((size, i as u32, j as u32));
            }
        }
    };
    let finish = |(mut sets, mut links): (DisjointSets, Vec<Link>)| {
        if ranked {
            links.sort_by(|a, b| b.0.total_cmp(&a.0));
            links.retain(|&(_, i, j)| sets.join(i, j));
            links.shrink_to_fit();
        }
        links
    };
    moments.fold_strips(|| (DisjointSets::new(units.len()), Vec::new()), visit, finish).concat()
}

/// The largest |Sᵢⱼ| off the diagonal.
pub(crate) fn largest_entry(options: &GraphicalLasso, moments: &Moments) -> f64 {
    let units = units(options, moments);
    let visit = |largest: &mut f64, j: usize, entries: &[f64]| {
        let sizes = entries
            .iter()
            .zip(&units[j + 1..])
            .map(|(entry, unit)| entry.abs() * (unit * units[j]));
        *largest =
            sizes.fold(*largest, |largest, size| if size > largest { size } else { largest });
    };
    moments.fold_strips(|| 0.0, visit, |largest| largest).into_iter().fold(0.0, f64::max)
}

fn units(options: &GraphicalLasso, moments: &Moments) -> Vec<f64> {
    (0..moments.dimension()).map(|variable| unit(options, moments, variable)).collect()
}

struct DisjointSets(Vec<u32>);

impl DisjointSets {
    fn new(count: usize) -> Self {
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
    fn join(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b) as u32;
        a != b
    }

    fn groups(mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|item| groups[self.find(item as u32)].push(item));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
