//! What the start script of a relx release does before it runs `erl`.

use erlcast_abi::launch::{Launch, RELEASE_FOLDER, fill};

use super::line::{Line, Word, read};
use super::{Life, Start, mix, refuse};
use crate::natives::io::files::{carried, overlay};
use crate::sys::{environment, files};

/// The commands that talk to a running service. Its entry module carries them out.
const REMOTE: [&str; 8] =
    ["remote_console", "remote", "remsh", "rpc", "eval", "ping", "pid", "stop"];

/// The script's other commands. To take one for a plain argument would start the service again.
const MISSING: &str = "daemon daemon_attach daemon_boot start attach restart reboot status escript \
    console_clean console_boot upgrade downgrade install uninstall unpack versions";

/// Whether a service is asked for its help or its version.
pub(super) fn asks_for_text(arguments: &[Word]) -> bool {
    arguments
        .first()
        .is_some_and(|first| matches!(&first[..], b"--help" | b"-h" | b"help" | b"--version"))
}

fn is_remote(arguments: &[Word]) -> bool {
    arguments.first().is_some_and(|first| is_remote_command(first))
}

pub(super) fn is_remote_command(word: &[u8]) -> bool {
    REMOTE.iter().any(|name| name.as_bytes() == word)
}

pub(super) fn refuse_command(word: &[u8]) -> ! {
    refuse(word, "this service has no such command. `--help` lists those that it has")
}

/// Whether the words after the command are its own, and it leaves the applications alone.
fn is_errand(arguments: &[Word]) -> bool {
    is_remote(arguments) || arguments.first().is_some_and(|first| first == mix::EVAL_HERE)
}

/// Adds the built-in configuration, and then the command line.
pub(super) fn add(line: &mut Line, launch: Launch<'_>, arguments: &[Word]) {
    if let Some(first) = arguments.first()
        && MISSING.split(' ').any(|name| name.as_bytes() == first)
    {
        refuse_command(first);
    }
    let path = environment::program_path().into_encoded_bytes();
    line.variables = vec![
        [b"REL_NAME".into(), launch.name.into()],
        [b"RELEASE_NAME".into(), launch.name.into()],
        [b"RELEASE_VSN".into(), launch.version.into()],
        [b"RELEASE_PROG".into(), path],
    ];
    if let Some(root) = overlay::mount() {
        line.variables.push([b"ROOTDIR".into(), root.as_os_str().as_encoded_bytes().into()]);
    }

    if !is_remote(arguments) {
        overlay::make_empty_folders();
        add_config(line);
    }
    if let Some(text) = file(line, "vm.args", b"VMARGS_PATH") {
        line.add_file(b"vm.args", &text);
    }
    if let Some(port) = variable(b"ERL_DIST_PORT") {
        if !line.words.iter().any(|word| word == b"-start_epmd") {
            line.add(&[b"-start_epmd".into(), b"false".into()]);
        }
        line.add(&[b"-erl_epmd_port".into(), port]);
    }
    if mix::is_release(launch) {
        mix::add_variables(line, launch);
    }
    if !is_errand(arguments) {
        // `erlcast build` spells it with two dashes, which `erl` would pass over.
        let spelled = |word: &Word| word[usize::from(word == b"--config")..].to_vec();
        let extra = arguments.iter().position(|word| word == b"-extra").unwrap_or(arguments.len());
        let mut words: Vec<_> = arguments[..extra].iter().map(spelled).collect();
        words.extend_from_slice(&arguments[extra..]);
        line.add(&words);
    }
}

/// Adds `-config` with the program's `sys.config`, if it has one.
pub(super) fn add_config(line: &mut Line) {
    // One on the disk stays there, so that the files that it names are found beside it.
    if let Some(path) = variable(b"RELX_CONFIG_PATH")
        && !exists(&[&path, &b".src"[..]].concat())
        && variable(b"RELX_REPLACE_OS_VARS").is_none()
    {
        return line.add(&[b"-config".into(), path]);
    }
    if let Some(text) = file(line, "sys.config", b"RELX_CONFIG_PATH") {
        let path = format!("{RELEASE_FOLDER}/sys.config").into_bytes();
        line.add(&[b"-config".into(), path.clone()]);
        carried::provide(path, text);
    }
}

/// The release's file `name`, or the one that the variable `replacement` names. If that has a
/// template, it is filled in, and in memory, so that no secret reaches the disk.
fn file(line: &Line, name: &str, replacement: &[u8]) -> Option<Vec<u8>> {
    let contents = |ending: &str| match variable(replacement) {
        Some(path) => {
            let path = [&path, ending.as_bytes()].concat();
            (ending.is_empty() || exists(&path)).then(|| read(&path))
        }
        None => carried::bytes(&format!("{RELEASE_FOLDER}/{name}{ending}")).map(Vec::from),
    };
    let template = match contents(".src") {
        Some(template) => template,
        None if variable(b"RELX_REPLACE_OS_VARS").is_some() => contents("")?,
        None => return contents(""),
    };
    Some(fill(&template, &|name| {
        let exported = line.variables.iter().find(|pair| pair[0] == name);
        exported.map(|pair| pair[1].clone()).or_else(|| variable(name)).unwrap_or_default()
    }))
}

pub(super) fn variable(name: &[u8]) -> Option<Word> {
    environment::inherited(name).filter(|value| !value.is_empty())
}

fn exists(path: &[u8]) -> bool {
    files::info(&files::path(path.to_vec()), true).is_ok()
}

/// Changes a service's start as its first argument asks.
pub(super) fn obey_command(start: &mut Start) {
    if start.arguments.first().is_some_and(|first| first == b"console") {
        start.actions.push(vec![b"shell".into()]);
    }
    if !is_errand(&start.arguments) {
        return;
    }
    let keeps_config = !is_remote(&start.arguments);
    // This node is a client of the one that the flags describe, and shares only how it connects.
    start.life = Life::Program;
    start.actions.clear();
    for flag in &mut start.flags {
        if matches!(&flag[0][..], b"name" | b"sname") || (flag[0] == b"config" && !keeps_config) {
            flag[0] = [b"service_", &flag[0][..]].concat();
        }
    }
}
