//! A model's matrices as the kernels want them: row-major, with the states padded.

use gauss_core::faer::{Mat, MatRef};

use crate::model::state_noise;
use crate::{Key, Parameters, semidefinite};

/// Blocks of one length: one for all rows, or one for each.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    entries: Vec<f64>,
    length: usize,
    stride: usize,
}

impl Track {
    fn new(count: usize, rows: usize, columns: usize, matrix: impl Fn(usize) -> Mat<f64>) -> Self {
        let length = rows * columns;
        let mut entries = vec![0.0; count * length];
        for (t, block) in entries.chunks_exact_mut(length).enumerate() {
            for (target, row) in block.chunks_exact_mut(columns).zip(matrix(t).row_iter()) {
                target.iter_mut().zip(row.iter()).for_each(|(entry, value)| *entry = *value);
            }
        }
        Self { entries, length, stride: if count > 1 { length } else { 0 } }
    }

    #[inline(always)]
    pub(crate) fn at(&self, t: usize) -> &[f64] {
        &self.entries[t * self.stride..][..self.length]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Packed {
    pub(crate) states: usize,
    /// The number of states with their padding.
    pub(crate) size: usize,
    pub(crate) channels: usize,
    pub(crate) transition: Track,
    pub(super) transposed: Track,
    pub(crate) state_noise: Track,
    pub(super) loading: Track,
    /// The diagonal of W.
    pub(super) noise: Track,
    pub(crate) is_correlated: bool,
    pub(crate) has_offsets: bool,
    /// Whether the covariances follow one rule at every row, so that they can settle.
    pub(super) is_invariant: bool,
}

impl Packed {
    pub(crate) fn new(parameters: &Parameters) -> Self {
        let Parameters { transition, observation, observation_noise, .. } = parameters;
        let (channels, states) = observation.at(0).shape();
        let size = super::FIXED_SIZES
            .into_iter()
            .find(|&size| size >= states)
            .unwrap_or(states.next_multiple_of(4));
        let count = |key| parameters.get(key).len();
        let noise_count = [Key::ProcessNoise, Key::NoiseLoading]
            .map(count)
            .into_iter()
            .filter(|&count| count > 1)
            .min()
            .unwrap_or(1);
        let diagonal = |matrix: MatRef<f64>| Mat::from_fn(1, channels, |_, j| matrix[(j, j)]);
        let noise = Track::new(count(Key::ObservationNoise), 1, channels, |t| {
            diagonal(observation_noise.at(t))
        });
        let is_correlated =
            !observation_noise.0.iter().all(|matrix| semidefinite::is_diagonal(matrix.as_ref()));
        Self {
            states,
            size,
            channels,
            transition: Track::new(count(Key::Transition), size, size, |t| {
                transition.at(t).to_owned()
            }),
            transposed: Track::new(count(Key::Transition), size, size, |t| {
                transition.at(t).transpose().to_owned()
            }),
            state_noise: Track::new(noise_count, size, size, |t| state_noise(parameters, t)),
            loading: Track::new(count(Key::Observation), channels, size, |t| {
                observation.at(t).to_owned()
            }),

            noise,
            is_correlated,
            has_offsets: [
                Key::StateIntercept,
                Key::ObservationIntercept,
                Key::StateInput,
                Key::ObservationInput,
            ]
            .map(count)
                != [0; 4],
            is_invariant: [Key::Transition, Key::Observation, Key::ObservationNoise].map(count)
                == [1; 3]
                && noise_count == 1,
        }
    }
}
