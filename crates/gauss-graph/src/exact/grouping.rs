//! Splitting a correction into independent parts.
//!
//! Variables that neither J nor a constraint links are in separate *groups*. One solve serves a
//! column of every group, so many components cost no more than one.

use gauss_core::{DisjointSets, parallel};

use super::NONE;
use crate::equation::Equation;

/// The columns that share one pass over the factor.
const BATCH: usize = 64;

/// What one group holds.
#[derive(Debug, Default)]
pub(super) struct Members {
    pub(super) variables: usize,
    pub(super) rows: Vec<usize>,
    pub(super) pins: Vec<(usize, f64)>,
}

impl Members {
    pub(super) fn rank(&self) -> usize {
        self.rows.len() + self.pins.len()
    }
}

/// The groups that have a row or a pin.
#[derive(Debug, Default)]
pub(super) struct Grouping {
    pub(super) groups: Vec<Members>,
    /// Each variable's group, or `NONE`, and its position there.
    pub(super) places: Vec<(u32, u32)>,
}

impl Grouping {
    pub(super) fn new(linked: &mut DisjointSets, rows: &[Equation], pins: &[(usize, f64)]) -> Self {
        let (mut groups, mut places) = (Vec::new(), vec![(NONE, 0); linked.item_count()]);
        let mut group_of = |variable: usize, groups: &mut Vec<Members>| {
            let group = &mut places[linked.find(variable)].0;
            if *group == NONE {
                *group = groups.len() as u32;
                groups.push(Members::default());
            }
            *group as usize
        };
        for (index, row) in rows.iter().enumerate() {
            let group = group_of(row.terms[0].0, &mut groups);
            groups[group].rows.push(index);
        }
        for &pin in pins {
            let group = group_of(pin.0, &mut groups);
            groups[group].pins.push(pin);
        }
        for variable in 0..places.len() {
            let group = places[linked.find(variable)].0;
            if let Some(members) = groups.get_mut(group as usize) {
                places[variable] = (group, members.variables as u32);
                members.variables += 1;
            }
        }
        Self { groups, places }
    }

    /// The memory that a correction needs.
    pub(super) fn bytes(&self) -> f64 {
        let of_group =
            |group: &Members| group.rank() as f64 * (group.variables + group.rank()) as f64;
        let batch = self.places.len() * self.rank().min(BATCH);
        8.0 * (self.groups.iter().map(of_group).sum::<f64>() + batch as f64)
    }

    fn rank(&self) -> usize {
        self.groups.iter().map(Members::rank).max().unwrap_or(0)
    }

    /// For each group, G[Cᵀ P] with a row for each variable.
    pub(super) fn images(
        &self,
        rows: &[Equation],
        solve: impl Fn(&mut [&mut [f64]]),
    ) -> Vec<Vec<f64>> {
        let mut images = Vec::from_iter(
            self.groups.iter().map(|group| vec![0.0; group.variables * group.rank()]),
        );
        for batch in parallel::ranges(0..self.rank(), BATCH) {
            let mut entries = vec![0.0; self.places.len() * batch.len()];
            let mut lanes = Vec::from_iter(entries.chunks_exact_mut(batch.len()));
            for group in &self.groups {
                for (lane, column) in (batch.start..batch.end.min(group.rank())).enumerate() {
                    match column.checked_sub(group.rows.len()) {
                        Some(pin) => lanes[group.pins[pin].0][lane] = 1.0,
                        None => rows[group.rows[column]]
                            .terms
                            .iter()
                            .for_each(|&(j, a)| lanes[j][lane] = a),
                    }
                }
            }
            solve(&mut lanes);
            for (lane, &(group, position)) in
                lanes.iter().zip(&self.places).filter(|(_, place)| place.0 != NONE)
            {
                let rank = self.groups[group as usize].rank();
                let row = &mut images[group as usize][position as usize * rank..][..rank];
                row.iter_mut()
                    .skip(batch.start)
                    .zip(&**lane)
                    .for_each(|(entry, value)| *entry = *value);
            }
        }
        images
    }
}
