//! The forms that `-o` writes.

use std::io::{self, Write};
use std::path::Path;

use gauss_graph::{Model, StoredModel};
use gauss_io::{Cell, Network};

use crate::pictures;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Csv,
    Npy,
    Model,
    MatrixMarket,
    GraphMl,
    Dot,
    Svg,
}

impl Form {
    pub(crate) const ALL: [Self; 7] = [
        Self::Csv,
        Self::Npy,
        Self::Model,
        Self::MatrixMarket,
        Self::GraphMl,
        Self::Dot,
        Self::Svg,
    ];

    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|form| gauss_io::has_extension(path, form.extension()))
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Npy => "npy",
            Self::Model => "json",
            Self::MatrixMarket => "mtx",
            Self::GraphMl => "graphml",
            Self::Dot => "dot",
            Self::Svg => "svg",
        }
    }
}

/// A table of numbers with a label for each row, as CSV, or as `.npy` without the labels.
pub(crate) fn table<'a>(
    form: Form,
    out: &mut dyn Write,
    header: &[impl AsRef<str>],
    rows: usize,
    label: impl Fn(usize) -> Cell<'a> + Sync,
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> io::Result<()> {
    let width = header.len() - 1;
    if form == Form::Npy {
        return gauss_io::write_npy(
            out,
            &[rows, width],
            (0..rows * width).map(|at| value(at / width, at % width)),
        );
    }
    gauss_io::write_csv(out, header, rows, |row, column| match column {
        0 => label(row),
        _ => Cell::Number(value(row, column - 1)),
    })
}

/// The variables of a model, with an edge for each partial correlation that is not zero.
pub(crate) fn network(model: &Model) -> Network {
    let (edges, strengths) =
        model.partial_correlations().into_iter().map(|(i, j, value)| ((i, j), value)).unzip();
    Network {
        nodes: model.names().iter().map(Into::into).collect(),
        edges,
        attributes: vec![("partial_correlation", strengths)],
    }
}

/// A model in any form. Its table is the list of edges, which `.npy` numbers from 1.
pub(crate) fn model(
    form: Form,
    out: &mut dyn Write,
    model: &Model,
    stored: impl FnOnce() -> StoredModel,
    network: impl FnOnce() -> Network,
) -> io::Result<()> {
    match form {
        Form::Model => {
            gauss_io::write_model(out, StoredModel::FORMAT, StoredModel::VERSION, &stored())
        }
        Form::MatrixMarket => gauss_io::write_matrix_market(out, model.to_sparse().view()),
        Form::GraphMl => network().write_graphml(out),
        Form::Dot => network().write_dot(out),
        Form::Svg => pictures::network(out, &network(), None),
        Form::Npy => {
            let Network { edges, attributes, .. } = network();
            let rows = edges.iter().enumerate().flat_map(|(edge, &(from, to))| {
                [from as f64 + 1.0, to as f64 + 1.0]
                    .into_iter()
                    .chain(attributes.iter().map(move |(_, values)| values[edge]))
            });
            gauss_io::write_npy(out, &[edges.len(), 2 + attributes.len()], rows)
        }
        Form::Csv => {
            let Network { nodes, edges, attributes } = network();
            let header: Vec<_> =
                ["from", "to"].into_iter().chain(attributes.iter().map(|(key, _)| *key)).collect();
            gauss_io::write_csv(out, &header, edges.len(), |edge, column| match column {
                0 => Cell::Text(nodes[edges[edge].0].as_str().into()),
                1 => Cell::Text(nodes[edges[edge].1].as_str().into()),
                _ => Cell::Number(attributes[column - 2].1[edge]),
            })
        }
    }
}

/// As [`model`], for a model with nothing more to say about it.
pub(crate) fn plain_model(form: Form, out: &mut dyn Write, plain: &Model) -> io::Result<()> {
    model(form, out, plain, || plain.into(), || network(plain))
}
