//! The `.app` files of OTP and of the user's folders.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use erlcast_db::queries::{self, Kind, Origin, Source};
use erlcast_db::{Db, File};
use erlcast_project::Application;
use erlcast_project::system::{entries, openable};
use erlcast_term::{Atom, Term};

use super::Context;
use crate::Error;

/// The applications that a program could have.
pub(super) struct Applications<'a> {
    context: Context<'a>,
    /// The `.app` files beside the user's `.beam` files and on the code path.
    own: BTreeMap<Atom, PathBuf>,
}

impl<'a> Applications<'a> {
    pub(super) fn new(context: Context<'a>) -> Result<Applications<'a>, Error> {
        let db = context.db;
        let beams = context.inputs()?.into_iter().filter(|&it| queries::kind(db, it) == Kind::Beam);
        let mut folders: Vec<_> = beams.filter_map(|it| it.path(db).parent()).collect();
        folders.dedup();
        folders.extend(db.project().code_path(db).iter().map(PathBuf::as_path));
        let mut own = BTreeMap::new();
        for folder in folders {
            for name in entries(folder) {
                if let Some(application) = name.strip_suffix(".app") {
                    own.entry(application.into()).or_insert_with(|| folder.join(&name));
                }
            }
        }
        Ok(Applications { context, own })
    }

    /// The `.app` files in the user's folders, by application.
    pub(super) fn files(&self) -> &BTreeMap<Atom, PathBuf> {
        &self.own
    }

    pub(super) fn exists(&self, name: &str) -> bool {
        self.given(name).is_some()
            || self.own.contains_key(name)
            || self.context.otp.application_folder(name).is_some()
    }

    /// The application of this name in the user's project.
    pub(super) fn given(&self, name: &str) -> Option<&'a Application> {
        let all = self.context.db.project().applications(self.context.db);
        all.iter().find(|it| it.name == name && it.properties.is_some())
    }

    /// The application that `module` belongs to.
    pub(super) fn of(&self, module: &str, source: Source) -> Option<Atom> {
        match source.origin {
            Origin::Otp | Origin::Shipped => self.context.otp.application_of(module).cloned(),
            Origin::Input | Origin::Library => {
                let db = self.context.db;
                if let Some(&index) = queries::owners(db).get(source.file.path(db)) {
                    let application = &db.project().applications(db)[index];
                    return application.properties.as_ref().map(|_| application.name.clone());
                }
                let folder = source.file.path(db).parent();
                let mut beside = self.own.iter().filter(|(_, path)| path.parent() == folder);
                beside.next().map(|(name, _)| name.clone())
            }
        }
    }

    /// The applications of the user's project and code path.
    pub(super) fn of_user(&self) -> Vec<Atom> {
        let given = self.context.db.project().applications(self.context.db).iter();
        given.map(|it| &it.name).chain(self.own.keys()).cloned().collect()
    }

    /// The folder for the `.app` file of an application, unless that is one of OTP's.
    pub(super) fn ebin(&self, name: &str) -> Option<PathBuf> {
        match self.given(name) {
            Some(application) => Some(absolute(&application.folder).join("ebin")),
            None => self.own.get(name)?.parent().map(absolute),
        }
    }

    /// The properties in the `.app` file of an application, if it has one.
    pub(super) fn properties(&self, name: &str) -> Result<Option<Term>, Error> {
        let Context { db, otp, .. } = self.context;
        if let Some(application) = self.given(name) {
            return Ok(application.properties.clone());
        }
        let in_otp = || Some(otp.application_folder(name)?.join(format!("ebin/{name}.app")));
        let file = self.own.get(name).cloned().or_else(in_otp).map(|path| db.file(&path));
        let Some(file) = file.filter(|it| it.contents(db).is_some()) else { return Ok(None) };
        properties(db, file).clone().map(Some).ok_or_else(|| {
            let path = file.path(db).display();
            Error::Input(format!("`{path}` does not hold `{{application, Name, Properties}}.`"))
        })
    }
}

#[salsa::tracked]
fn properties(db: &dyn Db, file: File) -> Option<Term> {
    let terms =
        erlcast_syntax::parse_terms(file.id(db), queries::text(db, file).as_ref().ok()?).ok()?;
    match terms.first()?.as_tuple()? {
        [tag, _, properties] if tag.is_atom("application") => Some(properties.clone()),
        _ => None,
    }
}

/// The atoms in the list that is the value of `key`.
pub(super) fn listed<'a>(properties: &'a Term, key: &str) -> impl Iterator<Item = &'a Atom> {
    let list = properties.property(key).and_then(Term::as_list).unwrap_or_default();
    list.iter().filter_map(Term::as_atom)
}

/// The applications that one of OTP's may call, whether or not they must be started before it.
pub(super) fn runtime_dependencies(properties: &Term) -> impl Iterator<Item = Atom> {
    let list = properties.property("runtime_dependencies").and_then(Term::as_list);
    let texts = list.unwrap_or_default().iter().filter_map(Term::to_text);
    texts.filter_map(|text| text.split('-').next().map(Atom::from))
}

/// The path by which a program knows `folder`, wherever it runs.
pub(super) fn absolute(folder: &Path) -> PathBuf {
    let folder = openable(folder);
    // To drop a `..` takes the disk, since the name before it may be a link.
    let has_parent = folder.components().any(|it| it == Component::ParentDir);
    let whole = if has_parent { folder.canonicalize() } else { std::path::absolute(folder) };
    whole.as_deref().unwrap_or(folder).components().collect()
}
