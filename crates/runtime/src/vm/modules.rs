//! The module table: which version of each module is current, and which is old.
//!
//! A program starts with the *built* version of each of its modules, which is native code, carried
//! bytecode or both. Such a module has no row here until a call links to its bytecode or something
//! is loaded in its place.
//!
//! Calls do not consult the table. They go through [records](FunRecord), which [`link`] points at
//! code on their first use. Any change to a module diverts all the records that were linked to it,
//! so that their next calls link again.

mod built;
mod changes;
mod detours;
mod nifs;
pub(crate) mod twins;

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use erlcast_abi::code::fun::Kind as Origin;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::changes::{
    Refusal, abort_purge, begin_purge, complete_purge, delete, finish_loading, finish_on_load,
    is_running_old_code, on_load_entry,
};
pub(crate) use self::detours::{
    Detours, Probes, Signature, behind_gate, calls_any, detour, functions, has_bytecode, is_in_use,
    is_of_otp, is_overridden, watch,
};
pub(crate) use self::nifs::{
    Eligibility, NifHost, NifLibrary, attach_nifs, current_nifs, loaded_nifs, nif_host,
};
use crate::heap::atom::Atom;
use crate::heap::term::{FunRecord, Stamp, Term};
use crate::heap::{Heap, statics};
use crate::sys::sort;
use crate::vm::code::Descriptor;
use crate::vm::program;
use crate::vm::tracing::probe::Mfa;

/// What the runtime needs of the interpreter. A closed program has none, and so does not link it.
pub(crate) struct Loader {
    /// Reads a `.beam` file, or says what is wrong with it.
    pub(crate) prepare: fn(&[u8], Provenance) -> Prepared,
    /// The entry of the native with this module, name and arity.
    pub(crate) native: fn(Atom, Atom, u8) -> Option<Descriptor>,
    /// Says whether bytecode must call a native through its cell, where a trace pattern waits.
    pub(crate) watch_native: fn(Mfa, bool),
    /// The text that says which functions were interpreted most.
    pub(crate) profile: fn() -> String,
}

type Prepared = Result<Arc<dyn Image>, &'static str>;

/// Where a `.beam` file comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provenance {
    Loaded,
    Carried,
    CarriedFromOtp,
}

/// A module of bytecode. The descriptors that it gives last as long as it does.
pub(crate) trait Image: Send + Sync {
    fn name(&self) -> Atom;

    fn md5(&self) -> [u8; 16];

    fn export(&self, name: Atom, arity: u8) -> Option<Descriptor>;

    /// The function of a local fun, which takes the captured values after the arguments.
    fn lambda(&self, stamp: &Stamp) -> Option<Descriptor>;

    /// Its local funs, each with the name of its function.
    fn lambdas(&self) -> Vec<(Atom, Stamp)>;

    /// What the build has found of the [`twins`] of native funs, in the external format.
    fn twins(&self) -> &[u8];

    fn on_load(&self) -> Option<Descriptor>;

    /// Whether `descriptor` is that of one of its functions or frames.
    fn owns(&self, descriptor: Descriptor) -> bool;

    /// A list of `{Key, Value}` with all that `module_info/1` knows, given the list of its NIFs.
    fn info<'a>(&self, heap: &'a Heap, nifs: Term<'a>) -> Term<'a>;
    fn eligibility(&self, name: Atom, arity: u8) -> Eligibility;
    /// Has a function enter a NIF, or else run its own code.
    fn set_nif(&self, name: Atom, arity: u8, entry: Option<Descriptor>);

    fn functions(&self) -> Vec<Signature>;

    /// Gives each function the probe for its entry, or none.
    fn watch(&self, probes: Probes<'_>);

    fn calls_any(&self, functions: &BTreeSet<Mfa>) -> bool;
}

#[derive(Clone)]
enum Version {
    Built,
    Loaded(Arc<dyn Image>),
}

#[derive(Default)]
struct Module {
    current: Option<Version>,
    old: Option<Version>,
    /// A version whose `on_load` function has yet to say whether it becomes current.
    candidate: Option<Version>,
    /// The version that a purge is looking for in the processes.
    doomed: Option<Doomed>,
    libraries: nifs::Libraries,
    linked: Vec<&'static FunRecord>,
    /// Whether `linked` has, or has had, the records that the compiler linked.
    has_changed: bool,
    detours: Detours,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doomed {
    Old,
    Candidate,
}

type Table = FxHashMap<Atom, Module>;

static TABLE: RwLock<Table> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

fn read() -> RwLockReadGuard<'static, Table> {
    TABLE.read().unwrap_or_else(PoisonError::into_inner)
}

fn write() -> RwLockWriteGuard<'static, Table> {
    TABLE.write().unwrap_or_else(PoisonError::into_inner)
}

fn row(table: &mut Table, name: Atom) -> &mut Module {
    let current = || built::exists(name).then_some(Version::Built);
    table.entry(name).or_insert_with(|| Module { current: current(), ..Module::default() })
}

fn current(name: Atom) -> Option<Version> {
    let changed = read().get(&name).map(|module| module.current.clone());
    changed.unwrap_or_else(|| built::exists(name).then_some(Version::Built))
}

impl Version {
    fn image(&self, name: Atom) -> Option<&dyn Image> {
        match self {
            Version::Built => built::image(name),
            Version::Loaded(image) => Some(&**image),
        }
    }
}

pub(crate) fn is_loaded(name: Atom) -> bool {
    current(name).is_some()
}

pub(crate) fn has_old_code(name: Atom) -> bool {
    read().get(&name).is_some_and(|module| module.old.is_some())
}

/// The modules that have a current version, in order.
pub(crate) fn loaded() -> Vec<Atom> {
    let mut names: Vec<_> = built::names().chain(read().keys().copied()).collect();
    sort::by(&mut names, Atom::cmp);
    names.dedup();
    names.retain(|&name| is_loaded(name));
    names
}

/// What the current version says of itself, if it has bytecode.
pub(crate) fn bytecode_info(heap: &Heap, name: Atom) -> Option<Term<'_>> {
    Some(current(name)?.image(name)?.info(heap, loaded_nifs(heap, name)))
}

/// What `module_info` gives on these arguments, for a module that the build has left without it.
/// The runtime's own modules are such, and tools ask every module that is loaded.
pub(crate) fn native_info<'a>(heap: &'a Heap, name: Atom, arguments: Term<'a>) -> Option<Term<'a>> {
    let module = statics::module(name).filter(|_| !has_bytecode(name))?;
    let pair = |it: Signature| heap.tuple(&[it.name.term(), heap.int(it.arity)]);
    let exports = heap.list(functions(name).into_iter().map(pair));
    let common = [
        [atom!(module), name.term()],
        [atom!(exports), exports],
        [atom!(attributes), Term::NIL],
        [atom!(compile), Term::NIL],
        [atom!(md5), heap.binary(module.digest)],
    ];
    let further =
        [[atom!(functions), exports], [atom!(nifs), Term::NIL], [atom!(native), Term::bool(false)]];
    match arguments.to_vec().ok()?[..] {
        [] => Some(heap.list(common.iter().map(|item| heap.tuple(item)))),
        [key] => common.iter().chain(&further).find(|item| item[0] == key).map(|item| item[1]),
        _ => None,
    }
}

pub(crate) fn is_exported(module: Atom, name: Atom, arity: u8) -> bool {
    let literal = statics::export(module, name, arity);
    if literal.is_some_and(|fun| fun.record().code(arity.into()).is_some()) {
        return true;
    }
    let Some(version) = current(module) else { return false };
    let is_native = literal.is_some_and(|fun| fun.record().is_compiled());
    (is_native && matches!(version, Version::Built))
        || version.image(module).is_some_and(|image| image.export(name, arity).is_some())
}

/// What became of an attempt to [`link`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    Done,
    /// Its code is being purged, and may yet be spared.
    Undecided,
    /// Its module is loaded, and does not have it.
    NoFunction,
    NoModule,
}

pub(crate) enum Target {
    Native,
    Entry(Descriptor),
}

/// Points `record` at the code that its calls run now.
pub(crate) fn link(record: &'static FunRecord) -> Link {
    let name = record.module();
    if !built::exists(name) && !read().contains_key(&name) {
        return Link::NoModule;
    }
    // Inflating takes long, so it is done before other calls are locked out.
    if !record.is_compiled() && matches!(current(name), Some(Version::Built)) {
        built::image(name);
    }

    let mut table = write();
    let module = row(&mut table, name);
    let target = match record.origin() {
        Origin::External => {
            let gate = module.detours.gate(record);
            module.export(record).map(|target| gate.map_or(target, Target::Entry))
        }
        Origin::Compiled | Origin::Stamped => module.local_fun(record),
    };
    let was_linked = record.entry() != 0;
    match target {
        Ok(Target::Native) => record.undivert(),
        Ok(Target::Entry(entry)) => record.divert(entry.address()),
        Err(failure) => return failure,
    }
    if !was_linked {
        module.linked.push(record);
    }
    Link::Done
}

impl Module {
    fn export(&self, record: &FunRecord) -> Result<Target, Link> {
        let (module, name, arity) = (record.module(), record.name(), record.arity());
        let version = self.current.as_ref().ok_or(Link::NoModule)?;
        // A built-in function stays what it is, whatever is loaded.
        let native = program::loader().and_then(|loader| (loader.native)(module, name, arity));
        let is_interpreted = self.detours.is_interpreted && !is_overridden((module, name, arity));
        let is_native = matches!(version, Version::Built) && !is_interpreted;
        if record.is_compiled() && (native.is_some() || is_native) {
            return Ok(Target::Native);
        }
        let entry = native.or_else(|| version.image(module)?.export(name, arity));
        // OTP's compiler need not have made every function that erlcast has.
        let is_only_native = record.is_compiled() && matches!(version, Version::Built);
        entry
            .map(Target::Entry)
            .or(is_only_native.then_some(Target::Native))
            .ok_or(Link::NoFunction)
    }

    /// A local fun keeps to the version that made it, for as long as that is there.
    fn local_fun(&self, record: &'static FunRecord) -> Result<Target, Link> {
        let find = |version: &Version| match (record.origin(), version) {
            (Origin::Compiled, Version::Built) => Some(Target::Native),
            (Origin::Compiled, Version::Loaded(_)) => None,
            _ => version.image(record.module())?.lambda(&record.stamp()).map(Target::Entry),
        };
        let versions = [
            (&self.current, false),
            (&self.candidate, self.doomed == Some(Doomed::Candidate)),
            (&self.old, self.doomed == Some(Doomed::Old)),
        ];
        for (version, is_doomed) in versions {
            if let Some(target) = version.as_ref().and_then(find) {
                return if is_doomed { Err(Link::Undecided) } else { Ok(target) };
            }
        }
        Err(if self.current.is_some() { Link::NoFunction } else { Link::NoModule })
    }
}
