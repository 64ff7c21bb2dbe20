//! Where a module comes from, and what a call into it reaches.
//!
//! The user's inputs come first, then the modules that ship with the runtime, the code path and
//! OTP. A shipped module with `-erlcast_overrides(M).` puts its exports in the place of OTP's
//! functions of the same name in `M`, or adds them to `M`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use erlcast_sema::Marks;
use erlcast_term::{Atom, Mfa};
use rustc_hash::FxHashMap;

use super::FunctionId;
use super::files::{Kind, beam_interface, kind, stem};
use super::outlines::{Local, file_fingerprint, local, outline, private_functions};
use crate::cache::Key;
use crate::{Db, File, embedded};

/// The function through which the runtime's boot module starts the user's program. Its unit is made
/// last, when the rest of the program is known.
pub static ENTRY: Mfa = Mfa {
    module: Atom::new_static("erlcast_program"),
    function: Atom::new_static("main"),
    arity: 1,
};

pub use self::id::ModuleId;

#[expect(missing_docs, reason = "salsa does not document the methods that it generates")]
mod id {
    /// The name of a module, which need not exist.
    #[salsa::interned(debug, revisions = usize::MAX)]
    pub struct ModuleId<'db> {
        pub name: erlcast_term::Atom,
    }
}

/// The file of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file.
    pub file: File,
    /// How it was found.
    pub origin: Origin,
}

/// Whose code a module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of the inputs.
    Input,
    /// One that ships with the runtime.
    Shipped,
    /// One of a dependency, or on the code path.
    Library,
    /// One of OTP's.
    Otp,
}

impl Source {
    /// What its functions record for a debugger. OTP's record nothing, so that their IR is the same
    /// with and without `-g`.
    pub(super) fn marks(self, db: &dyn Db) -> Marks {
        match self.origin {
            Origin::Input | Origin::Library => db.project().marks(db),
            Origin::Shipped | Origin::Otp => Marks::None,
        }
    }
}

/// The name by which the module in `file` is called.
#[salsa::tracked]
pub fn module_name(db: &dyn Db, file: File) -> Atom {
    let declared = match kind(db, file) {
        Kind::Source => None,
        Kind::Script => Some(outline(db, file).name.clone()),
        Kind::Beam => beam_interface(db, file).as_ref().map(|it| it.name.clone()),
    };
    declared.unwrap_or_else(|| stem(file.path(db)))
}

#[salsa::tracked]
fn input_modules(db: &dyn Db) -> FxHashMap<Atom, File> {
    let files = db.project().inputs(db).iter().rev().map(|path| db.file(path));
    files.map(|file| (module_name(db, file).clone(), file)).collect()
}

/// The file of `module`, if it has one.
#[salsa::tracked(returns(copy))]
pub fn source<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Option<Source> {
    let name = module.name(db);
    if let Some(&file) = input_modules(db).get(name) {
        return Some(Source { file, origin: Origin::Input });
    }
    if let Some(file) = shipped(db, name) {
        return Some(Source { file, origin: Origin::Shipped });
    }
    library(db, name).or_else(|| {
        let file = db.file(&db.otp()?.beam(name)?);
        Some(Source { file, origin: Origin::Otp })
    })
}

fn shipped(db: &dyn Db, module: &str) -> Option<File> {
    Some(db.file(&Path::new(embedded::SHIPPED_FOLDER).join(SHIPPED.get(module)?.file_name)))
}

/// The module's file in a dependency or on the code path.
pub(super) fn library(db: &dyn Db, module: &str) -> Option<Source> {
    let file = db.file(libraries(db).get(module)?);
    Some(Source { file, origin: Origin::Library })
}

/// The modules of the applications, and those on the code path.
#[salsa::tracked]
fn libraries(db: &dyn Db) -> FxHashMap<Atom, std::path::PathBuf> {
    let in_applications = db.project().applications(db).iter().flat_map(|it| &it.modules);
    // The editor lists headers too, and `logger.hrl` must not hide the module `logger`.
    let in_applications = in_applications.filter(|it| it.extension().is_none_or(|it| it != "hrl"));
    let mut modules = FxHashMap::default();
    for path in in_applications.chain(db.project().code_path_files(db)) {
        modules.entry(stem(path)).or_insert_with(|| path.clone());
    }
    modules
}

/// The modules that come from a dependency or the code path, in order.
pub fn library_modules(db: &dyn Db) -> Vec<&Atom> {
    let is_library = |name: &&Atom| {
        source(db, ModuleId::new(db, *name)).is_some_and(|source| source.origin == Origin::Library)
    };
    let mut names: Vec<_> = libraries(db).keys().filter(is_library).collect();
    names.sort_unstable();
    names
}

/// The modules that ship with the runtime.
pub fn shipped_modules() -> impl Iterator<Item = &'static Atom> {
    SHIPPED.keys()
}

struct Shipped {
    file_name: &'static str,
    /// The module in its `-erlcast_overrides`.
    overrides: Option<Atom>,
}

/// The shipped modules. Searching their text spares every build the parsing of them all.
static SHIPPED: LazyLock<BTreeMap<Atom, Shipped>> = LazyLock::new(|| {
    const ATTRIBUTE: &[u8] = b"\n-erlcast_overrides(";
    let target = |text: &[u8]| {
        let rest = &text[memchr::memmem::find(text, ATTRIBUTE)? + ATTRIBUTE.len()..];
        let name = str::from_utf8(&rest[..memchr::memchr(b')', rest)?]).ok()?;
        Some(Atom::new(name.trim().trim_matches('\'')))
    };
    let module = |&(file_name, text): &(&'static str, _)| {
        let (name, overrides) = (Atom::new(file_name.strip_suffix(".erl")?), target(text));
        // One that is named after the module that it overrides must not replace that.
        let is_namesake = overrides.as_ref() == Some(&name);
        let name = if is_namesake { format!("{name}.overrides").into() } else { name };
        Some((name, Shipped { file_name, overrides }))
    };
    embedded::SHIPPED.iter().filter_map(module).collect()
});

/// The module whose functions `module` overrides.
pub fn overridden(module: &str) -> Option<&'static Atom> {
    SHIPPED.get(module)?.overrides.as_ref()
}

/// The name and file of each module that overrides functions of `module`.
fn overriders<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Vec<(&'static Atom, File)> {
    if source(db, module).is_some_and(|it| matches!(it.origin, Origin::Input | Origin::Library)) {
        return Vec::new();
    }
    let names = SHIPPED.iter().filter(|(_, it)| it.overrides.as_ref() == Some(module.name(db)));
    names.filter_map(|(name, _)| Some((name, shipped(db, name)?))).collect()
}

/// The functions of `module` that are overridden or added, each with the unit that takes its place.
#[salsa::tracked]
pub fn overrides<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> BTreeMap<Local, Mfa> {
    let mut found = BTreeMap::new();
    for (overrider, file) in overriders(db, module) {
        for (name, arity) in outline(db, file).exports.iter().filter(|it| it.0 != "module_info") {
            found.insert((name.clone(), *arity), Mfa::new(overrider.clone(), name.clone(), *arity));
        }
    }
    found
}

/// The functions that other modules can call in `module`, each with the unit that it runs.
#[salsa::tracked]
pub fn exports<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> BTreeMap<(Atom, u8), Mfa> {
    static NATIVES: LazyLock<Vec<Mfa>> = LazyLock::new(|| erlcast_lower::native_units().collect());

    let name = module.name(db);
    let file = source(db, module).map(|source| source.file);
    let mut own: BTreeSet<Local> = match file {
        Some(file) if kind(db, file) == Kind::Beam => {
            beam_interface(db, file).iter().flat_map(|it| &it.exports).filter_map(local).collect()
        }
        Some(file) => outline(db, file).exports.clone(),
        None => BTreeSet::new(),
    };
    let others = NATIVES.iter().chain(db.project().units(db).keys()).chain([&ENTRY]);
    own.extend(others.filter(|it| it.module == *name).map(|it| (it.function.clone(), it.arity)));

    let unit = |(function, arity): &Local| Mfa::new(name.clone(), function.clone(), *arity);
    let mut exports: BTreeMap<_, _> = own.into_iter().map(|it| (it.clone(), unit(&it))).collect();
    for (function, unit) in overrides(db, module) {
        if exports.contains_key(function) || !is_private(db, module, function) {
            exports.insert(function.clone(), unit.clone());
        }
    }
    exports
}

pub(super) fn is_private<'db>(db: &'db dyn Db, module: ModuleId<'db>, function: &Local) -> bool {
    source(db, module).is_some_and(|source| private_functions(db, source.file).contains(function))
}

/// The unit that a remote call of `function` runs. Exporting one more function reruns this, but
/// nothing that depends on it.
#[salsa::tracked]
pub fn export<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Mfa> {
    let name = function.name(db);
    let (module, local) = (ModuleId::new(db, &name.module), (name.function.clone(), name.arity));
    exports(db, module).get(&local).cloned().or_else(|| {
        // The table of exports in a `.beam` file lacks the function that lists its native records.
        let source =
            source(db, module).filter(|_| name.function == erlcast_sema::RECORDS_FUNCTION)?;
        outline(db, source.file).exports.contains(&local).then(|| name.clone())
    })
}

/// A hash of all that the functions and exports of `module` are made from.
#[salsa::tracked(returns(copy))]
pub fn fingerprint<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Key {
    let own = source(db, module).map(|it| (it.origin, it.marks(db), file_fingerprint(db, it.file)));
    let overriders = overriders(db, module).into_iter().map(|(_, file)| file_fingerprint(db, file));
    let given = db.project().units(db).values().filter(|it| it.name.module == *module.name(db));
    Key::of((own, overriders.collect::<Vec<_>>(), given.collect::<Vec<_>>()))
}
