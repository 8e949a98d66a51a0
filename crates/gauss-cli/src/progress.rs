//! The progress bar.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use gauss_core::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);

/// A hook that draws on standard error if that is a terminal. Dropping it clears the bar.
pub(crate) fn bar() -> Progress {
    if !std::io::stderr().is_terminal() {
        return Progress::default();
    }
    let (start, bar) = (Instant::now(), OnceLock::new());
    Progress::new(move |step| {
        if start.elapsed() >= PATIENCE {
            let bar = bar.get_or_init(|| {
                let style = ProgressStyle::with_template("{msg} {wide_bar} {pos} of at most {len}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
                ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
            });
            bar.set_message(step.task);
            bar.set_length(step.limit as u64);
            bar.set_position(step.done as u64);
        }
    })
}
