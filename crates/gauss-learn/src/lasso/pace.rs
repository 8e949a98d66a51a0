//! How far to over-relax, judged from how fast the changes shrink.

/// The best factor for a quickly converging problem.
const FIRST: f64 = 1.15;
/// Above this the inexact columns make the ascent wander.
const MOST: f64 = 1.8;

pub(super) struct Pace {
    pub(super) relaxation: f64,
    ceiling: f64,
    /// The changes since the relaxation was last set.
    changes: Vec<f64>,
}

impl Pace {
    pub(super) fn new(is_bold: bool) -> Self {
        let ceiling = if is_bold { MOST } else { 1.0 };
        Self { relaxation: ceiling.min(FIRST), ceiling, changes: Vec::new() }
    }

    /// The factor by which the change has lately shrunk in a sweep.
    pub(super) fn rate(&self) -> Option<f64> {
        let recent = &self.changes[self.changes.len().saturating_sub(self.window())..];
        (recent.len() > 1)
            .then(|| (recent[recent.len() - 1] / recent[0]).powf(1.0 / (recent.len() - 1) as f64))
    }

    /// A larger relaxation makes the changes noisier, so it is judged over more sweeps.
    fn window(&self) -> usize {
        (3.5 / (2.0 - self.relaxation)) as usize
    }

    pub(super) fn record(&mut self, change: f64) {
        self.changes.push(change);
        let Some(rate) = self.rate().filter(|_| self.changes.len() > self.window()) else { return };
        let (relaxation, count) = (self.relaxation, self.changes.len());
        // Young's theory of successive over-relaxation gives the best factor from the rate.
        let jacobi_squared = (rate + relaxation - 1.0).powi(2) / (relaxation * relaxation * rate);
        let best =
            (2.0 / (1.0 + (1.0 - jacobi_squared).sqrt())).min(relaxation + 0.2).min(self.ceiling);
        if rate < 1.0 && rate > (relaxation - 1.0).powf(0.7) && best > relaxation + 0.02 {
            self.set(best);
        } else if count > 60 && change >= self.changes[count - 60] {
            self.ceiling = (relaxation - 0.1).max(1.0);
            self.set(self.ceiling);
        }
    }

    fn set(&mut self, relaxation: f64) {
        self.relaxation = relaxation;
        self.changes.clear();
    }
}
