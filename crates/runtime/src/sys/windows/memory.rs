//! The executable's image, and pages that do not come from the allocator.

use std::ops::Range;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESERVE, MEM_RESET, PAGE_READWRITE, VirtualAlloc,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::sys::memory::Private;

/// Where the first header has the offset of the second, and where that has the size of the image.
const SECOND_HEADER: usize = 0x3c;
const IMAGE_SIZE: usize = 0x50;

unsafe extern "C" {
    /// The linker puts this at the executable's headers.
    static __ImageBase: u8;
}

/// The addresses of the executable's code and static data.
#[inline]
pub(crate) fn image() -> Range<usize> {
    let start = &raw const __ImageBase as usize;
    // SAFETY: the headers are mapped, and have a number of 32 bits at both places.
    let field =
        |offset: usize| unsafe { ((start + offset) as *const u32).read_unaligned() } as usize;
    start..start + field(field(SECOND_HEADER) + IMAGE_SIZE)
}

pub(crate) fn image_bytes() -> usize {
    image().len()
}

pub(crate) fn page_bytes() -> usize {
    4096
}

/// The start of `bytes` addresses that stay reserved for good. They cost nothing until [`commit`].
pub(crate) fn reserve(bytes: usize) -> Option<usize> {
    // SAFETY: a new reservation affects no other memory.
    let start = unsafe { VirtualAlloc(std::ptr::null(), bytes, MEM_RESERVE, PAGE_READWRITE) };
    (!start.is_null()).then_some(start as usize)
}

/// Makes addresses from [`reserve`] fit for use, and tells whether there is memory for them.
pub(crate) fn commit(range: Range<usize>) -> bool {
    // SAFETY: pages that are committed already keep what they hold.
    !unsafe { VirtualAlloc(range.start as *const _, range.len(), MEM_COMMIT, PAGE_READWRITE) }
        .is_null()
}

/// Gives whole pages back to the system. They may hold anything afterwards.
///
/// # Safety
/// The pages came from [`reserve`], and nothing needs what they hold.
pub(crate) unsafe fn discard(pages: Range<usize>) {
    // They stay committed, since a read of the literal before them may run over.
    // SAFETY: as the caller promises.
    unsafe { VirtualAlloc(pages.start as *const _, pages.len(), MEM_RESET, PAGE_READWRITE) };
}

/// Huge pages take a privilege here.
pub(crate) fn prefer_huge_pages(_: Range<usize>) {}

fn counters() -> Option<PROCESS_MEMORY_COUNTERS> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: there is room for that size.
    (unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) } != 0)
        .then_some(counters)
}

/// The memory that the program has in use now, if the system tells.
pub(crate) fn resident_bytes() -> Option<usize> {
    Some(counters()?.WorkingSetSize)
}

pub(crate) fn private_bytes() -> Option<Private> {
    counters()
        .map(|counters| Private { now: counters.PagefileUsage, peak: counters.PeakPagefileUsage })
}

/// The most memory that the program has ever had in use.
pub(crate) fn peak_resident_bytes() -> usize {
    counters().map_or(0, |counters| counters.PeakWorkingSetSize)
}
