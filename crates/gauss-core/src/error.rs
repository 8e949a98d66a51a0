//! The one error type for input that has no answer.

use std::fmt;

/// A variable that an error points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its position, from 0, in the matrix or model that raised the error.
    pub index: usize,
    /// What the user calls it.
    pub name: String,
}

impl Variable {
    /// A variable without a name of its own, which is called by its position counted from 1.
    pub fn numbered(index: usize) -> Self {
        Self { index, name: (index + 1).to_string() }
    }

    /// The names of the first few `variables`, for a message.
    pub fn list(variables: &[Self]) -> String {
        const SHOWN: usize = 12;
        let names: Vec<_> = variables.iter().take(SHOWN).map(|v| v.name.as_str()).collect();
        match variables.len() {
            1 => format!("variable {}", names[0]),
            0..=SHOWN => format!("variables {}", names.join(", ")),
            count => format!("variables {} and {} more", names.join(", "), count - SHOWN),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Why the input was refused, or why no answer exists.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The matrix has a negative eigenvalue, beyond rounding.
    #[error(
        "the matrix is not positive definite: it has a negative direction through variable {variable}"
    )]
    NotPositiveDefinite {
        /// Where elimination met a pivot that is not positive.
        variable: Variable,
    },
    /// The matrix has an eigenvalue that rounding cannot tell from zero.
    #[error("the matrix is singular, so not positive definite: it leaves a free direction in {}", Variable::list(.variables))]
    Singular {
        /// The variables that take part in its null space.
        variables: Vec<Variable>,
    },
    /// A variable does not vary, or is given a negative variance.
    #[error("variable {variable} {}", if *.variance < 0.0 { format!("has the negative variance {variance}") } else { "is constant".into() })]
    NoVariance {
        /// The variable.
        variable: Variable,
        /// Its variance.
        variance: f64,
    },
    /// Every cell of a variable is missing.
    #[error("variable {variable} has no values")]
    NoValues {
        /// The variable.
        variable: Variable,
    },
    /// No positive definite matrix is as close to the data's covariance as the penalty or graph asks.
    #[error(
        "there is no solution: the covariance is indefinite or singular in {}, beyond what the \
         penalty or the graph can absorb",
        Variable::list(.variables)
    )]
    NoSolution {
        /// The variables whose precision grows without bound.
        variables: Vec<Variable>,
    },
    /// A cell without noise differs from what the cells before it determine.
    #[error("in row {}, {variable} has no noise and contradicts the values before it", .row + 1)]
    Contradiction {
        /// Its column.
        variable: Variable,
        /// Its row, from 0.
        row: usize,
    },
    /// A cell's variance is so small beside the states' that rounding would swamp it.
    #[error(
        "in row {}, the value of {variable} is predicted too precisely for double precision; make \
         its observation_noise larger, or exactly 0",
        .row + 1
    )]
    TooPrecise {
        /// Its column.
        variable: Variable,
        /// Its row, from 0.
        row: usize,
    },
    /// The likelihood has no maximum.
    #[error("the likelihood is unbounded: the model can predict {} exactly, as when a column is \
         constant or repeats another", Variable::list(.variables))]
    Unbounded {
        /// The variables whose noise goes to zero.
        variables: Vec<Variable>,
    },
    /// One of several series is to blame.
    #[error("in series {}, {error}", .index + 1)]
    InSeries {
        /// Which one, from 0.
        index: usize,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// Two mirrored entries differ by more than rounding.
    #[error(
        "the matrix is not symmetric: entry ({row}, {column}) is {value} but entry ({column}, \
         {row}) is {mirror}"
    )]
    NotSymmetric {
        /// The row of `value`.
        row: Variable,
        /// The column of `value`.
        column: Variable,
        /// The entry at (row, column).
        value: f64,
        /// The entry at (column, row).
        mirror: f64,
    },
    /// A number is NaN or infinite.
    #[error("{what} is not a finite number at variable {variable}")]
    NotFinite {
        /// What holds the number.
        what: &'static str,
        /// Where it is.
        variable: Variable,
    },
    /// Two sizes that must agree do not.
    #[error("{what} is {found}, but {expected} was expected")]
    SizeMismatch {
        /// Which size.
        what: &'static str,
        /// The size that the rest of the input calls for.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// The work would not fit in memory, and was not started.
    #[error("{what} is too large: it needs {:.1} GB of memory and {:.1} GB is available", .needed / 1e9, .available / 1e9)]
    OutOfMemory {
        /// What was to be built.
        what: &'static str,
        /// Bytes needed.
        needed: f64,
        /// Bytes available.
        available: f64,
    },
    /// An argument is out of range or contradicts another.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Fails with [`Error::SizeMismatch`] unless the two sizes agree.
    pub fn check_size(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::SizeMismatch { what, expected, found }) }
    }

    /// Fails with [`Error::NotFinite`] at the first of `values` that is NaN or infinite.
    pub fn check_finite(what: &'static str, values: &[f64]) -> Result<(), Self> {
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Self::NotFinite { what, variable: Variable::numbered(index) }),
            None => Ok(()),
        }
    }

    /// Fails unless `index` is one of `count` items of the kind `what`.
    pub fn check_index(what: &str, index: usize, count: usize) -> Result<(), Self> {
        if index < count {
            return Ok(());
        }
        Err(Self::Invalid(format!("{what} index {index} is out of range: there are {count}")))
    }

    /// Fails unless `value` is a finite number above zero.
    pub fn check_positive(what: &str, value: f64) -> Result<(), Self> {
        if value > 0.0 && value.is_finite() {
            return Ok(());
        }
        Err(Self::Invalid(format!("{what} must be a positive number, not {value}")))
    }

    /// Restates an error about a submatrix in terms of the whole, or gives its variables names.
    #[must_use]
    pub fn renamed(mut self, rename: impl Fn(usize) -> Variable) -> Self {
        let apply = |variable: &mut Variable| *variable = rename(variable.index);
        match &mut self {
            Self::NotPositiveDefinite { variable }
            | Self::NotFinite { variable, .. }
            | Self::NoVariance { variable, .. }
            | Self::NoValues { variable }
            | Self::TooPrecise { variable, .. }
            | Self::Contradiction { variable, .. } => {
                apply(variable);
            }
            Self::Singular { variables }
            | Self::NoSolution { variables }
            | Self::Unbounded { variables } => variables.iter_mut().for_each(apply),
            Self::NotSymmetric { row, column, .. } => [row, column].into_iter().for_each(apply),
            Self::InSeries { error, .. } => {
                **error = error.clone().renamed(&rename as &dyn Fn(usize) -> Variable)
            }
            Self::SizeMismatch { .. } | Self::OutOfMemory { .. } | Self::Invalid(_) => {}
        }
        self
    }
}
