//! What editors do that the protocol allows, or that it does not and they do anyway.

use std::io::{BufRead, BufReader, Read, Write};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::server::transport;

impl Editor {
    /// A server that has been told nothing.
    fn connect(root: TempDir) -> Editor {
        let (connection, other_end) = Connection::memory();
        let server = thread::spawn(move || serve(other_end, config()));
        Editor { connection, server, root, last_id: 0, unread: vec![] }
    }

    fn open_uri(&self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "erlang", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }
}

#[test]
fn broken_messages_on_the_wire_are_answered_and_skipped() {
    let ((input, mut to_server), (from_server, output)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let (connection, threads) = transport::connect(input, output);
    let server = thread::spawn(move || serve(connection, Config::default()));
    let mut send = |body: &[u8]| {
        write!(to_server, "content-length:{}\r\nContent-Type: any\r\n\r\n", body.len()).unwrap();
        to_server.write_all(body).unwrap();
    };
    let mut from_server = BufReader::new(from_server);
    let mut receive = || {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(from_server.read_line(&mut header).unwrap() > 0);
        }
        let mut body = vec![0; header.split_whitespace().nth(1).unwrap().parse().unwrap()];
        from_server.read_exact(&mut body).unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()
    };

    send(br#"{"id": 1, "method": "initialize", "params": {}}"#);
    assert_eq!(receive()["id"], 1);
    for (body, code) in [
        (&b"{\xff"[..], -32700),
        (b"[]", -32600),
        (br#"{"id": 1.5, "method": "shutdown"}"#, -32600),
    ] {
        send(body);
        assert_eq!(receive()["error"]["code"], code);
    }
    send(br#"{"id": null, "error": {"code": 1, "message": ""}}"#);
    send(
        br#"{"method": "textDocument/didOpen", "params": {"textDocument":
        {"uri": "file:///none/m.erl", "languageId": "", "version": 1, "text": "-module(m)."}}}"#,
    );
    assert_eq!(receive()["params"]["diagnostics"], json!([]));
    send(br#"{"method": "textDocument/didChange", "params": {"textDocument": {"uri": "file:///none/m.erl", "version": 2},
        "contentChanges": [{"text": "-module(m).\n-a(\"\ud83d \ud83d\ude00 \ude00 \\\\ud83d\"). -a(X)."}]}}"#);
    assert_eq!(
        receive()["params"]["diagnostics"][0]["range"]["start"],
        json!({ "line": 1, "character": 25 })
    );

    send(br#"{"id": 2, "method": "shutdown"}"#);
    send(br#"{"method": "exit"}"#);
    assert_eq!(server.join().unwrap(), Ok(()));
    threads.finish().unwrap();
}

#[test]
fn messages_out_of_turn_do_not_end_it() {
    let mut editor = Editor::connect(on_disk(""));
    editor.notify("$/setTrace", json!({ "value": "off" }));
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "" }))["code"], -32002);
    editor.request("initialize", json!({}));
    editor.open("-module(m).");
    assert_eq!(editor.diagnostics(1), json!([]));
    editor.notify("initialized", json!({}));
    assert_eq!(editor.request("initialize", json!({}))["code"], -32600);

    let id = editor.send("workspace/symbol", json!({ "query": "" }));
    editor.last_id -= 1;
    editor.send("workspace/symbol", json!({ "query": "" }));
    assert_eq!(editor.response(id), editor.response(id));
    editor.quit();
}

#[test]
fn uris_come_back_as_the_editor_spells_them() {
    let mut editor = Editor::start("%- [a]/m.erl\n-module(m).", config(), json!({}));
    for prefix in ["file://", "file:", "FILE://localhost"] {
        let uri = format!("{prefix}{}/[a]/m.erl", editor.root.path().display());
        editor.open_uri(&uri, "-module(m). f() -> f().");
        assert_eq!(editor.wait(|it| it["params"]["version"] == 1)["params"]["uri"], uri);
        let place =
            json!({ "textDocument": { "uri": uri }, "position": { "line": 0, "character": 19 } });
        assert_eq!(editor.request("textDocument/definition", place)[0]["uri"], uri);
    }
    editor.quit();
}

#[test]
fn root_is_found_without_workspace_folders() {
    for key in ["rootUri", "rootPath"] {
        let mut editor = Editor::connect(on_disk("%- n.erl\ng() -> ok."));
        let root = if key == "rootUri" {
            editor.uri("")
        } else {
            editor.root.path().display().to_string()
        };
        editor.request("initialize", json!({ "workspaceFolders": [], key: root }));
        assert_eq!(editor.request("workspace/symbol", json!({ "query": "g" }))[0]["name"], "g/0");
        editor.quit();
    }
}

#[cfg(unix)]
#[test]
fn file_behind_links_is_one_file() {
    let root = on_disk("%- real/m.erl\n-export([f/0]).\nf() -> ok.\n%- real/n.erl\ng() -> m:f().");
    std::os::unix::fs::symlink("real", root.path().join("link")).unwrap();
    std::fs::create_dir(root.path().join("real/copy")).unwrap();
    std::os::unix::fs::symlink("../n.erl", root.path().join("real/copy/n.erl")).unwrap();
    let mut editor = Editor::connect(root);
    editor.request("initialize", json!({ "rootUri": editor.uri("link") }));
    editor.open_uri(&editor.uri("real/m.erl"), "-export([f/0]).\nf() -> ok.");
    let (document, position) =
        (json!({ "uri": editor.uri("real/m.erl") }), json!({ "line": 1, "character": 0 }));
    let edit = editor.request(
        "textDocument/rename",
        json!({ "textDocument": document, "position": position, "newName": "h" }),
    );
    expect![[r#"{changes: {link/n.erl: [{newText: "h", range: 0:9-0:10}], real/m.erl: [{newText: "h", range: 0:9-0:10}, {newText: "h", range: 1:0-1:1}]}}"#]].assert_eq(&editor.show(&edit));
    editor.quit();
}

#[test]
fn slow_script_holds_up_neither_requests_nor_the_shutdown() {
    if erlcast_project::system::programs("rebar3").next().is_none() {
        return eprintln!("SKIPPED: only rebar3 runs scripts");
    }
    let files = r#"
        %- rebar.config.script
        ok = file:write_file("started", ""), timer:sleep(infinity).
        %- src/n.erl
        g() -> ok.
    "#;
    let mut editor = Editor::start(files, config(), json!({}));
    await_file(&editor.root.path().join("started"));
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "g" }))[0]["name"], "g/0");
    editor.open("-module(m). -a(?FROM_OPTIONS). f( -> ok.");
    let found = editor.diagnostics(1);
    assert_eq!((&found[0]["code"], &found[1]), (&json!("syntax_error"), &Value::Null));
    editor.quit();
}

#[test]
fn random_edits_and_requests_never_end_it() {
    const METHODS: &str = "codeAction codeLens completion definition documentHighlight documentSymbol foldingRange \
        formatting hover implementation inlayHint prepareCallHierarchy prepareRename references rename \
        selectionRange semanticTokens/full signatureHelp typeDefinition";
    const TEXT: &str = "-module(m).\n-export([f/1]).\n-record(r, {a}).\n-define(A(X), X + 1).\n\
        f(X) when X > 0 ->\n    Y = ?A(X) * 2, % é\n    Z = #r{a = [V || V <- g(Y)]},\n    {Z#r.a, n:g()};\nf(_) -> ok.\n\
        g(N) -> case N of 0 -> []; _ -> [N | g(N - 1)] end.\n";
    let place = || {
        (0..11_u32, 0..40_u32)
            .prop_map(|(line, character)| json!({ "line": line, "character": character }))
    };
    let pieces =
        Vec::from_iter(crate::tests::properties::PIECES.split(' ').chain(["", "😀", "\r\n"]));
    let step = (0..24_usize, place(), place(), prop::sample::select(pieces));
    let steps =
        prop::collection::vec(step, 2_000).new_tree(&mut TestRunner::deterministic()).unwrap();

    let mut editor =
        Editor::start("%- n.erl\n-export([g/0]).\ng() -> m:f(1).", config(), json!({}));
    let document = json!({ "uri": editor.uri("m.erl"), "version": 2 });
    let mut pending = Vec::new();
    for (number, (choice, start, end, text)) in steps.current().into_iter().enumerate() {
        if number % 25 == 0 {
            editor.open(TEXT);
        }
        let Some(method) = METHODS.split_whitespace().nth(choice) else {
            let end = if choice % 4 == 0 { &end } else { &start };
            let changes = json!([{ "range": { "start": start, "end": end }, "text": text }]);
            editor.notify(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": changes }),
            );
            continue;
        };
        let parameters = json!({
            "textDocument": document, "position": start, "positions": [start, end], "newName": text,
            "range": { "start": start, "end": end }, "options": { "tabSize": 4, "insertSpaces": true },
            "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false },
        });
        pending.push(editor.send(&format!("textDocument/{method}"), parameters));
        // Most are left to finish, and the others meet the next edit.
        if number % 8 != 0 {
            for id in std::mem::take(&mut pending) {
                let response = editor.response(id);
                assert!(
                    response["code"] != -32603 && response["code"] != -32602,
                    "step {number}: {response}"
                );
            }
        }
        editor.unread.retain(|it| it["method"] != "textDocument/publishDiagnostics");
    }
    assert!(
        editor.unread.iter().all(|it| it["method"] != "window/logMessage"),
        "{:?}",
        editor.unread
    );
    editor.quit();
}
