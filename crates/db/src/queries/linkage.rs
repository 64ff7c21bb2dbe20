//! How one module's native code calls another's.
//!
//! A call by name is a direct transfer, which may be inlined, or goes through the export's cell,
//! which leads to native code or bytecode. In an open program the choice costs only speed and size.
//! It depends on the two modules and not on what else is reached, so programs share their objects.

use erlcast_abi::natives;
use erlcast_term::{Atom, Mfa};

use super::FunctionId;
use super::code_loading::replaceable;
use super::files::{Kind, kind};
use super::modules::{ModuleId, Origin, export, source};
use super::outlines::outline;
use crate::{Db, Replaceable};

/// The applications that OTP does not let a program replace unasked.
const STICKY: [&str; 3] = ["kernel", "stdlib", "compiler"];
const CORE: [&str; 3] = ["erts", "kernel", "stdlib"];

/// Tools, which are large and spend their time in other code: applications, and modules of others.
const TOOLS: &[&str] = &[
    "common_test",
    "debugger",
    "et",
    "eunit",
    "observer",
    "reltool",
    "runtime_tools",
    "sasl",
    "tools",
    "wx",
    "c",
    "code",
    "code_server",
    "shell",
    "shell_default",
    "error_handler",
    "erts_code_purger",
];

/// Elixir's tools, and the starts of the names of its compiler's modules. A macro of the user's calls
/// those, though it has done its work by now.
const ELIXIR_TOOLS: &[&str] = &["eex", "ex_unit", "iex", "mix"];
const ELIXIR_COMPILER: &[&str] = &[
    "elixir",
    "iex",
    "Elixir.Code",
    "Elixir.Config",
    "Elixir.Kernel.CLI",
    "Elixir.Kernel.ErrorHandler",
    "Elixir.Kernel.LexicalTracker",
    "Elixir.Kernel.Parallel",
    "Elixir.Kernel.Typespec",
    "Elixir.Macro.Env",
    "Elixir.Module",
];

/// The one among those that `inspect` calls, for each atom and each character.
const ELIXIR_ESCAPES: &str = "Elixir.Code.Identifier";

/// What Elixir's library calls only to describe a mistake.
const ELIXIR_RARE: &[(&str, &str)] = &[
    ("Elixir.Application", "format_error"),
    ("Elixir.Exception", ""),
    ("Elixir.IO", "warn"),
    ("Elixir.Inspect.Error", ""),
    ("Elixir.Kernel", "inspect"),
    ("Elixir.Macro", "to_string"),
];

/// The modules of kernel and stdlib that the rest of OTP calls only on its rare paths.
const RARE: &[&str] = &[
    "application",
    "argparse",
    "erl_error",
    "erl_pp",
    "erpc",
    "error_logger",
    "global",
    "inet_res",
    "logger",
    "net_kernel",
    "rpc",
    "sys",
];

/// The starts of the names of OTP's modules, and of what they call only under a setting that is
/// seldom made.
const RARE_SETTINGS: &[(&str, &str)] =
    &[("httpc_", "dets"), ("mod_", "dets"), ("mod_", "disk_log")];

/// Callers and the starts of callees' names that even a closed program does not follow. What these
/// callers need of them is kept only if something else shows that it can be asked for.
const CUT: &[(&str, &str)] = &[
    ("erlcast_boot", "erlcast_kernel"),
    ("erlcast_boot", "erlcast_actions"),
    ("erlcast_files", ""),
    ("erlcast_stdio", "io_ansi"),
    // To evaluate a query takes all of OTP's compiler.
    ("qlc", "qlc_pt"),
    // To fetch a revocation list takes all of inets.
    ("ssl_crl_cache", "httpc"),
    ("ssl_crl_cache", "inets"),
];

/// How a call by name reaches another module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// By a direct transfer.
    Direct,
    /// Through the cell, and the callee is worth compiling if the caller is.
    Warm,
    /// Through the cell, and the callee is worth compiling if the program also uses its application.
    Optional,
    /// Through the cell, and the callee is native only for some other reason.
    Cold,
}

/// How code in the module `caller` reaches `callee`.
pub fn edge(db: &dyn Db, caller: &Atom, callee: &Mfa) -> Edge {
    let is_cut = |&(from, to): &(&str, &str)| caller == from && callee.module.starts_with(to);
    if is_built_in(callee) {
        return Edge::Direct;
    }
    if CUT.iter().any(is_cut) {
        return Edge::Cold;
    }
    if db.project().world(db).is_closed {
        return Edge::Direct;
    }

    let module = ModuleId::new(db, &callee.module);
    let unit = export(db, FunctionId::new(db, callee));
    let is_override = unit.as_ref().is_some_and(|unit| unit.module != callee.module);
    let from = origin(db, ModuleId::new(db, caller));
    if is_override || origin(db, module) == Some(Origin::Shipped) {
        Edge::Direct
    } else if stays_bytecode(db, module) || is_rare(db, caller, callee) {
        Edge::Cold
    } else if is_optional(db, caller, &callee.module) {
        Edge::Optional
    } else if is_replaceable(db, module)
        || (from == Some(Origin::Shipped) && has_bytecode(db, module))
    {
        // Every program has all the shipped modules, and need not have what they call.
        Edge::Warm
    } else {
        Edge::Direct
    }
}

/// Whether the two modules are in two of OTP's applications, outside its core. The first may well run
/// without the second, as inets does without mnesia and ssl.
pub fn is_optional(db: &dyn Db, caller: &Atom, callee: &Atom) -> bool {
    let outer = |module: &Atom| {
        let name = application(db, module).filter(|it| !CORE.contains(it) && *it != "elixir")?;
        (origin(db, ModuleId::new(db, module)) == Some(Origin::Otp)).then_some(name)
    };
    let is_apart = outer(caller).zip(outer(callee)).is_some_and(|(from, to)| from != to);
    is_apart && !db.project().world(db).is_closed
}

fn is_built_in(function: &Mfa) -> bool {
    natives::find(&function.module, &function.function, function.arity).is_some()
        || (function.module == "erlang" && function.function == "nif_error")
}

fn is_rare(db: &dyn Db, caller: &Atom, callee: &Mfa) -> bool {
    let module = ModuleId::new(db, &callee.module);
    if callee.function == "module_info" {
        return has_bytecode(db, module);
    }
    let from = origin(db, ModuleId::new(db, caller));
    let is_elixir_rare = |&(name, start): &(&str, &str)| {
        callee.module == name && callee.function.starts_with(start) && *caller != name
    };
    if ELIXIR_RARE.iter().any(is_elixir_rare)
        && (from == Some(Origin::Otp) || caller.starts_with("erlcast_run_"))
    {
        return true;
    }
    if !matches!(from, Some(Origin::Otp | Origin::Shipped))
        || origin(db, module) != Some(Origin::Otp)
    {
        return false;
    }
    let is_core = |name| application(db, name).is_none_or(|it| CORE.contains(&it));
    // Settings are read on paths of every kind.
    let is_within = caller.starts_with(callee.module.as_str())
        || callee.function == "get_env"
        || caller == "Elixir.Logger";
    let is_report = matches!(
        caller.as_str(),
        "erlcast_report"
            | "erlcast_actions"
            | "erlcast_escript"
            | "erlcast_epmd"
            | "erlcast_kernel"
            | "erlcast_undefined"
            | "erlcast_tty"
            | "erlcast_prim_tty"
    );
    // Reachability looks for a format that needs it.
    let is_pretty = caller.starts_with("io_lib")
        && callee.module == "io_lib_pretty"
        && *caller != callee.module;
    // OTP reads its own files of terms once, and that takes the whole scanner and parser.
    let is_consult = callee.module == "file" && callee.function.ends_with("consult");
    let is_setting =
        |&(from, to): &(&str, &str)| caller.starts_with(from) && callee.module.starts_with(to);
    is_report
        || is_pretty
        || is_consult
        || RARE_SETTINGS.iter().any(is_setting)
        || (RARE.contains(&callee.module.as_str()) && !is_within)
        || (is_core(caller) && !is_core(&callee.module))
}

fn application<'db>(db: &'db dyn Db, module: &str) -> Option<&'db str> {
    db.otp()?.application_of(module).map(Atom::as_str)
}

/// Whose code `module` is, if it has a file.
#[salsa::tracked(returns(copy))]
pub fn origin<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Option<Origin> {
    source(db, module).map(|source| source.origin)
}

/// Whether `module` is a library's `.beam` file, so that what is not compiled of it still runs.
#[salsa::tracked(returns(copy))]
pub fn has_bytecode<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> bool {
    let is_beam = |source: super::Source| {
        source.origin != Origin::Input && kind(db, source.file) == Kind::Beam
    };
    !db.project().world(db).is_closed && source(db, module).is_some_and(is_beam)
}

/// Whether nothing of `module` is compiled unless the user asks for that.
#[salsa::tracked(returns(copy))]
pub fn stays_bytecode<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> bool {
    let (name, Some(source)) = (module.name(db), source(db, module)) else { return false };
    let world = db.project().world(db);
    let is_tool = || {
        TOOLS.contains(&name.as_str())
            || application(db, name)
                .is_some_and(|it| TOOLS.contains(&it) || ELIXIR_TOOLS.contains(&it))
            || (ELIXIR_COMPILER.iter().any(|it| name.starts_with(it)) && name != ELIXIR_ESCAPES)
    };
    match source.origin {
        _ if world.is_closed => false,
        Origin::Input | Origin::Shipped => false,
        _ if world.interprets_libraries => true,
        Origin::Otp => is_tool(),
        // Without its abstract code there is nothing to compile.
        Origin::Library => has_bytecode(db, module) && !outline(db, source.file).is_sound,
    }
}

/// Whether a load can take the place of the native code of `module`.
#[salsa::tracked(returns(copy))]
pub fn is_replaceable<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> bool {
    match (origin(db, module), application(db, module.name(db))) {
        _ if db.project().world(db).is_closed => false,
        (Some(Origin::Shipped) | None, _) | (Some(Origin::Otp), Some("erts")) => false,
        (Some(Origin::Otp), Some(name)) if STICKY.contains(&name) => {
            replaceable(db) == Replaceable::All
        }
        _ => replaceable(db) >= Replaceable::Own,
    }
}
