//! The code of a program, module by module.
//!
//! A [`Part`] says what a module's code needs from the others, and has a hash of what it holds. That
//! of an input is remembered by itself, and those of the libraries together, so after an edit only
//! the [`Contents`] of the edited module are gathered again.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::symbols;
use erlcast_db::queries::{self, ENTRY, ModuleId};
use erlcast_db::{Encoded, Key};
use erlcast_term::{Atom, Mfa};
use serde::{Deserialize, Serialize};

use super::Context;
use super::outward::{self, Inputs};
use super::summaries::{Code, Fact, Row, Summaries, Uses};
use crate::Error;

/// What one module's code can need of another's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Want {
    /// The code of a unit.
    Code(Mfa),
    /// The line table of a unit, which it has inlined.
    Lines(Mfa),
}

impl Want {
    pub(super) fn all_of(code: &Code) -> impl Iterator<Item = Want> {
        let units = code.references.functions.iter().filter(|&unit| *unit != ENTRY);
        let lines = code.references.lines.iter().cloned().map(Want::Lines);
        units.cloned().map(Want::Code).chain(lines)
    }

    fn module(&self) -> &Atom {
        let (Want::Code(unit) | Want::Lines(unit)) = self;
        &unit.module
    }

    pub(super) fn symbol(&self) -> String {
        match self {
            Want::Code(unit) => symbols::function(&unit.module, &unit.function, unit.arity),
            Want::Lines(unit) => symbols::lines(&unit.module, &unit.function, unit.arity),
        }
    }
}

/// The native code of one module.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) module: Atom,
    /// What it has for other modules and for the tables, in order. The rest follows from these.
    pub(super) roots: Vec<Want>,
    /// A hash of its roots, its final IR and its lines.
    pub(super) key: Key,
    /// The number of its units.
    pub(super) units: usize,
    /// What it needs of the modules that it was not gathered with.
    wants: Vec<Want>,
    pub(super) names: Encoded<Names>,
    /// A hash of those.
    pub(super) names_key: Key,
}

/// What a part needs in the program's tables.
#[derive(Hash, Serialize, Deserialize)]
pub(super) struct Names {
    pub(super) atoms: Vec<Atom>,
    pub(super) external_funs: Vec<Mfa>,
    /// The exports of an input. Reachability chooses those of the libraries.
    pub(super) exports: Vec<Mfa>,
}

/// The units and line tables of one module.
#[derive(Default)]
pub(super) struct Contents {
    roots: BTreeSet<Want>,
    wants: BTreeSet<Want>,
    pub(super) units: BTreeMap<Mfa, Row<Code>>,
    pub(super) lines: BTreeMap<Mfa, Row<Uses>>,
}

/// The parts of a program.
pub(super) struct Parts {
    pub(super) libraries: Vec<Part>,
    pub(super) inputs: Vec<Part>,
}

impl Parts {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Part> {
        self.libraries.iter().chain(&self.inputs)
    }
}

/// The parts that hold the roots of the inputs, all that is `wanted`, and all that those lead to.
pub(super) fn parts(
    context: Context,
    inputs: &Inputs,
    mut wanted: Vec<Want>,
    summaries: &mut Summaries,
) -> Result<Parts, Error> {
    let mut own: BTreeMap<Atom, Part> = BTreeMap::new();
    let mut libraries = Vec::new();
    // Code that is inlined into another module may call what its own no longer does.
    let mut further_roots: BTreeMap<Atom, BTreeSet<Want>> = BTreeMap::new();
    let mut library_roots = BTreeSet::new();
    let mut stale: BTreeSet<Atom> = inputs.keys().cloned().collect();
    let mut are_libraries_stale = false;

    // Roots are only ever added, so this ends.
    loop {
        for part in of_inputs(context, &std::mem::take(&mut stale), &further_roots, summaries)? {
            wanted.extend_from_slice(&part.wants);
            own.insert(part.module.clone(), part);
        }
        for want in wanted.drain(..) {
            match own.get(want.module()) {
                None => are_libraries_stale |= library_roots.insert(want),
                Some(part) if part.roots.binary_search(&want).is_err() => {
                    stale.insert(part.module.clone());
                    further_roots.entry(part.module.clone()).or_default().insert(want);
                }
                Some(_) => {}
            }
        }
        if !stale.is_empty() {
            continue;
        }
        if !std::mem::take(&mut are_libraries_stale) {
            return Ok(Parts { libraries, inputs: own.into_values().collect() });
        }
        libraries = of_libraries(inputs, &library_roots, summaries)?;
        wanted.extend(libraries.iter().flat_map(|part| part.wants.iter().cloned()));
    }
}

fn of_inputs(
    context: Context,
    modules: &BTreeSet<Atom>,
    further_roots: &BTreeMap<Atom, BTreeSet<Want>>,
    summaries: &mut Summaries,
) -> Result<Vec<Part>, Error> {
    let db = context.db;
    let key = |summaries: &mut Summaries, module: &Atom| {
        summaries.key_of("part", module, further_roots.get(module))
    };
    let (mut parts, mut stale, mut roots) = (Vec::new(), Vec::new(), Vec::new());
    for module in modules {
        let key = key(summaries, module);
        if let Some(part) = summaries.recall(key) {
            parts.push(part);
            continue;
        }
        stale.push(module.clone());
        for unit in outward::roots(db, module) {
            roots.extend([Want::Code(unit.clone()), Want::Lines(unit)]);
        }
        roots.extend(further_roots.get(module).into_iter().flatten().cloned());
    }

    summaries.optimise_ahead(&stale)?;
    for (module, contents) in gather(roots, |_| false, summaries)? {
        let exports = queries::exports(db, ModuleId::new(db, &module)).values().cloned().collect();
        let (key, part) = (key(summaries, &module), contents.part(module, exports));
        summaries.remember(key, contents.facts(), &part)?;
        parts.push(part);
    }
    Ok(parts)
}

fn of_libraries(
    inputs: &Inputs,
    roots: &BTreeSet<Want>,
    summaries: &mut Summaries,
) -> Result<Vec<Part>, Error> {
    let key = summaries.key(("libraries", roots, Vec::from_iter(inputs.keys())));
    if let Some(parts) = summaries.recall(key) {
        return Ok(parts);
    }
    let all = gather(roots.iter().cloned(), |module| !inputs.contains_key(module), summaries)?;
    let part = |(module, contents): (&Atom, &Contents)| contents.part(module.clone(), Vec::new());
    let parts: Vec<_> = all.iter().map(part).collect();
    summaries.remember(key, all.values().flat_map(Contents::facts), &parts)?;
    Ok(parts)
}

/// What is in each of `parts`.
pub(super) fn contents<'a>(
    parts: impl IntoIterator<Item = &'a Part>,
    summaries: &mut Summaries,
) -> Result<BTreeMap<Atom, Contents>, Error> {
    gather(parts.into_iter().flat_map(|part| part.roots.iter().cloned()), |_| false, summaries)
}

/// All that `roots` lead to within their modules, and in the others that it `enters`.
fn gather(
    roots: impl IntoIterator<Item = Want>,
    enters: impl Fn(&Atom) -> bool,
    summaries: &mut Summaries,
) -> Result<BTreeMap<Atom, Contents>, Error> {
    fn of<'a>(all: &'a mut BTreeMap<Atom, Contents>, module: &Atom) -> &'a mut Contents {
        all.entry(module.clone()).or_default()
    }

    let mut all = BTreeMap::new();
    let mut wave = BTreeSet::from_iter(roots);
    for root in &wave {
        of(&mut all, root.module()).roots.insert(root.clone());
    }
    let mut with_lines = BTreeSet::new();
    while !wave.is_empty() {
        let mut units = Vec::new();
        for want in std::mem::take(&mut wave) {
            match want {
                Want::Lines(unit) => _ = with_lines.insert(unit),
                Want::Code(unit) if of(&mut all, &unit.module).units.contains_key(&unit) => {}
                Want::Code(unit) => units.push(unit),
            }
        }
        for (unit, code) in units.iter().zip(summaries.get::<Code>(&units)?) {
            for want in Want::all_of(&code) {
                if *want.module() == unit.module {
                    wave.insert(want);
                } else if enters(want.module()) {
                    of(&mut all, want.module()).roots.insert(want.clone());
                    wave.insert(want);
                } else {
                    of(&mut all, &unit.module).wants.insert(want);
                }
            }
            of(&mut all, &unit.module).units.insert(unit.clone(), code);
        }
    }
    let with_lines = Vec::from_iter(with_lines);
    for (unit, uses) in with_lines.iter().zip(summaries.get::<Uses>(&with_lines)?) {
        of(&mut all, &unit.module).lines.insert(unit.clone(), uses);
    }
    Ok(all)
}

impl Contents {
    fn part(&self, module: Atom, exports: Vec<Mfa>) -> Part {
        let references = || self.units.values().map(|code| &code.references);
        let atoms: BTreeSet<_> = references().flat_map(|it| &it.atoms).collect();
        let funs: BTreeSet<_> = references().flat_map(|it| &it.external_funs).collect();
        let names = Names {
            atoms: atoms.into_iter().cloned().collect(),
            external_funs: funs.into_iter().cloned().collect(),
            exports,
        };
        let units: Vec<_> = self.units.values().map(|code| code.ir).collect();
        Part {
            module,
            roots: self.roots.iter().cloned().collect(),
            key: Key::of((&self.roots, &units, Vec::from_iter(self.line_tables()))),
            units: units.len(),
            wants: self.wants.iter().cloned().collect(),
            names_key: Key::of(&names),
            names: Encoded::new(&names),
        }
    }

    /// Each unit that has a line table, with its file and its rows.
    pub(super) fn line_tables(&self) -> impl Iterator<Item = (&Mfa, &str, &[u32])> {
        self.lines.iter().map(|(unit, uses)| (unit, &*uses.lines.file, &*uses.lines.rows))
    }

    fn facts(&self) -> impl Iterator<Item = &Fact> {
        let of_lines = self.lines.values().flat_map(|row| row.facts.iter());
        self.units.values().flat_map(|row| row.facts.iter()).chain(of_lines)
    }
}
