//! Whether a program gets the NIF API.
//!
//! A library finds the `enif_*` functions among the symbols that the executable exports. Exporting
//! them keeps all their code in the file, so only a program that can load a NIF does.

use std::io::Cursor;

use erlcast_abi::natives::INTERNAL;
use erlcast_db::Db;
use erlcast_db::queries::{self, ModuleId, Origin};
use erlcast_term::{Atom, Mfa};

use super::reach::Reach;
use super::summaries::{Summaries, Uses};
use super::{Context, Request};
use crate::Error;

/// Whether the program can load a NIF. Fails if it needs one and cannot have it.
pub(super) fn can_load(
    context: Context,
    request: &Request,
    reach: &Reach,
    summaries: &mut Summaries,
) -> Result<bool, Error> {
    let db = context.db;
    let world = db.project().world(db);
    let native = native_loader(reach, summaries)?;
    let mut libraries = queries::library_modules(db).into_iter().filter(|_| !world.is_closed);
    let carried = libraries.find(|module| calls_load_nif(db, module)).cloned();
    if !request.static_libc {
        let gets_more_code =
            !world.is_closed && (request.runs_in_place || queries::loading(db).adds_code);
        return Ok(native.is_some() || carried.is_some() || gets_more_code);
    }
    // A dependency may have a NIF that the program never uses, but only compiling it can tell.
    match native.or(carried.filter(|_| world.interprets_libraries)) {
        None => Ok(false),
        Some(module) => Err(Error::Input(format!(
            "`{module}` loads a NIF, and an executable that is linked statically cannot load a \
             shared library. Build without `--static`."
        ))),
    }
}

/// A module whose native code calls `load_nif`.
fn native_loader(reach: &Reach, summaries: &mut Summaries) -> Result<Option<Atom>, Error> {
    let is_users = |function: &&Mfa| {
        let source = reach.modules.get(&function.module).copied().flatten();
        source.is_some_and(|source| matches!(source.origin, Origin::Input | Origin::Library))
    };
    let functions: Vec<_> = reach.functions.keys().filter(is_users).cloned().collect();
    let load = Mfa::new(INTERNAL, "load_nif", 4);
    let uses = summaries.get::<Uses>(&functions)?;
    let found = uses.iter().position(|uses| uses.natives.contains(&load));
    Ok(found.map(|at| functions[at].module.clone()))
}

/// Whether the code of `module` calls `load_nif`, whether or not that code is compiled.
pub(super) fn calls_load_nif(db: &dyn Db, module: &Atom) -> bool {
    let load = (Atom::from("erlang"), Atom::from("load_nif"));
    let source = queries::source(db, ModuleId::new(db, module));
    source.is_some_and(|source| queries::remote_calls(db, source.file).contains(&load))
}

/// The functions of the runtime that libraries may call, from the index of its archive.
pub(super) fn symbols(runtime: &[u8]) -> Result<Vec<String>, Error> {
    let mut runtime = ar::Archive::new(Cursor::new(runtime));
    let index =
        runtime.symbols().map_err(|error| Error::Link(format!("the runtime's index: {error}")))?;
    let names = index.filter(|name| name.starts_with(b"enif_") || *name == b"erl_errno_id");
    Ok(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}
