//! Room for a large array that is about to be filled.

use crate::Error;

/// Zeros that the system supplies without a pass over them.
pub(crate) fn zeros(count: usize) -> Result<Vec<f64>, Error> {
    let mut values =
        bytemuck::allocation::try_zeroed_vec(count).map_err(|()| Error::out_of_memory())?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// Mapping small pages one by one takes most of the time of reading a large `.npy` file. No safe
/// interface gives this advice for a `Vec`, which is what callers want back.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn ask_for_huge_pages(values: &mut [f64]) {
    const HUGE_PAGE: usize = 1 << 21;
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
    let Some(aligned) = bytes.get_mut(bytes.as_ptr().align_offset(HUGE_PAGE)..) else { return };
    let length = aligned.len() / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `values`, which is borrowed alone, and this advice changes
        // neither the contents of memory nor the rights to it. If it is refused, nothing changes.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [f64]) {}
