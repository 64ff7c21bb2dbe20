//! What a build needs to know of each function, kept on disk with the others of its module.
//!
//! A summary lists the modules that it was derived from, each with its fingerprint at the time,
//! and holds for as long as those are the same. So a build neither parses nor lowers nor optimises
//! a function unless its module has changed, or one that it calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use erlcast_abi::natives::INTERNAL;
use erlcast_codegen::References;
use erlcast_db::queries::{self, Derived, FunctionId, Lines, Local, ModuleId};
use erlcast_db::{Db, Key};
use erlcast_ir::{Callee, Op, Terminator, Unit};
use erlcast_term::{Atom, Mfa, Term};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Context, Event};
use crate::{Error, embedded};

/// What a function can lead to, before anything is inlined.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Uses {
    /// The units that it calls.
    pub(super) calls: BTreeSet<Mfa>,
    /// The natives that it calls.
    pub(super) natives: BTreeSet<Mfa>,
    /// Its literals `fun M:F/A`.
    pub(super) funs: BTreeSet<Mfa>,
    /// The atoms that it has as values, and does not just match or compare.
    pub(super) atoms: BTreeSet<Atom>,
    /// The modules in which it calls a function whose name is in a variable.
    pub(super) targets: BTreeSet<Atom>,
    /// Whether it has a text that could be a format with `~p` or `~P`.
    pub(super) prints_terms: bool,
    pub(super) lines: Lines,
}

/// What the object of a function is made from, and what it needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Code {
    /// A hash of the final IR.
    pub(super) ir: Key,
    /// The number of its instructions, which is about what LLVM's time goes by.
    pub(super) size: u32,
    #[serde(with = "StoredReferences")]
    pub(super) references: References,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "References")]
struct StoredReferences {
    functions: BTreeSet<Mfa>,
    atoms: BTreeSet<Atom>,
    external_funs: BTreeSet<Mfa>,
    lines: BTreeSet<Mfa>,
}

type Table<T> = BTreeMap<Local, Row<T>>;

/// The summary of one function.
pub(super) struct Row<T> {
    /// The modules that it was derived from, each with its fingerprint at the time.
    sources: Vec<(Atom, Key)>,
    summary: Arc<T>,
}

impl<T: Serialize> Serialize for Row<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.sources, &*self.summary).serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Row<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Row<T>, D::Error> {
        let (sources, summary) = Deserialize::deserialize(deserializer)?;
        Ok(Row { sources, summary: Arc::new(summary) })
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

    /// The summary of `function`, if there is such a unit, and the modules consulted for it.
    fn derive<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<(Self, &'db Derived)>;
}

impl Summary for Uses {
    fn table(tables: &mut Tables) -> &mut Table<Uses> {
        &mut tables.uses
    }

    fn derive<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<(Uses, &'db Derived)> {
        let derived = queries::simplified(db, function)?;
        let lines = queries::lines(db, function).clone();
        Some((Uses { lines, ..Uses::of(&derived.unit) }, derived))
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

impl Code {
    pub(super) fn of(unit: &Unit) -> Code {
        let blocks = unit.bodies.values().flat_map(|body| body.blocks.values());
        Code {
            // Unlike the `Hash` of a unit, its text outlasts a change to the types of the IR.
            ir: Key::of(unit.to_string()),
            size: blocks.map(|block| block.insts.len() as u32 + 1).sum(),
            references: erlcast_codegen::references(unit),
        }
    }
}

impl Uses {
    fn of(unit: &Unit) -> Uses {
        let mut uses = Uses::default();
        for body in unit.bodies.values() {
            let mut values = Vec::new();
            for block in body.blocks.values() {
                block.callees().for_each(|callee| uses.callee(callee));
                for inst in block.all_insts() {
                    match &inst.op {
                        Op::Line(_) => continue,
                        // Keys are only compared. Clauses that give constants become such a table.
                        Op::MapGet => {
                            if let Some(Term::Map(table)) = body.constant(inst.args[0]) {
                                table.iter().for_each(|(_, value)| uses.constant(value));
                            }
                            continue;
                        }
                        Op::Native(native)
                            if (native.module, native.name) == (INTERNAL, "lookup") =>
                        {
                            let module = body.constant(inst.args[0]).and_then(Term::as_atom);
                            uses.targets.extend(module.cloned());
                        }
                        Op::Native(native) => uses.callee(&Callee::Native(native)),
                        _ => {}
                    }
                    values.extend_from_slice(&inst.args);
                }
                if !matches!(
                    block.terminator,
                    Terminator::Branch { .. } | Terminator::Invoke { .. }
                ) {
                    values.extend_from_slice(block.terminator.uses());
                }
            }
            values.sort_unstable();
            values.dedup();
            values.into_iter().filter_map(|it| body.constant(it)).for_each(|it| uses.constant(it));
        }
        uses
    }

    fn callee(&mut self, callee: &Callee) {
        match callee {
            Callee::Function(name) | Callee::Remote(name) => self.calls.insert(name.clone()),
            Callee::Native(it) => self.natives.insert(Mfa::new(it.module, it.name, it.arity)),
            Callee::Body(_) | Callee::Fun => false,
        };
    }

    pub(super) fn constant(&mut self, term: &Term) {
        for term in term.subterms() {
            match term {
                Term::Atom(atom) => drop(self.atoms.insert(atom.clone())),
                Term::ExternalFun(name) => drop(self.funs.insert(Mfa::clone(name))),
                Term::List(_) | Term::Bits(_) if !self.prints_terms => {
                    self.prints_terms =
                        term.to_text().is_some_and(|text| has_pretty_control(&text));
                }
                _ => {}
            }
        }
    }
}

fn has_pretty_control(format: &str) -> bool {
    let is_modifier = |char: char| char.is_ascii_digit() || "-.*tlkK".contains(char);
    let mut controls = format.split('~').skip(1);
    controls.any(|control| control.trim_start_matches(is_modifier).starts_with(['p', 'P']))
}

/// The summaries of one build.
pub(super) struct Summaries<'a> {
    context: Context<'a>,
    modules: FxHashMap<Atom, Stored>,
    fingerprints: FxHashMap<Atom, Key>,
    fresh: usize,
}

struct Stored {
    key: Key,
    tables: Tables,
    is_changed: bool,
}

impl<'a> Summaries<'a> {
    pub(super) fn new(context: Context<'a>) -> Summaries<'a> {
        Summaries { context, modules: <_>::default(), fingerprints: <_>::default(), fresh: 0 }
    }

    /// The summary of each of `functions`.
    pub(super) fn get<T: Summary>(&mut self, functions: &[Mfa]) -> Result<Vec<Arc<T>>, Error> {
        self.load(functions)?;
        let found: Vec<_> = functions.iter().map(|function| self.current(function)).collect();
        let missing = functions.iter().zip(&found).filter(|(_, found)| found.is_none());
        let missing: Vec<_> = missing.map(|(function, _)| function.clone()).collect();
        let mut derived = self.derive(&missing)?.into_iter();
        Ok(found.into_iter().filter_map(|found| found.or_else(|| derived.next())).collect())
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

    /// Leaves the tables for the next build.
    pub(super) fn keep_in_memory(self) {
        let tables = self.modules.into_values().map(|stored| (stored.key, stored.tables));
        self.context.recent.summaries.replace(tables);
    }

    /// Reads the tables for the modules of `functions`, and fails if one has no sound tree.
    fn load(&mut self, functions: &[Mfa]) -> Result<(), Error> {
        let Context { db, workers, cache, recent, .. } = self.context;
        let modules = functions.iter().map(|function| &function.module);
        let modules: BTreeSet<_> = modules.filter(|&it| !self.modules.contains_key(it)).collect();
        let modules: Vec<_> = modules.into_iter().cloned().collect();
        let loaded = workers.map(db, &modules, |db, name| {
            let module = ModuleId::new(db, name);
            let file = queries::source(db, module).map(|source| source.file);
            let broken = file.filter(|&file| !queries::outline(db, file).is_sound);
            let errors = broken.map(|file| queries::syntax_diagnostics(db, file));
            let compiler = (embedded::FRONT_END, embedded::BACK_END, db.project().passes(db));
            let world = db.project().world(db);
            let linkage = (world.is_closed, world.interprets_libraries, queries::replaceable(db));
            let key =
                Key::of(("summaries", compiler, linkage, name, queries::fingerprint(db, module)));
            let tables = recent.summaries.take(key).or_else(|| cache.load(key));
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

    fn current<T: Summary>(&mut self, function: &Mfa) -> Option<Arc<T>> {
        let table = T::table(&mut self.modules.get_mut(&function.module)?.tables);
        let Row { sources, summary } = table.get(&(function.function.clone(), function.arity))?;
        let db = self.context.db;
        let mut is_same = |(module, then): &(Atom, Key)| {
            let now = self.fingerprints.entry(module.clone());
            now.or_insert_with(|| queries::fingerprint(db, ModuleId::new(db, module))) == then
        };
        if let Some((changed, _)) = sources.iter().find(|source| !is_same(source)) {
            tracing::debug!(%function, %changed, "its summary is stale");
            return None;
        }
        Some(summary.clone())
    }

    fn derive<T: Summary>(&mut self, functions: &[Mfa]) -> Result<Vec<Arc<T>>, Error> {
        let Context { db, workers, listener, .. } = self.context;
        listener(Event::Planned(functions.len() as u64));
        let rows = workers.map(db, functions, |db, function| {
            let (summary, derived) =
                T::derive(db, FunctionId::new(db, function)).ok_or_else(|| {
                    Error::Input(format!("`{function}` is called or exported, but has no code"))
                })?;
            let source = |it: &Atom| (it.clone(), queries::fingerprint(db, ModuleId::new(db, it)));
            listener(Event::Done(1));
            Ok(Row {
                sources: derived.consulted.iter().map(source).collect(),
                summary: summary.into(),
            })
        })?;
        self.fresh += rows.len();
        let summaries = rows.iter().map(|row| row.summary.clone()).collect();
        for (function, row) in functions.iter().zip(rows) {
            let stored = self.modules.get_mut(&function.module).expect("its module was loaded");
            T::table(&mut stored.tables).insert((function.function.clone(), function.arity), row);
            stored.is_changed = true;
        }
        Ok(summaries)
    }
}
