//! From a name in a file to what declares it.

use std::path::{Path, PathBuf};

use erlcast_db::{Db, File, queries};
use erlcast_sema::check::is_auto_imported;
use erlcast_syntax::ast::NameArity;
use erlcast_syntax::builtins::is_builtin_type;
use erlcast_syntax::{IncludeKind, Span};
use erlcast_term::Atom;
use rustc_hash::FxHashMap;

use crate::index::{Declaration, Kind, Name, index, stem};
use crate::workspace::discover::walk;

/// Something that is declared. The branches of an `-ifdef` may each have a declaration of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol {
    pub(crate) file: File,
    pub(crate) name: Name,
}

impl Symbol {
    fn new(file: File, name: &Name) -> Symbol {
        let arity = name.arity.filter(|_| name.kind != Kind::Macro);
        Symbol { file, name: Name { arity, module: None, ..name.clone() } }
    }

    pub(crate) fn declarations<'a>(
        &self,
        db: &'a dyn Db,
    ) -> impl Iterator<Item = &'a Declaration> + use<'a> {
        let name = self.name.clone();
        index(db, self.file).declarations.iter().filter(move |it| name.can_mean(&it.name))
    }

    /// Its name in each declaration, or else the start of its file.
    pub(crate) fn places(&self, db: &dyn Db) -> Vec<Span> {
        let mut ranges: Vec<_> = self.declarations(db).map(|it| it.name_range.clone()).collect();
        ranges.extend(ranges.is_empty().then_some(0..0));
        ranges.iter().map(|range| crate::span(db, self.file, range)).collect()
    }
}

/// What `name` means in `file`. A header sees what each module that includes it sees.
pub(crate) fn resolve(db: &dyn Db, file: File, name: &Name) -> Vec<Symbol> {
    let whole = |target: File| Symbol::new(target, &Name::new(name.kind, stem(db, target)));
    match (name.kind, &name.module) {
        (Kind::Module, _) => Vec::from_iter(module_from(db, file, &name.text).map(whole)),
        (Kind::Header, _) => Vec::from_iter(header(db, file, file, name).map(whole)),
        (_, Some(module)) => in_module(db, file, module, name),
        (_, None) => {
            let mut found = unqualified(db, file, name);
            if found.is_empty() && is_header(db, file) {
                for symbol in includers(db, file).iter().flat_map(|&it| unqualified(db, it, name)) {
                    if !found.contains(&symbol) {
                        found.push(symbol);
                    }
                }
            }
            found
        }
    }
}

fn unqualified(db: &dyn Db, file: File, name: &Name) -> Vec<Symbol> {
    let found = declared(db, file, name);
    if !found.is_empty() {
        return found;
    }
    let imported_name = match &name.record {
        Some(record) => Name::new(Kind::Record, record.clone()),
        None => name.clone(),
    };
    let mut imports = scope(db, file).iter().flat_map(|&it| &index(db, it).imports);
    let import = imports.find(|it| imported_name.can_mean(it));
    match import.and_then(|it| it.module.as_ref()) {
        Some(module) => in_module(db, file, module, name),
        None if matches!(name.kind, Kind::Function | Kind::Type) => {
            let mut found = in_module(db, file, &Atom::new_static("erlang"), name);
            found.retain(|it| is_built_in(&it.name));
            found
        }
        None => Vec::new(),
    }
}

/// Whether this function or type of `erlang` needs no module before it.
pub(crate) fn is_built_in(name: &Name) -> bool {
    let (kind, arity) = (name.kind, name.arity.unwrap_or_default());
    let name = NameArity { name: name.text.clone(), arity };
    match kind {
        Kind::Function => is_auto_imported(&name),
        Kind::Type => is_builtin_type(&name.name, arity as usize),
        _ => false,
    }
}

fn in_module(db: &dyn Db, from: File, module: &Atom, name: &Name) -> Vec<Symbol> {
    module_from(db, from, module).map_or_else(Vec::new, |file| declared(db, file, name))
}

/// What `file` and its headers declare by `name`.
pub(crate) fn declared(db: &dyn Db, file: File, name: &Name) -> Vec<Symbol> {
    let matching = visible(db, file).filter(|(_, it)| name.can_mean(&it.name));
    let mut found: Vec<_> = matching.map(|(file, it)| Symbol::new(file, &it.name)).collect();
    found.dedup();
    found
}

/// The declarations of `file` and its headers.
pub(crate) fn visible(db: &dyn Db, file: File) -> impl Iterator<Item = (File, &Declaration)> {
    let of = move |&file: &File| index(db, file).declarations.iter().map(move |it| (file, it));
    scope(db, file).iter().flat_map(of)
}

/// `file` and then the headers that it includes, directly or not, under any condition.
#[salsa::tracked(returns(deref))]
pub(crate) fn scope(db: &dyn Db, file: File) -> Vec<File> {
    let (mut files, mut next) = (vec![file], 0);
    while let Some(&from) = files.get(next) {
        for name in index(db, from).names.iter().filter(|it| it.kind == Kind::Header) {
            files.extend(header(db, file, from, name).filter(|it| !files.contains(it)));
        }
        next += 1;
    }
    files
}

/// The modules of the workspace that include `header`.
#[salsa::tracked(returns(deref))]
pub(crate) fn includers(db: &dyn Db, header: File) -> Vec<File> {
    let modules = db.project().inputs(db).iter().map(|path| db.file(path));
    modules.filter(|&module| scope(db, module).contains(&header)).collect()
}

pub(crate) fn is_header(db: &dyn Db, file: File) -> bool {
    file.path(db).extension().is_some_and(|it| it == "hrl")
}

fn header(db: &dyn Db, root: File, from: File, name: &Name) -> Option<File> {
    let kind = if name.module.is_some() { IncludeKind::IncludeLib } else { IncludeKind::Include };
    queries::header(db, root, from, kind, &name.text).or_else(|| {
        // OTP is built with include paths that its installation does not record.
        let otp = db.otp().filter(|otp| root.path(db).starts_with(otp.root()))?;
        let own = root.path(db).ancestors().skip(1).take_while(|it| *it != otp.root());
        let shared = ["kernel", "stdlib"].into_iter().filter_map(|it| otp.application_folder(it));
        let places = own.chain(shared).map(|it| it.join("include").join(&*name.text));
        places.map(|path| db.file(&path)).find(|file| file.contents(db).is_some())
    })
}

/// The source of a module, as `from` sees it: a workspace may have two modules of one name.
pub(crate) fn module_from(db: &dyn Db, from: File, module: &Atom) -> Option<File> {
    if stem(db, from) == *module && !is_header(db, from) {
        return Some(from);
    }
    let in_otp =
        || otp_sources(db, ApplicationId::new(db, db.otp()?.application_of(module)?)).get(module);
    Some(db.file(workspace_modules(db).get(module).or_else(in_otp)?))
}

#[salsa::tracked]
pub(crate) fn workspace_modules(db: &dyn Db) -> FxHashMap<Atom, PathBuf> {
    db.project().inputs(db).iter().rev().filter_map(|path| by_stem(path)).collect()
}

#[salsa::interned(revisions = usize::MAX)]
struct ApplicationId<'db> {
    name: Atom,
}

#[salsa::tracked]
fn otp_sources<'db>(db: &'db dyn Db, application: ApplicationId<'db>) -> FxHashMap<Atom, PathBuf> {
    let mut sources = FxHashMap::default();
    if let Some(folder) = db.otp().and_then(|otp| otp.application_folder(application.name(db))) {
        walk(&folder.join("src"), &mut |path, _| {
            sources
                .extend(by_stem(path).filter(|_| path.extension().is_some_and(|it| it == "erl")));
            true
        });
    }
    sources
}

fn by_stem(path: &Path) -> Option<(Atom, PathBuf)> {
    Some((path.file_stem()?.to_str()?.into(), path.to_owned()))
}
