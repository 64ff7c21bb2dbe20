//! A fixture is one string. `%- PATH` begins a file, `m.erl` if there is none, and `$0` is the cursor.
//! A second `$0` ends a selection.

mod advice;
mod assistance;
mod assists;
mod compiler;
mod exploring;
mod incremental;
mod navigation;
mod properties;
#[cfg(feature = "server")]
mod protocol;
mod rename;
mod workspace;

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use erlcast_abi::Word;
use erlcast_framing::FrameForm;
use erlcast_opt::Passes;
use erlcast_project::Otp;
use erlcast_syntax::{FileId, Span};

use crate::{Analysis, Backend, Config, Trust, Workspace};

struct Fixture {
    analysis: Analysis,
    /// The file of the cursor, or else the first.
    file: FileId,
    offset: u32,
    /// The end of the selection.
    end: u32,
}

fn fixture(source: &str) -> Fixture {
    let mut workspace = Workspace::new(config(), Vec::new());
    let mut cursor = None;
    for (name, text) in files(source) {
        let path = Path::new("/project").join(name);
        workspace.set_text(&path, &text.replace("$0", ""));
        if cursor.is_none() || text.contains("$0") {
            let start = text.find("$0").unwrap_or_default();
            let end = text.replacen("$0", "", 1).find("$0").unwrap_or(start);
            cursor = Some((path, start as u32, end as u32));
        }
    }
    let (analysis, (path, offset, end)) = (workspace.analysis(), cursor.unwrap());
    Fixture { file: analysis.file(&path), offset, end, analysis }
}

fn config() -> Config {
    let otp = Some(Otp::find().unwrap());
    Config { otp, backend: Some(Arc::new(Toy)), trust: Trust::All, ..Config::default() }
}

/// The path and the text of each file, without the indentation of the first line.
fn files(source: &str) -> Vec<(&str, String)> {
    let source = source.trim_start_matches('\n').trim_end_matches(' ');
    let indentation = &source[..source.len() - source.trim_start().len()];
    let mut files = vec![("m.erl", String::new())];
    for line in source.split_inclusive('\n') {
        let line = line.strip_prefix(indentation).unwrap_or(line);
        match line.strip_prefix("%- ") {
            Some(name) => files.push((name.trim(), String::new())),
            None => files.last_mut().unwrap().1 += line,
        }
    }
    files.retain(|(_, text)| !text.is_empty());
    files
}

impl Fixture {
    /// Each line that has one of `spans`, with those marked. Of OTP's, only the marked text.
    fn show(&self, spans: impl IntoIterator<Item = Span>) -> String {
        let mut spans = Vec::from_iter(spans);
        spans.sort_by_key(|span| (self.analysis.path(span.file), span.start));
        let line_of = |span: &Span| {
            let before = &self.analysis.text(span.file).unwrap()[..span.start as usize];
            (span.file, before.rfind('\n').map_or(0, |it| it + 1))
        };
        let mut shown = String::new();
        for spans in spans.chunk_by(|a, b| line_of(a) == line_of(b)) {
            let (file, mut at) = line_of(&spans[0]);
            let (path, text) = (self.analysis.path(file), self.analysis.text(file).unwrap());
            let is_own = path.starts_with("/project");
            write!(shown, "{}: ", path.file_name().unwrap().display()).unwrap();
            for span in spans {
                let before = if is_own { &text[at..span.start as usize] } else { "" };
                write!(shown, "{before}«{}»", &text[span.range()]).unwrap();
                at = span.end as usize;
            }
            writeln!(shown, "{}", text[at..].lines().next().filter(|_| is_own).unwrap_or(""))
                .unwrap();
        }
        shown
    }

    fn selection(&self) -> Span {
        Span { file: self.file, start: self.offset, end: self.end }
    }

    fn text(&self, span: Span) -> &str {
        &self.analysis.text(span.file).unwrap()[span.range()]
    }
}

/// A backend that optimises nothing, and whose assembler has a bug.
struct Toy;

impl Backend for Toy {
    fn passes(&self) -> Passes {
        Passes::none()
    }

    fn word(&self) -> Word {
        Word::Bits64
    }

    fn assembly(&self, form: &FrameForm) -> Result<String, String> {
        panic!("cannot assemble {}", form.unit().name)
    }
}
