//! A project's `rebar.config` and, after a zero byte, its `.app.src`.
//!
//! There is no OTP, so no script or tool runs.

#![no_main]

mod seeds;

use std::fs;
use std::sync::LazyLock;

use erlcast_db::{Database, Db, Settings, Workspace, queries};
use erlcast_project::Goal;
use erlcast_syntax::{FileId, parse_terms};
use erlcast_term::Term;
use tempfile::TempDir;

libfuzzer_sys::fuzz_target!(init: seeds::plant(projects), |bytes: &[u8]| load(bytes));

/// The settings that the examples do not show.
const SETTINGS: [&str; 6] = [
    r#"{erl_opts, [{d, 'A', [1.0, #{a => <<1:3>>}]}, {i, "inc"}, {feature, maybe_expr, disable}]}."#,
    r#"{erl_opts, [{platform_define, "29", 'B'}, {parse_transform, a}, warnings_as_errors]}."#,
    r#"{deps, [dep, {other, "1.0"}]}. {overrides, [{add, dep, [{erl_opts, [a]}]}, {del, [{deps, [b]}]}]}."#,
    r#"{profiles, [{test, [{extra_src_dirs, [{"test", [{recursive, false}]}]}]}]}. {src_dirs, ["src"]}."#,
    r#"{project_app_dirs, ["apps/*", "."]}. {escript_main_app, b}. {escript_incl_apps, [dep]}."#,
    r#"{escript_name, "tool"}. {escript_emu_args, "%%! -escript main a\n"}. {yrl_opts, []}."#,
];

fn projects() -> Vec<String> {
    let mut resources = seeds::files(&["examples"], ".app.src");
    resources.push(r#"{application, a, [{vsn, {file, "V"}}, {mod, {a, []}}, {env, []}]}."#.into());
    let mut configs = seeds::files(&["examples"], "rebar.config");
    configs.extend(SETTINGS.map(String::from));
    let with = |config| resources.iter().map(move |resource| format!("{config}\0{resource}"));
    configs.iter().flat_map(with).collect()
}

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    for name in ["src/a.erl", "src/a.app.src", "apps/b/src/b.erl", "deps/dep/src/dep.erl"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let module = path.file_stem().unwrap().display();
        fs::write(&path, format!("-module({module}). -export([main/1]). main(_) -> ?A.")).unwrap();
    }
    folder
});

fn load(bytes: &[u8]) {
    let files: Vec<_> = bytes.splitn(2, |&byte| byte == 0).collect();
    let terms = |bytes| parse_terms(FileId(0), &erlcast_syntax::decode_source(FileId(0), bytes)?);
    if files.iter().copied().flat_map(terms).flatten().any(|term| leaves_folder(&term)) {
        return;
    }
    let mut db = Database::new(None, None);
    for (name, text) in ["rebar.config", "src/a.app.src"].into_iter().zip(files) {
        db.set_overlay(&FOLDER.path().join(name), Some(text.into()));
    }
    let service = Goal::Service { release: None, applications: vec!["a".into()], config: None };
    for goal in [Goal::Tests(<_>::default()), service, Goal::Program { main: None }] {
        let mut settings = Settings::default();
        settings.inputs.push(FOLDER.path().into());
        if Workspace::new(settings, goal).load(&mut db).is_ok() {
            queries::diagnostics(&db, db.file(&FOLDER.path().join("src/a.erl")));
        }
    }
}

/// Whether `term` may name a path outside the project, which would have the machine searched.
fn leaves_folder(term: &Term) -> bool {
    let text = term.to_text().or_else(|| term.as_atom().map(|it| it.to_string()));
    let mut parts = term.as_list().or(term.as_tuple()).unwrap_or_default().iter();
    text.is_some_and(|it| it.starts_with('/') || it.contains("..")) || parts.any(leaves_folder)
}
