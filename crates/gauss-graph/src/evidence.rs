//! Conditioning a model on observed values, measurements and constraints.

use std::borrow::Cow;

use gauss_core::{Error, Variable};

use crate::echelon::Echelon;
use crate::equation::Equation;
use crate::reduction::Reduction;
use crate::{Constraints, Measurements, Model, Posterior, placement};

/// What is known about a model's visible variables. The default is nothing.
///
/// ```
/// use gauss_graph::{Evidence, Graph, Model};
///
/// // A smoothness prior has no mean until something fixes its level.
/// let prior = Model::intrinsic(&Graph::grid(&[2])?, 1.0)?.with_potential(vec![1.0, -1.0])?;
/// let evidence = Evidence { sum_to_zero: true, ..Evidence::default() };
/// let marginals = prior.condition(&evidence)?.marginals()?;
/// assert!((marginals.nodes.mean()[0] - 0.5).abs() < 1e-14);
/// assert!((marginals.nodes.variance()[0] - 0.25).abs() < 1e-14);
/// # Ok::<(), gauss_graph::gauss_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Variables with their values.
    pub observed: Vec<(usize, f64)>,
    /// z = Hx + noise.
    pub measurements: Option<Measurements>,
    /// Ax = e.
    pub constraints: Option<Constraints>,
    /// Whether each connected component of the prior sums to zero. Components are those of single
    /// variables, before any other evidence, so the nodes do not matter.
    pub sum_to_zero: bool,
}

impl Model {
    /// Conditions on (variable, value) pairs: N⁻¹(h₁ − J₁₂x₂, J₁₁), in O(entries). A node loses
    /// its observed variables, and disappears with its last.
    pub fn observe(
        &self,
        observations: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<Posterior<'_>, Error> {
        self.condition(&Evidence { observed: Vec::from_iter(observations), ..Evidence::default() })
    }

    /// Conditions on all the `evidence`, without factoring anything. The model may be singular.
    ///
    /// It costs O(entries), the squared length of each short measurement, and an elimination among
    /// the constraints that share variables. It fails if those contradict each other.
    pub fn condition(&self, evidence: &Evidence) -> Result<Posterior<'_>, Error> {
        let mut observed = self.observed_values(&evidence.observed)?;
        let (mut model, mut long_measurements) = (Cow::Borrowed(self), Vec::new());
        if let Some(Measurements { rows, columns, .. }) = &evidence.measurements {
            self.check_columns("the design matrix", *columns)?;
            let longest = placement::longest_inside(rows.iter(), self.variable_count());
            let (short, long): (Vec<_>, _) =
                rows.iter().partition(|row| row.terms.len() <= longest);
            long_measurements.extend(long.into_iter().cloned());
            model = Cow::Owned(self.measured(short)?);
        }
        let mut constraints = self.reduced_constraints(evidence, &observed, &model)?;
        // A variable that the constraints determine is as good as observed.
        for row in constraints.extract_if(.., |row| row.terms.len() == 1) {
            observed.resize(self.variable_count(), None);
            observed[row.terms[0].0] = Some(row.value + 0.0);
        }
        if !observed.is_empty() {
            model = Cow::Owned(model.given(&observed)?);
            let free_before = observed.iter().scan(0, |count, value| {
                Some(std::mem::replace(count, *count + usize::from(value.is_none())))
            });
            let position: Vec<usize> = free_before.collect();
            for row in constraints.iter_mut().chain(&mut long_measurements) {
                row.substitute(&observed);
                row.terms.iter_mut().for_each(|term| term.0 = position[term.0]);
            }
        }
        let reduction = Reduction::new(&model, &constraints, &long_measurements)?;
        Ok(Posterior {
            prior: self,
            model,
            observed,
            constraints,
            measurements: evidence.measurements.as_ref().map(|given| given.rows.clone()),
            long_measurements,
            reduction,
        })
    }

    /// The marginal likelihood log p(z) of the measurements in `evidence`, given the rest of it,
    /// for two factors. [`Measurements::log_marginal_likelihood`] can reuse them.
    pub fn log_marginal_likelihood(&self, evidence: &Evidence) -> Result<f64, Error> {
        let Some(measurements) = &evidence.measurements else { return Ok(0.0) };
        let before = self.condition(&Evidence { measurements: None, ..evidence.clone() })?;
        let prior = before.solver().map_err(|error| match error {
            Error::Singular { .. } => Error::Invalid(format!(
                "a marginal likelihood needs a prior that is a density, but without the measurements {error}"
            )),
            other => other,
        })?;
        measurements.log_marginal_likelihood(&prior, &self.condition(evidence)?.solver()?)
    }

    pub(crate) fn check_columns(&self, what: &str, columns: usize) -> Result<(), Error> {
        match self.visible_count() {
            count if count == columns => Ok(()),
            count => Err(Error::Invalid(format!(
                "{what} has {columns} columns, but the model has {count} variables"
            ))),
        }
    }

    /// The value of each variable, or nothing at all if none is observed.
    fn observed_values(&self, observations: &[(usize, f64)]) -> Result<Vec<Option<f64>>, Error> {
        let mut observed = Vec::new();
        for &(index, value) in observations {
            Error::check_index("variable", index, self.visible_count())?;
            let variable = || self.names.variable(index);
            if !value.is_finite() {
                return Err(Error::NotFinite { what: "the observed value", variable: variable() });
            }
            observed.resize(self.variable_count(), None);
            if let Some(earlier) =
                observed[index].replace(value).filter(|&earlier| earlier != value)
            {
                let name = variable();
                return Err(Error::Invalid(format!(
                    "variable {name} is observed as both {earlier} and {value}"
                )));
            }
        }
        Ok(observed)
    }

    /// The independent constraints on the variables that are not observed.
    fn reduced_constraints(
        &self,
        evidence: &Evidence,
        observed: &[Option<f64>],
        measured: &Self,
    ) -> Result<Vec<Equation>, Error> {
        let mut given: &[Equation] = &[];
        if let Some(Constraints { rows, columns }) = &evidence.constraints {
            self.check_columns("the constraint matrix", *columns)?;
            given = rows;
        }
        let sums = || if evidence.sum_to_zero { self.component_sums() } else { Vec::new() };
        let mut rows = given.to_vec();
        rows.append(&mut sums());
        if rows.is_empty() {
            return Ok(rows);
        }
        rows.iter_mut().for_each(|row| row.substitute(observed));
        Echelon::new(&rows, &measured.conditional_deviations())
            .map(|echelon| echelon.rows)
            .map_err(|culprits| self.contradiction(&culprits, given, &sums(), observed))
    }

    /// Names the `culprits`, which count through the `given` rows and then the `sums`.
    fn contradiction(
        &self,
        culprits: &[usize],
        given: &[Equation],
        sums: &[Equation],
        observed: &[Option<f64>],
    ) -> Error {
        let (rows, summed) = culprits.split_at(culprits.partition_point(|&row| row < given.len()));
        let summed = summed.iter().map(|row| &sums[row - given.len()]);
        let terms =
            rows.iter().map(|&row| &given[row]).chain(summed.clone()).flat_map(|row| &row.terms);
        let mut seen = Vec::from_iter(terms.map(|term| term.0));
        seen.retain(|&variable| observed.get(variable).is_some_and(Option::is_some));
        seen.sort_unstable();
        seen.dedup();
        let firsts = Vec::from_iter(summed.map(|sum| sum.terms[0].0));
        let named = |indices: &[usize]| {
            Variable::list(&Vec::from_iter(indices.iter().map(|&i| self.names.variable(i))))
        };
        let numbered =
            Variable::list(&Vec::from_iter(rows.iter().copied().map(Variable::numbered)));
        let parts = [
            (rows, format!("{} of the constraint matrix", numbered.replace("variable", "row"))),
            (&firsts, format!("the sum to zero over the component of {}", named(&firsts))),
            (&seen, format!("the observed {}", named(&seen))),
        ];
        let parts = parts.into_iter().filter(|part| !part.0.is_empty()).map(|part| part.1);
        Error::Invalid(format!(
            "the constraints contradict each other: no values satisfy {}",
            Vec::from_iter(parts).join(" together with ")
        ))
    }
}
