//! Facts about the host, and about this program as one of its processes.

use std::ffi::{CStr, c_char};

/// The two parts of `os:type/0`.
pub(crate) const FAMILY: &str = "unix";
pub(crate) const OS: &str = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };

/// The processor, as the first part of a target's name.
const ARCH: &str = if cfg!(target_arch = "x86") {
    "i686"
} else if cfg!(target_arch = "arm") {
    "armv7"
} else {
    std::env::consts::ARCH
};

/// The C library, as the last part of a target's name.
const C_LIBRARY: &str = if cfg!(target_env = "musl") {
    "musl"
} else if cfg!(target_arch = "arm") {
    "gnueabihf"
} else {
    "gnu"
};

/// The name of the target.
pub(crate) fn architecture() -> String {
    if cfg!(target_os = "macos") {
        return format!("{ARCH}-apple-{OS}");
    }
    format!("{ARCH}-unknown-{OS}-{C_LIBRARY}")
}

/// The most descriptors that the program may have open.
pub(crate) fn descriptor_limit() -> i64 {
    // SAFETY: it touches no memory.
    i128::from(unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }) as i64
}

pub(crate) fn process_id() -> u32 {
    std::process::id()
}

/// The first three numbers in the kernel's release.
pub(crate) fn os_version() -> [u32; 3] {
    // SAFETY: zeros are a `utsname`, and its fields stay C strings whether or not the call fails.
    let release = unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        CStr::from_ptr(names.release.as_ptr().cast::<c_char>()).to_string_lossy().into_owned()
    };
    let mut parts = release.split(|it: char| !it.is_ascii_digit());
    [(); 3].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
}

/// The processor time that the program has spent outside the kernel.
pub(crate) fn user_milliseconds() -> u64 {
    // SAFETY: zeros are a `rusage`, and the pointer is to a local.
    let time = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_utime
    };
    time.tv_sec as u64 * 1000 + time.tv_usec as u64 / 1000
}
