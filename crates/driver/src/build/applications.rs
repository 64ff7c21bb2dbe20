//! The `.app` files of OTP and of the user's folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use super::Context;
use crate::queries::{self, Kind, Origin, Source};
use crate::{Db, Error, File};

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
            for name in crate::otp::entries(&Path::new(".").join(folder)) {
                if let Some(application) = name.strip_suffix(".app") {
                    own.entry(application.into()).or_insert_with(|| folder.join(&name));
                }
            }
        }
        Ok(Applications { context, own })
    }

    pub(super) fn exists(&self, name: &str) -> bool {
        self.own.contains_key(name) || self.context.otp.application_folder(name).is_some()
    }

    /// The application that `module` belongs to.
    pub(super) fn of(&self, module: &str, source: Source) -> Option<Atom> {
        match source.origin {
            Origin::Otp | Origin::Shipped => self.context.otp.application_of(module).cloned(),
            Origin::Input | Origin::Library => {
                let folder = source.file.path(self.context.db).parent();
                let mut beside = self.own.iter().filter(|(_, path)| path.parent() == folder);
                beside.next().map(|(name, _)| name.clone())
            }
        }
    }

    /// The properties in the `.app` file of an application, if it has one.
    pub(super) fn properties(&self, name: &str) -> Result<Option<Term>, Error> {
        let Context { db, otp, .. } = self.context;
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
