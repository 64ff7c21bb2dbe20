//! The file system, with the errors that OTP reports. Any of this may wait for a disk.

mod open;
mod ram;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub(crate) use self::open::{Advice, File, Modes};
use super::os::errno::{INVALID, UNSUPPORTED};
pub(crate) use super::os::files::{
    delete_dir, delete_file, drive_at_end, drive_working_dir, info, make_soft_link, normal, path,
    read_link, rename, set_owner, set_permissions, set_times, short_name, without_drive,
    working_dir,
};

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

/// The error `einval`.
pub(crate) fn invalid() -> io::Error {
    errno(INVALID)
}

/// The error `enotsup`.
pub(crate) fn unsupported() -> io::Error {
    errno(UNSUPPORTED)
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path)
}

pub(crate) fn list_dir(path: &Path) -> io::Result<Vec<OsString>> {
    super::os::files::entries(path)?.map(|entry| Ok(entry?.file_name())).collect()
}

pub(crate) fn make_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub(crate) fn make_hard_link(existing: &Path, new: &Path) -> io::Result<()> {
    fs::hard_link(existing, new)
}

/// `path` from the root, with its `..` and its links as they are.
pub(crate) fn absolute(path: &Path) -> io::Result<PathBuf> {
    if path.is_absolute() { Ok(path.into()) } else { Ok(working_dir()?.join(path)) }
}

pub(crate) fn set_working_dir(path: &Path) -> io::Result<()> {
    env::set_current_dir(path)
}

pub(super) fn errno(code: i32) -> io::Error {
    io::Error::from_raw_os_error(code)
}
