//! Tests of the checks. Unless a test says so, `erlc` reports the same lines.

mod attributes;
mod expressions;
mod properties;
mod records;
mod types;
mod variables;

use std::fmt::Write;

use erlcast_syntax::ast::NameArity;
use erlcast_syntax::{Diagnostic, parse_text};
use erlcast_term::Atom;
use expect_test::Expect;

use super::codes::{CODES, Kind};
use super::{Behaviour, Deprecations, Modules, Obsolete, Subject};

/// A few other modules.
struct World(Deprecations);

impl Modules for World {
    fn behaviour(&self, module: &Atom) -> Behaviour {
        let text = match module.as_str() {
            "server" => "-callback a() -> ok. -callback b() -> ok. -callback old() -> ok. -callback gone() -> ok.
                         -optional_callbacks([old/0, gone/0]).",
            "by_hand" => "behaviour_info(callbacks) -> [{a, 0}]; behaviour_info(_) -> undefined.",
            "silent" => "behaviour_info(_) -> undefined.",
            "garbled" => "behaviour_info(_) -> [a].",
            "half_garbled" => "behaviour_info(callbacks) -> []; behaviour_info(_) -> [a].",
            _ => "",
        };
        Behaviour::of(&parse_text(text).module)
    }

    fn obsolete(&self, subject: Subject, module: &Atom, name: &NameArity) -> Option<&Obsolete> {
        self.0.get(subject, module, name)
    }

    fn exports(&self, module: &Atom, function: &NameArity) -> bool {
        module == "lists" && function.arity == 1
    }
}

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let table = r#"
        obsolete(erlang, now, 0) -> {deprecated, "use the time functions"};
        obsolete(old, gone, _) -> {removed, "use new"};
        obsolete(old, risky, 0) -> {unsafe, "use new"};
        obsolete(old, delicate, 0) -> {unsafe, possibly};
        obsolete(old, _, _) -> {deprecated, "use new", "OTP 99"};
        obsolete(_, _, _) -> no.
        obsolete_type(old, t, 0) -> {deprecated, "use new:t()"};
        obsolete_type(old, gone, 0) -> {removed, "use new:t()"}.
        obsolete_callback(server, old, 0) -> {deprecated, "use b/0"};
        obsolete_callback(server, gone, 0) -> {removed, "use b/0"}."#;
    let world = World(Deprecations::read(&parse_text(table).module));
    super::check(&parse_text(text).module, &[], &world)
}

/// Checks forms of a module that exports all its functions.
#[track_caller]
fn check(forms: &str, expect: Expect) {
    check_module(
        &format!("-module(m). -compile([export_all, nowarn_export_all]). {forms}"),
        expect,
    );
}

#[track_caller]
fn check_module(text: &str, expect: Expect) {
    let mut out = String::new();
    for found in diagnostics(text) {
        let (line, _) = found.location.unwrap();
        let severity = if found.is_error() { "error" } else { "warning" };
        let marked = text[found.primary.span.range()].lines().next().unwrap_or_default();
        writeln!(out, "{line}: {severity}[{}] at `{marked}`: {}", found.code, found.title).unwrap();
        if let Some(hint) = found.hint.filter(|hint| hint.starts_with("did you mean")) {
            writeln!(out, "   {hint}").unwrap();
        }
        for edit in found.fixes.iter().flat_map(|fix| &fix.edits) {
            writeln!(out, "   fix: `{}` to `{}`", &text[edit.span.range()], edit.text).unwrap();
        }
    }
    expect.assert_eq(&out);
}

#[test]
fn every_code_is_documented_and_tested() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| std::fs::read_to_string(path).unwrap();
    let manual = read(root.join("../../docs/reference/diagnostics.md"));
    let tests = std::fs::read_dir(root.join("src/check/tests")).unwrap();
    let tests: String = tests.map(|entry| read(entry.unwrap().path())).collect();
    for (name, kind) in CODES {
        let kind = match kind {
            Kind::Error => "error".to_owned(),
            Kind::Warning => "warning".to_owned(),
            Kind::On(switch) => format!("warning, unless `nowarn_{switch}`"),
            Kind::Off(switch) => format!("warning with `warn_{switch}`"),
        };
        assert!(manual.contains(&format!("| `{name}` | {kind} |")), "{name} is not documented");
        assert!(tests.contains(&format!("[{name}]")), "{name} is not tested");
    }
}
