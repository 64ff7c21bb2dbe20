//! Whether a program gets the NIF API.
//!
//! A library finds the `enif_*` functions among the symbols that the executable exports. Exporting
//! them keeps all their code in the file, so only a program that can load a NIF does.

use std::io::Cursor;

use erlcast_db::Db;
use erlcast_db::queries::{self, ModuleId};
use erlcast_term::Atom;

use super::reach::Reach;
use super::{Context, Request};
use crate::Error;

/// Whether the program can load a NIF. Fails if it needs one and cannot have it.
pub(super) fn can_load(context: Context, request: &Request, reach: &Reach) -> Result<bool, Error> {
    let db = context.db;
    let world = db.project().world(db);
    let native = reach.nif_loader.clone();
    let mut libraries = queries::library_modules(db).into_iter().filter(|_| !world.is_closed);
    let carried = libraries.find(|module| calls_load_nif(db, module)).cloned();
    let target = request.codegen.target;
    if !request.static_libc && target.is_linux() {
        let gets_more_code =
            !world.is_closed && (request.runs_in_place || queries::loading(db).adds_code);
        return Ok(native.is_some() || carried.is_some() || gets_more_code);
    }
    // A dependency may have a NIF that the program never uses, but only compiling it can tell.
    match native.or(carried.filter(|_| world.interprets_libraries)) {
        None => Ok(false),
        Some(module) if !target.is_linux() => Err(Error::Input(format!(
            "`{module}` loads a NIF, which only a program for Linux can, and not one for {target}"
        ))),
        Some(module) => Err(Error::Input(format!(
            "`{module}` loads a NIF, and an executable that is linked statically cannot load a \
             shared library. Build without `--static`."
        ))),
    }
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
