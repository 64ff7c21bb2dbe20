//! The file system, with the errors that OTP reports. Any of this may wait for a disk.

mod open;
mod ram;

use std::ffi::{CString, OsString};
use std::fs::{self, Metadata};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

pub(crate) use self::open::{Advice, File, Modes};

/// What is known of a file. Times are seconds since 1970.
#[derive(Default)]
pub(crate) struct Info {
    pub(crate) size: u64,
    pub(crate) kind: FileKind,
    pub(crate) is_readable: bool,
    pub(crate) is_writable: bool,
    pub(crate) accessed: i64,
    pub(crate) modified: i64,
    pub(crate) changed: i64,
    pub(crate) mode: u32,
    pub(crate) links: u64,
    pub(crate) device: u64,
    /// The device that it stands for, if it is one.
    pub(crate) special_device: u64,
    pub(crate) inode: u64,
    pub(crate) user: u32,
    pub(crate) group: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FileKind {
    Regular,
    Directory,
    Symlink,
    Device,
    #[default]
    Other,
}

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

/// The error `einval`.
pub(crate) fn invalid() -> io::Error {
    errno(libc::EINVAL)
}

/// The error `enotsup`.
pub(crate) fn unsupported() -> io::Error {
    errno(libc::ENOTSUP)
}

pub(crate) fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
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

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path)
}

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    fs::read_link(path)
}

pub(crate) fn list_dir(path: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect()
}

pub(crate) fn make_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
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

pub(crate) fn make_hard_link(existing: &Path, new: &Path) -> io::Result<()> {
    fs::hard_link(existing, new)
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

/// `path` from the root, with its `..` and its links as they are.
pub(crate) fn absolute(path: &Path) -> io::Result<PathBuf> {
    if path.is_absolute() { Ok(path.into()) } else { Ok(working_dir()?.join(path)) }
}

pub(crate) fn set_working_dir(path: &Path) -> io::Result<()> {
    env::set_current_dir(path)
}

fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| invalid())
}

fn errno(code: i32) -> io::Error {
    io::Error::from_raw_os_error(code)
}

/// Gives the code that OTP reports in place of the system's.
fn replace(error: io::Error, system: i32, reported: i32) -> io::Error {
    if error.raw_os_error() == Some(system) { errno(reported) } else { error }
}

/// The result of a C function that fails by returning a negative number.
fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
