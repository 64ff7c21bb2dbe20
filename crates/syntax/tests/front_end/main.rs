//! The front end, through its public interface.

mod beam;
mod errors;
mod limits;
mod oracle;
mod preprocessing;
mod properties;
mod trees;

use std::fmt::Write;
use std::sync::Arc;

use erlcast_syntax::ast::{Attribute, Form};
use erlcast_syntax::{
    FileId, IncludeKind, Includes, Options, Parse, SourceFile, lex, parse_module, print_form,
};
use expect_test::Expect;
use proptest::test_runner::{Config, RngSeed};

/// A module, then its headers, each after a line `%%- NAME`.
struct Fixture(Vec<SourceFile>);

impl Fixture {
    fn new(text: &str) -> Fixture {
        let text = format!("main.erl\n{text}");
        let file = |(id, part): (u32, &str)| {
            let (path, text) = part.split_once('\n').unwrap();
            SourceFile { id: FileId(id), path: path.into(), lexed: Arc::new(lex(text)) }
        };
        Fixture((0..).zip(text.split("%%- ")).map(file).collect())
    }

    fn parse(&mut self, options: &Options) -> Parse {
        parse_module(&self.0[0].clone(), options, self)
    }

    fn text(&self, span: erlcast_syntax::Span) -> &str {
        &self.0[span.file.0 as usize].lexed.text()[span.range()]
    }
}

impl Includes for Fixture {
    fn open(&mut self, _: FileId, _: IncludeKind, path: &str) -> Option<SourceFile> {
        self.0.iter().find(|file| file.path == path).cloned()
    }
}

/// Shows the forms other than `-file`, one to a line, and then the diagnostics.
#[track_caller]
fn check(text: &str, expect: Expect) {
    let mut fixture = Fixture::new(text);
    let parse = fixture.parse(&Options::default());
    let mut shown = String::new();
    for item in &parse.module.items {
        if !matches!(&item.form, Form::Attribute(a) if matches!(**a, Attribute::File { .. })) {
            let printed = print_form(&item.form);
            let lines: Vec<_> = printed.lines().map(str::trim).collect();
            writeln!(shown, "{}", lines.join(" ")).unwrap();
        }
    }
    for d in &parse.diagnostics {
        let ((line, column), at) = (d.location.unwrap(), fixture.text(d.primary.span));
        writeln!(shown, "{line}:{column} {:?} at `{at}`: {}", d.severity, d.title).unwrap();
        for label in &d.secondary {
            writeln!(shown, "  `{}`: {}", fixture.text(label.span), label.message).unwrap();
        }
        if let Some(hint) = &d.hint {
            writeln!(shown, "  hint: {hint}").unwrap();
        }
    }
    expect.assert_eq(&shown);
}

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Every construct of the language.
const TOUR: &str = include_str!("tour.erl");
