//! Writing what the user asked for.

use std::io::Write;
use std::path::Path;

use crate::cache::with_mode;
use crate::{Database, Db, Error};

/// Replaces the file at `path` in one step, so that a failed build leaves the old one whole. It
/// refuses to replace a file that `db` has read.
pub fn write_output(
    db: &Database,
    path: &Path,
    bytes: &[u8],
    executable: bool,
) -> Result<(), Error> {
    if let Ok(existing) = path.canonicalize() {
        let mut read = db.watched();
        read.extend(db.project().inputs(db).iter().cloned());
        if read.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
            let path = path.display();
            return Err(Error::Input(format!("the output would replace the input `{path}`")));
        }
        // Renaming onto a device or a pipe would remove it.
        if !existing.is_file() {
            return std::fs::write(path, bytes).map_err(Error::io("write", path));
        }
    }
    let write = || {
        let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
        // The error for a temporary file would name that, and not the output.
        std::fs::metadata(&folder)?;
        let mode = if executable { 0o777 } else { 0o666 };
        let mut file = with_mode(mode).prefix(".erlcast").tempfile_in(folder)?;
        file.write_all(bytes)?;
        Ok(file.into_temp_path().persist(path)?)
    };
    write().map_err(Error::io("write", path))
}
