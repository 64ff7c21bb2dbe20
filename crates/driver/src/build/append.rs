//! Making an executable without giving the linker the program.
//!
//! The linker makes only a [`base`]: the runtime and the C library, with three empty segments at the
//! end. Each module's objects are joined into a [`piece`], and so is each table. The cache keeps
//! both, and all that is left for a build is to put the pieces into those segments, and to fill in
//! the addresses that they hold.
//!
//! ```text
//! | base | constants: tables, a, b, ... | code: a, b, ... | variables: tables, a, b, ... | symbols |
//! ```
//!
//! Where a piece goes depends on the program alone, never on an earlier build, so the same inputs
//! give the same bytes. But what may be edited has room to grow, so after most edits the other pieces
//! stay where they were, and an [`Output`] that has them already need not be given them again.

mod base;
mod image;
mod piece;

use std::path::Path;
use std::sync::Mutex;

use erlcast_codegen::{Data, Options, Sources, Target};
use erlcast_db::Key;
use rustc_hash::FxHashSet;

use self::image::Image;
use self::piece::{Joiner, Piece};
use super::executable::Made;
use super::link::Linker;
use super::objects::{self, Job};
use super::output::{Output, Sink};
use super::parts::{self, Part, Want};
use super::program::{Plan, Table};
use super::summaries::Summaries;
use super::{Context, Phase, PhaseOutput, Request, write_output};
use crate::{Error, embedded};

/// Whether it can make what `request` asks for. Debug information needs a real linker.
pub(super) fn serves(request: &Request, linker: &Linker) -> bool {
    let options = &request.codegen;
    options.target == Target::X86_64Linux
        && !options.debug
        && !options.position_independent
        && !request.library
        && linker.toolchain.takes_scripts()
}

/// What a piece is made from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Table(Table<'a>),
    Library(&'a Part),
    Input(&'a Part),
    Entry,
}

/// The pieces of one program.
struct Pieces<'a> {
    context: Context<'a>,
    options: &'a Options,
    plan: &'a Plan,
    sources: Vec<Source<'a>>,
    keys: Vec<Key>,
}

/// A piece that has just been made.
struct Joined {
    piece: Piece,
    body: Vec<u8>,
}

/// Makes the executable for `plan` at `output`, or else in the cache. It fails with [`Error::Link`]
/// if it meets what only a linker can do.
pub(super) fn make(
    context: Context,
    request: &Request,
    linker: &Linker,
    plan: &Plan,
    output: Option<&Path>,
    summaries: &mut Summaries,
) -> Result<Made, Error> {
    let Context { db, cache, .. } = context;
    let pieces = Pieces::new(context, &request.codegen, plan);
    let key = Key::of(("executable", embedded::RUNTIME_HASH, linker, &pieces.keys));
    let path = output.map_or_else(|| cache.path(key), Path::to_owned);
    let mut file = output.map(|path| Output::open(db, cache, path)).transpose()?.flatten();
    let is_current = match &mut file {
        Some(file) => file.renew(key),
        None => output.is_none() && cache.get(key).is_some(),
    };
    tracing::debug!(%key, found = is_current, "executable");

    let (all, generating) = context.phase(Phase::Generate, || match is_current {
        true => Ok(PhaseOutput { value: Vec::new(), total: plan.units(), fresh: 0 }),
        false => pieces.all(summaries),
    })?;
    let ((), linking) = context.phase(Phase::Link, || {
        // The base counts as one more.
        let total = pieces.keys.len() + 1;
        if is_current {
            return Ok(PhaseOutput { value: (), total, fresh: 0 });
        }
        let image = Image::new(&all, |names| base::base(context, &request.codegen, linker, names))?;
        let mut write =
            |known: &FxHashSet<Key>, sink: Sink<'_>| pieces.write(&image, known, sink, summaries);
        if let Some(file) = file {
            let fresh = file.replace(key, image.size(), image.stamps(), write)?;
            return Ok(PhaseOutput { value: (), total, fresh });
        }
        let bytes = Mutex::new(vec![0; image.size() as usize]);
        let fresh = write(&FxHashSet::default(), &|offset, part| {
            let mut bytes = bytes.lock().expect("a copy does not panic");
            bytes[offset as usize..][..part.len()].copy_from_slice(part);
            Ok(())
        })?;
        let bytes = bytes.into_inner().expect("a copy does not panic");
        match output {
            Some(path) => write_output(db, path, &bytes, true)?,
            None => cache.put(key, &bytes)?,
        }
        Ok(PhaseOutput { value: (), total, fresh })
    })?;
    Ok(Made { path, generating, linking })
}

impl<'a> Pieces<'a> {
    fn new(context: Context<'a>, options: &'a Options, plan: &'a Plan) -> Pieces<'a> {
        // The base expects the program's record at the very start.
        let mut sources = vec![Source::Table(Table::Program { plan, is_appended: true })];
        sources.extend(plan.parts.libraries.iter().map(Source::Library));
        sources.extend(plan.parts.inputs.iter().map(Source::Input));
        sources.push(Source::Entry);
        sources.extend(plan.blobs().map(Source::Table));

        let compiler = Key::of(("piece", embedded::FRONT_END, objects::generator(options)));
        let key = |source: &Source| {
            let contents = match source {
                Source::Table(table) => table.key(),
                Source::Library(part) | Source::Input(part) => part.key,
                Source::Entry => plan.entry_code.ir,
            };
            Key::of((compiler, contents, source.may_grow()))
        };
        let keys = sources.iter().map(key).collect();
        Pieces { context, options, plan, sources, keys }
    }

    /// Every piece, from the cache or else made now. It counts the objects that LLVM makes.
    fn all(&self, summaries: &mut Summaries) -> Result<PhaseOutput<Vec<Piece>>, Error> {
        let cache = self.context.cache;
        let mut found: Vec<Option<Piece>> = self.keys.iter().map(|&it| cache.recall(it)).collect();
        let missing: Vec<_> = (0..found.len()).filter(|&at| found[at].is_none()).collect();
        let PhaseOutput { value: joined, fresh, .. } = self.join(&missing, summaries)?;
        for (at, joined) in missing.into_iter().zip(joined) {
            found[at] = Some(joined.piece);
        }
        let value = found.into_iter().flatten().collect();
        Ok(PhaseOutput { value, total: self.plan.units(), fresh })
    }

    /// Makes the pieces with these numbers, and puts them in the cache.
    fn join(
        &self,
        numbers: &[usize],
        summaries: &mut Summaries,
    ) -> Result<PhaseOutput<Vec<Joined>>, Error> {
        let Pieces { context, options, plan, ref sources, ref keys } = *self;
        let contents =
            parts::contents(numbers.iter().filter_map(|&at| sources[at].part()), summaries)?;

        let (generator, no_lines) = (objects::generator(options), Sources::new());
        let (mut jobs, mut ranges) = (Vec::new(), Vec::new());
        for &at in numbers {
            let start = jobs.len();
            match sources[at] {
                Source::Library(part) | Source::Input(part) => {
                    let units = contents[&part.module].units.iter();
                    jobs.extend(
                        units.map(|(name, code)| Job::unit(generator, name, code, &no_lines)),
                    );
                }
                Source::Entry => jobs.push(Job::entry(generator, plan)),
                Source::Table(_) => {}
            }
            ranges.push(start..jobs.len());
        }
        let PhaseOutput { value: objects, total, fresh } =
            objects::generate(context, &jobs, options)?;

        let (cache, tasks) = (context.cache, Vec::from_iter(0..numbers.len()));
        let value = context.workers.map(context.db, &tasks, |_, &task| {
            let (source, key) = (sources[numbers[task]], keys[numbers[task]]);
            let mut joiner = Joiner::default();
            for object in &objects[ranges[task].clone()] {
                joiner.add_object(object)?;
            }
            match source {
                Source::Table(table) => joiner.add_data(table.data(options.target)?)?,
                Source::Library(part) | Source::Input(part) => {
                    let lines = contents[&part.module].line_tables();
                    joiner.add_data(Data::of_lines(lines, options.target))?;
                }
                Source::Entry => {}
            }
            let shown = source.part().map(|part| part.roots.iter().map(Want::symbol).collect());
            let (piece, body) = joiner.finish(shown, source.may_grow())?;
            cache.put(body_key(key), &body)?;
            cache.remember(key, &piece)?;
            Ok(Joined { piece, body })
        })?;
        Ok(PhaseOutput { value, total, fresh })
    }

    /// Gives `sink` what it lacks of `image`, and returns how many pieces that was.
    fn write(
        &self,
        image: &Image,
        known: &FxHashSet<Key>,
        sink: Sink<'_>,
        summaries: &mut Summaries,
    ) -> Result<usize, Error> {
        let Pieces { context: Context { db, workers, cache, .. }, ref keys, .. } = *self;
        let stale: Vec<_> =
            (0..keys.len()).filter(|&at| !known.contains(&image.stamp(at))).collect();
        let lost = workers.map(db, &stale, |_, &at| match cache.get(body_key(keys[at])) {
            Some(body) => image.write_piece(at, body, sink).map(|()| None),
            None => Ok(Some(at)),
        })?;
        let lost: Vec<_> = lost.into_iter().flatten().collect();
        if !lost.is_empty() {
            for (&at, joined) in lost.iter().zip(self.join(&lost, summaries)?.value) {
                image.write_piece(at, joined.body, sink)?;
            }
        }
        let has_written_base = image.write_rest(known, sink)?;
        Ok(stale.len() + usize::from(has_written_base))
    }
}

impl<'a> Source<'a> {
    fn part(self) -> Option<&'a Part> {
        match self {
            Source::Library(part) | Source::Input(part) => Some(part),
            Source::Table(_) | Source::Entry => None,
        }
    }

    fn may_grow(self) -> bool {
        match self {
            Source::Library(_) => false,
            Source::Table(Table::Archive(_, bundle)) => !bundle.is_installed(),
            Source::Table(_) | Source::Input(_) | Source::Entry => true,
        }
    }
}

/// Where the cache has the bytes of the piece under `key`, which most builds do not need.
fn body_key(key: Key) -> Key {
    Key::of(("body", key))
}

fn unfit(why: impl ToString) -> Error {
    Error::Link(why.to_string())
}
