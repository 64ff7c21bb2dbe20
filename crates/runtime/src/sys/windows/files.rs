//! The file system.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{
    FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file,
};
use std::os::windows::io::{AsRawHandle, BorrowedHandle, IntoRawHandle};
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, UNIX_EPOCH};

use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_DELETE_ON_CLOSE, FILE_FLAG_OPEN_REPARSE_POINT, FILE_FLAG_WRITE_THROUGH,
    FILE_TYPE_CHAR, FILE_TYPE_DISK, FILE_TYPE_PIPE, FILE_WRITE_ATTRIBUTES,
    GetFileInformationByHandle, GetFileType, GetShortPathNameW,
};

use super::descriptor::misuse;
use super::errno::{DENIED, IS_FOLDER, NOT_FOLDER, NOT_PERMITTED};
use super::{checked, environment, seconds, stdio};
use crate::sys::files::{Advice, FileKind, Info, Modes, errno, invalid, unsupported};
use crate::sys::random;

/// The extensions of the files that count as executable.
const PROGRAMS: [&str; 4] = ["exe", "com", "bat", "cmd"];
/// The most units of UTF-16 in a path.
const LONGEST_PATH: usize = 1 << 15;

pub(crate) fn path(bytes: Vec<u8>) -> PathBuf {
    environment::text(bytes).into()
}

/// `path` as `filename` writes it, and with each `..` undoing the name before it.
pub(crate) fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    with_slashes(&normal)
}

/// `path` with forward slashes, and its drive in lower case.
fn with_slashes(path: &Path) -> PathBuf {
    let slashed = |unit| if unit == u16::from(b'\\') { b'/'.into() } else { unit };
    let mut units: Vec<_> = path.as_os_str().encode_wide().map(slashed).collect();
    if let Some(letter) = drive(path) {
        units[0] = letter.to_ascii_lowercase().into();
    }
    OsString::from_wide(&units).into()
}

/// The letter that `path` starts with, in upper case.
fn drive(path: &Path) -> Option<u8> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    if let Prefix::Disk(letter) = prefix.kind() { Some(letter) } else { None }
}

pub(crate) fn without_drive(path: &Path) -> &Path {
    match path.to_str() {
        Some(text) if drive(path).is_some() => Path::new(&text["c:".len()..]),
        _ => path,
    }
}

/// The size of the name of a drive that a text ends in.
pub(crate) fn drive_at_end(text: &[u8]) -> usize {
    match text {
        [.., before, _, b':'] if before.is_ascii_alphanumeric() => 0,
        [.., letter, b':'] if letter.is_ascii_alphabetic() => "c:".len(),
        _ => 0,
    }
}

pub(crate) fn working_dir() -> io::Result<PathBuf> {
    Ok(with_slashes(&std::env::current_dir()?))
}

/// The current folder of a drive, where A is 1.
pub(crate) fn drive_working_dir(drive: u8) -> io::Result<PathBuf> {
    let letter = ('a'..='z').nth(usize::from(drive).wrapping_sub(1)).ok_or_else(invalid)?;
    let folder = std::path::absolute(format!("{letter}:"))?;
    if folder.is_dir() { Ok(with_slashes(&folder)) } else { Err(errno(DENIED)) }
}

/// The name of a file in the form with eight and three characters, if it has one.
pub(crate) fn short_name(path: &Path) -> io::Result<OsString> {
    let path: Vec<_> = std::path::absolute(path)?.as_os_str().encode_wide().chain([0]).collect();
    let mut short = vec![0; LONGEST_PATH];
    // SAFETY: the path ends with a zero, and there is room for that size.
    let size = unsafe { GetShortPathNameW(path.as_ptr(), short.as_mut_ptr(), LONGEST_PATH as u32) };
    checked(size as i32)?;
    let short = PathBuf::from(OsString::from_wide(short.get(..size as usize).ok_or_else(invalid)?));
    Ok(short.file_name().unwrap_or(short.as_os_str()).into())
}

/// Its device is the number of its drive, where A is 0, and the time of its last change is that of its
/// creation.
pub(crate) fn info(path: &Path, follows_links: bool) -> io::Result<Info> {
    let link_flag = if follows_links { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let opened = File::options()
        .access_mode(0)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | link_flag)
        .open(path);
    let mut info = match opened {
        Ok(file) => info_of(&file)?,
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(error),
        // Its folder still knows a file that nobody may open.
        Err(_) => {
            described(&if follows_links { path.metadata() } else { path.symlink_metadata() }?)
        }
    };
    if path
        .extension()
        .is_some_and(|extension| PROGRAMS.iter().any(|it| extension.eq_ignore_ascii_case(it)))
    {
        info.mode |= 0o111;
    }
    let letter = std::path::absolute(path).ok().and_then(|path| drive(&path));
    info.device = letter.map_or(0, |letter| (letter - b'A').into());
    Ok(info)
}

pub(in crate::sys) fn info_of(file: &File) -> io::Result<Info> {
    if file_type(file) != FILE_TYPE_DISK {
        let kind =
            if file_type(file) == FILE_TYPE_CHAR { FileKind::Device } else { FileKind::Other };
        return Ok(Info {
            kind,
            is_readable: true,
            is_writable: true,
            mode: 0o666,
            links: 1,
            ..Info::default()
        });
    }
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open, and the call writes only the facts.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) })?;
    Ok(Info { links: facts.nNumberOfLinks.into(), ..described(&file.metadata()?) })
}

fn described(data: &Metadata) -> Info {
    let (kind, kind_bits) = match data.file_type() {
        kind if kind.is_symlink() => (FileKind::Symlink, 0o120_000),
        kind if kind.is_dir() => (FileKind::Directory, 0o040_111),
        _ => (FileKind::Regular, 0o100_000),
    };
    let is_writable = !data.permissions().readonly();
    Info {
        size: data.len(),
        kind,
        is_readable: true,
        is_writable,
        accessed: seconds(data.last_access_time() as i64),
        modified: seconds(data.last_write_time() as i64),
        changed: seconds(data.creation_time() as i64),
        mode: kind_bits | if is_writable { 0o666 } else { 0o444 },
        links: 1,
        ..Info::default()
    }
}

fn file_type(file: &File) -> u32 {
    // SAFETY: the call checks the handle.
    unsafe { GetFileType(file.as_raw_handle()) }
}

/// A socket counts as one.
pub(super) fn is_pipe(file: &File) -> bool {
    file_type(file) == FILE_TYPE_PIPE
}

pub(in crate::sys) fn entries(folder: &Path) -> io::Result<fs::ReadDir> {
    // The search is for `folder\*`, which may be reported as a path that does not exist.
    fs::read_dir(folder).map_err(|error| if folder.is_file() { errno(NOT_FOLDER) } else { error })
}

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    Ok(with_slashes(&fs::read_link(path)?))
}

pub(crate) fn delete_dir(path: &Path) -> io::Result<()> {
    fs::remove_dir(path)
}

pub(crate) fn delete_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| {
        match path.symlink_metadata().map(|data| data.file_type()) {
            Ok(kind) if kind.is_symlink_dir() => fs::remove_dir(path),
            Ok(kind) if kind.is_dir() => Err(errno(NOT_PERMITTED)),
            _ => Err(error),
        }
    })
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_folder = |path: &Path| path.symlink_metadata().map(|data| data.is_dir());
    match (is_folder(from)?, is_folder(to).ok()) {
        (true, Some(false)) => Err(errno(NOT_FOLDER)),
        (false, Some(true)) => Err(errno(IS_FOLDER)),
        // Not every file system replaces an empty folder by itself.
        (true, Some(true)) => {
            fs::rename(from, to).or_else(|_| fs::remove_dir(to).and_then(|()| fs::rename(from, to)))
        }
        _ => fs::rename(from, to),
    }
}

pub(crate) fn make_soft_link(existing: &Path, new: &Path) -> io::Result<()> {
    // The system follows only a link that has backslashes, and that knows what it leads to.
    let existing: PathBuf = existing.components().collect();
    let is_folder = new.parent().unwrap_or(new).join(&existing).is_dir();
    if is_folder { symlink_dir(existing, new) } else { symlink_file(existing, new) }
}

/// Only the owner's permission to write counts.
pub(crate) fn set_permissions(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

/// Every file has the user and the group 0, which `file:write_file_info/2` sets again.
pub(crate) fn set_owner(path: &Path, user: Option<u32>, group: Option<u32>) -> io::Result<()> {
    path.metadata()?;
    if user.unwrap_or(0) == 0 && group.unwrap_or(0) == 0 { Ok(()) } else { Err(unsupported()) }
}

pub(crate) fn set_times(path: &Path, accessed: i64, modified: i64) -> io::Result<()> {
    let time = |seconds: i64| {
        let distance = Duration::from_secs(seconds.unsigned_abs());
        if seconds < 0 {
            UNIX_EPOCH.checked_sub(distance)
        } else {
            UNIX_EPOCH.checked_add(distance)
        }
        .ok_or_else(invalid)
    };
    let times = FileTimes::new().set_accessed(time(accessed)?).set_modified(time(modified)?);
    let mut options = File::options();
    options.access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.open(path)?.set_times(times)
}

pub(in crate::sys) fn open(path: &Path, modes: &Modes) -> io::Result<File> {
    let (mut options, writes) = (File::options(), modes.writes() && !modes.directory);
    options.read(modes.read || !writes).write(writes);
    if writes {
        options.append(modes.append).create(true).create_new(modes.exclusive);
        options.truncate(!modes.read && !modes.append);
        options.custom_flags(if modes.sync { FILE_FLAG_WRITE_THROUGH } else { 0 });
    } else {
        options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    }
    match options.open(path) {
        Err(_) if writes && path.is_dir() => Err(errno(IS_FOLDER)),
        Ok(_) if modes.directory && !path.is_dir() => Err(errno(NOT_FOLDER)),
        opened => opened,
    }
}

/// A copy of the standard stream with this number.
pub(in crate::sys) fn duplicate(number: i32) -> io::Result<File> {
    // SAFETY: a standard stream stays open.
    Ok(unsafe { BorrowedHandle::borrow_raw(stdio::handle(number)?) }.try_clone_to_owned()?.into())
}

/// A file that goes when it is closed.
pub(in crate::sys) fn anonymous() -> io::Result<File> {
    let name = format!("erlcast-{}-{:x}", std::process::id(), random::seed());
    let mut options = File::options();
    options.read(true).write(true).create_new(true).share_mode(0);
    options.attributes(FILE_ATTRIBUTE_TEMPORARY).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(std::env::temp_dir().join(name))
}

pub(in crate::sys) fn number(file: &File) -> i32 {
    file.as_raw_handle() as i32
}

pub(in crate::sys) fn close(file: File) -> io::Result<()> {
    // SAFETY: the handle is ours.
    checked(unsafe { CloseHandle(file.into_raw_handle()) })
}

/// The error of a read or a write, which is denied if the file was not opened for it.
pub(in crate::sys) fn transfer_error(error: io::Error) -> io::Error {
    if error.raw_os_error() == Some(DENIED) { misuse() } else { error }
}

pub(in crate::sys) fn read_at(file: &File, room: &mut [u8], at: u64) -> io::Result<usize> {
    keeping_position(file, || file.seek_read(room, at))
}

pub(in crate::sys) fn write_all_at(file: &File, mut bytes: &[u8], mut at: u64) -> io::Result<()> {
    keeping_position(file, || {
        while !bytes.is_empty() {
            let count = file.seek_write(bytes, at)?;
            if count == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            (bytes, at) = (&bytes[count..], at + count as u64);
        }
        Ok(())
    })
}

fn keeping_position<T>(mut file: &File, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let position = file.stream_position()?;
    let result = work();
    file.seek(SeekFrom::Start(position)).and(result)
}

/// No read is sure not to wait.
pub(in crate::sys) fn read_cached(_: &File, _: &mut Vec<u8>, _: Option<u64>, _: usize) {}

pub(in crate::sys) fn allocate(_: &File, _: u64, _: u64) -> io::Result<()> {
    Err(unsupported())
}

/// Advice that is not taken is no error.
pub(in crate::sys) fn advise(_: &File, _: u64, _: u64, _: Advice) -> io::Result<()> {
    Ok(())
}
