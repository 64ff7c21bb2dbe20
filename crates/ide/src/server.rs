//! The language server.
//!
//! One thread reads the messages and alone changes the workspace. Each request is answered on a
//! thread of its own from an [`Analysis`], so a slow one holds up no other, an edit cancels it, and
//! a panic ends nothing else.

mod client;
mod convert;
mod documents;
mod handlers;
mod trust;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select_biased};
use erlcast_db::queries;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{self as note, Notification as _};
use lsp_types::{self as lsp, NumberOrString};
use notify::Watcher;
use rustc_hash::FxHashMap;
use salsa::{CancellationToken, Database};
use serde_json::{Value, json};

use self::client::Client;
use self::documents::Document;
use self::handlers::{Context, Failure};
use self::trust::Decisions;
use crate::{Analysis, Cancelled, Config, Workspace};

/// The stack of a thread that runs queries.
const STACK_SIZE: usize = 16 << 20;
/// A check that takes longer than this, as with a parse transform, waits for a pause in the typing.
const SLOW_CHECK: Duration = Duration::from_millis(250);

/// Serves an editor on standard input and output. See [`serve`].
pub fn serve_stdio(config: Config) -> Result<(), String> {
    let (connection, threads) = Connection::stdio();
    let result = serve(connection, config);
    threads.join().map_err(|error| format!("cannot talk to the editor: {error}")).and(result)
}

/// Serves an editor until it says `exit`. It is an error if that comes without a `shutdown`, or if
/// the editor goes away.
pub fn serve(connection: Connection, mut config: Config) -> Result<(), String> {
    let (id, parameters) = connection.initialize_start().map_err(|it| it.to_string())?;
    let client = Client::new(&parameters);
    let mut complaints = client::apply_options(&parameters, &mut config);
    let decisions = Decisions::new(&config, trust::option(&parameters, &mut complaints));
    let roots = client::roots(&parameters);
    config.trust = decisions.trust(&roots);
    let info = json!({ "name": "erlcast", "version": env!("CARGO_PKG_VERSION") });
    let result = json!({ "capabilities": handlers::capabilities(&client), "serverInfo": info });
    connection.initialize_finish(id, result).map_err(|it| it.to_string())?;

    let (events, inbox) = crossbeam_channel::unbounded();
    let mut server = Server {
        sender: connection.sender,
        events,
        client: Arc::new(client),
        workspace: Workspace::new(config, roots),
        decisions,
        documents: BTreeMap::new(),
        running: FxHashMap::default(),
        watcher: None,
        changed_on_disk: Vec::new(),
        revision: 0,
        check_at: None,
        complaints: Vec::new(),
        check_time: Duration::ZERO,
        requests_sent: 0,
        is_shut_down: false,
    };
    complaints.iter().for_each(|it| server.warn(it));
    server.changed();
    server.watch();
    let result = server.run(&connection.receiver, &inbox);
    server.running.values().for_each(CancellationToken::cancel);
    result
}

struct Server {
    sender: Sender<Message>,
    events: Sender<Event>,
    client: Arc<Client>,
    workspace: Workspace,
    decisions: Decisions,
    documents: BTreeMap<PathBuf, Document>,
    /// The requests that have no response yet.
    running: FxHashMap<RequestId, CancellationToken>,
    /// Watches the roots for an editor that does not.
    watcher: Option<notify::RecommendedWatcher>,
    changed_on_disk: Vec<PathBuf>,
    /// Counts the changes, so that diagnostics of an earlier state are dropped.
    revision: u64,
    /// When to check the open documents, if a change calls for that.
    check_at: Option<Instant>,
    /// How long the last check of the document that was edited took.
    check_time: Duration,
    /// Those of the workspace that the user has seen.
    complaints: Vec<String>,
    requests_sent: i32,
    is_shut_down: bool,
}

/// What the other threads tell the first.
enum Event {
    Answered(RequestId, Result<handlers::Answer, Failure>),
    Checked { revision: u64, path: PathBuf, diagnostics: Vec<lsp::Diagnostic> },
    CheckTook(Duration),
    ChangedOnDisk(Vec<PathBuf>),
    Failed(String),
}

impl Server {
    fn run(
        &mut self,
        messages: &Receiver<Message>,
        events: &Receiver<Event>,
    ) -> Result<(), String> {
        loop {
            if events.is_empty() {
                self.reload();
            }
            let alarm = self.check_at.map_or_else(crossbeam_channel::never, crossbeam_channel::at);
            select_biased! {
                recv(messages) -> message => match message {
                    Ok(Message::Request(request)) => self.request(request),
                    Ok(Message::Notification(it)) if it.method != note::Exit::METHOD => {
                        if let Err(error) = self.notification(it) {
                            self.log(&format!("a malformed notification was ignored: {error}"));
                        }
                    }
                    Ok(Message::Response(response)) => self.response(response),
                    _ if self.is_shut_down => return Ok(()),
                    _ => return Err("the editor left without asking for a shutdown".into()),
                },
                recv(events) -> event => event.into_iter().for_each(|event| self.event(event)),
                recv(alarm) -> _ => self.check(),
            }
        }
    }

    fn request(&mut self, request: Request) {
        let Request { id, method, params } = request;
        if self.is_shut_down {
            let failure = Failure::new(ErrorCode::InvalidRequest, "the server is shut down");
            return self.send(failure.response(id));
        }
        if method == "shutdown" {
            (self.is_shut_down, self.check_at) = (true, None);
            return self.send(Response::new_ok(id, ()));
        }
        let context = Context { analysis: self.workspace.analysis(), client: self.client.clone() };
        self.running.insert(id.clone(), context.analysis.db.cancellation_token());
        self.spawn(move |events| {
            let answer = guarded(&context.analysis, || handlers::answer(&context, &method, params));
            _ = events.send(Event::Answered(id, answer.flatten()));
        });
    }

    fn notification(&mut self, notification: Notification) -> serde_json::Result<()> {
        let Notification { method, params } = notification;
        match &*method {
            note::Cancel::METHOD => {
                let id = match parameters::<note::Cancel>(params)?.id {
                    NumberOrString::Number(id) => RequestId::from(id),
                    NumberOrString::String(id) => RequestId::from(id),
                };
                if let Some(token) = self.running.remove(&id) {
                    token.cancel();
                    self.send(Failure::new(ErrorCode::RequestCanceled, "cancelled").response(id));
                }
            }
            note::DidOpenTextDocument::METHOD => {
                self.open(parameters::<note::DidOpenTextDocument>(params)?)
            }
            note::DidChangeTextDocument::METHOD => {
                self.edit(parameters::<note::DidChangeTextDocument>(params)?)
            }
            note::DidCloseTextDocument::METHOD => {
                self.close(parameters::<note::DidCloseTextDocument>(params)?)
            }
            note::DidChangeWatchedFiles::METHOD => {
                let changes = parameters::<note::DidChangeWatchedFiles>(params)?.changes;
                self.changed_on_disk.extend(changes.iter().filter_map(|it| convert::path(&it.uri)));
                self.reload();
            }
            note::DidChangeWorkspaceFolders::METHOD => {
                let event = parameters::<note::DidChangeWorkspaceFolders>(params)?.event;
                let path = |folder: &lsp::WorkspaceFolder| convert::path(&folder.uri);
                let removed: Vec<_> = event.removed.iter().filter_map(path).collect();
                let kept =
                    self.workspace.roots().iter().filter(|it| !removed.contains(it)).cloned();
                let roots: Vec<_> = kept.chain(event.added.iter().filter_map(path)).collect();
                self.workspace.set_trust(self.decisions.trust(&roots));
                self.workspace.set_roots(roots);
                if self.watcher.is_some() {
                    self.watch();
                }
                self.changed();
            }
            _ => {}
        }
        Ok(())
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Answered(id, _) if self.running.remove(&id).is_none() => {}
            Event::Answered(id, Err(failure)) => self.send(failure.response(id)),
            Event::Answered(id, Ok(answer)) => {
                if let Some(uri) = answer.show {
                    self.ask("window/showDocument", json!({ "uri": uri, "takeFocus": true }));
                }
                self.send(Response { id, response_result: Ok(answer.result) });
            }
            Event::Checked { revision, path, diagnostics } if revision == self.revision => {
                let untrusted = Some(NumberOrString::String(queries::UNTRUSTED.into()));
                if diagnostics.iter().any(|diagnostic| diagnostic.code == untrusted) {
                    self.ask_for_trust(&path);
                }
                self.publish(&path, diagnostics);
            }
            Event::Checked { .. } => {}
            Event::CheckTook(time) => self.check_time = time,
            Event::ChangedOnDisk(paths) => self.changed_on_disk.extend(paths),
            Event::Failed(message) => self.log(&message),
        }
    }

    fn reload(&mut self) {
        let paths = std::mem::take(&mut self.changed_on_disk);
        if !paths.is_empty() && self.workspace.changed_on_disk(&paths) {
            self.changed();
        }
    }

    fn changed(&mut self) {
        let complaints = self.workspace.complaints();
        for complaint in complaints.iter().filter(|it| !self.complaints.contains(it)) {
            self.warn(&format!("the project's options are not used: {complaint}"));
        }
        self.complaints = complaints.to_vec();
        for script in self.workspace.withheld_scripts().to_vec() {
            self.ask_for_trust(&script);
        }
        self.revision += 1;
        let pause = if self.check_time > SLOW_CHECK { SLOW_CHECK } else { Duration::ZERO };
        self.check_at = Some(Instant::now() + pause);
    }

    /// Checks the open documents, the last edited first, and then indexes what is not yet.
    fn check(&mut self) {
        self.check_at = None;
        let mut documents: Vec<_> = self.documents.iter().collect();
        documents.sort_by_key(|(_, document)| std::cmp::Reverse(document.edited_in));
        let paths: Vec<_> = documents.into_iter().map(|(path, _)| path.clone()).collect();
        let (analysis, revision) = (self.workspace.analysis(), self.revision);
        self.spawn(move |events| {
            let start = Instant::now();
            for (number, path) in paths.into_iter().enumerate() {
                let result = guarded(&analysis, || {
                    let found = analysis.diagnostics(analysis.file(&path))?;
                    Ok(found.iter().map(|it| convert::diagnostic(&analysis, it)).collect())
                });
                if number == 0 {
                    _ = events.send(Event::CheckTook(start.elapsed()));
                }
                _ = events.send(match result.flatten() {
                    Ok(diagnostics) => Event::Checked { revision, path, diagnostics },
                    Err(failure) if failure.is_outdated() => return,
                    Err(failure) => {
                        Event::Failed(format!("{}: {}", path.display(), failure.message))
                    }
                });
            }
            _ = analysis.prime();
        });
    }

    fn watch(&mut self) {
        if self.client.watches_files {
            let read = json!({ "globPattern": "**/*.{erl,hrl,config,script,src}" });
            // A folder that is removed is reported without its files.
            let removed = json!({ "globPattern": "**/*", "kind": lsp::WatchKind::Delete });
            let watchers = [read, json!({ "globPattern": "**/Makefile" }), removed];
            let method = note::DidChangeWatchedFiles::METHOD;
            let options = json!({ "watchers": watchers });
            let registration =
                json!({ "id": "sources", "method": method, "registerOptions": options });
            self.ask("client/registerCapability", json!({ "registrations": [registration] }));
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
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => self.warn(&format!("changes on disk will go unnoticed: {error}")),
        }
    }

    fn spawn(&self, work: impl FnOnce(&Sender<Event>) + Send + 'static) {
        let events = self.events.clone();
        let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || work(&events));
        if let Err(error) = thread {
            self.warn(&format!("cannot start a thread: {error}"));
        }
    }

    /// Sends a request, and returns the id that its response will have.
    fn ask(&mut self, method: &str, params: Value) -> RequestId {
        self.requests_sent += 1;
        self.send(Request { id: self.requests_sent.into(), method: method.into(), params });
        self.requests_sent.into()
    }

    fn warn(&self, message: &str) {
        let (typ, message) = (lsp::MessageType::WARNING, format!("erlcast: {message}"));
        self.notify::<note::ShowMessage>(lsp::ShowMessageParams { typ, message });
    }

    fn log(&self, message: &str) {
        let (typ, message) = (lsp::MessageType::ERROR, message.to_owned());
        self.notify::<note::LogMessage>(lsp::LogMessageParams { typ, message });
    }

    fn notify<N: note::Notification>(&self, parameters: N::Params) {
        self.send(Notification::new(N::METHOD.into(), parameters));
    }

    /// If the editor has gone, the next read says so.
    fn send(&self, message: impl Into<Message>) {
        _ = self.sender.send(message.into());
    }
}

fn parameters<N: note::Notification>(value: Value) -> serde_json::Result<N::Params> {
    serde_json::from_value(value)
}

/// Runs `work`, and makes a failure of a cancellation or a panic.
fn guarded<T>(analysis: &Analysis, work: impl FnOnce() -> T) -> Result<T, Failure> {
    let result: Result<Result<T, Cancelled>, _> =
        catch_unwind(AssertUnwindSafe(|| analysis.catch(work)));
    let result = result.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Failure::new(ErrorCode::InternalError, format!("a bug in erlcast: {text}"))
    });
    Ok(result??)
}
