//! Between the protocol's types and ours.

use std::collections::BTreeMap;

use erlcast_db::Db;
use erlcast_syntax::{Diagnostic, Edit, FileId, Severity, Span};
use lsp_types as lsp;

use super::uris::uri;
use crate::lines::{Lines, lines};
use crate::{Analysis, Change, Completion, Highlight, Item, Kind, Signature, Style};

pub(super) const TOKEN_TYPES: [&str; 12] = [
    "namespace",
    "function",
    "type",
    "struct",
    "property",
    "macro",
    "variable",
    "keyword",
    "enumMember",
    "number",
    "string",
    "comment",
];

pub(super) const TOKEN_MODIFIERS: [&str; 2] = ["definition", "inactive"];

pub(super) fn lines_of(analysis: &Analysis, file: FileId) -> &Lines {
    lines(&analysis.db, analysis.db.file_by_id(file))
}

pub(super) fn range(analysis: &Analysis, span: Span) -> lsp::Range {
    let lines = lines_of(analysis, span.file);
    let [start, end] = [span.start, span.end].map(|offset| lines.position(offset));
    lsp::Range::new(lsp::Position::new(start.0, start.1), lsp::Position::new(end.0, end.1))
}

pub(super) fn location(analysis: &Analysis, span: Span) -> lsp::Location {
    lsp::Location::new(uri(analysis.path(span.file)), range(analysis, span))
}

/// Markdown reads well enough as plain text.
pub(super) fn markup(value: String, shows_markdown: bool) -> lsp::MarkupContent {
    let kind = if shows_markdown { lsp::MarkupKind::Markdown } else { lsp::MarkupKind::PlainText };
    lsp::MarkupContent { kind, value }
}

pub(super) fn diagnostic(analysis: &Analysis, diagnostic: &Diagnostic) -> lsp::Diagnostic {
    let Diagnostic { code, title, primary, secondary, hint, .. } = diagnostic;
    let label = Some(primary.message.clone()).filter(|it| !it.is_empty());
    let hint = hint.as_ref().map(|hint| format!("hint: {hint}"));
    let related = secondary.iter().map(|label| lsp::DiagnosticRelatedInformation {
        location: location(analysis, label.span),
        message: label.message.clone(),
    });
    let tag = match code.split('_').next() {
        Some("unused") => Some(lsp::DiagnosticTag::UNNECESSARY),
        Some("deprecated") => Some(lsp::DiagnosticTag::DEPRECATED),
        _ => None,
    };
    lsp::Diagnostic {
        range: range(analysis, primary.span),
        severity: Some(match diagnostic.severity {
            Severity::Error => lsp::DiagnosticSeverity::ERROR,
            Severity::Warning => lsp::DiagnosticSeverity::WARNING,
            Severity::Hint => lsp::DiagnosticSeverity::HINT,
        }),
        code: Some(lsp::NumberOrString::String((*code).to_owned())),
        source: Some("erlcast".into()),
        message: Vec::from_iter([Some(title.clone()), label, hint].into_iter().flatten())
            .join("\n"),
        related_information: (!secondary.is_empty()).then(|| related.collect()),
        tags: tag.map(|tag| vec![tag]),
        ..lsp::Diagnostic::default()
    }
}

fn text_edits(
    analysis: &Analysis,
    edits: &[Edit],
) -> impl Iterator<Item = (lsp::Uri, Vec<lsp::TextEdit>)> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for Edit { span, text } in edits {
        let edit = lsp::TextEdit::new(range(analysis, *span), text.clone());
        by_file.entry(span.file).or_default().push(edit);
    }
    by_file.into_iter().map(|(file, edits)| (uri(analysis.path(file)), edits))
}

pub(super) fn workspace_edit(analysis: &Analysis, edits: &[Edit]) -> lsp::WorkspaceEdit {
    lsp::WorkspaceEdit::new(text_edits(analysis, edits).collect())
}

pub(super) fn change(analysis: &Analysis, change: &Change) -> lsp::WorkspaceEdit {
    let Some((file, new_path)) = &change.moved else {
        return workspace_edit(analysis, &change.edits);
    };
    let edits = text_edits(analysis, &change.edits).map(|(uri, edits)| {
        lsp::DocumentChangeOperation::Edit(lsp::TextDocumentEdit {
            text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri, version: None },
            edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
        })
    });
    let rename = lsp::DocumentChangeOperation::Op(lsp::ResourceOp::Rename(lsp::RenameFile {
        old_uri: uri(analysis.path(*file)),
        new_uri: uri(new_path),
        options: None,
        annotation_id: None,
    }));
    let operations = lsp::DocumentChanges::Operations(edits.chain([rename]).collect());
    lsp::WorkspaceEdit { document_changes: Some(operations), ..lsp::WorkspaceEdit::default() }
}

pub(super) fn completion(
    item: Completion,
    range: lsp::Range,
    rank: usize,
    has_snippets: bool,
) -> lsp::CompletionItem {
    let snippet = item.arguments.filter(|_| has_snippets).map(|arguments| {
        let stops: Vec<_> =
            arguments.iter().zip(1..).map(|(it, n)| format!("${{{n}:{it}}}")).collect();
        format!("{}({})", item.text.replace('\\', "\\\\").replace('$', "\\$"), stops.join(", "))
    });
    lsp::CompletionItem {
        label: item.label,
        kind: Some(match item.kind {
            Kind::Module => lsp::CompletionItemKind::MODULE,
            Kind::Header => lsp::CompletionItemKind::FILE,
            Kind::Function | Kind::Callback => lsp::CompletionItemKind::FUNCTION,
            Kind::Type => lsp::CompletionItemKind::TYPE_PARAMETER,
            Kind::Record => lsp::CompletionItemKind::STRUCT,
            Kind::Field => lsp::CompletionItemKind::FIELD,
            Kind::Macro => lsp::CompletionItemKind::CONSTANT,
            Kind::Variable => lsp::CompletionItemKind::VARIABLE,
            Kind::Keyword => lsp::CompletionItemKind::KEYWORD,
        }),
        detail: item.detail,
        sort_text: Some(format!("{rank:05}")),
        insert_text_format: snippet.as_ref().map(|_| lsp::InsertTextFormat::SNIPPET),
        text_edit: Some(lsp::TextEdit::new(range, snippet.unwrap_or(item.text)).into()),
        ..lsp::CompletionItem::default()
    }
}

pub(super) fn signature(signature: Signature, shows_markdown: bool) -> lsp::SignatureInformation {
    let units = |offset| signature.label[..offset].encode_utf16().count() as u32;
    let parameters = signature.parameters.iter().map(|it| lsp::ParameterInformation {
        label: lsp::ParameterLabel::LabelOffsets([units(it.start), units(it.end)]),
        documentation: None,
    });
    lsp::SignatureInformation {
        parameters: Some(parameters.collect()),
        label: signature.label,
        documentation: Some(lsp::Documentation::MarkupContent(markup(
            signature.markdown,
            shows_markdown,
        ))),
        active_parameter: None,
    }
}

pub(super) fn symbol_kind(kind: Kind) -> lsp::SymbolKind {
    match kind {
        Kind::Module => lsp::SymbolKind::MODULE,
        Kind::Header => lsp::SymbolKind::FILE,
        Kind::Function => lsp::SymbolKind::FUNCTION,
        Kind::Callback => lsp::SymbolKind::INTERFACE,
        Kind::Type => lsp::SymbolKind::TYPE_PARAMETER,
        Kind::Record => lsp::SymbolKind::STRUCT,
        Kind::Field => lsp::SymbolKind::FIELD,
        Kind::Macro => lsp::SymbolKind::CONSTANT,
        Kind::Variable => lsp::SymbolKind::VARIABLE,
        Kind::Keyword => lsp::SymbolKind::KEY,
    }
}

#[expect(deprecated, reason = "the type has no other way to be built")]
pub(super) fn document_symbol(analysis: &Analysis, item: Item) -> lsp::DocumentSymbol {
    let children = item.children.into_iter().map(|it| document_symbol(analysis, it));
    lsp::DocumentSymbol {
        name: item.label,
        detail: None,
        kind: symbol_kind(item.kind),
        tags: None,
        deprecated: None,
        range: range(analysis, item.span),
        selection_range: range(analysis, item.name_span),
        children: Some(children.collect()),
    }
}

#[expect(deprecated, reason = "the type has no other way to be built")]
pub(super) fn flat_symbol(analysis: &Analysis, item: Item) -> lsp::SymbolInformation {
    lsp::SymbolInformation {
        name: item.label,
        kind: symbol_kind(item.kind),
        tags: None,
        deprecated: None,
        location: location(analysis, item.span),
        container_name: Some(item.container),
    }
}

pub(super) fn call_item(analysis: &Analysis, item: Item) -> lsp::CallHierarchyItem {
    lsp::CallHierarchyItem {
        name: item.label,
        kind: symbol_kind(item.kind),
        tags: None,
        detail: Some(item.container),
        uri: uri(analysis.path(item.span.file)),
        range: range(analysis, item.span),
        selection_range: range(analysis, item.name_span),
        data: None,
    }
}

/// Each line of each highlight, relative to the one before.
pub(super) fn semantic_tokens(lines: &Lines, highlights: &[Highlight]) -> lsp::SemanticTokens {
    let (mut data, mut previous) = (Vec::new(), (0, 0));
    for &Highlight { span, style, is_definition, is_inactive } in highlights {
        let name = match style {
            Style::Name(Kind::Module) => "namespace",
            Style::Name(Kind::Function | Kind::Callback) => "function",
            Style::Name(Kind::Type) => "type",
            Style::Name(Kind::Record) => "struct",
            Style::Name(Kind::Field) => "property",
            Style::Name(Kind::Macro) => "macro",
            Style::Name(Kind::Variable) => "variable",
            Style::Name(Kind::Keyword) => "keyword",
            Style::Atom => "enumMember",
            Style::Number => "number",
            Style::String | Style::Name(Kind::Header) => "string",
            Style::Comment => "comment",
        };
        for line in lines.position(span.start).0..=lines.position(span.end).0 {
            let start = lines.position(span.start.max(lines.offset(line, 0))).1;
            let end = lines.position(span.end.min(lines.offset(line, u32::MAX))).1;
            if start < end {
                data.push(lsp::SemanticToken {
                    delta_line: line - previous.0,
                    delta_start: if line == previous.0 { start - previous.1 } else { start },
                    length: end - start,
                    token_type: TOKEN_TYPES.iter().take_while(|&&it| it != name).count() as u32,
                    token_modifiers_bitset: u32::from(is_definition) | u32::from(is_inactive) << 1,
                });
                previous = (line, start);
            }
        }
    }
    lsp::SemanticTokens { result_id: None, data }
}
