//! What the start script of Mix's release does otherwise than that of relx.

use erlcast_abi::launch::Launch;

use super::line::{Line, Word};
use super::refuse;
use super::release::{is_remote_command, refuse_command, variable};

/// The command that `eval` becomes when it is given Elixir, and so needs no running service.
pub(super) const EVAL_HERE: &[u8] = b"eval_here";

pub(super) fn is_release(launch: Launch<'_>) -> bool {
    launch.arguments == "-mix_release"
}

/// Gives the command the name by which the rest of the runtime and the entry module know it.
pub(super) fn rename_command(arguments: &mut [Word]) {
    let Some((command, rest)) = arguments.split_first_mut() else { return };
    // No expression of Elixir's ends in a full stop.
    let is_erlang = rest.last().is_some_and(|text| text.trim_ascii_end().ends_with(b"."));
    let name: &[u8] = match &command[..] {
        b"start" => b"foreground",
        b"console" => b"start_iex",
        b"version" => b"--version",
        b"eval" if rest.is_empty() => refuse(command, "it needs an expression"),
        b"eval" if !is_erlang => EVAL_HERE,
        b"start_iex" | b"foreground" | b"help" | [b'-' | b'+', ..] => return,
        other if is_remote_command(other) => return,
        _ => refuse_command(command),
    };
    *command = name.into();
}

/// Adds the flags that the script's variables stand for. Mix's release is a node even without them,
/// but it has a secret cookie of its own, which a program that is handed around cannot have.
pub(super) fn add_variables(line: &mut Line, launch: Launch<'_>) {
    line.add_variable("ELIXIR_ERL_OPTIONS");
    if let Some(cookie) = variable(b"RELEASE_COOKIE") {
        line.add(&[b"-setcookie".into(), cookie]);
    }
    let name = variable(b"RELEASE_NODE");
    let flag: &[u8] = match variable(b"RELEASE_DISTRIBUTION").as_deref() {
        None if name.is_none() => return,
        Some(b"none") => return,
        None | Some(b"sname") => b"-sname",
        Some(b"name") => b"-name",
        Some(other) => refuse(other, "RELEASE_DISTRIBUTION must be `sname`, `name` or `none`"),
    };
    line.add(&[flag.into(), name.unwrap_or_else(|| launch.name.into())]);
}
