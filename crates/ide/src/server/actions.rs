//! The answers that change files or run something: code actions, rename, formatting and commands.

use erlcast_db::Db;
use erlcast_syntax::Span;
use lsp_server::ErrorCode;
use lsp_types::{self as lsp, CodeActionKind, request};
use serde_json::{Value, json};

use super::convert::{self, range};
use super::handlers::{Answer, Context, Failure, Outcome, Reply, Step};
use super::test_runs::TestRun;
use super::{erlfmt, uris};
use crate::{AssistKind, View};

/// The command that has the editor open a view, and the one that runs a test.
pub(super) const SHOW: &str = "erlcast.show";
pub(super) const RUN_TEST: &str = "erlcast.runTest";

/// Each view with its name in a request, its title and the end of its file's name.
const VIEWS: [(View, &str, &str, &str); 4] = [
    (View::Expansion, "expansion", "Show what the macro expands to", ".expansion"),
    (View::Ir, "ir", "Show the function's IR", ".ir"),
    (View::Frames, "frames", "Show the function's frames", ".frames"),
    (View::Assembly, "assembly", "Show the function's assembly", ".s"),
];

pub(super) const KINDS: [(AssistKind, CodeActionKind); 4] = [
    (AssistKind::QuickFix, CodeActionKind::QUICKFIX),
    (AssistKind::Extract, CodeActionKind::REFACTOR_EXTRACT),
    (AssistKind::Inline, CodeActionKind::REFACTOR_INLINE),
    (AssistKind::Rewrite, CodeActionKind::REFACTOR_REWRITE),
];
pub(super) const FIX_ALL: CodeActionKind = CodeActionKind::SOURCE_FIX_ALL;

impl Context {
    pub(super) fn rename(&self, p: lsp::RenameParams) -> Reply<request::Rename> {
        let (file, offset) = self.cursor(&p.text_document_position)?;
        let change = self.analysis.rename(file, offset, &p.new_name)?.map_err(Failure::refusal)?;
        if change.moved.is_some() && !self.client.renames_files {
            return Err(Failure::refusal("this editor cannot rename the module's file"));
        }
        Ok(Some(convert::change(&self.analysis, &change)))
    }

    pub(super) fn format(&self, p: lsp::DocumentFormattingParams) -> Reply<request::Formatting> {
        let file = self.analysis.db.file_by_id(self.file(&p.text_document.uri)?);
        let edit = erlfmt::format(&self.analysis, file)?;
        let edit = edit.map(|edit| lsp::TextEdit::new(range(&self.analysis, edit.span), edit.text));
        Ok(Some(Vec::from_iter(edit)))
    }

    pub(super) fn actions(&self, p: lsp::CodeActionParams) -> Reply<request::CodeActionRequest> {
        let (analysis, span) = (&self.analysis, self.span(&p.text_document.uri, p.range)?);
        // Kinds are a hierarchy: to ask for `refactor` is to ask for `refactor.extract` too.
        let is_asked_for = |kind: &CodeActionKind| {
            let includes = |asked: &CodeActionKind| {
                let rest = kind.as_str().strip_prefix(asked.as_str());
                asked.as_str().is_empty()
                    || rest.is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            p.context.only.iter().flatten().any(includes)
        };
        let mut actions = Vec::new();
        for assist in analysis.assists(span)? {
            let kind =
                KINDS.into_iter().find(|(ours, _)| *ours == assist.kind).map(|(_, kind)| kind);
            if p.context.only.is_some() && !kind.as_ref().is_some_and(is_asked_for) {
                continue;
            }
            actions.push(lsp::CodeActionOrCommand::CodeAction(lsp::CodeAction {
                title: assist.title,
                kind,
                diagnostics: assist.diagnostic.map(|it| vec![convert::diagnostic(analysis, &it)]),
                edit: Some(convert::workspace_edit(analysis, &assist.edits)),
                ..lsp::CodeAction::default()
            }));
        }
        if is_asked_for(&FIX_ALL) {
            actions.extend(self.fix_all(span));
        }
        // An editor asks by itself at each move of the cursor, and lights a bulb for any action.
        let is_automatic = p.context.trigger_kind == Some(lsp::CodeActionTriggerKind::AUTOMATIC);
        if self.client.shows_documents && p.context.only.is_none() && !is_automatic {
            let views = analysis.views(span.file, span.start)?;
            let (document, position) = (p.text_document, p.range.start);
            for &(_, name, title, _) in VIEWS.iter().filter(|(view, ..)| views.contains(view)) {
                let place = json!({ "textDocument": document, "position": position, "view": name });
                actions
                    .push(lsp::Command::new(title.into(), SHOW.into(), Some(vec![place])).into());
            }
        }
        Ok(Some(actions))
    }

    fn fix_all(&self, span: Span) -> Option<lsp::CodeActionOrCommand> {
        let (analysis, db) = (&self.analysis, &self.analysis.db);
        let fixes = crate::safe_fixes(db, db.file_by_id(span.file));
        let edits: Vec<_> = fixes.into_iter().flat_map(|fix| fix.edits).collect();
        let action = lsp::CodeAction {
            title: "Apply the safe fixes".into(),
            kind: Some(FIX_ALL),
            edit: Some(convert::workspace_edit(analysis, &edits)),
            ..lsp::CodeAction::default()
        };
        (!edits.is_empty()).then(|| action.into())
    }

    pub(super) fn lenses(&self, p: lsp::CodeLensParams) -> Reply<request::CodeLensRequest> {
        let tests = self.analysis.tests(self.file(&p.text_document.uri)?)?;
        let lenses = tests.into_iter().map(|test| {
            let run = json!({
                "textDocument": p.text_document,
                "label": test.label,
                "folder": test.folder.to_string_lossy(),
                "arguments": test.arguments,
            });
            let title = if test.is_whole_module { "Run all tests" } else { "Run test" };
            let command = lsp::Command::new(title.into(), RUN_TEST.into(), Some(vec![run]));
            lsp::CodeLens {
                range: range(&self.analysis, test.span),
                command: Some(command),
                data: None,
            }
        });
        Ok(Some(lenses.collect()))
    }

    pub(super) fn command(&self, mut p: lsp::ExecuteCommandParams) -> Outcome<Step> {
        let argument = p.arguments.pop().unwrap_or_default();
        match &*p.command {
            SHOW => {
                let (text, suffix) = self.view(argument)?;
                let path = self.client.scratch_file(suffix, &text);
                let path =
                    path.map_err(|it| Failure::refusal(format!("cannot write a file: {it}")))?;
                Ok(Step::Done(Answer { show: Some(uris::uri(&path)), ..Answer::new(Value::Null) }))
            }
            RUN_TEST => self.test_run(argument).map(Step::Run),
            other => Err(Failure::new(
                ErrorCode::InvalidParams,
                format!("there is no command `{other}`"),
            )),
        }
    }

    /// The test is looked up again, so that the command runs nothing else.
    fn test_run(&self, argument: Value) -> Outcome<TestRun> {
        let document: lsp::TextDocumentIdentifier =
            serde_json::from_value(argument["textDocument"].clone())?;
        let (db, file) = (&self.analysis.db, self.file(&document.uri)?);
        let test =
            self.analysis.tests(file)?.into_iter().find(|test| argument["label"] == test.label);
        let test = test.ok_or_else(|| Failure::refusal("the file has no such test"))?;
        if !db.project().trust(db).covers(self.analysis.path(file)) {
            return Err(Failure::untrusted("a test", self.analysis.path(file)));
        }
        let compiler = self
            .client
            .compiler
            .clone()
            .ok_or_else(|| Failure::refusal("this server runs no tests"))?;
        Ok(TestRun { compiler, test })
    }

    /// The text of a view, and the end of a name for its file.
    pub(super) fn view(&self, parameters: Value) -> Outcome<(String, &'static str)> {
        let Some(&(view, _, _, suffix)) = VIEWS.iter().find(|it| parameters["view"] == it.1) else {
            let message = "`view` must be expansion, ir, frames or assembly";
            return Err(Failure::new(ErrorCode::InvalidParams, message));
        };
        let (file, offset) = self.cursor(&serde_json::from_value(parameters)?)?;
        Ok((self.analysis.view(file, offset, view)?.map_err(Failure::refusal)?, suffix))
    }
}
