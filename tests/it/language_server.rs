//! `erlcast lsp` over its real streams and with the real code generator. The features have their
//! tests in `crates/ide`.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::project::Project;

#[test]
fn serves_diagnostics_hints_and_assembly_over_stdio() {
    let project = Project::new("");
    let mut command = project.command("lsp");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let send = |message: Message| message.write(&mut &input).unwrap();
    let notify = |method: &str, params| send(Notification { method: method.into(), params }.into());
    let ask =
        |method: &str, params| send(Request { id: 1.into(), method: method.into(), params }.into());
    let mut receive =
        || serde_json::to_value(Message::read(&mut output).unwrap().unwrap()).unwrap();

    ask("initialize", json!({ "capabilities": {} }));
    assert_eq!(receive()["result"]["serverInfo"]["name"], "erlcast");
    notify("initialized", json!({}));
    let uri = format!("file://{}", project.path("m.erl").display());
    let text = "-module(m). -export([f/3]).\nf(F, X, Unused) -> {F(), X}.";
    let document = json!({ "uri": uri, "languageId": "erlang", "version": 1, "text": text });
    notify("textDocument/didOpen", json!({ "textDocument": document }));
    assert_eq!(receive()["params"]["diagnostics"][0]["code"], "unused_variable");

    let (start, end) = (json!({ "line": 1, "character": 0 }), json!({ "line": 2, "character": 0 }));
    let range = json!({ "start": start, "end": end });
    ask("textDocument/inlayHint", json!({ "textDocument": document, "range": range }));
    assert_eq!(receive()["result"][0]["label"], "frame 3 words, 1 saved");
    for (view, part) in [("frames", "1 term slots"), ("assembly", ".globl")] {
        ask("erlcast/view", json!({ "textDocument": document, "position": start, "view": view }));
        let response = receive();
        assert!(response["result"].as_str().is_some_and(|it| it.contains(part)), "{response}");
    }

    ask("shutdown", Value::Null);
    assert_eq!(receive(), json!({ "id": 1, "result": null }));
    notify("exit", Value::Null);
    assert!(server.wait().unwrap().success());
}
