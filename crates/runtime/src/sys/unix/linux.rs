//! Linux.

pub(in crate::sys) mod clock;
mod exec;
pub(super) mod files;
pub(in crate::sys) mod hosts;
mod large_files;
pub(super) mod memory;
pub(in crate::sys) mod random;
pub(in crate::sys) mod socket;
mod spawner;

use std::cell::UnsafeCell;
use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub(super) use libc::daemon;

pub(super) use self::spawner::spawn;
use super::files::c_path;
use crate::sys::descriptor::Descriptor;
use crate::sys::environment::program_name;
use crate::sys::errno::counted;

/// The flag that opens a file only to hold a number.
pub(super) const ONLY_A_NAME: libc::c_int = libc::O_PATH;

/// What a signal's handler wakes a thread with.
pub(super) struct Alarm(UnsafeCell<MaybeUninit<libc::sem_t>>);

impl Alarm {
    pub(super) fn new() -> Option<&'static Alarm> {
        let alarm = Box::leak(Box::new(Alarm(UnsafeCell::new(MaybeUninit::uninit()))));
        // SAFETY: there is room for a semaphore, which never moves.
        unsafe { libc::sem_init(alarm.0.get().cast(), 0, 0) };
        Some(alarm)
    }

    pub(super) fn ring(&self) {
        // SAFETY: it has been initialised, and `sem_post` is safe in a handler.
        unsafe { libc::sem_post(self.0.get().cast()) };
    }

    /// It may also return without a ring.
    pub(super) fn wait(&self) {
        // SAFETY: it has been initialised.
        unsafe { libc::sem_wait(self.0.get().cast()) };
    }
}

/// A path that leads to the program's file, even if a shell has found that on the `PATH`.
pub(crate) fn program_path() -> OsString {
    let name = program_name();
    // SAFETY: it has no preconditions.
    let address = unsafe { libc::getauxval(libc::AT_EXECFN) };
    if address == 0 || name.as_bytes().contains(&b'/') {
        return name;
    }
    // SAFETY: the kernel has put a C string there.
    let executed = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(address as _) }.to_bytes()));
    // `erlcast run` calls a program by the name of its source.
    let is_source = !executed.ends_with(&name) && Path::new(&name).is_file();
    if is_source { name } else { executed.into() }
}

/// Whether the file system is mounted so that files can be written and run.
pub(super) fn allows_programs(folder: &Path) -> io::Result<bool> {
    let path = c_path(folder)?;
    // SAFETY: zeros are a `statvfs`, the path is a C string, and the pointer is to a local.
    let flags = unsafe {
        let mut facts: large_files::statvfs = std::mem::zeroed();
        if large_files::statvfs(path.as_ptr(), &raw mut facts) != 0 {
            return Err(io::Error::last_os_error());
        }
        facts.f_flag
    };
    Ok(flags & (libc::ST_NOEXEC | libc::ST_RDONLY) == 0)
}

/// A pipe holds a number of pages. Two neighbours together have more than a page of bytes, but
/// for the first and the last, so the unread bytes take at most twice their size.
pub(super) fn pipe_room(file: &Descriptor) -> usize {
    let mut unread: libc::c_int = 0;
    // SAFETY: the first request touches no memory, and the second writes one integer.
    let (capacity, page) = unsafe {
        let capacity = libc::fcntl(file.number(), libc::F_GETPIPE_SZ);
        if libc::ioctl(file.number(), libc::FIONREAD, &mut unread) != 0 {
            return 0;
        }
        (i64::from(capacity), libc::sysconf(libc::_SC_PAGESIZE) as i64)
    };
    let taken = if unread == 0 { 0 } else { 2 * (i64::from(unread) + page) };
    usize::try_from(capacity - taken).unwrap_or(0)
}

/// Reports one event of a descriptor, as soon as it is ready for one of the things asked for.
pub(super) fn watch_once(
    registry: &mio::Registry,
    descriptor: i32,
    token: usize,
    reads: bool,
    writes: bool,
) -> io::Result<()> {
    // mio has only edges, which would go on coming while nobody waits.
    let mut events = libc::EPOLLONESHOT;
    if reads {
        events |= libc::EPOLLIN | libc::EPOLLRDHUP;
    }
    if writes {
        events |= libc::EPOLLOUT;
    }
    let mut event = libc::epoll_event { events: events as u32, u64: token as u64 };
    let mut control = |operation| {
        let poll = registry.as_raw_fd();
        // SAFETY: the call reads one event, and checks the descriptors.
        counted(unsafe { libc::epoll_ctl(poll, operation, descriptor, &raw mut event) })
    };
    control(libc::EPOLL_CTL_MOD).or_else(|_| control(libc::EPOLL_CTL_ADD)).map(drop)
}
