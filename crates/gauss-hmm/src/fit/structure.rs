//! Ready-made models, started from the data.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, Error, Variable, dense, random};

use super::Free;
use crate::{Key, Model, Parameters, Series, Start};

/// The most states of a ready-made model. A daily series with a yearly season fits.
const MAX_STATES: usize = 1000;

/// A family of models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// One channel: a wandering level, then perhaps its slope, then a season of this period in
    /// dummy form. All start diffuse, and each has its own noise.
    Trend {
        /// Whether the level has a slope.
        slope: bool,
        /// The period of the season.
        seasonal: Option<usize>,
    },
    /// This many states with free A and C, a free intercept and a free diagonal W. V is the
    /// identity, which fixes the states' scale, and the first state is N(0, I).
    General(usize),
}

impl Structure {
    /// Parameters from which to start a fit to these series, and what is free in them.
    pub fn start(self, series: &[Series]) -> Result<(Parameters, Vec<Free>), Error> {
        let channels = series.first().map_or(0, |one| one.channels);
        series.iter().try_for_each(|one| {
            Error::check_size("a series' number of columns", channels, one.channels)
        })?;
        let variances = Vec::from_iter((0..channels).map(|channel| step_variance(series, channel)));
        if let Some(channel) = variances.iter().position(|variance| !variance.is_normal()) {
            if series
                .iter()
                .flat_map(|one| one.values.iter().skip(channel).step_by(channels))
                .all(|cell| cell.is_nan())
            {
                return Err(Error::NoValues { variable: Variable::numbered(channel) });
            }
            return Err(Error::NoVariance { variable: Variable::numbered(channel), variance: 0.0 });
        }
        let fail = |message: String| Err(Error::Invalid(message));
        match self {
            Self::Trend { .. } if channels != 1 => {
                fail(format!("a trend model takes one column, not {channels}"))
            }
            Self::Trend { seasonal: Some(period), .. } if !(2..MAX_STATES).contains(&period) => {
                fail(format!(
                    "a season's period must be from 2 to {}, not {period}",
                    MAX_STATES - 1
                ))
            }
            Self::Trend { slope, seasonal } => trend(series, variances[0], slope, seasonal),
            Self::General(states) if channels > 0 && (1..=MAX_STATES).contains(&states) => {
                Ok(general(series, &variances, states))
            }
            Self::General(states) => fail(format!(
                "a general model needs data and from 1 to {MAX_STATES} states, not {states}"
            )),
        }
    }
}

/// The mean square of a channel's steps from one observed cell to the next.
pub(super) fn step_variance(series: &[Series], channel: usize) -> f64 {
    let (mut sum, mut count) = (0.0, 0.0_f64);
    for one in series {
        let cells =
            one.values.iter().skip(channel).step_by(one.channels).filter(|cell| !cell.is_nan());
        cells
            .clone()
            .zip(cells.skip(1))
            .for_each(|(a, b)| (sum, count) = (sum + (b - a).powi(2), count + 1.0));
    }
    sum / count.max(1.0)
}

/// The likelihood can have several peaks, so the start is the best of a coarse grid of variances.
fn trend(
    series: &[Series],
    variance: f64,
    slope: bool,
    seasonal: Option<usize>,
) -> Result<(Parameters, Vec<Free>), Error> {
    let first_season = 1 + usize::from(slope);
    let (d, noises) = (
        first_season + seasonal.map_or(0, |period| period - 1),
        first_season + usize::from(seasonal.is_some()),
    );
    let transition = Mat::from_fn(d, d, |i, j| match i.checked_sub(first_season) {
        None => f64::from(i <= j && j < first_season),
        Some(0) => 0.0 - f64::from(j >= first_season),
        Some(_) => f64::from(j + 1 == i),
    });
    let observation = Mat::from_fn(1, d, |_, j| f64::from(j == 0 || j == first_season));
    let candidate = |choice: usize| {
        let size = |k: usize| variance * [0.3, 1e-2, 1e-4][choice / 3_usize.pow(k as u32) % 3];
        let (process, sensor) = (
            Mat::from_fn(noises, noises, |i, j| f64::from(i == j) * size(i + 1)),
            Mat::full(1, 1, size(0)),
        );
        Parameters {
            noise_loading: Some(Mat::identity(d, noises).into()),
            ..Parameters::new(transition.clone(), observation.clone(), process, sensor)
        }
    };
    // Large models get only the first few candidates, since each costs a pass.
    let count = if d > 30 { 3 } else { 3_usize.pow(noises as u32 + 1) };
    let likelihoods = (0..count)
        .map(|choice| Model::new(candidate(choice))?.log_likelihood(series))
        .collect::<Result<Vec<_>, _>>()?;
    let best = (0..count).max_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b])).unwrap_or(0);
    Ok((candidate(best), super::Fitting::default().free))
}

/// Takes C from the leading directions of the standardised rows, and a diagonal A from
/// their autocorrelation. States beyond the number of channels start with small loadings.
fn general(series: &[Series], step_variances: &[f64], states: usize) -> (Parameters, Vec<Free>) {
    let m = step_variances.len();
    let rows = Vec::from_iter(series.iter().flat_map(|one| one.values.chunks_exact(m)));
    let average = |term: &dyn Fn(&[f64]) -> f64| {
        let terms = rows.iter().map(|row| term(row)).filter(|term| !term.is_nan());
        terms.clone().sum::<f64>() / terms.count() as f64
    };
    let mean = Vec::from_iter((0..m).map(|j| average(&|row| row[j])));
    let deviation =
        Vec::from_iter((0..m).map(|j| average(&|row| (row[j] - mean[j]).powi(2)).sqrt()));
    let standard = Mat::from_fn(rows.len(), m, |t, j| {
        Some((rows[t][j] - mean[j]) / deviation[j]).filter(|cell| !cell.is_nan()).unwrap_or(0.0)
    });

    let (gram, leading) = (dense::gram(standard.as_ref()), states.min(m));
    let noise = random::standard_normal(&mut random::seeded(0), m * states);
    let mut directions = Mat::from_fn(m, leading, |j, k| noise[k * m + j]);
    for _ in 0..30 {
        let mut next = dense::product(gram.as_ref(), directions.as_ref());
        let Ok(factor) = Cholesky::from_lower(dense::gram(next.as_ref())) else { break };
        factor.solve_lower(next.as_mut().transpose_mut());
        directions = next;
    }
    let scores = dense::product(standard.as_ref(), directions.as_ref());
    let moment = |k: usize, lag: usize| {
        (lag..rows.len()).map(|t| scores[(t, k)] * scores[(t - lag, k)]).sum::<f64>()
            / rows.len() as f64
    };
    let persistence = Vec::from_iter((0..states).map(|k| {
        if k < leading {
            (moment(k, 1) / moment(k, 0)).clamp(-0.98, 0.98)
        } else {
            0.6 * (k as f64).cos()
        }
    }));
    let spreads = Vec::from_iter(
        (0..leading).map(|k| (0.8 * moment(k, 0) * (1.0 - persistence[k].powi(2))).sqrt()),
    );
    let loading = |j: usize, k: usize| {
        deviation[j]
            * if k < leading { directions[(j, k)] * spreads[k] } else { 0.1 * noise[k * m + j] }
    };

    let sensor = Mat::from_fn(m, m, |i, j| f64::from(i == j) * 0.25 * step_variances[j]);
    let transition = Mat::from_fn(states, states, |i, j| f64::from(i == j) * persistence[i]);
    let parameters = Parameters {
        observation_intercept: Some(Mat::from_fn(m, 1, |j, _| mean[j]).into()),
        initial_covariance: Start::Known(Mat::identity(states, states)),
        ..Parameters::new(
            transition,
            Mat::from_fn(m, states, loading),
            Mat::identity(states, states),
            sensor,
        )
    };
    let every = |key, rows: usize| {
        (0..rows * states).map(move |at| Free::Entry(key, at / states, at % states))
    };
    let whole = [Key::ObservationNoise, Key::ObservationIntercept].map(Free::All);
    (
        parameters,
        every(Key::Transition, states).chain(every(Key::Observation, m)).chain(whole).collect(),
    )
}
