//! Reading and writing the model files of what was learned.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use gauss_graph::{Model, StoredModel};
use gauss_io::ModelFile;
use gauss_learn::{
    Density, FactorModel, Regression, StoredDensity, StoredFactorModel, StoredRegression,
};

pub(crate) enum Loaded {
    Graph(StoredModel),
    Factors(FactorModel),
    Covariance(Density),
    Regression(Box<Regression>),
}

pub(crate) fn read(path: &Path) -> Result<Loaded> {
    let file = ModelFile::read(path)?;
    let format = file.format().map(str::to_owned);
    let loaded = match format.as_deref() {
        Some(format @ StoredFactorModel::FORMAT) => file
            .into_model::<StoredFactorModel>(format, StoredFactorModel::VERSION)?
            .into_model()
            .map(Loaded::Factors),
        Some(format @ StoredDensity::FORMAT) => file
            .into_model::<StoredDensity>(format, StoredDensity::VERSION)?
            .into_model()
            .map(Loaded::Covariance),
        Some(format @ StoredRegression::FORMAT) => {
            let stored: StoredRegression = file.into_model(format, StoredRegression::VERSION)?;
            stored.into_model().map(|model| Loaded::Regression(Box::new(model)))
        }
        _ => Ok(Loaded::Graph(file.into_model(StoredModel::FORMAT, StoredModel::VERSION)?)),
    };
    loaded.with_context(|| path.display().to_string())
}

impl Loaded {
    /// The model as a graph, in which any factors are one hidden node.
    pub(crate) fn into_graph(self) -> Result<Model> {
        Ok(match self {
            Self::Graph(stored) => stored.to_model()?,
            Self::Factors(model) => model.to_graph()?,
            other => other.into_density()?.to_graph()?,
        })
    }

    /// The distribution of the model's variables.
    pub(crate) fn into_density(self) -> Result<Density> {
        Ok(match self {
            Self::Graph(stored) => stored.to_gaussian()?.into(),
            Self::Factors(model) => model.into_density()?,
            Self::Covariance(density) => density,
            Self::Regression(_) => bail!(
                "a regression has no distribution until its inputs are given: use gauss predict"
            ),
        })
    }
}

pub(crate) fn write_factors(out: &mut dyn Write, model: &FactorModel) -> io::Result<()> {
    gauss_io::write_model(
        out,
        StoredFactorModel::FORMAT,
        StoredFactorModel::VERSION,
        &StoredFactorModel::from(model),
    )
}

pub(crate) fn write_covariance(out: &mut dyn Write, density: &Density) -> io::Result<()> {
    gauss_io::write_model(
        out,
        StoredDensity::FORMAT,
        StoredDensity::VERSION,
        &StoredDensity::from(density),
    )
}

pub(crate) fn write_regression(out: &mut dyn Write, model: &Regression) -> io::Result<()> {
    gauss_io::write_model(
        out,
        StoredRegression::FORMAT,
        StoredRegression::VERSION,
        &StoredRegression::from(model),
    )
}
