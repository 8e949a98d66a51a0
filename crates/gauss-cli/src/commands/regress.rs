//! `gauss regress`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use gauss_core::{Names, Variable};
use gauss_io::{Table, TableReader};
use gauss_learn::{Data, Missing, Noise, RegressionFit, Ridge};

use super::{grid, paired};
use crate::output::Form;
use crate::report::{self, Report};
use crate::table_input::{self, TableInput};
use crate::{display, failure, model_file, pictures, progress};

/// With fewer degrees of freedom, a normal 95% interval covers under 92%.
const FEW_DEGREES: f64 = 10.0;

/// Predict several outputs from any number of inputs, by ridge regression or least squares
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss regress scans.npy meanings.csv --groups runs.csv --noise factor:10 -o model.json"
)]
pub(crate) struct Regress {
    /// The table of inputs, with one row per sample; --columns and --exclude choose among them
    x: PathBuf,
    /// The table of outputs, with the same rows in the same order
    #[arg(required_unless_present = "outputs")]
    y: Option<PathBuf>,
    /// The columns of Y to predict; or, without Y, of X
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// The ridge penalties to choose from, where 0 is least squares [default: a grid scaled to the data]
    #[arg(long, value_name = "X,Y", value_delimiter = ',', value_parser = failure::not_negative, allow_negative_numbers = true)]
    penalty: Vec<f64>,
    /// A label for each row; rows with the same label are left out together
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,
    /// The residuals' covariance: isotropic, diagonal, full, shrunk, graph, factor:K, or factor to choose K
    #[arg(long, default_value = "diagonal", value_parser = noise)]
    noise: Noise,
    /// For graph or factor noise: the tolerance of that fit [default: as in learn or factor]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// For graph or factor noise: its most steps [default: as in learn or factor]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// Penalise the coefficients in the data's units, without standardising the inputs
    #[arg(long)]
    raw_scale: bool,
    /// How to treat missing cells [default: refuse them]
    #[arg(long)]
    missing: Option<MissingName>,
    #[command(flatten)]
    table: TableInput,
    #[command(flatten)]
    outputs_input: paired::OutputsInput,
}

#[derive(Clone, Copy, ValueEnum)]
enum MissingName {
    /// Use only the complete rows
    Drop,
}

fn noise(text: &str) -> Result<Noise, &'static str> {
    Ok(match text {
        "isotropic" => Noise::Isotropic,
        "diagonal" => Noise::Diagonal,
        "full" => Noise::Full,
        "shrunk" => Noise::Shrunk,
        "graph" => Noise::Graph,
        "factor" => Noise::Factors(None),
        _ => {
            let count = text.strip_prefix("factor:").and_then(|count| count.parse().ok());
            Noise::Factors(Some(count.ok_or(
                "it must be isotropic, diagonal, full, shrunk, graph, factor or factor:K",
            )?))
        }
    })
}

impl Regress {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let files = [Some(&self.x), self.y.as_ref(), self.groups.as_ref()];
        report.expect_outputs(
            &[Form::Csv, Form::Npy, Form::Model, Form::Svg],
            files.into_iter().flatten().map(PathBuf::as_path),
        )?;
        let (x, y) = self.read(report)?;
        let groups = self.read_groups(x.rows(), report)?;
        report.finish_reading();

        let (inputs, outputs) = match &y {
            Some(y) => (self.data(&x, 0..x.names.len())?, self.data(y, 0..y.names.len())?),
            None => (
                self.data(&x, self.outputs.len()..x.names.len())?,
                self.data(&x, 0..self.outputs.len())?,
            ),
        };
        let has_gaps = self.missing.is_none()
            && [&inputs, &outputs].iter().any(|data| !gauss_core::dense::is_finite(data.rows));
        let ridge = Ridge {
            penalties: self.penalty.clone(),
            groups,
            raw_scale: self.raw_scale,
            noise: self.noise,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            progress: progress::bar(),
        };
        let fit = ridge.fit(&inputs, &outputs).map_err(|failure| match has_gaps {
            true => anyhow::anyhow!("{failure}; --missing drop leaves out the incomplete rows"),
            false => failure::of_iteration(
                failure,
                "try a simpler --noise, or raise --tolerance or --max-iterations",
            ),
        })?;
        let rows = x.rows();
        drop((ridge, x, y));
        report.finish_computing();

        self.describe(&fit, rows, report);
        let (model, intercept) = (&fit.model, fit.model.intercept());
        report.set_large("intercept", || intercept.as_slice());
        report.set_large("coefficients", || report::matrix(model.coefficients()));
        let mut columns = Vec::from_iter(model.inputs().iter().map(String::from));
        columns.push("(intercept)".into());
        let p = model.inputs().len();
        let value =
            |j: usize, i: usize| if i < p { model.coefficients()[(j, i)] } else { intercept[j] };
        let label = |j: usize| model.outputs().get(j).into();
        report.say(grid::show("coefficients", &columns, intercept.len(), label, |j, i| {
            display::number(value(j, i))
        }));
        report.write(|form, out| match form {
            Form::Model => model_file::write_regression(out, model),
            Form::Svg => {
                pictures::heat_map(out, "Coefficients", model.outputs(), model.inputs(), value)
            }
            // An array has no names, so it holds the coefficients alone.
            Form::Npy => grid::write(form, out, model.outputs(), &columns[..p], value),
            _ => grid::write(form, out, model.outputs(), &columns, value),
        })
    }

    fn data<'a>(&self, table: &'a Table, columns: std::ops::Range<usize>) -> Result<Data<'a>> {
        let names = Names::new(&table.names[columns.clone()])?;
        let missing = self.missing.map(|MissingName::Drop| Missing::Drop);
        Ok(Data { rows: table_input::cells(table).get(.., columns), names, missing })
    }

    /// The inputs and the outputs; or one table, with the outputs first.
    fn read(&self, report: &mut Report) -> Result<(Table, Option<Table>)> {
        let mut options = self.table.options();
        let Some(path) = &self.y else {
            if !options.columns.is_empty() {
                options.columns.extend(self.outputs.iter().cloned());
            }
            let mut reader = TableReader::open(&self.x, &options)?;
            let mut order =
                Names::new(reader.names())?.find_all(&self.outputs).context("--outputs")?;
            if let Some(at) = (0..order.len()).find(|&at| order[..at].contains(&order[at])) {
                return Err(failure::usage(format!("--outputs names {} twice", self.outputs[at])));
            }
            order.extend(Vec::from_iter(
                (0..reader.names().len()).filter(|column| !order.contains(column)),
            ));
            reader.keep(&order);
            let table = reader.read_all()?;
            let (inputs, outputs) = (table.names.len() - self.outputs.len(), self.outputs.len());
            let parts = format!(
                "{} and {}",
                display::count(inputs, "input"),
                display::count(outputs, "output")
            );
            report.say(format!(
                "Read {}: {} of {parts}.",
                self.x.display(),
                display::count(table.rows(), "row")
            ));
            report.note(&self.x, &table.notes);
            return Ok((table, None));
        };
        let x = TableReader::open(&self.x, &options)?.read_all()?;
        let y = self.outputs_input.open(path, &self.table, &self.outputs)?.read_all()?;
        for (path, table, noun) in [(&self.x, &x, "input"), (path, &y, "output")] {
            let (rows, columns) =
                (display::count(table.rows(), "row"), display::count(table.names.len(), noun));
            report.say(format!("Read {}: {rows} of {columns}.", path.display()));
            report.note(path, &table.notes);
        }
        paired::check_rows([(&self.x, &x), (path, &y)], report)?;
        Ok((x, Some(y)))
    }

    fn read_groups(&self, rows: usize, report: &mut Report) -> Result<Option<Vec<usize>>> {
        let Some(path) = &self.groups else { return Ok(None) };
        let groups = gauss_io::read_groups(path, rows, &self.table.side_options())?;
        let count = groups.iter().max().map_or(0, |last| last + 1);
        report.say(format!("Read {}: {}.", path.display(), display::count(count, "group")));
        Ok(Some(groups))
    }

    fn describe(&self, fit: &RegressionFit, rows: usize, report: &mut Report) {
        let (model, outputs) = (&fit.model, fit.model.outputs());
        report.set("samples", model.samples());
        report.set_names(outputs);
        report.set_large("inputs", || model.inputs().iter().collect::<serde_json::Value>());
        report.set("penalties", fit.penalties.as_slice());
        report.set("penalty", model.penalties());
        report.set("df", fit.degrees_of_freedom.as_slice());
        report.set("cv_error", report::matrix(fit.cv_error.as_ref()));
        if model.samples() < rows {
            report.say(format!(
                "{} had missing cells, and {} remain.",
                display::count(rows - model.samples(), "row"),
                model.samples()
            ));
        }
        let unit = if self.groups.is_some() { "group" } else { "row" };
        report.say(match fit.penalties.len() {
            1 => format!("The error is that of predicting each {unit} from the others."),
            count => format!("Each output took the best of {count} penalties at predicting each {unit} from the others."),
        });
        if fit.cv_error.col(0).has_nan() {
            report.warn(format!("at the smallest penalties the other rows do not determine some {unit}, so those have no error"));
        }
        let is_thin =
            |&j: &usize| fit.degrees_of_freedom[j] < FEW_DEGREES && !fit.exact_outputs.contains(&j);
        let thin = Vec::from_iter((0..outputs.len()).filter(is_thin));
        for (found, before, after) in [
            (
                &fit.exact_outputs,
                "the inputs give",
                "exactly, so the model has no noise, and can predict but not score",
            ),
            (
                &fit.at_floor,
                "the factors explain all the noise of",
                "down to the floor, which flatters scores: an output may repeat another",
            ),
            (
                &thin,
                "the variance of",
                "rests on fewer than 10 degrees of freedom, so normal intervals will be too narrow",
            ),
        ] {
            if !found.is_empty() {
                let list =
                    Variable::list(&Vec::from_iter(found.iter().map(|&j| outputs.variable(j))));
                report.warn(format!("{before} {list} {after}"));
            }
        }
        let (errors, explained) = (fit.chosen_cv_error(), fit.cv_r_squared());
        let line = |j: usize| {
            vec![
                outputs.get(j).into(),
                display::number(model.penalties()[j]),
                display::number(errors[j]),
                format!("{:.3}", explained[j]),
            ]
        };
        report.say(display::table(
            &["output", "penalty", "cv_error", "held-out R²"],
            1,
            (0..outputs.len()).map(line),
        ));
    }
}
