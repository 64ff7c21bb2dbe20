mod features;
mod robustness;

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use erlcast_abi::Word;
use erlcast_framing::FrameForm;
use expect_test::expect;
use lsp_server::{Connection, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::config;
use super::workspace::on_disk;
use crate::{Backend, Config, Trust, serve};

/// When the server is taken to hang.
const PATIENCE: Duration = Duration::from_secs(120);

struct Editor {
    connection: Connection,
    server: JoinHandle<Result<(), String>>,
    root: TempDir,
    last_id: i32,
    /// What has arrived, and has not been asked for.
    unread: Vec<Value>,
}

impl Editor {
    fn start(files: &str, config: Config, parameters: Value) -> Editor {
        Editor::start_in(on_disk(files), config, parameters)
    }

    fn start_in(root: TempDir, config: Config, mut parameters: Value) -> Editor {
        let (connection, other_end) = Connection::memory();
        let server = thread::spawn(move || serve(other_end, config));
        let mut editor = Editor { connection, server, root, last_id: 0, unread: vec![] };
        parameters["rootUri"] = editor.uri("").into();
        editor.request("initialize", parameters);
        editor.notify("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        let root = self.root.path().to_str().unwrap().replace(' ', "%20").replace('é', "%C3%A9");
        format!("file://{root}/{name}")
    }

    fn open(&self, text: &str) {
        let document =
            json!({ "uri": self.uri("m.erl"), "languageId": "erlang", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn notify(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification { method: method.into(), params }.into()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> i32 {
        self.last_id += 1;
        let request = Request { id: self.last_id.into(), method: method.into(), params };
        self.connection.sender.send(request.into()).unwrap();
        self.last_id
    }

    /// The result, or the error.
    fn response(&mut self, id: i32) -> Value {
        let response = self.wait(|it| it["id"] == id && it["method"].is_null());
        response.get("result").unwrap_or(&response["error"]).clone()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    /// Parameters that name a place in `m.erl` in every way, and `more`.
    fn at(&self, line: u32, character: u32, mut more: Value) -> Value {
        more["textDocument"] = json!({ "uri": self.uri("m.erl") });
        more["position"] = json!({ "line": line, "character": character });
        more["range"] = range(line, character, 99);
        more
    }

    fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(at);
            }
            let message: Message = self.connection.receiver.recv_timeout(PATIENCE).unwrap();
            self.unread.push(serde_json::to_value(message).unwrap());
        }
    }

    fn diagnostics(&mut self, version: i32) -> Value {
        self.wait(|it| it["params"]["version"] == version)["params"]["diagnostics"].take()
    }

    /// On one line, with the ranges short and without the root.
    fn show(&self, value: &Value) -> String {
        let place = |it: &Value| format!("{}:{}", it["line"], it["character"]);
        let list = |items: Vec<String>| items.join(", ");
        match value {
            Value::Object(it) if it.contains_key("start") => {
                format!("{}-{}", place(&it["start"]), place(&it["end"]))
            }
            Value::Object(it) => {
                let fields = it.iter().map(|(key, it)| format!("{key}: {}", self.show(it)));
                format!("{{{}}}", list(fields.collect())).replace(&self.uri(""), "")
            }
            Value::Array(it) => format!("[{}]", list(it.iter().map(|it| self.show(it)).collect())),
            _ => value.to_string(),
        }
    }

    fn quit(mut self) {
        assert_eq!(self.request("shutdown", Value::Null), Value::Null);
        assert_eq!(self.request("workspace/symbol", json!({ "query": "" }))["code"], -32600);
        self.notify("exit", Value::Null);
        assert_eq!(self.server.join().unwrap(), Ok(()));
    }
}

fn await_file(path: &Path) {
    let start = Instant::now();
    while !path.exists() {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(20));
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn typing_gives_diagnostics_and_fixes_in_utf16() {
    let mut editor = Editor::start("", config(), json!({}));
    editor.open("-module(m). -export([f/1]).\r\nf(Count) -> {\"😀\", Count}.");
    assert_eq!(editor.diagnostics(1), json!([]));

    let changes = [("+ ont", range(1, 24, 24)), ("Cu", range(1, 26, 26))];
    let changes = changes.map(|(text, range)| json!({ "text": text, "range": range }));
    let document = json!({ "uri": editor.uri("m.erl"), "version": 2 });
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": changes }),
    );
    let diagnostics = editor.diagnostics(2);
    expect![[r#"[{code: "unbound_variable", message: "variable `Cuont` is unbound\nhint: did you mean `Count`?", range: 1:26-1:31, severity: 1, source: "erlcast"}]"#]].assert_eq(&editor.show(&diagnostics));

    let place = editor.at(1, 27, json!({ "context": { "diagnostics": [] } }));
    let actions = editor.request("textDocument/codeAction", place);
    expect![[r#"{changes: {m.erl: [{newText: "Count", range: 1:26-1:31}]}}"#]]
        .assert_eq(&editor.show(&actions[0]["edit"]));

    editor.notify("textDocument/didClose", json!({ "textDocument": document }));
    editor.wait(|it| it["params"]["diagnostics"] == json!([]) && it["params"]["version"].is_null());
    editor.quit();
}

#[test]
fn each_request_is_answered() {
    let snippets = json!({ "completion": { "completionItem": { "snippetSupport": true } } });
    let parameters = json!({ "capabilities": { "textDocument": snippets } });
    let mut editor = Editor::start("%- n.erl\n-export([g/1]).\ng(X) -> X.", config(), parameters);
    editor.open("f() ->\n    n:g(\"a\nb\").");
    let more = json!({ "newName": "h", "context": { "includeDeclaration": false, "triggerKind": 1, "isRetrigger": false } });
    let methods = "definition references documentHighlight prepareRename rename hover completion \
        documentSymbol foldingRange semanticTokens/full prepareCallHierarchy";
    let mut requests = Vec::from_iter(
        methods.split(' ').map(|it| (format!("textDocument/{it}"), editor.at(1, 7, more.clone()))),
    );
    let item = |name, line| {
        let range = range(line, 0, 1);
        json!({ "item": { "name": "", "kind": 12, "uri": editor.uri(name), "range": range, "selectionRange": range } })
    };
    requests.extend([
        ("textDocument/signatureHelp".into(), editor.at(1, 8, more)),
        ("textDocument/inlayHint".into(), editor.at(2, 0, json!({}))),
        ("callHierarchy/incomingCalls".into(), item("n.erl", 1)),
        ("callHierarchy/outgoingCalls".into(), item("m.erl", 0)),
        ("workspace/symbol".into(), json!({ "query": "g" })),
        ("erlcast/view".into(), editor.at(0, 0, json!({ "view": "frames" }))),
    ]);
    let mut shown = String::new();
    for (method, parameters) in requests {
        let mut answer = editor.request(&method, parameters);
        answer.sort_all_objects();
        shown += &format!("{method}\n  {}\n", editor.show(&answer));
    }
    expect![[r#"
        textDocument/definition
          [{range: 1:0-1:1, uri: "n.erl"}]
        textDocument/references
          [{range: 0:9-0:10, uri: "n.erl"}, {range: 1:6-1:7, uri: "m.erl"}]
        textDocument/documentHighlight
          [{kind: 2, range: 1:6-1:7}]
        textDocument/prepareRename
          1:6-1:7
        textDocument/rename
          {changes: {m.erl: [{newText: "h", range: 1:6-1:7}], n.erl: [{newText: "h", range: 0:9-0:10}, {newText: "h", range: 1:0-1:1}]}}
        textDocument/hover
          {contents: {kind: "markdown", value: "`n:g/1`\n\n```erlang\ng(X)\n```"}, range: 1:6-1:7}
        textDocument/completion
          {isIncomplete: false, items: [{detail: "g(X)", kind: 3, label: "g/1", sortText: "00000", textEdit: {newText: "g", range: 1:6-1:7}}]}
        textDocument/documentSymbol
          [{children: [], kind: 12, name: "f/0", range: 0:0-2:4, selectionRange: 0:0-0:1}]
        textDocument/foldingRange
          [{endLine: 2, startLine: 0}, {endLine: 2, startLine: 1}]
        textDocument/semanticTokens/full
          {data: [0, 0, 1, 1, 1, 1, 4, 1, 0, 0, 0, 2, 1, 1, 0, 0, 2, 2, 10, 0, 1, 0, 2, 10, 0]}
        textDocument/prepareCallHierarchy
          [{detail: "n", kind: 12, name: "g/1", range: 1:0-1:10, selectionRange: 1:0-1:1, uri: "n.erl"}]
        textDocument/signatureHelp
          {activeParameter: 0, activeSignature: 0, signatures: [{documentation: {kind: "markdown", value: "`n:g/1`\n\n```erlang\ng(X)\n```"}, label: "g(X)", parameters: [{label: [2, 3]}]}]}
        textDocument/inlayHint
          [{label: "tail", paddingLeft: true, position: {character: 3, line: 2}}]
        callHierarchy/incomingCalls
          [{from: {detail: "m", kind: 12, name: "f/0", range: 0:0-2:4, selectionRange: 0:0-0:1, uri: "m.erl"}, fromRanges: [1:6-1:7]}]
        callHierarchy/outgoingCalls
          [{fromRanges: [1:6-1:7], to: {detail: "n", kind: 12, name: "g/1", range: 1:0-1:10, selectionRange: 1:0-1:1, uri: "n.erl"}}]
        workspace/symbol
          [{containerName: "n", kind: 12, location: {range: 1:0-1:1, uri: "n.erl"}, name: "g/1"}]
        erlcast/view
          "body0 m:f/0 {  ; 0 term slots, 0 raw slots, safepoint\nb0:\n  tail_call n:g/1(\"a\\nb\")\n}\n"
    "#]].assert_eq(&shown);
    editor.quit();
}

#[test]
fn view_opens_as_a_document() {
    let parameters =
        json!({ "capabilities": { "window": { "showDocument": { "support": true } } } });
    let mut editor = Editor::start("-define(A, 1 + 2).\nf() -> ?A.", config(), parameters);
    let place = editor.at(1, 8, json!({ "context": { "diagnostics": [] } }));
    let actions = editor.request("textDocument/codeAction", place);
    let commands =
        Vec::from_iter(actions.as_array().unwrap().iter().filter(|it| it["command"].is_string()));
    assert_eq!(commands.len(), 4);
    assert_eq!(editor.request("workspace/executeCommand", commands[0].clone()), Value::Null);
    let shown = editor.wait(|it| it["method"] == "window/showDocument");
    let path = shown["params"]["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "1 + 2");
    editor.quit();
}

#[test]
fn change_on_disk_renews_diagnostics_whoever_watches() {
    for watches in [true, false] {
        let workspace = json!({ "didChangeWatchedFiles": { "dynamicRegistration": watches } });
        let parameters = json!({ "capabilities": { "workspace": workspace } });
        let mut editor = Editor::start("", config(), parameters);
        editor.open("-module(m). -include(\"h.hrl\").");
        assert_eq!(editor.diagnostics(1)[0]["code"], "missing_include");
        std::fs::write(editor.root.path().join("h.hrl"), "").unwrap();
        if watches {
            editor.wait(|it| it["method"] == "client/registerCapability");
            let changes = json!({ "changes": [{ "uri": editor.uri("h.hrl"), "type": 1 }] });
            editor.notify("workspace/didChangeWatchedFiles", changes);
        }
        assert_eq!(editor.diagnostics(1), json!([]));
        editor.quit();
    }
}

#[test]
fn options_define_macros_and_name_headers() {
    let options = json!({ "defines": ["TEST", "N={1, 2}", "BAD=("], "includeDirs": ["headers"] });
    let parameters = json!({ "initializationOptions": options });
    let mut editor = Editor::start("%- headers/h.hrl\n-a({?TEST, ?N}).", config(), parameters);
    editor.open("-module(m). -include(\"h.hrl\").");
    assert_eq!(editor.diagnostics(1), json!([]));
    let warning = editor.wait(|it| it["method"] == "window/showMessage");
    assert!(warning["params"]["message"].as_str().unwrap().contains("`BAD=(`"));
    editor.quit();
}

#[test]
fn bad_messages_and_a_panic_do_not_end_it() {
    let mut editor = Editor::start("-module(m).\nf() -> ok.", config(), json!({}));
    editor.notify("textDocument/didChange", json!(7));
    assert_eq!(editor.request("textDocument/hover", json!(7))["code"], -32602);
    assert_eq!(editor.request("textDocument/unheardOf", json!({}))["code"], -32601);
    let failure = editor.request("erlcast/view", editor.at(1, 0, json!({ "view": "assembly" })));
    assert_eq!(failure["message"], "a bug in erlcast: cannot assemble m:f/0");
    assert_eq!(
        editor.request("textDocument/definition", editor.at(u32::MAX, 99, json!({}))),
        json!([])
    );
    editor.open("-module(m).");
    assert_eq!(editor.diagnostics(1), json!([]));
    editor.quit();
}

/// A backend whose assembler goes on until the sender is dropped.
struct Slow(Receiver<()>);

impl Backend for Slow {
    fn word(&self) -> Word {
        Word::Bits64
    }

    fn assembly(&self, _: &FrameForm) -> Result<String, String> {
        self.0.recv().map(|()| "assembly".into()).map_err(|it| it.to_string())
    }
}

#[test]
fn slow_request_holds_up_no_other_and_can_be_cancelled() {
    let (gate, wait) = crossbeam_channel::unbounded();
    let config = Config { backend: Some(Arc::new(Slow(wait))), ..Config::default() };
    let mut editor = Editor::start("-module(m).\nf() -> ok.", config, json!({}));
    let slow = editor.send("erlcast/view", editor.at(1, 0, json!({ "view": "assembly" })));
    let frames = editor.request("erlcast/view", editor.at(1, 0, json!({ "view": "frames" })));
    assert!(frames.as_str().unwrap().contains("0 term slots"), "{frames}");
    editor.notify("$/cancelRequest", json!({ "id": slow }));
    assert_eq!(editor.response(slow)["code"], -32800);
    drop(gate);
    editor.open("-module(m).");
    editor.diagnostics(1);
    assert!(editor.unread.iter().all(|it| it["id"] != slow));
    editor.quit();
}

/// A script and a transform, each of which leaves a file in the root when it runs.
const NEEDS_TRUST: &str = r#"
    %- rebar.config.script
    ok = file:write_file("script ran", ""), CONFIG.
    %- spy.erl
    -module(spy). -export([parse_transform/2]).
    parse_transform(Forms, _) -> ok = file:write_file("transform ran", ""), Forms.
    %- m.erl
    -module(m).
"#;

const TRANSFORMED: &str = "-module(m). -compile({parse_transform, spy}). f() -> ok.";

impl Editor {
    fn untrusting(trust_file: &Path, root: TempDir, options: Value) -> Editor {
        let (trust, trust_file) = (Trust::Folders(Vec::new()), Some(trust_file.to_owned()));
        let config = Config { trust, trust_file, ..config() };
        Editor::start_in(root, config, json!({ "initializationOptions": options }))
    }

    fn what_ran(&self) -> [bool; 2] {
        ["script ran", "transform ran"].map(|name| self.root.path().join(name).exists())
    }

    /// The code of the first diagnostic for `text`.
    fn first_code(&mut self, text: &str) -> Value {
        self.open(text);
        self.diagnostics(1)[0]["code"].take()
    }

    fn answer(&mut self, title: &str) {
        let question = self.wait(|it| it["method"] == "window/showMessageRequest");
        let id: RequestId = serde_json::from_value(question["id"].clone()).unwrap();
        self.connection
            .sender
            .send(Response::new_ok(id, json!({ "title": title })).into())
            .unwrap();
    }

    /// Ends the server, which must have asked nothing more, and keeps its folder.
    fn into_root(mut self) -> TempDir {
        self.request("shutdown", Value::Null);
        assert!(self.unread.iter().all(|it| it["method"] != "window/showMessageRequest"));
        self.notify("exit", Value::Null);
        self.server.join().unwrap().unwrap();
        self.root
    }
}

/// Only rebar3 runs a `rebar.config.script`.
fn has_rebar3() -> bool {
    erlcast_project::system::programs("rebar3").next().is_some()
}

#[test]
fn folders_code_runs_only_after_a_yes_which_is_remembered() {
    let state = tempfile::tempdir().unwrap();
    let file = state.path().join("new/trust.json");
    let mut editor = Editor::untrusting(&file, on_disk(NEEDS_TRUST), json!({}));
    assert_eq!(editor.first_code(TRANSFORMED), "untrusted_transform");
    assert_eq!(editor.what_ran(), [false, false]);
    editor.answer("Trust");
    editor.wait(|it| it["params"]["diagnostics"][0]["code"] == "unused_function");
    assert_eq!(editor.what_ran(), [has_rebar3(), true]);

    let mut editor = Editor::untrusting(&file, editor.into_root(), json!({}));
    assert_eq!(editor.first_code(TRANSFORMED), "unused_function");
    editor.into_root();
    let mut elsewhere = Editor::untrusting(&file, on_disk(NEEDS_TRUST), json!({}));
    assert_eq!(elsewhere.first_code(TRANSFORMED), "untrusted_transform");
}

#[test]
fn no_is_remembered_and_the_rest_is_still_served() {
    let state = tempfile::tempdir().unwrap();
    let file = state.path().join("trust.json");
    let mut editor = Editor::untrusting(&file, on_disk(NEEDS_TRUST), json!({}));
    editor.answer("Do not trust");
    let with_eunit = "-module(m). -include_lib(\"eunit/include/eunit.hrl\"). a_test() -> Unbound.";
    assert_eq!(editor.first_code(with_eunit), "unbound_variable");

    let mut editor = Editor::untrusting(&file, editor.into_root(), json!({}));
    assert_eq!(editor.first_code(TRANSFORMED), "untrusted_transform");
    assert_eq!(editor.what_ran(), [false, false]);
    editor.into_root();
}

#[test]
fn editors_option_decides_without_a_question() {
    let state = tempfile::tempdir().unwrap();
    for (trusted, code) in [(false, "untrusted_transform"), (true, "unused_function")] {
        let (file, options) = (state.path().join("trust.json"), json!({ "trusted": trusted }));
        let mut editor = Editor::untrusting(&file, on_disk(NEEDS_TRUST), options);
        assert_eq!(editor.first_code(TRANSFORMED), code);
        assert_eq!(editor.what_ran(), [trusted && has_rebar3(), trusted]);
        editor.into_root();
    }
}

#[test]
fn exit_without_shutdown_is_an_error() {
    let editor = Editor::start("", Config::default(), json!({}));
    editor.notify("exit", Value::Null);
    assert!(editor.server.join().unwrap().is_err());
}

#[test]
fn edit_does_not_wait_for_a_parse_transform() {
    let mut editor = Editor::start("", config(), json!({}));
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let transform = format!(
        "-module(stuck). -export([parse_transform/2]).
        parse_transform(_, _) -> file:write_file({started:?}, []), timer:sleep(600000)."
    );
    let document = json!({ "uri": editor.uri("stuck.erl"), "languageId": "", "version": 0, "text": transform });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    editor.open("-module(m). -compile({parse_transform, stuck}).");
    await_file(&started);
    editor.open("-module(m).");
    assert_eq!(editor.diagnostics(1), json!([]));
    editor.quit();
}
