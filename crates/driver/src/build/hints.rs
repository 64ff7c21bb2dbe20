//! What [reachability](super::reach) cannot see in OTP's code.

use std::sync::LazyLock;

use erlcast_db::Keep;
use erlcast_term::{Atom, Mfa};

/// A fact about some of OTP. A module's name may end in `*`, and functions are written as for
/// `--keep`.
enum Hint {
    /// These modules are open once any code names them, because they are picked in one place and
    /// called in another.
    Callback(&'static [&'static str]),
    /// These modules have names that are common words, and bring much with them. Only names in the
    /// user's code count for them.
    Reserved(&'static [&'static str]),
    /// No atom leads to these modules.
    Closed(&'static [&'static str]),
    /// This module is a callback only of programs that also have one of these options.
    Optional(&'static str, &'static [&'static str]),
    /// The atoms in these functions are never called.
    Inert(&'static [&'static str]),
    /// Reaching any of the first keeps the others.
    Implies(&'static [&'static str], &'static [&'static str]),
    /// A call to any of the first from the user's code keeps the others.
    UserImplies(&'static [&'static str], &'static [&'static str]),
    /// If the user's code has the name of one of these processes, this function of
    /// `erlcast_kernel` starts it before `main`.
    Service(&'static [&'static str], &'static str),
    /// This application reads the files in this folder of its own.
    Reads(&'static str, &'static str),
}

const HINTS: &[Hint] = &[
    Hint::Callback(&["inet_tcp", "inet_udp", "inet6_tcp", "inet6_udp"]),
    Hint::Callback(&["local_tcp", "local_udp"]),
    Hint::Callback(&["logger_std_h", "logger_h_common", "logger_formatter"]),
    Hint::Callback(&["application_master", "application_starter"]),
    Hint::Callback(&["erl_erts_errors", "erl_stdlib_errors", "erl_kernel_errors"]),
    Hint::Callback(&["logger_simple_h", "error_logger_tty_h", "error_logger_file_h"]),
    Hint::Optional("raw_file_io_compressed", &["compressed", "compressed_one", "zstd"]),
    Hint::Optional("raw_file_io_delayed", &["delayed_write"]),
    Hint::Callback(&["raw_file_io*", "prim_file", "dets_v9"]),
    Hint::Reserved(&["io", "gen_tcp_socket", "gen_udp_socket", "socket", "trace"]),
    Hint::Reserved(&["ssl", "ssh", "ftp", "snmp"]),
    // A common word such as `start`, `file` or the module's own name leads to all of each of these.
    Hint::Closed(&["compile", "make", "cover", "dbg", "zip", "peer", "slave", "pool", "heart"]),
    Hint::Closed(&["kernel", "sasl", "user_drv", "group", "shell", "c", "i", "int", "debugger"]),
    Hint::Closed(&["ct", "et", "gl", "wx", "observer", "tags", "scheduler", "instrument"]),
    // The names of processes that the runtime's own modules stand in for.
    Hint::Closed(&["standard_error", "erl_prim_loader", "user_sup", "prim_tty"]),
    Hint::Closed(&["code_server", "net_kernel", "auth", "dist_ac", "global_group"]),
    Hint::Inert(&["otp_internal", "erl_internal", "proc_lib:trans_init/3"]),
    Hint::Inert(&["erlcast_boot", "erlcast_qlc"]),
    Hint::Implies(&["qlc_pt"], &["qlc_pt:transform_from_evaluator/2"]),
    // An evaluated expression can call any operator or built-in function.
    Hint::Implies(&["erl_eval:expr/6"], &["erlang"]),
    Hint::UserImplies(&["erl_eval", "file:eval/1", "file:eval/2"], EVALUATED),
    Hint::UserImplies(&["file:path_eval/2", "file:path_eval/3", "file:script/1"], EVALUATED),
    Hint::UserImplies(&["file:script/2", "file:path_script/2", "file:path_script/3"], EVALUATED),
    // OTP's compiler folds constants by calling the pure functions of these.
    Hint::Implies(&["erl_bifs"], &["erlang", "lists", "maps", "math", "binary"]),
    // The natives name these modules in their errors.
    Hint::Implies(
        &["erl_error:get_extended_error/2"],
        &[
            "erl_erts_errors:format_error/2",
            "erl_erts_errors:format_bs_fail/2",
            "erl_stdlib_errors:format_error/2",
            "erl_kernel_errors:format_error/2",
        ],
    ),
    // These call a function whose name they are given.
    Hint::Implies(&["string:equal/4"], NORMAL_FORMS),
    Hint::Implies(&["erl_tar:add/4"], &["file:read_file_info/2", "file:read_link_info/2"]),
    Hint::Implies(&["gen_server:terminate/9", "gen_statem:terminate/7"], RAISERS),
    Hint::Implies(&["erpc:collection_result/6"], RAISERS),
    Hint::Implies(&["file_io_server:start/3"], &["erlang:spawn/1"]),
    Hint::Service(&["application_controller", "ac_tab"], "start_application_controller"),
    Hint::Service(&["logger", "logger_sup", "logger_proxy"], "start_logger"),
    Hint::Service(&["logger_std_h_default", "logger_handler_watcher"], "start_logger"),
    Hint::Service(&["kernel_sup", "kernel_safe_sup"], "start_supervisors"),
    Hint::Service(&["erl_signal_server"], "start_signal_server"),
    Hint::Service(&["global_name_server"], "start_global"),
    Hint::Service(&["file_server_2"], "start_file_server"),
    Hint::Service(&["code_server"], "start_code_server"),
    Hint::Service(&["rex"], "start_rex"),
    Hint::Reads("parsetools", "include"),
];

/// What an evaluated expression most likely calls.
const EVALUATED: &[&str] = &["lists", "maps", "math", "string", "binary", "proplists"];

const NORMAL_FORMS: &[&str] =
    &["unicode_util:nfc/1", "unicode_util:nfd/1", "unicode_util:nfkc/1", "unicode_util:nfkd/1"];

/// The function for each class of exception.
const RAISERS: &[&str] = &["erlang:error/1", "erlang:exit/1", "erlang:throw/1"];

/// The applications that every program has started. The other hints are made for them.
pub(super) const CORE: [&str; 3] = ["erts", "kernel", "stdlib"];

/// How atoms lead to a module of OTP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Ordinary,
    Callback,
    Reserved,
    Closed,
}

pub(super) fn access(module: &str) -> Access {
    let found = HINTS.iter().find_map(|hint| {
        let (patterns, access) = match hint {
            Hint::Callback(patterns) => (patterns, Access::Callback),
            Hint::Reserved(patterns) => (patterns, Access::Reserved),
            Hint::Closed(patterns) => (patterns, Access::Closed),
            Hint::Optional(name, _) if *name == module => return Some(Access::Closed),
            _ => return None,
        };
        let matches =
            |it: &&str| it.strip_suffix('*').map_or(*it == module, |it| module.starts_with(it));
        patterns.iter().any(matches).then_some(access)
    });
    found.unwrap_or(Access::Ordinary)
}

/// Whether the atoms of `function` are to be ignored.
pub(super) fn is_inert(function: &Mfa) -> bool {
    static INERT: LazyLock<Vec<Keep>> = LazyLock::new(|| {
        let rows =
            HINTS.iter().filter_map(|it| if let Hint::Inert(row) = it { Some(*row) } else { None });
        rows.flatten().map(parse).collect()
    });
    matches!(function.function.as_str(), "module_info" | "behaviour_info")
        || INERT.iter().any(|inert| inert.covers(function))
}

/// What a call of `function` keeps.
pub(super) fn implied(function: &Mfa, by_user: bool) -> impl Iterator<Item = &'static Keep> {
    struct Row {
        causes: Vec<Keep>,
        needs_user: bool,
        kept: Vec<Keep>,
    }
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
        let row = |hint: &Hint| match hint {
            Hint::Implies(causes, kept) | Hint::UserImplies(causes, kept) => Some(Row {
                causes: causes.iter().map(parse).collect(),
                needs_user: matches!(hint, Hint::UserImplies(..)),
                kept: kept.iter().map(parse).collect(),
            }),
            _ => None,
        };
        HINTS.iter().filter_map(row).collect()
    });
    let rows = ROWS.iter().filter(move |row| by_user || !row.needs_user);
    rows.filter(|row| row.causes.iter().any(|it| it.covers(function))).flat_map(|row| &row.kept)
}

/// The optional modules that are open in a program that has the atoms that `is_named`.
pub(super) fn chosen(is_named: impl Fn(&str) -> bool) -> Vec<Atom> {
    let chosen = |hint: &Hint| match *hint {
        Hint::Optional(module, options) if is_named(module) => {
            options.iter().any(|it| is_named(it)).then(|| module.into())
        }
        _ => None,
    };
    HINTS.iter().filter_map(chosen).collect()
}

/// The function that starts the process of kernel's that is registered as `name`.
pub(super) fn starter(name: &str) -> Option<Mfa> {
    HINTS.iter().find_map(|hint| match *hint {
        Hint::Service(names, function) if names.contains(&name) => {
            Some(Mfa::new("erlcast_kernel", function, 0))
        }
        _ => None,
    })
}

/// The folder of its own that one of OTP's applications reads while it runs.
pub(super) fn folder_read_by(application: &str) -> Option<&'static str> {
    HINTS.iter().find_map(|hint| match *hint {
        Hint::Reads(name, folder) if name == application => Some(folder),
        _ => None,
    })
}

fn parse(text: &&str) -> Keep {
    text.parse().expect("the hints are well formed")
}
