//! Machine code, from the cache or from LLVM.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

use erlcast_abi::natives;
use erlcast_codegen::{self as codegen, Options, Output, Sources};
use erlcast_db::queries::{self, FunctionId};
use erlcast_db::{Database, Db, Key};
use erlcast_framing::{FrameForm, frame_form};
use erlcast_ir::Unit;
use erlcast_term::Mfa;

use super::program::{Plan, Table};
use super::recent::Object;
use super::summaries::Code;
use super::workers::Task;
use super::{Context, Event, PhaseOutput};
use crate::{Error, embedded};

/// What LLVM needs for an empty unit, in the time for one instruction.
const OVERHEAD: u64 = 10;

/// One object of a program.
pub(super) struct Job<'a> {
    /// A hash of all that the object is made from.
    pub(super) key: Key,
    weight: u64,
    content: Content<'a>,
}

enum Content<'a> {
    Function(&'a Mfa, Sources),
    Entry(&'a Unit),
    Start { is_library: bool },
    Table(Table<'a>),
}

impl Task for Job<'_> {
    fn function(&self) -> Option<Mfa> {
        match self.content {
            Content::Function(name, _) => Some(name.clone()),
            Content::Entry(_) | Content::Start { .. } | Content::Table(_) => None,
        }
    }
}

/// A hash of all that an object depends on, besides what it holds.
pub(super) fn generator(options: &Options) -> Key {
    // The hash of the back end leaves out the natives, and with them the form of their symbols.
    let symbols = [("+", 2), ("apply", 3)]
        .map(|(name, arity)| natives::find("erlang", name, arity).map(natives::Native::symbol));
    Key::of((embedded::BACK_END, symbols, options))
}

impl<'a> Job<'a> {
    /// The object for a unit. `sources` is empty, except under `-g`.
    pub(super) fn unit(generator: Key, name: &'a Mfa, code: &Code, sources: &Sources) -> Job<'a> {
        let shown = code.references.lines.iter().chain([name]);
        let sources: Sources =
            shown.filter_map(|it| Some((it.clone(), sources.get(it)?.clone()))).collect();
        Job {
            key: Key::of(("object", generator, code.ir, &sources)),
            weight: u64::from(code.size) + OVERHEAD,
            content: Content::Function(name, sources),
        }
    }

    pub(super) fn entry(generator: Key, plan: &'a Plan) -> Job<'a> {
        let key = Key::of(("entry", generator, plan.entry_code.ir));
        Job { key, weight: OVERHEAD, content: Content::Entry(&plan.entry) }
    }

    pub(super) fn start(generator: Key, is_library: bool) -> Job<'a> {
        let key = Key::of(("start", generator, is_library));
        Job { key, weight: OVERHEAD, content: Content::Start { is_library } }
    }

    pub(super) fn table(generator: Key, table: Table<'a>) -> Job<'a> {
        let key = Key::of(("table", embedded::FRONT_END, generator, table.key()));
        Job { key, weight: table.size() as u64 * OVERHEAD, content: Content::Table(table) }
    }
}

/// The object for each job.
pub(super) fn generate(
    context: Context,
    jobs: &[Job],
    options: &Options,
) -> Result<PhaseOutput<Vec<Object>>, Error> {
    let Context { db, workers, cache, recent, listener, .. } = context;
    let stored = |key| recent.objects.take(key).or_else(|| cache.get(key).map(Object::from));
    let mut objects = workers.map(db, jobs, |_, job| Ok(stored(job.key)))?;
    let mut missing: Vec<_> =
        jobs.iter().enumerate().filter(|it| objects[it.0].is_none()).collect();
    // With the largest first, no thread is left alone with one at the end.
    missing.sort_by_key(|(_, job)| Reverse(job.weight));
    listener(Event::Planned(missing.iter().map(|(_, job)| job.weight).sum()));

    // The first round passes over what another build is working on, and the second waits for it.
    let fresh = AtomicUsize::new(0);
    for may_skip in [true, false] {
        let made = workers.map(db, &missing, |db, (_, job)| {
            let claim = cache.claim(job.key);
            match &claim {
                Some(claim) if may_skip && claim.try_lock().is_err() => return Ok(None),
                // Without locks, some work is merely done twice.
                Some(claim) if !may_skip => _ = claim.lock(),
                _ => {}
            }
            let object = cache.get(job.key).map(Ok).unwrap_or_else(|| {
                fresh.fetch_add(1, Ordering::Relaxed);
                let name = job.function().map_or("the program".into(), |name| name.to_string());
                tracing::debug!(%name, key = %job.key, "no object in the cache: generating");
                let object = compile(db, job, options)?;
                cache.put(job.key, &object)?;
                Ok::<_, Error>(object)
            })?;
            listener(Event::Done(job.weight));
            Ok(Some(Object::from(object)))
        })?;
        missing.iter().zip(made).for_each(|(&(at, _), object)| objects[at] = object);
        missing.retain(|&(at, _)| objects[at].is_none());
    }
    let objects: Vec<_> = objects.into_iter().flatten().collect();
    recent.objects.replace(jobs.iter().map(|job| job.key).zip(objects.iter().cloned()));
    Ok(PhaseOutput { value: objects, total: jobs.len(), fresh: fresh.into_inner() })
}

fn compile(db: &Database, job: &Job, options: &Options) -> Result<Vec<u8>, Error> {
    codegen::set_llvm_flags();
    let result = match &job.content {
        Content::Function(name, sources) if !sources.is_empty() => {
            frames(db, FunctionId::new(db, *name), options).and_then(|form| {
                codegen::compile_units(&name.to_string(), &[form], sources, options, Output::Object)
            })
        }
        Content::Function(name, _) => object(db, FunctionId::new(db, *name), *options),
        Content::Entry(unit) => {
            let form = frame_form(Unit::clone(unit), options.target.word());
            codegen::compile_unit(&form, options, Output::Object)
        }
        Content::Start { is_library } => {
            codegen::compile_start(*is_library, options, Output::Object)
        }
        Content::Table(table) => {
            codegen::compile_data(&table.data(options.target)?, options, Output::Object)
        }
    };
    result.map_err(|error| explain(error, job.function()))
}

/// Tells a limit that `function` has passed from a bug.
pub(super) fn explain(error: codegen::Error, function: Option<Mfa>) -> Error {
    match (error, function) {
        (codegen::Error::Unsupported(why), None) => Error::Input(why),
        (codegen::Error::Unsupported(why), Some(function)) => {
            Error::Input(format!("cannot compile `{function}`: {why}"))
        }
        (error, function) => Error::Internal { function, message: error.to_string() },
    }
}

/// The frame form of `function` for the target of `options`.
pub(super) fn frames<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
    options: &Options,
) -> Result<&'db FrameForm, codegen::Error> {
    let form = queries::frames(db, function, options.target.word());
    form.as_ref().map_err(|why| codegen::Error::Internal(why.clone()))
}

/// The machine code of `function`, without lines.
#[salsa::tracked(returns(clone))]
fn object<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
    options: Options,
) -> Result<Vec<u8>, codegen::Error> {
    codegen::compile_unit(frames(db, function, &options)?, &options, Output::Object)
}
