//! Writes the expression for `FILES`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("Cargo sets it"));
    // Left to itself, Cargo would not notice that a file is gone.
    println!("cargo::rerun-if-changed=.");
    let mut rows = String::new();
    list(&folder("CARGO_MANIFEST_DIR"), &mut rows)?;
    fs::write(folder("OUT_DIR").join("files.rs"), format!("&[\n{rows}]"))
}

fn list(folder: &Path, rows: &mut String) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            list(&path, rows)?;
        } else if path.extension().is_some_and(|ending| ending == "erl" || ending == "hrl") {
            let name = path.file_name().expect("a listed file has a name");
            rows.push_str(&format!("({name:?}, include_bytes!({path:?})),\n"));
        }
    }
    Ok(())
}
