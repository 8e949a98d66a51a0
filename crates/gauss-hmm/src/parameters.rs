//! The matrices of a model, before they are checked.

use std::fmt;

use gauss_core::faer::{Mat, MatRef};

/// A matrix that is constant, or that has one value per row of the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Varying(pub Vec<Mat<f64>>);

impl Varying {
    /// Whether one matrix serves every row.
    pub(crate) fn is_constant(&self) -> bool {
        self.0.len() == 1
    }

    /// The matrix at row `t`, which must exist.
    pub fn at(&self, t: usize) -> MatRef<'_, f64> {
        self.0[if self.is_constant() { 0 } else { t }].as_ref()
    }
}

impl From<Mat<f64>> for Varying {
    fn from(matrix: Mat<f64>) -> Self {
        Self(vec![matrix])
    }
}

/// What is known of one state at the first row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateStart {
    /// Nothing: the limit of an infinite variance.
    Diffuse,
    /// It has run for ever under the first row's matrices.
    Stationary,
}

/// The covariance of the state at the first row.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// This matrix, which may be singular.
    Known(Mat<f64>),
    /// The same for every state.
    All(StateStart),
    /// State by state.
    Each(Vec<StateStart>),
}

/// x(t+1) = A x(t) + a + D u(t) + B v(t) and y(t) = C x(t) + c + E u(t) + w(t), with v ~ N(0, V),
/// w ~ N(0, W) and known inputs u. Vectors are matrices of one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// A. Its value at t leads from row t to row t + 1, as do those of B, V, a and D.
    pub transition: Varying,
    /// C.
    pub observation: Varying,
    /// V.
    pub process_noise: Varying,
    /// W.
    pub observation_noise: Varying,
    /// B; the identity if absent.
    pub noise_loading: Option<Varying>,
    /// a.
    pub state_intercept: Option<Varying>,
    /// c.
    pub observation_intercept: Option<Varying>,
    /// D.
    pub state_input: Option<Varying>,
    /// E.
    pub observation_input: Option<Varying>,
    /// The mean at the first row. By default it is zero, or a stationary state's own mean.
    pub initial_mean: Option<Mat<f64>>,
    /// The covariance at the first row.
    pub initial_covariance: Start,
}

/// One of the [`Parameters`]. It prints as its name in a model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the field of the same name")]
pub enum Key {
    Transition,
    Observation,
    ProcessNoise,
    ObservationNoise,
    NoiseLoading,
    StateIntercept,
    ObservationIntercept,
    StateInput,
    ObservationInput,
    InitialMean,
    InitialCovariance,
}

impl Key {
    /// Every key, in the order of its declaration, with its name.
    pub const ALL: [(Self, &'static str); 11] = [
        (Self::Transition, "transition"),
        (Self::Observation, "observation"),
        (Self::ProcessNoise, "process_noise"),
        (Self::ObservationNoise, "observation_noise"),
        (Self::NoiseLoading, "noise_loading"),
        (Self::StateIntercept, "state_intercept"),
        (Self::ObservationIntercept, "observation_intercept"),
        (Self::StateInput, "state_input"),
        (Self::ObservationInput, "observation_input"),
        (Self::InitialMean, "initial_mean"),
        (Self::InitialCovariance, "initial_covariance"),
    ];

    /// Whether it holds a covariance, which is symmetric.
    pub fn is_covariance(self) -> bool {
        matches!(self, Self::ProcessNoise | Self::ObservationNoise | Self::InitialCovariance)
    }

    /// Whether it leads from one row to the next, so that the last row needs none.
    pub(crate) fn is_between_rows(self) -> bool {
        matches!(
            self,
            Self::Transition
                | Self::ProcessNoise
                | Self::NoiseLoading
                | Self::StateIntercept
                | Self::StateInput
        )
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::ALL[*self as usize].1)
    }
}

impl Parameters {
    /// A, C, V and W, with a diffuse start.
    pub fn new(
        transition: impl Into<Varying>,
        observation: impl Into<Varying>,
        process_noise: impl Into<Varying>,
        observation_noise: impl Into<Varying>,
    ) -> Self {
        Self {
            transition: transition.into(),
            observation: observation.into(),
            process_noise: process_noise.into(),
            observation_noise: observation_noise.into(),
            noise_loading: None,
            state_intercept: None,
            observation_intercept: None,
            state_input: None,
            observation_input: None,
            initial_mean: None,
            initial_covariance: Start::All(StateStart::Diffuse),
        }
    }

    /// The matrices under `key`: none if it is absent, one if it is constant.
    pub fn get(&self, key: Key) -> &[Mat<f64>] {
        let varying = match key {
            Key::Transition => Some(&self.transition),
            Key::Observation => Some(&self.observation),
            Key::ProcessNoise => Some(&self.process_noise),
            Key::ObservationNoise => Some(&self.observation_noise),
            Key::NoiseLoading => self.noise_loading.as_ref(),
            Key::StateIntercept => self.state_intercept.as_ref(),
            Key::ObservationIntercept => self.observation_intercept.as_ref(),
            Key::StateInput => self.state_input.as_ref(),
            Key::ObservationInput => self.observation_input.as_ref(),
            Key::InitialMean => return self.initial_mean.as_slice(),
            Key::InitialCovariance => match &self.initial_covariance {
                Start::Known(matrix) => return std::slice::from_ref(matrix),
                _ => None,
            },
        };
        varying.map_or(&[], |varying| &varying.0)
    }

    /// Makes `key` the constant `matrix`.
    pub fn set(&mut self, key: Key, matrix: Mat<f64>) {
        match key {
            Key::Transition => self.transition = matrix.into(),
            Key::Observation => self.observation = matrix.into(),
            Key::ProcessNoise => self.process_noise = matrix.into(),
            Key::ObservationNoise => self.observation_noise = matrix.into(),
            Key::NoiseLoading => self.noise_loading = Some(matrix.into()),
            Key::StateIntercept => self.state_intercept = Some(matrix.into()),
            Key::ObservationIntercept => self.observation_intercept = Some(matrix.into()),
            Key::StateInput => self.state_input = Some(matrix.into()),
            Key::ObservationInput => self.observation_input = Some(matrix.into()),
            Key::InitialMean => self.initial_mean = Some(matrix),
            Key::InitialCovariance => self.initial_covariance = Start::Known(matrix),
        }
    }
}
