//! What the editor says of itself when it starts the server.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::Term;
use serde_json::Value;
use tempfile::TempDir;

use super::convert;
use crate::Config;

pub(super) struct Client {
    pub(super) watches_files: bool,
    pub(super) shows_documents: bool,
    pub(super) has_snippets: bool,
    pub(super) prepares_renames: bool,
    /// Where the files are that it is asked to show.
    scratch: OnceLock<TempDir>,
}

impl Client {
    pub(super) fn new(parameters: &Value) -> Client {
        let can = |path| parameters["capabilities"].pointer(path) == Some(&Value::Bool(true));
        Client {
            watches_files: can("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            shows_documents: can("/window/showDocument/support"),
            has_snippets: can("/textDocument/completion/completionItem/snippetSupport"),
            prepares_renames: can("/textDocument/rename/prepareSupport"),
            scratch: OnceLock::new(),
        }
    }

    /// Writes a file that lasts as long as the server. Each has a new name, since an editor would
    /// show its old buffer for an old one.
    pub(super) fn scratch_file(&self, suffix: &str, text: &str) -> io::Result<PathBuf> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let fresh = builder.prefix("erlcast-").tempdir()?;
        let folder = self.scratch.get_or_init(|| fresh);
        let (_, path) =
            tempfile::Builder::new().prefix("").suffix(suffix).tempfile_in(folder)?.keep()?;
        fs::write(&path, text).map(|()| path)
    }
}

pub(super) fn roots(parameters: &Value) -> Vec<PathBuf> {
    let uris = match parameters["workspaceFolders"].as_array() {
        Some(folders) => folders.iter().map(|folder| &folder["uri"]).collect(),
        None => vec![&parameters["rootUri"]],
    };
    uris.iter().filter_map(|uri| convert::path(&uri.as_str()?.parse().ok()?)).collect()
}

/// Adds `includeDirs` and `defines` to `config`, and returns what is wrong with them.
pub(super) fn apply_options(parameters: &Value, config: &mut Config) -> Vec<String> {
    let mut complaints = Vec::new();
    let mut strings = |key: &str| {
        let value = parameters["initializationOptions"][key].clone();
        serde_json::from_value::<Option<Vec<String>>>(value).unwrap_or_else(|_| {
            complaints.push(format!("the option `{key}` must be a list of strings"));
            None
        })
    };
    let (folders, defines) = (strings("includeDirs"), strings("defines"));
    let root = roots(parameters).into_iter().next().unwrap_or_default();
    config.include_dirs.extend(folders.iter().flatten().map(|folder| root.join(folder)));
    for define in defines.iter().flatten() {
        let (name, value) = define.split_once('=').unwrap_or((define, ""));
        let value =
            if value.is_empty() { Ok(Term::boolean(true)) } else { parse_term(FileId(0), value) };
        match value {
            Ok(value) => config.defines.push((name.into(), value)),
            Err(error) => complaints.push(format!("`{define}` in `defines`: {}", error.title)),
        }
    }
    complaints
}
