//! What [reachability](super::reach) cannot see in OTP's code.

use std::sync::LazyLock;

use erlcast_term::Mfa;

use crate::Keep;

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
    /// The atoms in these functions are never called.
    Inert(&'static [&'static str]),
    /// Reaching the first keeps the others.
    Implies(&'static str, &'static [&'static str]),
    /// A call to the first from the user's code keeps the others.
    UserImplies(&'static str, &'static [&'static str]),
}

const HINTS: &[Hint] = &[
    Hint::Callback(&["inet_db", "inet_tcp", "inet_udp", "inet6_tcp", "inet6_udp"]),
    Hint::Callback(&["local_tcp", "local_udp"]),
    Hint::Callback(&["logger_std_h", "logger_h_common", "logger_formatter"]),
    Hint::Callback(&["application_master", "application_starter"]),
    Hint::Callback(&["erl_erts_errors", "erl_stdlib_errors", "erl_kernel_errors"]),
    Hint::Callback(&["raw_file_io*"]),
    Hint::Reserved(&["io", "gen_tcp_socket", "gen_udp_socket", "socket", "trace"]),
    Hint::Reserved(&["ssl", "ssh", "ftp"]),
    // A common word such as `start`, `file` or the module's own name leads to all of each of these.
    Hint::Closed(&["compile", "make", "cover", "dbg", "zip", "peer", "slave", "pool"]),
    Hint::Closed(&["kernel", "sasl", "user_drv", "group", "shell", "c", "i", "int", "debugger"]),
    Hint::Closed(&["ct", "et", "gl", "wx", "observer", "tags"]),
    // The names of processes that the runtime's own modules stand in for.
    Hint::Closed(&["standard_error", "erl_prim_loader", "user_sup", "prim_tty"]),
    Hint::Inert(&["otp_internal", "erl_internal", "proc_lib:trans_init/3"]),
    // An evaluated expression can call any operator or built-in function.
    Hint::Implies("erl_eval:expr/6", &["erlang"]),
    Hint::UserImplies("erl_eval", &["lists", "maps", "math", "string", "binary", "proplists"]),
];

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
    static ROWS: LazyLock<Vec<(Keep, bool, Vec<Keep>)>> = LazyLock::new(|| {
        let row = |hint: &Hint| match hint {
            Hint::Implies(cause, kept) | Hint::UserImplies(cause, kept) => {
                let needs_user = matches!(hint, Hint::UserImplies(..));
                Some((parse(cause), needs_user, kept.iter().map(parse).collect()))
            }
            _ => None,
        };
        HINTS.iter().filter_map(row).collect()
    });
    let rows = ROWS.iter().filter(move |row| row.0.covers(function) && (by_user || !row.1));
    rows.flat_map(|row| &row.2)
}

fn parse(text: &&str) -> Keep {
    text.parse().expect("the hints are well formed")
}
