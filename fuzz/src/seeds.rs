//! A first corpus, made from the project's own files.

#![allow(dead_code, reason = "each target uses a part")]

use std::fs;
use std::path::{Path, PathBuf};

/// About how much text a seed has. Small inputs run fast, and a mutation more often matters.
const PIECE_BYTES: usize = 300;

/// Fills the corpus that libFuzzer was given, if that is an empty folder.
pub(crate) fn plant<S: IntoIterator<Item: AsRef<[u8]>>>(seeds: impl FnOnce() -> S) {
    let is_empty = |path: &PathBuf| fs::read_dir(path).is_ok_and(|mut it| it.next().is_none());
    let corpus = std::env::args_os().map(PathBuf::from).find(|it| it.is_dir());
    let Some(corpus) = corpus.filter(is_empty) else { return };
    for (number, seed) in seeds().into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("cannot write a seed");
    }
}

/// The text of each file under `folders` whose name ends in `ending`.
pub(crate) fn files(folders: &[&str], ending: &str) -> Vec<String> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut pending: Vec<_> = folders.iter().map(|folder| workspace.join(folder)).collect();
    let mut texts = Vec::new();
    while let Some(path) = pending.pop() {
        pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
        if path.to_string_lossy().ends_with(ending) {
            texts.extend(fs::read_to_string(&path));
        }
    }
    texts
}

/// Small modules, cut between the forms of the tests of the language.
pub(crate) fn modules() -> Vec<String> {
    let folders = ["crates/syntax/tests", "tests/cases/diagnostics", "tests/cases/language"];
    let mut pieces = Vec::new();
    for text in files(&folders, ".erl") {
        pieces.push(String::new());
        for form in text.split_inclusive(".\n").filter(|it| it.len() < 3 * PIECE_BYTES) {
            match pieces.last_mut() {
                Some(piece) if piece.len() < PIECE_BYTES => *piece += form,
                _ => pieces.push(format!("-module(m).\n{form}")),
            }
        }
    }
    pieces
}
