//! The inputs of the benchmarks, and the races against other tools.

mod arena;
pub mod inputs;
mod peers;
mod races;

use std::path::{Path, PathBuf};

use anyhow::Result;

use arena::Arena;

/// Runs the races whose names contain one of the `filters`, or all of them, and prints their table
/// a line at a time. It fails if gauss and a peer disagree.
pub fn race(root: &Path, data: Option<PathBuf>, filters: &[String], print: fn(&str)) -> Result<()> {
    let mut arena = Arena::new(root, data, filters, print)?;
    races::run(&mut arena)?;
    arena.finish();
    Ok(())
}

/// A pool with `count` threads.
pub fn pool(count: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().expect("threads can be started")
}
