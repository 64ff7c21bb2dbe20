//! Setting trace patterns on functions, and arranging for calls to meet them.
//!
//! Native code has no hooks. A global pattern needs none, since it can take the place of the
//! function in its export's cell. For any other, the module's exports are linked to its bytecode for
//! as long as the pattern is there. So are those of the modules that call a traced built-in function.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::Tracer;
use super::probe::{Mfa, Pattern, Probe, Setting};
use super::session::{self, Session};
use crate::heap::atom::Atom;
use crate::heap::{Heap, external, statics};
use crate::sys::lock;
use crate::vm::modules::{self, Detours};
use crate::vm::{program, report};

/// The functions that a pattern is for. What is absent matches any.
#[derive(Clone, Copy)]
pub(crate) struct Selector {
    pub(crate) module: Option<Atom>,
    pub(crate) name: Option<Atom>,
    pub(crate) arity: Option<usize>,
}

#[derive(Clone)]
pub(crate) enum Action {
    Set(Pattern),
    Clear,
    Pause,
    Restart,
}

/// What one call of `trace_pattern` does, and to which kinds of tracing.
pub(crate) struct Change {
    pub(crate) action: Action,
    pub(crate) is_global: bool,
    pub(crate) is_local: bool,
    pub(crate) meta: Option<Tracer>,
    /// By [`Measure`](super::probe::Measure).
    pub(crate) counters: [bool; 3],
}

impl Change {
    /// Whether it can make a function traced that was not.
    fn adds(&self) -> bool {
        match self.action {
            Action::Set(_) => true,
            Action::Clear => false,
            Action::Pause | Action::Restart => {
                self.is_global || self.is_local || self.meta.is_some()
            }
        }
    }

    pub(crate) fn apply(&self, setting: &mut Setting) {
        if setting.is_global != self.is_global {
            if !self.adds() {
                return;
            }
            *setting = Setting { is_global: self.is_global, ..Setting::default() };
        }
        let pattern = match &self.action {
            Action::Set(pattern) => Some(pattern.clone()),
            Action::Clear => None,
            Action::Pause | Action::Restart => Some(Pattern(None)),
        };
        if self.is_global || self.is_local {
            setting.calls.clone_from(&pattern);
        }
        if let Some(tracer) = self.meta {
            setting.meta = pattern.map(|pattern| (tracer, pattern));
        }
        for (counter, _) in setting.counters.iter_mut().zip(self.counters).filter(|it| it.1) {
            match (&self.action, &*counter) {
                (Action::Clear, _) => *counter = None,
                (Action::Set(_), _) | (Action::Restart, Some(_)) => *counter = Some(Arc::default()),
                (Action::Pause, Some(counter)) => counter.is_paused.store(true, Relaxed),
                (Action::Pause | Action::Restart, None) => {}
            }
        }
    }
}

struct Registry {
    probes: BTreeMap<Atom, BTreeMap<(Atom, u8), &'static Probe>>,
    /// The built-in functions that have patterns.
    built_ins: BTreeSet<Mfa>,
    /// The modules that run as bytecode whether or not anything is traced.
    always_interpreted: Vec<Atom>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    probes: BTreeMap::new(),
    built_ins: BTreeSet::new(),
    always_interpreted: Vec::new(),
});

/// The modules that the manifest lists under `key`.
fn listed(key: &'static str) -> Vec<Atom> {
    let heap = Heap::default();
    let manifest = external::decode(&heap, program::manifest()).and_then(|term| term.as_map());
    let list = manifest.and_then(|manifest| manifest.get(Atom::known(key).term()));
    list.iter().flat_map(|list| list.items()).filter_map(|name| name.as_atom()).collect()
}

/// The modules that are sealed in every build.
fn fixed() -> Vec<Atom> {
    let mut modules = listed("preloaded");
    modules.extend(Atom::existing(erlcast_abi::symbols::PROGRAM));
    modules
}

/// A module that sets patterns is on the stack when it does, and could not leave its native code.
/// So the build lists such modules, and they run as bytecode from the start.
pub(crate) fn interpret_tracers() {
    // This spares most programs the reading of their manifest.
    if statics::modules().iter().all(|module| module.is_sealed()) {
        return;
    }
    let mut registry = lock(&REGISTRY);
    registry.always_interpreted = listed("interpreted");
    for module in registry.always_interpreted.clone() {
        registry.arrange(module);
    }
}

/// What came of a change.
#[derive(Default)]
pub(crate) struct Applied {
    pub(crate) matches: usize,
    /// The modules that have just been switched to their bytecode, if the user may care that some
    /// process is still in their native code.
    pub(crate) switched: Vec<Atom>,
}

pub(crate) fn change(session: &Arc<Session>, selector: Selector, change: &Change) -> Applied {
    let mut registry = lock(&REGISTRY);
    let (mut applied, mut refused) = (Applied::default(), Vec::new());
    let built_ins = registry.built_ins.clone();
    let mut has_built_in = false;
    // A profiler that asks for all modules takes a function without a counter for a fault.
    let only_counts = !change.is_global && !change.is_local && change.meta.is_none();
    let tolerated = if only_counts && selector.module.is_none() { fixed() } else { Vec::new() };

    for module in selector.module.map_or_else(modules::loaded, |module| vec![module]) {
        // A carried module that has never been read has no pattern to remove.
        if selector.module.is_none() && !change.adds() && !modules::is_in_use(module) {
            continue;
        }
        let is_within_reach =
            is_within_reach(module, change.is_global) || tolerated.contains(&module);
        let before = applied.matches;
        for function in modules::functions(module) {
            let (name, arity) = (function.name, function.arity);
            let is_meant = selector.name.is_none_or(|it| it == name)
                && selector.arity.is_none_or(|it| it == usize::from(arity))
                && (function.is_exported || !change.is_global);
            if !is_meant {
                continue;
            }
            let is_built_in = is_built_in((module, name, arity));
            if is_within_reach || is_built_in {
                has_built_in |= is_built_in;
                applied.matches += 1;
                registry.change(session, (module, name, arity), change);
            } else if refused.last() != Some(&module) {
                refused.push(module);
            }
        }
        // Without bytecode, not even the names of its local functions are known.
        if !is_within_reach && !modules::has_bytecode(module) && refused.last() != Some(&module) {
            refused.push(module);
        }
        if applied.matches != before && registry.arrange(module) {
            applied.switched.push(module);
        }
    }
    if registry.built_ins != built_ins {
        applied.switched.extend(registry.arrange_callers());
    }
    applied.switched.retain(|&it| selector.module == Some(it) || !modules::is_of_otp(it));
    if change.adds() {
        explain(selector, refused, has_built_in.then_some(&registry.built_ins));
    }
    applied
}

/// Whether calls of a module's functions can be made to meet such patterns.
fn is_within_reach(module: Atom, is_global: bool) -> bool {
    let Some(native) = statics::module(module) else { return true };
    !native.is_sealed() && (is_global || modules::has_bytecode(module))
}

/// Whether native code calls the runtime's own form of a function.
fn is_built_in(function @ (module, name, arity): Mfa) -> bool {
    let Some(loader) = program::loader() else { return false };
    // OTP has no call of `apply` to trace, but only one of the function that is applied.
    let is_apply = (module.name(), name.name()) == ("erlang", "apply");
    !is_apply
        && ((loader.native)(module, name, arity).is_some() || modules::is_overridden(function))
}

/// Says which calls a pattern will miss, and what to do about that.
fn explain(selector: Selector, mut refused: Vec<Atom>, built_ins: Option<&BTreeSet<Mfa>>) {
    if refused.is_empty() && built_ins.is_none() {
        return;
    }
    if program::loader().is_none() {
        return report::advise(
            "calls cannot be traced in a program that was built with `--closed`. Build without \
             it, and with `--replaceable own` or `--replaceable all`",
        );
    }
    // Only a pattern that names one of these is worth a word.
    let fixed = fixed();
    if let Some(module) = selector.module.filter(|it| refused.contains(it) && fixed.contains(it)) {
        return report::advise(&format!(
            "only the built-in functions of `{module:?}` can be traced, since native code calls \
             the others directly, whatever `--replaceable` says"
        ));
    }
    let mut what = "calls of functions";
    if let Some(built_ins) = built_ins.filter(|_| refused.is_empty()) {
        what = "calls of built-in functions";
        let may_call = |it: Atom| !modules::has_bytecode(it) || modules::calls_any(it, built_ins);
        let native = statics::modules().iter().map(|module| module.name);
        refused.extend(native.filter(|&it| !is_within_reach(it, false) && may_call(it)));
    }
    refused.retain(|module| !fixed.contains(module));
    if !refused.is_empty() {
        report::advise(&format!(
            "{what} in {} are not traced, since that is native code that cannot be switched to \
             bytecode. Build with `--replaceable own`, or `--replaceable all` for a module of \
             kernel, stdlib or compiler",
            name_some(&refused)
        ));
    }
}

/// The first few of some modules, for a message.
pub(crate) fn name_some(modules: &[Atom]) -> String {
    const SHOWN: usize = 3;
    let names: Vec<_> = modules.iter().take(SHOWN).map(|name| format!("`{name:?}`")).collect();
    match modules.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

impl Registry {
    fn change(&mut self, session: &Arc<Session>, function: Mfa, change: &Change) {
        let (module, name, arity) = function;
        let known = self.probes.get(&module).and_then(|probes| probes.get(&(name, arity))).copied();
        if known.is_none() && !change.adds() {
            return;
        }
        let probe = known.unwrap_or_else(|| Probe::new(function, is_built_in(function)));
        self.probes.entry(module).or_default().insert((name, arity), probe);
        let mut setting = probe.setting(session.id);
        change.apply(&mut setting);
        probe.set(session, setting);
    }

    /// Makes calls of a module meet its probes. Tells whether that has switched it to its bytecode.
    fn arrange(&mut self, module: Atom) -> bool {
        let none = BTreeMap::new();
        let probes = self.probes.get(&module).unwrap_or(&none);
        let mut detours = Detours::default();
        for probe in probes.values() {
            let (function @ (_, name, arity), has_gate) = (probe.function, probe.needs_door(true));
            if has_gate {
                detours.gates.push((name, arity, probe.gate()));
            }
            detours.is_interpreted |= probe.needs_door(false);
            if let Some(loader) = program::loader().filter(|_| probe.is_built_in) {
                (loader.watch_native)(function, has_gate);
                if has_gate {
                    self.built_ins.insert(function);
                } else {
                    self.built_ins.remove(&function);
                }
            }
        }
        if !probes.is_empty() {
            let at_entry =
                |name, arity| probes.get(&(name, arity)).copied().filter(|it| it.needs_door(false));
            modules::watch(module, &at_entry);
        }
        detours.is_interpreted |= self.always_interpreted.contains(&module)
            || (!self.built_ins.is_empty() && modules::calls_any(module, &self.built_ins));
        detours.is_interpreted &=
            statics::module(module).is_some() && is_within_reach(module, false);
        modules::detour(module, detours)
    }

    /// After a change in which built-in functions are traced. Gives the modules that it switches.
    fn arrange_callers(&mut self) -> Vec<Atom> {
        let native = statics::modules().iter().filter(|module| !module.is_sealed());
        native.map(|module| module.name).filter(|&module| self.arrange(module)).collect()
    }

    /// Removes the patterns of one session, or of all, from some modules.
    fn clear(&mut self, modules: Vec<Atom>, session: Option<usize>) {
        let built_ins = self.built_ins.len();
        for module in modules {
            let probes = self.probes.get(&module).into_iter().flat_map(BTreeMap::values);
            if probes.filter(|probe| probe.clear(session)).count() != 0 {
                self.arrange(module);
            }
        }
        if self.built_ins.len() != built_ins {
            self.arrange_callers();
        }
    }
}

/// What a session has set on a function, if the current code has that function.
pub(crate) fn setting(session: &Session, (module, name, arity): Mfa) -> Option<Setting> {
    let probes = lock(&REGISTRY).probes.get(&module).and_then(|it| it.get(&(name, arity))).copied();
    let setting = probes.map(|probe| probe.setting(session.id)).unwrap_or_default();
    let exists =
        || modules::functions(module).iter().any(|it| (it.name, it.arity) == (name, arity));
    (!setting.is_empty() || exists()).then_some(setting)
}

pub(super) fn forget(session: &Session) {
    let mut registry = lock(&REGISTRY);
    let modules = registry.probes.keys().copied().collect();
    registry.clear(modules, Some(session.id));
}

/// A module has been loaded or deleted. It loses its patterns, and gets those for `on_load`.
pub(crate) fn notice_load(module: Atom) {
    lock(&REGISTRY).clear(vec![module], None);
    for session in session::all() {
        let Setting { calls, is_global, meta, counters } = session.settings().on_load;
        let apply = |pattern, is_local, meta, counters| {
            let action = Action::Set(pattern);
            let wanted = Change { action, is_global, is_local, meta, counters };
            change(&session, Selector { module: Some(module), name: None, arity: None }, &wanted);
        };
        if let Some(pattern) = calls {
            apply(pattern, !is_global, None, [false; 3]);
        }
        if let Some((tracer, pattern)) = meta {
            apply(pattern, false, Some(tracer), [false; 3]);
        }
        if counters.iter().any(Option::is_some) {
            apply(Pattern(None), false, None, counters.map(|counter| counter.is_some()));
        }
    }
}
