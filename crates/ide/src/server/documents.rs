//! The editor's buffers.

use std::path::Path;

use lsp_types as lsp;
use lsp_types::notification::PublishDiagnostics;

use super::{Server, uris};
use crate::lines::Lines;

pub(super) struct Document {
    version: i32,
    text: String,
    /// The revision of the checks at its last change.
    pub(super) edited_in: u64,
    pub(super) diagnostics: Vec<lsp::Diagnostic>,
    /// These are found only in a pause. Meanwhile they move with the text, so as not to flicker.
    pub(super) remarks: Vec<lsp::Diagnostic>,
    /// What the editor has been told about this version.
    published: Option<Vec<lsp::Diagnostic>>,
}

impl Document {
    fn apply(&mut self, change: lsp::TextDocumentContentChangeEvent) {
        let Some(range) = change.range else {
            self.text = change.text;
            return self.remarks.clear();
        };
        let lines = Lines::new(self.text.as_str());
        let [start, end] = [range.start, range.end].map(|it| lines.offset(it.line, it.character));
        self.text.replace_range(start.min(end) as usize..start.max(end) as usize, &change.text);

        let [first, last] = [start.min(end), start.max(end)].map(|offset| lines.position(offset).0);
        let added = change.text.matches('\n').count() as u32;
        self.remarks.retain(|it| it.range.end.line < first || last < it.range.start.line);
        for remark in self.remarks.iter_mut().filter(|it| last < it.range.start.line) {
            for position in [&mut remark.range.start, &mut remark.range.end] {
                position.line = position.line + added - (last - first);
            }
        }
    }
}

impl Server {
    pub(super) fn open(&mut self, parameters: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = parameters.text_document;
        let Some(path) = uris::path(uri.as_str()) else { return };
        self.workspace.set_text(&path, &text);
        let diagnostics = self.checks.closed.remove(&path).unwrap_or_default();
        let (edited_in, remarks, published) = (self.checks.revision, Vec::new(), None);
        let document = Document { version, text, edited_in, diagnostics, remarks, published };
        // To open a document again is to change it.
        if self.documents.insert(path, document).is_some() {
            self.requests.edits += 1;
        }
        self.changed();
    }

    pub(super) fn edit(&mut self, parameters: lsp::DidChangeTextDocumentParams) {
        let Some(path) = uris::path(parameters.text_document.uri.as_str()) else { return };
        let Some(document) = self.documents.get_mut(&path) else { return };
        parameters.content_changes.into_iter().for_each(|change| document.apply(change));
        document.version = parameters.text_document.version;
        (document.edited_in, document.published) = (self.checks.revision, None);
        self.workspace.set_text(&path, &document.text);
        self.requests.edits += 1;
        self.changed();
    }

    pub(super) fn close(&mut self, parameters: lsp::DidCloseTextDocumentParams) {
        let uri = parameters.text_document.uri;
        let Some(path) = uris::path(uri.as_str()) else { return };
        if self.documents.remove(&path).is_none() {
            return;
        }
        self.workspace.close(&path);
        // The next sweep tells what is wrong with the file as it is on disk.
        self.notify::<PublishDiagnostics>(lsp::PublishDiagnosticsParams::new(uri, vec![], None));
        self.changed();
    }

    /// Tells the editor what is known of a document after `update`, if that is news.
    pub(super) fn publish_document(&mut self, path: &Path, update: impl FnOnce(&mut Document)) {
        let Some(document) = self.documents.get_mut(path) else { return };
        update(document);
        let diagnostics = [&document.diagnostics[..], &document.remarks].concat();
        if document.published.as_ref() == Some(&diagnostics) {
            return;
        }
        document.published = Some(diagnostics.clone());
        let (uri, version) = (uris::uri(path), Some(document.version));
        self.notify::<PublishDiagnostics>(lsp::PublishDiagnosticsParams {
            uri,
            diagnostics,
            version,
        });
    }
}
