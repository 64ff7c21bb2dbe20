//! What a build needs to know of each function, kept on disk with the others of its module.
//!
//! A summary lists the [facts](Fact) that it was derived from, and holds for as long as those do. So
//! a build neither parses nor lowers nor optimises a function unless its module has changed, or what
//! it has asked about another. What is worked out from many summaries is
//! [remembered](Summaries::remember) in the same way, and spares a build even the reading of them.

mod kinds;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use erlcast_db::queries::{self, Consulted, Derived, FunctionId, Local, ModuleId, Origin};
use erlcast_db::{Db, Key};
use erlcast_term::{Atom, Mfa};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) use self::kinds::{Code, Uses};
use super::{Context, Event};
use crate::{Error, embedded};

type Table<T> = BTreeMap<Local, Row<T>>;

/// Something that was [consulted](Consulted), and how it was then.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Fact {
    Module { name: Atom, fingerprint: Key },
    Export { function: Mfa, exists: bool },
    Candidate { function: Mfa, unit: Option<Key> },
}

impl Fact {
    /// How the module `name` is now.
    pub(super) fn of_module(db: &dyn Db, name: &Atom) -> Fact {
        let fingerprint = queries::fingerprint(db, ModuleId::new(db, name));
        Fact::Module { name: name.clone(), fingerprint }
    }

    fn of(db: &dyn Db, consulted: &Consulted) -> Fact {
        match consulted {
            Consulted::Module(name) => Fact::of_module(db, name),
            Consulted::Export(function) => {
                Fact::Export { function: function.clone(), exists: is_exported(db, function) }
            }
            Consulted::Candidate(function) => {
                let unit = candidate(db, FunctionId::new(db, function));
                Fact::Candidate { function: function.clone(), unit }
            }
        }
    }
}

fn is_exported(db: &dyn Db, function: &Mfa) -> bool {
    let exports = queries::exports(db, ModuleId::new(db, &function.module));
    // The table answers for nearly all, and sooner than a query for each.
    exports.contains_key(&(function.function.clone(), function.arity))
        || queries::export(db, FunctionId::new(db, function)).is_some()
}

fn is_input(db: &dyn Db, module: &Atom) -> bool {
    queries::origin(db, ModuleId::new(db, module)) == Some(Origin::Input)
}

#[salsa::tracked(returns(copy))]
fn candidate<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Key> {
    Some(Key::of(&queries::inline_candidate(db, function)?.unit))
}

/// The summary of one function.
pub(super) struct Row<T> {
    pub(super) facts: Arc<[Fact]>,
    summary: Arc<T>,
}

impl<T> Deref for Row<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.summary
    }
}

impl<T> Clone for Row<T> {
    fn clone(&self) -> Row<T> {
        Row { facts: self.facts.clone(), summary: self.summary.clone() }
    }
}

impl<T: Serialize> Serialize for Row<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&*self.facts, &*self.summary).serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Row<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Row<T>, D::Error> {
        let (facts, summary): (Vec<Fact>, T) = Deserialize::deserialize(deserializer)?;
        Ok(Row { facts: facts.into(), summary: Arc::new(summary) })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tables {
    uses: Table<Uses>,
    code: Table<Code>,
}

/// One kind of summary.
pub(super) trait Summary: Sized + Send + Sync {
    fn table(tables: &mut Tables) -> &mut Table<Self>;

    /// The summary of `function`, if there is such a unit, and what was consulted for it.
    fn derive<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<(Self, &'db Derived)>;
}

impl Summary for Uses {
    fn table(tables: &mut Tables) -> &mut Table<Uses> {
        &mut tables.uses
    }

    fn derive<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<(Uses, &'db Derived)> {
        let derived = queries::simplified(db, function)?;
        let lines = queries::lines(db, function).clone();
        let candidate = match is_input(db, &function.name(db).module) {
            true => candidate(db, function),
            false => None,
        };
        Some((Uses { lines, candidate, ..Uses::of(&derived.unit) }, derived))
    }
}

impl Summary for Code {
    fn table(tables: &mut Tables) -> &mut Table<Code> {
        &mut tables.code
    }

    fn derive<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<(Code, &'db Derived)> {
        code(db, function).clone().zip(queries::optimised(db, function))
    }
}

#[salsa::tracked]
fn code<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Code> {
    Some(Code::of(&queries::optimised(db, function)?.unit))
}

/// The summaries of one build.
pub(super) struct Summaries<'a> {
    context: Context<'a>,
    modules: FxHashMap<Atom, Stored>,
    /// A hash of the compiler and its settings, once that is needed.
    setting: Option<Key>,
    fingerprints: FxHashMap<Atom, Key>,
    /// For each input, a hash of each function that callers may inline, in order.
    candidates: FxHashMap<Atom, Vec<(Local, Key)>>,
    fresh: usize,
    /// How many summaries have been asked for.
    pub(super) read: usize,
}

struct Stored {
    key: Key,
    tables: Tables,
    is_changed: bool,
}

impl<'a> Summaries<'a> {
    pub(super) fn new(context: Context<'a>) -> Summaries<'a> {
        let (modules, fingerprints, candidates) = Default::default();
        Summaries { context, modules, setting: None, fingerprints, candidates, fresh: 0, read: 0 }
    }

    /// The summary of each of `functions`.
    pub(super) fn get<T: Summary>(&mut self, functions: &[Mfa]) -> Result<Vec<Row<T>>, Error> {
        self.read += functions.len();
        self.load(functions)?;
        let found: Vec<_> = functions.iter().map(|function| self.current(function)).collect();
        let missing = functions.iter().zip(&found).filter(|(_, found)| found.is_none());
        let missing: Vec<_> = missing.map(|(function, _)| function.clone()).collect();
        let mut derived = self.derive(&missing)?.into_iter();
        Ok(found.into_iter().filter_map(|found| found.or_else(|| derived.next())).collect())
    }

    /// Optimises all at once the functions of these inputs that are known and too large to inline.
    /// To find them call by call would leave threads idle.
    pub(super) fn optimise_ahead(&mut self, inputs: &[Atom]) -> Result<(), Error> {
        let mut functions = Vec::new();
        for module in inputs {
            let rows = self.modules.get(module).into_iter().flat_map(|stored| &stored.tables.uses);
            for ((name, arity), _) in rows.filter(|(_, uses)| uses.candidate.is_none()) {
                functions.push(Mfa::new(module.clone(), name.clone(), *arity));
            }
        }
        self.get::<Code>(&functions).map(drop)
    }

    /// The key for what follows from `question`, from the settings, and from some facts.
    pub(super) fn key(&mut self, question: impl Hash) -> Key {
        let db = self.context.db;
        let setting = self.setting.get_or_insert_with(|| {
            let compiler = (embedded::FRONT_END, embedded::BACK_END, db.project().passes(db));
            let world = db.project().world(db);
            let linkage = (world.is_closed, world.interprets_libraries, queries::replaceable(db));
            Key::of((compiler, linkage))
        });
        Key::of((setting, question))
    }

    /// The same, for one `kind` of thing about `module` as it is now.
    pub(super) fn key_of(&mut self, kind: &str, module: &Atom, question: impl Hash) -> Key {
        let fingerprint = self.fingerprint(module);
        self.key((kind, module, fingerprint, question))
    }

    /// What was remembered under `key`, if its facts still hold.
    pub(super) fn recall<T: DeserializeOwned>(&mut self, key: Key) -> Option<T> {
        let (facts, answer): (Vec<Fact>, T) = self.context.cache.recall(key)?;
        facts.iter().all(|fact| self.holds(fact)).then_some(answer)
    }

    /// Stores an `answer` that holds for as long as `facts` do.
    pub(super) fn remember<'f>(
        &self,
        key: Key,
        facts: impl Iterator<Item = &'f Fact>,
        answer: &impl Serialize,
    ) -> Result<(), Error> {
        let facts: FxHashSet<_> = facts.collect();
        Ok(self.context.cache.remember(key, &(Vec::from_iter(facts), answer))?)
    }

    /// Says what callers may inline of an input. Until then, nothing that has asked about that holds.
    pub(super) fn set_candidates(&mut self, module: &Atom, candidates: Vec<(Local, Key)>) {
        self.candidates.insert(module.clone(), candidates);
    }

    fn holds(&mut self, fact: &Fact) -> bool {
        let db = self.context.db;
        let holds = match fact {
            Fact::Module { name, fingerprint } => self.fingerprint(name) == *fingerprint,
            Fact::Export { function, exists } => {
                is_input(db, &function.module) && is_exported(db, function) == *exists
            }
            Fact::Candidate { function, unit } => {
                let local = (function.function.clone(), function.arity);
                self.candidates.get(&function.module).is_some_and(|all| {
                    let found = all.binary_search_by(|(name, _)| name.cmp(&local));
                    found.ok().map(|at| all[at].1) == *unit
                })
            }
        };
        if !holds {
            tracing::debug!(?fact, "no longer holds");
        }
        holds
    }

    fn fingerprint(&mut self, module: &Atom) -> Key {
        let db = self.context.db;
        let now = || queries::fingerprint(db, ModuleId::new(db, module));
        *self.fingerprints.entry(module.clone()).or_insert_with(now)
    }

    /// How many summaries were derived since this was last asked.
    pub(super) fn take_fresh(&mut self) -> usize {
        std::mem::take(&mut self.fresh)
    }

    /// Writes what is new, along with what other builds have written meanwhile.
    pub(super) fn save(&mut self) -> Result<(), Error> {
        for stored in self.modules.values_mut().filter(|stored| stored.is_changed) {
            let mut merged: Tables = self.context.cache.load(stored.key).unwrap_or_default();
            merged.uses.append(&mut stored.tables.uses);
            merged.code.append(&mut stored.tables.code);
            (stored.tables, stored.is_changed) = (merged, false);
            self.context.cache.save(stored.key, &stored.tables)?;
        }
        Ok(())
    }

    /// Reads the tables for the modules of `functions`, and fails if one has no sound tree.
    fn load(&mut self, functions: &[Mfa]) -> Result<(), Error> {
        let Context { db, workers, cache, .. } = self.context;
        let modules = functions.iter().map(|function| &function.module);
        let modules: BTreeSet<_> = modules.filter(|&it| !self.modules.contains_key(it)).collect();
        let modules: Vec<_> = modules.into_iter().cloned().collect();
        if modules.is_empty() {
            return Ok(());
        }
        let setting = self.key("summaries");
        let loaded = workers.map(db, &modules, |db, name| {
            let module = ModuleId::new(db, name);
            let file = queries::source(db, module).map(|source| source.file);
            let broken = file.filter(|&file| !queries::outline(db, file).is_sound);
            let errors = broken.map(|file| queries::syntax_diagnostics(db, file));
            let key = Key::of((setting, name, queries::fingerprint(db, module)));
            let tables: Option<Tables> = cache.load(key);
            tracing::debug!(module = %name, found = tables.is_some(), "summaries");
            let tables = tables.unwrap_or_default();
            Ok((Stored { key, tables, is_changed: false }, errors))
        })?;
        for (module, (stored, errors)) in modules.into_iter().zip(loaded) {
            self.context.report(&errors.unwrap_or_default())?;
            self.modules.insert(module, stored);
        }
        Ok(())
    }

    fn current<T: Summary>(&mut self, function: &Mfa) -> Option<Row<T>> {
        let table = T::table(&mut self.modules.get_mut(&function.module)?.tables);
        let row = table.get(&(function.function.clone(), function.arity))?.clone();
        row.facts.iter().all(|fact| self.holds(fact)).then_some(row)
    }

    fn derive<T: Summary>(&mut self, functions: &[Mfa]) -> Result<Vec<Row<T>>, Error> {
        let Context { db, workers, listener, .. } = self.context;
        listener(Event::Planned(functions.len() as u64));
        let rows = workers.map(db, functions, |db, function| {
            let (summary, derived) =
                T::derive(db, FunctionId::new(db, function)).ok_or_else(|| {
                    Error::Input(format!("`{function}` is called or exported, but has no code"))
                })?;
            listener(Event::Done(1));
            Ok(Row {
                facts: derived.consulted.iter().map(|consulted| Fact::of(db, consulted)).collect(),
                summary: summary.into(),
            })
        })?;
        self.fresh += rows.len();
        for (function, row) in functions.iter().zip(&rows) {
            let stored = self.modules.get_mut(&function.module).expect("its module was loaded");
            let local = (function.function.clone(), function.arity);
            T::table(&mut stored.tables).insert(local, row.clone());
            stored.is_changed = true;
        }
        Ok(rows)
    }
}
