//! Which entries a fit may change.

use std::collections::BTreeSet;

use gauss_core::Error;
use gauss_core::faer::Mat;

use crate::{Key, Model};

/// Something that a fit may change. It must not vary with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Free {
    /// The entries of a matrix that are not zero, or every entry of an intercept or of the initial mean.
    All(Key),
    /// One entry, by row and column from 0, even if it is zero. In a covariance its mirror image follows.
    Entry(Key, usize, usize),
}

pub(super) struct Mask {
    /// By key. A covariance lists its lower triangle.
    entries: [BTreeSet<(usize, usize)>; 11],
    pub(super) is_marginal: bool,
}

impl Mask {
    /// Also returns the model with zeros in place of any free vector that was absent.
    pub(super) fn new(free: &[Free], model: Model) -> Result<(Self, Model), Error> {
        let (mut entries, mut parameters) =
            (<[BTreeSet<_>; 11]>::default(), model.parameters.clone());
        for &item in free {
            let (Free::All(key) | Free::Entry(key, ..)) = item;
            let default = match key {
                Key::StateIntercept => Some(Mat::zeros(model.states(), 1)),
                Key::ObservationIntercept => Some(Mat::zeros(model.channels(), 1)),
                Key::InitialMean => {
                    Some(Mat::from_fn(model.states(), 1, |i, _| model.prior.mean[i]))
                }
                _ => None,
            };
            let is_vector = default.is_some();
            default
                .into_iter()
                .filter(|_| model.parameters.get(key).is_empty())
                .for_each(|vector| parameters.set(key, vector));
            let [matrix] = parameters.get(key) else {
                return Err(Error::Invalid(format!(
                    "{key} cannot be fitted unless the model gives it as one constant matrix"
                )));
            };
            let (rows, columns) = matrix.shape();
            let listed = match item {
                Free::All(_) => Vec::from_iter(
                    (0..rows)
                        .flat_map(|i| (0..columns).map(move |j| (i, j)))
                        .filter(|&at| is_vector || matrix[at] != 0.0),
                ),
                Free::Entry(_, i, j) if i < rows && j < columns => vec![(i, j)],
                Free::Entry(_, i, j) => {
                    return Err(Error::Invalid(format!(
                        "{key} is {rows} by {columns}, so it has no entry [{},{}]",
                        i + 1,
                        j + 1
                    )));
                }
            };
            entries[key as usize].extend(
                listed
                    .into_iter()
                    .map(|(i, j)| if key.is_covariance() { (i.max(j), i.min(j)) } else { (i, j) }),
            );
        }
        if entries.iter().all(BTreeSet::is_empty) {
            return Err(Error::Invalid(
                "nothing is free to fit: zeros stay zero unless their entries are named".into(),
            ));
        }
        let is_diffuse = |state: &usize| model.prior.diffuse.contains(state);
        let is_marginal =
            entries[Key::Transition as usize].iter().any(|(i, j)| is_diffuse(i) || is_diffuse(j))
                || entries[Key::Observation as usize].iter().any(|(_, j)| is_diffuse(j));
        Ok((Self { entries, is_marginal }, Model::new(parameters)?))
    }

    pub(super) fn of(&self, key: Key) -> &BTreeSet<(usize, usize)> {
        &self.entries[key as usize]
    }

    pub(super) fn has(&self, key: Key) -> bool {
        !self.of(key).is_empty()
    }
}
