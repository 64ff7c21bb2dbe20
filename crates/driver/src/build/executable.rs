//! From a plan to a file.

use std::path::{Path, PathBuf};

use erlcast_codegen::Sources;
use erlcast_db::Key;

use super::link::Linker;
use super::objects::{self, Job};
use super::program::{Plan, Table};
use super::summaries::Summaries;
use super::{Context, Phase, PhaseOutput, Report, Request};
use super::{append, library, parts, sources, write_output};
use crate::{Error, embedded};

/// A file that has been made.
pub(super) struct Made {
    pub(super) path: PathBuf,
    pub(super) generating: Report,
    pub(super) linking: Report,
}

/// Makes the executable or library for `plan` at `output`, or else in the cache.
pub(super) fn make(
    context: Context,
    request: &Request,
    linker: &Linker,
    plan: &Plan,
    output: Option<&Path>,
    summaries: &mut Summaries,
) -> Result<Made, Error> {
    if append::serves(request, linker) {
        match append::make(context, request, linker, plan, output, summaries) {
            // The linker may manage what we cannot, and has the better words if it does not.
            Err(Error::Link(why)) => tracing::warn!(why, "cannot append the program: linking it"),
            result => return result,
        }
    }
    link_whole(context, request, linker, plan, output, summaries)
}

/// Gives the linker every object.
fn link_whole(
    context: Context,
    request: &Request,
    linker: &Linker,
    plan: &Plan,
    output: Option<&Path>,
    summaries: &mut Summaries,
) -> Result<Made, Error> {
    let Context { db, cache, .. } = context;
    let options = &request.codegen;
    let contents = parts::contents(plan.parts.iter(), summaries)?;
    let sources = match options.debug {
        true => sources::of_contents(db, &contents, summaries)?,
        false => Sources::new(),
    };
    let generator = objects::generator(options);
    let units = contents.values().flat_map(|contents| &contents.units);
    let mut jobs: Vec<_> =
        units.map(|(name, code)| Job::unit(generator, name, code, &sources)).collect();
    jobs.extend([Job::entry(generator, plan), Job::start(generator, request.library)]);
    let tables = [Table::Program { plan, is_appended: false }, Table::Lines(&contents)];
    jobs.extend(tables.into_iter().chain(plan.blobs()).map(|table| Job::table(generator, table)));

    let keys: Vec<_> = jobs.iter().map(|job| job.key).collect();
    let key = Key::of(("executable", embedded::FRONT_END, embedded::RUNTIME_HASH, linker, keys));
    let cached = cache.get(key);
    tracing::debug!(%key, found = cached.is_some(), "executable");
    let (objects, generating) = context.phase(Phase::Generate, || match cached {
        Some(_) => Ok(PhaseOutput { value: Vec::new(), total: jobs.len(), fresh: 0 }),
        None => objects::generate(context, &jobs, options),
    })?;
    let (path, linking) = context.phase(Phase::Link, || {
        let fresh = usize::from(cached.is_none());
        let bytes = match cached {
            Some(bytes) => bytes,
            None => {
                let link = if request.library { library::link } else { Linker::link };
                let bytes = link(linker, &objects, cache.scratch()?.path())?;
                cache.put(key, &bytes)?;
                bytes
            }
        };
        if let Some(path) = output {
            write_output(db, path, &bytes, !request.library)?;
        }
        let value = output.map_or_else(|| cache.path(key), Path::to_owned);
        Ok(PhaseOutput { value, total: 1, fresh })
    })?;
    Ok(Made { path, generating, linking })
}
