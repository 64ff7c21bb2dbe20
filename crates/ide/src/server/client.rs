//! What the editor says of itself when it starts the server.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::Term;
use serde_json::Value;
use tempfile::TempDir;

use super::uris;
use crate::Config;

pub(super) struct Client {
    pub(super) watches_files: bool,
    pub(super) shows_documents: bool,
    pub(super) has_snippets: bool,
    pub(super) prepares_renames: bool,
    pub(super) renames_files: bool,
    pub(super) shows_progress: bool,
    pub(super) shows_markdown: bool,
    pub(super) nests_symbols: bool,
    /// The options `hints` and `workspaceDiagnostics`.
    pub(super) wants_remarks: bool,
    pub(super) checks_workspace: bool,
    /// The program that runs its tests.
    pub(super) compiler: Option<PathBuf>,
    /// Where the files are that it is asked to show.
    scratch: OnceLock<TempDir>,
}

impl Client {
    /// Adds what is wrong with its options to `complaints`.
    pub(super) fn new(
        parameters: &Value,
        compiler: Option<PathBuf>,
        complaints: &mut Vec<String>,
    ) -> Client {
        let capability = |path| parameters["capabilities"].pointer(path);
        let can = |path| capability(path) == Some(&Value::Bool(true));
        let lists =
            |path, entry: &str| Some(capability(path)?.as_array()?.iter().any(|it| it == entry));
        let mut switch = |key: &str| match parameters["initializationOptions"][key] {
            Value::Bool(is_on) => is_on,
            Value::Null => true,
            _ => {
                complaints.push(format!("the option `{key}` must be `true` or `false`"));
                true
            }
        };
        Client {
            watches_files: can("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            shows_documents: can("/window/showDocument/support"),
            has_snippets: can("/textDocument/completion/completionItem/snippetSupport"),
            prepares_renames: can("/textDocument/rename/prepareSupport"),
            renames_files: lists("/workspace/workspaceEdit/resourceOperations", "rename")
                == Some(true),
            shows_progress: can("/window/workDoneProgress"),
            // An editor that says nothing of these two gets the better form.
            shows_markdown: lists("/textDocument/hover/contentFormat", "markdown") != Some(false),
            nests_symbols: capability("/textDocument/documentSymbol").is_none()
                || can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            wants_remarks: switch("hints"),
            checks_workspace: switch("workspaceDiagnostics"),
            compiler,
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

/// The folders by the first of the protocol's three ways that names any.
pub(super) fn roots(parameters: &Value) -> Vec<PathBuf> {
    let path = |uri: &Value| uris::path(uri.as_str()?);
    let folders = parameters["workspaceFolders"].as_array().into_iter().flatten();
    let mut roots: Vec<_> = folders.filter_map(|folder| path(&folder["uri"])).collect();
    if roots.is_empty() {
        let root_path = parameters["rootPath"].as_str().map(PathBuf::from);
        roots.extend(path(&parameters["rootUri"]).or(root_path.filter(|it| it.is_absolute())));
    }
    roots
}

/// Adds `includeDirs` and `defines` to `config`, and returns what is wrong with them.
pub(super) fn apply_options(
    parameters: &Value,
    root: Option<&PathBuf>,
    config: &mut Config,
) -> Vec<String> {
    let mut complaints = Vec::new();
    let mut strings = |key: &str| {
        let value = parameters["initializationOptions"][key].clone();
        serde_json::from_value::<Option<Vec<String>>>(value).unwrap_or_else(|_| {
            complaints.push(format!("the option `{key}` must be a list of strings"));
            None
        })
    };
    let (folders, defines) = (strings("includeDirs"), strings("defines"));
    let root = root.cloned().unwrap_or_default();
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
