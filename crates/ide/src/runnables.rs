//! The tests in a file, and how to run each.

use std::path::{Path, PathBuf};

use erlcast_db::File;
use erlcast_syntax::{Span, TokenKind as K};

use crate::Analysis;
use crate::content::Content;
use crate::index::{Declaration, Kind, index, stem};
use crate::resolve::scope;
use crate::structure::structure;

/// An EUnit test or generator, a Common Test case, or all that a module has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Its name in the text.
    pub span: Span,
    /// `module:function`, or the module alone.
    pub label: String,
    /// Whether it stands for all tests of the module.
    pub is_whole_module: bool,
    /// The folder to run `erlcast` in.
    pub folder: PathBuf,
    /// The arguments for `erlcast`.
    pub arguments: Vec<String>,
}

pub(crate) fn tests(cx: &Analysis, file: File) -> Vec<Test> {
    let (db, path) = (&cx.db, file.path(&cx.db));
    if Content::of(path) != Content::Module || !cx.is_own(file) {
        return Vec::new();
    }
    let (module, declarations) = (stem(db, file), &index(db, file).declarations);
    let is_suite = module.ends_with("_SUITE");
    let cases = if is_suite { common_tests(cx, file) } else { unit_tests(cx, file) };

    let (folder, input) = place(cx, path);
    let option = if is_suite { "--suite" } else { "--module" };
    let test = |declaration: &Declaration| {
        let case = Some(&declaration.name.text).filter(|_| declaration.name.kind == Kind::Function);
        let mut arguments = vec!["test".to_owned()];
        arguments.extend(input.clone());
        arguments.extend([option.to_owned(), module.to_string()]);
        arguments.extend(case.into_iter().flat_map(|case| ["--case".to_owned(), case.to_string()]));
        Test {
            span: crate::span(db, file, &declaration.name_range),
            label: case.map_or(module.to_string(), |case| format!("{module}:{case}")),
            is_whole_module: case.is_none(),
            folder: folder.to_owned(),
            arguments,
        }
    };
    let whole = declarations.iter().find(|it| it.name.kind == Kind::Module && !cases.is_empty());
    whole.into_iter().chain(cases).map(test).collect()
}

/// The outermost project in the workspace that has `path`, or else its folder as an input.
fn place<'a>(cx: &Analysis, path: &'a Path) -> (&'a Path, Option<String>) {
    let in_workspace = |folder: &&Path| cx.roots.iter().any(|root| folder.starts_with(root));
    let folders = path.ancestors().skip(1).filter(in_workspace);
    match folders.filter(|folder| erlcast_project::is_project(folder)).last() {
        Some(project) => (project, None),
        None => (path.parent().unwrap_or(path), Some(".".into())),
    }
}

fn functions(cx: &Analysis, file: File, arity: u32) -> impl Iterator<Item = &Declaration> {
    let declarations = index(&cx.db, file).declarations.iter();
    declarations.filter(move |it| it.name.kind == Kind::Function && it.name.arity == Some(arity))
}

fn unit_tests(cx: &Analysis, file: File) -> Vec<&Declaration> {
    let db = &cx.db;
    let has_header = scope(db, file).iter().any(|header| header.path(db).ends_with("eunit.hrl"));
    let is_test = |function: &&Declaration| {
        let name = &function.name;
        (name.text.ends_with("_test") || name.text.ends_with("_test_"))
            && (has_header || index(db, file).exports(name))
    };
    functions(cx, file, 0).filter(is_test).collect()
}

/// The exports of arity 1 that the suite's lists name, or all that can be cases if it has no list.
fn common_tests(cx: &Analysis, file: File) -> Vec<&Declaration> {
    const FIXTURES: [&str; 3] = ["init_per_suite", "end_per_suite", "group"];
    let (t, index) = (structure(&cx.db, file), index(&cx.db, file));
    let mut cases: Vec<_> = functions(cx, file, 1).filter(|it| index.exports(&it.name)).collect();
    cases.retain(|case| !FIXTURES.contains(&&*case.name.text));

    let lists = functions(cx, file, 0).flat_map(|function| t.tokens_in(&function.range));
    let listed = lists.filter(|&at| t.kind(at) == K::Atom && t.kind(at + 1) != K::LParen);
    let listed: Vec<_> = listed.map(|at| t.name(at)).collect();
    if cases.iter().any(|case| listed.contains(&case.name.text)) {
        cases.retain(|case| listed.contains(&case.name.text));
    }
    cases
}
