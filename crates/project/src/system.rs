//! Looking around on this machine: in folders, on the `PATH` and in the user's home.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The current folder is the empty path, so that its files are not called `./NAME` in messages.
pub fn openable(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// The names in a folder, sorted. A folder that cannot be read has none.
pub fn entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(openable(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// Each program of this name on the `PATH`.
pub fn programs(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(name)).filter(|path| path.is_file())
}

/// The folder that an XDG `variable` names, or else `fallback` in the user's home.
pub fn user_folder(variable: &str, fallback: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(fallback)))
}
