//! Reading measurements and constraints.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use gauss_core::Variable;
use gauss_graph::sprs::CsMat;
use gauss_graph::{Constraints, Evidence, Measurements, Model};

use super::{ModelInput, read_matrix};
use crate::display;
use crate::report::Report;

#[derive(Args)]
#[command(mut_arg("model", |model| model.required(false).required_unless_present("design")))]
pub(crate) struct PosteriorInput {
    #[command(flatten)]
    prior: ModelInput,
    /// Add measurements z = Hx + noise, with H in Matrix Market form; MODEL may then be left out
    #[arg(long, value_name = "H.mtx", requires_all = ["measured", "noise"])]
    design: Option<PathBuf>,
    /// The measured values z, as .mtx, .csv or .npy
    #[arg(long, value_name = "FILE", requires = "design")]
    measured: Option<PathBuf>,
    /// The variance of the noise: one number, or a file with one for each measurement
    #[arg(long, value_name = "VARIANCE|FILE", requires = "design", allow_negative_numbers = true)]
    noise: Option<PathBuf>,
    /// Make each connected component of MODEL's graph sum to zero
    #[arg(long, requires = "model")]
    sum_to_zero: bool,
    /// Impose Ax = e exactly, with A in Matrix Market form
    #[arg(long, value_name = "A.mtx", requires = "equals")]
    constraint: Option<PathBuf>,
    /// The values e, as .mtx, .csv or .npy
    #[arg(long, value_name = "FILE", requires = "constraint")]
    equals: Option<PathBuf>,
}

impl PosteriorInput {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let own = [&self.design, &self.measured, &self.noise, &self.constraint, &self.equals];
        self.prior.paths().chain(own.into_iter().flatten().map(PathBuf::as_path))
    }

    pub(crate) fn has_blocks(&self) -> bool {
        self.prior.has_blocks()
    }

    pub(crate) fn read(&self, report: &mut Report) -> Result<(Model, Evidence)> {
        let design = self.design.as_deref().map(read_matrix).transpose()?;
        let model = match (&self.prior.model, &design) {
            (None, Some(design)) => {
                ensure!(design.cols() > 0, "the design matrix has no columns");
                let flat = self.prior.with_blocks(Model::flat(design.cols())?)?;
                self.prior.with_potential(flat, report)?
            }
            _ => self.prior.read(report)?,
        };
        let evidence = Evidence {
            observed: self.prior.observations(&model)?,
            measurements: self.measurements(design, report)?,
            constraints: self.constraints(report)?,
            sum_to_zero: self.sum_to_zero,
        };
        let lone = if self.sum_to_zero { model.lone_variables() } else { Vec::new() };
        if !lone.is_empty() {
            let (names, verb) =
                (Variable::list(&lone), if lone.len() == 1 { "has" } else { "have" });
            report.warn(format!(
                "--sum-to-zero pins the lone {names}, which {verb} no neighbours, at 0"
            ));
        }
        Ok((model, evidence))
    }

    fn measurements(
        &self,
        design: Option<CsMat<f64>>,
        report: &mut Report,
    ) -> Result<Option<Measurements>> {
        let (Some(design), Some(measured), Some(noise)) = (design, &self.measured, &self.noise)
        else {
            return Ok(None);
        };
        let mut per_row = |path: &Path, option: &str| {
            let rows = display::count(design.rows(), "row");
            self.prior
                .read_in_order(path, design.rows(), report)
                .with_context(|| format!("{option}, for the {rows} of --design"))
        };
        let measured = per_row(measured, "--measured")?;
        let variances = match noise.to_str().and_then(|text| text.trim().parse().ok()) {
            Some(variance) => vec![variance],
            None => per_row(noise, "--noise")?,
        };
        Ok(Some(Measurements::new(design.view(), &measured, &variances)?))
    }

    fn constraints(&self, report: &mut Report) -> Result<Option<Constraints>> {
        let (Some(matrix), Some(equals)) = (&self.constraint, &self.equals) else {
            return Ok(None);
        };
        let matrix = read_matrix(matrix)?;
        let equals =
            self.prior.read_in_order(equals, matrix.rows(), report).with_context(|| {
                format!(
                    "--equals, for the {} of --constraint",
                    display::count(matrix.rows(), "row")
                )
            })?;
        Ok(Some(Constraints::new(matrix.view(), &equals)?))
    }

    /// A line on the model, and one on any measurements and constraints.
    pub(crate) fn describe(&self, model: &Model, evidence: &Evidence) -> String {
        let observed: HashSet<usize> = evidence.observed.iter().map(|seen| seen.0).collect();
        let given = [
            evidence.measurements.as_ref().map(|rows| display::count(rows.count(), "measurement")),
            evidence.constraints.as_ref().map(|rows| display::count(rows.count(), "constraint")),
            evidence.sum_to_zero.then(|| "a sum of zero on each component".into()),
        ];
        let given = Vec::from_iter(given.into_iter().flatten()).join(", ");
        let read = self.prior.describe(model, observed.len());
        if given.is_empty() { read } else { format!("{read}\nGiven {given}.") }
    }
}
