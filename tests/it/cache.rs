//! The disk cache, from one process to the next.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::process::finish;
use crate::project::{Project, files};
use crate::running::Running;

const PROGRAM: &str = r#"
    %%- m.erl
    -module(m).
    -export([main/1]).
    main(_) -> io:format("~w", [{other:small(), catch other:late()}]).
    %%- other.erl
    -module(other).
    -export([small/0]).
    -include("value.hrl").
    small() -> ?VALUE.
    %%- include/value.hrl
    -define(VALUE, 1).
"#;

#[test]
fn every_kind_of_change_is_noticed() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", "try other:late() catch _:Why -> Why end");
    let run = |options| project.output(&format!("run m.erl other.erl -I include {options}"));
    assert_eq!(run(""), "{1,undef}");
    project.edit("include/value.hrl", "1", "2");
    assert_eq!(run(""), "{2,undef}");
    project.write("value.hrl", "-ifndef(VALUE). -define(VALUE, nearer). -endif.");
    assert_eq!(run(""), "{nearer,undef}");
    assert_eq!(run("-DVALUE=given"), "{given,undef}");
    project.edit("other.erl", "small/0]).", "small/0, late/0]).\nlate() -> here.");
    fs::remove_file(project.path("value.hrl")).unwrap();
    assert_eq!(run(""), "{2,here}");
}

#[test]
fn second_build_does_nothing() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", "ok");
    project.output("build m.erl other.erl -I include");
    let timings = project.erlcast("build m.erl other.erl -I include --timings").stderr;
    assert_eq!(timings.matches(": 0 done").count(), 5, "{timings}");
}

#[test]
fn log_tells_the_phases_and_what_the_cache_lacked() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", &format!("{:?}", project.folder()));
    let log = |level| {
        let mut command = project.command("build m.erl other.erl -I include");
        finish(command.env("ERLCAST_LOG", level), b"").stderr
    };
    let (first, second) = (log("debug"), log("debug"));
    let is_main = |line: &str| line.contains("generating") && line.contains("m:main/1");
    assert!(first.lines().any(|line| is_main(line) && line.contains("\"generate\"")), "{first}");
    assert!(!second.lines().any(is_main), "{second}");
    assert_eq!(log("info").lines().count(), 5);
    assert!(log("loud").starts_with("error: ERLCAST_LOG must be"));
}

/// These share one test because each needs a cache of its own, which takes long to fill.
#[test]
fn executable_is_the_same_on_any_threads_after_a_kill_two_builds_at_once_and_damage() {
    let project = Project::new(PROGRAM);
    let cache = project.path("cache");
    let arguments = |output| format!("build -O0 m.erl other.erl -I include -o {output}");
    project.output(&arguments("expected"));
    let command = |output| {
        let mut command = project.command(&arguments(output));
        command.env("ERLCAST_CACHE", &cache);
        command
    };
    let build = |output, threads| {
        let ended = finish(command(output).args(["-j", threads]), b"");
        assert_eq!(ended.status, Some(0), "{}", ended.stderr);
        assert!(
            fs::read(project.path(output)).unwrap() == fs::read(project.path("expected")).unwrap()
        );
    };

    let mut killed = Running::start(&mut command("killed"));
    while files(&cache).len() < 300 && !killed.has_ended() {
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(killed);
    std::thread::scope(|scope| {
        scope.spawn(|| build("one", "1"));
        build("two", "5");
    });

    for (number, path) in files(&cache).into_iter().enumerate() {
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        match number % 16 {
            _ if bytes.starts_with(b"\x7fELF") && bytes.len() > 500_000 => bytes[middle] ^= 1,
            0 => bytes.truncate(middle),
            1 if middle > 0 => bytes[middle] ^= 1,
            _ => continue,
        }
        fs::write(path, bytes).unwrap();
    }
    build("mended", "2");

    let size = || files(&cache).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>();
    assert!(size() > 2 << 20);
    project.edit("include/value.hrl", "1", "2");
    assert_eq!(finish(command("bounded").env("ERLCAST_CACHE_LIMIT", "1"), b"").status, Some(0));
    assert!(size() <= 1 << 20);
    assert_eq!(finish(project.command("clean").env("ERLCAST_CACHE", &cache), b"").status, Some(0));
    assert_eq!(files(&cache), Vec::<PathBuf>::new());
}
