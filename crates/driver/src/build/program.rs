//! What is linked: the units that are left after inlining, and the tables that complete them.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::launch::Launch;
use erlcast_abi::natives::{self, Native};
use erlcast_abi::symbols;
use erlcast_codegen::{Bytecode, Data, Export, Program, Target};
use erlcast_db::queries::{self, ENTRY, ModuleId};
use erlcast_db::{Db, Key};
use erlcast_ir::Unit;
use erlcast_term::{Atom, Mfa, Term, etf};
use rustc_hash::FxHashSet;

use super::carried::{self, Bundle};
use super::entry::entry;
use super::manifest::manifest;
use super::outward::Inputs;
use super::parts::{self, Contents, Parts, Want};
use super::reach::Reach;
use super::summaries::{Code, Summaries};
use super::{Context, Request, nifs};
use crate::Error;

pub(super) struct Plan {
    /// Every unit but the entry.
    pub(super) parts: Parts,
    pub(super) entry: Unit,
    pub(super) entry_code: Code,
    /// The tables, without the [names](parts::Names) of the parts.
    program: Program,
    /// The digests of its modules, one after another.
    digests: Vec<u8>,
    /// What is in each of the program's archives.
    bundles: Vec<Bundle>,
}

/// Static data of a program, which is laid out only if the cache lacks what is made of it.
#[derive(Clone, Copy)]
pub(super) enum Table<'a> {
    Program {
        plan: &'a Plan,
        is_appended: bool,
    },
    /// Apart from the rest, since they change with every edit.
    Digests(&'a [u8]),
    Archive(&'a str, &'a Bundle),
    Lines(&'a BTreeMap<Atom, Contents>),
}

pub(super) fn plan(
    context: Context,
    request: &Request,
    main: &Mfa,
    inputs: &Inputs,
    reach: &Reach,
    summaries: &mut Summaries,
) -> Result<Plan, Error> {
    let db = context.db;
    // On OTP a module's NIFs are there by the time that another's `on_load` can call them.
    let mut on_load: Vec<_> = reach.on_load.iter().collect();
    on_load.sort_by_key(|function| !nifs::calls_load_nif(db, &function.module));
    let is_interpreted = queries::loading(db).interpreted.contains(&main.module);
    let entry = entry(main, is_interpreted, on_load);
    let entry_code = Code::of(&entry);

    let units = reach.exports.values().chain(reach.overrides.values()).filter(|&it| *it != ENTRY);
    let wanted = units.cloned().map(Want::Code).chain(Want::all_of(&entry_code));
    let parts = parts::parts(context, inputs, wanted.collect(), summaries)?;

    // A module counts as native even if all of its code was inlined.
    let with_code = parts.iter().map(|part| &part.module).chain([&ENTRY.module]);
    let modules: BTreeSet<_> = reach.functions.keys().chain(with_code).collect();
    let digests = modules.iter().flat_map(|name| digest(db, name).bytes()).collect();
    let is_sealed = |name: &Atom| !queries::is_replaceable(db, ModuleId::new(db, name));
    let modules = modules.into_iter().map(|name| (name.clone(), is_sealed(name))).collect();

    let undefined = entry_code.references.external_funs.iter().map(|fun| (fun, Export::Undefined));
    let native = reach.exports.iter().map(|(name, unit)| (name, Export::Unit(unit.clone())));
    let mut exports = BTreeMap::new();
    exports.extend(undefined.chain(native).map(|(name, export)| (name.clone(), export)));

    let release = carried::release(context, request, reach)?;
    let manifest = manifest(context, request, reach, &release);
    // So the manifest can be read even when no more atoms can be made.
    let atoms = manifest.subterms().filter_map(Term::as_atom).chain(&entry_code.references.atoms);
    let erlcast_project::launch::Launch { kind: role, name, version, arguments, .. } =
        &request.launch;
    let program = Program {
        atoms: atoms.cloned().collect(),
        exports,
        manifest: etf::encode(&manifest),
        launch: Launch { role: *role, name, version, arguments }.encode(),
        modules,
        archives: release.bundles.keys().map(|name| format!("archive.{name}")).collect(),
        bytecode: (!db.project().world(db).is_closed).then(|| bytecode(context, reach)),
        is_appended: false,
    };
    let bundles = release.bundles.into_values().collect();
    Ok(Plan { parts, entry, entry_code, program, digests, bundles })
}

impl Plan {
    /// The number of its units.
    pub(super) fn units(&self) -> usize {
        self.parts.iter().map(|part| part.units).sum::<usize>() + 1
    }

    /// The digests and the archives.
    pub(super) fn blobs(&self) -> impl Iterator<Item = Table<'_>> {
        let archives = self.program.archives.iter().zip(&self.bundles);
        let archives = archives.map(|(symbol, bundle)| Table::Archive(symbol, bundle));
        [Table::Digests(&self.digests)].into_iter().chain(archives)
    }

    fn whole_program(&self, is_appended: bool) -> Program {
        let mut program = Program { is_appended, ..self.program.clone() };
        let names: Vec<_> = self.parts.iter().map(|part| part.names.decode()).collect();
        let atoms: FxHashSet<_> = names.iter().flat_map(|names| &names.atoms).collect();
        program.atoms.extend(atoms.into_iter().cloned());
        for name in names.iter().flat_map(|names| &names.exports) {
            program.exports.insert(name.clone(), Export::Unit(name.clone()));
        }
        for name in names.iter().flat_map(|names| &names.external_funs) {
            program.exports.entry(name.clone()).or_insert(Export::Undefined);
        }
        program
    }
}

impl Table<'_> {
    /// A hash of what it holds.
    pub(super) fn key(self) -> Key {
        match self {
            Table::Program { plan, is_appended } => {
                let names: Vec<_> = plan.parts.iter().map(|part| part.names_key).collect();
                Key::of(("program", &plan.program, names, is_appended))
            }
            Table::Digests(digests) => Key::of(("digests", digests)),
            Table::Archive(symbol, bundle) => Key::of(("archive", symbol, bundle)),
            Table::Lines(all) => {
                Key::of(("lines", Vec::from_iter(all.values().flat_map(Contents::line_tables))))
            }
        }
    }

    /// About how many items it has.
    pub(super) fn size(self) -> usize {
        match self {
            Table::Program { plan, .. } => plan.units(),
            Table::Digests(_) => 1,
            Table::Archive(_, bundle) => bundle.len(),
            Table::Lines(all) => all.len(),
        }
    }

    pub(super) fn data(self, target: Target) -> Result<Data, Error> {
        Ok(match self {
            Table::Program { plan, is_appended } => {
                Data::of_program(&plan.whole_program(is_appended), target)
            }
            Table::Digests(digests) => Data::of_bytes(symbols::DIGESTS, digests.to_vec()),
            Table::Archive(symbol, bundle) => Data::of_bytes(symbol, bundle.archive()?),
            Table::Lines(all) => {
                Data::of_lines(all.values().flat_map(Contents::line_tables), target)
            }
        })
    }
}

/// What tells a stored fun whether the code of its module has changed.
fn digest(db: &dyn Db, name: &Atom) -> Key {
    let module = ModuleId::new(db, name);
    match queries::source(db, module) {
        Some(source) => queries::code_digest(db, source.file),
        None => queries::fingerprint(db, module),
    }
}

fn bytecode(context: Context, reach: &Reach) -> Bytecode {
    let is_carried = |native: &&Native| {
        context
            .otp
            .application_of(native.module)
            .is_some_and(|it| reach.applications.contains_key(it))
    };
    let load_nif = natives::find(natives::INTERNAL, "load_nif", 4).filter(|_| reach.loads_nifs);
    Bytecode {
        natives: natives::all().filter(is_carried).chain(load_nif).collect(),
        overrides: reach.overrides.clone(),
    }
}
