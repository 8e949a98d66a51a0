//! The test of a model against the unrestricted Gaussian.

use gauss_core::Cholesky;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::Moments;

/// The likelihood-ratio test of a model against the unrestricted Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deviance {
    /// N(tr SΘ − log det SΘ − p). For a factor model, Bartlett's multiplier takes the place of N.
    pub statistic: f64,
    /// The number of parameters saved: for a graph, its absent edges.
    pub degrees_of_freedom: usize,
    /// The χ² tail probability. It is not given for a graph that was chosen from the same data,
    /// which makes it invalid.
    pub p_value: Option<f64>,
}

impl Deviance {
    /// From tr RΘ − log det Θ on the correlation scale, for a graph with `edges` edges.
    pub(crate) fn new(moments: &Moments, loss: f64, edges: usize) -> Option<Self> {
        let p = moments.dimension();
        let samples = moments.samples().filter(|&samples| samples > p)?;
        let log_det = Cholesky::new(moments.correlation().as_ref()).ok()?.log_det();
        let statistic = (samples as f64 * (loss - log_det - p as f64)).max(0.0);
        Some(Self { statistic, degrees_of_freedom: p * (p - 1) / 2 - edges, p_value: None })
    }

    pub(crate) fn with_p_value(self) -> Self {
        let tail =
            ChiSquared::new(self.degrees_of_freedom as f64).map(|null| null.sf(self.statistic));
        Self { p_value: Some(tail.unwrap_or(1.0)), ..self }
    }
}
