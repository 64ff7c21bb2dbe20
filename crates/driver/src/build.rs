//! From a database to an executable.
//!
//! A build checks the [`inputs`], finds what they [`reach`], optimises that into [`parts`], generates
//! the [`objects`] that the cache lacks, and makes the [`executable`]. Each step asks the disk before
//! it asks a query, and asks about a whole module before it asks about a function. So a build reads
//! the [`summaries`] of only the functions near an edit.

mod append;
mod applications;
mod carried;
mod emit;
mod entry;
mod events;
mod executable;
mod foreign;
mod hints;
mod inputs;
mod library;
mod link;
mod manifest;
mod nifs;
mod objects;
mod output;
mod outward;
mod parts;
mod program;
mod reach;
mod reached;
mod recent;
mod runtimes;
mod sources;
mod summaries;
mod toolchain;
mod workers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use erlcast_codegen::{Options, Target};
use erlcast_db::queries::{self, ModuleId};
use erlcast_db::{Cache, Database, Db, Keep, Key};
use erlcast_project::Otp;
use erlcast_project::launch::Launch;
use erlcast_target::System;
use erlcast_term::{Atom, Mfa};

pub use self::emit::Stage;
pub use self::events::{Event, Phase, Report};
pub use self::library::HEADER;
pub use self::link::Linker;
pub use self::output::write_output;
use self::recent::Recent;
pub use self::runtimes::Runtime;
use self::summaries::Summaries;
use self::workers::Workers;
use crate::{Error, embedded};

/// A database with threads to run its queries on. Keep it to make the next build incremental.
///
/// When it first generates code it [sets LLVM's flags](erlcast_codegen::set_llvm_flags), which hold
/// for the whole process. The objects in the cache are made with them.
pub struct Compiler {
    db: Database,
    workers: Workers,
    recent: Recent,
}

/// What to make of a database's inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The module whose `main/1`, or else `main/0`, starts the program. By default the first input,
    /// or in a project the only one that has such a function.
    pub main: Option<Atom>,
    /// What the project's release or escript says of the program's start.
    pub launch: Launch,
    /// Exports to compile although nothing is seen to reach them.
    pub keep: Vec<Keep>,
    /// Applications to carry although nothing names them. A closed program compiles them whole.
    pub keep_applications: Vec<Atom>,
    /// Whether warnings count as errors.
    pub deny_warnings: bool,
    /// Whether to make a static library for a host program, which needs no `main`. Most hosts need
    /// its code to be position-independent.
    pub library: bool,
    /// Whether an executable carries the C library, and so needs no other file. With musl it always does.
    pub static_libc: bool,
    /// Whether `priv` folders may have NIFs and programs that were built for another processor.
    pub allows_foreign_files: bool,
    /// Whether the program runs where it is built, so that it sees the installed OTP, and `priv`
    /// folders as they are on the disk.
    pub runs_in_place: bool,
    /// How to generate code.
    pub codegen: Options,
}

impl Request {
    /// The defaults for `target`.
    pub fn new(target: Target) -> Request {
        Request {
            main: None,
            launch: Launch::default(),
            keep: Vec::new(),
            keep_applications: Vec::new(),
            deny_warnings: false,
            library: false,
            static_libc: false,
            allows_foreign_files: false,
            runs_in_place: false,
            codegen: Options::new(target),
        }
    }

    /// The same without the C library's part in the target, so that all share the cache's objects.
    fn for_objects(&self) -> Request {
        let target = self.codegen.target;
        let mut request = Request {
            static_libc: self.static_libc || target.system() == System::Musl,
            ..self.clone()
        };
        request.codegen.target = target.for_objects();
        request
    }
}

/// A linked program or library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Executable {
    /// The file. One in the cache can be run at once, but ends in 16 bytes of the cache's own.
    pub path: PathBuf,
    /// The module that it starts in.
    pub main: Atom,
    /// How many functions of each module were reached. Some may have been inlined away.
    pub functions: BTreeMap<Atom, usize>,
    /// The applications that it carries.
    pub applications: Vec<Atom>,
    /// Where the time went.
    pub reports: Vec<Report>,
}

/// What every phase of one build works with.
#[derive(Clone, Copy)]
struct Context<'a> {
    db: &'a Database,
    workers: &'a Workers,
    recent: &'a Recent,
    cache: &'a Cache,
    otp: &'a Otp,
    listener: &'a (dyn Fn(Event) + Sync),
}

impl Compiler {
    /// A compiler for `db`, which needs OTP and a cache, on `jobs` threads: 0 is one for each core.
    pub fn new(db: Database, jobs: usize) -> Result<Compiler, Error> {
        Ok(Compiler { db, workers: Workers::new(jobs)?, recent: Recent::default() })
    }

    /// The database, for queries.
    pub fn db(&self) -> &Database {
        &self.db
    }

    /// The database, for changes.
    pub fn db_mut(&mut self) -> &mut Database {
        &mut self.db
    }

    /// Tells `listener` the diagnostics of all inputs, and fails if one is an error.
    pub fn check(
        &self,
        request: &Request,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Report, Error> {
        let context = self.context(listener)?;
        context.open_pack(None);
        let result = context.phase(Phase::Check, || context.check_with_calls(request));
        context.close_pack();
        result.map(|((), report)| report)
    }

    /// Checks the inputs and builds their program in the cache.
    pub fn build(
        &self,
        request: &Request,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Executable, Error> {
        self.build_anywhere(request, None, listener)
    }

    /// The same, but the file goes where `output` says, given the module that it starts in. It takes
    /// the place of another as with [`write_output`].
    pub fn build_to(
        &self,
        request: &Request,
        output: &dyn Fn(&Atom) -> PathBuf,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Executable, Error> {
        self.build_anywhere(request, Some(output), listener)
    }

    /// The functions that a build reaches. Each has the one that first called or named it, unless it
    /// is kept for its own sake. The inputs must have no errors.
    pub fn native_functions(&self, request: &Request) -> Result<BTreeMap<Mfa, Option<Mfa>>, Error> {
        let context = self.context(&|_| {})?;
        reach::causes(context, request, &mut Summaries::new(context))
    }

    fn build_anywhere(
        &self,
        request: &Request,
        output: Option<&dyn Fn(&Atom) -> PathBuf>,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Executable, Error> {
        let context = self.context(listener)?;
        let linker = Linker::for_request(request)?;
        let request = &request.for_objects();
        let mut summaries = Summaries::new(context);
        context.open_pack(Some(request));
        let result = context.build(request, &linker, output, &mut summaries);
        let saved = summaries.save();
        tracing::debug!(read = summaries.read, "summaries of functions");
        // A build that has failed has not used all that the next will need.
        if result.is_ok() {
            context.close_pack();
        }
        context.cache.trim();
        result.and_then(|executable| saved.map(|()| executable))
    }

    /// One stage of the compilation of the inputs alone.
    pub fn emit(
        &self,
        stage: Stage,
        request: &Request,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<u8>, Error> {
        emit::emit(self.context(listener)?, stage, request)
    }

    /// The functions of these applications of OTP that are written in C, and that the runtime lacks.
    pub fn missing_natives(&self, applications: &[&str]) -> Result<Vec<Mfa>, Error> {
        let context = self.context(&|_| {})?;
        let modules = context.otp.modules().filter(|(_, it)| applications.contains(&it.as_str()));
        let modules: Vec<_> = modules.map(|(module, _)| module.clone()).collect();
        let found = context.workers.map(context.db, &modules, |db, module| {
            Ok(queries::missing_natives(db, ModuleId::new(db, module)))
        })?;
        Ok(found.concat())
    }

    fn context<'a>(&'a self, listener: &'a (dyn Fn(Event) + Sync)) -> Result<Context<'a>, Error> {
        let (Some(otp), Some(cache)) = (self.db.otp(), self.db.cache()) else {
            return Err(Error::Setup("a compiler's database needs OTP and a cache".into()));
        };
        Ok(Context {
            db: &self.db,
            workers: &self.workers,
            recent: &self.recent,
            cache,
            otp,
            listener,
        })
    }
}

/// What a phase has made, and how much work that was.
struct PhaseOutput<T> {
    value: T,
    /// How many things it was about.
    total: usize,
    /// How many of those were not in the cache.
    fresh: usize,
}

impl Context<'_> {
    fn build(
        self,
        request: &Request,
        linker: &Linker,
        output: Option<&dyn Fn(&Atom) -> PathBuf>,
        summaries: &mut Summaries,
    ) -> Result<Executable, Error> {
        let ((), checking) = self.phase(Phase::Check, || self.check_for_build(request))?;
        let ((main, inputs, reach), lowering) = self.phase(Phase::Reach, || {
            let main = self.main(request)?;
            let inputs = outward::of_inputs(self, summaries)?;
            let mut reach = reach::reach(self, request, &inputs, summaries)?;
            reached::check(self, &reach)?;
            reach.loads_nifs = nifs::can_load(self, request, &reach)?;
            let total = reach.functions.values().sum();
            Ok(PhaseOutput { value: (main, inputs, reach), total, fresh: summaries.take_fresh() })
        })?;
        let (plan, optimising) = self.phase(Phase::Optimise, || {
            let plan = program::plan(self, request, &main, &inputs, &reach, summaries)?;
            summaries.save()?;
            Ok(PhaseOutput { total: plan.units(), value: plan, fresh: summaries.take_fresh() })
        })?;

        let exported = if reach.loads_nifs {
            nifs::symbols(&linker.toolchain.runtime()?)?
        } else {
            Vec::new()
        };
        let linker = &linker.exporting(exported);
        let output = output.map(|output| output(&main.module));
        let made = executable::make(self, request, linker, &plan, output.as_deref(), summaries)?;
        Ok(Executable {
            path: made.path,
            main: main.module,
            functions: reach.functions,
            applications: reach.applications.into_keys().collect(),
            reports: vec![checking, lowering, optimising, made.generating, made.linking],
        })
    }

    /// Reads at once the small records that the last build for `request` used, or the last check.
    fn open_pack(self, request: Option<&Request>) {
        let (db, project) = (self.db, self.db.project());
        let sources = (std::env::current_dir().ok(), project.inputs(db), project.defines(db));
        let settings = (project.world(db), project.passes(db), project.marks(db));
        let asked = request.map(|it| (&it.main, it.library, it.runs_in_place, it.codegen));
        self.cache.open_pack(Key::of(("pack", embedded::FRONT_END, sources, settings, asked)));
    }

    fn close_pack(self) {
        // Without it, the next build only takes longer.
        _ = self.cache.save_pack();
    }

    fn phase<T>(
        self,
        phase: Phase,
        run: impl FnOnce() -> Result<PhaseOutput<T>, Error>,
    ) -> Result<(T, Report), Error> {
        (self.listener)(Event::Phase(phase));
        let start = Instant::now();
        let _span = tracing::info_span!("phase", name = phase.name()).entered();
        let PhaseOutput { value, total, fresh } = run()?;
        tracing::info!(total, fresh, time = ?start.elapsed(), "done");
        Ok((value, Report { phase, time: start.elapsed(), total, fresh }))
    }
}
