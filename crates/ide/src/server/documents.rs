//! The editor's buffers.

use std::path::Path;

use lsp_types as lsp;
use lsp_types::notification::PublishDiagnostics;

use super::{Server, convert};
use crate::lines::Lines;

pub(super) struct Document {
    /// As the editor spells it.
    uri: lsp::Uri,
    version: i32,
    text: String,
    /// The server's revision at its last change.
    pub(super) edited_in: u64,
    /// What the editor has been told about this version.
    published: Option<Vec<lsp::Diagnostic>>,
}

impl Server {
    pub(super) fn open(&mut self, parameters: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = parameters.text_document;
        let Some(path) = convert::path(&uri) else { return };
        self.workspace.set_text(&path, &text);
        let document = Document { uri, version, text, edited_in: self.revision, published: None };
        self.documents.insert(path, document);
        self.changed();
    }

    pub(super) fn edit(&mut self, parameters: lsp::DidChangeTextDocumentParams) {
        let Some(path) = convert::path(&parameters.text_document.uri) else { return };
        let Some(document) = self.documents.get_mut(&path) else { return };
        for change in parameters.content_changes {
            let range = change.range.map_or(0..document.text.len(), |range| {
                let lines = Lines::new(document.text.as_str());
                let [start, end] =
                    [range.start, range.end].map(|it| lines.offset(it.line, it.character));
                start.min(end) as usize..start.max(end) as usize
            });
            document.text.replace_range(range, &change.text);
        }
        document.version = parameters.text_document.version;
        (document.edited_in, document.published) = (self.revision, None);
        self.workspace.set_text(&path, &document.text);
        self.changed();
    }

    pub(super) fn close(&mut self, parameters: lsp::DidCloseTextDocumentParams) {
        let uri = parameters.text_document.uri;
        let Some(path) = convert::path(&uri) else { return };
        if self.documents.remove(&path).is_some() {
            self.workspace.close(&path);
            self.notify::<PublishDiagnostics>(lsp::PublishDiagnosticsParams::new(
                uri,
                vec![],
                None,
            ));
            self.changed();
        }
    }

    pub(super) fn publish(&mut self, path: &Path, diagnostics: Vec<lsp::Diagnostic>) {
        let Some(document) = self.documents.get_mut(path) else { return };
        if document.published.as_ref() != Some(&diagnostics) {
            document.published = Some(diagnostics.clone());
            let (uri, version) = (document.uri.clone(), Some(document.version));
            self.notify::<PublishDiagnostics>(lsp::PublishDiagnosticsParams {
                uri,
                diagnostics,
                version,
            });
        }
    }
}
