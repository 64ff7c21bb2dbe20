//! Asking the user which folders' code may run, and remembering the answers.
//!
//! A script or a parse transform can do all that the user can, and to open a folder is not to ask
//! for that. The question comes only once something is held back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use erlcast_db::Trust;
use lsp_server::{RequestId, Response};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Server;
use crate::Config;

const YES: &str = "Trust";
const NO: &str = "Do not trust";

pub(super) struct Decisions {
    /// What holds whatever the user answers.
    given: Trust,
    /// Whether the editor has decided for the user, who is then never asked.
    is_settled: bool,
    file: Option<PathBuf>,
    answers: BTreeMap<PathBuf, bool>,
    /// The folders that were asked about, answered or not.
    asked: BTreeSet<PathBuf>,
    waiting: FxHashMap<RequestId, PathBuf>,
}

impl Decisions {
    /// `option` is the editor's `trusted`.
    pub(super) fn new(config: &Config, option: Option<bool>) -> Decisions {
        let given = match option {
            Some(true) => Trust::All,
            Some(false) => Trust::Folders(Vec::new()),
            None => config.trust.clone(),
        };
        let file = config.trust_file.clone().filter(|_| option.is_none());
        let answers = file.as_deref().map(read).unwrap_or_default();
        let (asked, waiting) = Default::default();
        Decisions { given, is_settled: option.is_some(), file, answers, asked, waiting }
    }

    /// An answer holds for the folder that was opened, and not for one inside it that is opened later.
    pub(super) fn trust(&self, roots: &[PathBuf]) -> Trust {
        let Trust::Folders(given) = &self.given else { return Trust::All };
        let answered = roots.iter().filter(|root| self.answers.get(*root) == Some(&true));
        Trust::Folders(given.iter().chain(answered).cloned().collect())
    }
}

impl Server {
    /// Asks about the root that `path` lies in, unless that has been done.
    pub(super) fn ask_for_trust(&mut self, path: &Path) {
        let roots = self.workspace.roots().iter().filter(|root| path.starts_with(root));
        let Some(root) = roots.max_by_key(|root| root.components().count()).cloned() else {
            return;
        };
        let decisions = &mut self.decisions;
        let is_decided = decisions.is_settled || decisions.answers.contains_key(&root);
        if is_decided || !decisions.asked.insert(root.clone()) {
            return;
        }
        let message = format!(
            "erlcast: do you trust the code in {}? Its scripts and parse transforms would run with \
             your rights. Until then, what needs them is not checked.",
            root.display()
        );
        let actions = json!([{ "title": YES }, { "title": NO }]);
        let question = json!({ "type": 2, "message": message, "actions": actions });
        let id = self.ask("window/showMessageRequest", question);
        self.decisions.waiting.insert(id, root);
    }

    pub(super) fn response(&mut self, response: Response) {
        let Some(root) = self.decisions.waiting.remove(&response.id) else { return };
        let answer = response.response_result.unwrap_or_default();
        let is_trusted = match answer["title"].as_str() {
            Some(YES) => true,
            Some(NO) => false,
            // The question was dismissed, and comes again with the next start.
            _ => return,
        };
        if let Some(file) = &self.decisions.file
            && let Err(error) = remember(file, &root, is_trusted)
        {
            self.warn(&format!("the answer cannot be kept in {}: {error}", file.display()));
        }
        self.decisions.answers.insert(root, is_trusted);
        if is_trusted && !self.is_shut_down {
            self.workspace.set_trust(self.decisions.trust(self.workspace.roots()));
            self.survey_afresh();
        }
    }
}

/// The answers in a file, which is a JSON object of folders and booleans. A damaged one has none.
fn read(file: &Path) -> BTreeMap<PathBuf, bool> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

fn remember(file: &Path, root: &Path, is_trusted: bool) -> io::Result<()> {
    // Another server may have added to it.
    let mut answers = read(file);
    answers.insert(root.to_owned(), is_trusted);
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let text = serde_json::to_vec_pretty(&answers)?;
    let staged = erlcast_project::private::staged_file(folder, 0o600, &[&text])?;
    Ok(staged.into_temp_path().persist(file)?)
}

/// The editor's option `trusted`. Anything but a boolean trusts nothing, and is complained of.
pub(super) fn option(parameters: &Value, complaints: &mut Vec<String>) -> Option<bool> {
    match parameters["initializationOptions"]["trusted"] {
        Value::Null => None,
        Value::Bool(is_trusted) => Some(is_trusted),
        _ => {
            complaints.push("the option `trusted` must be `true` or `false`".into());
            Some(false)
        }
    }
}
