//! How fast the compiler is.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::measure::{best, once};
use super::{Bench, entries};
use crate::shell::{Result, cargo, run, workspace};

/// The sizes of the generated projects.
const MODULES: [usize; 2] = [100, 1000];
/// Each takes ten lines.
const FUNCTIONS: usize = 50;

/// What a new version of a module has changed in one function.
#[derive(Clone, Copy)]
enum Edit {
    Constant,
    /// The atom is new to the program.
    Atom,
}

/// One of `count` modules of a generated project.
fn module(number: usize, count: usize, edit: Edit, version: usize) -> String {
    let mut text = format!("-module(m{number}).\n-export([main/1]).\n");
    for at in 0..FUNCTIONS {
        let (constant, key) = match edit {
            Edit::Constant if at == FUNCTIONS / 2 => (at + version, "key".to_owned()),
            Edit::Atom if at == FUNCTIONS / 2 => (at, format!("key{version}")),
            _ => (at, "key".to_owned()),
        };
        let next = match (at + 1 < FUNCTIONS, number + 1 < count) {
            (true, _) => format!("f{}", at + 1),
            (false, true) => format!("m{}:main", number + 1),
            (false, false) => "length".to_owned(),
        };
        let name = if at == 0 { "main".to_owned() } else { format!("f{at}") };
        let _ = write!(
            text,
            "{name}([{{Key, Value}} | Rest]) when is_integer(Value) ->
    case Value rem 3 of
        0 -> {{Key, {next}(Rest)}};
        1 -> #{{{key} => Key, rest => {name}(Rest)}};
        _ -> <<Value:16, {constant}:32>>
    end;
{name}([Other | Rest]) ->
    [Other | {name}(Rest)];
{name}([]) ->
    [].
"
        );
    }
    text
}

pub(super) fn write(path: &Path, text: String) -> Result {
    fs::write(path, text).map_err(|it| format!("{}: {it}", path.display()))
}

/// A cache that nothing has used.
pub(super) fn empty_cache(bench: &Bench) -> PathBuf {
    let cache = bench.folder.join("cache");
    let _ = fs::remove_dir_all(&cache);
    cache
}

pub(super) fn builds(bench: &Bench) -> Result {
    let cache = empty_cache(bench);
    let row = |what: &str, seconds: f64| println!("| {what} | {seconds:.2} | |");
    println!("| Build | s | `erlc` on one module, s |\n|---|--:|--:|");
    let hello = [workspace().join("examples/hello.erl")];
    row("Hello world, empty cache", once(&mut build(bench, &cache, &hello))?.seconds);
    row("Hello world, nothing changed", best(5, [build(bench, &cache, &hello)])?[0].seconds);

    // The larger project finds the smaller one's code in the cache.
    for count in MODULES {
        let sources: Vec<_> =
            (0..count).map(|at| bench.folder.join(format!("m{at}.erl"))).collect();
        for (at, source) in sources.iter().enumerate() {
            write(source, module(at, count, Edit::Constant, 0))?;
        }
        let first = once(&mut build(bench, &cache, &sources))?.seconds;
        row(&format!("{count} modules of 500 lines, for the first time"), first);
        rebuilds(bench, &cache, &sources)?;
    }
    Ok(())
}

fn build(bench: &Bench, cache: &Path, sources: &[PathBuf]) -> Command {
    let mut build = bench.erlcast("build");
    build.args(sources).env("ERLCAST_CACHE", cache);
    build
}

/// Rebuilds take turns with `erlc`, so that both meet the same noise.
fn rebuilds(bench: &Bench, cache: &Path, sources: &[PathBuf]) -> Result {
    let (count, mut version) = (sources.len(), 0);
    let mut beside_erlc = |what: &str, edit: Option<Edit>, rebuild: &mut dyn FnMut() -> Result| {
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..9 {
            theirs = theirs.min(once(&mut bench.erlc(&sources[0]))?.seconds);
            std::thread::sleep(Duration::from_millis(100));
            let start = Instant::now();
            if let Some(edit) = edit {
                version += 1;
                write(&sources[count / 2], module(count / 2, count, edit, version))?;
            }
            rebuild()?;
            ours = ours.min(start.elapsed().as_secs_f64());
        }
        println!("| {what} | {ours:.3} | {theirs:.2} |");
        Result::Ok(())
    };
    let mut rebuild = || run(&mut build(bench, cache, sources));
    beside_erlc("Nothing changed", None, &mut rebuild)?;
    beside_erlc("One function given a new atom", Some(Edit::Atom), &mut rebuild)?;
    beside_erlc("One function edited", Some(Edit::Constant), &mut rebuild)?;

    let mut watcher = build(bench, cache, sources);
    let watcher = watcher.args(["--watch", "--timings"]).stderr(Stdio::piped()).spawn();
    let mut watcher = watcher.map_err(|it| it.to_string())?;
    let mut lines = BufReader::new(watcher.stderr.take().expect("it is piped")).lines();
    let mut built = || {
        let total = lines.by_ref().map_while(|it| it.ok()).find(|it| it.starts_with("total"));
        total.map(drop).ok_or("`--watch` has ended".to_owned())
    };
    let result = built()
        .and_then(|()| beside_erlc("The same, with `--watch`", Some(Edit::Constant), &mut built));
    let _ = watcher.kill().and_then(|()| watcher.wait());
    result
}

/// The folder of one of OTP's applications.
fn application(bench: &Bench, name: &str) -> Result<PathBuf> {
    Ok(once(&mut bench.erl(&format!("io:put_chars(code:lib_dir({name}))")))?.output.into())
}

pub(super) fn check(bench: &Bench) -> Result {
    let (stdlib, kernel) = (application(bench, "stdlib")?, application(bench, "kernel")?);
    let folders = [stdlib.join("include"), kernel.join("include"), kernel.join("src")];
    let sources = entries(&stdlib.join("src"), Some("erl"));
    let lint = format!(
        "{{T, _}} = timer:tc(fun() -> [begin {{ok, Forms}} = epp:parse_file(F, {folders:?}, []), \
         erl_lint:module(Forms, F) end || F <- {sources:?}] end), io:write(T / 1.0e6)"
    );
    let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..9 {
        let mut check = bench.erlcast("check");
        check.args(&sources).env("ERLCAST_CACHE", empty_cache(bench)).stderr(Stdio::null());
        check.args(folders.iter().flat_map(|folder| [Path::new("-I"), folder]));
        ours = ours.min(once(&mut check)?.seconds);
        let seconds = once(&mut bench.erl(&lint))?.output.parse::<f64>();
        theirs = theirs.min(seconds.map_err(|it| it.to_string())?);
    }
    println!(
        "`erlcast check` takes {ours:.2} s over stdlib, and `epp` with `erl_lint` {theirs:.2} s: \
         {:.1} times as long.",
        theirs / ours
    );
    Ok(())
}

pub(super) fn editor(bench: &Bench) -> Result {
    let example = ["--quiet", "--release", "--package", "erlcast-ide", "--example", "latency"];
    run(cargo("run").args(example).env("ERLCAST_OTP", &bench.otp))
}
