//! Sparse Gauss-Jordan elimination, which finds the redundant and the contradictory equations.

use std::collections::BTreeSet;

use gauss_core::random::{self, Rng};

use crate::equation::Equation;

/// A coefficient has cancelled if changing what made it by this share could make it zero. The test
/// is on each coefficient alone, so it depends on the units of no variable and no equation.
const CANCELLED: f64 = 1e-12;
/// The same for the value of a redundant equation.
const CONSISTENT: f64 = 1e-9;
/// A term this close to the largest of its row may be the pivot, if that keeps later rows shorter.
const NEARLY_LARGEST: f64 = 0.6;

/// Independent equations, each of which starts with a *basic* variable that has the coefficient 1
/// and is in no other.
pub(crate) struct Echelon {
    pub(crate) rows: Vec<Equation>,
    /// log |det| of the map from these rows to the independent ones that were given.
    pub(crate) log_det: f64,
}

impl Echelon {
    /// Each basic variable is about the largest term of its row when variables have the sizes
    /// `scale`. Equations that share no variable cost O(terms). The error lists contradictory ones.
    pub(crate) fn new(equations: &[Equation], scale: &[f64]) -> Result<Self, Vec<usize>> {
        let mut work = Elimination::new(scale.len());
        // How many equations lead to each variable, directly or through a basic one.
        let mut demand = vec![0_u32; scale.len()];
        equations.iter().flat_map(|row| &row.terms).for_each(|term| demand[term.0] += 1);
        // For each row, the equation that it came from and the rows that were subtracted from it.
        let mut history: Vec<(usize, Vec<usize>)> = Vec::new();
        let mut log_det = 0.0;
        for (index, equation) in equations.iter().enumerate() {
            let given = work.trace(equation);
            let (mut row, used) = work.reduce(given, None);
            let size = |&(j, a): &(usize, Traced)| a.value.abs() * scale[j];
            let least = NEARLY_LARGEST * row.terms.iter().map(size).fold(0.0, f64::max);
            let candidates =
                row.terms.iter().enumerate().rev().filter(|(_, term)| size(term) >= least);
            let Some((at, &(basic, pivot))) = candidates.min_by_key(|(_, term)| demand[term.0])
            else {
                if row.value.value.abs() > CONSISTENT * row.value.reach() {
                    return Err(ancestors(&history, index, used));
                }
                continue;
            };
            row.terms.swap(0, at);
            let inherited = demand[basic];
            for (variable, coefficient) in &mut row.terms {
                *coefficient = coefficient.over(pivot);
                demand[*variable] = demand[*variable].saturating_add(inherited);
            }
            row.value = row.value.over(pivot);
            log_det += pivot.value.abs().ln();
            work.row_of[basic] = Some(work.rows.len() as u32);
            work.rows.push(row);
            history.push((index, used));
        }
        for index in (0..work.rows.len()).rev() {
            let row = std::mem::take(&mut work.rows[index]);
            work.rows[index] = work.reduce(row, Some(index)).0;
        }
        Ok(Self { rows: work.rows.into_iter().map(Row::into_equation).collect(), log_det })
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

/// A number, with its derivatives along two random relative changes of every term that made it.
///
/// They show how much rounding it carries from all earlier cancellation. A worst-case bound would
/// double with each row, and one derivative alone is too often small by chance.
#[derive(Clone, Copy, Default)]
struct Traced {
    value: f64,
    drift: [f64; 2],
}

impl Traced {
    /// Adds the rounding of a sum whose largest term had this `magnitude`.
    fn rounded(self, magnitude: f64, rng: &mut impl Rng) -> Self {
        let mut noise = [0.0; 2];
        random::fill_standard_normal(rng, &mut noise);
        Self { drift: [0, 1].map(|k| self.drift[k] + magnitude * noise[k]), ..self }
    }

    fn reach(self) -> f64 {
        self.drift[0].abs().max(self.drift[1].abs())
    }

    fn subtract_product(&mut self, a: Self, b: Self) {
        self.value -= a.value * b.value;
        (0..2).for_each(|k| self.drift[k] -= a.drift[k] * b.value + a.value * b.drift[k]);
    }

    fn over(self, divisor: Self) -> Self {
        let value = self.value / divisor.value;
        Self {
            value,
            drift: [0, 1].map(|k| (self.drift[k] - value * divisor.drift[k]) / divisor.value),
        }
    }
}

#[derive(Default)]
struct Row {
    terms: Vec<(usize, Traced)>,
    value: Traced,
}

impl Row {
    fn into_equation(self) -> Equation {
        Equation::new(self.terms.into_iter().map(|(j, a)| (j, a.value)).collect(), self.value.value)
    }
}

struct Elimination<R> {
    rows: Vec<Row>,
    /// The row in which each variable is basic.
    row_of: Vec<Option<u32>>,
    /// For each variable, its coefficient in the row at hand and the largest term of that sum.
    sums: Vec<(Traced, f64)>,
    rng: R,
}

impl Elimination<()> {
    fn new(variables: usize) -> Elimination<impl Rng> {
        let (rows, sums) = Default::default();
        Elimination { rows, row_of: vec![None; variables], sums, rng: random::seeded(0) }
    }
}

impl<R: Rng> Elimination<R> {
    fn trace(&mut self, equation: &Equation) -> Row {
        let mut trace =
            |value, size| Traced { value, drift: [0.0; 2] }.rounded(size, &mut self.rng);
        Row {
            terms: equation.terms.iter().map(|&(j, a)| (j, trace(a, a))).collect(),
            value: trace(equation.value, equation.magnitude),
        }
    }

    /// Subtracts every row but its `own` from `row`, and lists those that it needed.
    fn reduce(&mut self, mut row: Row, own: Option<usize>) -> (Row, Vec<usize>) {
        let Self { rows, row_of, sums, rng } = self;
        let other_row =
            |j: usize| row_of[j].map(|row| row as usize).filter(|&row| Some(row) != own);
        // A row holds only the basic variables of later rows, so they are subtracted in order.
        let mut pending =
            BTreeSet::from_iter(row.terms.iter().filter_map(|term| other_row(term.0)));
        if pending.is_empty() {
            return (row, Vec::new());
        }
        sums.resize(row_of.len(), Default::default());
        let (mut touched, mut used) = (Vec::new(), Vec::new());
        for (variable, coefficient) in row.terms.drain(..) {
            sums[variable] = (coefficient, coefficient.value.abs());
            touched.push(variable);
        }
        let mut take = |sum: &mut (Traced, f64)| {
            let (sum, magnitude) = std::mem::take(sum);
            let sum = sum.rounded(magnitude, rng);
            (sum.value.abs() > CANCELLED * sum.reach().max(magnitude)).then_some(sum)
        };
        while let Some(index) = pending.pop_first() {
            let Some(multiple) = take(&mut sums[rows[index].terms[0].0]) else { continue };
            used.push(index);
            row.value.subtract_product(multiple, rows[index].value);
            for &(variable, coefficient) in &rows[index].terms[1..] {
                let (sum, magnitude) = &mut sums[variable];
                if *magnitude == 0.0 {
                    touched.push(variable);
                    pending.extend(other_row(variable));
                }
                sum.subtract_product(multiple, coefficient);
                *magnitude = magnitude.max((multiple.value * coefficient.value).abs());
            }
        }
        row.terms.extend(touched.into_iter().filter_map(|j| Some((j, take(&mut sums[j])?))));
        (row, used)
    }
}
