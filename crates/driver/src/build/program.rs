//! What is linked: the units that are left after inlining, and the tables that complete them.

use std::collections::BTreeMap;
use std::sync::Arc;

use erlcast_abi::code::LineEntry;
use erlcast_abi::launch::Launch;
use erlcast_abi::natives::{self, Native};
use erlcast_codegen::{Bytecode, Export, NativeModule, Program, Sources};
use erlcast_db::Db;
use erlcast_db::queries::{self, ENTRY, ModuleId};
use erlcast_ir::Unit;
use erlcast_term::{Atom, Mfa, Term, etf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::{self, Bundle};
use super::entry::entry;
use super::manifest::manifest;
use super::reach::Reach;
use super::summaries::{Code, Summaries, Uses};
use super::{Context, Request, nifs};
use crate::Error;

pub(super) struct Plan {
    /// Every unit, the entry among them.
    pub(super) units: BTreeMap<Mfa, Arc<Code>>,
    pub(super) entry: Unit,
    pub(super) program: Program,
    /// What is in each of the program's archives.
    pub(super) bundles: Vec<Bundle>,
    /// Empty, except under `-g`.
    pub(super) sources: Sources,
}

pub(super) fn plan(
    context: Context,
    request: &Request,
    main: &Mfa,
    reach: &Reach,
    summaries: &mut Summaries,
) -> Result<Plan, Error> {
    // On OTP a module's NIFs are there by the time that another's `on_load` can call them.
    let mut on_load: Vec<_> = reach.on_load.iter().collect();
    on_load.sort_by_key(|function| !nifs::calls_load_nif(context.db, &function.module));
    let is_interpreted = queries::loading(context.db).interpreted.contains(&main.module);
    let entry = entry(main, is_interpreted, on_load);
    let release = carried::release(context, request, reach)?;
    let is_closed = context.db.project().world(context.db).is_closed;
    let manifest = manifest(context, request, reach, &release);
    let erlcast_project::launch::Launch { kind: role, name, version, arguments, .. } =
        &request.launch;
    let mut program = Program {
        manifest: etf::encode(&manifest),
        launch: Launch { role: *role, name, version, arguments }.encode(),
        library: request.library,
        archives: release.bundles.keys().map(|name| format!("archive.{name}")).collect(),
        bytecode: (!is_closed).then(|| bytecode(context, reach)),
        ..Program::default()
    };
    let exports =
        reach.exports.iter().map(|(name, unit)| (name.clone(), Export::Unit(unit.clone())));
    program.exports.extend(exports);

    let mut units = FxHashMap::default();
    let mut wanted: FxHashSet<_> =
        reach.exports.values().chain(reach.overrides.values()).cloned().collect();
    let (mut with_lines, mut atoms) = (FxHashSet::default(), FxHashSet::default());
    let mut wave = vec![(ENTRY.clone(), Arc::new(Code::of(&entry)))];
    while !wave.is_empty() {
        for (name, code) in wave {
            let references = &code.references;
            wanted.extend(references.functions.iter().cloned());
            with_lines.extend(references.lines.iter().cloned());
            atoms.extend(references.atoms.iter().cloned());
            for fun in &references.external_funs {
                program.exports.entry(fun.clone()).or_insert(Export::Undefined);
            }
            units.insert(name, code);
        }
        let names = std::mem::take(&mut wanted).into_iter().filter(|it| !units.contains_key(it));
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        let code = summaries.get::<Code>(&names)?;
        wave = names.into_iter().zip(code).collect();
    }

    // So the manifest can be read even when no more atoms can be made.
    atoms.extend(manifest.subterms().filter_map(Term::as_atom).cloned());
    program.atoms = atoms.into_iter().collect();
    program.modules =
        native_modules(context.db, reach.functions.keys().chain(units.keys()).chain(&with_lines));

    let mut with_lines: Vec<_> = with_lines.into_iter().collect();
    with_lines.sort_unstable();
    let uses = summaries.get::<Uses>(&with_lines)?;
    let files: FxHashSet<_> = uses.iter().map(|uses| &uses.lines.file).collect();
    let mut files: Vec<&Atom> = files.into_iter().collect();
    files.sort_unstable();
    let lines = |uses: &Uses| {
        let file = files.partition_point(|&file| *file < uses.lines.file) as u32;
        uses.lines.rows.iter().map(|&line| LineEntry { file, line }).collect()
    };
    program.lines = with_lines.into_iter().zip(uses.iter().map(|it| lines(it))).collect();
    program.files = files.iter().map(ToString::to_string).collect();
    let bundles = release.bundles.into_values().collect();
    Ok(Plan {
        units: units.into_iter().collect(),
        entry,
        program,
        bundles,
        sources: Sources::new(),
    })
}

/// The modules that have native code, or had before it was all inlined.
fn native_modules<'a>(
    db: &dyn Db,
    units: impl Iterator<Item = &'a Mfa>,
) -> BTreeMap<Atom, NativeModule> {
    let names: FxHashSet<_> = units.map(|unit| &unit.module).collect();
    let row = |name: &Atom| {
        let module = ModuleId::new(db, name);
        let digest = match queries::source(db, module) {
            Some(source) => queries::code_digest(db, source.file),
            None => queries::fingerprint(db, module),
        };
        (
            name.clone(),
            NativeModule {
                is_sealed: !queries::is_replaceable(db, module),
                digest: digest.bytes(),
            },
        )
    };
    names.into_iter().map(row).collect()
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
