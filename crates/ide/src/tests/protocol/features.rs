//! The features that involve the editor or other programs.

use super::*;

impl Editor {
    /// The codes in the next diagnostics for a file that is not open.
    fn codes_of(&mut self, name: &str) -> Vec<Value> {
        let uri = self.uri(name);
        let message = self.wait(|it| {
            it["method"] == "textDocument/publishDiagnostics" && it["params"]["uri"] == uri
        });
        message["params"]["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].clone())
            .collect()
    }
}

#[test]
fn whole_workspace_is_checked_with_progress() {
    let files = "%- m.erl\n-module(m).\n%- n.erl\n-module(n). -export([f/0]). f() -> m:g().\n%- deps/d/src/d.erl\nbroken(";
    let parameters = json!({ "capabilities": { "window": { "workDoneProgress": true } } });
    let mut editor = Editor::start(files, config(), parameters);
    assert_eq!(editor.codes_of("n.erl"), ["undefined_remote_function"]);
    let token =
        editor.wait(|it| it["method"] == "window/workDoneProgress/create")["params"]["token"]
            .take();
    for kind in ["begin", "report", "end"] {
        editor.wait(|it| it["params"]["token"] == token && it["params"]["value"]["kind"] == kind);
    }
    assert!(editor.unread.iter().all(|it| it["method"] != "textDocument/publishDiagnostics"));

    editor.open("-module(m). -export([g/0]). g() -> ok.");
    assert_eq!(editor.codes_of("n.erl"), [""; 0]);
    editor.quit();
}

#[test]
fn hints_come_in_a_pause_and_move_with_the_text() {
    let mut editor = Editor::start("", config(), json!({}));
    editor.open("-module(m). -export([f/1]).\nf(_) -> 1;\nf(0) -> 2.");
    assert_eq!(editor.diagnostics(1), json!([]));
    expect![[r#"[{code: "impossible_clause", message: "this clause can never match, since an earlier one always does", range: 2:0-2:4, severity: 4, source: "erlcast"}]"#]].assert_eq(&{
        let found = editor.diagnostics(1);
        editor.show(&found)
    });
    let document = json!({ "uri": editor.uri("m.erl"), "version": 2 });
    let changes = json!([{ "range": range(1, 0, 0), "text": "\n\n" }]);
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": changes }),
    );
    assert_eq!(editor.diagnostics(2)[0]["range"], range(4, 0, 4));
    editor.quit();
}

#[test]
fn module_is_renamed_with_its_file_if_the_editor_can() {
    for can in [true, false] {
        let operations = if can { json!(["rename"]) } else { json!([]) };
        let parameters = json!({ "capabilities": { "workspace": { "workspaceEdit": { "resourceOperations": operations } } } });
        let mut editor = Editor::start("-module(m).", config(), parameters);
        let edit =
            editor.request("textDocument/rename", editor.at(0, 8, json!({ "newName": "shop" })));
        let expect = match can {
            true => expect![[
                r#"{documentChanges: [{edits: [{newText: "shop", range: 0:8-0:9}], textDocument: {uri: "m.erl", version: null}}, {kind: "rename", newUri: "shop.erl", oldUri: "m.erl"}]}"#
            ]],
            false => expect![[
                r#"{code: -32803, message: "this editor cannot rename the module's file"}"#
            ]],
        };
        expect.assert_eq(&editor.show(&edit));
        editor.quit();
    }
}

#[test]
fn kinds_of_actions_are_a_hierarchy() {
    let mut editor =
        Editor::start("-module(m). -export([f/1]).\nf(Unused) -> g(1) + 1.", config(), json!({}));
    let mut titles = |only: &str, start, end| {
        let mut parameters =
            editor.at(1, start, json!({ "context": { "diagnostics": [], "only": [only] } }));
        parameters["range"] = range(1, start, end);
        let actions = editor.request("textDocument/codeAction", parameters);
        Vec::from_iter(actions.as_array().unwrap().iter().map(|it| it["title"].clone()))
    };
    assert_eq!(titles("refactor", 13, 17), ["Extract into a variable", "Extract into a function"]);
    assert_eq!(titles("quickfix", 13, 17), ["Create `g/1`"]);
    assert_eq!(titles("source.fixAll", 0, 0), ["Apply the safe fixes"]);
    editor.quit();
}

#[test]
fn formatting_runs_the_projects_erlfmt_with_its_settings() {
    let files = r#"
        %- rebar.config
        {erlfmt, [{print_width, 7}, {exclude_files, ["n.erl"]}]}.
        %- _checkouts/erlfmt/ebin/erlfmt.erl
        -module(erlfmt). -export([format_string/2, format_error_info/1]).
        format_string("bad", _) -> {error, why};
        format_string(Text, Options) ->
            {ok, string:replace(Text, "width", integer_to_list(proplists:get_value(print_width, Options))), []}.
        format_error_info(why) -> "it is bad".
        %- n.erl
        % width
    "#;
    let root = on_disk(files);
    let erlc = config().otp.unwrap().erl().with_file_name("erlc");
    let folder = root.path().join("_checkouts/erlfmt/ebin");
    assert!(
        std::process::Command::new(erlc)
            .arg("erlfmt.erl")
            .current_dir(folder)
            .status()
            .unwrap()
            .success()
    );
    let format = |editor: &mut Editor, name: &str| {
        let options = json!({ "tabSize": 4, "insertSpaces": true });
        let edits = editor.request(
            "textDocument/formatting",
            json!({ "textDocument": { "uri": editor.uri(name) }, "options": options }),
        );
        editor.show(&edits)
    };

    let mut editor = Editor::start_in(root, config(), json!({}));
    editor.open("% é\r\n% width €\r\n% end\r\n");
    expect![[r#"[{newText: "% 7 €\r\n", range: 1:0-2:0}]"#]]
        .assert_eq(&format(&mut editor, "m.erl"));
    expect!["[]"].assert_eq(&format(&mut editor, "n.erl"));
    editor.open("bad");
    expect![[r#"{code: -32803, message: "erlfmt failed: it is bad"}"#]]
        .assert_eq(&format(&mut editor, "m.erl"));

    let mut editor = Editor::start_in(
        editor.into_root(),
        config(),
        json!({ "initializationOptions": { "trusted": false } }),
    );
    expect![[
        r#"{code: -32803, message: "the project's erlfmt runs only once you trust its folder"}"#
    ]]
    .assert_eq(&format(&mut editor, "n.erl"));
    editor.quit();
}

#[cfg(unix)]
#[test]
fn lens_runs_its_test_and_nothing_else() {
    let config = Config { command: Some("echo".into()), ..config() };
    let mut editor =
        Editor::start("-module(m). -export([a_test/0]).\na_test() -> ok.", config, json!({}));
    let lenses = editor.request("textDocument/codeLens", editor.at(0, 0, json!({})));
    assert_eq!(lenses[1]["range"], range(1, 0, 6));
    let mut command = lenses[1]["command"].clone();
    command["arguments"][0]["arguments"] = json!(["clean"]);
    let result = editor.request("workspace/executeCommand", command);
    assert_eq!(result, json!({ "passed": true, "output": "test . --module m --case a_test\n" }));
    editor.wait(|it| it["params"]["message"] == "erlcast: m:a_test passed");
    editor.quit();
}

#[test]
fn project_is_read_with_its_test_profile_although_a_dependency_is_missing() {
    let files = r#"
        %- rebar.config
        {erl_opts, [{d, 'ALWAYS'}]}.
        {deps, [{absent, {git, "./nowhere", {tag, "1"}}}]}.
        {profiles, [{test, [{erl_opts, [{d, 'IN_TESTS'}]}]}]}.
        %- src/shop.app.src
        {application, shop, [{vsn, "1"}, {applications, [kernel, stdlib, absent]}]}.
        %- src/shop.erl
        -module(shop). -export([f/0]).
        -ifdef(TEST).
        f() -> absent:f(?ALWAYS, ?IN_TESTS, Unbound).
        -endif.
    "#;
    let mut editor = Editor::start(files, config(), json!({}));
    assert_eq!(editor.codes_of("src/shop.erl"), ["unbound_variable"]);
    editor.quit();
}
