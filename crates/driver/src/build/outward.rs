//! What each input means to the rest of the program.
//!
//! All that an input exports is native, and so is all that this calls within it, whatever the other
//! modules do. So that is worked out once for each version of the module, and a build looks at the
//! functions of only those inputs that have changed.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::natives::RECORDS_FUNCTION;
use erlcast_db::queries::{self, ENTRY, Local, ModuleId, Origin};
use erlcast_db::{Db, Encoded, Key};
use erlcast_term::{Atom, Mfa};
use serde::{Deserialize, Serialize};

use super::Context;
use super::hints::{self, Access};
use super::summaries::{Row, Summaries, Uses};
use crate::Error;

/// The inputs, by name.
pub(super) type Inputs = BTreeMap<Atom, Outward>;

/// One input, as other modules see it.
#[derive(Serialize, Deserialize)]
pub(super) struct Outward {
    /// What its functions lead to outside it. Most are merged, under the name of one of them.
    pub(super) uses: Encoded<Vec<(Mfa, Uses)>>,
    /// A hash of all in it that reachability depends on.
    pub(super) key: Key,
    /// The number of its native functions.
    pub(super) functions: usize,
    /// A hash of each function that callers may inline.
    candidates: Vec<(Local, Key)>,
}

/// The outward side of each input. From then on, `summaries` can tell whether what one of them has
/// inlined of another is still the same.
pub(super) fn of_inputs(context: Context, summaries: &mut Summaries) -> Result<Inputs, Error> {
    let db = context.db;
    let key = |summaries: &mut Summaries, module: &Atom| summaries.key_of("outward", module, ());
    let (mut inputs, mut stale) = (Inputs::new(), Vec::new());
    for module in context.user_modules()? {
        if queries::origin(db, ModuleId::new(db, &module)) != Some(Origin::Input) {
            continue;
        }
        let key = key(summaries, &module);
        match summaries.recall(key) {
            Some(outward) => _ = inputs.insert(module, outward),
            None => stale.push(module),
        }
    }
    for (module, rows) in closures(db, &stale, summaries)? {
        let (outward, key) = (summarise(db, &module, &rows), key(summaries, &module));
        summaries.remember(key, rows.values().flat_map(|row| row.facts.iter()), &outward)?;
        inputs.insert(module, outward);
    }
    for (module, outward) in &mut inputs {
        summaries.set_candidates(module, std::mem::take(&mut outward.candidates));
    }
    Ok(inputs)
}

/// The functions of an input that are native for their own sake.
pub(super) fn roots(db: &dyn Db, name: &Atom) -> Vec<Mfa> {
    let module = ModuleId::new(db, name);
    let exports = queries::exports(db, module).values().filter(|&unit| *unit != ENTRY);
    let mut roots: Vec<_> = exports.cloned().collect();
    if let Some(source) = queries::source(db, module) {
        let outline = queries::outline(db, source.file);
        // The table of exports in a `.beam` file lacks the function that lists its native records.
        let records = outline.exports.iter().filter(|(name, _)| name == RECORDS_FUNCTION).cloned();
        let others = records.chain(outline.on_load.clone().map(|function| (function, 0)));
        roots.extend(others.map(|(function, arity)| Mfa::new(name.clone(), function, arity)));
    }
    roots
}

type Rows = BTreeMap<Mfa, Row<Uses>>;

/// For each of `modules`, what its roots reach without leaving it.
fn closures(
    db: &dyn Db,
    modules: &[Atom],
    summaries: &mut Summaries,
) -> Result<BTreeMap<Atom, Rows>, Error> {
    let mut wave: BTreeSet<_> = modules.iter().flat_map(|module| roots(db, module)).collect();

    // Nearly all functions will be reached, and all at once they keep every thread busy.
    let mut likely = wave.clone();
    for module in modules {
        let file = queries::source(db, ModuleId::new(db, module)).map(|source| source.file);
        for (function, arity) in file.iter().flat_map(|&file| queries::private_functions(db, file))
        {
            likely.insert(Mfa::new(module.clone(), function.clone(), *arity));
        }
    }
    summaries.get::<Uses>(&Vec::from_iter(likely))?;

    let mut found: BTreeMap<_, _> = modules.iter().map(|it| (it.clone(), Rows::new())).collect();
    while !wave.is_empty() {
        let names = Vec::from_iter(std::mem::take(&mut wave));
        for (name, row) in names.iter().zip(summaries.get::<Uses>(&names)?) {
            let is_local = |callee: &&Mfa| callee.module == name.module && **callee != ENTRY;
            wave.extend(row.calls.iter().filter(is_local).cloned());
            found.entry(name.module.clone()).or_default().insert(name.clone(), row);
        }
        wave.retain(|name| !found[&name.module].contains_key(name));
    }
    Ok(found)
}

fn summarise(db: &dyn Db, name: &Atom, rows: &Rows) -> Outward {
    let is_closed = db.project().world(db).is_closed;
    let mut uses: Vec<(Mfa, Uses)> = Vec::new();
    let mut merged = None;
    for (function, row) in rows {
        let mut outward = Uses::default();
        outward.merge(row);
        outward.calls.retain(|callee| callee.module != *name);
        if hints::is_inert(function) {
            // They count for nothing, and those of `module_info` change with each new function.
            outward.atoms.clear();
        }
        if stands_alone(function, &outward, is_closed) {
            uses.push((function.clone(), outward));
        } else {
            merged.get_or_insert_with(|| (function.clone(), Uses::default())).1.merge(&outward);
        }
    }
    uses.extend(merged);

    let module = ModuleId::new(db, name);
    let outline = queries::source(db, module).map(|source| queries::outline(db, source.file));
    let declared = outline.map(|outline| (&outline.keep, &outline.on_load));
    let key = Key::of((name, &uses, queries::exports(db, module), declared));
    let candidate = |(function, row): (&Mfa, &Row<Uses>)| {
        Some(((function.function.clone(), function.arity), row.candidate?))
    };
    let candidates = rows.iter().filter_map(candidate).collect();
    Outward { uses: Encoded::new(&uses), key, functions: rows.len(), candidates }
}

/// Whether a rule of reachability goes by the name of `function`, or by what it has together.
fn stands_alone(function: &Mfa, uses: &Uses, is_closed: bool) -> bool {
    hints::is_inert(function)
        || hints::is_unlikely(function)
        || hints::implied(function, true, is_closed).next().is_some()
        || !uses.targets.is_empty()
        || uses.atoms.iter().any(|atom| hints::access(atom, is_closed) == Access::Hidden)
}
