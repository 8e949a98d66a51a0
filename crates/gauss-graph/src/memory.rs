//! Refusing work that cannot fit in memory.

use gauss_core::Error;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Fails with [`Error::OutOfMemory`] unless the system, and any container around this process,
/// can supply `bytes` more.
pub fn ensure_memory(what: &'static str, bytes: f64) -> Result<(), Error> {
    // Asking the system takes longer than small work does.
    if bytes < 1e8 {
        return Ok(());
    }
    let mut available = free_bytes().unwrap_or(isize::MAX as u64) as f64;
    // A limit on address space shows only when memory is reserved. Untouched pages cost nothing.
    let can_reserve = |bytes: f64| {
        let mut probe = Vec::<u8>::new();
        let reserved = probe.try_reserve_exact(bytes as usize).is_ok();
        std::hint::black_box(probe);
        reserved
    };
    if bytes <= available {
        if can_reserve(bytes) {
            return Ok(());
        }
        available = bytes;
        while available > 1.0 && !can_reserve(available) {
            available *= 0.9;
        }
    }
    Err(Error::OutOfMemory { what, needed: bytes, available })
}

/// The memory that is free for this process, if the platform says.
fn free_bytes() -> Option<u64> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(ram).ok()?;
    let free = Some(system.available_memory()).filter(|&free| free > 0)?;
    let container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    Some(free.min(container.unwrap_or(free)))
}
