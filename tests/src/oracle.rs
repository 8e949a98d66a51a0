//! Textbook dense algebra, by other algorithms than the crates use.

/// A matrix as a list of rows.
pub type Dense = Vec<Vec<f64>>;

/// The matrix with the given entries.
pub fn matrix(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Dense {
    (0..rows).map(|i| (0..columns).map(|j| entry(i, j)).collect()).collect()
}

/// Aᵀ.
pub fn transpose(a: &Dense) -> Dense {
    matrix(a.first().map_or(0, Vec::len), a.len(), |i, j| a[j][i])
}

/// xᵀy.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// Ax.
pub fn apply(a: &Dense, x: &[f64]) -> Vec<f64> {
    a.iter().map(|row| dot(row, x)).collect()
}

/// AB.
pub fn product(a: &Dense, b: &Dense) -> Dense {
    let columns = transpose(b);
    a.iter().map(|row| apply(&columns, row)).collect()
}

/// A + αB.
pub fn add(a: &Dense, alpha: f64, b: &Dense) -> Dense {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + alpha * b).collect()).collect()
}

/// The entries in the given rows and columns.
pub fn pick(a: &Dense, rows: &[usize], columns: &[usize]) -> Dense {
    matrix(rows.len(), columns.len(), |i, j| a[rows[i]][columns[j]])
}

/// The diagonal.
pub fn diagonal(a: &Dense) -> Vec<f64> {
    (0..a.len()).map(|i| a[i][i]).collect()
}

/// A⁻¹, log |det A| and the sign of det A, by Gauss-Jordan elimination with row exchanges.
pub fn invert(a: &Dense) -> (Dense, f64, f64) {
    let n = a.len();
    let mut rows = matrix(n, 2 * n, |i, j| if j < n { a[i][j] } else { f64::from(j - n == i) });
    let (mut log_det, mut sign) = (0.0, 1.0);
    for k in 0..n {
        let best = (k..n).max_by(|&i, &j| rows[i][k].abs().total_cmp(&rows[j][k].abs())).unwrap();
        rows.swap(k, best);
        let pivot = rows[k][k];
        log_det += pivot.abs().ln();
        sign *= if best == k { pivot.signum() } else { -pivot.signum() };
        let unit: Vec<f64> = rows[k].iter().map(|entry| entry / pivot).collect();
        for row in &mut rows {
            let multiple = row[k];
            row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= multiple * unit);
        }
        rows[k] = unit;
    }
    (matrix(n, n, |i, j| rows[i][n + j]), log_det, sign)
}

/// The eigenvalues of a symmetric matrix in increasing order, by Jacobi's rotations.
pub fn eigenvalues(a: &Dense) -> Vec<f64> {
    let (n, mut a) = (a.len(), a.clone());
    for _ in 0..12 {
        for (p, q) in (0..n).flat_map(|p| (0..p).map(move |q| (p, q))) {
            let (sin, cos) = (0.5 * (2.0 * a[p][q] / (a[q][q] - a[p][p])).atan()).sin_cos();
            if sin.is_nan() {
                continue;
            }
            let rotate = |x: f64, y: f64| (cos * x - sin * y, sin * x + cos * y);
            a.iter_mut().for_each(|row| (row[p], row[q]) = rotate(row[p], row[q]));
            (0..n).for_each(|k| (a[p][k], a[q][k]) = rotate(a[p][k], a[q][k]));
        }
    }
    let mut values = diagonal(&a);
    values.sort_by(f64::total_cmp);
    values
}

/// A Gaussian by its moments.
#[derive(Clone, Debug)]
pub struct Normal {
    /// μ.
    pub mean: Vec<f64>,
    /// Σ.
    pub covariance: Dense,
}

impl Normal {
    /// N⁻¹(h, J).
    pub fn from_information(potential: &[f64], precision: &Dense) -> Self {
        let covariance = invert(precision).0;
        Self { mean: apply(&covariance, potential), covariance }
    }

    /// The marginal of `keep`.
    pub fn marginal(&self, keep: &[usize]) -> Self {
        Self {
            mean: keep.iter().map(|&i| self.mean[i]).collect(),
            covariance: pick(&self.covariance, keep, keep),
        }
    }

    /// All variables given some, which keep their places.
    pub fn condition(&self, observed: &[(usize, f64)]) -> Self {
        if observed.is_empty() {
            return self.clone();
        }
        let (all, seen): (Vec<_>, Vec<_>) =
            ((0..self.mean.len()).collect(), observed.iter().map(|o| o.0).collect());
        let cross = pick(&self.covariance, &all, &seen);
        let gain = product(&cross, &invert(&pick(&self.covariance, &seen, &seen)).0);
        let surprise: Vec<f64> = observed.iter().map(|&(i, value)| value - self.mean[i]).collect();
        let mean = self
            .mean
            .iter()
            .zip(apply(&gain, &surprise))
            .map(|(mean, shift)| mean + shift)
            .collect();
        Self { mean, covariance: add(&self.covariance, -1.0, &product(&gain, &transpose(&cross))) }
    }

    /// log p(x).
    pub fn log_density(&self, x: &[f64]) -> f64 {
        let (precision, log_det, _) = invert(&self.covariance);
        let deviation: Vec<f64> = x.iter().zip(&self.mean).map(|(x, mean)| x - mean).collect();
        -0.5 * (x.len() as f64 * std::f64::consts::TAU.ln()
            + log_det
            + dot(&deviation, &apply(&precision, &deviation)))
    }
}

/// An orthonormal basis, as rows, of the vectors of length `n` that are orthogonal to all `rows`,
/// and the shortest x with Ax = `values`, by Gram-Schmidt.
pub fn null_space(rows: &Dense, values: &[f64], n: usize) -> (Dense, Vec<f64>) {
    let units = matrix(n, n, |i, j| f64::from(i == j));
    let (mut basis, mut x, mut rank): (Dense, _, _) = (Vec::new(), vec![0.0; n], 0);
    for (index, row) in rows.iter().chain(&units).enumerate() {
        let mut rest = row.clone();
        for known in basis.iter().chain(&basis) {
            let overlap = dot(known, &rest);
            rest.iter_mut().zip(known).for_each(|(rest, known)| *rest -= overlap * known);
        }
        let norm = dot(&rest, &rest).sqrt();
        if norm > 1e-8 * dot(row, row).sqrt() {
            rest.iter_mut().for_each(|entry| *entry /= norm);
            if let Some(value) = values.get(index) {
                let step = (value - dot(row, &x)) / norm;
                x.iter_mut().zip(&rest).for_each(|(x, rest)| *x += step * rest);
                rank += 1;
            }
            basis.push(rest);
        }
    }
    (basis.split_off(rank), x)
}

/// N⁻¹(h, J) on the subspace Ax = e, and the log det of J there, by way of an orthonormal basis.
pub fn constrained(
    potential: &[f64],
    precision: &Dense,
    rows: &Dense,
    values: &[f64],
) -> (Normal, f64) {
    let n = potential.len();
    let (basis, start) = null_space(rows, values, n);
    if basis.is_empty() {
        return (Normal { mean: start, covariance: matrix(n, n, |_, _| 0.0) }, 0.0);
    }
    let columns = transpose(&basis);
    let (inverse, log_det, _) = invert(&product(&basis, &product(precision, &columns)));
    let covariance = product(&columns, &product(&inverse, &basis));
    let pull = Vec::from_iter(potential.iter().zip(apply(precision, &start)).map(|(h, jx)| h - jx));
    let mean = start.iter().zip(apply(&covariance, &pull)).map(|(x, shift)| x + shift).collect();
    (Normal { mean, covariance }, log_det)
}

/// The largest difference relative to the largest expected entry. It is infinite if the lengths
/// differ or a number is NaN.
pub fn error(found: &[f64], expected: &[f64]) -> f64 {
    if found.len() != expected.len() {
        return f64::INFINITY;
    }
    let scale = worst(expected.iter().map(|x| x.abs())).max(f64::MIN_POSITIVE);
    worst(found.iter().zip(expected).map(|(found, expected)| (found - expected).abs())) / scale
}

/// The largest of some errors, where NaN counts as infinite.
pub fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors
        .into_iter()
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, f64::max)
}

/// The means and the covariance, with the divisor N, of complete rows.
pub fn moments(rows: &Dense) -> Normal {
    let (n, columns) = (rows.len() as f64, transpose(rows));
    let mean: Vec<f64> = columns.iter().map(|column| column.iter().sum::<f64>() / n).collect();
    let centred = matrix(mean.len(), rows.len(), |j, i| columns[j][i] - mean[j]);
    Normal {
        covariance: matrix(mean.len(), mean.len(), |i, j| dot(&centred[i], &centred[j]) / n),
        mean,
    }
}

/// The scaled KKT residual of the graphical lasso, its objective, and its duality gap.
pub fn lasso_certificate(s: &Dense, penalty: &Dense, precision: &Dense) -> (f64, f64, f64) {
    let (p, (w, log_det, _)) = (s.len(), invert(precision));
    let dual = matrix(p, p, |i, j| match precision[i][j] {
        0.0 => w[i][j].clamp(s[i][j] - penalty[i][j], s[i][j] + penalty[i][j]),
        entry => s[i][j] + penalty[i][j] * entry.signum(),
    });
    let kkt = worst(
        matrix(p, p, |i, j| (w[i][j] - dual[i][j]).abs() / (w[i][i] * w[j][j]).sqrt()).concat(),
    );
    let objective = dot(&dual.concat(), &precision.concat()) - log_det;
    (kkt, objective, objective - invert(&dual).1 - p as f64)
}
