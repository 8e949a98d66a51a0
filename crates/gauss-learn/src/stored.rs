//! The forms in which model files hold factor models, covariances and regressions.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Buffer, Error, Gaussian, LowRankGaussian, Names};
use gauss_graph::StoredModel;
use serde::{Deserialize, Serialize};

use crate::{Density, FactorModel, Form, Regression};

/// A matrix as a list of rows.
type Rows = Vec<Vec<f64>>;

fn rows(matrix: MatRef<f64>) -> Rows {
    matrix.row_iter().map(|row| row.iter().copied().collect()).collect()
}

/// The matrix, which must have `height` rows, all of `width` or as long as the first.
fn matrix(what: &str, rows: &Rows, height: usize, width: Option<usize>) -> Result<Mat<f64>, Error> {
    let width = width.unwrap_or(rows.first().map_or(0, Vec::len));
    check_shape(what, rows, height, width)?;
    Ok(Mat::from_fn(height, width, |i, j| rows[i][j]))
}

fn check_shape(what: &str, rows: &Rows, height: usize, width: usize) -> Result<(), Error> {
    if rows.len() == height && rows.iter().all(|row| row.len() == width) {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{what}` must have {height} rows of {width} numbers")))
}

fn strings(names: &Names) -> Vec<String> {
    names.iter().map(Into::into).collect()
}

/// A [`FactorModel`] as plain data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredFactorModel {
    names: Vec<String>,
    mean: Vec<f64>,
    noise: Vec<f64>,
    loadings: Rows,
    factor_correlation: Rows,
}

impl StoredFactorModel {
    /// The `format` of a model file that holds this.
    pub const FORMAT: &'static str = "gauss-factor";
    /// The newest `version` of that format.
    pub const VERSION: u32 = 1;

    /// Checks the data and builds the model.
    pub fn into_model(self) -> Result<FactorModel, Error> {
        let k = self.factor_correlation.len();
        let correlation = matrix("factor_correlation", &self.factor_correlation, k, Some(k))?;
        let loadings = matrix("loadings", &self.loadings, self.names.len(), Some(k))?;
        FactorModel::new(Names::new(self.names)?, self.mean, self.noise, loadings, correlation)
    }
}

impl From<&FactorModel> for StoredFactorModel {
    fn from(model: &FactorModel) -> Self {
        Self {
            names: strings(model.names()),
            mean: model.gaussian().mean().to_vec(),
            noise: model.gaussian().noise().to_vec(),
            loadings: rows(model.loadings()),
            factor_correlation: rows(model.factor_correlation()),
        }
    }
}

/// A [`Density`] as plain data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredDensity(StoredForm);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum StoredForm {
    Dense { names: Vec<String>, mean: Vec<f64>, covariance: Rows },
    LowRank { names: Vec<String>, mean: Vec<f64>, noise: Vec<f64>, loadings: Rows },
    Graph(StoredModel),
}

impl StoredDensity {
    /// The `format` of a model file that holds this.
    pub const FORMAT: &'static str = "gauss-covariance";
    /// The newest `version` of that format.
    pub const VERSION: u32 = 1;

    /// Checks the data and builds the density.
    pub fn into_model(self) -> Result<Density, Error> {
        let (names, form) = match self.0 {
            StoredForm::Graph(model) => return Ok(model.to_gaussian()?.into()),
            StoredForm::Dense { names, mean, covariance } => {
                let covariance = matrix("covariance", &covariance, names.len(), Some(names.len()))?;
                (names, Gaussian::new(mean, covariance).map(Form::Dense))
            }
            StoredForm::LowRank { names, mean, noise, loadings } => {
                let loadings = matrix("loadings", &loadings, names.len(), None)?;
                (names, LowRankGaussian::new(mean, noise, loadings).map(Form::LowRank))
            }
        };
        let names = Names::new(names)?;
        let form = form.map_err(|error| names.label(error))?;
        Density::new(names, form)
    }
}

impl From<&Density> for StoredDensity {
    fn from(density: &Density) -> Self {
        let (names, mean) = (strings(density.names()), density.mean().to_vec());
        Self(match density.form() {
            Form::Dense(gaussian) => {
                StoredForm::Dense { names, mean, covariance: rows(gaussian.covariance()) }
            }
            Form::LowRank(gaussian) => StoredForm::LowRank {
                names,
                mean,
                noise: gaussian.noise().to_vec(),
                loadings: rows(gaussian.loadings()),
            },
            Form::Sparse(gaussian) => StoredForm::Graph(gaussian.into()),
        })
    }
}

/// A [`Regression`] as plain data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredRegression {
    inputs: Vec<String>,
    outputs: Vec<String>,
    samples: usize,
    input_mean: Vec<f64>,
    output_mean: Vec<f64>,
    penalties: Vec<f64>,
    variance: Vec<f64>,
    coefficients: Rows,
    leverage: Option<Rows>,
    noise: Option<StoredDensity>,
}

impl StoredRegression {
    /// The `format` of a model file that holds this.
    pub const FORMAT: &'static str = "gauss-regression";
    /// The newest `version` of that format.
    pub const VERSION: u32 = 1;

    /// Checks the data and builds the model.
    pub fn into_model(self) -> Result<Regression, Error> {
        let Self { samples, input_mean, output_mean, penalties, variance, .. } = self;
        let (p, q) = (self.inputs.len(), self.outputs.len());
        Error::check_size("the length of `input_mean`", p, input_mean.len())?;
        Error::check_size("the length of `output_mean`", q, output_mean.len())?;
        Error::check_size("the length of `penalties`", q, penalties.len())?;
        Error::check_size("the length of `variance`", q, variance.len())?;
        let noise = self.noise.map(StoredDensity::into_model).transpose()?;
        let faults = [
            (p == 0 || q == 0, "a regression needs inputs and outputs"),
            (samples < 2, "`samples` must be at least 2"),
            (
                variance.iter().chain(&penalties).any(|&value| value < 0.0),
                "a variance or penalty is negative",
            ),
            (
                penalties.contains(&0.0) && self.leverage.is_none(),
                "a penalty of zero needs `leverage`",
            ),
            (
                noise.as_ref().is_some_and(|noise| strings(noise.names()) != self.outputs),
                "the noise must have the outputs' names",
            ),
        ];
        if let Some((_, fault)) = faults.iter().find(|fault| fault.0) {
            return Err(Error::Invalid(fault.to_string()));
        }
        check_shape("coefficients", &self.coefficients, q, p)?;
        let mut coefficients = Buffer::zeros(p * q);
        coefficients
            .iter_mut()
            .zip(self.coefficients.into_iter().flatten())
            .for_each(|(target, value)| *target = value);
        Ok(Regression {
            coefficients,
            leverage: self
                .leverage
                .map(|root| matrix("leverage", &root, p, Some(p)))
                .transpose()?,
            inputs: Names::new(self.inputs)?,
            outputs: Names::new(self.outputs)?,
            input_mean,
            output_mean,
            penalties,
            samples,
            variance,
            noise,
        })
    }
}

impl From<&Regression> for StoredRegression {
    fn from(model: &Regression) -> Self {
        Self {
            inputs: strings(&model.inputs),
            outputs: strings(&model.outputs),
            samples: model.samples,
            input_mean: model.input_mean.clone(),
            output_mean: model.output_mean.clone(),
            penalties: model.penalties.clone(),
            variance: model.variance.clone(),
            coefficients: rows(model.coefficients()),
            leverage: model.leverage.as_ref().map(|root| rows(root.as_ref())),
            noise: model.noise.as_ref().map(Into::into),
        }
    }
}
