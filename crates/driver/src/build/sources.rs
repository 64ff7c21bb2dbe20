//! Where a debugger finds the source of each unit.

use std::collections::BTreeMap;
use std::path::Path;

use erlcast_codegen::{self as codegen, Source, Sources};
use erlcast_db::Db;
use erlcast_db::queries::{self, FunctionId, Kind, Lines, ModuleId, Origin};
use erlcast_ir::Unit;
use erlcast_term::{Atom, Mfa};

use super::parts::Contents;
use super::summaries::{Summaries, Uses};
use crate::Error;

/// The sources of all that these modules compile or have inlined.
pub(super) fn of_contents(
    db: &dyn Db,
    modules: &BTreeMap<Atom, Contents>,
    summaries: &mut Summaries,
) -> Result<Sources, Error> {
    let names = modules.values().flat_map(|it| it.units.keys().chain(it.lines.keys()));
    let names: Vec<_> = names.cloned().collect();
    let uses = summaries.get::<Uses>(&names)?;
    Ok(names.iter().zip(uses).filter_map(|(name, uses)| source(db, name, &uses.lines)).collect())
}

/// The same for some units alone.
pub(super) fn of_units(db: &dyn Db, units: &[&Unit]) -> Sources {
    let names =
        |unit: &Unit| codegen::references(unit).lines.into_iter().chain([unit.name.clone()]);
    let source = |name| source(db, &name, queries::lines(db, FunctionId::new(db, &name)));
    units.iter().copied().flat_map(names).filter_map(source).collect()
}

fn source(db: &dyn Db, unit: &Mfa, lines: &Lines) -> Option<(Mfa, Source)> {
    let module =
        queries::source(db, ModuleId::new(db, &unit.module)).filter(|_| lines.start != 0)?;
    let (mut folder, mut file) =
        (std::env::current_dir().unwrap_or_default(), Path::new(&lines.file));
    // A `.beam` file names its source as it was where that was compiled.
    let beside = (queries::kind(db, module.file) == Kind::Beam).then(|| {
        let src = folder.join(module.file.path(db)).parent()?.with_file_name("src");
        Some(Path::new(file.file_name()?)).filter(|name| src.join(name).is_file()).zip(Some(src))
    });
    if let Some(found) = beside.flatten() {
        (file, folder) = found;
    } else if matches!(module.origin, Origin::Shipped | Origin::Otp) {
        // Its object serves the programs of every folder.
        folder.clear();
    }
    let [folder, file] = [&*folder, file].map(|path| path.to_string_lossy().into_owned());
    Some((unit.clone(), Source { folder, file, start: lines.start, rows: lines.rows.clone() }))
}
