//! Trace sessions. Each has its own tracer, flags and patterns, and the functions of `erlang` work
//! on one more, which is never destroyed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use super::flags::Flags;
use super::monitor::Monitor;
use super::probe::Setting;
use super::spec::Program;
use super::{Tracer, Want, patterns, tracee};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::lock;

pub(crate) struct Session {
    pub(crate) id: usize,
    pub(crate) name: Term<'static>,
    /// In the legacy session, each tracee has its own.
    pub(crate) tracer: Option<Tracer>,
    is_alive: AtomicBool,
    settings: Mutex<Settings>,
}

/// What a session has set that belongs to no process and no function.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) send: Filter,
    pub(crate) receive: Filter,
    pub(crate) new_processes: Option<(Tracer, Flags)>,
    pub(crate) new_ports: Option<(Tracer, Flags)>,
    pub(crate) on_load: Setting,
    pub(crate) monitor: Option<Monitor>,
}

/// Which messages are reported.
#[derive(Clone, Default)]
pub(crate) enum Filter {
    #[default]
    All,
    Nothing,
    Matching(Arc<Program>),
}

/// The newest first.
static SESSIONS: Mutex<Vec<Arc<Session>>> = Mutex::new(Vec::new());
const LEGACY_ID: usize = 0;

pub(crate) fn legacy() -> Arc<Session> {
    static LEGACY: LazyLock<Arc<Session>> =
        LazyLock::new(|| Session::new(LEGACY_ID, atom!(legacy), None));
    LEGACY.clone()
}

pub(crate) fn all() -> Vec<Arc<Session>> {
    let mut sessions = lock(&SESSIONS).clone();
    sessions.push(legacy());
    sessions
}

pub(crate) fn find(id: usize) -> Option<Arc<Session>> {
    all().into_iter().find(|session| session.id == id)
}

pub(crate) fn create(name: Term<'static>, tracer: Tracer) -> Arc<Session> {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(LEGACY_ID + 1);
    let session = Session::new(NEXT_ID.fetch_add(1, Relaxed), name, Some(tracer));
    lock(&SESSIONS).insert(0, session.clone());
    session
}

impl Session {
    fn new(id: usize, name: Term<'static>, tracer: Option<Tracer>) -> Arc<Session> {
        let (is_alive, settings) = (AtomicBool::new(true), Mutex::default());
        Arc::new(Session { id, name, tracer, is_alive, settings })
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.is_alive.load(Relaxed)
    }

    /// The handle that does not keep it alive.
    pub(crate) fn weak_handle<'a>(&self, heap: &'a Heap) -> Term<'a> {
        let number = self.id.checked_sub(LEGACY_ID + 1);
        heap.tuple(&[self.name, number.map_or(atom!(default), |number| heap.int(number))])
    }

    /// The session that a weak handle stands for, which cannot be the legacy one.
    pub(crate) fn of_weak_handle(name: Term<'_>, number: usize) -> Option<Arc<Session>> {
        find(number.checked_add(LEGACY_ID + 1)?).filter(|session| session.name == name)
    }

    pub(crate) fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    pub(crate) fn change(&self, change: &mut dyn FnMut(&mut Settings)) {
        // Two changes at once must not each miss what the other wants.
        static CHANGING: Mutex<()> = Mutex::new(());
        let _changing = lock(&CHANGING);
        change(&mut lock(&self.settings));

        let settings: Vec<_> = all().iter().map(|session| session.settings()).collect();
        let any = |test: fn(&Settings) -> bool| settings.iter().any(test);
        Want::Monitors.set(any(|it| it.monitor.is_some()));
        Want::Senders.set(any(|it| matches!(it.receive, Filter::Matching(_))));
        Want::Newcomers.set(any(|it| it.new_processes.is_some() || it.new_ports.is_some()));
    }

    /// Undoes all that it has set, and tells whether it was alive.
    pub(crate) fn destroy(&self) -> bool {
        if !self.is_alive.swap(false, Relaxed) {
            return false;
        }
        lock(&SESSIONS).retain(|session| session.id != self.id);
        self.change(&mut |settings| *settings = Settings::default());
        patterns::forget(self);
        super::visit_all(tracee::tidy);
        true
    }
}
