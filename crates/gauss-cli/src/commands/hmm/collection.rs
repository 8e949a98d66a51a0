//! The series that were read, with their names and labels.

use std::borrow::Cow;
use std::sync::OnceLock;

use gauss_core::{Error, Names};
use gauss_hmm::Series;

/// The series of one file.
pub(super) struct Collection {
    pub(super) channels: Names,
    pub(super) members: Vec<Member>,
    /// Whether the file was of the kind that holds many, even if it has only one.
    pub(super) is_batch: bool,
    /// Inputs for every series that has none of its own.
    pub(super) shared_inputs: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) labels: Vec<String>,
    /// The last label and the step between labels, if they are evenly spaced whole numbers.
    pub(super) pace: OnceLock<Option<(i64, i64)>>,
    pub(super) values: Vec<f64>,
    pub(super) inputs: Vec<f64>,
}

impl Member {
    pub(super) fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    /// The label of a row. Evenly spaced whole numbers, such as years, go on past the data.
    pub(super) fn label(&self, t: usize) -> Option<Cow<'_, str>> {
        if let Some(label) = self.labels.get(t) {
            return Some(label.into());
        }
        let (last, step) = (*self.pace.get_or_init(|| {
            let numbers: Vec<i64> =
                self.labels.iter().map(|label| label.parse().ok()).collect::<Option<_>>()?;
            let mut steps = numbers.windows(2).map(|pair| pair[1].checked_sub(pair[0]));
            let step = steps.next()?.filter(|&step| step > 0)?;
            steps.all(|other| other == Some(step)).then_some((*numbers.last()?, step))
        }))?;
        let ahead = step.checked_mul((t + 1 - self.labels.len()) as i64)?;
        Some(last.checked_add(ahead)?.to_string().into())
    }
}

impl Collection {
    pub(super) fn rows(&self, index: usize) -> usize {
        self.members[index].values.len() / self.channels.len()
    }

    pub(super) fn cell(&self, index: usize, t: usize, channel: usize) -> f64 {
        self.members[index].values[t * self.channels.len() + channel]
    }

    /// The inputs of a series, row by row.
    pub(super) fn inputs(&self, index: usize) -> &[f64] {
        let own = &self.members[index].inputs;
        if own.is_empty() { &self.shared_inputs } else { own }
    }

    pub(super) fn series(&self) -> Result<Vec<Series<'_>>, Error> {
        let view = |index: usize| {
            let series = Series::new(&self.members[index].values, self.channels.len())?;
            Ok(series.with_inputs(self.inputs(index)))
        };
        (0..self.members.len()).map(view).collect()
    }

    /// Puts the names of the columns and of the series into an error.
    pub(super) fn explain(&self, error: Error) -> anyhow::Error {
        match self.channels.label(error) {
            Error::InSeries { index, error } => anyhow::Error::from(*error)
                .context(format!("in series {}", self.members[index].name)),
            error => error.into(),
        }
    }
}
