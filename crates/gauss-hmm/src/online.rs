//! Filtering one row at a time.

use gauss_core::Error;
use gauss_core::faer::MatRef;

use crate::engine::{Forward, Rows};
use crate::{Model, Series};

/// A filter that takes one row at a time. A step allocates nothing, though beyond 12 states faer may
/// keep a buffer for its products.
///
/// ```
/// use gauss_hmm::gauss_core::faer::mat;
/// use gauss_hmm::{Model, OnlineFilter, Parameters};
///
/// let model = Model::new(Parameters::new(mat![[1.0]], mat![[1.0]], mat![[0.0]], mat![[1.0]]))?;
/// let mut filter = OnlineFilter::new(&model);
/// for reading in [3.0, f64::NAN, 5.0] {
///     filter.step(&[reading], &[])?;
/// }
/// assert_eq!((filter.mean()[0], filter.covariance()[(0, 0)]), (4.0, 0.5));
/// # Ok::<(), gauss_hmm::gauss_core::Error>(())
/// ```
pub struct OnlineFilter<'a> {
    model: &'a Model,
    forward: Forward<'a>,
    rows: usize,
    last_input: Vec<f64>,
    mean: Vec<f64>,
    covariance: Vec<f64>,
}

impl<'a> OnlineFilter<'a> {
    /// Starts before the first row.
    pub fn new(model: &'a Model) -> Self {
        let (d, mut forward) = (model.states(), Forward::new(model, 1, 0));
        let (mut mean, mut covariance) = (vec![0.0; d], vec![0.0; d * d]);
        forward.read(&mut mean, &mut covariance);
        Self { model, forward, rows: 0, last_input: vec![0.0; model.inputs], mean, covariance }
    }

    /// Moves to the next row and takes its values, of which any may be NaN, and its inputs. After
    /// an error about the values themselves, the filter is of no further use.
    pub fn step(&mut self, values: &[f64], inputs: &[f64]) -> Result<(), Error> {
        Error::check_size("the number of values", self.model.channels(), values.len())?;
        Error::check_size("the number of inputs", self.model.inputs, inputs.len())?;
        Error::check_finite("an input", inputs)?;
        self.model.check_horizon(self.rows + 1)?;
        let series = [Series::new(values, values.len())?.with_inputs(inputs)];
        self.forward.step_one(Rows {
            series: &series,
            first: self.rows,
            before: &self.last_input,
        })?;
        self.last_input.copy_from_slice(inputs);
        self.rows += 1;
        self.forward.read(&mut self.mean, &mut self.covariance);
        Ok(())
    }

    /// The state's mean given the rows so far. It is NaN for a diffuse state not yet determined.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The state's covariance given the rows so far.
    pub fn covariance(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.covariance, self.mean.len(), self.mean.len())
    }

    /// The log-likelihood of the rows so far, once they have determined every diffuse state.
    pub fn log_likelihood(&self) -> Result<f64, Error> {
        self.forward.log_likelihood(0)
    }
}
