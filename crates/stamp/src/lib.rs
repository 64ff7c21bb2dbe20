//! Hashes of erlcast's own sources, which its build scripts put into the keys of the cache, so that
//! a changed compiler never takes the results of an earlier one.
//!
//! In the repository a stamp covers the code of some crates. A published crate has no neighbours to
//! read, and needs none: it depends on exact versions of them, so the version stands for their code.
//!
//! ```
//! use std::path::Path;
//!
//! let outside = erlcast_stamp::sources(Path::new("/nowhere/db"), &["syntax"], |_| true);
//! assert_eq!(outside, erlcast_stamp::hash(env!("CARGO_PKG_VERSION")));
//! ```

#![forbid(unsafe_code)]

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// The folder of all crates, if the one in `package` lies in the repository.
pub fn crates_folder(package: &Path) -> Option<&Path> {
    // Cargo keeps the manifest that was written by hand under this name in a package.
    let is_packaged = package.join("Cargo.toml.orig").exists();
    package.parent().filter(|crates| !is_packaged && crates.join("stamp/Cargo.toml").is_file())
}

/// Hashes the `wanted` files of the crates `names`, without their tests and comment lines, for the
/// build script of the crate in `package`. It tells Cargo to run that again when they change.
pub fn sources(package: &Path, names: &[&str], wanted: impl Fn(&Path) -> bool) -> u64 {
    println!("cargo::rerun-if-changed=build.rs");
    let Some(crates) = crates_folder(package) else { return hash(env!("CARGO_PKG_VERSION")) };
    for name in names {
        println!("cargo::rerun-if-changed={}", crates.join(name).join("src").display());
    }
    code(crates, names, wanted)
}

/// The same hash outside a build script, from the folder of all `crates`.
pub fn code(crates: &Path, names: &[&str], wanted: impl Fn(&Path) -> bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    for name in names {
        let folder = crates.join(name).join("src");
        assert!(folder.is_dir(), "there is no crate `{name}`");
        for path in files(&folder) {
            let relative = path.strip_prefix(crates).expect("the file was found there");
            let is_test = relative.iter().any(|part| part == "tests" || part == "tests.rs");
            if is_test || !wanted(relative) {
                continue;
            }
            let bytes = fs::read(&path).expect("cannot read a source file");
            let text = String::from_utf8_lossy(&bytes);
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            code.for_each(|line| line.hash(&mut hasher));
        }
    }
    hasher.finish()
}

/// The hash of any value.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Gives the crate that is being built `hash` as `env!("ERLCAST_NAME_HASH")`.
pub fn define(name: &str, hash: u64) {
    println!("cargo::rustc-env=ERLCAST_{name}_HASH={hash:016x}");
}

/// The files in and below `folder`, sorted.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .collect()
}
