//! A fitted regression, for predicting and scoring new rows.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::rows::Prediction;
use gauss_core::{Buffer, Error, Names, dense, parallel};

use crate::Density;

/// The model y ~ N(ȳ + Bᵀ(x − x̄), Σ), in the data's units.
#[derive(Clone, Debug)]
pub struct Regression {
    pub(crate) inputs: Names,
    pub(crate) outputs: Names,
    pub(crate) input_mean: Vec<f64>,
    pub(crate) output_mean: Vec<f64>,
    /// B, inputs by outputs.
    pub(crate) coefficients: Buffer,
    pub(crate) penalties: Vec<f64>,
    pub(crate) samples: usize,
    /// Each output's predictive variance, before any leverage.
    pub(crate) variance: Vec<f64>,
    /// W with WWᵀ = (XᵀX)⁻¹ for the centred X, if an output has the penalty zero.
    pub(crate) leverage: Option<Mat<f64>>,
    pub(crate) noise: Option<Density>,
}

impl Regression {
    /// The names of the inputs.
    pub fn inputs(&self) -> &Names {
        &self.inputs
    }

    /// The names of the outputs.
    pub fn outputs(&self) -> &Names {
        &self.outputs
    }

    /// Bᵀ, with a row for each output.
    pub fn coefficients(&self) -> MatRef<'_, f64> {
        self.coefficients.columns(self.inputs.len()).transpose()
    }

    /// Each output's value where all inputs are zero.
    pub fn intercept(&self) -> Vec<f64> {
        let at_mean = dense::apply(self.coefficients(), &self.input_mean);
        self.output_mean.iter().zip(at_mean).map(|(mean, part)| mean - part).collect()
    }

    /// Each output's penalty.
    pub fn penalties(&self) -> &[f64] {
        &self.penalties
    }

    /// The number of rows that it was fitted to.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The distribution N(0, Σ) of the residuals. There is none if an output is fitted exactly.
    pub fn noise(&self) -> Option<&Density> {
        self.noise.as_ref()
    }

    /// The outputs' means and variances for each row of inputs, which must be complete, in O(pq).
    ///
    /// The variance is the noise's. For an output with the penalty zero it is
    /// RSS / (N − p − 1) × (1 + leverage), which costs O(p²) more.
    pub fn predict(&self, inputs: MatRef<f64>) -> Result<Prediction, Error> {
        let mut mean = self.apply(inputs, self.coefficients().transpose())?;
        for (column, offset) in mean.col_iter_mut().zip(&self.output_mean) {
            column.iter_mut().for_each(|cell| *cell += offset);
        }
        let distances = match &self.leverage {
            Some(root) => dense::squared_row_norms(self.apply(inputs, root.as_ref())?.as_ref()),
            None => vec![0.0; inputs.nrows()],
        };
        let leverage = |i: usize, j: usize| {
            if self.penalties[j] == 0.0 { 1.0 / self.samples as f64 + distances[i] } else { 0.0 }
        };
        let variance = Mat::from_fn(mean.nrows(), mean.ncols(), |i, j| {
            self.variance[j] * (1.0 + leverage(i, j))
        });
        check_complete(mean.as_ref(), &self.outputs, "prediction")?;
        Ok(Prediction { mean, variance })
    }

    /// The log-density of each row's observed outputs given its inputs, under the fitted noise.
    pub fn log_densities(
        &self,
        inputs: MatRef<f64>,
        outputs: MatRef<f64>,
    ) -> Result<Vec<f64>, Error> {
        check_lengths(inputs, outputs)?;
        Error::check_size("the number of outputs", self.outputs.len(), outputs.ncols())?;
        let noise = self.noise.as_ref().ok_or_else(|| {
            Error::Invalid(
                "the regression fits an output exactly, so its noise has no density".into(),
            )
        })?;
        let fitted = self.apply(inputs, self.coefficients().transpose())?;
        check_complete(fitted.as_ref(), &self.outputs, "prediction")?;
        let residual = |i: usize, j: usize| outputs[(i, j)] - self.output_mean[j] - fitted[(i, j)];
        noise.log_densities(Mat::from_fn(outputs.nrows(), outputs.ncols(), residual).as_ref())
    }

    /// (X − x̄)M. Centring first keeps the digits of inputs that are far from zero.
    fn apply(&self, inputs: MatRef<f64>, matrix: MatRef<f64>) -> Result<Mat<f64>, Error> {
        let p = self.inputs.len();
        Error::check_size("the number of inputs", p, inputs.ncols())?;
        check_complete(inputs, &self.inputs, "input")?;
        let mut result = Mat::zeros(inputs.nrows(), matrix.ncols());
        let height = (parallel::GRAIN / p.max(1)).max(64);
        let blocks = parallel::map(parallel::ranges(0..inputs.nrows(), height), |block| {
            let centred = Mat::from_fn(p, block.len(), |j, i| {
                inputs[(block.start + i, j)] - self.input_mean[j]
            });
            (block.start, dense::product(centred.transpose(), matrix))
        });
        blocks
            .into_iter()
            .for_each(|(first, block)| result.subrows_mut(first, block.nrows()).copy_from(block));
        Ok(result)
    }
}

pub(super) fn check_lengths(inputs: MatRef<f64>, outputs: MatRef<f64>) -> Result<(), Error> {
    match (inputs.nrows(), outputs.nrows()) {
        (n, m) if n == m => Ok(()),
        (n, m) => Err(Error::Invalid(format!("the inputs have {n} rows but the outputs have {m}"))),
    }
}

/// Names the first cell that is not a finite number.
pub(super) fn check_complete(rows: MatRef<f64>, names: &Names, what: &str) -> Result<(), Error> {
    if dense::is_finite(rows) {
        return Ok(());
    }
    let mut cells = (0..rows.nrows()).flat_map(|i| (0..rows.ncols()).map(move |j| (i, j)));
    cells.find(|&cell| !rows[cell].is_finite()).map_or(Ok(()), |(i, j)| {
        let fault = if rows[(i, j)].is_nan() { "missing" } else { "infinite" };
        Err(Error::Invalid(format!("in row {}, the {what} {} is {fault}", i + 1, names.get(j))))
    })
}
