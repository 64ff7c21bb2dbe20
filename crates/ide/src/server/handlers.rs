//! The answer to each request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_syntax::{FileId, Span};
use lsp_server::{ErrorCode, RequestId, Response};
use lsp_types::request::{self as request, Request};
use lsp_types::{self as lsp, TextDocumentPositionParams};
use serde_json::{Value, json};

use super::actions::{FIX_ALL, KINDS, RUN_TEST, SHOW};
use super::client::Client;
use super::convert::{self, call_item, lines_of, location, range};
use super::test_runs::TestRun;
use super::uris;
use crate::{Analysis, Cancelled, FoldKind};

/// The request that gives the text of a view.
const VIEW: &str = "erlcast/view";

/// Where no root `formats`, an editor may have a formatter of its own.
pub(super) fn capabilities(client: &Client, formats: bool) -> Value {
    let kinds: Vec<_> = KINDS.into_iter().map(|(_, kind)| kind).chain([FIX_ALL]).collect();
    let legend =
        json!({ "tokenTypes": convert::TOKEN_TYPES, "tokenModifiers": convert::TOKEN_MODIFIERS });
    let rename =
        if client.prepares_renames { json!({ "prepareProvider": true }) } else { json!(true) };
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {
            "openClose": true,
            "change": lsp::TextDocumentSyncKind::INCREMENTAL,
            "save": true,
        },
        "callHierarchyProvider": true,
        "codeActionProvider": { "codeActionKinds": kinds },
        "codeLensProvider": {},
        "completionProvider": { "triggerCharacters": [":", "?", "#", "."] },
        "definitionProvider": true,
        "documentFormattingProvider": formats,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "executeCommandProvider": { "commands": [SHOW, RUN_TEST] },
        "foldingRangeProvider": true,
        "hoverProvider": true,
        "implementationProvider": true,
        "inlayHintProvider": true,
        "referencesProvider": true,
        "renameProvider": rename,
        "selectionRangeProvider": true,
        "semanticTokensProvider": { "legend": legend, "full": true },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "typeDefinitionProvider": true,
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        "workspaceSymbolProvider": true,
    })
}

pub(super) struct Context {
    pub(super) analysis: Analysis,
    pub(super) client: Arc<Client>,
}

/// What a request comes to while it has the database.
pub(super) enum Step {
    Done(Answer),
    Run(TestRun),
}

pub(super) struct Answer {
    pub(super) result: Value,
    /// A file for the editor to open.
    pub(super) show: Option<lsp::Uri>,
    /// Something for it to tell the user.
    pub(super) message: Option<(lsp::MessageType, String)>,
}

impl Answer {
    pub(super) fn new(result: Value) -> Answer {
        Answer { result, show: None, message: None }
    }
}

pub(super) struct Failure {
    code: ErrorCode,
    pub(super) message: String,
    /// A file whose folder the user would have to trust.
    pub(super) untrusted: Option<PathBuf>,
}

pub(super) type Outcome<T> = Result<T, Failure>;
/// What the request `R` is answered with.
pub(super) type Reply<R> = Outcome<<R as Request>::Result>;

impl Failure {
    pub(super) fn new(code: ErrorCode, message: impl Into<String>) -> Failure {
        Failure { code, message: message.into(), untrusted: None }
    }

    pub(super) fn refusal(message: impl Into<String>) -> Failure {
        Failure::new(ErrorCode::RequestFailed, message)
    }

    pub(super) fn untrusted(what: &str, path: &Path) -> Failure {
        let refusal = Failure::refusal(format!("{what} runs only once you trust its folder"));
        Failure { untrusted: Some(path.to_owned()), ..refusal }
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

pub(super) fn answer(cx: &Context, method: &str, parameters: Value) -> Outcome<Step> {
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
        CodeLensRequest => lenses,
        Completion => completions,
        DocumentHighlightRequest => occurrences,
        DocumentSymbolRequest => outline,
        FoldingRangeRequest => folds,
        Formatting => format,
        GotoDefinition => definition,
        GotoImplementation => implementations,
        GotoTypeDefinition => type_definition,
        HoverRequest => hover,
        InlayHintRequest => hints,
        PrepareRenameRequest => prepare_rename,
        References => references,
        Rename => rename,
        SelectionRangeRequest => selections,
        SemanticTokensFullRequest => semantic_tokens,
        SignatureHelpRequest => signature_help,
        WorkspaceSymbolRequest => search,
    };
    Ok(Step::Done(Answer::new(result)))
}

impl Context {
    fn definition(&self, p: lsp::GotoDefinitionParams) -> Reply<request::GotoDefinition> {
        self.go_to(p, Analysis::definition)
    }

    fn implementations(&self, p: lsp::GotoDefinitionParams) -> Reply<request::GotoImplementation> {
        self.go_to(p, Analysis::implementations)
    }

    fn type_definition(&self, p: lsp::GotoDefinitionParams) -> Reply<request::GotoTypeDefinition> {
        self.go_to(p, Analysis::type_definition)
    }

    fn go_to(
        &self,
        p: lsp::GotoDefinitionParams,
        query: fn(&Analysis, FileId, u32) -> Result<Vec<Span>, Cancelled>,
    ) -> Reply<request::GotoDefinition> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        let found = query(&self.analysis, file, offset)?.into_iter();
        Ok(Some(found.map(|span| location(&self.analysis, span)).collect::<Vec<_>>().into()))
    }

    fn selections(&self, p: lsp::SelectionRangeParams) -> Reply<request::SelectionRangeRequest> {
        let mut all = Vec::new();
        for position in p.positions {
            let cursor = self.span(&p.text_document.uri, lsp::Range::new(position, position))?;
            let mut selection = None;
            for span in self.analysis.selections(cursor.file, cursor.start)?.into_iter().rev() {
                let (range, parent) = (range(&self.analysis, span), selection.map(Box::new));
                selection = Some(lsp::SelectionRange { range, parent });
            }
            let empty =
                || lsp::SelectionRange { range: range(&self.analysis, cursor), parent: None };
            all.push(selection.unwrap_or_else(empty));
        }
        Ok(Some(all))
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

    fn hover(&self, p: lsp::HoverParams) -> Reply<request::HoverRequest> {
        let (file, offset) = self.cursor(&p.text_document_position_params)?;
        Ok(self.analysis.hover(file, offset)?.map(|hover| lsp::Hover {
            contents: lsp::HoverContents::Markup(convert::markup(
                hover.markdown,
                self.client.shows_markdown,
            )),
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
            signatures: help
                .signatures
                .into_iter()
                .map(|it| convert::signature(it, self.client.shows_markdown))
                .collect(),
            active_signature: Some(help.active as u32),
            active_parameter: Some(help.argument as u32),
        }))
    }

    fn outline(&self, p: lsp::DocumentSymbolParams) -> Reply<request::DocumentSymbolRequest> {
        let items = self.analysis.outline(self.file(&p.text_document.uri)?)?.into_iter();
        if !self.client.nests_symbols {
            let symbols = items.map(|item| convert::flat_symbol(&self.analysis, item));
            return Ok(Some(lsp::DocumentSymbolResponse::Flat(symbols.collect())));
        }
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

    pub(super) fn file(&self, uri: &lsp::Uri) -> Outcome<FileId> {
        let path =
            uris::path(uri.as_str()).ok_or_else(|| format!("`{}` is not a file", uri.as_str()));
        Ok(self.analysis.file(&path.map_err(Failure::refusal)?))
    }

    pub(super) fn cursor(&self, p: &TextDocumentPositionParams) -> Outcome<(FileId, u32)> {
        let span = self.span(&p.text_document.uri, lsp::Range::new(p.position, p.position))?;
        Ok((span.file, span.start))
    }

    pub(super) fn span(&self, uri: &lsp::Uri, range: lsp::Range) -> Outcome<Span> {
        let file = self.file(uri)?;
        let lines = lines_of(&self.analysis, file);
        let [start, end] = [range.start, range.end].map(|it| lines.offset(it.line, it.character));
        Ok(Span { file, start: start.min(end), end: start.max(end) })
    }

    fn ranges(&self, spans: &[Span]) -> Vec<lsp::Range> {
        spans.iter().map(|&span| range(&self.analysis, span)).collect()
    }
}
