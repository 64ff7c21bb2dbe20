//! What Linux tells of the address space.

use std::ops::Range;

use crate::sys::memory::{HUGE_PAGE, Private, page_bytes};

/// The advice that gives pages back.
pub(in crate::sys::unix) const DISCARD: libc::c_int = libc::MADV_DONTNEED;
/// The bytes in a unit of `ru_maxrss`.
pub(in crate::sys::unix) const PEAK_UNIT: usize = 1024;

unsafe extern "C" {
    /// The linker puts these two around the executable's image.
    static __executable_start: u8;
    static _end: u8;
    /// And this after the part of it that is in the file.
    static _edata: u8;
}

/// The addresses of the executable's code and static data.
#[inline]
pub(crate) fn image() -> Range<usize> {
    &raw const __executable_start as usize..&raw const _end as usize
}

/// The size of the executable's image, without what starts as zeros.
pub(crate) fn image_bytes() -> usize {
    &raw const _edata as usize - image().start
}

/// Asks for huge pages wherever `range` has room for one.
pub(crate) fn prefer_huge_pages(range: Range<usize>) {
    let start = range.start.next_multiple_of(HUGE_PAGE);
    let bytes = range.end.saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start as *mut _, bytes, libc::MADV_HUGEPAGE) };
}

/// The memory that the program has in use now, if the system tells.
pub(crate) fn resident_bytes() -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(sizes.split(' ').nth(1)?.parse::<usize>().ok()? * page_bytes())
}

pub(crate) fn private_bytes() -> Option<Private> {
    let facts = std::fs::read_to_string("/proc/self/status").ok()?;
    let field = |name| {
        let line = facts.lines().find_map(|line| line.strip_prefix(name))?;
        Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
    };
    // Unlike the peak of `getrusage`, this one starts afresh at `exec`.
    let (now, resident, peak) = (field("RssAnon:")?, field("VmRSS:")?, field("VmHWM:")?);
    Some(Private { now, peak: now + peak.saturating_sub(resident) })
}
