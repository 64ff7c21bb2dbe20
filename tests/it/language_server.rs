//! `erlcast lsp` over its real streams and with the real code generator. The features have their
//! tests in `crates/ide`.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use erlcast::project::system::{programs, user_folder};
use expect_test::expect;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::process::{finish, shared_cache};
use crate::project::{Project, skip};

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

/// Neovim 0.11 or later, on the `PATH` or where `cargo xtask setup` puts it.
fn neovim() -> Option<PathBuf> {
    let own =
        user_folder("XDG_DATA_HOME", ".local/share").map(|it| it.join("erlcast/nvim/bin/nvim"));
    own.into_iter().chain(programs("nvim")).find(|program| {
        let mut nvim = Command::new(program);
        nvim.args(["--clean", "--headless", "+if has('nvim-0.11') | quit | else | cquit | endif"]);
        nvim.stdin(Stdio::null()).status().is_ok_and(|status| status.success())
    })
}

#[test]
fn neovim_shows_fixes_refactors_and_navigates() {
    let Some(neovim) = neovim() else { return skip("there is no Neovim 0.11") };
    let project = Project::new(
        r#"
        %%- src/shop.erl
        -module(shop).
        -export([pay/1]).
        pay(Prices) ->
            {"😀 é", cart:totl(Prices ++ [1])}.
        %%- src/cart.erl
        -module(cart).
        -export([total/1]).
        total(Prices) -> lists:sum(Prices).
        %%- src/closed.erl
        -module(closed).
        -export([f/0]).
        f() -> Unbound.
        "#,
    );
    project.write("drive.lua", include_str!("language_server/neovim.lua"));
    let mut nvim = Command::new(neovim);
    nvim.args(["--clean", "--headless", "-n", "-l", "drive.lua", env!("CARGO_BIN_EXE_erlcast")]);
    // Its log and its socket go there.
    let state = tempfile::tempdir().unwrap();
    nvim.env("XDG_STATE_HOME", state.path()).env("XDG_RUNTIME_DIR", state.path());
    let ended =
        finish(nvim.env("ERLCAST_CACHE", shared_cache()).current_dir(project.folder()), b"");
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    expect![[r#"
        shop.erl:4: undefined_remote_function
        closed.erl:3: unbound_variable
        -module(shop).
        -export([pay/1]).
        pay(Prices) ->
            Value = Prices ++ [1],
            {"😀 é", basket:total(Value)}.
        -module(basket). total(Prices) -> lists:sum(Prices).
    "#]]
    .assert_eq(&String::from_utf8_lossy(&ended.stdout));
}
