//! Random factor models, and dense oracles for factors and regression. It uses no gauss code.

use crate::generate::Random;
use crate::oracle::{self, Dense, Normal};

/// x = μ + Λη + ε.
pub struct Factors {
    /// μ.
    pub mean: Vec<f64>,
    /// The diagonal of Ψ.
    pub noise: Vec<f64>,
    /// Λ.
    pub loadings: Dense,
}

impl Factors {
    /// A model whose variables are in very different units.
    pub fn random(random: &mut Random, variables: usize, factors: usize) -> Self {
        let units = Vec::from_iter((0..variables).map(|_| (2.0 * random.normal()).exp()));
        Self {
            mean: units.iter().map(|unit| 3.0 * unit * random.normal()).collect(),
            noise: units.iter().map(|unit| unit * unit * (0.5 * random.normal()).exp()).collect(),
            loadings: oracle::matrix(variables, factors, |i, _| units[i] * random.normal()),
        }
    }

    /// N(μ, ΛΛᵀ + Ψ).
    pub fn normal(&self) -> Normal {
        let entry = |i: usize, j: usize| {
            oracle::dot(&self.loadings[i], &self.loadings[j]) + f64::from(i == j) * self.noise[i]
        };
        Normal {
            mean: self.mean.clone(),
            covariance: oracle::matrix(self.mean.len(), self.mean.len(), entry),
        }
    }

    /// Independent rows.
    pub fn draws(&self, random: &mut Random, count: usize) -> Dense {
        let draw = |_| {
            let common = oracle::apply(&self.loadings, &random.vector(self.loadings[0].len()));
            (0..common.len())
                .map(|i| self.mean[i] + common[i] + self.noise[i].sqrt() * random.normal())
                .collect()
        };
        (0..count).map(draw).collect()
    }
}

/// The rows with about one cell in `one_in` made NaN, but never the first of a row.
pub fn with_gaps(random: &mut Random, rows: &Dense, one_in: usize) -> Dense {
    oracle::matrix(rows.len(), rows[0].len(), |i, j| {
        if j > 0 && random.index(0..one_in) == 0 { f64::NAN } else { rows[i][j] }
    })
}

/// The cells of a row that are not NaN, with their columns.
pub fn observed(row: &[f64]) -> Vec<(usize, f64)> {
    row.iter().copied().enumerate().filter(|(_, cell)| !cell.is_nan()).collect()
}

/// The log-density of a row's observed cells.
pub fn log_density(normal: &Normal, row: &[f64]) -> f64 {
    let (columns, cells): (Vec<_>, Vec<_>) = observed(row).into_iter().unzip();
    normal.marginal(&columns).log_density(&cells)
}

/// The intercept and then the coefficients of one output, by the normal equations.
pub fn ridge(inputs: &Dense, output: &[f64], penalty: f64) -> Vec<f64> {
    let design: Dense = inputs.iter().map(|row| [&[1.0], &row[..]].concat()).collect();
    let mut gram = oracle::product(&oracle::transpose(&design), &design);
    (1..gram.len()).for_each(|i| gram[i][i] += penalty);
    oracle::apply(&oracle::invert(&gram).0, &oracle::apply(&oracle::transpose(&design), output))
}

/// Each row's residual under a ridge fit to the rows of the other groups.
pub fn held_out_residuals(
    inputs: &Dense,
    output: &[f64],
    penalty: f64,
    groups: &[usize],
) -> Vec<f64> {
    let residual = |row: usize| {
        let others = (0..groups.len()).filter(|&other| groups[other] != groups[row]);
        let (x, y): (Dense, Vec<f64>) =
            others.map(|other| (inputs[other].clone(), output[other])).unzip();
        let fit = ridge(&x, &y, penalty);
        output[row] - fit[0] - oracle::dot(&fit[1..], &inputs[row])
    };
    (0..groups.len()).map(residual).collect()
}
