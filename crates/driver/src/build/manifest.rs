//! The map in which a build describes itself to the shipped modules, as `erlcast:manifest/0`.

use std::collections::BTreeMap;
use std::path::Path;

use erlcast_db::Db;
use erlcast_db::queries::{self, Origin};
use erlcast_term::{Atom, Term, etf};

use super::carried::Release;
use super::reach::Reach;
use super::{Context, Request, hints};

pub(super) fn manifest(
    context: Context,
    request: &Request,
    reach: &Reach,
    release: &Release,
) -> Term {
    let Context { db, otp, .. } = context;
    let is_closed = db.project().world(db).is_closed;
    let properties = |name| reach.applications.get(name).cloned().unwrap_or(Term::Nil);
    let names = release
        .code_path
        .iter()
        .map(|(folder, name)| Term::tuple([path(folder), Term::string(name)]));
    let folders =
        release.loaded.iter().map(|(folder, modules)| Term::tuple([path(folder), atoms(modules)]));

    let of_erts =
        otp.modules().filter(|(_, application)| *application == "erts").map(|(name, _)| name);
    let shipped =
        reach.modules.iter().filter(|(_, it)| it.is_some_and(|it| it.origin == Origin::Shipped));
    let mut preloaded: Vec<_> = of_erts.chain(shipped.map(|(name, _)| name)).collect();
    preloaded.retain(|&name| !is_closed || reach.modules.contains_key(name));
    preloaded.sort_unstable();
    preloaded.dedup();

    let fields = [
        ("kernel", properties("kernel")),
        ("stdlib", properties("stdlib")),
        ("resources", resources(reach)),
        ("is_closed", Term::boolean(is_closed)),
        ("sees_disk", Term::boolean(request.runs_in_place && !is_closed)),
        ("otp_root", path(otp.root())),
        ("names", Term::list(names)),
        ("folders", Term::list(folders)),
        ("preloaded", atoms(preloaded)),
        (
            "interpreted",
            Term::list(queries::loading(db).interpreted.iter().cloned().map(Term::Atom)),
        ),
        ("left_out", left_out(context, reach, is_closed)),
    ];
    Term::map(fields.map(|(key, value)| (Term::atom(key), value)))
}

/// The properties of the applications that kernel's start does not load. They stay encoded, since the
/// manifest is decoded whole.
fn resources(reach: &Reach) -> Term {
    let others =
        reach.applications.iter().filter(|(name, _)| !hints::CORE.contains(&name.as_str()));
    Term::list(others.map(|(name, properties)| {
        Term::tuple([Term::Atom(name.clone()), Term::binary(etf::encode(properties))])
    }))
}

/// The modules that another build could have, by application. They are text with a space around
/// each, so that they make no atoms.
fn left_out(context: Context, reach: &Reach, is_closed: bool) -> Term {
    let none = Atom::default();
    let libraries = queries::library_modules(context.db).into_iter().map(|name| (name, &none));
    let mut texts = BTreeMap::new();
    for (module, application) in context.otp.modules().chain(libraries.filter(|_| is_closed)) {
        if is_closed || !reach.applications.contains_key(application) {
            texts.entry(application).or_insert_with(|| String::from(" ")).extend([module, " "]);
        }
    }
    let pair = |(name, text): (&Atom, String)| {
        Term::tuple([Term::Atom(name.clone()), Term::binary(text.into_bytes())])
    };
    Term::list(texts.into_iter().map(pair))
}

fn path(path: &Path) -> Term {
    Term::binary(path.as_os_str().as_encoded_bytes().to_vec())
}

fn atoms<'a>(names: impl IntoIterator<Item = &'a Atom>) -> Term {
    Term::list(names.into_iter().cloned().map(Term::Atom))
}
