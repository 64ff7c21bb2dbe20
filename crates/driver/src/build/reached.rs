//! What can be checked only once it is known which modules a program has.

use erlcast_db::queries::{self, Kind, ModuleId, Origin, Source};
use erlcast_db::{Db, File, Key};
use erlcast_term::{Atom, Mfa};

use super::Context;
use super::reach::Reach;
use super::summaries::{Summaries, Uses};
use crate::Error;

/// Fails if a source of a dependency has errors, or if a module needs a NIF.
pub(super) fn check(
    context: Context,
    reach: &Reach,
    summaries: &mut Summaries,
) -> Result<(), Error> {
    let Context { db, workers, cache, .. } = context;
    let mut sources = Vec::new();
    for (module, source) in &reach.modules {
        let Some(source) = source.filter(|it| matches!(it.origin, Origin::Input | Origin::Library))
        else {
            continue;
        };
        if queries::outline(db, source.file).on_load.is_some() {
            refuse_nif(module, reach, summaries)?;
        }
        if source.origin == Origin::Library && queries::kind(db, source.file) != Kind::Beam {
            sources.push(source.file);
        }
    }
    if db.project().world(db).interprets_libraries {
        sources.extend(called_sources(context)?);
    }
    let errors = workers.map(db, &sources, |db, &file| {
        let key = Key::of(("no errors", queries::file_fingerprint(db, file)));
        if cache.get(key).is_some() {
            return Ok(Vec::new());
        }
        let errors = queries::diagnostics(db, file).iter().filter(|it| it.is_error());
        let errors: Vec<_> = errors.cloned().collect();
        if errors.is_empty() {
            cache.put(key, &[])?;
        }
        Ok(errors)
    })?;
    context.report(&errors.concat())
}

/// The sources of dependencies that the inputs call by name, directly or through one another.
fn called_sources(context: Context) -> Result<Vec<File>, Error> {
    let db = context.db;
    let (mut pending, mut found) = (context.inputs()?, Vec::new());
    while let Some(file) = pending.pop() {
        for (module, _) in queries::remote_calls(db, file) {
            if let Some(Source { file, origin: Origin::Library }) =
                queries::source(db, ModuleId::new(db, module))
                && queries::kind(db, file) != Kind::Beam
                && !found.contains(&file)
            {
                found.push(file);
                pending.push(file);
            }
        }
    }
    Ok(found)
}

fn refuse_nif(module: &Atom, reach: &Reach, summaries: &mut Summaries) -> Result<(), Error> {
    let load = Mfa::new("erlang", "load_nif", 2);
    let functions = reach.functions.keys().filter(|function| function.module == *module);
    let uses = summaries.get::<Uses>(&functions.cloned().collect::<Vec<_>>())?;
    let is_load = |it: &Mfa| {
        let home = queries::overridden(&it.module).unwrap_or(&it.module);
        (home, &it.function) == (&load.module, &load.function)
    };
    if uses.iter().flat_map(|it| it.calls.iter().chain(&it.natives).chain(&it.funs)).any(is_load) {
        return Err(Error::Input(format!(
            "`{module}` needs a NIF: it loads a C library with `{load}`, \
             and only BEAM can run such a library"
        )));
    }
    Ok(())
}
