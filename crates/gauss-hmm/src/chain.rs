//! The states given the data, as a graph.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Cholesky, Error, Names, Potential, dense};
use gauss_graph::ModelBuilder;

use crate::model::state_noise;
use crate::{Model, Series};

impl Model {
    /// The states given the series in information form: a chain with one node per row, whose
    /// variables are called `state@row`, both counted from 1. Belief propagation on it is the smoother.
    ///
    /// It exists only where BVBᵀ, W and the part of the start that is not diffuse are invertible.
    pub fn chain(&self, series: Series) -> Result<gauss_graph::Model, Error> {
        self.check(&series, 0)?;
        let (parameters, d, steps) = (&self.parameters, self.states(), series.steps());
        let (states, identity) = (Vec::from_iter(0..d), Mat::<f64>::identity(d, d));
        let mut builder = ModelBuilder::new(&vec![d; steps])?;
        for t in 0..steps {
            let input = self.input(series.inputs, t);
            let mut values = series.row(t).to_vec();
            self.add_offset(false, t, input, -1.0, &mut values);
            let seen = Vec::from_iter((0..values.len()).filter(|&j| !values[j].is_nan()));
            let (loading, noise) = (
                dense::submatrix(parameters.observation.at(t), &seen, &states),
                parameters.observation_noise.at(t),
            );
            builder.add_node(t, &reading(loading, &values, noise, &seen, "observation_noise")?)?;
            if t == 0 {
                let known =
                    Vec::from_iter((0..d).filter(|state| !self.prior.diffuse.contains(state)));
                let loading = dense::submatrix(identity.as_ref(), &known, &states);
                builder.add_node(
                    0,
                    &reading(
                        loading,
                        &self.prior.mean,
                        self.prior.covariance.as_ref(),
                        &known,
                        "initial_covariance",
                    )?,
                )?;
            }
            if t + 1 < steps {
                let mut offset = vec![0.0; d];
                self.add_offset(true, t, input, 1.0, &mut offset);
                let step = Mat::from_fn(d, 2 * d, |i, j| {
                    if j < d { -parameters.transition.at(t)[(i, j)] } else { identity[(i, j - d)] }
                });
                builder.add_edge(
                    t,
                    t + 1,
                    &reading(
                        step,
                        &offset,
                        state_noise(parameters, t).as_ref(),
                        &states,
                        "the states' noise BVBᵀ",
                    )?,
                )?;
            }
        }
        builder.build()?.with_names(Names::new(
            (0..steps * d).map(|at| format!("{}@{}", at % d + 1, at / d + 1)),
        )?)
    }
}

/// The potential of learning that Mx plus noise equals the `rows` of `values`.
fn reading(
    mut loading: Mat<f64>,
    values: &[f64],
    noise: MatRef<f64>,
    rows: &[usize],
    name: &str,
) -> Result<Potential, Error> {
    let factor = Cholesky::new(dense::submatrix(noise, rows, rows).as_ref()).map_err(|_| {
        Error::Invalid(format!("the information form does not exist, because {name} is singular"))
    })?;
    let mut values = Mat::from_fn(rows.len(), 1, |i, _| values[rows[i]]);
    factor.solve_lower(loading.as_mut());
    factor.solve_lower(values.as_mut());
    Potential::new(
        dense::apply(loading.transpose(), values.col_as_slice(0)),
        dense::gram(loading.as_ref()),
    )
}
