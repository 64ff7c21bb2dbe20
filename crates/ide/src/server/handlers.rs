//! The answer to each request.

use std::sync::Arc;

use erlcast_syntax::{FileId, Span};
use lsp_server::{ErrorCode, RequestId, Response};
use lsp_types::request::{self as request, Request};
use lsp_types::{self as lsp, TextDocumentPositionParams};
use serde_json::{Value, json};

use super::client::Client;
use super::convert::{self, call_item, lines_of, location, range};
use crate::{Analysis, Cancelled, FoldKind, View};

/// The request that gives the text of a view, and the command that has the editor open it.
const VIEW: &str = "erlcast/view";
const SHOW: &str = "erlcast.show";

/// Each view with its name in those, its title and the end of its file's name.
const VIEWS: [(View, &str, &str, &str); 4] = [
    (View::Expansion, "expansion", "Show what the macro expands to", ".expansion"),
    (View::Ir, "ir", "Show the function's IR", ".ir"),
    (View::Frames, "frames", "Show the function's frames", ".frames"),
    (View::Assembly, "assembly", "Show the function's assembly", ".s"),
];

pub(super) fn capabilities(client: &Client) -> Value {
    let legend =
        json!({ "tokenTypes": convert::TOKEN_TYPES, "tokenModifiers": convert::TOKEN_MODIFIERS });
    let rename =
        if client.prepares_renames { json!({ "prepareProvider": true }) } else { json!(true) };
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::INCREMENTAL },
        "callHierarchyProvider": true,
        "codeActionProvider": true,
        "completionProvider": { "triggerCharacters": [":", "?", "#", "."] },
        "definitionProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "executeCommandProvider": { "commands": [SHOW] },
        "foldingRangeProvider": true,
        "hoverProvider": true,
        "inlayHintProvider": true,
        "referencesProvider": true,
        "renameProvider": rename,
        "semanticTokensProvider": { "legend": legend, "full": true },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        "workspaceSymbolProvider": true,
    })
}

pub(super) struct Context {
    pub(super) analysis: Analysis,
    pub(super) client: Arc<Client>,
}

pub(super) struct Answer {
    pub(super) result: Value,
    /// A file for the editor to open.
    pub(super) show: Option<lsp::Uri>,
}

pub(super) struct Failure {
    code: ErrorCode,
    pub(super) message: String,
}

type Outcome<T> = Result<T, Failure>;
/// What the request `R` is answered with.
type Reply<R> = Outcome<<R as Request>::Result>;

impl Failure {
    pub(super) fn new(code: ErrorCode, message: impl Into<String>) -> Failure {
        Failure { code, message: message.into() }
    }

    fn refusal(message: String) -> Failure {
        Failure::new(ErrorCode::RequestFailed, message)
    }

    pub(super) fn is_outdated(&self) -> bool {
        matches!(self.code, ErrorCode::ContentModified)
    }

    pub(super) fn response(self, id: RequestId) -> Response {
        Response::new_err(id, self.code as i32, self.message)
    }
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Failure {
        Failure::new(ErrorCode::ContentModified, "the text has changed")
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Failure {
        Failure::new(ErrorCode::InvalidParams, error.to_string())
    }
}

pub(super) fn answer(cx: &Context, method: &str, parameters: Value) -> Outcome<Answer> {
    use serde_json::{from_value, to_value};

    macro_rules! dispatch {
        ($($request:ident => $handler:ident,)*) => {
            match method {
                $(request::$request::METHOD => {
                    let result: Reply<request::$request> = cx.$handler(from_value(parameters)?);
                    to_value(result?)?
                })*
                request::ExecuteCommand::METHOD => return cx.command(from_value(parameters)?),
                VIEW => cx.view(parameters)?.0.into(),
                _ => {
                    let message = format!("there is no method `{method}`");
                    return Err(Failure::new(ErrorCode::MethodNotFound, message));
                }
            }
        };
    }
    let result = dispatch! {
        CallHierarchyIncomingCalls => callers,
        CallHierarchyOutgoingCalls => callees,
        CallHierarchyPrepare => functions,
        CodeActionRequest => actions,
        Completion => completions,
        DocumentHighlightRequest => occurrences,
        DocumentSymbolRequest => outline,
        FoldingRangeRequest => folds,
        GotoDefinition => definition,
        HoverRequest => hover,
        InlayHintRequest => hints,
        PrepareRenameRequest => prepare_rename,
        References => references,
        Rename => rename,
        SemanticTokensFullRequest => semantic_tokens,
        SignatureHelpRequest => signature_help,
        WorkspaceSymbolRequest => search,
    };
    Ok(Answer { result, show: None })
}

impl Context {
    fn definition(&self, p: lsp::GotoDefinitionParams) -> Reply<request::GotoDefinition> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        let found = self.analysis.definition(file, offset)?.into_iter();
        Ok(Some(found.map(|span| location(&self.analysis, span)).collect::<Vec<_>>().into()))
    }

    fn references(&self, p: lsp::ReferenceParams) -> Reply<request::References> {
        let (file, offset) = self.cursor(&p.text_document_position)?;
        let found = self.analysis.references(file, offset)?.into_iter();
        let wanted = found.filter(|it| p.context.include_declaration || !it.is_definition);
        Ok(Some(wanted.map(|it| location(&self.analysis, it.span)).collect()))
    }

    fn occurrences(
        &self,
        p: lsp::DocumentHighlightParams,
    ) -> Reply<request::DocumentHighlightRequest> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        let found = self.analysis.occurrences(file, offset)?.into_iter().map(|it| {
            let kind = match it.is_definition {
                true => lsp::DocumentHighlightKind::WRITE,
                false => lsp::DocumentHighlightKind::READ,
            };
            lsp::DocumentHighlight { range: range(&self.analysis, it.span), kind: Some(kind) }
        });
        Ok(Some(found.collect()))
    }

    fn prepare_rename(
        &self,
        p: TextDocumentPositionParams,
    ) -> Reply<request::PrepareRenameRequest> {
        let (file, offset) = self.cursor(&p)?;
        let span = self.analysis.prepare_rename(file, offset)?.map_err(Failure::refusal)?;
        Ok(Some(lsp::PrepareRenameResponse::Range(range(&self.analysis, span))))
    }

    fn rename(&self, p: lsp::RenameParams) -> Reply<request::Rename> {
        let (file, offset) = self.cursor(&p.text_document_position)?;
        let edits = self.analysis.rename(file, offset, &p.new_name)?.map_err(Failure::refusal)?;
        Ok(Some(convert::workspace_edit(&self.analysis, &edits)))
    }

    fn hover(&self, p: lsp::HoverParams) -> Reply<request::HoverRequest> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        Ok(self.analysis.hover(file, offset)?.map(|hover| lsp::Hover {
            contents: lsp::HoverContents::Markup(convert::markdown(hover.markdown)),
            range: Some(range(&self.analysis, hover.span)),
        }))
    }

    fn completions(&self, p: lsp::CompletionParams) -> Reply<request::Completion> {
        let (file, offset) = self.cursor(&p.text_document_position)?;
        let found = self.analysis.completions(file, offset)?;
        let (range, has_snippets) = (range(&self.analysis, found.span), self.client.has_snippets);
        let items = found.items.into_iter().enumerate();
        let items = items.map(|(rank, it)| convert::completion(it, range, rank, has_snippets));
        // The first letter brings in more, and later ones only narrow that down.
        let is_incomplete = range.start == range.end;
        Ok(Some(lsp::CompletionList { is_incomplete, items: items.collect() }.into()))
    }

    fn signature_help(&self, p: lsp::SignatureHelpParams) -> Reply<request::SignatureHelpRequest> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        Ok(self.analysis.signature_help(file, offset)?.map(|help| lsp::SignatureHelp {
            signatures: help.signatures.into_iter().map(convert::signature).collect(),
            active_signature: Some(help.active as u32),
            active_parameter: Some(help.argument as u32),
        }))
    }

    fn outline(&self, p: lsp::DocumentSymbolParams) -> Reply<request::DocumentSymbolRequest> {
        let items = self.analysis.outline(self.file(&p.text_document.uri)?)?.into_iter();
        let symbols = items.map(|item| convert::document_symbol(&self.analysis, item));
        Ok(Some(lsp::DocumentSymbolResponse::Nested(symbols.collect())))
    }

    fn search(&self, p: lsp::WorkspaceSymbolParams) -> Reply<request::WorkspaceSymbolRequest> {
        // Editors filter the names by the query once more.
        let is_qualified = p.query.contains(':');
        let symbols =
            self.analysis.search(&p.query)?.into_iter().map(|item| lsp::WorkspaceSymbol {
                name: if is_qualified {
                    format!("{}:{}", item.container, item.label)
                } else {
                    item.label
                },
                kind: convert::symbol_kind(item.kind),
                tags: None,
                container_name: Some(item.container),
                location: lsp::OneOf::Left(location(&self.analysis, item.name_span)),
                data: None,
            });
        Ok(Some(lsp::WorkspaceSymbolResponse::Nested(symbols.collect())))
    }

    fn functions(
        &self,
        p: lsp::CallHierarchyPrepareParams,
    ) -> Reply<request::CallHierarchyPrepare> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        let items = self.analysis.functions_at(file, offset)?.into_iter();
        Ok(Some(items.map(|item| call_item(&self.analysis, item)).collect()))
    }

    fn callers(
        &self,
        p: lsp::CallHierarchyIncomingCallsParams,
    ) -> Reply<request::CallHierarchyIncomingCalls> {
        let name = self.span(&p.item.uri, p.item.selection_range)?;
        let callers = self.analysis.callers(name.file, name.start)?.into_iter().map(|calls| {
            let from = call_item(&self.analysis, calls.item);
            lsp::CallHierarchyIncomingCall { from, from_ranges: self.ranges(&calls.spans) }
        });
        Ok(Some(callers.collect()))
    }

    fn callees(
        &self,
        p: lsp::CallHierarchyOutgoingCallsParams,
    ) -> Reply<request::CallHierarchyOutgoingCalls> {
        let name = self.span(&p.item.uri, p.item.selection_range)?;
        let callees = self.analysis.callees(name.file, name.start)?.into_iter().map(|calls| {
            let to = call_item(&self.analysis, calls.item);
            lsp::CallHierarchyOutgoingCall { to, from_ranges: self.ranges(&calls.spans) }
        });
        Ok(Some(callees.collect()))
    }

    fn semantic_tokens(
        &self,
        p: lsp::SemanticTokensParams,
    ) -> Reply<request::SemanticTokensFullRequest> {
        let file = self.file(&p.text_document.uri)?;
        let highlights = self.analysis.highlights(file)?;
        Ok(Some(convert::semantic_tokens(lines_of(&self.analysis, file), &highlights).into()))
    }

    fn folds(&self, p: lsp::FoldingRangeParams) -> Reply<request::FoldingRangeRequest> {
        let folds =
            self.analysis.folds(self.file(&p.text_document.uri)?)?.into_iter().map(|fold| {
                let lsp::Range { start, end } = range(&self.analysis, fold.span);
                let kind = match fold.kind {
                    FoldKind::Code => None,
                    FoldKind::Comment => Some(lsp::FoldingRangeKind::Comment),
                    FoldKind::Condition => Some(lsp::FoldingRangeKind::Region),
                };
                lsp::FoldingRange {
                    start_line: start.line,
                    end_line: end.line,
                    kind,
                    ..<_>::default()
                }
            });
        Ok(Some(folds.collect()))
    }

    fn hints(&self, p: lsp::InlayHintParams) -> Reply<request::InlayHintRequest> {
        let span = self.span(&p.text_document.uri, p.range)?;
        let hints = self.analysis.hints(span)?.into_iter();
        let hints = hints.filter(|hint| crate::touches(span, hint.span.end));
        let hints = hints.map(|hint| lsp::InlayHint {
            position: range(&self.analysis, hint.span).end,
            label: hint.label.into(),
            kind: None,
            text_edits: None,
            tooltip: None,
            padding_left: Some(true),
            padding_right: None,
            data: None,
        });
        Ok(Some(hints.collect()))
    }

    fn actions(&self, p: lsp::CodeActionParams) -> Reply<request::CodeActionRequest> {
        let (analysis, span) = (&self.analysis, self.span(&p.text_document.uri, p.range)?);
        let mut actions = Vec::new();
        if p.context.only.as_ref().is_none_or(|it| it.contains(&lsp::CodeActionKind::QUICKFIX)) {
            for diagnostic in analysis.diagnostics(span.file)? {
                let place = diagnostic.primary.span;
                let is_here = place.start <= span.end && span.start <= place.end;
                for fix in diagnostic.fixes.iter().filter(|_| is_here) {
                    actions.push(lsp::CodeActionOrCommand::CodeAction(lsp::CodeAction {
                        title: fix.title.clone(),
                        kind: Some(lsp::CodeActionKind::QUICKFIX),
                        diagnostics: Some(vec![convert::diagnostic(analysis, &diagnostic)]),
                        edit: Some(convert::workspace_edit(analysis, &fix.edits)),
                        ..lsp::CodeAction::default()
                    }));
                }
            }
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

    fn command(&self, mut p: lsp::ExecuteCommandParams) -> Outcome<Answer> {
        if p.command != SHOW {
            let message = format!("there is no command `{}`", p.command);
            return Err(Failure::new(ErrorCode::InvalidParams, message));
        }
        let (text, suffix) = self.view(p.arguments.pop().unwrap_or_default())?;
        let path = self.client.scratch_file(suffix, &text);
        let path = path.map_err(|it| Failure::refusal(format!("cannot write a file: {it}")))?;
        Ok(Answer { result: Value::Null, show: Some(convert::uri(&path)) })
    }

    /// The text of a view, and the end of a name for its file.
    fn view(&self, parameters: Value) -> Outcome<(String, &'static str)> {
        let Some(&(view, _, _, suffix)) = VIEWS.iter().find(|it| parameters["view"] == it.1) else {
            let message = "`view` must be expansion, ir, frames or assembly";
            return Err(Failure::new(ErrorCode::InvalidParams, message));
        };
        let (file, offset) = self.cursor(&serde_json::from_value(parameters)?)?;
        Ok((self.analysis.view(file, offset, view)?.map_err(Failure::refusal)?, suffix))
    }

    fn file(&self, uri: &lsp::Uri) -> Outcome<FileId> {
        let path = convert::path(uri).ok_or_else(|| format!("`{}` is not a file", uri.as_str()));
        Ok(self.analysis.file(&path.map_err(Failure::refusal)?))
    }

    fn cursor(&self, p: &TextDocumentPositionParams) -> Outcome<(FileId, u32)> {
        let span = self.span(&p.text_document.uri, lsp::Range::new(p.position, p.position))?;
        Ok((span.file, span.start))
    }

    fn span(&self, uri: &lsp::Uri, range: lsp::Range) -> Outcome<Span> {
        let file = self.file(uri)?;
        let lines = lines_of(&self.analysis, file);
        let [start, end] = [range.start, range.end].map(|it| lines.offset(it.line, it.character));
        Ok(Span { file, start, end })
    }

    fn ranges(&self, spans: &[Span]) -> Vec<lsp::Range> {
        spans.iter().map(|&span| range(&self.analysis, span)).collect()
    }
}
