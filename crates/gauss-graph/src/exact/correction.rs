//! The low-rank terms that impose constraints Cx = e on a factor, and take its pins out.
//!
//! Let G be the inverse of the factored matrix J + PWPᵀ, where P picks the pinned variables.
//! Conditioning on the constraints leaves Σ₁ = G − UUᵀ, where U = GCᵀS^-ᵀ/² and S = CGCᵀ. Removing
//! the pins then gives Σ = Σ₁ + VVᵀ, where V = Σ₁PT^-ᵀ/² and T = W⁻¹ − PᵀΣ₁P. The model is
//! positive definite under the constraints exactly when T is. Each group has its own U and V.

use std::collections::BTreeMap;

use gauss_core::faer::prelude::{Reborrow, ReborrowMut};
use gauss_core::faer::{Accum, Mat, MatMut};
use gauss_core::vector::{add_scaled, dot_serial};
use gauss_core::{Cholesky, Error, dense, parallel, random};

use super::grouping::{Grouping, Members};
use crate::equation::Equation;

/// The terms of one group.
#[derive(Debug)]
struct Terms {
    /// [U V], row by row.
    basis: Vec<f64>,
    /// S, factored.
    constraints: Cholesky,
    /// T, factored.
    pins: Cholesky,
}

impl Terms {
    /// Turns the `images` into the basis, or returns a variable at which S or T is not definite.
    fn new(
        members: &Members,
        mut images: Vec<f64>,
        rows: &[Equation],
        places: &[(u32, u32)],
    ) -> Result<Self, usize> {
        let (count, rank, position) =
            (members.rows.len(), members.rank(), |j: usize| places[j].1 as usize);
        let culprit = |error| match error {
            Error::NotPositiveDefinite { variable } => variable.index,
            _ => 0,
        };
        let mut s = Mat::zeros(count, count);
        for (column, &row) in members.rows.iter().enumerate() {
            let image = |j: usize| &images[position(j) * rank..];
            add_terms(s.col_as_slice_mut(column), 1.0, &rows[row], image);
        }
        let constraints = Cholesky::from_lower(s)
            .map_err(|error| rows[members.rows[culprit(error)]].terms[0].0)?;
        let basis = MatMut::from_column_major_slice_mut(&mut images, rank, members.variables);
        let (mut u, mut v) = basis.split_at_row_mut(count);
        constraints.solve_lower(u.rb_mut());
        let (pins, pinned) = (&members.pins, |pin: usize| position(members.pins[pin].0));
        let at_pins = Mat::from_fn(pins.len(), count, |pin, row| u[(row, pinned(pin))]);
        dense::multiply(v.rb_mut(), Accum::Add, -1.0, at_pins.as_ref(), u.rb());
        let t = Mat::from_fn(pins.len(), pins.len(), |i, j| {
            f64::from(i == j) / pins[i].1 - v[(i, pinned(j))]
        });
        let pins = Cholesky::from_lower(t).map_err(|error| pins[culprit(error)].0)?;
        pins.solve_lower(v);
        Ok(Self { basis: images, constraints, pins })
    }
}

/// target += α Σ aⱼ lane(j). Partial sums keep the rounding of a very long row small.
fn add_terms<'a>(
    target: &mut [f64],
    alpha: f64,
    row: &Equation,
    lane: impl Fn(usize) -> &'a [f64],
) {
    for terms in row.terms.chunks(1024) {
        let mut sum = vec![0.0; target.len()];
        terms.iter().for_each(|&(j, a)| add_scaled(&mut sum, a, lane(j)));
        add_scaled(target, alpha, &sum);
    }
}

/// The terms of every group. The default corrects nothing.
#[derive(Debug, Default)]
pub(super) struct Correction {
    grouping: Grouping,
    terms: Vec<Terms>,
}

impl Correction {
    /// Needs a way to multiply by G. The error is a variable at which the model is not definite.
    pub(super) fn new(
        grouping: Grouping,
        rows: &[Equation],
        solve: impl Fn(&mut [&mut [f64]]),
    ) -> Result<Self, usize> {
        let each = grouping.groups.iter().zip(grouping.images(rows, solve));
        let terms = parallel::map(each, |(members, images)| {
            Terms::new(members, images, rows, &grouping.places)
        });
        Ok(Self { terms: terms.into_iter().collect::<Result<_, _>>()?, grouping })
    }

    pub(super) fn pins(&self) -> impl Iterator<Item = (usize, f64)> {
        self.grouping.groups.iter().flat_map(|group| group.pins.iter().copied())
    }

    /// log det S + log det T + log det W.
    pub(super) fn log_det(&self) -> f64 {
        let factors =
            self.terms.iter().map(|terms| terms.constraints.log_det() + terms.pins.log_det());
        factors.chain(self.pins().map(|pin| pin.1.ln())).sum()
    }

    /// A variable's group, and its rows of U and of V.
    fn basis(&self, variable: usize) -> Option<(usize, &[f64], &[f64])> {
        let &(group, position) = self.grouping.places.get(variable)?;
        let (group, members) = (group as usize, self.grouping.groups.get(group as usize)?);
        let row = &self.terms[group].basis[position as usize * members.rank()..][..members.rank()];
        let (u, v) = row.split_at(members.rows.len());
        Some((group, u, v))
    }

    /// The entry of Σ − G for two variables.
    pub(super) fn covariance(&self, a: usize, b: usize) -> f64 {
        match (self.basis(a), self.basis(b)) {
            (Some(a), Some(b)) if a.0 == b.0 => dot_serial(a.2, b.2) - dot_serial(a.1, b.1),
            _ => 0.0,
        }
    }

    /// The same for two weighted sums of variables.
    pub(super) fn of_sums(&self, a: &[(usize, f64)], b: &[(usize, f64)]) -> f64 {
        let by_group = |terms: &[(usize, f64)]| {
            let mut sums = BTreeMap::new();
            for &(variable, weight) in terms {
                let Some((group, u, v)) = self.basis(variable) else { continue };
                let sum =
                    sums.entry(group).or_insert_with(|| [u, v].map(|row| vec![0.0; row.len()]));
                add_scaled(&mut sum[0], weight, u);
                add_scaled(&mut sum[1], weight, v);
            }
            sums
        };
        let (other, a) = ((a != b).then(|| by_group(b)), by_group(a));
        let b = other.as_ref().unwrap_or(&a);
        let shared = a.iter().filter_map(|(group, a)| Some((a, b.get(group)?)));
        shared.map(|(a, b)| dot_serial(&a[1], &b[1]) - dot_serial(&a[0], &b[0])).sum()
    }

    /// Moves each vector onto Cx = `share` × e, by adding US^-½(share × e − Cx).
    pub(super) fn constrain(&self, lanes: &mut [&mut [f64]], rows: &[Equation], share: f64) {
        self.add(
            lanes,
            |u, _| u,
            |group, lanes, width| {
                let members = &self.grouping.groups[group];
                let mut weights = vec![0.0; members.rows.len() * width];
                for (miss, &row) in weights.chunks_exact_mut(width).zip(&members.rows) {
                    miss.fill(share * rows[row].value);
                    add_terms(miss, -1.0, &rows[row], |j| &*lanes[j]);
                }
                solve_lower(&self.terms[group].constraints, weights, width)
            },
        );
    }

    /// Takes the pull of the pins out of each mean, by adding VT^-½Pᵀx.
    pub(super) fn release(&self, lanes: &mut [&mut [f64]]) {
        self.add(
            lanes,
            |_, v| v,
            |group, lanes, width| {
                let pinned = self.grouping.groups[group]
                    .pins
                    .iter()
                    .flat_map(|pin| lanes[pin.0].iter().copied());
                solve_lower(&self.terms[group].pins, pinned.collect(), width)
            },
        );
    }

    /// Gives each draw the spread that the pins took, by adding Vz.
    pub(super) fn spread(&self, lanes: &mut [&mut [f64]], seed: u64) {
        self.add(
            lanes,
            |_, v| v,
            |group, _, width| {
                let count = self.grouping.groups[group].pins.len() * width;
                random::standard_normal(&mut random::stream(seed, group as u64), count)
            },
        );
    }

    /// Adds to the lanes the product of U or V with each group's `weights`, given row by row.
    fn add(
        &self,
        lanes: &mut [&mut [f64]],
        pick: impl for<'a> Fn(&'a [f64], &'a [f64]) -> &'a [f64] + Sync,
        weights: impl Fn(usize, &[&mut [f64]], usize) -> Vec<f64>,
    ) {
        let Some(width) = lanes.first().map(|lane| lane.len()).filter(|_| !self.terms.is_empty())
        else {
            return;
        };
        let weights =
            Vec::from_iter((0..self.terms.len()).map(|group| weights(group, lanes, width)));
        parallel::update(lanes, |variable, lane| {
            if let Some((group, u, v)) = self.basis(variable) {
                let terms = pick(u, v).iter().zip(weights[group].chunks_exact(width));
                terms.for_each(|(&entry, weights)| add_scaled(lane, entry, weights));
            }
        });
    }
}

/// L⁻¹B, for a B that is given row by row.
fn solve_lower(factor: &Cholesky, mut rows: Vec<f64>, width: usize) -> Vec<f64> {
    let count = rows.len() / width;
    factor
        .solve_lower(MatMut::from_column_major_slice_mut(&mut rows, width, count).transpose_mut());
    rows
}
