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
    Hidden(&'static [&'static str]),
    /// These modules run once or seldom, so no atom makes them native in an open program.
    Rare(&'static [&'static str]),
    /// This module is a callback only of programs that also have one of these options.
    Optional(&'static str, &'static [&'static str]),
    /// These modules are callbacks only of programs whose own code has this option.
    Requested(&'static [&'static str], &'static str),
    /// The atoms in these functions are never called.
    Inert(&'static [&'static str]),
    /// The atoms in these functions are seldom called, which an open program leaves to bytecode.
    Unlikely(&'static [&'static str]),
    /// The first send their work to a server, which runs the others.
    Delegates(&'static [&'static str], &'static [&'static str]),
    /// In a closed program, reaching any of the first keeps the others.
    Implies(&'static [&'static str], &'static [&'static str]),
    /// In a closed program, a call to any of the first from the user's code keeps the others.
    UserImplies(&'static [&'static str], &'static [&'static str]),
    /// These modules of kernel and stdlib call into these applications.
    Needs(&'static [&'static str], &'static [&'static str]),
}

const HINTS: &[Hint] = &[
    Hint::Rare(&["kernel*", "application_*", "code_server", "erl_signal_handler", "file_server"]),
    Hint::Rare(&["global*", "inet_db", "logger_server", "logger_sup", "logger_proxy", "rpc"]),
    Hint::Rare(&["erl_erts_errors", "erl_stdlib_errors", "erl_kernel_errors"]),
    Hint::Rare(&["logger_simple_h", "logger_handler_watcher", "error_logger*"]),
    // Large ASN.1 modules that `public_key` names, and that no handshake needs.
    Hint::Rare(&["CryptographicMessage*", "EnrollmentMessage*", "OCSP-*", "PKCS-10", "PKIXC*"]),
    Hint::Callback(&["inet_tcp", "inet_udp", "inet6_tcp", "inet6_udp"]),
    Hint::Callback(&["local_tcp", "local_udp"]),
    Hint::Callback(&["logger_std_h", "logger_h_common", "logger_formatter"]),
    Hint::Callback(&["application_master", "application_starter"]),
    Hint::Callback(&["erl_erts_errors", "erl_stdlib_errors", "erl_kernel_errors"]),
    Hint::Callback(&["logger_simple_h", "error_logger_tty_h", "error_logger_file_h"]),
    Hint::Optional("raw_file_io_compressed", &["compressed", "compressed_one", "zstd"]),
    Hint::Optional("raw_file_io_delayed", &["delayed_write"]),
    Hint::Requested(&["gen_tcp_socket", "gen_udp_socket"], "inet_backend"),
    Hint::Callback(&["raw_file_io*", "prim_file", "dets_v9"]),
    Hint::Reserved(&["io", "gen_tcp_socket", "gen_udp_socket", "socket", "trace"]),
    Hint::Reserved(&["ssl", "ssh", "ftp", "snmp"]),
    // A common word such as `start`, `file` or the module's own name leads to all of each of these.
    Hint::Hidden(&["compile", "make", "cover", "dbg", "zip", "peer", "slave", "pool", "heart"]),
    Hint::Hidden(&["sasl", "user_drv", "group", "shell", "c", "i", "int", "debugger"]),
    Hint::Hidden(&["ct", "et", "gl", "wx", "observer", "tags", "scheduler", "instrument"]),
    // The names of processes that the runtime's own modules stand in for.
    Hint::Hidden(&["standard_error", "erl_prim_loader", "user_sup", "prim_tty"]),
    Hint::Hidden(&["net_kernel", "auth", "dist_ac", "erl_boot_server", "erl_compile_server"]),
    Hint::Inert(&["otp_internal", "erl_internal", "proc_lib:trans_init/3"]),
    Hint::Inert(&["erlcast_kernel:read_ahead/0"]),
    Hint::Inert(&["erlcast_boot", "erlcast_files", "init", "ssl_crl_cache:http_lookup/4"]),
    Hint::Delegates(&["file:call/2"], &["file_server:handle_call/3", "gen:reply/2"]),
    Hint::Delegates(&["logger_backend:log_allowed/3"], HANDLERS),
    // For each record, `ssl` asks logger, which is otherwise rare, whether to log it.
    Hint::Delegates(
        &["ssl_logger:debug/4"],
        &["logger:compare_levels/2", "logger_config:level_to_int/1"],
    ),
    Hint::Callback(&["Elixir.Calendar.ISO", "Elixir.Logger.Formatter", "Elixir.Task.Supervised"]),
    Hint::Callback(&["Elixir.Agent.Server", "Elixir.Supervisor.Default", "Elixir.Registry*"]),
    Hint::Rare(&["Elixir.Kernel", "Elixir.Macro", "Elixir.Logger.App", "Elixir.Logger.Translator"]),
    // Its tables of Unicode are four megabytes as native code.
    Hint::Rare(&["Elixir.String.Tokenizer"]),
    Hint::Delegates(&["rpc:call/4", "rpc:call/5"], &["erpc:call/5"]),
    Hint::Delegates(&["rpc:cast/4"], &["erpc:cast/4"]),
    Hint::Delegates(&["net_kernel:start/2", "erpc:call/5", "erpc:cast/4"], CALLED_BY_NODES),
    Hint::Delegates(&["erl_eval:expr/6"], OPERATORS),
    Hint::Unlikely(&["io:io_request/2", "erl_features"]),
    Hint::Delegates(&["io:write/1", "io:write/2"], &["io_lib:write/1"]),
    Hint::Delegates(&["io:fread/2", "io:fread/3"], &["io_lib:fread/3"]),
    Hint::Needs(&["c", "shell", "shell_default", "escript", "erl_eval", "qlc"], &["compiler"]),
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
    Hint::Implies(
        &["inets_app:start/2"],
        &["inets:start/2", "httpc:request/5", "httpc:set_options/2"],
    ),
    Hint::Implies(&["ssh_acceptor"], &["gen_tcp:accept/2"]),
    Hint::Implies(&["ssh_cli:start_exec_shell/3"], &["group"]),
    Hint::Implies(&["erlcast_kernel:start/0"], KERNEL),
];

/// What starting kernel calls by a name that it is given, or that it reads from its `.app` file.
const KERNEL: &[&str] = &[
    "kernel",
    "erlcast_files",
    "file_server",
    "gen:reply/2",
    "gen_server:enter_loop/4",
    "standard_error:start_link/0",
    "user_sup:start/0",
];

/// What runs for each event that one of OTP's handlers is given. A process that enters a loop as
/// bytecode stays in that, so the loop's entries are among them.
const HANDLERS: &[&str] = &[
    "logger_olp",
    "logger_h_common",
    "logger_std_h",
    "error_logger:get_format_depth/0",
    "gen_server:enter_loop/3",
    "gen_server:enter_loop/4",
    "gen_server:reply/2",
];

/// What the evaluator applies most.
const OPERATORS: &[&str] = &[
    "erlang:+/2",
    "erlang:-/2",
    "erlang:*/2",
    "erlang:div/2",
    "erlang:rem/2",
    "erlang:</2",
    "erlang:>/2",
    "erlang:=</2",
    "erlang:>=/2",
    "erlang:==/2",
    "erlang:=:=/2",
    "erlang:=/=/2",
];

/// Where the processes start that `erpc` spawns on another node.
const CALLED_BY_NODES: &[&str] =
    &["erpc:execute_call/3", "erpc:execute_call/4", "erpc:execute_cast/3"];

/// What an evaluated expression most likely calls.
const EVALUATED: &[&str] = &["lists", "maps", "math", "string", "binary", "proplists"];

const NORMAL_FORMS: &[&str] =
    &["unicode_util:nfc/1", "unicode_util:nfd/1", "unicode_util:nfkc/1", "unicode_util:nfkd/1"];

/// The function for each class of exception.
const RAISERS: &[&str] = &["erlang:error/1", "erlang:exit/1", "erlang:throw/1"];

/// The applications that every program has started. The other hints are made for them.
pub(super) const CORE: [&str; 3] = ["erts", "kernel", "stdlib"];

/// Those of Elixir's, whose atoms are as seldom meant as modules to call as stdlib's are.
pub(super) const ELIXIR_CORE: [&str; 2] = ["elixir", "logger"];

/// The applications whose code in C the runtime replaces. Their files on the disk cannot be loaded.
pub(super) const WITH_NATIVES: [&str; 2] = ["crypto", "asn1"];

/// How atoms lead to a module of OTP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Ordinary,
    Callback,
    Reserved,
    Hidden,
    Rare,
}

pub(super) fn access(module: &str, is_closed: bool) -> Access {
    let found = HINTS.iter().find_map(|hint| {
        let (patterns, access) = match hint {
            Hint::Callback(patterns) => (patterns, Access::Callback),
            Hint::Reserved(patterns) => (patterns, Access::Reserved),
            Hint::Hidden(patterns) => (patterns, Access::Hidden),
            Hint::Rare(patterns) if !is_closed => (patterns, Access::Rare),
            Hint::Optional(name, _) if *name == module => return Some(Access::Hidden),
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
    matches!(function.function.as_str(), "module_info" | "behaviour_info" | "__info__")
        || function.function.starts_with("MACRO-")
        || INERT.iter().any(|inert| inert.covers(function))
}

/// Whether the atoms of `function` are not worth following in an open program.
pub(super) fn is_unlikely(function: &Mfa) -> bool {
    let is_of_module = |text: &&&str| text.split(':').next() == Some(&function.module);
    let rows =
        HINTS.iter().filter_map(|it| if let Hint::Unlikely(row) = it { Some(*row) } else { None });
    rows.flatten().filter(is_of_module).any(|text| parse(text).covers(function))
}

/// What a call of `function` keeps.
pub(super) fn implied(
    function: &Mfa,
    by_user: bool,
    is_closed: bool,
) -> impl Iterator<Item = &'static Keep> {
    struct Row {
        hint: &'static Hint,
        causes: Vec<Keep>,
        kept: Vec<Keep>,
    }
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
        let row = |hint: &'static Hint| match hint {
            Hint::Delegates(causes, kept)
            | Hint::Implies(causes, kept)
            | Hint::UserImplies(causes, kept) => Some(Row {
                hint,
                causes: causes.iter().map(parse).collect(),
                kept: kept.iter().map(parse).collect(),
            }),
            _ => None,
        };
        HINTS.iter().filter_map(row).collect()
    });
    let rows = ROWS.iter().filter(move |row| match row.hint {
        Hint::Implies(..) => is_closed,
        Hint::UserImplies(..) => is_closed && by_user,
        _ => true,
    });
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

/// The modules that are open in a program whose own code has the atoms that `is_named`.
pub(super) fn requested(is_named: impl Fn(&str) -> bool) -> Vec<Atom> {
    let requested = HINTS.iter().filter_map(|hint| match *hint {
        Hint::Requested(modules, option) if is_named(option) => Some(modules),
        _ => None,
    });
    requested.flatten().copied().map(Atom::from).collect()
}

/// The applications that `module` calls into, though its own does not depend on them.
pub(super) fn applications_needed_by(module: &str) -> impl Iterator<Item = Atom> {
    let needed = HINTS.iter().filter_map(move |hint| match *hint {
        Hint::Needs(modules, applications) if modules.contains(&module) => Some(applications),
        _ => None,
    });
    needed.flatten().copied().map(Atom::from)
}

/// Whether one of OTP's applications reads its `include` folder while it runs.
pub(super) fn reads_own_headers(application: &str) -> bool {
    application == "parsetools"
}

fn parse(text: &&str) -> Keep {
    text.parse().expect("the hints are well formed")
}
