//! Reading series, their inputs, and a hidden Markov model.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use gauss_core::Names;
use gauss_hmm::{Model, StoredModel};
use gauss_io::{Array, ModelFile, Table, TableOptions, TableReader, has_extension};

use super::collection::{Collection, Member};
use super::order;
use crate::display;
use crate::report::Report;
use crate::table_input::TableInput;

#[derive(Args)]
pub(super) struct SeriesInput {
    /// A table with one row per time step, or a 3-D .npy of series, time and values
    data: PathBuf,
    /// A table of known inputs, with one row per time step
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
    /// The column that says which series each row belongs to
    #[arg(long, value_name = "COLUMN")]
    series: Option<String>,
    #[command(flatten)]
    table: TableInput,
}

pub(super) fn read_model(path: &Path) -> Result<Model> {
    let stored: StoredModel =
        ModelFile::read(path)?.into_typed_model(StoredModel::FORMAT, StoredModel::VERSION)?;
    stored.to_parameters().and_then(Model::new).with_context(|| path.display().to_string())
}

/// The inputs, whose number the model must agree with.
pub(super) fn read_inputs(
    path: Option<&Path>,
    wanted: usize,
    options: TableOptions,
    report: &mut Report,
) -> Result<Table> {
    let Some(path) = path else {
        ensure!(
            wanted == 0,
            "the model has state_input or observation_input, so it needs --inputs"
        );
        return Ok(Table::default());
    };
    let options = TableOptions { is_series: true, expected_columns: Some(wanted), ..options };
    let table = TableReader::open(path, &options)?.read_all()?;
    let found = table.names.len();
    ensure!(
        found == wanted,
        "{} has {found} columns, but the model's state_input and observation_input take {wanted}",
        path.display()
    );
    report.note(path, &table.notes);
    Ok(table)
}

impl SeriesInput {
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        [Some(self.data.as_path()), self.inputs.as_deref()].into_iter().flatten()
    }

    /// For a model, if one is given, whose inputs must reach `ahead` rows past the data.
    pub(super) fn read(
        &self,
        model: Option<&Model>,
        ahead: usize,
        report: &mut Report,
    ) -> Result<Collection> {
        let options = TableOptions {
            is_series: true,
            group: self.series.clone(),
            expected_columns: model.map(Model::channels),
            ..self.table.options()
        };
        let (mut reader, mut steps) = (None, None);
        if has_extension(&self.data, "npy") && options.sheet.is_none() {
            let mut array = Array::read(&self.data)?;
            if let [count, length, width] = array.shape[..] {
                (array.shape, steps) = (vec![count * length, width], Some(length));
            }
            reader = Some(
                TableReader::from_array(array, &options)
                    .with_context(|| self.data.display().to_string())?,
            );
        }
        let reader = reader.map_or_else(|| TableReader::open(&self.data, &options), Ok)?;
        let index_name = reader.index_name().filter(|name| !name.is_empty()).map(str::to_owned);
        let table = reader.read_all()?;
        let (rows, width, is_batch) =
            (table.rows(), table.names.len(), steps.is_some() || table.groups.is_some());

        if let Some(channels) = options.expected_columns.filter(|&channels| channels != width) {
            bail!(
                "{} has {}, but the model's observation has {}: choose with --columns",
                self.data.display(),
                display::count(width, "column"),
                display::count(channels, "row")
            );
        }

        let side = TableOptions {
            expected_rows: Some(rows.saturating_add(ahead)),
            ..self.table.side_options()
        };
        let mut inputs =
            read_inputs(self.inputs.as_deref(), model.map_or(0, Model::inputs), side, report)?;
        let has_own_inputs = is_batch && ahead == 0 && inputs.rows() == rows;
        let (mut members, mut index_of) = (Vec::<Member>::new(), HashMap::new());
        for (row, cells) in table.values.chunks_exact(width).enumerate() {
            let group = table.groups.as_ref().map(|groups| groups[row].as_str());
            ensure!(
                group != Some(""),
                "{}: row {} does not say which series it belongs to",
                self.data.display(),
                row + 1
            );
            let index = group.map_or(steps.map_or(0, |steps| row / steps), |name| {
                *index_of.entry(name).or_insert(members.len())
            });
            if index == members.len() {
                members.push(Member {
                    name: group.map_or((index + 1).to_string(), str::to_owned),
                    ..Member::default()
                });
            }
            members[index].values.extend(cells);
            members[index].labels.extend(table.labels.as_ref().map(|labels| labels[row].clone()));
            members[index].inputs.extend(
                inputs
                    .values
                    .chunks(inputs.names.len().max(1))
                    .nth(row)
                    .filter(|_| has_own_inputs)
                    .into_iter()
                    .flatten(),
            );
        }
        let longest = members.iter().map(|member| member.values.len() / width).max().unwrap_or(0);
        if self.inputs.is_some() && !has_own_inputs && inputs.rows() < longest.saturating_add(ahead)
        {
            bail!(
                "--inputs has {} rows, but {} are needed",
                inputs.rows(),
                longest.saturating_add(ahead)
            );
        }

        if let Some(name) = &index_name {
            let checks = members.iter().map(|member| order::check(&member.labels, name));
            let warnings = checks
                .collect::<Result<Vec<_>>>()
                .with_context(|| self.data.display().to_string())?;
            warnings.into_iter().flatten().take(1).for_each(|warning| report.warn(warning));
        }

        let missing = table.values.iter().filter(|cell| cell.is_nan()).count();
        let count =
            if is_batch { format!("{} series, with ", members.len()) } else { String::new() };
        let columns = if table.has_header && width <= 4 {
            table.names.join(", ")
        } else {
            display::count(width, "column")
        };
        let rows = display::count(rows, "row");
        report.say(format!(
            "Read {}: {count}{rows} of {columns}, {} missing.",
            self.data.display(),
            display::count(missing, "cell")
        ));
        report.note(&self.data, &table.notes);
        Ok(Collection {
            channels: Names::new(&table.names)?,
            members,
            is_batch,
            shared_inputs: std::mem::take(&mut inputs.values),
        })
    }
}
