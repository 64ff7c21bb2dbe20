//! The requests that have no response yet.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lsp_server::{ErrorCode, Request, RequestId, Response};
use salsa::{CancellationToken, Database};
use serde_json::json;

use super::handlers::{self, Answer, Context, Failure, Step};
use super::{Event, Server, guarded};

#[derive(Default)]
pub(super) struct Requests {
    /// By a number of our own, since an editor might use an id twice.
    running: BTreeMap<u64, Running>,
    tickets: u64,
    /// Counts the changes to the text of documents.
    pub(super) edits: u64,
}

struct Running {
    request: Request,
    /// The count of edits when it came.
    edits: u64,
    queries: CancellationToken,
    /// The same for what it does once it has let go of the database.
    is_cancelled: Arc<AtomicBool>,
}

impl Server {
    pub(super) fn start_request(&mut self, request: Request) {
        let context = Context { analysis: self.workspace.analysis(), client: self.client.clone() };
        let (method, parameters) = (request.method.clone(), request.params.clone());
        let is_cancelled = Arc::new(AtomicBool::new(false));
        self.requests.tickets += 1;
        let ticket = self.requests.tickets;
        let running = Running {
            request,
            edits: self.requests.edits,
            queries: context.analysis.db.cancellation_token(),
            is_cancelled: is_cancelled.clone(),
        };
        self.requests.running.insert(ticket, running);
        self.spawn(move |events| {
            let step = guarded(|| handlers::answer(&context, &method, parameters)).flatten();
            // An edit waits for every analysis to be dropped, and must not wait for a test.
            let Context { client, analysis } = context;
            drop(analysis);
            let answer = step.and_then(|step| match step {
                Step::Done(answer) => Ok(answer),
                Step::Run(test) => test.run(&client, &|| is_cancelled.load(Ordering::Relaxed)),
            });
            _ = events.send(Event::Answered { ticket, answer });
        });
    }

    pub(super) fn answered(&mut self, ticket: u64, answer: Result<Answer, Failure>) {
        let Some(Running { request, edits, .. }) = self.requests.running.remove(&ticket) else {
            return;
        };
        match answer {
            // Something else has changed, such as a file on disk, and its positions still hold.
            Err(failure) if failure.is_outdated() && edits == self.requests.edits => {
                self.start_request(request);
            }
            Err(failure) => {
                if let Some(path) = &failure.untrusted {
                    self.ask_for_trust(path);
                }
                self.send(failure.response(request.id));
            }
            Ok(Answer { result, show, message }) => {
                if let Some(uri) = show {
                    self.ask("window/showDocument", json!({ "uri": uri, "takeFocus": true }));
                }
                if let Some((kind, message)) = message {
                    self.show(kind, &message);
                }
                self.send(Response { id: request.id, response_result: Ok(result) });
            }
        }
    }

    pub(super) fn cancel_request(&mut self, id: &RequestId) {
        self.cancel_requests(|request| request.id == *id);
    }

    pub(super) fn cancel_all_requests(&mut self) {
        self.cancel_requests(|_| true);
    }

    fn cancel_requests(&mut self, is_meant: impl Fn(&Request) -> bool) {
        let meant = self.requests.running.extract_if(.., |_, running| is_meant(&running.request));
        for (_, running) in meant.collect::<Vec<_>>() {
            running.queries.cancel();
            running.is_cancelled.store(true, Ordering::Relaxed);
            let failure = Failure::new(ErrorCode::RequestCanceled, "cancelled");
            self.send(failure.response(running.request.id));
        }
    }
}
