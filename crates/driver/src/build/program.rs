//! What is linked: the units that are left after inlining, and the tables that complete them.

use std::collections::BTreeMap;
use std::sync::Arc;

use erlcast_abi::code::LineEntry;
use erlcast_codegen::{Export, Program, Sources};
use erlcast_db::queries::{self, ENTRY, FunctionId};
use erlcast_ir::Unit;
use erlcast_term::{Atom, Mfa, Term, etf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::entry::entry;
use super::reach::Reach;
use super::summaries::{Code, Summaries, Uses};
use crate::Error;

pub(super) struct Plan {
    /// Every unit, the entry among them.
    pub(super) units: BTreeMap<Mfa, Arc<Code>>,
    pub(super) entry: Unit,
    pub(super) program: Program,
    /// Empty, except under `-g`.
    pub(super) sources: Sources,
}

pub(super) fn plan(
    context: Context,
    main: &Mfa,
    reach: &Reach,
    summaries: &mut Summaries,
) -> Result<Plan, Error> {
    let entry = entry(main, &reach.on_load);
    let mut program = Program { manifest: manifest(context, main, reach), ..Program::default() };
    let exports =
        reach.exports.iter().map(|(name, unit)| (name.clone(), Export::Unit(unit.clone())));
    program.exports.extend(exports);

    let mut units = FxHashMap::default();
    let mut wanted: FxHashSet<_> = reach.exports.values().cloned().collect();
    let (mut with_lines, mut atoms) = (FxHashSet::default(), FxHashSet::default());
    let mut wave = vec![(ENTRY.clone(), Arc::new(Code::of(&entry)))];
    while !wave.is_empty() {
        for (name, code) in wave {
            let references = &code.references;
            wanted.extend(references.functions.iter().cloned());
            with_lines.extend(references.lines.iter().cloned());
            atoms.extend(references.atoms.iter().cloned());
            for fun in &references.external_funs {
                let unit = queries::export(context.db, FunctionId::new(context.db, fun));
                wanted.extend(unit.clone());
                program
                    .exports
                    .insert(fun.clone(), unit.clone().map_or(Export::Undefined, Export::Unit));
            }
            units.insert(name, code);
        }
        let names = std::mem::take(&mut wanted).into_iter().filter(|it| !units.contains_key(it));
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        let code = summaries.get::<Code>(&names)?;
        wave = names.into_iter().zip(code).collect();
    }

    program.atoms = atoms.into_iter().collect();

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
    Ok(Plan { units: units.into_iter().collect(), entry, program, sources: Sources::new() })
}

/// What `erlcast:manifest/0` returns.
fn manifest(context: Context, main: &Mfa, reach: &Reach) -> Vec<u8> {
    let text = |path: &std::path::Path| Term::string(&path.to_string_lossy());
    let pair = |name: &Atom, value| Term::tuple([Term::Atom(name.clone()), value]);
    let modules = reach.modules.iter().map(|(name, source)| {
        pair(name, source.map_or(Term::Nil, |source| text(source.file.path(context.db))))
    });
    let left_out = context.otp.modules().filter(|(name, _)| !reach.modules.contains_key(*name));
    let applications = reach.applications.iter().map(|(name, it)| pair(name, it.clone()));
    let fields = [
        ("main", Term::Atom(main.module.clone())),
        ("modules", Term::list(modules)),
        ("left_out", Term::list(left_out.map(|(name, _)| Term::Atom(name.clone())))),
        ("applications", Term::list(applications)),
        ("folders", Term::list(reach.folders.iter().map(|(name, it)| pair(name, it.clone())))),
        ("otp_root", text(context.otp.root())),
    ];
    etf::encode(&Term::map(fields.map(|(key, value)| (Term::atom(key), value))))
}
