//! Holding the code to its layers: which crate may import which, and the same for the folders of
//! the runtime.

mod paths;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

use self::paths::paths;
use crate::shell::{Result, about, list, sources, workspace};

/// What each crate may import, besides what those may.
const CRATES: &[(&str, &[&str])] = &[
    ("abi", &[]),
    ("term", &[]),
    ("frames", &[]),
    ("stamp", &[]),
    ("shipped", &[]),
    ("target", &["abi"]),
    ("recipe", &["target", "stamp"]),
    ("syntax", &["term"]),
    ("sema", &["syntax"]),
    ("ir", &["abi", "term"]),
    ("lower", &["sema", "ir"]),
    ("opt", &["ir"]),
    ("framing", &["ir", "frames"]),
    ("codegen", &["framing", "target"]),
    ("project", &["syntax", "target"]),
    ("db", &["lower", "opt", "framing", "project", "shipped", "stamp"]),
    ("driver", &["db", "codegen", "recipe"]),
    ("ide", &["db"]),
    ("runtime", &["abi"]),
];

/// The heavy dependencies, each with the only crates that may have it.
const CONFINED: &[(&str, &[&str])] =
    &[("inkwell", &["codegen"]), ("salsa", &["db", "driver", "ide"]), ("clap", &[])];

/// The same for the runtime's layers. Its other modules are the top, which may import anything.
const LAYERS: &[(&str, &[&str])] = &[
    ("sys", &[]),
    ("heap", &["sys"]),
    ("vm", &["heap"]),
    ("bytecode", &["vm"]),
    ("io", &["vm"]),
    ("natives", &["bytecode", "io"]),
];

/// The paths that lead to the operating system.
const SYSTEM: &[&str] =
    &["libc", "mio", "socket2", "std::fs", "std::os", "std::net", "std::env", "std::process"];

pub(crate) fn tidy() -> Result {
    let mut faults = Vec::new();
    let read = |path: &Path| fs::read_to_string(path).map_err(about(path));
    let crates = workspace().join("crates");
    for folder in list(&crates)?.into_iter().chain([crates.join("runtime/erlang")]) {
        let manifest = folder.join("Cargo.toml");
        if manifest.is_file() {
            faults.extend(check_manifest(&read(&manifest)?));
        }
    }

    let root = crates.join("runtime/src");
    let files = sources(&root, "rs")?;
    let mut top = Vec::new();
    for path in list(&root)? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if !LAYERS.iter().any(|(layer, _)| *layer == name) {
            top.push(name);
        }
    }
    for file in &files {
        let relative = file.strip_prefix(&root).unwrap_or(file);
        let found = check_runtime_file(relative, &read(file)?, &top)?;
        faults.extend(found.iter().map(|fault| format!("crates/runtime/src/{fault}")));
    }

    faults.iter().for_each(|fault| eprintln!("{fault}"));
    match faults.len() {
        0 => Ok(()),
        count => Err(format!("{count} imports break the layers that xtask/src/tidy.rs lists")),
    }
}

/// Whether `arrows` lead from `from` to `to`.
fn may_import(arrows: &[(&str, &[&str])], from: &str, to: &str) -> bool {
    let next = arrows.iter().filter(|(name, _)| *name == from).flat_map(|(_, next)| *next);
    from == to || next.into_iter().any(|next| may_import(arrows, next, to))
}

/// What is wrong with the dependencies of a crate. Its tests may use any crate.
fn check_manifest(manifest: &str) -> Vec<String> {
    let name = manifest.lines().find_map(|line| line.strip_prefix("name = \"erlcast-"));
    let name = name.unwrap_or_default().trim_end_matches('"');
    if !CRATES.iter().any(|(known, _)| *known == name) {
        return vec![format!("the crate `{name}` has no place among the layers")];
    }

    let mut faults = Vec::new();
    let mut section = "";
    for line in manifest.lines() {
        if line.starts_with('[') {
            section = line.trim_matches(['[', ']']);
        }
        // Nothing is compiled under `cfg(any())`.
        if section.contains("dev-dependencies") || section.contains("cfg(any())") {
            continue;
        }
        let dependency = match section.split_once("dependencies") {
            Some((_, "")) => line.split(['.', ' ', '=']).next().unwrap_or_default(),
            Some((_, table)) if line.starts_with('[') => table.trim_start_matches('.'),
            _ => continue,
        };
        let is_allowed = match dependency.strip_prefix("erlcast-") {
            Some(other) => may_import(CRATES, name, other),
            None => CONFINED.iter().all(|(it, users)| *it != dependency || users.contains(&name)),
        };
        if !is_allowed {
            faults.push(format!("`{name}` may not depend on `{dependency}`"));
        }
    }
    faults
}

/// What is wrong with the imports of the file at `relative` in the runtime's `src`. Tests may import
/// anything.
fn check_runtime_file(relative: &Path, text: &str, top: &[String]) -> Result<Vec<String>> {
    let module = relative.with_extension("");
    let module: Vec<_> = module.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    if module.iter().any(|part| part == "tests") {
        return Ok(Vec::new());
    }
    let own = &*module[0];
    let is_layer = |name: &str| LAYERS.iter().any(|(layer, _)| *layer == name);

    let mut faults = Vec::new();
    for path in paths(text, &module).map_err(|why| format!("{}: {why}", relative.display()))? {
        let place = format!("{}:{}", relative.display(), path.line);
        match &path.segments[..] {
            [root, other, ..] if root == "crate" && is_layer(own) => {
                let is_module = is_layer(other) || top.contains(other);
                if is_module && !may_import(LAYERS, own, other) {
                    faults.push(format!("{place}: `{own}` may not import `{other}`"));
                }
            }
            segments if own != "sys" => {
                let leads_to = |door: &&&str| {
                    segments.iter().take(door.split("::").count()).eq(door.split("::"))
                };
                if let Some(door) = SYSTEM.iter().find(leads_to) {
                    faults.push(format!("{place}: only `sys` may use `{door}`"));
                }
            }
            _ => {}
        }
    }
    faults.dedup();
    Ok(faults)
}
