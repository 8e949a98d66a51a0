//! Priors with evidence, and their dense answers.

use std::ops::Range;

use super::{Problem, Random, laplacian};
use crate::oracle::{self, Dense, Normal};

/// A prior, which may be singular, and what is known of its visible variables, as plain data.
#[derive(Clone, Debug)]
pub struct Study {
    /// The prior.
    pub prior: Problem,
    /// The number of its last variables that are hidden.
    pub hidden: usize,
    /// H.
    pub design: Dense,
    /// z.
    pub measured: Vec<f64>,
    /// The variance of each measurement.
    pub noise: Vec<f64>,
    /// A.
    pub constraints: Dense,
    /// e.
    pub equals: Vec<f64>,
    /// Variables with their values.
    pub observed: Vec<(usize, f64)>,
    /// The prior's components if they sum to zero, and otherwise nothing.
    pub components: Vec<Range<usize>>,
}

impl Study {
    /// The prior without evidence.
    pub fn new(prior: Problem) -> Self {
        let (design, measured, noise, constraints, equals, observed, components) =
            Default::default();
        Self {
            prior,
            hidden: 0,
            design,
            measured,
            noise,
            constraints,
            equals,
            observed,
            components,
        }
    }

    /// The number of variables that are not hidden.
    pub fn visible(&self) -> usize {
        self.prior.potential.len() - self.hidden
    }

    /// The distribution of the visible variables, and the log det of their precision.
    pub fn answer(&self) -> (Normal, f64) {
        let (n, mut precision, mut potential) =
            (self.visible(), self.prior.dense(), self.prior.potential.clone());
        if self.hidden > 0 {
            let Normal { mean, covariance } = self.prior.normal().marginal(&Vec::from_iter(0..n));
            precision = oracle::invert(&covariance).0;
            potential = oracle::apply(&precision, &mean);
        }
        for ((row, z), noise) in self.design.iter().zip(&self.measured).zip(&self.noise) {
            precision = oracle::matrix(n, n, |i, j| precision[i][j] + row[i] * row[j] / noise);
            (0..n).for_each(|i| potential[i] += row[i] * z / noise);
        }
        let (mut rows, mut values) = (self.constraints.clone(), self.equals.clone());
        let observed = self.observed.iter().map(|&(i, x)| (i..i + 1, x));
        for (summed, value) in
            observed.chain(self.components.iter().map(|range| (range.clone(), 0.0)))
        {
            rows.push((0..n).map(|j| f64::from(summed.contains(&j))).collect());
            values.push(value);
        }
        oracle::constrained(&potential, &precision, &rows, &values)
    }
}

impl Random {
    /// Adds measurements of about `length` variables each.
    pub fn measure(&mut self, study: &mut Study, count: usize, length: usize) {
        for _ in 0..count {
            study.design.push(self.row(study.visible(), length));
            study.measured.push(self.normal());
            study.noise.push(self.normal().exp());
        }
    }

    fn row(&mut self, n: usize, length: usize) -> Vec<f64> {
        let mut row = vec![0.0; n];
        (0..length).for_each(|_| row[self.index(0..n)] = self.normal());
        row
    }

    /// Adds a few of everything: measurements, observations, and constraints of which one follows
    /// from the others. They all agree with each other, and with any sums to zero.
    pub fn add_evidence(&mut self, study: &mut Study) {
        let (n, mut truth) = (study.visible(), self.vector(study.visible()));
        for component in study.components.clone() {
            let average = truth[component.clone()].iter().sum::<f64>() / component.len() as f64;
            truth[component].iter_mut().for_each(|x| *x -= average);
        }
        let count = self.index(0..4);
        self.measure(study, count, 3);
        for _ in 0..self.index(0..3.min(n)) {
            let variable = self.index(0..n);
            study.observed.push((variable, truth[variable]));
        }
        for _ in 0..self.index(0..4.min(n)) {
            let length = self.index(1..n + 1);
            study.constraints.push(self.row(n, length));
        }
        if let [a, .., b] = &study.constraints[..] {
            study.constraints.push(a.iter().zip(b).map(|(a, b)| 0.3 * a - 7.0 * b).collect());
        }
        study.equals = oracle::apply(&study.constraints, &truth);
    }

    /// A positive definite block model with evidence.
    pub fn proper_study(&mut self) -> Study {
        let mut study = Study::new(self.loopy_problem());
        self.add_evidence(&mut study);
        study
    }

    /// A map of a mainland, islands and lone regions, each of which sums to zero, with evidence.
    pub fn map_study(&mut self) -> Study {
        let (mut edges, mut components, mut n) = (Vec::new(), Vec::new(), 0);
        for size in [self.index(8..40), self.index(1..4), self.index(1..9), 1] {
            let mut own = self.graph(size, size);
            own.extend((1..size).map(|node| (node - 1, node)));
            edges.extend(own.into_iter().map(|(a, b)| (n + a, n + b)));
            components.push(n..n + size);
            n += size;
        }
        let weight = self.normal().exp();
        let precision = laplacian(n, &edges, 0.0).map(|entry| weight * entry);
        let mut study = Study {
            components,
            ..Study::new(Problem { sizes: vec![1; n], precision, potential: self.vector(n) })
        };
        self.add_evidence(&mut study);
        study
    }

    /// A factor model as a star around a hidden node, with evidence.
    pub fn star_study(&mut self) -> Study {
        let (visible, hidden) = (self.index(4..40), self.index(1..24));
        let edges = Vec::from_iter((0..visible).map(|leaf| (leaf, visible)));
        let prior = self.problem([vec![1; visible], vec![hidden]].concat(), &edges);
        let mut study = Study { hidden, ..Study::new(prior) };
        study.components.extend((self.index(0..2) == 0).then_some(0..visible));
        if self.index(0..3) > 0 {
            self.add_evidence(&mut study);
        }
        study
    }
}
