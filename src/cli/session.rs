//! A compiler, set up by the command line and reporting to the terminal.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;

use erlcast::db::{Cache, Database, Workspace};
use erlcast::driver::{Compiler, Error, Event, Executable, Request, Stage};
use erlcast::project::{Goal, Otp, TestPlan};
use erlcast::syntax::Diagnostic;
use erlcast::term::{Atom, Mfa};

use super::options::{self, MessageFormat, Program, Sources};
use super::progress::{Reporter, show_contents, show_timings};
use super::terminal;
use super::watch::Watcher;

pub(super) struct Session {
    compiler: Compiler,
    workspace: Workspace,
    pub(super) request: Request,
    /// What the project calls its executable.
    name: Option<Atom>,
    test_plan: Option<TestPlan>,
    /// The diagnostics that have been shown since the last change. A run of tests takes several builds.
    shown: Mutex<HashSet<Diagnostic>>,
    format: MessageFormat,
    timings: bool,
    watch: bool,
}

impl Session {
    pub(super) fn new(sources: &Sources, program: &Program, goal: Goal) -> Result<Session, Error> {
        let (settings, request) = options::interpret(sources, program)?;
        let otp = Otp::find()?.with_elixir_for(&settings.inputs, &settings.code_path)?;
        let db = Database::new(Some(otp), Some(Cache::find()?));
        let workspace = Workspace::new(settings, goal);
        let compiler = Compiler::new(db, sources.jobs.map_or(0, usize::from))?;
        let &Sources { message_format: format, timings, watch, .. } = sources;
        Ok(Session {
            compiler,
            workspace,
            request,
            name: None,
            test_plan: None,
            shown: Mutex::default(),
            format,
            timings,
            watch,
        })
    }

    /// The same, for a program that is run at once.
    pub(super) fn in_place(mut self) -> Session {
        self.request.runs_in_place = true;
        self
    }

    pub(super) fn db(&self) -> &Database {
        self.compiler.db()
    }

    pub(super) fn name(&self) -> Option<&Atom> {
        self.name.as_ref()
    }

    pub(super) fn test_plan(&self) -> Option<&TestPlan> {
        self.test_plan.as_ref()
    }

    pub(super) fn finish_tests(&self) -> Result<(), Error> {
        Ok(self.workspace.finish_tests(self.db())?)
    }

    /// Turns to another program of the same sources.
    pub(super) fn aim(&mut self, goal: Goal) -> Result<(), Error> {
        if self.workspace.set_goal(goal) { self.load() } else { Ok(()) }
    }

    fn load(&mut self) -> Result<(), Error> {
        let start = self.workspace.load(self.compiler.db_mut())?;
        (self.request.main, self.name) = (start.main, start.name);
        self.test_plan = start.tests;
        self.request.launch = start.launch;
        Ok(())
    }

    /// Does `work` once, or under `--watch` after every change until the process is ended.
    pub(super) fn drive(
        mut self,
        mut work: impl FnMut(&mut Session) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.watch {
            let result = self.load().and_then(|()| work(&mut self));
            // The process is about to end, and freeing a large database takes a while.
            std::mem::forget(self);
            return result;
        }
        let mut watcher = Watcher::new()?;
        loop {
            if let Err(error) = self.load().and_then(|()| work(&mut self)) {
                terminal::show_error(&error);
            }
            self.shown = Mutex::default();
            terminal::say("waiting for changes\n");
            watcher.wait(self.compiler.db_mut(), &self.workspace)?;
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let report = self.reporting(|listener| self.compiler.check(&self.request, listener))?;
        if self.timings {
            show_timings(&[report]);
        }
        Ok(())
    }

    pub(super) fn report(&self, diagnostics: &[Diagnostic]) {
        self.reporting(|listener| {
            diagnostics.iter().for_each(|it| listener(Event::Diagnostic(it)))
        });
    }

    pub(super) fn build(&self) -> Result<Executable, Error> {
        let built = self.reporting(|listener| self.compiler.build(&self.request, listener));
        built.inspect(|executable| self.describe(executable))
    }

    /// Builds the file that `output` names, given the module that the program starts in.
    pub(super) fn build_to(&self, output: &dyn Fn(&Atom) -> PathBuf) -> Result<Executable, Error> {
        let built =
            self.reporting(|listener| self.compiler.build_to(&self.request, output, listener));
        built.inspect(|executable| self.describe(executable))
    }

    fn describe(&self, executable: &Executable) {
        if self.timings {
            show_timings(&executable.reports);
            show_contents(self.db(), executable);
        }
    }

    pub(super) fn native_functions(&self) -> Result<BTreeMap<Mfa, Option<Mfa>>, Error> {
        self.compiler.native_functions(&self.request)
    }

    pub(super) fn emit(&self, stage: Stage) -> Result<Vec<u8>, Error> {
        self.reporting(|listener| self.compiler.emit(stage, &self.request, listener))
    }

    fn reporting<T>(&self, work: impl FnOnce(&(dyn Fn(Event) + Sync)) -> T) -> T {
        let reporter = Reporter::new(self.db().clone(), self.format);
        let shown = &self.shown;
        let earlier = shown.lock().map(|shown| shown.clone()).unwrap_or_default();
        work(&|event| {
            if let Event::Diagnostic(diagnostic) = event {
                if earlier.contains(diagnostic) {
                    return;
                }
                if let Ok(mut shown) = shown.lock() {
                    shown.insert(diagnostic.clone());
                }
            }
            reporter.on(event);
        })
    }
}
