//! Pages that do not come from the allocator.

use std::ops::Range;

use super::kernel::memory::{DISCARD, PEAK_UNIT};
pub(crate) use super::kernel::memory::{
    image, image_bytes, prefer_huge_pages, private_bytes, resident_bytes,
};

pub(crate) fn page_bytes() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The address of `bytes` zeros that stay mapped for good. A page costs nothing until it is touched.
pub(crate) fn reserve(bytes: usize) -> Option<usize> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping affects no other memory.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// Makes addresses from [`reserve`] fit for use, and tells whether there is memory for them.
#[inline]
pub(crate) fn commit(_: Range<usize>) -> bool {
    true
}

/// Gives whole pages back to the system. They may hold anything afterwards.
///
/// # Safety
/// The pages came from [`reserve`], and nothing needs what they hold.
pub(crate) unsafe fn discard(pages: Range<usize>) {
    // SAFETY: as the caller promises.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), DISCARD) };
}

/// The most memory that the program has ever had in use.
pub(crate) fn peak_resident_bytes() -> usize {
    // SAFETY: zeros are a `rusage`, and the pointer is to a local.
    let units = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss
    };
    (units as usize).saturating_mul(PEAK_UNIT)
}
