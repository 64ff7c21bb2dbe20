//! Running the test of a code lens, for an editor that has no terminal of its own to do it in.

use std::path::PathBuf;
use std::process::Command;

use lsp_types::MessageType;
use serde_json::json;

use super::client::Client;
use super::handlers::{Answer, Failure};
use super::{child, uris};
use crate::Test;

pub(super) struct TestRun {
    pub(super) compiler: PathBuf,
    pub(super) test: Test,
}

impl TestRun {
    pub(super) fn run(
        self,
        client: &Client,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Answer, Failure> {
        let Test { label, folder, arguments, .. } = self.test;
        let mut command = Command::new(&self.compiler);
        let ended = child::run(command.args(arguments).current_dir(folder), is_cancelled);
        let ended =
            ended.map_err(|error| Failure::refusal(format!("cannot run the test: {error}")))?;

        let mut answer = Answer::new(json!({ "passed": ended.is_success, "output": ended.output }));
        if ended.is_success {
            answer.message = Some((MessageType::INFO, format!("{label} passed")));
            return Ok(answer);
        }
        let log = client.shows_documents.then(|| client.scratch_file(".log", &ended.output).ok());
        answer.show = log.flatten().map(|path| uris::uri(&path));
        let details = if answer.show.is_some() { "" } else { &ended.output };
        answer.message =
            Some((MessageType::ERROR, format!("{label} failed\n{details}").trim_end().into()));
        Ok(answer)
    }
}
