//! A session with the language server: the parameters of `initialize`, and then a message on each
//! line. Every request must be answered, and the server must end when it is told to.

#![no_main]

mod seeds;

use std::sync::LazyLock;
use std::thread;

use erlcast_ide::{Config, serve};
use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

libfuzzer_sys::fuzz_target!(init: seeds::plant(sessions), |bytes: &[u8]| talk(bytes));

/// A session for each of some modules, which takes turns at the requests.
fn sessions() -> Vec<String> {
    let document = json!({ "uri": "m.erl", "version": 1, "languageId": "" });
    let session = |(number, text): (usize, &String)| {
        let line = 1 + number % text.lines().count().max(1);
        let [start, end] = [2, 9].map(|at| json!({ "line": line, "character": number % 7 + at }));
        let range = json!({ "start": start, "end": end });
        let mut open = json!({ "textDocument": document });
        open["textDocument"]["text"] = text.as_str().into();
        let mut requests = requests(&range);
        let (method, mut parameters) = requests.swap_remove(number % requests.len());
        (parameters["textDocument"], parameters["position"]) = (document.clone(), start);
        let change = json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": "(" }] });
        let options = json!({ "initializationOptions": { "defines": ["A=1"] } });
        let mut lines = vec![options.to_string(), format!("textDocument/didOpen {open}")];
        lines.extend((number % 3 == 0).then(|| format!("textDocument/didChange {change}")));
        lines.push(format!("{method} {parameters}"));
        lines.join("\n")
    };
    seeds::modules().iter().enumerate().map(session).collect()
}

/// Each method, with its parameters besides a document and a position.
fn requests(range: &Value) -> Vec<(String, Value)> {
    let item =
        json!({ "name": "", "kind": 12, "uri": "m.erl", "range": range, "selectionRange": range });
    let folders = json!({ "added": [{ "uri": "src", "name": "" }], "removed": [] });
    let plain = "completion definition didClose documentHighlight documentSymbol foldingRange hover \
                 prepareCallHierarchy prepareRename semanticTokens/full signatureHelp";
    let plain = plain.split(' ').map(|name| (format!("textDocument/{name}"), json!({})));
    let others = [
        ("$/cancelRequest", json!({ "id": 1 })),
        ("callHierarchy/incomingCalls", json!({ "item": item })),
        ("callHierarchy/outgoingCalls", json!({ "item": item })),
        ("erlcast/view", json!({ "view": "expansion" })),
        ("erlcast/view", json!({ "view": "ir" })),
        ("textDocument/codeAction", json!({ "range": range, "context": { "diagnostics": [] } })),
        ("textDocument/inlayHint", json!({ "range": range })),
        ("textDocument/references", json!({ "context": { "includeDeclaration": true } })),
        ("textDocument/rename", json!({ "newName": "New" })),
        ("textDocument/rename", json!({ "newName": "new" })),
        ("workspace/didChangeWatchedFiles", json!({ "changes": [{ "uri": "m.erl", "type": 1 }] })),
        ("workspace/didChangeWorkspaceFolders", json!({ "event": folders })),
        ("workspace/symbol", json!({ "query": "m:f" })),
    ];
    plain.chain(others.map(|(method, parameters)| (method.to_owned(), parameters))).collect()
}

fn talk(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // An `-include` is not to leave the folder either.
    if text.contains("\"/") || text.contains("../") {
        return;
    }
    let (editor, connection) = Connection::memory();
    let server = thread::spawn(|| serve(connection, Config::default()));
    let mut ids = 0..;
    let mut send = |method: &str, params| {
        let is_notification =
            ["/did", "$/", "initialized", "exit"].iter().any(|it| method.contains(it));
        let method = method.to_owned();
        if is_notification {
            return editor.sender.send(Notification { method, params }.into()).unwrap();
        }
        let id = ids.next().unwrap().into();
        editor.sender.send(Request { id, method, params }.into()).unwrap();
        while !matches!(editor.receiver.recv().unwrap(), Message::Response(_)) {}
    };
    let mut lines = text.lines();
    let mut start = lines.next().and_then(parameters).filter(Value::is_object).unwrap_or(json!({}));
    // A watcher takes longer to start and stop than all the rest.
    let watching = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
    start["capabilities"] = json!({ "workspace": watching });
    send("initialize", start);
    send("initialized", Value::Null);
    for (method, json) in lines.filter_map(|line| line.split_once(' ')) {
        if let Some(parameters) = parameters(json).filter(|_| method != "exit") {
            send(method, parameters);
        }
    }
    send("shutdown", Value::Null);
    send("exit", Value::Null);
    assert_eq!(server.join().unwrap(), Ok(()));
}

fn parameters(json: &str) -> Option<Value> {
    let mut value = serde_json::from_str(json).ok()?;
    confine(&mut value);
    Some(value)
}

/// Makes each URI that of a file in an empty folder.
fn confine(value: &mut Value) {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    match value {
        Value::Array(items) => items.iter_mut().for_each(confine),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| match value {
            Value::String(name) if key == "uri" || key == "rootUri" => {
                let inner = name.replace(['/', '%'], "");
                *name = format!("file://{}/_{inner}", FOLDER.path().display());
            }
            _ => confine(value),
        }),
        _ => {}
    }
}
