//! The races, by subject.

mod conditioning;
mod files;
mod latent;
mod learning;
mod series;
mod sweeps;
mod variances;

use anyhow::Result;

use crate::arena::Arena;

pub(crate) fn run(arena: &mut Arena) -> Result<()> {
    variances::run(arena)?;
    conditioning::run(arena)?;
    sweeps::run(arena)?;
    learning::run(arena)?;
    latent::run(arena)?;
    series::run(arena)?;
    files::run(arena)
}
