//! Which estimates of a hidden Markov model are drawn.

use std::io::{self, Write};

use gauss_hmm::{Estimates, Model};

use super::collection::Collection;
use super::estimate::Question;
use crate::pictures::{self, MAX_PANELS, Panel, Timeline};

/// A forecast is drawn after at most this many times its own length of data, or this many rows.
const HISTORY_RATIO: usize = 8;
const LEAST_HISTORY: usize = 100;

pub(super) struct Picture<'a> {
    pub(super) question: Question,
    pub(super) model: &'a Model,
    pub(super) data: &'a Collection,
    pub(super) results: &'a [Estimates],
}

impl Picture<'_> {
    /// The columns of the first series, and in the room that is left, the states of a lone series.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (series, channels) = (self.results.len(), self.model.channels());
        let (title, band, states) = match self.question {
            Question::Forecast(_) => {
                ("Forecast", "The band is for new observations, noise included.", 0)
            }
            Question::Filter => (
                "Filtered series",
                "Each row's signal, without its noise, given the rows up to it.",
                self.states(),
            ),
            Question::Smooth => (
                "Smoothed series",
                "Each row's signal, without its noise, given all rows.",
                self.states(),
            ),
        };
        let columns = (series * channels).min(MAX_PANELS - states.min(2));
        let mut panels =
            Vec::from_iter((0..columns).map(|at| self.column(at / channels, at % channels)));
        let shown_states = states.min(MAX_PANELS - columns).min(3);
        panels.extend((0..shown_states).map(|state| self.state(state)));

        let mut caption = band.to_owned();
        if columns < series * channels {
            caption += &format!(" The first {columns} of {} columns.", series * channels);
        }
        if shown_states < states {
            caption += &format!(" The first {shown_states} of {states} states.");
        }
        if panels.iter().any(|panel| panel.time.steps.start > 0) {
            caption += " Earlier rows are not drawn.";
        }
        pictures::series(out, title, &caption, &panels)
    }

    /// The states that say something which the columns do not.
    fn states(&self) -> usize {
        let is_the_signal = self.model.states() == 1 && self.model.inputs() == 0;
        if self.results.len() > 1 || is_the_signal { 0 } else { self.model.states() }
    }

    fn timeline(&self, index: usize) -> Timeline<'_> {
        let (member, rows) = (&self.data.members[index], self.data.rows(index));
        let steps = match self.question {
            Question::Forecast(ahead) => {
                rows.saturating_sub((HISTORY_RATIO * ahead).max(LEAST_HISTORY))..rows + ahead
            }
            _ => 0..rows,
        };
        let label = move |t: usize| match member.label(t) {
            Some(label) => label.into_owned(),
            None if member.has_labels() => format!("+{}", t + 1 - rows),
            None => (t + 1).to_string(),
        };
        Timeline { steps, label: Box::new(label) }
    }

    fn column(&self, index: usize, channel: usize) -> Panel<'_> {
        let (result, rows) = (&self.results[index], self.data.rows(index));
        let at = move |t: usize| {
            let datum = if t < rows { self.data.cell(index, t, channel) } else { f64::NAN };
            let [mean, variance] = match (self.question, t.checked_sub(rows)) {
                (Question::Forecast(_), Some(ahead)) => moments(result, ahead, channel),
                (Question::Forecast(_), None) => [f64::NAN; 2],
                _ => {
                    let signal = self.model.signal(result, self.data.inputs(index), t, channel);
                    signal.map_or([f64::NAN; 2], Into::into)
                }
            };
            [datum, mean, variance]
        };
        let mut name = self.data.channels.get(channel).into_owned();
        if name.parse::<usize>().is_ok() {
            name = format!("column {name}");
        }
        if self.data.is_batch {
            name = format!("series {}: {name}", self.data.members[index].name);
        }
        Panel { name, time: self.timeline(index), at: Box::new(at) }
    }

    fn state(&self, state: usize) -> Panel<'_> {
        let at = move |t: usize| {
            let [mean, variance] = moments(&self.results[0], t, state);
            [f64::NAN, mean, variance]
        };
        Panel { name: format!("state{}", state + 1), time: self.timeline(0), at: Box::new(at) }
    }
}

fn moments(result: &Estimates, t: usize, i: usize) -> [f64; 2] {
    [result.mean(t)[i], result.covariance(t)[(i, i)]]
}
