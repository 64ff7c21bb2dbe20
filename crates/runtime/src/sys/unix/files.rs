//! The file system.

use std::ffi::{CString, OsString};
use std::fs::{self, Metadata, OpenOptions};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::{env, io};

pub(in crate::sys) use super::kernel::files::{advise, allocate, anonymous, read_cached};
use crate::sys::files::{FileKind, Info, Modes, errno, invalid, unsupported};

impl Info {
    /// Its access is that of the file's owner.
    fn new(data: &Metadata) -> Info {
        let kind = match data.file_type() {
            kind if kind.is_file() => FileKind::Regular,
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_symlink() => FileKind::Symlink,
            kind if kind.is_char_device() || kind.is_block_device() => FileKind::Device,
            _ => FileKind::Other,
        };
        Info {
            size: data.size(),
            kind,
            is_readable: data.mode() & 0o400 != 0,
            is_writable: data.mode() & 0o200 != 0,
            accessed: data.atime(),
            modified: data.mtime(),
            changed: data.ctime(),
            mode: data.mode(),
            links: data.nlink(),
            device: data.dev(),
            special_device: data.rdev(),
            inode: data.ino(),
            user: data.uid(),
            group: data.gid(),
        }
    }
}

pub(crate) fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// `path` with single slashes, and with each `..` undoing the name before it.
pub(crate) fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// Only Windows has drives.
#[inline]
pub(crate) fn without_drive(path: &Path) -> &Path {
    path
}

/// The size of the name of a drive that a text ends in.
#[inline]
pub(crate) fn drive_at_end(_: &[u8]) -> usize {
    0
}

pub(crate) fn drive_working_dir(_: u8) -> io::Result<PathBuf> {
    Err(unsupported())
}

pub(crate) fn short_name(_: &Path) -> io::Result<OsString> {
    Err(unsupported())
}

/// Its access is this program's.
pub(crate) fn info(path: &Path, follows_links: bool) -> io::Result<Info> {
    let data = if follows_links { fs::metadata(path)? } else { fs::symlink_metadata(path)? };
    let path = c_path(path)?;
    // SAFETY: the path is a C string.
    let allows = |mode| unsafe { libc::access(path.as_ptr(), mode) } == 0;
    Ok(Info {
        is_readable: allows(libc::R_OK),
        is_writable: allows(libc::W_OK),
        ..Info::new(&data)
    })
}

pub(in crate::sys) fn entries(folder: &Path) -> io::Result<fs::ReadDir> {
    fs::read_dir(folder)
}

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    fs::read_link(path)
}

pub(crate) fn delete_dir(path: &Path) -> io::Result<()> {
    fs::remove_dir(path).map_err(|error| replace(error, libc::ENOTEMPTY, libc::EEXIST))
}

pub(crate) fn delete_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).map_err(|error| replace(error, libc::EISDIR, libc::EPERM))
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    if from.as_os_str() == "/" {
        return Err(invalid());
    }
    fs::rename(from, to).map_err(|error| replace(error, libc::ENOTEMPTY, libc::EEXIST))
}

pub(crate) fn make_soft_link(existing: &Path, new: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(existing, new)
}

pub(crate) fn set_permissions(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

pub(crate) fn set_owner(path: &Path, user: Option<u32>, group: Option<u32>) -> io::Result<()> {
    std::os::unix::fs::chown(path, user, group)
}

pub(crate) fn set_times(path: &Path, accessed: i64, modified: i64) -> io::Result<()> {
    let time = |seconds: i64| i128::from(seconds).try_into().map_err(|_| invalid());
    let times = libc::utimbuf { actime: time(accessed)?, modtime: time(modified)? };
    let path = c_path(path)?;
    // SAFETY: the path is a C string, and the times outlive the call.
    checked(unsafe { libc::utime(path.as_ptr(), &times) }).map(drop)
}

pub(crate) fn working_dir() -> io::Result<PathBuf> {
    env::current_dir()
}

pub(in crate::sys) fn open(path: &Path, modes: &Modes) -> io::Result<fs::File> {
    let writes = modes.writes();
    let flags = [
        (writes, libc::O_CREAT),
        (writes && !modes.read && !modes.append, libc::O_TRUNC),
        (modes.append, libc::O_APPEND),
        (modes.exclusive, libc::O_EXCL),
        (modes.sync, libc::O_SYNC),
    ];
    let flags = flags.iter().filter(|(is_set, _)| *is_set).fold(0, |all, (_, flag)| all | flag);
    let mut options = OpenOptions::new();
    if modes.directory {
        options.read(true).custom_flags(libc::O_DIRECTORY);
    } else {
        options.read(modes.read || !writes).write(writes).custom_flags(flags);
    }
    options.open(path)
}

pub(in crate::sys) fn duplicate(descriptor: i32) -> io::Result<fs::File> {
    // SAFETY: duplicating a descriptor touches no memory, and fails if there is none.
    let copy = checked(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) })?;
    // SAFETY: the copy is new, so nothing else owns it.
    Ok(unsafe { fs::File::from_raw_fd(copy) })
}

pub(in crate::sys) fn number(file: &fs::File) -> i32 {
    file.as_raw_fd()
}

pub(in crate::sys) fn close(file: fs::File) -> io::Result<()> {
    // SAFETY: the descriptor is ours.
    checked(unsafe { libc::close(file.into_raw_fd()) }).map(drop)
}

pub(in crate::sys) fn info_of(file: &fs::File) -> io::Result<Info> {
    Ok(Info::new(&file.metadata()?))
}

/// The error of a read or a write.
#[inline]
pub(in crate::sys) fn transfer_error(error: io::Error) -> io::Error {
    error
}

pub(in crate::sys) fn read_at(file: &fs::File, room: &mut [u8], at: u64) -> io::Result<usize> {
    file.read_at(room, at)
}

pub(in crate::sys) fn write_all_at(file: &fs::File, bytes: &[u8], at: u64) -> io::Result<()> {
    file.write_all_at(bytes, at)
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| invalid())
}

/// Gives the code that OTP reports in place of the system's.
fn replace(error: io::Error, system: i32, reported: i32) -> io::Error {
    if error.raw_os_error() == Some(system) { errno(reported) } else { error }
}

/// The result of a C function that fails by returning a negative number.
pub(super) fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
