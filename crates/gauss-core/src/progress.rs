//! The hook through which long work reports how far it has come.

use std::fmt;
use std::sync::Arc;

/// One report of progress.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// What is being done.
    pub task: &'static str,
    /// The steps finished.
    pub done: usize,
    /// The most steps that the task can take. It may end sooner.
    pub limit: usize,
}

/// A callback for progress. The default does nothing.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(Step) + Send + Sync>>);

impl Progress {
    /// Calls `listener` after each step, possibly from several threads.
    pub fn new(listener: impl Fn(Step) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    /// Tells the listener that `done` of at most `limit` steps of `task` are finished.
    pub fn report(&self, task: &'static str, done: usize, limit: usize) {
        if let Some(listener) = &self.0 {
            listener(Step { task, done, limit });
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
