//! What the smoother tells a listener about each row.

/// The smoothed moments at one row, in padded blocks.
pub(crate) struct Detail<'a> {
    pub(crate) t: usize,
    /// One after another for the series.
    pub(crate) means: &'a [f64],
    pub(crate) covariance: &'a [f64],
    /// For each observed channel, as in a [`Disturbance`]: its noise's scores by series, `stride`
    /// apart, and its information. They are of the channels themselves only if W is diagonal.
    pub(crate) cell_scores: &'a [f64],
    pub(crate) stride: usize,
    pub(crate) cell_information: &'a [f64],
    /// Of the noise that leads to the next row, unless this is the last.
    pub(crate) next: Option<Disturbance<'a>>,
    /// Of the first state, at the first row.
    pub(crate) first: Option<Disturbance<'a>>,
}

/// A noise with covariance H has the posterior mean H `score`, the covariance
/// H − H `information` H, and the covariance H `cross` with the state before it.
pub(crate) struct Disturbance<'a> {
    pub(crate) scores: &'a [f64],
    pub(crate) information: &'a [f64],
    pub(crate) cross: &'a [f64],
}
