//! Reading a model and its observations.

mod evidence;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use gauss_graph::sprs::CsMat;
use gauss_graph::{Model, Offsets};
use gauss_io::{MatrixMarket, TableOptions, has_extension};

pub(crate) use evidence::PosteriorInput;

use crate::report::Report;
use crate::{display, failure, model_file};

#[derive(Args)]
pub(crate) struct ModelInput {
    /// A model file (.json), or a precision matrix J in Matrix Market form
    #[arg(required = true)]
    model: Option<PathBuf>,
    /// The potential vector h of a precision matrix, as .mtx, .csv or .npy [default: zero]
    #[arg(long, value_name = "FILE")]
    potential: Option<PathBuf>,
    /// Make each D consecutive variables one node
    #[arg(long, value_name = "D", value_parser = failure::count::<NonZeroUsize>)]
    block: Option<NonZeroUsize>,
    /// Condition on a value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = observation)]
    observe: Vec<(String, f64)>,
    /// Condition on the values in a table with the columns name,value
    #[arg(long, value_name = "FILE")]
    observe_file: Option<PathBuf>,
    /// The encoding of any tables, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
}

fn observation(text: &str) -> Result<(String, f64), &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((
        name.to_owned(),
        value.trim().parse().map_err(|_| "the value must be a number, with a decimal point")?,
    ))
}

fn read_matrix(path: &Path) -> Result<CsMat<f64>> {
    MatrixMarket::read(path)?.to_sparse().with_context(|| path.display().to_string())
}

impl ModelInput {
    fn table_options(&self) -> TableOptions {
        TableOptions { encoding: self.encoding.clone(), ..TableOptions::default() }
    }

    /// The entries of a vector, which any labels must not contradict: reordering would be a guess.
    fn read_in_order(&self, path: &Path, length: usize, report: &mut Report) -> Result<Vec<f64>> {
        let table = gauss_io::read_vector(path, length, &self.table_options())?;
        let numbers: Option<Vec<usize>> =
            table.labels.iter().flatten().map(|label| label.parse().ok()).collect();
        ensure!(
            numbers.is_none_or(|numbers| numbers.is_sorted()),
            "{}: its labels are numbers that are out of order; sort it, or remove them to keep its order",
            path.display()
        );
        report.note(path, &table.notes);
        Ok(table.values)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        [self.model.as_ref(), self.potential.as_ref(), self.observe_file.as_ref()]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    }

    pub(crate) fn has_blocks(&self) -> bool {
        self.block.is_some()
    }

    pub(crate) fn read(&self, report: &mut Report) -> Result<Model> {
        let path = self.model.as_deref().ok_or_else(|| failure::usage("a MODEL is needed"))?;
        let in_file = || path.display().to_string();
        if has_extension(path, "json") {
            if self.potential.is_some() {
                return Err(failure::usage(
                    "--potential is for a precision matrix; a model file holds its own",
                ));
            }
            return self.with_blocks(model_file::read(path)?.into_graph().with_context(in_file)?);
        }
        let precision = read_matrix(path)?;
        let n = precision.rows();
        ensure!(n > 0, "{}: the matrix has no rows", in_file());
        let model = Model::from_sparse_blocks(precision.view(), vec![0.0; n], self.nodes(n)?)
            .with_context(in_file)?;
        self.with_potential(model, report)
    }

    fn with_potential(&self, model: Model, report: &mut Report) -> Result<Model> {
        let Some(path) = &self.potential else { return Ok(model) };
        let potential = self.read_in_order(path, model.variable_count(), report)?;
        Ok(model.with_potential(potential)?)
    }

    /// Cuts the visible variables as `--block` says. The hidden ones stay one node.
    fn with_blocks(&self, model: Model) -> Result<Model> {
        if self.block.is_none() {
            return Ok(model);
        }
        let (visible, hidden) =
            (self.nodes(model.visible_count())?, model.variable_count() - model.visible_count());
        Ok(model.regroup(Offsets::from_lengths(
            visible.lengths().chain((hidden > 0).then_some(hidden)),
        ))?)
    }

    fn nodes(&self, variables: usize) -> Result<Offsets> {
        let side = self.block.map_or(1, NonZeroUsize::get);
        ensure!(
            variables.is_multiple_of(side),
            "--block {side} does not divide the model's {variables} variables"
        );
        Ok(Offsets::even(side, variables / side))
    }

    pub(crate) fn observations(&self, model: &Model) -> Result<Vec<(usize, f64)>> {
        let (names, values): (Vec<_>, Vec<f64>) = self.observe.iter().cloned().unzip();
        let visible = model.visible_names();
        let mut observations: Vec<_> =
            visible.find_all(&names).context("--observe")?.into_iter().zip(values).collect();
        if let Some(path) = &self.observe_file {
            let rows =
                gauss_io::read_named_cells(path, &["name"], &["value"], &self.table_options())?;
            let variables = find_listed(&visible, path, &rows, 0)?;
            observations.extend(variables.into_iter().zip(rows.iter().map(|row| row.numbers[0])));
        }
        Ok(observations)
    }

    /// One line on what was read.
    pub(crate) fn describe(&self, model: &Model, observed: usize) -> String {
        let (graph, variables) = (model.graph(), display::count(model.visible_count(), "variable"));
        let mut line = match &self.model {
            Some(path) => format!("Read {}: {variables}", path.display()),
            None => format!("A flat prior: {variables}"),
        };
        if model.visible_count() == model.variable_count() {
            if graph.node_count() != model.variable_count() {
                line += &format!(" in {}", display::count(graph.node_count(), "node"));
            }
            line += &format!(", {}", display::count(graph.edge_count(), "edge"));
        } else {
            let hidden = model.variable_count() - model.visible_count();
            line += &format!(" and {}", display::count(hidden, "hidden factor"));
        }
        line + &if observed > 0 { format!(", {observed} observed.") } else { ".".into() }
    }
}

/// The variable that each row of a file names in one of its columns.
pub(crate) fn find_listed(
    names: &gauss_core::Names,
    path: &Path,
    rows: &[gauss_io::NamedCells],
    column: usize,
) -> Result<Vec<usize>> {
    let wanted: Vec<_> = rows.iter().map(|row| &row.names[column]).collect();
    let resolve = |(found, row): (Option<usize>, &gauss_io::NamedCells)| {
        let found = found.map_or_else(|| names.find(&row.names[column]), Ok);
        found.with_context(|| format!("{}, line {}", path.display(), row.line))
    };
    names.matches(&wanted).into_iter().zip(rows).map(resolve).collect()
}
