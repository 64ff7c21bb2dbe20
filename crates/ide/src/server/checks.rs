//! When diagnostics are found and published.
//!
//! After a change, the open documents are checked at once. When the typing pauses, a *sweep* finds
//! their remarks, which need the whole program, and then checks the workspace's other files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use erlcast_db::queries;
use erlcast_syntax::{Diagnostic, FileId};
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{self as lsp, NumberOrString};
use salsa::{CancellationToken, Database};

use super::handlers::Failure;
use super::progress::Work;
use super::{Event, Server, convert, guarded, uris};
use crate::{Analysis, Cancelled};

/// A pause in the typing. A check that takes longer, as with a parse transform, waits for one.
const PAUSE: Duration = Duration::from_millis(250);
/// A sweep that takes longer than this shows its progress, as the first one does anyway.
const LONG_SWEEP: Duration = Duration::from_millis(500);
/// How long the checks wait for a project's options, before they say what holds without them.
const PATIENCE: Duration = Duration::from_secs(2);
/// What is wrong whatever the options are.
const CERTAIN: [&str; 3] = ["syntax_error", "head_mismatch", "unbound_variable"];

#[derive(Default)]
pub(super) struct Checks {
    /// Counts the changes, so that diagnostics of an earlier state are dropped.
    pub(super) revision: u64,
    next: Option<(Instant, Round)>,
    running: Option<CancellationToken>,
    /// How long the last check of the document that was edited took.
    duration: Duration,
    /// Since when the options of the projects are not known.
    lacks_options: Option<Instant>,
    has_swept: bool,
    /// What the editor has been told of the files that are not open, where that is anything.
    pub(super) closed: BTreeMap<PathBuf, Vec<lsp::Diagnostic>>,
}

#[derive(Clone, Copy)]
enum Round {
    Documents,
    Sweep,
}

type Found = Result<Vec<lsp::Diagnostic>, Failure>;

/// A step that a round of checks has finished.
pub(super) enum Checked {
    Document(PathBuf, Found),
    Documents { first_took: Duration },
    Remarks(PathBuf, Found),
    Closed { path: PathBuf, found: Found, done: usize, total: usize, is_slow: bool },
    Sweep { paths: Vec<PathBuf> },
}

impl Checks {
    pub(super) fn due(&self) -> Option<Instant> {
        self.next.map(|(time, _)| time)
    }

    pub(super) fn stop(&mut self) {
        self.next = None;
        if let Some(token) = self.running.take() {
            token.cancel();
        }
    }

    pub(super) fn await_options(&mut self) {
        self.lacks_options = Some(Instant::now());
        self.has_swept = false;
    }

    pub(super) fn have_options(&mut self) {
        self.lacks_options = None;
    }
}

impl Server {
    /// Takes note that diagnostics may have changed.
    pub(super) fn changed(&mut self) {
        let checks = &mut self.checks;
        checks.stop();
        checks.revision += 1;
        let pause = if checks.duration > PAUSE { PAUSE } else { Duration::ZERO };
        let time = Instant::now() + pause;
        let time = checks.lacks_options.map_or(time, |since| time.max(since + PATIENCE));
        checks.next = Some((time, Round::Documents));
    }

    pub(super) fn check(&mut self) {
        let Some((_, round)) = self.checks.next.take() else { return };
        let mut documents: Vec<_> = self.documents.iter().collect();
        documents.sort_by_key(|(_, document)| std::cmp::Reverse(document.edited_in));
        let open: Vec<_> = documents.into_iter().map(|(path, _)| path.clone()).collect();
        let (analysis, revision) = (self.workspace.analysis(), self.checks.revision);
        let client = self.client.clone();
        self.checks.running = Some(analysis.db.cancellation_token());
        self.spawn(move |events| {
            let tell = |result| _ = events.send(Event::Checked { revision, result });
            _ = match round {
                Round::Documents => check_documents(&analysis, open, &tell),
                Round::Sweep => {
                    let scope =
                        Scope { remarks: client.wants_remarks, closed: client.checks_workspace };
                    sweep(&analysis, open, scope, &tell)
                }
            };
        });
    }

    pub(super) fn checked(&mut self, revision: u64, result: Checked) {
        if revision != self.checks.revision {
            return;
        }
        match result {
            Checked::Document(path, found) => self.checked_document(&path, found),
            Checked::Documents { first_took } => {
                self.checks.duration = first_took;
                if self.checks.lacks_options.is_none() {
                    self.checks.next = Some((Instant::now() + PAUSE, Round::Sweep));
                }
            }
            Checked::Remarks(path, found) => {
                let remarks = self.or_logged(&path, found);
                self.publish_document(&path, |document| document.remarks = remarks);
            }
            Checked::Closed { path, found, done, total, is_slow } => {
                if is_slow || !self.checks.has_swept {
                    self.begin_progress(Work::Sweep);
                }
                self.report_progress(Work::Sweep, done, total);
                let mut found = self.or_logged(&path, found);
                found.retain(|diagnostic| !has_code(diagnostic, &[queries::UNTRUSTED]));
                self.publish_closed(path, found);
            }
            Checked::Sweep { paths } => {
                let gone = self.checks.closed.keys().filter(|path| !paths.contains(path));
                for path in gone.cloned().collect::<Vec<_>>() {
                    self.publish_closed(path, Vec::new());
                }
                self.checks.has_swept = true;
                self.end_progress(Work::Sweep);
            }
        }
    }

    fn checked_document(&mut self, path: &Path, found: Found) {
        let mut found = self.or_logged(path, found);
        if self.checks.lacks_options.is_some() {
            found.retain(|diagnostic| has_code(diagnostic, &CERTAIN));
            // To say that nothing is wrong would be to say too much.
            let is_clean = self.documents.get(path).is_none_or(|it| it.diagnostics.is_empty());
            if found.is_empty() && is_clean {
                return;
            }
        }
        if found.iter().any(|diagnostic| has_code(diagnostic, &[queries::UNTRUSTED])) {
            self.ask_for_trust(path);
        }
        self.publish_document(path, |document| document.diagnostics = found);
    }

    fn or_logged(&self, path: &Path, found: Found) -> Vec<lsp::Diagnostic> {
        found.unwrap_or_else(|failure| {
            self.log(&format!("{}: {}", path.display(), failure.message));
            Vec::new()
        })
    }

    fn publish_closed(&mut self, path: PathBuf, diagnostics: Vec<lsp::Diagnostic>) {
        if self.checks.closed.get(&path).map_or(&[][..], Vec::as_slice) == diagnostics {
            return;
        }
        let parameters =
            lsp::PublishDiagnosticsParams::new(uris::uri(&path), diagnostics.clone(), None);
        self.notify::<PublishDiagnostics>(parameters);
        if diagnostics.is_empty() {
            self.checks.closed.remove(&path);
        } else {
            self.checks.closed.insert(path, diagnostics);
        }
    }
}

fn has_code(diagnostic: &lsp::Diagnostic, codes: &[&str]) -> bool {
    matches!(&diagnostic.code, Some(NumberOrString::String(code)) if codes.contains(&code.as_str()))
}

/// What `query` finds in a file, or `None` once the round is cancelled.
fn find(
    analysis: &Analysis,
    path: &Path,
    query: fn(&Analysis, FileId) -> Result<Vec<Diagnostic>, Cancelled>,
) -> Option<Found> {
    let found = guarded(|| {
        analysis.db.unwind_if_revision_cancelled();
        let found = query(analysis, analysis.file(path))?;
        Ok(found.iter().map(|diagnostic| convert::diagnostic(analysis, diagnostic)).collect())
    });
    match found.flatten() {
        Err(failure) if failure.is_outdated() => None,
        found => Some(found),
    }
}

fn check_documents(analysis: &Analysis, open: Vec<PathBuf>, tell: &dyn Fn(Checked)) -> Option<()> {
    let (start, mut first_took) = (Instant::now(), None);
    for path in open {
        let found = find(analysis, &path, Analysis::diagnostics)?;
        first_took.get_or_insert(start.elapsed());
        tell(Checked::Document(path, found));
    }
    tell(Checked::Documents { first_took: first_took.unwrap_or_default() });
    Some(())
}

/// What a sweep looks for.
struct Scope {
    remarks: bool,
    closed: bool,
}

fn sweep(
    analysis: &Analysis,
    open: Vec<PathBuf>,
    scope: Scope,
    tell: &dyn Fn(Checked),
) -> Option<()> {
    analysis.prime().ok()?;
    for path in open.iter().filter(|_| scope.remarks) {
        tell(Checked::Remarks(path.clone(), find(analysis, path, Analysis::remarks)?));
    }
    let start = Instant::now();
    let mut paths = if scope.closed { analysis.own_paths() } else { Vec::new() };
    paths.retain(|path| !open.contains(path));
    for (index, path) in paths.iter().enumerate() {
        let found = find(analysis, path, Analysis::diagnostics)?;
        let (done, total, is_slow) = (index + 1, paths.len(), start.elapsed() > LONG_SWEEP);
        tell(Checked::Closed { path: path.clone(), found, done, total, is_slow });
    }
    tell(Checked::Sweep { paths });
    Some(())
}
