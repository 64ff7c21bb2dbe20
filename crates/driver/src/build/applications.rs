//! The `.app` files of OTP and of the user's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use erlcast_db::queries::{self, Kind, Origin, Source};
use erlcast_db::{Db, File};
use erlcast_project::Application;
use erlcast_project::system::{entries, openable};
use erlcast_term::{Atom, Term};

use super::{Context, hints};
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

    /// `{Folder, [{Name, Bytes}]}`: where an application is, and the files below that which a program
    /// carries with it. Those are `priv` for the user's, and what one of OTP's is known to read.
    pub(super) fn folder(&self, name: &str) -> Option<Term> {
        let Context { db, otp, .. } = self.context;
        let (folder, carried) = match (self.given(name), self.own.get(name)) {
            (Some(application), _) => {
                let folder = std::path::absolute(openable(&application.folder)).ok()?;
                (folder.components().collect(), Some("priv"))
            }
            (None, Some(file)) => {
                (std::path::absolute(file).ok()?.parent()?.parent()?.to_owned(), Some("priv"))
            }
            (None, None) => (otp.application_folder(name)?.to_owned(), hints::folder_read_by(name)),
        };
        let text = |path: &Path| Term::string(&path.to_string_lossy());
        let mut pending = Vec::from_iter(carried.map(PathBuf::from));
        let mut files = BTreeMap::new();
        let mut seen = BTreeSet::new();
        while let Some(relative) = pending.pop() {
            let path = folder.join(&relative);
            if !path.is_dir() {
                files
                    .extend(db.file(&path).contents(db).as_ref().map(|it| (relative, it.to_vec())));
            } else if path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                pending.extend(entries(&path).iter().map(|it| relative.join(it)));
            }
        }
        let file = |(name, bytes): (PathBuf, _)| Term::tuple([text(&name), Term::binary(bytes)]);
        Some(Term::tuple([text(&folder), Term::list(files.into_iter().map(file))]))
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
