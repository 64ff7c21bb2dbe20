//! Showing the editor what the server is busy with.

use std::collections::BTreeMap;

use lsp_server::Notification;
use serde_json::{Value, json};

use super::Server;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    Survey,
    Sweep,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The token of each work that is shown, and the percentage last reported.
    shown: BTreeMap<Work, (String, usize)>,
    /// A token serves only once.
    tokens: u64,
}

impl Server {
    /// Shows `work`, unless it is shown already.
    pub(super) fn begin_progress(&mut self, work: Work) {
        if !self.client.shows_progress || self.progress.shown.contains_key(&work) {
            return;
        }
        self.progress.tokens += 1;
        let token = format!("erlcast/{}", self.progress.tokens);
        self.ask("window/workDoneProgress/create", json!({ "token": token }));
        let value = match work {
            Work::Survey => json!({ "kind": "begin", "title": "Reading the project" }),
            Work::Sweep => json!({ "kind": "begin", "title": "Checking", "percentage": 0 }),
        };
        self.send_progress(&token, value);
        self.progress.shown.insert(work, (token, 0));
    }

    pub(super) fn report_progress(&mut self, work: Work, done: usize, total: usize) {
        let Some((token, reported)) = self.progress.shown.get_mut(&work) else { return };
        let percentage = 100 * done / total.max(1);
        // Work that an edit has interrupted starts again, and a percentage may only rise.
        if percentage > *reported {
            *reported = percentage;
            let (token, message) = (token.clone(), format!("{done} of {total} files"));
            let value = json!({ "kind": "report", "message": message, "percentage": percentage });
            self.send_progress(&token, value);
        }
    }

    pub(super) fn end_progress(&mut self, work: Work) {
        if let Some((token, _)) = self.progress.shown.remove(&work) {
            self.send_progress(&token, json!({ "kind": "end" }));
        }
    }

    fn send_progress(&self, token: &str, value: Value) {
        let params = json!({ "token": token, "value": value });
        self.send(Notification { method: "$/progress".into(), params });
    }
}
