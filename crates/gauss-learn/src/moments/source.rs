//! What a model can be learned from.

use std::borrow::Cow;

use gauss_core::Error;

use super::{Data, Moments};

/// Rows of data, or only their moments. A `&Data` or a `&Moments` converts into it.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A table.
    Rows(&'a Data<'a>),
    /// Means and covariances.
    Moments(&'a Moments),
}

impl<'a> From<&'a Data<'a>> for Source<'a> {
    fn from(data: &'a Data<'a>) -> Self {
        Self::Rows(data)
    }
}

impl<'a> From<&'a Moments> for Source<'a> {
    fn from(moments: &'a Moments) -> Self {
        Self::Moments(moments)
    }
}

impl<'a> Source<'a> {
    /// The moments, which keep the rows themselves if those are no more than the variables.
    pub(crate) fn moments(self) -> Result<Cow<'a, Moments>, Error> {
        match self {
            Self::Rows(data) => data.moments_keeping_rows_above(0).map(Cow::Owned),
            Self::Moments(moments) => Ok(Cow::Borrowed(moments)),
        }
    }

    /// The table, or an error that says that `what` needs one.
    pub(crate) fn rows(self, what: &str) -> Result<&'a Data<'a>, Error> {
        match self {
            Self::Rows(data) => Ok(data),
            Self::Moments(_) => {
                Err(Error::Invalid(format!("{what} needs rows of data, not a covariance")))
            }
        }
    }
}
