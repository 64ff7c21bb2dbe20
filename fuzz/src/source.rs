//! Source text: lexing, preprocessing, parsing, checking and lowering.
//!
//! What follows a zero byte is the header that every `-include` finds.

#![no_main]

mod middle;
mod seeds;

use std::sync::Arc;

use erlcast_syntax::{
    FileId, IncludeKind, Includes, Options, SourceFile, abstract_format, decode_source, lex,
    parse_module, print_module,
};

libfuzzer_sys::fuzz_target!(init: seeds::plant(modules), |bytes: &[u8]| compile(bytes));

fn modules() -> Vec<String> {
    let with_header = |header| format!("-module(m).\n-include(\"h.hrl\").\n\0{header}");
    let headers = seeds::files(&["tests"], ".hrl").into_iter().map(with_header);
    headers.chain(seeds::modules()).collect()
}

struct Header(SourceFile);

impl Includes for Header {
    fn open(&mut self, _: FileId, _: IncludeKind, _: &str) -> Option<SourceFile> {
        Some(self.0.clone())
    }
}

fn compile(bytes: &[u8]) {
    let Ok(text) = decode_source(FileId(0), bytes) else { return };
    let texts = <[&str; 2]>::from(text.split_once('\0').unwrap_or((&text, "")));
    let [main, header] = [0, 1].map(|id| SourceFile {
        id: FileId(id),
        path: "m.erl".into(),
        lexed: Arc::new(lex(texts[id as usize])),
    });
    let parse = parse_module(&main, &Options::default(), &mut Header(header));
    for found in middle::check_and_lower(&parse.module).iter().chain(&parse.diagnostics) {
        let labels = found.secondary.iter().chain([&found.primary]).map(|label| label.span);
        let edits = found.fixes.iter().flat_map(|fix| &fix.edits).map(|edit| edit.span);
        for span in labels.chain(edits) {
            assert!(texts[span.file.0 as usize].get(span.range()).is_some(), "{found:?}");
        }
    }
    if parse.diagnostics.is_empty() {
        print_module(&parse.module);
        abstract_format::decode(FileId(0), &abstract_format::encode(&parse.module)).unwrap();
    }
}
