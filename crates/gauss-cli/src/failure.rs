//! Errors and their exit statuses.

use std::fmt;
use std::io::Write;
use std::process::ExitCode;

use gauss_core::Failure;

/// An error whose status is not 1.
#[derive(Debug)]
struct Special {
    status: u8,
    message: String,
}

impl fmt::Display for Special {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Special {}

/// Options that do not go together.
pub(crate) fn usage(message: impl ToString) -> anyhow::Error {
    Special { status: 2, message: message.to_string() }.into()
}

/// The error of an iteration, with the `remedy` for one that did not converge.
pub(crate) fn of_iteration<State>(failure: Failure<State>, remedy: &str) -> anyhow::Error {
    match failure {
        Failure::Invalid(error) => error.into(),
        unconverged => Special { status: 3, message: format!("{unconverged}; {remedy}") }.into(),
    }
}

pub(crate) fn exit(error: &anyhow::Error) -> ExitCode {
    // If standard error is closed too, the status is all that is left to give.
    let _ = writeln!(std::io::stderr(), "error: {error:#}");
    error.downcast_ref::<Special>().map_or(1, |special| special.status).into()
}

/// Reads an option that must be a number above zero.
pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| *value > 0.0 && value.is_finite())
        .ok_or("it must be a number above 0")
}

/// Reads an option that must be a number from zero up.
pub(crate) fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| *value >= 0.0 && value.is_finite())
        .ok_or("it must be a number from 0 up")
}

/// Reads an option into a `NonZero` number.
pub(crate) fn count<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "it must be a whole number from 1 to a few billion")
}
