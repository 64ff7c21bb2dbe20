//! Folders and files that other users cannot get at. What is in them ends up in executables, or
//! is run.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

/// Makes a folder that only this user can enter, or checks that no other can write to it.
#[cfg(unix)]
pub fn create_folder(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    // SAFETY: `geteuid` has no preconditions.
    if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write to it; set ERLCAST_CACHE"));
    }
    Ok(())
}

/// Makes a folder.
#[cfg(not(unix))]
pub fn create_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// A new folder in `parent` that only this user can enter, whatever the umask.
pub fn temporary_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    // The error would have the name that was tried, which means nothing to the user.
    builder.prefix("erlcast-").tempdir_in(parent).map_err(|error| error.kind().into())
}

/// A new file in `folder` that holds `parts`, and has the permissions `mode` less the umask. Its
/// errors leave out its name, which would mean nothing to the user.
pub fn staged_file(folder: &Path, mode: u32, parts: &[&[u8]]) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file =
        tempfile::Builder::new().prefix(".erlcast").make_in(folder, |it| options.open(it))?;
    parts.iter().try_for_each(|part| io::Write::write_all(file.as_file_mut(), part))?;
    Ok(file)
}

/// Whether `file`, which is open for writing, has no other name and is open nowhere else, so that
/// a change to it reaches nobody. It must be in a private folder.
#[cfg(target_os = "linux")]
pub fn is_unshared(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    // The system grants this lease only to the one holder of a file. Whoever opened the file while
    // it lasts would cause a signal, which is why nobody else must be able to find it.
    // SAFETY: the descriptor is open, and the call takes no pointer.
    let lease = |kind: i32| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, kind) == 0 };
    file.metadata().is_ok_and(|it| it.nlink() == 1) && lease(libc::F_WRLCK) && lease(libc::F_UNLCK)
}

/// Whether a change to `file` reaches nobody, which this system cannot tell.
#[cfg(not(target_os = "linux"))]
pub fn is_unshared(_: &File) -> bool {
    false
}
