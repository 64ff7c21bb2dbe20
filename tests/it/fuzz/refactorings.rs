//! The editor's refactorings against OTP: a generated program that has been through any of them
//! compiles, and gives the same values, effects and exceptions.
//!
//! Each program goes through each refactoring, at random places and several times over, and one VM
//! runs all the results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast::ide::{self, Config, Workspace};
use erlcast::syntax::ast::{Expr, Form};
use erlcast::syntax::{Edit, Span, parse_text};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{self, RngSeed, TestRunner, contextualize_config};

use super::generate::{Grammar, Recipe, generate};
use super::{LEFT_OUT, contrast, erl, lines};
use crate::project::Project;

/// The changes that make one variant of a program, and how often each is made.
const VARIANTS: [&[(&str, usize)]; 4] = [
    &[("extract_variable", 8)],
    &[("extract_function", 8)],
    &[("inline_variable", 3), ("extract_variable", 4), ("inline_variable", 8)],
    &[
        ("add_include", 1),
        ("create_function", 1),
        ("implement_callbacks", 1),
        ("export", 2),
        ("unexport", 2),
        ("remove_unused", 2),
        ("add_spec", 6),
        ("safe_fixes", 1),
        ("rename", 6),
        ("rename_module", 1),
    ],
];

const RECORD: &str = "-record(r, {x = 1, y = 2.0, z = []}).\n";

/// The last variant starts with something for each fix to mend.
fn module(name: &str, program: &str, is_broken: bool) -> String {
    let helpers = "id(Term) -> batch:id(Term).\nnote(Term) -> batch:note(Term).\n";
    let (head, tail) = match is_broken {
        true => (
            "-behaviour(gen_server).\n",
            "spare(A) -> missing(A, #r{}), ?MODULE:run(A).\nidle() -> ok.\n",
        ),
        false => (RECORD, ""),
    };
    let run = format!("run(Input) -> {name}:start(Input).\nstart(Input) -> p(Input).\n");
    format!("-module({name}).\n-export([run/1, start/1]).\n{head}{run}{helpers}{program}{tail}")
}

#[test]
fn refactored_programs_give_the_same_output() {
    let quick =
        test_runner::Config { cases: 16, rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let config = contextualize_config(quick);
    let count = config.cases as usize;
    let mut runner = TestRunner::new(config);
    let grammar = Grammar::read(include_str!("grammar.txt"));
    let project = Project::new("");
    project.write("records.hrl", RECORD);
    let mut config = Config::default();
    config.otp = erlcast::project::Otp::find().ok();
    let workspace = Workspace::new(config, vec![project.folder().into()]);
    let mut editor = Editor { workspace, path: PathBuf::new(), text: String::new() };

    let mut applied = BTreeMap::<_, usize>::new();
    let mut modules = Vec::new();
    for number in 0..count {
        let mut draw =
            || prop::collection::vec(any::<u16>(), 2000).new_tree(&mut runner).unwrap().current();
        let recipe = Recipe { choices: draw(), cuts: Default::default() };
        // OTP's JIT fuses a product with a sum on the same line, which can change the sign of a zero.
        let program = generate(&grammar, &recipe, "p").text.replace(" * ", "\n*\n");
        let mut choices = draw().into_iter().cycle();
        for (variant, changes) in [&[][..]].into_iter().chain(VARIANTS).enumerate() {
            let name = format!("p_{number}_{variant}");
            editor.open(
                project.path(&format!("{name}.erl")),
                module(&name, &program, variant == VARIANTS.len()),
            );
            for &(id, times) in changes {
                *applied.entry(id).or_default() +=
                    (0..times).filter(|_| editor.apply(id, &mut choices)).count();
            }
            editor.workspace.close(&editor.path);
            let name = editor.path.file_stem().unwrap().display().to_string();
            project.write(&format!("{name}.erl"), &editor.text);
            modules.push((name, editor.text.clone()));
        }
    }
    assert!(applied.values().all(|&times| times >= count / 2), "{applied:?}");

    let outcomes = run(&project, modules.iter().map(|(name, _)| name.as_str()));
    let results: Vec<_> = modules.iter().zip(&outcomes).collect();
    let mut compared = 0;
    for program in results.chunks(1 + VARIANTS.len()) {
        let ((_, original), expected) = program[0];
        for ((_, text), outcome) in &program[1..] {
            if expected != LEFT_OUT && *outcome != LEFT_OUT {
                assert!(
                    *outcome == expected,
                    "{original}\nbecame\n{text}\n{}",
                    contrast(outcome, expected)
                );
                compared += 1;
            }
        }
    }
    assert!(compared >= count * VARIANTS.len() / 2, "only {compared} programs were compared");
    eprintln!("{compared} variants agree after {applied:?}");
}

/// A line for each module. One on which OTP's compiler fails an internal check is left out.
fn run<'a>(project: &Project, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names: Vec<_> = names.collect();
    let programs =
        format!("programs() -> [fun Module:run/1 || Module <- [{}]].\n", names.join(", "));
    project.write("batch.erl", format!("{}{programs}", include_str!("batch.erl")));
    let script = r#"
        Options = [binary, return_errors, no_copt, no_ssa_opt, no_bool_opt, no_bsm_opt],
        Load = fun(File) ->
            case compile:file(File, Options) of
                {ok, Module, Code} -> {module, _} = code:load_binary(Module, File, Code);
                {error, [{_, [{_, Pass, _} | _]} | _], _} when Pass =:= compile; Pass =:= beam_validator -> skip;
                Errors -> io:format("~s~n~p~n", [element(2, file:read_file(File)), Errors]), halt(1)
            end
        end,
        lists:foreach(Load, filelib:wildcard("*.erl")),
        logger:set_primary_config(level, none),
        batch:main(["0", "1000000", "200000"]),
        halt()."#;
    let ended = erl(project, script);
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    let lines = lines(&ended.stdout);
    assert_eq!(lines.len(), names.len());
    lines
}

struct Editor {
    workspace: Workspace,
    path: PathBuf,
    text: String,
}

impl Editor {
    fn open(&mut self, path: PathBuf, text: String) {
        self.workspace.set_text(&path, &text);
        (self.path, self.text) = (path, text);
    }

    /// Makes the change `id` at some place where it is offered, and says whether there was one.
    fn apply(&mut self, id: &str, choices: &mut impl Iterator<Item = u16>) -> bool {
        const ATTEMPTS: usize = 12;
        let mut places = self.places(id);
        for _ in 0..ATTEMPTS.min(places.len()) {
            let choice = choices.next().unwrap();
            let place = places.swap_remove(usize::from(choice) % places.len());
            let Some((edits, moved)) = self.change(id, place, choice) else { continue };
            let (text, path) = (ide::apply_edits(&self.text, &edits), self.path.clone());
            if moved.is_some() {
                self.workspace.close(&path);
            }
            self.open(moved.unwrap_or(path), text);
            return true;
        }
        false
    }

    fn change(&self, id: &str, place: Span, choice: u16) -> Option<(Vec<Edit>, Option<PathBuf>)> {
        let analysis = self.workspace.analysis();
        let file = analysis.file(&self.path);
        let rename = |new: String| {
            let change = analysis.rename(file, place.start, &new).unwrap().ok()?;
            Some((change.edits, change.moved.map(|(_, path)| path)))
        };
        let stem = Path::file_stem(&self.path)?.display();
        let edits = match id {
            "rename" => return rename(format!("Renamed{choice}")),
            "rename_module" => return rename(format!("{stem}_renamed")),
            "safe_fixes" => {
                let fixes = ide::safe_fixes(analysis.db(), analysis.db().file_by_id(file));
                fixes.into_iter().flat_map(|fix| fix.edits).collect()
            }
            _ => {
                let assists = analysis.assists(Span { file, ..place }).unwrap();
                assists.into_iter().find(|assist| assist.id == id)?.edits
            }
        };
        Some((edits, None))
    }

    /// Where a user might ask for the change `id`.
    fn places(&self, id: &str) -> Vec<Span> {
        let cursor = |start| Span { start, end: start, ..Span::default() };
        let marked = |code: &str| {
            let analysis = self.workspace.analysis();
            let found = analysis.diagnostics(analysis.file(&self.path)).unwrap();
            found.iter().filter(|it| it.code == code).map(|it| it.primary.span).collect()
        };
        match id {
            "add_include" => return marked("undefined_record"),
            "create_function" => return marked("undefined_function"),
            "implement_callbacks" => return marked("missing_callback"),
            "remove_unused" => return marked("unused_function"),
            "rename_module" | "safe_fixes" => return vec![cursor("-module(".len() as u32)],
            _ => {}
        }
        let mut places = Vec::new();
        for item in parse_text(&self.text).module.items {
            let (Form::Function(function), source) = (&item.form, &item.source) else { continue };
            if matches!(id, "export" | "unexport" | "add_spec") {
                // The driver's call of `run/1` is out of the editor's sight.
                places.extend((function.name != "run").then(|| cursor(source.form.span.start)));
                continue;
            }
            // The inputs are constants, and most of the expressions.
            if !function.name.starts_with("p_") && !function.name.starts_with("extracted") {
                continue;
            }
            for (at, expr) in function.nodes.exprs.iter() {
                let span = source[at].span;
                match (id, expr) {
                    ("rename", Expr::Var(_)) => places.push(span),
                    ("inline_variable", Expr::Match { .. }) => places.push(cursor(span.start)),
                    ("rename" | "inline_variable", _) | (_, Expr::Var(_) | Expr::Literal(_)) => {}
                    ("extract_function", Expr::Block(body)) => {
                        places.extend(
                            body.iter().map(|&last| source[body[0]].span.cover(source[last].span)),
                        );
                    }
                    _ => places.push(span),
                }
            }
        }
        places
    }
}
