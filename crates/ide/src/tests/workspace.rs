use std::fs;
use std::path::Path;

use expect_test::expect;
use tempfile::TempDir;

use super::{config, files};
use crate::Workspace;
use crate::workspace::discover::discover;

pub(super) fn on_disk(source: &str) -> TempDir {
    let root = tempfile::Builder::new().prefix("work space é").tempdir().unwrap();
    for (name, text) in files(source) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn codes(workspace: &Workspace, path: &Path) -> Vec<&'static str> {
    let analysis = workspace.analysis();
    analysis.diagnostics(analysis.file(path)).unwrap().iter().map(|it| it.code).collect()
}

const PROJECT: &str = r#"
    %- src/shop.app.src
    {application, shop, []}.
    %- src/shop.erl
    -module(shop). -export([f/0]). -include("shop.hrl"). -include_lib("json/include/json.hrl").
    f() -> json_text:g(?SHOP, ?JSON).
    %- include/shop.hrl
    -define(SHOP, 1).
    %- _build/default/lib/json/include/json.hrl
    -define(JSON, 1).
    %- _build/default/lib/json/src/json_text.erl
    -export([g/2]). g(_, _) -> ok.
    %- _build/all/lib/json/src/json_text.erl
    % Another profile's copy.
    %- _build/default/lib/shop/src/shop.erl
    % The build's copy.
    %- deps/log/src/log.erl
    % Fetched.
    %- .git/old.erl
    % Hidden.
"#;

#[test]
fn each_application_is_found_once() {
    let root = on_disk(PROJECT);
    let sources = discover(&[root.path().into(), root.path().join("src")]).sources;
    let names = sources.iter().map(|it| format!("{}\n", it.strip_prefix(&root).unwrap().display()));
    expect![[r#"
        include/shop.hrl
        src/shop.erl
        _build/default/lib/json/include/json.hrl
        _build/default/lib/json/src/json_text.erl
        deps/log/src/log.erl
    "#]]
    .assert_eq(&names.collect::<String>());
}

#[test]
fn dependencies_are_included_and_followed_but_not_changed() {
    let root = on_disk(PROJECT);
    let workspace = Workspace::new(config(), vec![root.path().into()]);
    let path = root.path().join("src/shop.erl");
    assert!(codes(&workspace, &path).is_empty());

    let analysis = workspace.analysis();
    let file = analysis.file(&path);
    let call = analysis.text(file).unwrap().find("g(?").unwrap() as u32;
    let found = analysis.definition(file, call).unwrap();
    assert!(analysis.path(found[0].file).ends_with("default/lib/json/src/json_text.erl"));
    let refusal = analysis.prepare_rename(file, call).unwrap().unwrap_err();
    assert_eq!(refusal, "`g/2` is defined in a library");
}

#[test]
fn header_comes_and_goes_with_its_folder() {
    let root = on_disk("%- src/m.erl\n-module(m). -include(\"h.hrl\").");
    let (path, folder) = (root.path().join("src/m.erl"), root.path().join("include"));
    let mut workspace = Workspace::new(config(), vec![root.path().into()]);
    assert_eq!(codes(&workspace, &path), ["missing_include"]);

    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("h.hrl"), "").unwrap();
    assert!(workspace.changed_on_disk(&[folder.join("h.hrl")]));
    assert!(codes(&workspace, &path).is_empty());
    assert!(!workspace.changed_on_disk(&[root.path().join("notes.txt")]));

    fs::remove_dir_all(&folder).unwrap();
    assert!(workspace.changed_on_disk(&[folder]));
    assert_eq!(codes(&workspace, &path), ["missing_include"]);
}

#[test]
fn header_is_found_anywhere_below_src() {
    let root = on_disk(
        r#"
        %- src/server/a.erl
        -module(a). -include("log.hrl").
        %- src/common/log.hrl
        % Found.
        "#,
    );
    let workspace = Workspace::new(config(), vec![root.path().into()]);
    assert!(codes(&workspace, &root.path().join("src/server/a.erl")).is_empty());
}

#[test]
fn missing_header_is_one_error() {
    let root = on_disk(
        r#"
        %- src/a.erl
        -module(a). -export([f/0]). -include("lost.hrl").
        f() -> ?ONE + ?TWO.
        "#,
    );
    let workspace = Workspace::new(config(), vec![root.path().into()]);
    assert_eq!(codes(&workspace, &root.path().join("src/a.erl")), ["missing_include"]);
}

#[test]
fn template_in_priv_is_no_module() {
    let root = on_disk(
        r#"
        %- priv/templates/plugin.erl
        -module({{name}}).
        %- priv/templates/sys.config
        {{=@@ @@=}}
        %- src/plugin.erl
        -module(plugin). -callback f() -> ok.
        %- src/a.erl
        -module(a). -behaviour(plugin). -export([f/0]). f() -> ok.
        "#,
    );
    let workspace = Workspace::new(config(), vec![root.path().into()]);
    let paths = workspace.analysis().own_paths();
    assert!(paths.contains(&root.path().join("src/a.erl")));
    assert!(paths.iter().all(|path| codes(&workspace, path).is_empty()));
}

#[test]
fn application_sees_its_own_header_first() {
    let root = on_disk(
        r#"
        %- apps/a/include/common.hrl
        -error(not_mine).
        %- apps/b/include/common.hrl
        % Mine.
        %- apps/b/src/b.erl
        -module(b). -include("common.hrl").
        "#,
    );
    let workspace = Workspace::new(config(), vec![root.path().into()]);
    assert!(codes(&workspace, &root.path().join("apps/b/src/b.erl")).is_empty());
}

#[test]
fn options_of_the_project_hold_and_are_read_again() {
    let root = on_disk(
        "
        %- rebar.config
        {erl_opts, [{d, 'FAST'}]}.
        %- src/shop.app.src
        {application, shop, []}.
        %- src/shop.erl
        -module(shop). -a(?FAST).
        %- test/shop_tests.erl
        -module(shop_tests). -a(?FAST).
        ",
    );
    let mut workspace = Workspace::new(config(), vec![root.path().into()]);
    let [config, module, tests] =
        ["rebar.config", "src/shop.erl", "test/shop_tests.erl"].map(|it| root.path().join(it));
    assert!(codes(&workspace, &module).is_empty() && codes(&workspace, &tests).is_empty());

    fs::write(&config, "{erl_opts, [").unwrap();
    assert!(workspace.changed_on_disk(&[config]));
    assert_eq!(codes(&workspace, &module), ["undefined_macro"]);
    assert!(workspace.complaints()[0].contains("rebar.config"));
}
