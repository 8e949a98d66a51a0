//! A checked model.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, dense, symmetric};

use crate::engine::Packed;
use crate::{Key, Parameters, Series, Start, StateStart, semidefinite, stationary};

/// [`Parameters`] whose shapes agree and whose covariances are covariances, ready to run.
///
/// With d states and m channels, a step costs O(d³ + md²) when W is diagonal.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) parameters: Parameters,
    pub(crate) packed: Packed,
    pub(crate) prior: Prior,
    pub(crate) inputs: usize,
}

/// The state at the first row.
#[derive(Clone, Debug)]
pub(crate) struct Prior {
    pub(crate) mean: Vec<f64>,
    /// With zeros for the diffuse states.
    pub(crate) covariance: Mat<f64>,
    pub(crate) root: Mat<f64>,
    pub(crate) diffuse: Vec<usize>,
    pub(crate) stationary: Vec<usize>,
}

impl Model {
    /// Checks the parameters. An error names the key, and the state or channel.
    pub fn new(mut parameters: Parameters) -> Result<Self, Error> {
        let inputs = check_shapes(&parameters)?;
        for (key, noise) in [
            (Key::ProcessNoise, &mut parameters.process_noise),
            (Key::ObservationNoise, &mut parameters.observation_noise),
        ] {
            noise.0.iter_mut().try_for_each(|matrix| check_covariance(key, matrix).map(drop))?;
        }
        Ok(Self {
            prior: Prior::new(&parameters)?,
            packed: Packed::new(&parameters),
            parameters,
            inputs,
        })
    }

    /// The parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.packed.states
    }

    /// The number of values in a row of observations.
    pub fn channels(&self) -> usize {
        self.packed.channels
    }

    /// The number of values in a row of inputs.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The states whose start is diffuse.
    pub fn diffuse_states(&self) -> &[usize] {
        &self.prior.diffuse
    }

    /// Fails unless `series` fits the model, with inputs and matrices for `ahead` more rows.
    pub(crate) fn check(&self, series: &Series, ahead: usize) -> Result<(), Error> {
        if series.channels != self.channels() {
            return Err(Error::Invalid(format!(
                "the data have {} columns, but observation has {} rows",
                series.channels,
                self.channels()
            )));
        }
        self.check_rows(series.steps() + ahead, series.inputs)
    }

    pub(crate) fn check_rows(&self, rows: usize, inputs: &[f64]) -> Result<(), Error> {
        if inputs.len() < rows * self.inputs || (self.inputs == 0 && !inputs.is_empty()) {
            return Err(Error::Invalid(format!(
                "the model takes {rows} rows of {} inputs, but {} values are given",
                self.inputs,
                inputs.len()
            )));
        } else if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            return Err(Error::Invalid(format!(
                "an input is missing or infinite in row {}",
                at / self.inputs + 1
            )));
        }
        self.check_horizon(rows)
    }

    pub(crate) fn check_horizon(&self, rows: usize) -> Result<(), Error> {
        let count = |key| self.parameters.get(key).len();
        match Key::ALL.into_iter().find(|&(key, _)| {
            count(key) > 1 && count(key) + usize::from(key.is_between_rows()) < rows
        }) {
            Some((key, _)) => Err(Error::Invalid(format!(
                "{key} lists {} matrices, too few for {rows} rows",
                count(key)
            ))),
            None => Ok(()),
        }
    }

    /// Adds `sign` times the intercept and the inputs' effect at row t: the state's or the
    /// observation's.
    #[inline]
    pub(crate) fn add_offset(
        &self,
        of_state: bool,
        t: usize,
        input: &[f64],
        sign: f64,
        target: &mut [f64],
    ) {
        let Parameters {
            state_intercept,
            observation_intercept,
            state_input,
            observation_input,
            ..
        } = &self.parameters;
        let (intercept, effect) = if of_state {
            (state_intercept, state_input)
        } else {
            (observation_intercept, observation_input)
        };
        for (matrix, weights) in [(intercept, &[1.0][..]), (effect, input)] {
            for (column, weight) in
                matrix.iter().flat_map(|matrix| matrix.at(t).col_iter()).zip(weights)
            {
                target
                    .iter_mut()
                    .zip(column.iter())
                    .for_each(|(entry, value)| *entry += sign * weight * value);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn input<'a>(&self, inputs: &'a [f64], t: usize) -> &'a [f64] {
        &inputs[t * self.inputs..(t + 1) * self.inputs]
    }
}

/// The shape under each key, for d states and m channels.
pub(crate) fn shapes(d: usize, m: usize, noises: usize, inputs: usize) -> [(usize, usize); 11] {
    [
        (d, d),
        (m, d),
        (noises, noises),
        (m, m),
        (d, noises),
        (d, 1),
        (m, 1),
        (d, inputs),
        (m, inputs),
        (d, 1),
        (d, d),
    ]
}

/// Returns the number of inputs.
fn check_shapes(parameters: &Parameters) -> Result<usize, Error> {
    let shape = |key| parameters.get(key).first().map(Mat::shape);
    let required = |key| {
        shape(key)
            .filter(|&(rows, columns)| rows * columns > 0)
            .ok_or_else(|| Error::Invalid(format!("{key} is empty")))
    };
    let (d, m) = (required(Key::Transition)?.0, required(Key::Observation)?.0);
    required(Key::ProcessNoise).and(required(Key::ObservationNoise))?;
    let noises = shape(Key::NoiseLoading).map_or(d, |shape| shape.1);
    let inputs = shape(Key::StateInput).or(shape(Key::ObservationInput)).map_or(0, |shape| shape.1);
    for ((key, _), (rows, columns)) in Key::ALL.into_iter().zip(shapes(d, m, noises, inputs)) {
        for matrix in parameters.get(key) {
            if matrix.shape() != (rows, columns) {
                let (found_rows, found_columns) = matrix.shape();
                return Err(Error::Invalid(format!(
                    "{key} is {found_rows} by {found_columns}, but {rows} by {columns} is \
                     needed for {d} states and {m} channels"
                )));
            } else if !matrix.is_all_finite() {
                return Err(Error::Invalid(format!("{key} holds a number that is not finite")));
            }
        }
    }
    let Parameters {
        noise_loading,
        state_intercept,
        observation_intercept,
        state_input,
        observation_input,
        ..
    } = parameters;
    match [noise_loading, state_intercept, observation_intercept, state_input, observation_input]
        .into_iter()
        .flatten()
        .any(|list| list.0.is_empty())
    {
        true => Err(Error::Invalid("a list of matrices is empty".into())),
        false => Ok(inputs),
    }
}

/// Averages away rounding asymmetry, and returns a root.
fn check_covariance(key: Key, matrix: &mut Mat<f64>) -> Result<Mat<f64>, Error> {
    *matrix = symmetric::checked(std::mem::replace(matrix, Mat::new()))
        .map_err(|error| Error::Invalid(format!("in {key}, {error}")))?;
    semidefinite::root(matrix.as_ref()).map_err(|row| {
        Error::Invalid(format!(
            "{key} is not a covariance: it is not positive semidefinite at its row {}",
            row + 1
        ))
    })
}

/// H = BVBᵀ at row t.
pub(crate) fn state_noise(parameters: &Parameters, t: usize) -> Mat<f64> {
    let noise = parameters.process_noise.at(t);
    let Some(loading) = &parameters.noise_loading else { return noise.to_owned() };
    let mut product = dense::sandwich(loading.at(t), noise);
    dense::mirror_lower(product.as_mut());
    product
}

impl Prior {
    fn new(parameters: &Parameters) -> Result<Self, Error> {
        let d = parameters.transition.at(0).nrows();
        let (kinds, mut covariance) = match &parameters.initial_covariance {
            Start::Known(matrix) => (Vec::new(), matrix.clone()),
            &Start::All(kind) => (vec![kind; d], Mat::zeros(d, d)),
            Start::Each(kinds) => {
                Error::check_size("the length of the list in initial_covariance", d, kinds.len())?;
                (kinds.clone(), Mat::zeros(d, d))
            }
        };
        let (diffuse, stationary): (Vec<_>, Vec<_>) =
            (0..kinds.len()).partition(|&i| kinds[i] == StateStart::Diffuse);
        let mut mean = vec![0.0; d];
        if !stationary.is_empty() {
            let (own_mean, own_covariance) = stationary_moments(parameters, &stationary, &diffuse)?;
            for (a, &i) in stationary.iter().enumerate() {
                mean[i] = own_mean[(a, 0)];
                stationary
                    .iter()
                    .enumerate()
                    .for_each(|(b, &j)| covariance[(i, j)] = own_covariance[(a, b)]);
            }
        }
        let mean =
            parameters.initial_mean.as_ref().map_or(mean, |given| given.col_as_slice(0).to_vec());
        Ok(Self {
            root: check_covariance(Key::InitialCovariance, &mut covariance)?,
            mean,
            covariance,
            diffuse,
            stationary,
        })
    }
}

fn stationary_moments(
    parameters: &Parameters,
    states: &[usize],
    diffuse: &[usize],
) -> Result<(Mat<f64>, Mat<f64>), Error> {
    let transition = parameters.transition.at(0);
    if let Some((i, j)) = states
        .iter()
        .find_map(|&i| Some((i, *diffuse.iter().find(|&&j| transition[(i, j)] != 0.0)?)))
    {
        return Err(Error::Invalid(format!(
            "state {} cannot be stationary, because the diffuse state {} drives it",
            i + 1,
            j + 1
        )));
    }
    let own = |matrix: MatRef<f64>| dense::submatrix(matrix, states, states);
    let intercept = Mat::from_fn(states.len(), 1, |a, _| {
        parameters.state_intercept.as_ref().map_or(0.0, |list| list.at(0)[(states[a], 0)])
    });
    stationary::moments(
        own(transition).as_ref(),
        intercept.as_ref(),
        own(state_noise(parameters, 0).as_ref()).as_ref(),
    )
    .ok_or_else(|| {
        Error::Invalid(format!(
            "initial_covariance cannot be stationary: on {}, transition has an eigenvalue of \
             size 1 or more",
            list_states(states)
        ))
    })
}

/// "states 1, 2", for a message.
pub(crate) fn list_states(states: &[usize]) -> String {
    gauss_core::Variable::list(&Vec::from_iter(
        states.iter().map(|&state| gauss_core::Variable::numbered(state)),
    ))
    .replacen("variable", "state", 1)
}
