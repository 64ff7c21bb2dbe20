//! The address space: the executable's image, and pages that do not come from the allocator.

use std::ops::Range;

unsafe extern "C" {
    /// The linker puts these two around the executable's image.
    static __executable_start: u8;
    static _end: u8;
    /// And this after the part of it that is in the file.
    static _edata: u8;
}

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// The addresses of the executable's code and static data.
#[inline]
pub(crate) fn image() -> Range<usize> {
    &raw const __executable_start as usize..&raw const _end as usize
}

/// The size of the executable's image, without what starts as zeros.
pub(crate) fn image_bytes() -> usize {
    &raw const _edata as usize - image().start
}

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

/// Gives whole pages back to the system. They read as zeros afterwards.
///
/// # Safety
/// The pages came from [`reserve`], and nothing needs what they hold.
pub(crate) unsafe fn discard(pages: Range<usize>) {
    // SAFETY: as the caller promises.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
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

/// The part of that which belongs to no file.
#[derive(Default)]
pub(crate) struct Private {
    pub(crate) now: usize,
    /// At least this much was there at one time.
    pub(crate) peak: usize,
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

/// The most that it has ever had in use.
pub(crate) fn peak_resident_bytes() -> usize {
    // SAFETY: zeros are a `rusage`, and the pointer is to a local.
    let kilobytes = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss
    };
    (kilobytes as usize).saturating_mul(1024)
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
