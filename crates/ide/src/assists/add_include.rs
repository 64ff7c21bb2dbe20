//! Includes a header that defines a missing record, macro or type.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use erlcast_db::{Db, File, queries};
use erlcast_syntax::IncludeKind;
use erlcast_term::Term;

use super::editing::add_attribute;
use super::{Context, Offers};
use crate::index::{Kind, index};
use crate::resolve::{is_header, scope};
use crate::workspace::discover::walk;

/// The most headers that are offered.
const MAX_OFFERS: usize = 5;

pub(super) fn add_include(cx: &Context, offers: &mut Offers) -> Option<()> {
    let db = cx.db;
    let diagnostic = cx.diagnostic(&["undefined_record", "undefined_macro", "undefined_type"])?;
    let kind = match diagnostic.code {
        "undefined_record" => Kind::Record,
        "undefined_macro" => Kind::Macro,
        _ => Kind::Type,
    };
    let (name, _) = cx.name_in(diagnostic, kind)?;
    let defines = |&header: &File| {
        // Most headers need no index to be ruled out.
        crate::text(db, header).contains(&*name.text)
            && index(db, header).declarations.iter().any(|it| name.can_mean(&it.name))
            && !scope(db, cx.file).contains(&header)
    };
    let own = cx.analysis.files.iter().copied().filter(|&file| is_header(db, file));
    let headers = own.chain(otp_headers(db).iter().map(|path| db.file(path))).filter(defines);
    // It has to come before the first use, which this one may not be.
    let uses = cx.index.occurrences.iter().filter(|it| cx.index.name(it).text == name.text);
    let first_use = uses.map(|it| it.range.start).min()?;
    for directive in headers.filter_map(|header| directive(db, cx.file, header)).take(MAX_OFFERS) {
        let edit = add_attribute(db, cx.file, &["include", "include_lib"], first_use, &directive);
        offers.fix("add_include", format!("Add `{directive}`"), diagnostic, vec![edit]);
    }
    Some(())
}

/// The directive by which `file` finds `header`. The build's include path may be shorter than the
/// editor's, so a header of another application is named with that.
fn directive(db: &dyn Db, file: File, header: File) -> Option<String> {
    let path = header.path(db);
    let folder = path
        .ancestors()
        .find(|it| it.ends_with("include") || it.ends_with("src"))
        .or(path.parent())?;
    let application = folder.parent()?;
    let is_own = file.path(db).starts_with(application)
        && !db.otp().is_some_and(|otp| path.starts_with(otp.root()));
    let (attribute, kind, name) = if is_own || file.path(db).starts_with(folder) {
        ("include", IncludeKind::Include, path.strip_prefix(folder).ok()?.to_owned())
    } else {
        // The folders of OTP's applications have their versions.
        let name = application.file_name()?.to_str()?.split('-').next()?;
        (
            "include_lib",
            IncludeKind::IncludeLib,
            Path::new(name).join(path.strip_prefix(application).ok()?),
        )
    };
    let name = name.to_str()?;
    let is_found = queries::header(db, file, file, kind, name) == Some(header);
    is_found.then(|| format!("-{attribute}({}).", Term::string(name)))
}

/// The public headers, with those of the applications that most code uses first.
#[salsa::tracked(returns(deref))]
fn otp_headers(db: &dyn Db) -> Vec<PathBuf> {
    let Some(otp) = db.otp() else { return Vec::new() };
    let applications: BTreeSet<_> = otp.modules().map(|(_, application)| application).collect();
    let mut applications = Vec::from_iter(applications);
    applications.sort_by_key(|name| !matches!(name.as_str(), "kernel" | "stdlib" | "eunit"));
    let mut headers = Vec::new();
    for folder in applications.iter().filter_map(|name| otp.application_folder(name)) {
        walk(&folder.join("include"), &mut |path, _| {
            headers.extend(path.extension().is_some_and(|it| it == "hrl").then(|| path.to_owned()));
            true
        });
    }
    headers
}
