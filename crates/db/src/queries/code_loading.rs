//! What the user's code shows of loading code, and the object code that it may then ask for.

use std::collections::BTreeSet;

use erlcast_project::Error;
use erlcast_syntax::ast::Expr;
use erlcast_term::Atom;

use super::files::{Kind, beam_interface, interface, kind, syntax};
use super::modules::{ModuleId, library_modules, source};
use super::outlines::{file_fingerprint, outline};
use crate::workspace::DatabaseHost;
use crate::{Db, File, Key, Replaceable};

/// Some functions of a module, or with no names all of them.
type Functions = &'static [(&'static str, &'static [&'static str])];

const UNSTICKS: Functions = &[("code", &["unstick_dir", "unstick_mod"])];

const TRACES_CALLS: Functions = &[
    ("erlang", &["trace_pattern"]),
    ("trace", &["function"]),
    ("dbg", &["c", "rtp", "tp", "tpl"]),
    ("ttb", &["tp", "tpl"]),
    ("recon_trace", &["calls"]),
    ("cprof", &[]),
    ("eprof", &[]),
    ("fprof", &[]),
    ("tprof", &[]),
];

const LOADS: Functions = &[
    ("code", &["atomic_load", "delete", "finish_loading", "load_abs", "load_binary", "load_file"]),
    ("erlang", &["delete_module", "finish_loading", "load_module"]),
    (
        "Elixir.Code",
        &[
            "compile_file",
            "compile_quoted",
            "compile_string",
            "eval_file",
            "eval_quoted",
            "eval_string",
            "require_file",
        ],
    ),
    ("Elixir.Module", &["create"]),
    ("c", &[]),
    ("cover", &[]),
    ("ct", &["run", "run_test", "run_testspec"]),
    ("make", &[]),
    ("merl", &["compile_and_load"]),
    ("release_handler", &[]),
    ("shell", &["start", "start_interactive"]),
];

/// What lets the code server find modules that the build has not seen.
const WIDENS_PATH: Functions = &[(
    "code",
    &[
        "add_path",
        "add_patha",
        "add_paths",
        "add_pathsa",
        "add_pathsz",
        "add_pathz",
        "replace_path",
        "set_path",
    ],
)];

/// What only a node has a use for. Other nodes can send it code, and funs of its own modules.
const JOINS_CLUSTER: Functions = &[
    ("net_kernel", &["connect_node", "hidden_connect_node", "start"]),
    ("net_adm", &["ping", "ping_list", "world", "world_list"]),
    ("peer", &["start", "start_link"]),
    ("test_server", &["start_peer"]),
];

/// What says so in an input. A library may have these calls only for those who want them.
const CALLS_NODES: Functions =
    &[("erpc", &[]), ("rpc", &[]), ("Elixir.Node", &["connect", "spawn", "spawn_link", "start"])];

/// What reads the `.beam` file of a module that may be one of the program's own.
const READS: Functions = &[
    (
        "code",
        &["delete", "get_doc", "get_object_code", "load_file", "modified_modules", "module_status"],
    ),
    ("Elixir.Code", &["fetch_docs"]),
    ("Elixir.ExUnit", &[]),
    ("beam_lib", &[]),
    ("c", &[]),
    ("cover", &[]),
    ("escript", &["extract"]),
    ("shell", &["start", "start_interactive"]),
];

/// What a program does with code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loading {
    /// Which of its native modules can be replaced.
    pub replaceable: Replaceable,
    /// Why, as the end of a sentence.
    pub reason: String,
    /// Whether it may read the `.beam` files of its own modules.
    pub reads_object_code: bool,
    /// Whether it may send the funs of its own modules to other nodes.
    pub shares_funs: bool,
    /// Whether it may run code that it was not built with.
    pub adds_code: bool,
    /// The inputs that run as bytecode from the start, because they set trace patterns, and could
    /// not leave their native code to honour those on their own functions.
    pub interpreted: Vec<Atom>,
}

/// What the settings say, and else what the inputs and their dependencies call.
#[salsa::tracked]
pub fn loading(db: &dyn Db) -> Loading {
    let world = db.project().world(db);
    if world.is_closed {
        let reason = "the program is closed".into();
        return Loading {
            replaceable: Replaceable::None,
            reason,
            reads_object_code: false,
            shares_funs: false,
            adds_code: false,
            interpreted: Vec::new(),
        };
    }
    let inputs = db.project().inputs(db).iter().map(|path| db.file(path));
    let libraries =
        library_modules(db).into_iter().filter_map(|it| source(db, ModuleId::new(db, it)));
    let files: Vec<_> = inputs.clone().chain(libraries.map(|source| source.file)).collect();
    let call_in = |file: File, functions: Functions| {
        remote_calls(db, file).iter().find(|(module, name)| {
            let names = functions.iter().find(|row| module == row.0).map(|row| row.1);
            names.is_some_and(|names| names.is_empty() || names.contains(&name.as_str()))
        })
    };
    let first_call = |functions: Functions| {
        files.iter().find_map(|&file| {
            let (module, name) = call_in(file, functions)?;
            Some(format!("`{}` calls `{module}:{name}`", super::module_name(db, file)))
        })
    };

    let (replaceable, reason) = if let Some(chosen) = world.replaceable {
        (chosen, "it was asked for".into())
    } else if let Some(call) = first_call(UNSTICKS).or_else(|| first_call(TRACES_CALLS)) {
        (Replaceable::All, call)
    } else if let Some(call) = first_call(LOADS).or_else(|| first_call(JOINS_CLUSTER)) {
        (Replaceable::Own, call)
    } else if world.is_node && !world.expects_loading {
        (Replaceable::Own, "the program is a node".into())
    } else if world.expects_loading {
        (Replaceable::Own, "the program is a service, a shell or a run of tests".into())
    } else {
        (Replaceable::None, "nothing loads code".into())
    };
    let was_asked = world.replaceable.is_some_and(|chosen| chosen != Replaceable::None);
    let calls_nodes = inputs.clone().any(|file| call_in(file, CALLS_NODES).is_some());
    let is_node = world.is_node || calls_nodes || first_call(JOINS_CLUSTER).is_some();
    let shares_funs = was_asked || is_node;
    let traces = replaceable != Replaceable::None && first_call(TRACES_CALLS).is_some();
    let reads_object_code = shares_funs || traces || first_call(READS).is_some();
    let adds_code = replaceable != Replaceable::None
        || world.expects_loading
        || first_call(LOADS).or_else(|| first_call(WIDENS_PATH)).is_some();
    let tracers = inputs.filter(|&file| traces && call_in(file, TRACES_CALLS).is_some());
    let interpreted = tracers.map(|file| super::module_name(db, file).clone()).collect();
    Loading { replaceable, reason, reads_object_code, shares_funs, adds_code, interpreted }
}

/// The choice alone, so that another reason for it compiles nothing again.
#[salsa::tracked(returns(copy))]
pub fn replaceable(db: &dyn Db) -> Replaceable {
    loading(db).replaceable
}

/// The module and name of each function that the code in `file` calls by name in another module.
#[salsa::tracked]
pub fn remote_calls(db: &dyn Db, file: File) -> BTreeSet<(Atom, Atom)> {
    match kind(db, file) {
        Kind::Beam => beam_interface(db, file).iter().flat_map(|it| &it.imports).cloned().collect(),
        Kind::Source | Kind::Script => outline(db, file).remote_calls.clone(),
    }
}

/// The atoms in `file` that are the names of OTP's modules or applications.
#[salsa::tracked]
pub fn names_of_otp(db: &dyn Db, file: File) -> BTreeSet<Atom> {
    match kind(db, file) {
        Kind::Beam => among_otp(db, beam_interface(db, file).iter().flat_map(|it| &it.atoms)),
        Kind::Source | Kind::Script => outline(db, file).names_of_otp.clone(),
    }
}

pub(super) fn names_of_otp_in_source(db: &dyn Db, file: File) -> BTreeSet<Atom> {
    let module = (kind(db, file) != Kind::Beam).then(|| syntax(db, file));
    let functions = module.iter().flat_map(|module| module.functions());
    let exprs = functions.flat_map(|(function, _)| function.nodes.exprs.values());
    among_otp(db, exprs.filter_map(Expr::as_atom))
}

fn among_otp<'a>(db: &dyn Db, atoms: impl Iterator<Item = &'a Atom>) -> BTreeSet<Atom> {
    let Some(otp) = db.otp() else { return BTreeSet::new() };
    let is_name =
        |it: &&Atom| otp.application_of(it).is_some() || otp.application_folder(it).is_some();
    atoms.filter(is_name).cloned().collect()
}

pub(super) fn remote_calls_in_source(db: &dyn Db, file: File) -> BTreeSet<(Atom, Atom)> {
    if kind(db, file) == Kind::Beam {
        return BTreeSet::new();
    }
    let imports = interface(db, file).imports.iter();
    let mut calls: BTreeSet<_> =
        imports.map(|(it, module)| (module.clone(), it.name.clone())).collect();
    for (function, _) in syntax(db, file).functions() {
        let nodes = &function.nodes;
        for expr in nodes.exprs.values() {
            if let Expr::Remote { module, function } | Expr::ExternalFun { module, function, .. } =
                *expr
                && let Some(module) = nodes[module].as_atom()
            {
                calls.insert((
                    module.clone(),
                    nodes[function].as_atom().cloned().unwrap_or_default(),
                ));
            }
        }
    }
    calls
}

/// What OTP's compiler makes of each of these sources, with debug information, or nothing if it
/// refuses one. Those that the cache lacks share one VM.
pub fn object_code(db: &dyn Db, files: &[File]) -> Result<Vec<Option<Vec<u8>>>, Error> {
    // The compiler records the whole path, which the shell's `c/1` goes by.
    let path = |file: File| std::path::absolute(file.path(db)).ok();
    let key = |file| Key::of(("object code", file_fingerprint(db, file), path(file)));
    let stored: Vec<_> = files.iter().map(|&file| db.cache()?.load(key(file))).collect();
    let missing = files.iter().zip(&stored).filter(|(_, stored)| stored.is_none());
    let modules: Vec<_> = missing.map(|(&file, _)| (file.path(db), syntax(db, file))).collect();
    let host = DatabaseHost { db, trust: db.project().trust(db) };
    let mut made = erlcast_project::object_code(&host, &modules)?.into_iter();

    let mut fresh = |file| {
        let beam = made.next().flatten();
        db.cache().map_or(Ok(()), |cache| cache.save(key(file), &beam)).map(|()| beam)
    };
    files.iter().zip(stored).map(|(&file, stored)| stored.map_or_else(|| fresh(file), Ok)).collect()
}
