//! What an edit makes a live database do again.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use erlcast::abi::Word;
use erlcast::codegen::Target;
use erlcast::db::queries::{self, FunctionId};
use erlcast::db::{Cache, Database, Db, Settings};
use erlcast::driver::{Compiler, Request};
use erlcast::opt::Passes;
use erlcast::project::Otp;
use erlcast::term::Mfa;
use expect_test::{Expect, expect};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::process::{finish, shared_cache};
use crate::project::Project;

/// `long/1` is too large to be inlined, and `short/1` is not.
const SOURCE: &str = r#"
    %%- NAME.erl
    -module(NAME).
    -export([main/1, long/1, short/1, fail/1]).
    -include("header.hrl").
    main(_) ->
        Frames = try fail(0) catch error:_:Trace -> Trace end,
        [Place] = [Place || {_, fail, _, Place} <- Frames],
        io:format("~w ~w ~w", [short(1), hd(long(1)), [Line || {line, Line} <- Place]]).
    short(X) -> X + 1.
    long(X) -> [X * ?FACTOR, MANY].
    fail(X) -> [#point{x = X}, MANY, 1 div X].
    %%- header.hrl
    -define(FACTOR, 10).
    -record(point, {x}).
"#;

struct Live {
    project: Project,
    source: String,
    compiler: Compiler,
    executed: Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>,
}

impl Live {
    /// A database that has built the program once.
    fn new() -> Live {
        // A new name keeps earlier runs from having put this module's code in the cache.
        let name = format!("m{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
        let many: Vec<_> = (0..200).map(|n| format!("{{X, {n}}}")).collect();
        let project =
            Project::new(&SOURCE.replace("NAME", &name).replace("MANY", &many.join(", ")));
        let executed = Arc::new(Mutex::new(Vec::new()));
        let log = executed.clone();
        let mut db =
            Database::observed(Otp::find().ok(), Cache::at(&shared_cache()).ok(), move |event| {
                if let salsa::EventKind::WillExecute { database_key } = event.kind {
                    log.lock().unwrap().push(database_key);
                }
            });
        let source = format!("{name}.erl");
        db.configure(settings(&[&project.path(&source)]));
        let live = Live { project, source, compiler: Compiler::new(db, 0).unwrap(), executed };
        assert_eq!(live.run(), "2 10 [10]");
        live
    }

    fn run(&self) -> String {
        let request = Request::new(Target::host().unwrap());
        let path = self.compiler.build(&request, &|_| {}).unwrap().path;
        finish(&mut Command::new(path), b"").transcript()
    }

    /// Makes an edit, and checks what the program prints and how often the costly queries ran.
    #[track_caller]
    fn check(mut self, in_header: bool, old: &str, new: &str, expect: Expect) {
        let file = if in_header { "header.hrl" } else { &self.source };
        self.project.edit(file, old, new);
        assert!(self.compiler.db_mut().reload(&self.project.path(file)));
        self.executed.lock().unwrap().clear();
        let mut shown = self.run();
        let executed = self.executed.lock().unwrap();
        for query in ["parse", "lowered", "simplified", "optimised", "object"] {
            let name = |key: &salsa::DatabaseKeyIndex| {
                salsa::Database::ingredient_debug_name(self.compiler.db(), key.ingredient_index())
            };
            let count = executed.iter().filter(|key| name(key) == query).count();
            shown += &format!(", {query} {count}");
        }
        expect.assert_eq(&shown);
    }
}

fn settings(inputs: &[&Path]) -> Settings {
    let mut settings = Settings::default();
    settings.inputs = inputs.iter().map(|&path| path.to_owned()).collect();
    settings.passes = Passes::all(Word::HOST);
    settings
}

#[test]
fn edit_of_a_body_redoes_only_its_unit() {
    Live::new().check(
        false,
        "X * ?FACTOR",
        "X - ?FACTOR",
        expect!["2 -9 [10], parse 1, lowered 1, simplified 1, optimised 1, object 1"],
    );
}

#[test]
fn edit_of_a_small_body_also_redoes_what_inlined_it() {
    Live::new().check(
        false,
        "X + 1",
        "X + 2",
        expect!["3 10 [10], parse 1, lowered 1, simplified 1, optimised 2, object 2"],
    );
}

#[test]
fn comment_generates_no_code_but_moves_the_lines() {
    Live::new().check(
        false,
        "short(X)",
        "% A comment.\n\nshort(X)",
        expect!["2 10 [12], parse 1, lowered 0, simplified 0, optimised 0, object 0"],
    );
}

#[test]
fn edit_of_a_macro_redoes_only_its_users() {
    Live::new().check(
        true,
        "10",
        "20",
        expect!["2 20 [10], parse 1, lowered 1, simplified 1, optimised 1, object 1"],
    );
}

#[test]
fn edit_of_a_record_lowers_only_its_users() {
    Live::new().check(
        true,
        "{x}",
        "{x, y}",
        expect!["2 10 [10], parse 1, lowered 1, simplified 3, optimised 1, object 1"],
    );
}

#[test]
fn edit_of_a_result_redoes_a_loop_only_if_its_tail_calls_change() {
    let many: Vec<_> = (0..200).map(|n| format!("{{X, {n}}}")).collect();
    let source = |result: &str| {
        format!(
            "-module(a). -export([loop/1]).
             loop(X) -> receive stop -> stop(X); _ -> ok = loop(X) end.
             stop(X) -> put(x, [{}]), {result}.",
            many.join(", ")
        )
    };
    let executed = Arc::new(Mutex::new(Vec::new()));
    let log = executed.clone();
    let mut db = Database::observed(None, None, move |event| {
        if let salsa::EventKind::WillExecute { database_key } = event.kind {
            log.lock().unwrap().push(database_key.ingredient_index());
        }
    });
    db.configure(settings(&[Path::new("a.erl")]));
    let mut shown = String::new();
    for result in ["ok", "error", "done", "exit(done)", "ok"] {
        db.set_overlay(Path::new("a.erl"), Some(source(result).as_bytes().into()));
        let function = FunctionId::new(&db, Mfa::new("a", "loop", 1));
        let unit = queries::simplified(&db, function).unwrap().unit.to_string();
        let names = executed.lock().unwrap().split_off(0).into_iter();
        let mut names = names.map(|index| salsa::Database::ingredient_debug_name(&db, index));
        let is_redone = names.any(|name| name == "simplified");
        let has_frame = unit.contains("= call a:loop/1");
        shown += &format!("{result}: redone {is_redone}, keeps a frame {has_frame}\n");
    }
    expect![[r#"
        ok: redone true, keeps a frame false
        error: redone true, keeps a frame true
        done: redone false, keeps a frame true
        exit(done): redone true, keeps a frame false
        ok: redone false, keeps a frame false
    "#]]
    .assert_eq(&shown);
}

/// Files as lists of lines, each line with its alternatives.
const CHOICES: &[(&str, &[&[&str]])] = &[
    (
        "a.erl",
        &[
            &["-module(a)."],
            &["-export([f/1]).", "-export([f/1, g/1]).", "-compile(export_all)."],
            &["", "% A comment.\n", "-import(b, [h/1])."],
            &["-include(\"c.hrl\")."],
            &["f(X) -> g(X).", "f(X) -> b:h(X) + ?LINE.", "f(X) -> #r{x = X}.", "f(X) -> ."],
            &["g(X) -> X + ?C.", "g(_) -> fun b:h/1.", "g(X) -> [b:k(Y) || Y <- X]."],
        ],
    ),
    (
        "b.erl",
        &[
            &["-module(b)."],
            &["-export([h/1, k/1]).", "-export([h/1]).", "-export([k/1])."],
            &["", "\n\n"],
            &["h(X) -> X.", "h(X) -> a:g(X).", "h(X) -> {k(X), 0.0}.", "h(X) -> {k(X), -0.0}."],
            &["k(X) -> X * 2.", "k(X) -> a:f(X)."],
        ],
    ),
    (
        "c.hrl",
        &[
            &["-define(C, 1).", "-define(C, b:h(2)).", ""],
            &["-record(r, {x}).", "-record(r, {y = 1, x})."],
        ],
    ),
];

fn load(db: &mut Database, picks: &[Vec<usize>]) {
    for ((name, lines), picks) in CHOICES.iter().zip(picks) {
        let lines = lines.iter().zip(picks).map(|(line, pick)| line[pick % line.len()]);
        let text = lines.collect::<Vec<_>>().join("\n") + "\n";
        db.set_overlay(Path::new(name), Some(text.as_bytes().into()));
    }
    db.configure(settings(&[Path::new("a.erl"), Path::new("b.erl")]));
}

/// All that code is generated from, or the diagnostics if they forbid that.
fn results(db: &Database) -> String {
    let diagnostics = ["a.erl", "b.erl"].map(|it| queries::diagnostics(db, db.file(Path::new(it))));
    let diagnostics = diagnostics.concat();
    let mut shown = format!("{diagnostics:?}");
    if !diagnostics.iter().any(|it| it.is_error()) {
        for (module, name) in [("a", "f"), ("a", "g"), ("b", "h"), ("b", "k")] {
            let function = FunctionId::new(db, Mfa::new(module, name, 1));
            let unit = &queries::optimised(db, function).unwrap().unit;
            shown += &format!("{unit}{:?}", queries::lines(db, function));
        }
    }
    shown
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_sequence_of_edits_gives_what_a_fresh_database_does(
        edits in prop::collection::vec((0..3usize, 0..6usize, 0..12usize), 1..24),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let cached = || Database::new(None, Cache::at(folder.path()).ok());
        let mut live = cached();
        let mut picks = vec![vec![0; 6]; 3];
        for (file, line, pick) in edits {
            picks[file][line] = pick;
            let [mut fresh, mut warm] = [Database::new(None, None), cached()];
            [&mut live, &mut fresh, &mut warm].into_iter().for_each(|db| load(db, &picks));
            prop_assert_eq!(results(&live), results(&fresh));
            prop_assert_eq!(results(&warm), results(&fresh));
        }
    }
}
