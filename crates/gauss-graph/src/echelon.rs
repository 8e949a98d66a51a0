//! Sparse Gauss-Jordan elimination, which finds the redundant and the contradictory equations.

use std::collections::BTreeSet;

/// A coefficient this small, beside the terms that made it, has cancelled. The test is on each
/// coefficient alone, so it depends on the units of no variable and no equation.
const CANCELLED: f64 = 1e-11;
/// A redundant equation may miss its value by this much, beside the terms that made that.
const CONSISTENT: f64 = 1e-9;

/// Σ aⱼxⱼ = value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Equation {
    /// Each variable, once, with its coefficient.
    pub(crate) terms: Vec<(usize, f64)>,
    pub(crate) value: f64,
    /// The largest term that went into `value`, which sets the size of its rounding.
    magnitude: f64,
}

impl Equation {
    pub(crate) fn new(terms: Vec<(usize, f64)>, value: f64) -> Self {
        Self { terms, value, magnitude: value.abs() }
    }

    /// Moves the terms of `observed` variables into the value.
    pub(crate) fn substitute(&mut self, observed: &[Option<f64>]) {
        if observed.is_empty() {
            return;
        }
        self.terms.retain(|&(variable, coefficient)| {
            let Some(x) = observed[variable] else { return true };
            self.value -= coefficient * x;
            self.magnitude = self.magnitude.max((coefficient * x).abs());
            false
        });
    }

    /// The value less the left-hand side at `x`.
    pub(crate) fn residual(&self, x: &[f64]) -> f64 {
        self.value - self.terms.iter().map(|&(j, a)| a * x[j]).sum::<f64>()
    }
}

/// Independent equations, each of which starts with a *basic* variable that has the coefficient 1
/// and is in no other.
pub(crate) struct Echelon {
    pub(crate) rows: Vec<Equation>,
    /// log |det| of the map from these rows to the independent ones that were given.
    pub(crate) log_det: f64,
}

impl Echelon {
    /// Each basic variable is the largest term of its row when variables have the sizes `scale`.
    /// Equations that share no variable cost O(terms). The error lists contradictory equations.
    pub(crate) fn new<'a>(
        equations: impl IntoIterator<Item = &'a Equation>,
        scale: &[f64],
    ) -> Result<Self, Vec<usize>> {
        let mut work = Elimination::new(scale.len());
        // For each row, the equation that it came from and the rows that were subtracted from it.
        let mut history: Vec<(usize, Vec<usize>)> = Vec::new();
        let mut log_det = 0.0;
        for (index, equation) in equations.into_iter().enumerate() {
            let (mut row, used) = work.reduce(equation, None);
            let size = |at: usize| row.terms[at].1.abs() * scale[row.terms[at].0];
            let Some(largest) = (0..row.terms.len()).max_by(|&a, &b| size(a).total_cmp(&size(b)))
            else {
                if row.value.abs() > CONSISTENT * row.magnitude {
                    return Err(ancestors(&history, index, used));
                }
                continue;
            };
            row.terms.swap(0, largest);
            let (basic, pivot) = row.terms[0];
            row.terms.iter_mut().for_each(|term| term.1 /= pivot);
            (row.value, row.magnitude) = (row.value / pivot, row.magnitude / pivot.abs());
            log_det += pivot.abs().ln();
            work.row_of[basic] = Some(work.rows.len() as u32);
            work.rows.push(row);
            history.push((index, used));
        }
        for index in (0..work.rows.len()).rev() {
            if work.rows[index].terms[1..].iter().any(|term| work.row_of[term.0].is_some()) {
                let row = work.rows[index].clone();
                work.rows[index] = work.reduce(&row, Some(index)).0;
            }
        }
        Ok(Self { rows: work.rows, log_det })
    }
}

/// The equations that went into the one at `index`, in order.
fn ancestors(history: &[(usize, Vec<usize>)], index: usize, mut pending: Vec<usize>) -> Vec<usize> {
    let mut found = BTreeSet::from([index]);
    while let Some(row) = pending.pop() {
        if found.insert(history[row].0) {
            pending.extend(&history[row].1);
        }
    }
    found.into_iter().collect()
}

struct Elimination {
    rows: Vec<Equation>,
    /// The row in which each variable is basic.
    row_of: Vec<Option<u32>>,
    /// For each variable, its coefficient in the row at hand and the largest term of that sum.
    sums: Vec<[f64; 2]>,
}

impl Elimination {
    fn new(variables: usize) -> Self {
        Self { rows: Vec::new(), row_of: vec![None; variables], sums: vec![[0.0; 2]; variables] }
    }

    /// Subtracts every row but its `own` from `equation`, and lists those that it needed.
    fn reduce(&mut self, equation: &Equation, own: Option<usize>) -> (Equation, Vec<usize>) {
        let Self { rows, row_of, sums } = self;
        if equation.terms.iter().all(|term| row_of[term.0].is_none()) {
            return (equation.clone(), Vec::new());
        }
        let take = |sum: &mut [f64; 2]| {
            let [value, magnitude] = std::mem::take(sum);
            (value.abs() > CANCELLED * magnitude).then_some(value)
        };
        let (mut result, mut used) = (Equation::new(Vec::new(), 0.0), Vec::new());
        // A row holds only the basic variables of later rows, so they are subtracted in order.
        let (mut touched, mut pending) = (Vec::new(), BTreeSet::new());
        let mut next = Some((1.0, equation, &equation.terms[..]));
        while let Some((multiple, row, terms)) = next.take() {
            result.value += multiple * row.value;
            result.magnitude = result.magnitude.max(f64::abs(multiple) * row.magnitude);
            for &(variable, coefficient) in terms {
                let ([value, magnitude], term) = (&mut sums[variable], multiple * coefficient);
                if *magnitude == 0.0 {
                    touched.push(variable);
                    pending.extend(
                        row_of[variable].map(|row| row as usize).filter(|&row| Some(row) != own),
                    );
                }
                (*value, *magnitude) = (*value + term, magnitude.max(term.abs()));
            }
            while next.is_none()
                && let Some(index) = pending.pop_first()
            {
                let row = &rows[index];
                next = take(&mut sums[row.terms[0].0]).map(|value| (-value, row, &row.terms[1..]));
                used.extend(next.map(|_| index));
            }
        }
        result.terms.extend(touched.into_iter().filter_map(|j| Some((j, take(&mut sums[j])?))));
        (result, used)
    }
}
