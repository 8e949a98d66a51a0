//! Holding off an interrupt until temporary files have been removed.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct Signals {
    /// Whether a signal ends the process at once, as it does without a handler.
    is_fatal: Arc<AtomicBool>,
    /// The signal that is waiting, or zero.
    caught: Arc<AtomicUsize>,
}

// Where a handler cannot be set, the files are still written whole or not at all.
static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_fatal: Arc::new(true.into()), caught: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_default(signal, Arc::clone(&signals.is_fatal));
        let _ = flag::register_usize(signal, Arc::clone(&signals.caught), signal as usize);
    }
    // Handled, a limit on the size of files is an error like a full disk.
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::<AtomicBool>::default());
    signals
});

/// Runs `work`, in which an interrupt makes every [`Interruptible`] fail. The process then ends by
/// that signal, once `work` has cleaned up.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    SIGNALS.is_fatal.store(false, Ordering::SeqCst);
    let result = work();
    SIGNALS.is_fatal.store(true, Ordering::SeqCst);
    if let signal @ 1.. = SIGNALS.caught.load(Ordering::SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
    result
}

/// A writer that fails after an interrupt.
pub(crate) struct Interruptible<'a>(pub(crate) &'a mut dyn Write);

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match SIGNALS.caught.load(Ordering::Relaxed) {
            0 => self.0.write(bytes),
            _ => Err(io::Error::other("interrupted")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
