//! Multivariate regression.
//!
//! One `spectrum` of the inputs serves every penalty and output, `held_out` scores the penalties,
//! `choice` picks among them, and `noise` models what they leave.

mod choice;
mod held_out;
mod model;
mod noise;
mod spectrum;

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, Failure, Names, Progress, Variable, dense};

use crate::moments::Standardized;
use crate::{Data, Missing};
use held_out::HeldOut;
pub use model::Regression;
use model::{check_complete, check_lengths};
pub use noise::Noise;
use spectrum::Spectrum;

/// Minimises ‖y − b₀ − Xb‖² + λ‖b‖² for each output, and models the residuals.
///
/// With N rows, p inputs, q outputs and m = min(N, p), it costs O(Npm + pmq), and O(Nmq) for each
/// penalty. With more inputs than rows no p × p matrix is formed.
///
/// ```
/// use gauss_learn::gauss_core::faer::mat;
/// use gauss_learn::{Data, Ridge};
///
/// let (x, y) = (mat![[0.0], [1.0], [2.0], [3.0]], mat![[1.0], [3.5], [4.5], [7.0]]);
/// let least_squares = Ridge { penalties: vec![0.0], ..Ridge::default() };
/// let fit = least_squares.fit(&Data::new(x.as_ref()), &Data::new(y.as_ref()))?;
/// assert!((fit.model.coefficients()[(0, 0)] - 1.9).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Ridge {
    /// The λ from which each output takes the one with the least held-out error; 0 is least
    /// squares. By default, three to a decade over the whole range in which they matter, less
    /// any small ones whose error rests on too few degrees of freedom to be believed.
    pub penalties: Vec<f64>,
    /// A label for each row. Rows with the same one are left out together; by default, one by one.
    pub groups: Option<Vec<usize>>,
    /// Penalise the coefficients in the data's units. By default the inputs are standardised, once.
    pub raw_scale: bool,
    /// By default [`Noise::Diagonal`]. It is fitted to the held-out residuals, since those in the
    /// sample are far too small on wide data, but under least squares to those in the sample.
    pub noise: Noise,
    /// Where the noise is fitted by iteration: the tolerance of that fit, if not its own default.
    pub tolerance: Option<f64>,
    /// Likewise, its most steps.
    pub max_iterations: Option<usize>,
    /// Told of the steps of fitting the noise.
    pub progress: Progress,
}

/// A regression with its evidence.
#[derive(Clone, Debug)]
pub struct RegressionFit {
    /// The model.
    pub model: Regression,
    /// The penalties that were tried.
    pub penalties: Vec<f64>,
    /// The mean squared held-out error, penalties by outputs. It is NaN at a penalty so small that
    /// the other rows do not determine the prediction of some group.
    pub cv_error: Mat<f64>,
    /// The variance of each output, with which to compare that.
    pub output_variance: Vec<f64>,
    /// The effective degrees of freedom of each output's residuals. With few, its variance is itself
    /// uncertain, and normal intervals are too narrow.
    pub degrees_of_freedom: Vec<f64>,
    /// The outputs that are fitted exactly, to rounding.
    pub exact_outputs: Vec<usize>,
    /// Under [`Noise::Factors`], the outputs whose uniqueness stopped at the floor.
    pub at_floor: Vec<usize>,
}

impl RegressionFit {
    /// Each output's held-out error at its own penalty.
    pub fn chosen_cv_error(&self) -> Vec<f64> {
        let of_output = |(j, penalty): (usize, &f64)| {
            let chosen = self.penalties.iter().position(|tried| tried == penalty);
            chosen.map_or(f64::NAN, |at| self.cv_error[(at, j)])
        };
        self.model.penalties.iter().enumerate().map(of_output).collect()
    }

    /// The share of each output's variance that this leaves explained, 1 − error / variance.
    pub fn cv_r_squared(&self) -> Vec<f64> {
        let errors = self.chosen_cv_error().into_iter().zip(&self.output_variance);
        errors.map(|(error, variance)| 1.0 - error / variance).collect()
    }
}

impl Ridge {
    /// Fits the outputs to the inputs. A missing cell is an error, unless its table says
    /// [`Missing::Drop`]. If the noise model does not converge, the last state has none.
    pub fn fit(
        &self,
        inputs: &Data,
        outputs: &Data,
    ) -> Result<RegressionFit, Failure<RegressionFit>> {
        self.check(inputs, outputs)?;
        let droppable = [inputs, outputs]
            .map(|data| data.missing == Some(Missing::Drop) && !data.is_complete());
        if !droppable.contains(&true) {
            return self.fit_complete(inputs, outputs, self.groups.as_deref());
        }
        let is_kept = |&i: &usize| {
            [inputs, outputs]
                .iter()
                .zip(droppable)
                .all(|(data, drops)| !(drops && data.rows.row(i).has_nan()))
        };
        let kept = Vec::from_iter((0..inputs.rows.nrows()).filter(is_kept));
        let groups =
            self.groups.as_ref().map(|groups| Vec::from_iter(kept.iter().map(|&i| groups[i])));
        let (x, y) = (inputs.pick(&kept), outputs.pick(&kept));
        let (inputs, outputs) = (
            Data { rows: x.as_ref(), ..inputs.clone() },
            Data { rows: y.as_ref(), ..outputs.clone() },
        );
        self.fit_complete(&inputs, &outputs, groups.as_deref())
    }

    fn check(&self, inputs: &Data, outputs: &Data) -> Result<(), Error> {
        check_lengths(inputs.rows, outputs.rows)?;
        for (data, what) in [(inputs, "input"), (outputs, "output")] {
            Error::check_size("the number of names", data.rows.ncols(), data.names.len())?;
            if data.names.is_empty() {
                return Err(Error::Invalid(format!("there are no {what}s")));
            } else if data.missing != Some(Missing::Drop) {
                check_complete(data.rows, &data.names, what)?;
            }
        }
        if let Some(groups) = &self.groups {
            Error::check_size("the number of group labels", inputs.rows.nrows(), groups.len())?;
        }
        match self.penalties.iter().find(|penalty| !(**penalty >= 0.0 && penalty.is_finite())) {
            Some(penalty) => {
                Err(Error::Invalid(format!("a penalty must be a number from 0 up, not {penalty}")))
            }
            None => Ok(()),
        }
    }

    fn fit_complete(
        &self,
        inputs: &Data,
        outputs: &Data,
        groups: Option<&[usize]>,
    ) -> Result<RegressionFit, Failure<RegressionFit>> {
        let (n, p) = inputs.rows.shape();
        let has_zero = self.penalties.contains(&0.0);
        if has_zero && n <= p + 1 {
            let fault = if n <= p { "has no unique answer" } else { "leaves no residuals" };
            return Err(Error::Invalid(format!(
                "least squares {fault} with {n} rows for {p} inputs and an intercept: use a positive penalty"
            )).into());
        }
        // Least squares does not depend on the scale, and is more accurate without one.
        let is_raw = self.raw_scale && !(has_zero && self.penalties.len() == 1);
        let unit = |deviation: f64| if is_raw { 1.0 } else { deviation };
        let x = Standardized::divided(inputs.rows, unit)
            .map_err(|error| within("inputs", &inputs.names, error))?;
        let y = Standardized::divided(outputs.rows, |_| 1.0)
            .map_err(|error| within("outputs", &outputs.names, error))?;

        if is_raw {
            check_units(&x.deviation, &inputs.names)?;
        }

        let spectrum = Spectrum::new(
            x.cells(),
            self.penalties.iter().copied().reduce(f64::min).unwrap_or(0.0),
        )?;
        let mut leverage =
            has_zero.then(|| inverse_root(&spectrum, &x, &inputs.names)).transpose()?;
        let held_out = HeldOut::new(&spectrum, y.cells(), groups);
        let groups = held_out.groups();
        if groups.len() < 2 {
            return Err(
                Error::Invalid("at least 2 groups are needed to leave one out".into()).into()
            );
        }
        let tried =
            if self.penalties.is_empty() { spectrum.grid() } else { self.penalties.clone() };
        let cv_error = held_out.errors(&tried);
        let first = match self.penalties.is_empty() {
            true => choice::first_believed(&spectrum, &held_out, &tried),
            false => vec![0; cv_error.ncols()],
        };
        let penalties = choice::best(&tried, &first, cv_error.as_ref())?;
        let degrees_of_freedom =
            penalties.iter().map(|&penalty| spectrum.freedom(penalty)).collect();

        let mut coefficients =
            spectrum.coefficients(x.cells(), held_out.projected.as_ref(), &penalties);
        leverage = leverage.filter(|_| penalties.contains(&0.0));
        let scale = Vec::from_iter(x.deviation.iter().map(|&deviation| unit(deviation).recip()));
        leverage.iter_mut().for_each(|root| dense::scale_rows(root.as_mut(), &scale));
        dense::scale_rows(coefficients.columns_mut(p), &scale);

        let residuals = held_out.residuals(&penalties);
        let variance =
            Vec::from_iter(residuals.col_iter().map(|column| column.squared_norm_l2() / n as f64));
        let rounding =
            |j: usize| spectrum.accuracy * y.deviation[j] + 4.0 * f64::EPSILON * y.mean[j].abs();
        let exact_outputs =
            Vec::from_iter((0..variance.len()).filter(|&j| variance[j].sqrt() <= rounding(j)));
        let model = Regression {
            inputs: inputs.names.clone(),
            outputs: outputs.names.clone(),
            input_mean: x.mean,
            output_mean: y.mean,
            coefficients,
            penalties,
            samples: n,
            variance,
            leverage,
            noise: None,
        };
        let output_variance = y.deviation.iter().map(|deviation| deviation * deviation).collect();
        self.with_noise(
            RegressionFit {
                model,
                penalties: tried,
                cv_error,
                output_variance,
                degrees_of_freedom,
                exact_outputs,
                at_floor: Vec::new(),
            },
            residuals.as_ref(),
            &groups,
        )
    }

    /// Adds the noise to a fit whose variances are the residuals' mean squares.
    fn with_noise(
        &self,
        mut fit: RegressionFit,
        residuals: MatRef<f64>,
        groups: &[&[usize]],
    ) -> Result<RegressionFit, Failure<RegressionFit>> {
        let model = &mut fit.model;
        let mut fitted = model.variance.clone();
        if fit.exact_outputs.is_empty() {
            let (noise, at_floor) =
                match self.fit_noise(residuals, groups, &model.variance, &model.outputs) {
                    Ok(noise) => noise,
                    Err(Failure::Invalid(error)) => {
                        return Err(within("noise", &model.outputs, error).into());
                    }
                    Err(failure) => return Err(failure.map(|()| fit)),
                };
            fitted = noise.variance()?;
            (model.noise, fit.at_floor) = (Some(noise), at_floor);
        }
        let (n, p) = (model.samples as f64, model.inputs.len() as f64);
        for ((variance, fitted), &penalty) in
            model.variance.iter_mut().zip(fitted).zip(&model.penalties)
        {
            let own = if self.noise == Noise::Isotropic { fitted } else { *variance };
            *variance = if penalty > 0.0 { fitted } else { own * n / (n - p - 1.0) };
        }
        Ok(fit)
    }
}

/// On the raw scale, an input far smaller than another would be lost in that one's rounding.
fn check_units(deviation: &[f64], names: &Names) -> Result<(), Error> {
    let by_size = |&a: &usize, &b: &usize| deviation[a].total_cmp(&deviation[b]);
    match ((0..deviation.len()).min_by(by_size), (0..deviation.len()).max_by(by_size)) {
        (Some(least), Some(most)) if deviation[most] > 1e12 * deviation[least] => {
            Err(Error::Invalid(format!(
                "the input {} varies over 1e12 times as much as {}, which is too far apart for the \
                 raw scale: change its units, or standardise",
                names.get(most),
                names.get(least)
            )))
        }
        _ => Ok(()),
    }
}

fn within(part: &str, names: &Names, error: Error) -> Error {
    Error::Invalid(format!("in the {part}, {}", names.label(error)))
}

fn inverse_root(spectrum: &Spectrum, x: &Standardized, names: &Names) -> Result<Mat<f64>, Error> {
    let offset = x
        .mean
        .iter()
        .zip(&x.deviation)
        .map(|(mean, deviation)| mean.abs() / deviation)
        .fold(0.0, f64::max);
    spectrum.inverse_root(spectrum.accuracy + 16.0 * f64::EPSILON * offset).map_err(|collinear| {
        let collinear =
            Vec::from_iter(collinear.iter().map(|variable| names.variable(variable.index)));
        Error::Invalid(format!(
            "least squares has no unique answer, because the inputs are collinear in {}: leave one \
             out, or use a positive penalty",
            Variable::list(&collinear)
        ))
    })
}
