//! Facts about the host, and about this program as one of its processes.

use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::SystemInformation::OSVERSIONINFOW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

use super::{TICKS_PER_SECOND, ticks};

/// The two parts of `os:type/0`.
pub(crate) const FAMILY: &str = "win32";
pub(crate) const OS: &str = "nt";

/// The name of the target.
pub(crate) fn architecture() -> String {
    format!("{}-pc-windows-gnu", std::env::consts::ARCH)
}

/// The most handles that a process may have open.
pub(crate) fn descriptor_limit() -> i64 {
    1 << 24
}

pub(crate) fn process_id() -> u32 {
    std::process::id()
}

/// The major and minor version, and the number of the build.
pub(crate) fn os_version() -> [u32; 3] {
    let size = size_of::<OSVERSIONINFOW>() as u32;
    let mut version = OSVERSIONINFOW { dwOSVersionInfoSize: size, ..Default::default() };
    // `GetVersionEx` would give the latest version that the program has declared to know.
    // SAFETY: it writes only the record, which says how large it is.
    unsafe { RtlGetVersion(&mut version) };
    [version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber]
}

/// The processor time that the program has spent outside the kernel.
pub(crate) fn user_milliseconds() -> u64 {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: it writes only the four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut start, &mut end, &mut kernel, &mut user) };
    (ticks(user) / (TICKS_PER_SECOND / 1000)) as u64
}
