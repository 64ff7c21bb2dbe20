//! Measures the language server on the installed OTP, through the protocol.
//!
//! ```text
//! cargo run --release -p erlcast-ide --example latency [FILE]
//! ```
//!
//! It edits a module in memory, with its application as the workspace, and times the diagnostics,
//! and a completion and a definition that are each the first request after an edit. The default is
//! `erlang.erl`, the largest of OTP's modules that no program wrote. Then it indexes all of OTP's
//! sources and reads the peak of the resident memory. It fails if a figure is over its goal.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use erlcast_ide::{Config, Connection, serve};
use erlcast_project::Otp;
use lsp_server::{Message, Notification, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

const EDITS: usize = 100;
const GOAL: Duration = Duration::from_millis(20);

fn main() -> Outcome<ExitCode> {
    let otp = Otp::find()?;
    let stdlib = otp.application_folder("stdlib").ok_or("OTP has no stdlib")?;
    let lists = stdlib.join("src/lists.erl");
    let erts = otp.application_folder("erts").ok_or("OTP has no erts")?;
    let file = std::env::args_os().nth(1).map_or(erts.join("src/erlang.erl"), PathBuf::from);
    let file = file.canonicalize()?;
    let application = file.ancestors().nth(2).ok_or("the file is in no application")?;

    let mut editor = Editor::start(application, &file)?;
    let mut times = [const { Vec::new() }; 3];
    for round in 0..EDITS {
        let start = editor.write(&format!("probe(X) -> maps:get(X, {round})."))?;
        editor.diagnostics()?;
        times[0].push(start.elapsed());

        // In turn, the exports of a module, and all that begins with one letter.
        let typed = if round % 2 == 0 { "probe(X) -> lists:" } else { "probe(X) -> s" };
        let start = editor.write(typed)?;
        editor.ask("textDocument/completion", editor.at(typed.len()), "/items/0")?;
        times[1].push(start.elapsed());
        editor.diagnostics()?;

        let start = editor.write("probe(X) -> gen_server:stop(X).")?;
        editor.ask("textDocument/definition", editor.at(24), "/0")?;
        times[2].push(start.elapsed());
        editor.diagnostics()?;
    }
    let mut is_met = true;
    for (name, mut times) in ["diagnostics", "completion", "definition"].into_iter().zip(times) {
        times.sort_unstable();
        let (median, high) = (times[times.len() / 2], times[times.len() * 95 / 100]);
        println!("{name}: median {median:.1?}, 95th percentile {high:.1?} (goal {GOAL:?})");
        is_met &= high < GOAL;
    }
    drop(editor);

    let start = Instant::now();
    let mut editor = Editor::start(&otp.root().join("lib"), &lists)?;
    println!("all of OTP: indexed in {:.1?}", start.elapsed());
    let start = editor.write("probe(X) -> reverse(X).")?;
    let mut parameters = editor.at(12);
    parameters["context"] = json!({ "includeDeclaration": true });
    let found = editor.ask("textDocument/references", parameters, "/0")?;
    let count = found.as_array().map_or(0, Vec::len);
    println!("all of OTP: {count} references to lists:reverse/1 in {:.1?}", start.elapsed());
    match peak_megabytes() {
        Some(peak) => {
            println!("all of OTP: at most {peak} MB resident (goal 1000 MB)");
            is_met &= peak < 1000;
        }
        None => println!("this system does not tell the peak of the resident memory"),
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// An editor that has one file open, and rewrites a line at its end.
struct Editor {
    connection: Connection,
    uri: String,
    line: usize,
    version: i32,
    /// The version that diagnostics last came for.
    checked: Option<i64>,
}

impl Editor {
    /// Returns once the server has indexed `root`.
    fn start(root: &Path, file: &Path) -> Outcome<Editor> {
        let (connection, other_end) = Connection::memory();
        let mut config = Config::default();
        config.otp = Some(Otp::find()?);
        std::thread::spawn(move || serve(other_end, config));
        let text = std::fs::read_to_string(file)? + "\n";
        let line = text.matches('\n').count();
        let mut editor = Editor { connection, uri: uri(file), line, version: 0, checked: None };
        let watching = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
        let parameters = json!({ "rootUri": uri(root), "capabilities": { "workspace": watching } });
        editor.ask("initialize", parameters, "/capabilities")?;
        editor.notify("initialized", json!({}))?;
        let document =
            json!({ "uri": editor.uri, "languageId": "erlang", "version": 0, "text": text });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }))?;
        editor.diagnostics()?;
        editor.ask("workspace/symbol", json!({ "query": "reverse" }), "/0")?;
        Ok(editor)
    }

    fn write(&mut self, text: &str) -> Outcome<Instant> {
        self.version += 1;
        let range = json!({ "start": self.at(0)["position"], "end": self.at(999)["position"] });
        let parameters = json!({
            "textDocument": { "uri": self.uri, "version": self.version },
            "contentChanges": [{ "range": range, "text": text }],
        });
        let start = Instant::now();
        self.notify("textDocument/didChange", parameters).map(|()| start)
    }

    fn at(&self, column: usize) -> Value {
        let position = json!({ "line": self.line, "character": column });
        json!({ "textDocument": { "uri": self.uri }, "position": position })
    }

    fn notify(&self, method: &str, params: Value) -> Outcome<()> {
        Ok(self.connection.sender.send(Notification { method: method.into(), params }.into())?)
    }

    /// The result of a request, which must have something at the JSON pointer `needed`.
    fn ask(&mut self, method: &str, params: Value, needed: &str) -> Outcome<Value> {
        self.connection
            .sender
            .send(Request { id: 0.into(), method: method.into(), params }.into())?;
        loop {
            if let Message::Response(response) = self.receive()? {
                let result = response.response_result.map_err(|error| error.message)?;
                result.pointer(needed).ok_or_else(|| format!("{method} gave {result}"))?;
                return Ok(result);
            }
        }
    }

    fn diagnostics(&mut self) -> Outcome<()> {
        while self.checked != Some(self.version.into()) {
            self.receive()?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Outcome<Message> {
        let message = self.connection.receiver.recv()?;
        if let Message::Notification(notification) = &message {
            self.checked = notification.params["version"].as_i64().or(self.checked);
        }
        Ok(message)
    }
}

fn uri(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}

fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024 / 1_000_000)
}
