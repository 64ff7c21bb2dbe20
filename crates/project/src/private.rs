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
