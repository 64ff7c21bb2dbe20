//! What macOS tells of the address space.

use std::ops::Range;

use crate::sys::memory::Private;

/// The advice that gives pages back.
pub(in crate::sys::unix) const DISCARD: libc::c_int = libc::MADV_FREE;
/// The bytes in a unit of `ru_maxrss`.
pub(in crate::sys::unix) const PEAK_UNIT: usize = 1;

// The linker defines these. The first byte keeps LLVM from adding an underscore.
unsafe extern "C" {
    #[link_name = "\x01segment$start$__TEXT"]
    static START: u8;
    /// Only what the loader reads lies behind the data.
    #[link_name = "\x01segment$end$__DATA"]
    static END: u8;
}

/// The addresses of the executable's code and static data.
#[inline]
pub(crate) fn image() -> Range<usize> {
    &raw const START as usize..&raw const END as usize
}

pub(crate) fn image_bytes() -> usize {
    image().len()
}

/// There are none.
pub(crate) fn prefer_huge_pages(_: Range<usize>) {}

fn usage() -> Option<libc::rusage_info_v4> {
    // SAFETY: zeros are such a record, which is the one that the flavour names.
    unsafe {
        let mut usage: libc::rusage_info_v4 = std::mem::zeroed();
        let status =
            libc::proc_pid_rusage(libc::getpid(), libc::RUSAGE_INFO_V4, (&raw mut usage).cast());
        (status == 0).then_some(usage)
    }
}

/// The memory that the program has in use now, if the system tells.
pub(crate) fn resident_bytes() -> Option<usize> {
    Some(usage()?.ri_resident_size as usize)
}

pub(crate) fn private_bytes() -> Option<Private> {
    let usage = usage()?;
    Some(Private {
        now: usage.ri_phys_footprint as usize,
        peak: usage.ri_lifetime_max_phys_footprint as usize,
    })
}
