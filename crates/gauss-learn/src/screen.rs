//! Splitting the variables along the connected components of |Sᵢⱼ| > Λᵢⱼ.

use gauss_core::DisjointSets;

use crate::Moments;
use crate::lasso::Rule;

/// Where a pass over the correlations is dear, one pass serves the penalties down to this share of
/// the current one.
const LOOK_AHEAD: f64 = 0.6;

/// A pair of variables, and the size of their entry of S.
type Link = (f64, u32, u32);

/// The strongest links that connect the variables: a maximum spanning forest of the entries above
/// `floor`. It has the same components as all those entries at every higher threshold.
#[derive(Default)]
pub(crate) struct Screen {
    remembered: Option<(f64, Vec<Link>)>,
}

impl Screen {
    /// The components, each in increasing order. With `more_follow`, lower penalties are expected.
    pub(crate) fn components(
        &mut self,
        raw_scale: bool,
        moments: &Moments,
        rule: &Rule,
        more_follow: bool,
    ) -> Vec<Vec<usize>> {
        let mut sets = DisjointSets::new(moments.dimension());
        let mut join = |&(_, i, j): &Link| _ = sets.join(i as usize, j as usize);
        match rule {
            &Rule::Uniform(penalty) => {
                if self.remembered.as_ref().is_none_or(|(floor, _)| penalty < *floor) {
                    let ranked = more_follow && moments.kept_rows().is_some();
                    let floor = if ranked { LOOK_AHEAD * penalty } else { penalty };
                    let links = links(raw_scale, moments, ranked, |_, _| floor);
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
                links(raw_scale, moments, false, |i, j| matrix[(i, j)]).iter().for_each(join)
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
    raw_scale: bool,
    moments: &Moments,
    ranked: bool,
    floor: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<Link> {
    let units = units(raw_scale, moments);
    let visit = |(sets, links): &mut (DisjointSets, Vec<Link>), j: usize, entries: &[f64]| {
        for ((entry, unit), i) in entries.iter().zip(&units[j + 1..]).zip(j + 1..) {
            let size = entry.abs() * (unit * units[j]);
            if size > floor(i, j) && (ranked || sets.join(i, j)) {
                links.push((size, i as u32, j as u32));
            }
        }
    };
    let finish = |(mut sets, mut links): (DisjointSets, Vec<Link>)| {
        if ranked {
            links.sort_by(|a, b| b.0.total_cmp(&a.0));
            links.retain(|&(_, i, j)| sets.join(i as usize, j as usize));
            links.shrink_to_fit();
        }
        links
    };
    moments.fold_strips(|| (DisjointSets::new(units.len()), Vec::new()), visit, finish).concat()
}

/// The largest |Sᵢⱼ| off the diagonal.
pub(crate) fn largest_entry(raw_scale: bool, moments: &Moments) -> f64 {
    let units = units(raw_scale, moments);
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

/// The deviations on the scale that is solved.
pub(crate) fn units(raw_scale: bool, moments: &Moments) -> Vec<f64> {
    if raw_scale { moments.deviation().to_vec() } else { vec![1.0; moments.dimension()] }
}
