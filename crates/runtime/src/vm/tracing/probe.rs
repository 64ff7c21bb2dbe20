//! What happens at a call of a function that has a trace pattern.
//!
//! A call comes to a [`Probe`] by one of two doors. A remote call comes through the export's cell,
//! which then leads to the probe's *gate*, and from there to the function as it was, native or not.
//! Any call of bytecode comes through the function's entry, which is how local patterns are served.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::returns::{self, Account, Purpose};
use super::session::Session;
use super::spec::{self, Program, Verdict};
use super::tracee::{self, Subscription};
use super::{Tracer, flags};
use crate::heap::atom::Atom;
use crate::heap::statics::Code;
use crate::heap::term::{Fun, FunRecord, Term};
use crate::sys::{clock, lock};
use crate::vm::code::{Behaviour, Descriptor, MadeDescriptor};
use crate::vm::modules::{self, Target};
use crate::vm::process::Process;

/// A function's module, name and arity.
pub(crate) type Mfa = (Atom, Atom, u8);

/// The patterns on one function. Frames point to it, so it is made once and never freed.
#[repr(C)]
pub(crate) struct Probe {
    gate: MadeDescriptor,
    pub(super) function: Mfa,
    /// Whether the runtime implements the function, which so has no door but the gate.
    pub(super) is_built_in: bool,
    settings: Mutex<Settings>,
}

type Settings = Arc<Vec<(Arc<Session>, Setting)>>;

/// What one session has set on one function. A global pattern excludes all the rest.
#[derive(Clone, Default)]
pub(crate) struct Setting {
    pub(crate) calls: Option<Pattern>,
    pub(crate) is_global: bool,
    pub(crate) meta: Option<(Tracer, Pattern)>,
    /// By [`Measure`].
    pub(crate) counters: [Option<Arc<Counter>>; 3],
}

/// Without a program, every call matches.
#[derive(Clone)]
pub(crate) struct Pattern(pub(crate) Option<Arc<Program>>);

#[derive(Clone, Copy)]
pub(crate) enum Measure {
    Count,
    Time,
    Memory,
}

#[derive(Default)]
pub(crate) struct Counter {
    pub(super) is_paused: AtomicBool,
    /// For [`Measure::Count`].
    pub(crate) calls: AtomicU64,
    /// For the others, by the number of the process.
    pub(crate) tallies: Mutex<BTreeMap<usize, Tally>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) calls: u64,
    /// Nanoseconds or words.
    pub(crate) amount: u64,
}

impl Setting {
    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_none() && self.meta.is_none() && self.counters.iter().all(Option::is_none)
    }

    fn running(&self, measure: Measure) -> Option<&Counter> {
        self.counters[measure as usize].as_deref().filter(|it| !it.is_paused.load(Relaxed))
    }

    /// Adds to what `p` has spent in the function.
    pub(super) fn charge(&self, p: &Process, calls: u64, [nanoseconds, words]: [u64; 2]) {
        for (measure, amount) in [(Measure::Time, nanoseconds), (Measure::Memory, words)] {
            let Some(counter) = self.running(measure) else { continue };
            let mut tallies = lock(&counter.tallies);
            // A call that began before the counter did is not its business.
            if calls != 0 || tallies.contains_key(&p.number()) {
                let tally = tallies.entry(p.number()).or_default();
                (tally.calls, tally.amount) = (tally.calls + calls, tally.amount + amount);
            }
        }
    }
}

impl Probe {
    pub(super) fn new(function: Mfa, is_built_in: bool) -> &'static Probe {
        static GATE: Behaviour = Behaviour { resume: pass_gate, site: |_| None };
        let gate = MadeDescriptor::new(&GATE, 0, function.2.into());
        Box::leak(Box::new(Probe { gate, function, is_built_in, settings: Mutex::default() }))
    }

    pub(super) fn gate(&'static self) -> Descriptor {
        // SAFETY: it starts with that descriptor.
        unsafe { Descriptor::at(std::ptr::from_ref(self) as usize) }
    }

    pub(super) fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    pub(super) fn setting(&self, session: usize) -> Setting {
        let settings = self.settings();
        settings.iter().find(|it| it.0.id == session).map(|it| it.1.clone()).unwrap_or_default()
    }

    pub(super) fn set(&self, session: &Arc<Session>, setting: Setting) {
        let mut settings = lock(&self.settings);
        let settings = Arc::make_mut(&mut settings);
        settings.retain(|it| it.0.id != session.id);
        if !setting.is_empty() {
            settings.push((session.clone(), setting));
        }
    }

    /// Removes the settings of one session, or of all, and tells whether there were any.
    pub(super) fn clear(&self, session: Option<usize>) -> bool {
        let mut settings = lock(&self.settings);
        let before = settings.len();
        Arc::make_mut(&mut settings).retain(|it| session.is_some_and(|id| it.0.id != id));
        settings.len() != before
    }

    fn is_served_at_gate(&self, setting: &Setting) -> bool {
        self.is_built_in || setting.is_global
    }

    /// Whether any pattern needs the gate, or else the function's own entry.
    pub(super) fn needs_door(&self, is_gate: bool) -> bool {
        self.settings().iter().any(|(_, setting)| self.is_served_at_gate(setting) == is_gate)
    }

    /// Serves the patterns of one door. It may push frames, and gives nothing if the stack is full.
    ///
    /// # Safety
    /// The arguments are in the registers, and the caller's frame is the innermost.
    #[cold]
    pub(crate) unsafe fn enter(&'static self, p: &Process, is_gate: bool) -> Option<()> {
        // SAFETY: as the caller promises, and nothing here writes a register.
        let arguments: &[Term<'_>] = unsafe {
            std::slice::from_raw_parts(p.first_register().cast(), self.function.2.into())
        };
        for (session, setting) in self.settings().iter() {
            if self.is_served_at_gate(setting) == is_gate {
                self.serve(p, session, setting, arguments)?;
            }
        }
        Some(())
    }

    fn serve(
        &'static self,
        p: &Process,
        session: &Arc<Session>,
        setting: &Setting,
        arguments: &[Term<'_>],
    ) -> Option<()> {
        if let Some(counter) = setting.running(Measure::Count) {
            counter.calls.fetch_add(1, Relaxed);
        }
        let own = tracee::subscription(p, session.id).filter(|it| it.flags & flags::CALL != 0);
        let mut purposes = Vec::new();

        if let Some((own, pattern)) = own.as_ref().zip(setting.calls.as_ref())
            && let Some((flags, verdict)) = self.report(p, own, pattern, arguments, false)
        {
            if flags & flags::RETURN_TO != 0 && !setting.is_global {
                purposes.push(Purpose::ReturnTo);
            }
            purposes.extend(Purpose::of(verdict, None));
        }
        if let Some(&(tracer, ref pattern)) = setting.meta.as_ref() {
            let (session, account) = (session.clone(), Account::default());
            let listener = Subscription { session, tracer, flags: flags::TIMESTAMP, account };
            let reported = self.report(p, &listener, pattern, arguments, true);
            if let Some(purpose) = reported.and_then(|it| Purpose::of(it.1, Some(tracer))) {
                let beneath_others = usize::from(purposes.first() == Some(&Purpose::ReturnTo));
                purposes.insert(beneath_others, purpose);
            }
        }
        for purpose in purposes {
            returns::push(p, session.id, Some(self), purpose)?;
        }

        let is_measured = setting.running(Measure::Time).or(setting.running(Measure::Memory));
        if own.is_some() && is_measured.is_some() {
            setting.charge(p, 1, [0, 0]);
            let previous = returns::switch_account(p, session.id, Some(self));
            returns::push(p, session.id, previous, Purpose::Account)?;
        }
        Some(())
    }

    /// Reports a call if it matches and is not silenced. If so, gives the flags that then hold, and
    /// what else to report.
    fn report(
        &self,
        p: &Process,
        listener: &Subscription,
        pattern: &Pattern,
        arguments: &[Term<'_>],
        is_meta: bool,
    ) -> Option<(flags::Flags, Verdict<'static>)> {
        if !tracee::may_tell(p, listener.tracer) || !listener.tracer.is_alive() {
            return None;
        }
        let scratch = spec::scratch(p);
        let list = scratch.list(arguments.iter().copied());
        let (mut verdict, mut tracer, mut flags) =
            (Verdict::default(), listener.tracer, listener.flags);
        if let Some(program) = &pattern.0 {
            verdict = program.run(&scratch, p, listener, list)?;
            // The specification may have changed them, but the call that clears them all is told.
            if let Some(now) = tracee::subscription(p, listener.session.id).filter(|_| !is_meta) {
                (tracer, flags) = (now.tracer, now.flags);
            }
        }
        if flags & flags::SILENT != 0 {
            return None;
        }
        let extra = verdict.extra_field();
        if let Some(extra) = extra {
            let (module, name, arity) = self.function;
            let last = if flags & flags::ARITY != 0 { scratch.int(arity) } else { list };
            let mut fields = vec![atom!(call), scratch.tuple(&[module.term(), name.term(), last])];
            fields.extend(extra);
            tracee::tell(p, tracer, flags, &fields, clock::monotonic());
        }
        // A call that is not told still has its result told, but not where it returns to.
        if extra.is_none() {
            flags &= !flags::RETURN_TO;
        }
        let Verdict { wants_return, wants_exception, .. } = verdict;
        Some((flags, Verdict { message: None, wants_return, wants_exception }))
    }
}

unsafe fn pass_gate(p: &Process, gate: Descriptor, _: u32) -> Option<Code> {
    // SAFETY: only a probe starts with a gate, and it is never freed.
    let probe = unsafe { &*(gate.address() as *const Probe) };
    let (module, name, arity) = probe.function;
    let record = FunRecord::export(module, name, arity);
    let Some(target) = modules::behind_gate(record) else {
        // The module has just changed, and the cell will lead elsewhere.
        return p.stop_at_call(Fun::new(p, record, &[]).term(), arity.into());
    };
    // SAFETY: a gate is entered as its function would be, and a purge waits for this turn.
    unsafe {
        probe.enter(p, true)?;
        match target {
            Target::Native => p.go_on_at(record.compiled_code()?, 0),
            Target::Entry(entry) => (entry.behaviour()?.resume)(p, entry, 0),
        }
    }
}
