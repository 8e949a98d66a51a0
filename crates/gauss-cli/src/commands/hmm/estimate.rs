//! `gauss hmm filter`, `smooth`, `forecast` and `likelihood`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use gauss_core::Error;
use gauss_hmm::{Estimates, Model};
use gauss_io::Cell;
use serde_json::Value;

use super::collection::Collection;
use super::input::{self, SeriesInput};
use super::picture::Picture;
use super::report_likelihood;
use crate::output::Form;
use crate::report::Report;
use crate::{display, failure};

#[derive(Args)]
pub(crate) struct Source {
    /// The model, as JSON
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    input: SeriesInput,
}

#[derive(Args)]
pub(crate) struct Estimate {
    /// Also write the full covariance matrices
    #[arg(long, value_name = "FILE.npy")]
    covariances: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Filter,
    Smooth,
    Forecast(usize),
}

impl Source {
    fn paths(&self) -> impl Iterator<Item = &std::path::Path> {
        self.input.paths().chain([self.model.as_path()])
    }

    fn read(
        &self,
        forms: &[Form],
        ahead: usize,
        report: &mut Report,
    ) -> Result<(Model, Collection)> {
        report.expect_outputs(forms, self.paths())?;
        let model = input::read_model(&self.model)?;
        let data = self.input.read(Some(&model), ahead, report)?;
        report.finish_reading();
        Ok((model, data))
    }

    pub(super) fn likelihood(self, report: &mut Report) -> Result<()> {
        let (model, data) = self.read(&[], 0, report)?;
        let log_likelihood =
            model.log_likelihood(&data.series()?).map_err(|error| data.explain(error))?;
        report.finish_computing();
        report_likelihood(report, log_likelihood);
        Ok(())
    }
}

/// The results of all series, row by row.
struct Rows<'a> {
    data: &'a Collection,
    results: &'a [Estimates],
    /// The series and the step of each row.
    places: Vec<(usize, usize)>,
    /// For a forecast, the rows of each series that came before.
    first: Vec<usize>,
}

impl Estimate {
    pub(super) fn run(self, question: Question, report: &mut Report) -> Result<()> {
        self.covariances
            .iter()
            .try_for_each(|path| Report::check_output(path, &[Form::Npy], self.source.paths()))?;
        if self.covariances.as_deref().is_some_and(|path| report.writes(path)) {
            return Err(failure::usage("--covariances and -o name the same file"));
        }
        let ahead = if let Question::Forecast(steps) = question { steps } else { 0 };
        let (model, data) = self.source.read(&[Form::Csv, Form::Npy, Form::Svg], ahead, report)?;
        let series = data.series()?;
        let results = match question {
            Question::Filter => model.filter_all(&series),
            Question::Smooth => model.smooth_all(&series),
            Question::Forecast(steps) => model.forecast_all(&series, steps),
        };
        let results = results.map_err(|error: Error| data.explain(error))?;
        let innovations = (question == Question::Filter && report.shows_large())
            .then(|| model.innovations(&series))
            .transpose()?;
        report.finish_computing();

        let places = results
            .iter()
            .enumerate()
            .flat_map(|(index, result)| (0..result.steps()).map(move |t| (index, t)))
            .collect();
        let rows = Rows {
            data: &data,
            results: &results,
            places,
            first: series.iter().map(|one| one.steps() * usize::from(ahead > 0)).collect(),
        };
        let names: Vec<String> = match question {
            Question::Forecast(_) => data.channels.iter().map(Into::into).collect(),
            _ => (1..=model.states()).map(|state| format!("state{state}")).collect(),
        };
        report_likelihood(report, results.iter().map(|result| result.log_likelihood).sum());
        report.set_large("names", || names.clone());
        report.set_large("mean", || rows.json(|result, t| result.mean(t).into()));
        report.set_large("variance", || {
            rows.json(|result, t| (0..names.len()).map(|i| result.covariance(t)[(i, i)]).collect())
        });
        if let Some(innovations) = innovations {
            let of_series = |cells: &Vec<f64>| cells.chunks(model.channels()).collect::<Value>();
            report.set(
                "innovations",
                if data.is_batch {
                    innovations.iter().map(of_series).collect()
                } else {
                    of_series(&innovations[0])
                },
            );
        }

        let labels =
            ["series", "time"].into_iter().skip(usize::from(!data.is_batch)).map(String::from);
        let header: Vec<String> = labels
            .chain(names.iter().cloned())
            .chain(names.iter().map(|name| format!("{name}_variance")))
            .collect();
        let text = |cell: Cell| match cell {
            Cell::Text(text) => text.into_owned(),
            Cell::Number(value) => display::number(value),
        };
        let shown = (0..rows.places.len())
            .map(|row| (0..header.len()).map(|column| text(rows.cell(row, column))).collect());
        report.say(display::table(
            &Vec::from_iter(header.iter().map(String::as_str)),
            header.len() - 2 * names.len(),
            shown,
        ));
        let d = names.len();
        ensure!(
            self.covariances.is_none() || rows.is_rectangular(),
            "--covariances needs series of one length"
        );
        let write = |form, out: &mut dyn Write| match form {
            Form::Csv => gauss_io::write_csv(out, &header, rows.places.len(), |row, column| {
                rows.cell(row, column)
            }),
            Form::Svg => {
                Picture { question, model: &model, data: &data, results: &results }.write(out)
            }
            _ => rows.write_array(out, &[2 * d], moment),
        };
        report.write_with(write, self.covariances.as_deref(), |out| {
            rows.write_array(out, &[d, d], |result, t, at| result.covariance(t)[(at / d, at % d)])
        })
    }
}

/// The means, then the variances.
fn moment(result: &Estimates, t: usize, column: usize) -> f64 {
    column
        .checked_sub(result.dimension())
        .map_or_else(|| result.mean(t)[column], |i| result.covariance(t)[(i, i)])
}

impl Rows<'_> {
    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (index, t) = self.places[row];
        let (member, step) = (&self.data.members[index], self.first[index] + t);
        match column + usize::from(!self.data.is_batch) {
            0 => Cell::Text(member.name.as_str().into()),
            1 => Cell::Text(member.label(step).unwrap_or_else(|| (step + 1).to_string().into())),
            column => Cell::Number(moment(&self.results[index], t, column - 2)),
        }
    }

    fn json(&self, row: impl Fn(&Estimates, usize) -> Value) -> Value {
        let of_series =
            |result: &Estimates| (0..result.steps()).map(|t| row(result, t)).collect::<Value>();
        if self.data.is_batch {
            self.results.iter().map(of_series).collect()
        } else {
            of_series(&self.results[0])
        }
    }

    fn is_rectangular(&self) -> bool {
        self.results.iter().all(|result| result.steps() == self.results[0].steps())
    }

    /// An array whose leading axes are the series, if there are several, and time.
    fn write_array(
        &self,
        out: &mut dyn Write,
        inner: &[usize],
        entry: impl Fn(&Estimates, usize, usize) -> f64,
    ) -> io::Result<()> {
        if !self.is_rectangular() {
            return Err(io::Error::other(
                "series of unequal lengths do not make an array: write .csv",
            ));
        }
        let shape = [
            &[self.results.len(), self.results[0].steps()][usize::from(!self.data.is_batch)..],
            inner,
        ]
        .concat();
        let (entry, width) = (&entry, inner.iter().product());
        gauss_io::write_npy(
            out,
            &shape,
            self.places.iter().flat_map(|&(index, t)| {
                (0..width).map(move |at| entry(&self.results[index], t, at))
            }),
        )
    }
}
