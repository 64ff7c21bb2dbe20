//! What can be checked only once it is known which modules a program has.

use erlcast_db::queries::{self, Kind, ModuleId, Origin, Source};
use erlcast_db::{Db, File, Key};

use super::Context;
use super::inputs::what_checks_read;
use super::reach::Reach;
use crate::Error;

/// Fails if a source of a dependency has errors.
pub(super) fn check(context: Context, reach: &Reach) -> Result<(), Error> {
    let Context { db, workers, cache, .. } = context;
    let mut sources = Vec::new();
    for source in reach.modules.values().flatten() {
        if source.origin == Origin::Library && queries::kind(db, source.file) != Kind::Beam {
            sources.push(source.file);
        }
    }
    if db.project().world(db).interprets_libraries {
        sources.extend(called_sources(context)?);
    }
    let errors = workers.map(db, &sources, |db, &file| {
        let key = Key::of(("no errors", what_checks_read(db, file)));
        if cache.recall::<()>(key).is_some() {
            return Ok(Vec::new());
        }
        let errors = queries::diagnostics(db, file).iter().filter(|it| it.is_error());
        let errors: Vec<_> = errors.cloned().collect();
        if errors.is_empty() {
            cache.remember(key, &())?;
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
