//! The variables of the search: free entries in units of their own standard errors.
//!
//! A block of a covariance that is free throughout is held by its triangular root, so it stays a
//! covariance, and a variance of zero is an ordinary point. Any other free entry is held as it is.

use gauss_core::dense;
use gauss_core::faer::Mat;

use super::free::Mask;
use super::gradient::Gradient;
use crate::{Key, Model, Parameters, semidefinite};

struct Coordinate {
    key: Key,
    at: (usize, usize),
    is_root: bool,
    scale: f64,
}

pub(super) struct Coordinates {
    base: Parameters,
    list: Vec<Coordinate>,
    pub(super) start: Vec<f64>,
}

/// The precision that the data give the noise on row i of `key`.
fn information(gradient: &Gradient, key: Key, i: usize) -> f64 {
    let kind = match key {
        Key::Transition | Key::NoiseLoading | Key::StateIntercept | Key::StateInput => 0,
        Key::ProcessNoise => 1,
        Key::Observation
        | Key::ObservationNoise
        | Key::ObservationIntercept
        | Key::ObservationInput => 2,
        Key::InitialMean | Key::InitialCovariance => 3,
    };
    gradient.information[kind][i]
}

/// Roughly an entry's standard error; zero if the data say nothing of it.
fn scale(model: &Model, gradient: &Gradient, key: Key, (i, j): (usize, usize)) -> f64 {
    let regressor = match key {
        Key::Transition | Key::Observation => gradient.second_moment[(j, j)] / gradient.rows,
        Key::StateInput | Key::ObservationInput => gradient.input_squares[j] / gradient.rows,
        Key::NoiseLoading => model.parameters.process_noise.at(0)[(j, j)],
        Key::ProcessNoise | Key::ObservationNoise => information(gradient, key, j) / gradient.rows,
        Key::InitialCovariance => information(gradient, key, j) / gradient.series,
        _ => 1.0,
    };
    inverse_root(information(gradient, key, i) * regressor)
}

fn inverse_root(precision: f64) -> f64 {
    if precision > 0.0 { precision.sqrt().recip() } else { 0.0 }
}

impl Coordinates {
    pub(super) fn new(mask: &Mask, model: &Model, gradient: &Gradient) -> Self {
        let (mut list, mut start) = (Vec::new(), Vec::new());
        for key in Key::ALL.map(|(key, _)| key).into_iter().filter(|&key| mask.has(key)) {
            let matrix = model.parameters.get(key)[0].as_ref();
            let root = key.is_covariance().then(|| semidefinite::root(matrix).ok()).flatten();
            let is_free = |i: usize, j: usize| mask.of(key).contains(&(i.max(j), i.min(j)));
            let block = |i: usize| {
                Vec::from_iter(
                    (0..matrix.ncols())
                        .filter(|&j| is_free(i, j) || (i != j && matrix[(i, j)] != 0.0)),
                )
            };
            let blocks = Vec::from_iter((0..root.as_ref().map_or(0, Mat::nrows)).map(block));
            let is_whole = |members: &Vec<usize>| {
                members
                    .iter()
                    .all(|&i| blocks[i] == *members && members.iter().all(|&j| is_free(i, j)))
            };
            let is_rooted = Vec::from_iter(
                blocks
                    .iter()
                    .enumerate()
                    .map(|(i, members)| members.contains(&i) && is_whole(members)),
            );
            for &(i, j) in mask.of(key) {
                let root = root.as_ref().filter(|_| is_rooted[i]);
                let scale = if root.is_some() {
                    inverse_root(information(gradient, key, i))
                } else {
                    scale(model, gradient, key, (i, j))
                };
                let mut value = root.map_or(matrix[(i, j)], |root| root[(i, j)]);
                // A root of zero has no slope, even where the variance should rise.
                if root.is_some()
                    && i == j
                    && value.abs() < 1e-2 * scale
                    && gradient.slope(key)[(i, i)] > 0.0
                {
                    value = 1e-2 * scale;
                }
                // A constraint hides its information, so any step is tried; a flat entry stays put.
                let scale = [scale, 0.1 * value.abs(), 0.1]
                    .into_iter()
                    .find(|&scale| scale > 0.0)
                    .unwrap_or(0.1);
                start.push(value / scale);
                list.push(Coordinate { key, at: (i, j), is_root: root.is_some(), scale });
            }
        }
        Self { base: model.parameters.clone(), list, start }
    }

    /// For each key: its coordinates, and the roots that they hold.
    fn by_key<'a>(
        &'a self,
        position: &'a [f64],
    ) -> impl Iterator<Item = (&'a [Coordinate], &'a [f64], Mat<f64>)> {
        self.list.chunk_by(|a, b| a.key == b.key).scan(position, |rest, own| {
            let (values, side) = (
                rest.split_off(..own.len())?,
                if own[0].key.is_covariance() { self.base.get(own[0].key)[0].nrows() } else { 0 },
            );
            let mut root = Mat::zeros(side, side);
            own.iter()
                .zip(values)
                .filter(|(entry, _)| entry.is_root)
                .for_each(|(entry, value)| root[entry.at] = value * entry.scale);
            Some((own, values, root))
        })
    }

    pub(super) fn parameters(&self, position: &[f64]) -> Parameters {
        let mut parameters = self.base.clone();
        for (own, values, root) in self.by_key(position) {
            let (key, mut matrix) = (own[0].key, self.base.get(own[0].key)[0].clone());
            for (&Coordinate { at: (i, j), is_root, scale, .. }, value) in own.iter().zip(values) {
                matrix[(i, j)] = if is_root {
                    (0..=j).map(|k| root[(i, k)] * root[(j, k)]).sum()
                } else {
                    value * scale
                };
            }
            if key.is_covariance() {
                dense::mirror_lower(matrix.as_mut());
            }
            parameters.set(key, matrix);
        }
        parameters
    }

    /// The coordinates whose slopes `gradient` lacks.
    pub(super) fn inexact(&self, model: &Model, gradient: &Gradient) -> Vec<usize> {
        (0..self.list.len())
            .filter(|&at| !gradient.is_exact(model, self.list[at].key, self.list[at].at.0))
            .collect()
    }

    pub(super) fn gradient(&self, position: &[f64], gradient: &Gradient) -> Vec<f64> {
        let mut result = Vec::with_capacity(position.len());
        for (own, _, root) in self.by_key(position) {
            for &Coordinate { key, at: (i, j), is_root, scale } in own {
                let slope = |a: usize, b: usize| {
                    if key.is_covariance() {
                        gradient.slope(key)[(a.max(b), a.min(b))]
                    } else {
                        gradient.slope(key)[(a, b)]
                    }
                };
                let chained = match is_root {
                    true => {
                        2.0 * (j..root.nrows()).map(|k| slope(i, k) * root[(k, j)]).sum::<f64>()
                    }
                    false => slope(i, j) * if key.is_covariance() && i != j { 2.0 } else { 1.0 },
                };
                result.push(scale * chained);
            }
        }
        result
    }
}
