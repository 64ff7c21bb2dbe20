//! OTP's shell and single keys, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::process::{finish, spawn};
use crate::project::Project;

/// When a program is taken to hang.
const PATIENCE: Duration = Duration::from_secs(120);

struct Terminal {
    child: Child,
    keyboard: File,
    /// The program's end, which keeps the mode for as long as it is open.
    line: File,
    output: Receiver<Vec<u8>>,
    unread: Vec<u8>,
}

impl Terminal {
    fn start(command: &mut Command) -> Terminal {
        let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut keyboard, mut line) = (0, 0);
        // SAFETY: it writes two new descriptors, which these files then own.
        let [keyboard, line] = unsafe {
            let (no_name, no_mode) = (std::ptr::null_mut(), std::ptr::null());
            assert_eq!(libc::openpty(&mut keyboard, &mut line, no_name, no_mode, &size), 0);
            [keyboard, line].map(|it| File::from_raw_fd(it))
        };
        let stream = || line.try_clone().unwrap();
        command.env("TERM", "xterm").env("LC_ALL", "C.UTF-8");
        let child = spawn(command.stdin(stream()).stdout(stream()).stderr(stream()));

        let ((sender, output), mut screen) = (channel(), keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                _ = sender.send(bytes[..count].to_vec());
            }
        });
        Terminal { child, keyboard, line, output, unread: Vec::new() }
    }

    /// Types `keys`, and waits until `text` is shown.
    #[track_caller]
    fn exchange(&mut self, keys: &str, text: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|it| it == text.as_bytes()) {
                self.unread.drain(..at + text.len());
                return;
            }
            let Ok(bytes) = self.output.recv_timeout(PATIENCE) else {
                panic!("no `{text}` in {}", self.unread.escape_ascii())
            };
            self.unread.extend(bytes);
        }
    }

    fn echoes(&self) -> bool {
        // SAFETY: any bytes are a `termios`, and the call fills one.
        unsafe {
            let mut mode: libc::termios = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(self.line.as_raw_fd(), &mut mode), 0);
            mode.c_lflag & libc::ECHO != 0
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

const SHAPES: &str = r#"
    %%- src/shapes.app.src
    {application, shapes, [{vsn, "1"}]}.
    %%- src/shapes.erl
    -module(shapes).
    -export([perimeter/1]).
    perimeter(Side) -> 4 * Side.
"#;

#[test]
fn shell_edits_completes_and_reloads() {
    let project = Project::new(SHAPES);
    let mut terminal =
        Terminal::start(project.command("shell").env("XDG_CACHE_HOME", project.folder()));
    terminal.exchange("", "1> ");
    terminal.exchange("shapes:peri\t", "meter(");
    terminal.exchange("111).\r", "444");
    // Control-A goes to the start of the line.
    terminal.exchange("* 3.\x01259 \r", "777");

    project.edit("src/shapes.erl", "4 *", "6 *");
    terminal.exchange("c(shapes).\r", "{ok,shapes}");
    terminal.exchange("", "4> ");
    // The up arrow goes back through the lines.
    for line in ["c(shapes).", "259 * 3.", "perimeter(111)."] {
        terminal.exchange("\x1b[A", line);
    }
    terminal.exchange("\r", "666");
    terminal.exchange("l(shapes).\r", "{module,shapes}");

    assert!(!terminal.echoes());
    terminal.exchange("q().\r", "ok");
    assert_eq!(terminal.child.wait().unwrap().code(), Some(0));
    assert!(terminal.echoes());
}

#[test]
fn shell_reads_a_pipe_to_its_end() {
    let ended = finish(&mut Project::new(SHAPES).command("shell"), b"shapes:perimeter(111).\n");
    assert!(ended.transcript().contains("1> 444\n"), "{}", ended.transcript());
    assert_eq!(ended.status, Some(0));
}

#[test]
fn program_reads_single_keys() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            Name = io:get_line("name? "),
            ok = shell:start_interactive({noshell, raw}),
            io:format("~p~p", [Name, io:get_chars("key? ", 1)]).
    "#,
    );
    project.output("build -O0 m.erl");
    let mut terminal = Terminal::start(&mut Command::new(project.path("m")));
    terminal.exchange("", "name? ");
    terminal.exchange("Ada\n", "key? ");
    terminal.exchange("é", r#""Ada\n""é""#);
    assert_eq!(terminal.child.wait().unwrap().code(), Some(0));
    assert!(terminal.echoes());
}
