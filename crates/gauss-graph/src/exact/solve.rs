//! Solving and drawing with the factor.
//!
//! Several vectors go through the factor together as *lanes*: one slice per variable, which holds
//! that variable's entry of each vector.

use std::convert::Infallible;

use gauss_core::faer::{Mat, MatRef};
use gauss_core::vector::add_scaled;
use gauss_core::{Error, parallel, random};

use super::Factor;
use super::analysis::Analysis;
use super::buffers::{Buffer, Buffers};
use crate::ensure_memory;

impl Factor<'_> {
    /// The mean J⁻¹h, which is also the most probable assignment.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        self.model.mean.clone().map_or_else(|| self.solve(self.model.potential()), Ok)
    }

    /// The mean J⁻¹h for another potential vector, in time linear in the factor's size.
    pub fn solve(&self, potential: &[f64]) -> Result<Vec<f64>, Error> {
        self.model.check_vector("the potential vector", potential)?;
        let mut mean = potential.to_vec();
        self.solve_in_place(&mut mean);
        self.model.check_vector("the mean", &mean)?;
        Ok(mean)
    }

    /// J⁻¹H for a matrix with one potential vector in each column. They share one pass over the
    /// factor, which is many times faster than one [`Factor::solve`] each.
    pub fn solve_many(&self, potentials: MatRef<f64>) -> Result<Mat<f64>, Error> {
        let (n, count) = potentials.shape();
        Error::check_size("the length of the potential vectors", self.scale.len(), n)?;
        ensure_memory("this many solutions", 16.0 * n as f64 * count as f64)?;
        let mut lanes = potentials.transpose().to_owned();
        let check = |what, lanes: &Mat<f64>| match lanes.col_iter().position(|x| !x.is_all_finite())
        {
            Some(index) => {
                Err(Error::NotFinite { what, variable: self.model.names.variable(index) })
            }
            None => Ok(()),
        };
        check("a potential vector", &lanes)?;
        let slices = lanes.col_iter_mut().filter_map(|lane| lane.try_as_col_major_mut());
        self.solve_lanes(&mut Vec::from_iter(slices.map(|lane| lane.as_slice_mut())));
        check("a mean", &lanes)?;
        Ok(lanes.transpose().to_owned())
    }

    pub(super) fn solve_in_place(&self, b: &mut [f64]) {
        if b.iter().any(|&entry| entry != 0.0) {
            self.solve_lanes(&mut Vec::from_iter(b.chunks_exact_mut(1)));
        }
    }

    /// Overwrites each vector b with J⁻¹b.
    pub(super) fn solve_lanes(&self, lanes: &mut [&mut [f64]]) {
        self.by_supernode(lanes, |parts, width| {
            self.forward(parts, width);
            self.backward(parts, width, |_, own, front| copy_lanes(own, front, width));
        });
    }

    /// Overwrites each vector with a draw L⁻ᵀz from N(0, J⁻¹). Each supernode has its own stream.
    pub(super) fn draw_lanes(&self, lanes: &mut [&mut [f64]], seed: u64) {
        self.by_supernode(lanes, |parts, width| {
            self.backward(parts, width, |index, _, front| {
                random::fill_standard_normal(&mut random::stream(seed, index as u64), front);
            });
        });
    }

    /// Lends `work` the lanes of each supernode's columns, and their width.
    fn by_supernode<'b>(
        &self,
        lanes: &mut [&'b mut [f64]],
        work: impl FnOnce(&mut [&mut [&'b mut [f64]]], usize),
    ) {
        let Analysis { supernodes, variables, .. } = &*self.analysis;
        let Some(width) = lanes.first().map(|lane| lane.len()).filter(|&width| width > 0) else {
            return;
        };
        let mut placed =
            Vec::from_iter(variables.iter().map(|&i| std::mem::take(&mut lanes[i as usize])));
        let lengths = supernodes.iter().map(|supernode| supernode.columns().len());
        work(&mut Vec::from_iter(parallel::split(&mut placed, lengths)), width);
        variables.iter().zip(placed).for_each(|(&i, lane)| lanes[i as usize] = lane);
    }

    /// The scale of each column of a supernode.
    fn scales(&self, index: usize) -> impl Iterator<Item = f64> {
        let variables = &self.analysis.variables[self.analysis.supernodes[index].columns()];
        variables.iter().map(|&variable| self.scale[variable as usize])
    }

    /// Each message is a whole front, of which the receiver reads the rows.
    fn forward(&self, parts: &mut [&mut [&mut [f64]]], width: usize) {
        let (Analysis { tree, supernodes, .. }, buffers) = (&*self.analysis, Buffers::default());
        let Ok(()) = tree.upward::<_, Buffer, Infallible>(parts, |index, own, children| {
            let mut front = buffers.take(supernodes[index].side() * width);
            for ((target, lane), scale) in
                front.chunks_exact_mut(width).zip(&**own).zip(self.scales(index))
            {
                set_scaled(target, scale, lane);
            }
            front[own.len() * width..].fill(0.0);
            for (child, message) in children {
                let rows = message[supernodes[child].columns().len() * width..].chunks_exact(width);
                for (&at, row) in supernodes[child].in_parent.iter().zip(rows) {
                    match row {
                        [single] => front[at as usize] += single,
                        _ => add_scaled(&mut front[at as usize * width..], 1.0, row),
                    }
                }
                buffers.give(message);
            }
            self.front(index).forward(self.panel(index), &mut front, width);
            own.iter_mut()
                .zip(front.chunks_exact(width))
                .for_each(|(lane, row)| set_scaled(lane, 1.0, row));
            Ok(front)
        });
    }

    /// `fill` writes the right-hand sides of a supernode's columns, given its index and lanes.
    fn backward(
        &self,
        parts: &mut [&mut [&mut [f64]]],
        width: usize,
        fill: impl Fn(usize, &[&mut [f64]], &mut [f64]) + Sync,
    ) {
        let (Analysis { tree, supernodes, .. }, buffers) = (&*self.analysis, Buffers::default());
        tree.downward::<_, Buffer>(parts, |index, own, message, mail| {
            let mut front = message.unwrap_or_else(|| buffers.take(own.len() * width));
            fill(index, own, &mut front[..own.len() * width]);
            self.front(index).backward(self.panel(index), &mut front, width);
            for ((lane, row), scale) in
                own.iter_mut().zip(front.chunks_exact(width)).zip(self.scales(index))
            {
                set_scaled(lane, scale, row);
            }
            for child in tree.children(index) {
                let mut message = buffers.take(supernodes[child].side() * width);
                let rows =
                    message[supernodes[child].columns().len() * width..].chunks_exact_mut(width);
                for (row, &at) in rows.zip(&supernodes[child].in_parent) {
                    match row {
                        [single] => *single = front[at as usize],
                        _ => row.copy_from_slice(&front[at as usize * width..][..width]),
                    }
                }
                mail.post(child, message);
            }
            buffers.give(front);
        });
    }
}

#[inline(always)]
fn set_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target = scale * source);
}

fn copy_lanes(lanes: &[&mut [f64]], front: &mut [f64], width: usize) {
    front.chunks_exact_mut(width).zip(lanes).for_each(|(row, lane)| set_scaled(row, 1.0, lane));
}
