//! Writing what the user asked for.

mod spare;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use erlcast_db::{Database, Db};
use erlcast_project::private;
use erlcast_project::system::openable;
use rustc_hash::FxHashSet;

pub(super) use self::spare::{Output, Sink};
use crate::Error;

/// The endings of the files that people write, and that an executable is never meant to replace.
const SOURCES: [&str; 6] = ["erl", "hrl", "xrl", "yrl", "escript", "config"];

/// Replaces the file that `path` leads to in one step, so that a failed build leaves the old one
/// whole. It refuses to replace a file that `db` has read, or any source by an executable.
pub fn write_output(
    db: &Database,
    path: &Path,
    bytes: &[u8],
    executable: bool,
) -> Result<(), Error> {
    let existing = replaceable_file(db, path, executable)?;
    if let Some(existing) = &existing {
        if executable && renew(existing, bytes).is_some() {
            return Ok(());
        }
    } else if path.exists() {
        // Renaming onto a device or a pipe, or onto a link such as `/dev/stdout`, would remove it.
        return fs::write(path, bytes).map_err(Error::io("write", path));
    }
    let target = existing.as_deref().unwrap_or(path);
    let folder = openable(target.parent().unwrap_or(target));
    private::staged_file(folder, if executable { 0o777 } else { 0o666 }, &[bytes])
        .and_then(|file| Ok(file.into_temp_path().persist(target)?))
        .map_err(Error::io("write", path))
}

/// The file that `path` leads to, if it leads to one. It fails if that must not be replaced.
fn replaceable_file(
    db: &Database,
    path: &Path,
    by_executable: bool,
) -> Result<Option<PathBuf>, Error> {
    let Some(existing) = path.canonicalize().ok().filter(|it| it.is_file()) else {
        return Ok(None);
    };
    let is_source = existing.extension().is_some_and(|it| SOURCES.iter().any(|end| it == *end));
    // To follow a path takes a system call for each of its parts, and its size takes one.
    let size = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
    let existing_size = size(&existing);
    let is_existing = |path: &Path| {
        size(path) == existing_size && path.canonicalize().is_ok_and(|it| it == existing)
    };
    let read = db.watched();
    let is_read = read.iter().any(|path| is_existing(path));
    let read: FxHashSet<_> = read.iter().collect();
    let mut unread = db.project().inputs(db).iter().filter(|path| !read.contains(path));
    if is_read || unread.any(|path| is_existing(path)) || (is_source && by_executable) {
        return Err(Error::Input(format!(
            "the output would replace the source `{}`: name another with `-o`",
            path.display()
        )));
    }
    Ok(Some(existing))
}

/// Marks the executable at `path` as new if it has `bytes`, which is quicker than writing them.
fn renew(path: &Path, bytes: &[u8]) -> Option<()> {
    let mut file = fs::File::open(path).ok()?;
    let metadata = file.metadata().ok().filter(|it| it.len() == bytes.len() as u64)?;
    #[cfg(unix)]
    (std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0).then_some(())?;
    let mut buffer = vec![0; 1 << 16];
    for part in bytes.chunks(buffer.len()) {
        let read = &mut buffer[..part.len()];
        file.read_exact(read).ok().filter(|()| read == part)?;
    }
    file.set_modified(SystemTime::now()).ok()
}
