//! The editor's names for files, and ours.
//!
//! An editor may leave characters unescaped, and may reach a file through symbolic links. Each URI
//! that comes in is replaced by the one that the server has for that file, so that no file has two,
//! and each that goes out is spelled as the editor would spell it.

use std::path::{Path, PathBuf};

use lsp_types as lsp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use rustc_hash::FxHashMap;
use serde_json::Value;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The keys whose values are URIs.
const KEYS: [&str; 3] = ["uri", "oldUri", "newUri"];

/// The path of a `file:` URI on this machine, however much of it is escaped.
pub(super) fn path(uri: &str) -> Option<PathBuf> {
    let (_, rest) =
        uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let rest = match rest.strip_prefix("//") {
        Some(rest) => rest.strip_prefix("localhost").unwrap_or(rest),
        None => rest,
    };
    if !rest.starts_with('/') {
        return None;
    }
    let path = percent_decode_str(rest).decode_utf8().ok()?;
    // On Windows, `/C:/src` is `C:/src`.
    let path = path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path);
    Some(Path::new(path).components().collect())
}

pub(super) fn uri(path: &Path) -> lsp::Uri {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let path = percent_encode(path.trim_start_matches('/').as_bytes(), ESCAPED);
    format!("file:///{path}").parse().expect("all that a URI cannot have is escaped")
}

#[derive(Default)]
pub(super) struct Uris {
    roots: Vec<Root>,
    /// For our URI of each document that the editor has named, its own.
    spellings: FxHashMap<String, String>,
}

struct Root {
    given: PathBuf,
    real: PathBuf,
}

impl Uris {
    /// Takes note of a folder that the editor has opened, and returns our path for it.
    pub(super) fn add_root(&mut self, given: PathBuf) -> PathBuf {
        let real = real_path(&given);
        self.roots.push(Root { given, real: real.clone() });
        real
    }

    /// The reverse of [`Uris::add_root`].
    pub(super) fn remove_root(&mut self, given: &Path) -> PathBuf {
        let removed = self.roots.extract_if(.., |root| root.given == given).last();
        removed.map_or_else(|| real_path(given), |root| root.real)
    }

    /// A link that leads out of the workspace is left alone, since its project knows the file by it.
    fn our_path(&self, given: PathBuf) -> PathBuf {
        let real = real_path(&given);
        if self.roots.iter().any(|root| real.starts_with(&root.real)) {
            return real;
        }
        let inside = |root: &Root| Some(root.real.join(given.strip_prefix(&root.given).ok()?));
        self.roots.iter().find_map(inside).unwrap_or(given)
    }

    pub(super) fn translate_incoming(&mut self, parameters: &mut Value) {
        let spelled = parameters["textDocument"]["uri"].as_str().map(str::to_owned);
        replace_uris(parameters, &|theirs| match path(theirs) {
            Some(path) => uri(&self.our_path(path)).as_str().to_owned(),
            None => percent_encode(theirs.as_bytes(), ESCAPED).to_string(),
        });
        if let (Some(theirs), Some(ours)) = (spelled, parameters["textDocument"]["uri"].as_str()) {
            self.spellings.entry(ours.to_owned()).or_insert(theirs);
        }
    }

    /// A document is spelled as it was when it was last opened.
    pub(super) fn forget_spelling(&mut self, theirs: &str) {
        if let Some(path) = path(theirs) {
            self.spellings.remove(uri(&self.our_path(path)).as_str());
        }
    }

    pub(super) fn translate_outgoing(&self, value: &mut Value) {
        replace_uris(value, &|ours| {
            let inside =
                |root: &Root| Some(root.given.join(path(ours)?.strip_prefix(&root.real).ok()?));
            let mut linked = self.roots.iter().filter(|root| root.given != root.real);
            match self.spellings.get(ours) {
                Some(theirs) => theirs.clone(),
                None => linked.find_map(inside).map_or(ours.into(), |it| uri(&it).as_str().into()),
            }
        });
    }
}

/// `path` without links, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let real = |existing: &Path| {
        let (real, rest) = (existing.canonicalize().ok()?, path.strip_prefix(existing).ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

fn replace_uris(value: &mut Value, replace: &dyn Fn(&str) -> String) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| replace_uris(item, replace)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(uri) if KEYS.contains(&key.as_str()) => *uri = replace(uri),
                    // The edits of a `WorkspaceEdit` have URIs as their keys.
                    Value::Object(edits) if key == "changes" => {
                        let old = std::mem::take(edits).into_iter();
                        edits.extend(old.map(|(uri, edits)| (replace(&uri), edits)));
                    }
                    _ => replace_uris(field, replace),
                }
            }
        }
        _ => {}
    }
}
