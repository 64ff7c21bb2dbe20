//! The address space: the executable's image, and pages that do not come from the allocator.

pub(crate) use super::os::memory::{
    commit, discard, image, image_bytes, page_bytes, peak_resident_bytes, prefer_huge_pages,
    private_bytes, reserve, resident_bytes,
};

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// The memory in use that belongs to no file.
#[derive(Default)]
pub(crate) struct Private {
    pub(crate) now: usize,
    /// At least this much was there at one time.
    pub(crate) peak: usize,
}

/// Asks the processor to fetch what lies at `address`, which may be any number.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: the hint reads nothing, and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
