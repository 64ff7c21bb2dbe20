//! The language server.
//!
//! One thread reads the messages and alone changes the workspace. All that may take long has a
//! thread of its own: each request, the checks, and the reading of projects. So a slow one holds up
//! no other, and a panic ends nothing else.

mod actions;
mod checks;
mod child;
mod client;
mod convert;
mod disk;
mod documents;
mod erlfmt;
mod handlers;
mod progress;
mod requests;
mod test_runs;
pub(crate) mod transport;
mod trust;
mod uris;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, Sender, select_biased};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types as lsp;
use lsp_types::notification::{self as note, Notification as _};
use serde_json::{Value, json};

use self::checks::Checks;
use self::client::Client;
use self::disk::Disk;
use self::documents::Document;
use self::handlers::Failure;
use self::progress::Progress;
use self::requests::Requests;
use self::trust::Decisions;
use self::uris::Uris;
use crate::workspace::projects::Projects;
use crate::{Cancelled, Config, Workspace};

/// The stack of a thread that runs queries.
const STACK_SIZE: usize = 16 << 20;
/// How long the server waits at its end for its threads to stop the programs that they have started.
const FAREWELL: Duration = Duration::from_secs(2);
const NO_SHUTDOWN: &str = "the editor left without asking for a shutdown";

/// Serves an editor on standard input and output. See [`serve`].
pub fn serve_stdio(config: Config) -> Result<(), String> {
    let (connection, threads) = transport::connect(io::stdin(), io::stdout());
    let result = serve(connection, config);
    threads.finish().map_err(|error| format!("cannot talk to the editor: {error}")).and(result)
}

/// Serves an editor until it says `exit`. It is an error if that comes without a `shutdown`, or if
/// the editor goes away.
pub fn serve(connection: Connection, mut config: Config) -> Result<(), String> {
    let Request { id, params: parameters, .. } = await_initialize(&connection)?;
    let mut uris = Uris::default();
    let roots: Vec<_> =
        client::roots(&parameters).into_iter().map(|it| uris.add_root(it)).collect();
    let mut complaints = client::apply_options(&parameters, roots.first(), &mut config);
    let client = Client::new(&parameters, config.command.clone(), &mut complaints);
    let decisions = Decisions::new(&config, trust::option(&parameters, &mut complaints));
    config.trust = decisions.trust(&roots);

    let info = json!({ "name": "erlcast", "version": env!("CARGO_PKG_VERSION") });
    let formats = roots.iter().any(|root| erlfmt::is_used_in(root));
    let result =
        json!({ "capabilities": handlers::capabilities(&client, formats), "serverInfo": info });
    _ = connection.sender.send(Response::new_ok(id, result).into());

    let (events, inbox) = crossbeam_channel::unbounded();
    let mut server = Server {
        sender: connection.sender,
        events,
        client: Arc::new(client),
        uris,
        workspace: Workspace::unsurveyed(config, roots),
        decisions,
        documents: BTreeMap::new(),
        requests: Requests::default(),
        checks: Checks::default(),
        disk: Disk::default(),
        progress: Progress::default(),
        requests_sent: 0,
        is_shut_down: false,
    };
    complaints.iter().for_each(|complaint| server.warn(complaint));
    server.watch();
    server.survey_afresh();
    let result = server.run(&connection.receiver, &inbox);

    server.stop_work();
    drop(server);
    let deadline = Instant::now() + FAREWELL;
    while inbox.recv_deadline(deadline).is_ok() {}
    result
}

/// Refuses the requests that come before `initialize`, and drops the notifications.
fn await_initialize(connection: &Connection) -> Result<Request, String> {
    for message in &connection.receiver {
        match message {
            Message::Request(request) if request.method == "initialize" => return Ok(request),
            Message::Request(request) => {
                let failure =
                    Failure::new(ErrorCode::ServerNotInitialized, "`initialize` comes first");
                _ = connection.sender.send(failure.response(request.id).into());
            }
            Message::Notification(notification) if notification.method == note::Exit::METHOD => {
                break;
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    Err(NO_SHUTDOWN.into())
}

struct Server {
    sender: Sender<Message>,
    /// Each thread has a clone, so the channel closes when the last has ended.
    events: Sender<Event>,
    client: Arc<Client>,
    uris: Uris,
    workspace: Workspace,
    decisions: Decisions,
    documents: BTreeMap<PathBuf, Document>,
    requests: Requests,
    checks: Checks,
    disk: Disk,
    progress: Progress,
    requests_sent: i32,
    is_shut_down: bool,
}

/// What the other threads tell the first.
enum Event {
    Answered { ticket: u64, answer: Result<handlers::Answer, Failure> },
    Checked { revision: u64, result: checks::Checked },
    Surveyed { number: u64, projects: Result<Box<Projects>, Failure> },
    ChangedOnDisk(Vec<PathBuf>),
}

impl Server {
    fn run(
        &mut self,
        messages: &Receiver<Message>,
        events: &Receiver<Event>,
    ) -> Result<(), String> {
        loop {
            if events.is_empty() && !self.is_shut_down {
                self.reload();
            }
            let alarm =
                self.checks.due().map_or_else(crossbeam_channel::never, crossbeam_channel::at);
            select_biased! {
                recv(messages) -> message => match message {
                    Ok(Message::Request(request)) => self.request(request),
                    Ok(Message::Notification(it)) if it.method != note::Exit::METHOD => {
                        let method = it.method.clone();
                        if let Err(error) = self.notification(it) {
                            self.log(&format!("a malformed `{method}` was ignored: {error}"));
                        }
                    }
                    Ok(Message::Response(response)) => self.response(response),
                    _ if self.is_shut_down => return Ok(()),
                    _ => return Err(NO_SHUTDOWN.into()),
                },
                recv(events) -> event => event.into_iter().for_each(|event| self.event(event)),
                recv(alarm) -> _ => self.check(),
            }
        }
    }

    fn request(&mut self, mut request: Request) {
        let refusal = match &*request.method {
            _ if self.is_shut_down => "the server is shut down",
            "initialize" => "the server is initialised already",
            "shutdown" => {
                self.stop_work();
                self.is_shut_down = true;
                return self.send(Response::new_ok(request.id, ()));
            }
            _ => {
                self.uris.translate_incoming(&mut request.params);
                return self.start_request(request);
            }
        };
        self.send(Failure::new(ErrorCode::InvalidRequest, refusal).response(request.id));
    }

    fn notification(&mut self, notification: Notification) -> serde_json::Result<()> {
        use serde_json::from_value;

        let Notification { method, mut params } = notification;
        match &*method {
            _ if self.is_shut_down => return Ok(()),
            // The names of new roots are no part of the workspace yet.
            note::DidChangeWorkspaceFolders::METHOD => {
                self.change_roots(&params["event"]);
                return Ok(());
            }
            note::DidOpenTextDocument::METHOD => {
                self.uris
                    .forget_spelling(params["textDocument"]["uri"].as_str().unwrap_or_default());
            }
            _ => {}
        }
        self.uris.translate_incoming(&mut params);
        match &*method {
            note::Initialized::METHOD => self.ask_to_watch(),
            note::Cancel::METHOD => self.cancel_request(&from_value(params["id"].clone())?),
            note::DidOpenTextDocument::METHOD => self.open(from_value(params)?),
            note::DidChangeTextDocument::METHOD => self.edit(from_value(params)?),
            note::DidCloseTextDocument::METHOD => self.close(from_value(params)?),
            note::DidSaveTextDocument::METHOD => self.saved(from_value(params)?),
            note::DidChangeWatchedFiles::METHOD => self.files_changed(from_value(params)?),
            _ => {}
        }
        Ok(())
    }

    fn event(&mut self, event: Event) {
        match event {
            _ if self.is_shut_down => {}
            Event::Answered { ticket, answer } => self.answered(ticket, answer),
            Event::Checked { revision, result } => self.checked(revision, result),
            Event::Surveyed { number, projects } => self.surveyed(number, projects),
            Event::ChangedOnDisk(paths) => self.disk.changed.extend(paths),
        }
    }

    /// Tells each thread to stop, and waits for none.
    fn stop_work(&mut self) {
        self.cancel_all_requests();
        self.checks.stop();
        self.disk.stop();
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
        self.show(lsp::MessageType::WARNING, message);
    }

    fn show(&self, typ: lsp::MessageType, message: &str) {
        let message = format!("erlcast: {message}");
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
        let mut message = message.into();
        match &mut message {
            Message::Request(Request { params: value, .. })
            | Message::Notification(Notification { params: value, .. })
            | Message::Response(Response { response_result: Ok(value), .. }) => {
                self.uris.translate_outgoing(value);
            }
            Message::Response(_) => {}
        }
        _ = self.sender.send(message);
    }
}

/// Runs `work`, and makes a failure of a cancellation or a panic.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    let result = catch_unwind(AssertUnwindSafe(|| Cancelled::catch(AssertUnwindSafe(work))));
    let result = result.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Failure::new(ErrorCode::InternalError, format!("a bug in erlcast: {text}"))
    });
    Ok(result??)
}
