//! Eliminating many short constraints by substitution.
//!
//! Beside the factor, k linked constraints on n variables cost O(nk²). Writing each one's basic
//! variable in terms of its others, x = x₀ + Zy, costs only a dense block of the row's length.

use std::collections::BTreeMap;

use gauss_core::Error;
use gauss_core::vector::add_scaled;

use crate::equation::Equation;
use crate::sparse::{self, RowSum};
use crate::{Model, Offsets, ensure_memory, placement};

/// So many linked constraints are still cheap beside the factor.
const FEW: usize = 48;

/// A model and its constraints after the substitution.
#[derive(Clone, Debug)]
pub(crate) struct Reduction {
    /// N⁻¹(Zᵀ(h − Jx₀), ZᵀJZ) on single variables, in which those that were eliminated keep their
    /// places as lone standard normals. Edges stay where their entries are zero, so selected
    /// inversion finds every covariance that an original node needs.
    pub(crate) model: Model,
    pub(crate) substitution: Substitution,
    /// The constraints that are left.
    pub(crate) kept: Vec<Equation>,
}

/// The map x = x₀ + Zy. The default is the identity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Substitution {
    rows: Vec<Equation>,
    /// The row that gives each variable, if it was eliminated.
    row_of: Vec<Option<u32>>,
}

impl Reduction {
    /// Takes constraints in reduced echelon form, and any `others` that link variables. There is no
    /// reduction where it would not pay.
    pub(crate) fn new(
        model: &Model,
        constraints: &[Equation],
        others: &[Equation],
    ) -> Result<Option<Self>, Error> {
        if constraints.len() <= FEW {
            return Ok(None);
        }
        let (n, mut linked) =
            (model.variable_count(), model.linked_by(constraints.iter().chain(others), 0));
        let (mut variables, mut groups) = (vec![0; n], BTreeMap::<_, Vec<_>>::new());
        (0..n).for_each(|variable| variables[linked.find(variable)] += 1);
        for row in constraints {
            groups.entry(linked.find(row.terms[0].0)).or_default().push(row);
        }
        groups.retain(|_, rows| rows.len() > FEW);
        let longest = BTreeMap::from_iter(groups.into_iter().map(|(group, rows)| {
            (group, placement::longest_inside(rows.into_iter(), variables[group]))
        }));
        let (mut rows, kept): (Vec<_>, _) = constraints.iter().cloned().partition(|row| {
            longest.get(&linked.find(row.terms[0].0)).is_some_and(|&most| row.terms.len() <= most)
        });
        if rows.is_empty() {
            return Ok(None);
        }
        rows.iter_mut().for_each(|row| row.terms[1..].sort_unstable_by_key(|term| term.0));
        let mut row_of = vec![None; n];
        rows.iter().zip(0..).for_each(|(row, index)| row_of[row.terms[0].0] = Some(index));
        let substitution = Substitution { rows, row_of };
        Ok(Some(Self { model: substitution.reduce(model)?, substitution, kept }))
    }
}

impl Substitution {
    fn row(&self, variable: usize) -> Option<&Equation> {
        Some(&self.rows[(*self.row_of.get(variable)?)? as usize])
    }

    /// The entries of one row of Z, in increasing order.
    pub(crate) fn expand(&self, variable: usize) -> impl Iterator<Item = (usize, f64)> {
        let row = self.row(variable);
        let others = row.into_iter().flat_map(|row| &row.terms[1..]).map(|&(j, a)| (j, -a));
        row.is_none().then_some((variable, 1.0)).into_iter().chain(others)
    }

    fn reduce(&self, model: &Model) -> Result<Model, Error> {
        let n = model.variable_count();
        let length = |variable| self.row(variable).map_or(1.0, |row| row.terms.len() as f64);
        let products: f64 = model.row_sums(|i, j, _| length(i) * length(j)).iter().sum();
        ensure_memory(
            "the model under these constraints",
            40.0 * products.min((n as f64).powi(2)),
        )?;

        let (mut start, mut columns) = (vec![0.0; n], vec![Vec::new(); n]);
        for row in &self.rows {
            let basic = row.terms[0].0;
            start[basic] = row.value;
            self.expand(basic).for_each(|(j, weight)| columns[j].push((basic, weight)));
        }
        let mut potential = model.potential.clone();
        add_scaled(&mut potential, -1.0, &model.multiply(&start)?);
        self.gather(&mut Vec::from_iter(potential.chunks_exact_mut(1)));

        let (mut diagonal, mut couplings, mut sum) = (vec![1.0; n], Vec::new(), RowSum::new(n));
        let pattern = sparse::compress(n, |i, entries| {
            let own = self.row(i).is_none().then_some((i, 1.0));
            for &(source, left) in own.iter().chain(&columns[i]) {
                model.visit_row(source, |other, value| {
                    self.expand(other)
                        .for_each(|(j, right)| sum.add(entries, j, left * value * right));
                });
            }
            entries.sort_unstable_by_key(|entry| entry.0);
            for (j, value) in entries {
                match std::mem::replace(value, 1.0) {
                    value if *j == i => diagonal[i] = value,
                    value => couplings.push(value),
                }
            }
        });
        let names = model.names.clone();
        Ok(Model {
            diagonal,
            couplings,
            potential,
            names,
            ..Model::from_symmetric(pattern.view(), Offsets::even(1, n))?
        })
    }

    /// An equation in x, restated in y.
    pub(crate) fn restate(&self, equation: &Equation) -> Equation {
        if self.rows.is_empty() {
            return equation.clone();
        }
        let (mut terms, mut value, mut sum) =
            (Vec::new(), equation.value, RowSum::new(self.row_of.len()));
        for &(variable, a) in &equation.terms {
            value -= a * self.row(variable).map_or(0.0, |row| row.value);
            self.expand(variable).for_each(|(j, weight)| sum.add(&mut terms, j, a * weight));
        }
        terms.retain(|term| term.1 != 0.0);
        Equation::new(terms, value)
    }

    /// Adds to each variable's `slack` that of the eliminated variables that it stands in for.
    pub(crate) fn share_slack(&self, slack: &mut [f64]) {
        for row in &self.rows {
            let own = slack[row.terms[0].0];
            row.terms[1..].iter().for_each(|&(j, a)| slack[j] += a * a * own);
        }
    }

    /// Overwrites each vector b with Zᵀb.
    pub(crate) fn gather(&self, lanes: &mut [&mut [f64]]) {
        self.visit(lanes, |row, basic, lanes| {
            row.terms[1..].iter().for_each(|&(j, a)| add_scaled(lanes[j], -a, basic));
            basic.fill(0.0);
        });
    }

    /// Overwrites each vector y with `share` × x₀ + Zy.
    pub(crate) fn scatter(&self, lanes: &mut [&mut [f64]], share: f64) {
        self.visit(lanes, |row, basic, lanes| {
            basic.fill(share * row.value);
            row.terms[1..].iter().for_each(|&(j, a)| add_scaled(basic, -a, lanes[j]));
        });
    }

    /// Visits each row with the lane of its basic variable, and the other lanes.
    fn visit(
        &self,
        lanes: &mut [&mut [f64]],
        visit: impl Fn(&Equation, &mut [f64], &mut [&mut [f64]]),
    ) {
        for row in &self.rows {
            let basic = std::mem::take(&mut lanes[row.terms[0].0]);
            visit(row, basic, lanes);
            lanes[row.terms[0].0] = basic;
        }
    }
}
