//! Solving with the factor.

use std::convert::Infallible;

use gauss_core::{Error, parallel};

use super::Factor;
use super::analysis::Analysis;

impl Factor<'_> {
    /// The mean J⁻¹h, which is also the most probable assignment.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        self.solve(self.model.potential())
    }

    /// The mean J⁻¹h for another potential vector, in time linear in the factor's size.
    pub fn solve(&self, potential: &[f64]) -> Result<Vec<f64>, Error> {
        self.model.check_vector("the potential vector", potential)?;
        let mut mean = potential.to_vec();
        self.solve_in_place(&mut mean);
        self.model.check_vector("the mean", &mean)?;
        Ok(mean)
    }

    pub(super) fn solve_in_place(&self, b: &mut [f64]) {
        if b.iter().all(|&entry| entry == 0.0) {
            return;
        }
        let Analysis { tree, supernodes, variables, .. } = &self.analysis;
        let mut placed = vec![0.0; b.len()];
        parallel::update(&mut placed, |place, entry| {
            let variable = variables[place] as usize;
            *entry = b[variable] * self.scale[variable];
        });
        let lengths = supernodes.iter().map(|supernode| supernode.columns().len());
        let mut parts: Vec<_> = parallel::split(&mut placed, lengths).collect();

        // Each message is a whole front, of which the receiver reads the rows.
        let Ok(()) = tree.upward::<_, Vec<f64>, Infallible>(&mut parts, |index, own, children| {
            let mut front = vec![0.0; supernodes[index].side()];
            front[..own.len()].copy_from_slice(own);
            for (child, message) in children {
                let rows = &message[supernodes[child].columns().len()..];
                supernodes[child]
                    .in_parent
                    .iter()
                    .zip(rows)
                    .for_each(|(&at, value)| front[at as usize] += value);
            }
            self.front(index).forward(self.panel(index), &mut front);
            own.copy_from_slice(&front[..own.len()]);
            Ok(front)
        });
        tree.downward::<_, Vec<f64>>(&mut parts, |index, own, message, mail| {
            let mut front = message.unwrap_or_else(|| vec![0.0; own.len()]);
            front[..own.len()].copy_from_slice(own);
            self.front(index).backward(self.panel(index), &mut front);
            own.copy_from_slice(&front[..own.len()]);
            for child in tree.children(index) {
                let rows = supernodes[child].in_parent.iter().map(|&at| front[at as usize]);
                mail.post(
                    child,
                    std::iter::repeat_n(0.0, supernodes[child].columns().len())
                        .chain(rows)
                        .collect(),
                );
            }
        });
        for (&variable, value) in variables.iter().zip(placed) {
            b[variable as usize] = value * self.scale[variable as usize];
        }
    }
}
