//! Following what is on disk: the roots, their files, and the projects that those make.

use std::path::{Path, PathBuf};

use lsp_types as lsp;
use lsp_types::notification::{DidChangeWatchedFiles, Notification};
use notify::Watcher;
use salsa::{CancellationToken, Database};
use serde_json::{Value, json};

use super::handlers::Failure;
use super::progress::Work;
use super::{Event, Server, guarded, uris};
use crate::content::Content;
use crate::workspace::projects::Projects;

#[derive(Default)]
pub(super) struct Disk {
    /// Watches the roots for an editor that does not.
    watcher: Option<notify::RecommendedWatcher>,
    /// The paths that have changed, and have not been read again.
    pub(super) changed: Vec<PathBuf>,
    survey: Option<Survey>,
    surveys: u64,
    /// Those of the workspace that the user has seen.
    complaints: Vec<String>,
}

/// A reading of the projects that is under way.
struct Survey {
    number: u64,
    token: CancellationToken,
    /// The paths that have changed since it began. It may have read them before or after.
    missed: Vec<PathBuf>,
}

impl Disk {
    pub(super) fn stop(&mut self) {
        self.watcher = None;
        self.cancel_survey();
    }

    fn cancel_survey(&mut self) {
        if let Some(survey) = self.survey.take() {
            survey.token.cancel();
        }
    }
}

impl Server {
    pub(super) fn change_roots(&mut self, event: &Value) {
        let paths = |key: &str| {
            let folders = event[key].as_array().into_iter().flatten();
            folders.filter_map(|folder| uris::path(folder["uri"].as_str()?)).collect::<Vec<_>>()
        };
        let mut roots = self.workspace.roots().to_vec();
        for removed in paths("removed") {
            let removed = self.uris.remove_root(&removed);
            roots.retain(|root| *root != removed);
        }
        roots.extend(paths("added").into_iter().map(|added| self.uris.add_root(added)));
        self.workspace.set_trust(self.decisions.trust(&roots));
        self.workspace.set_roots(roots);
        self.watch();
        self.survey_afresh();
    }

    pub(super) fn files_changed(&mut self, parameters: lsp::DidChangeWatchedFilesParams) {
        self.disk
            .changed
            .extend(parameters.changes.iter().filter_map(|it| uris::path(it.uri.as_str())));
        self.reload();
    }

    pub(super) fn saved(&mut self, parameters: lsp::DidSaveTextDocumentParams) {
        self.disk.changed.extend(uris::path(parameters.text_document.uri.as_str()));
        self.reload();
    }

    pub(super) fn reload(&mut self) {
        let paths = std::mem::take(&mut self.disk.changed);
        if paths.is_empty() {
            return;
        }
        let matters = self.workspace.changed_on_disk(&paths);
        if let Some(survey) = &mut self.disk.survey {
            // The user may have mended a script that never ends. What the build tool itself writes
            // must not stop it.
            if paths.iter().any(|path| is_setting(path, self.workspace.roots())) {
                self.disk.cancel_survey();
                self.workspace.outdate_projects();
            } else {
                survey.missed.extend(paths);
            }
        }
        self.survey();
        if matters {
            self.changed();
        }
    }

    /// Reads the projects when what is known of them does not hold, so that the checks have to wait.
    pub(super) fn survey_afresh(&mut self) {
        self.disk.cancel_survey();
        self.survey();
        if self.disk.survey.is_some() {
            self.checks.await_options();
        } else {
            self.end_survey();
        }
        self.changed();
    }

    /// Reads the projects, if that is due and not under way.
    fn survey(&mut self) {
        if self.disk.survey.is_some() {
            return;
        }
        let Some(surveyor) = self.workspace.take_surveyor() else { return };
        self.disk.surveys += 1;
        let (number, token) = (self.disk.surveys, surveyor.db.cancellation_token());
        self.disk.survey = Some(Survey { number, token, missed: Vec::new() });
        self.begin_progress(Work::Survey);
        self.spawn(move |events| {
            let projects = guarded(|| Box::new(surveyor.run()));
            _ = events.send(Event::Surveyed { number, projects });
        });
    }

    pub(super) fn surveyed(&mut self, number: u64, projects: Result<Box<Projects>, Failure>) {
        let Some(survey) = self.disk.survey.take_if(|survey| survey.number == number) else {
            return;
        };
        match projects {
            Ok(projects) => self.workspace.set_projects(*projects),
            Err(failure) => self.warn(&format!("the project cannot be read: {}", failure.message)),
        }
        self.disk.changed.extend(survey.missed);
        self.end_survey();

        let complaints = self.workspace.complaints();
        for complaint in complaints.iter().filter(|it| !self.disk.complaints.contains(it)) {
            self.warn(&format!("the project's options may be incomplete: {complaint}"));
        }
        self.disk.complaints = complaints.to_vec();
        for script in self.workspace.withheld_scripts().to_vec() {
            self.ask_for_trust(&script);
        }
        self.survey();
        self.changed();
    }

    fn end_survey(&mut self) {
        self.checks.have_options();
        self.end_progress(Work::Survey);
    }

    pub(super) fn ask_to_watch(&mut self) {
        if !self.client.watches_files {
            return;
        }
        let read = "**/*.{erl,hrl,yrl,xrl,escript,config,script,src,lock,app,mk,toml}";
        // A folder that is removed is reported without its files.
        let removed = json!({ "globPattern": "**/*", "kind": lsp::WatchKind::Delete });
        let watchers =
            [json!({ "globPattern": read }), json!({ "globPattern": "**/Makefile" }), removed];
        let (method, options) = (DidChangeWatchedFiles::METHOD, json!({ "watchers": watchers }));
        let registration = json!({ "id": "sources", "method": method, "registerOptions": options });
        self.ask("client/registerCapability", json!({ "registrations": [registration] }));
    }

    /// Watches the roots, unless the editor does.
    pub(super) fn watch(&mut self) {
        if self.client.watches_files {
            return;
        }
        let events = self.events.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if let Some(event) = event.ok().filter(|it| !it.kind.is_access()) {
                _ = events.send(Event::ChangedOnDisk(event.paths));
            }
        });
        let watcher = watcher.and_then(|mut watcher| {
            let mut roots = self.workspace.roots().iter();
            roots.try_for_each(|root| watcher.watch(root, notify::RecursiveMode::Recursive))?;
            Ok(watcher)
        });
        match watcher {
            Ok(watcher) => self.disk.watcher = Some(watcher),
            Err(error) => self.warn(&format!("changes on disk will go unnoticed: {error}")),
        }
    }
}

/// Whether `path` is a file in which the user configures the project of one of `roots`.
fn is_setting(path: &Path, roots: &[PathBuf]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_config = name.starts_with("rebar.config") && Content::of(path) != Content::Other;
    (is_config || name == "Makefile") && roots.iter().any(|root| path.parent() == Some(root))
}
