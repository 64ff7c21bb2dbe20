//! What a release of an application has besides its code: its configuration, and what relx adds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config::{self, head};
use crate::layout::Layout;
use crate::reader::Reader;
use crate::{Error, emulator};

/// The configuration of the service that starts `application`: the file that was `given`, or else
/// that of the project's release. What else the release has is refused.
pub(crate) fn configuration(
    reader: &Reader,
    layout: &Layout,
    application: &Atom,
    given: Option<&Path>,
) -> Result<Vec<Term>, Error> {
    let mut relx: Vec<_> = layout.config.list("relx").cloned().collect();
    if relx.is_empty() {
        relx = reader.consult(&layout.folder.join("relx.config"))?.unwrap_or_default();
    }
    let mut file = given.map(Path::to_owned);
    if let Some(release) = Release::of(&relx, application) {
        release.refuse_other_applications(reader, layout, application);
        if let Some(path) = release.file(reader, layout, "vm_args", "config/vm.args") {
            let text = reader.text(&path).ok_or_else(|| Error::unreadable(&path))?;
            let lines: Vec<_> = text.lines().filter_map(|line| line.split('#').next()).collect();
            emulator::refuse(reader, "vm_args", &path, &lines.join(" "), false);
        }
        file = file.or_else(|| release.file(reader, layout, "sys_config", "config/sys.config"));
    }
    file.map_or(Ok(Vec::new()), |path| sys_config(reader, &path, true))
}

struct Release {
    applications: Vec<Term>,
    /// Those of all releases, and then its own.
    settings: Vec<Term>,
}

impl Release {
    /// The release that has `application`. One that is named after it comes first.
    fn of(relx: &[Term], application: &Atom) -> Option<Release> {
        let mut found = Vec::new();
        for entry in relx.iter().filter(|entry| head(entry).is_atom("release")) {
            let Some([_, name, applications, own @ ..]) = entry.as_tuple() else { continue };
            let applications = applications.as_list().unwrap_or_default().to_vec();
            if applications.iter().any(|entry| head(entry).is_atom(application)) {
                let own = own.first().and_then(Term::as_list).unwrap_or_default();
                let release = Release { applications, settings: [relx, own].concat() };
                found.push((!head(name).is_atom(application), release));
            }
        }
        found.into_iter().min_by_key(|(is_other, _)| *is_other).map(|(_, release)| release)
    }

    /// The file that the setting `key` or its template names, or else the `usual` one.
    fn file(&self, reader: &Reader, layout: &Layout, key: &str, usual: &str) -> Option<PathBuf> {
        let settings = Term::list(self.settings.iter().rev().cloned());
        if let Some(name) = settings.property(&format!("{key}_src")).or(settings.property(key)) {
            return name.to_text().map(|name| layout.folder.join(name));
        }
        let usual = [format!("{usual}.src"), usual.into()].map(|name| layout.folder.join(name));
        usual.into_iter().find(|path| reader.bytes(path).is_some())
    }

    /// Refuses the applications that the release starts, and that `first` does not lead to.
    fn refuse_other_applications(&self, reader: &Reader, layout: &Layout, first: &Atom) {
        // `sasl` only logs and handles upgrades, and the template of every release names it.
        let mut started = BTreeSet::from(["kernel", "stdlib", "sasl"].map(Atom::from));
        let mut pending = vec![first.clone()];
        while let Some(name) = pending.pop() {
            if started.insert(name.clone()) {
                pending.extend(needs(reader, layout, &name));
            }
        }
        for entry in &self.applications {
            let is_idle = |part: &Term| part.is_atom("load") || part.is_atom("none");
            let is_started =
                !entry.as_tuple().is_some_and(|parts| parts.iter().skip(1).any(is_idle));
            let Some(name) = config::name(head(entry)) else { continue };
            if is_started && !started.contains(&name) {
                let why =
                    format!("the release in `relx` starts `{name}`, and `--app {first}` would not");
                let cure = format!("Add it to the `applications` of `{first}`");
                reader.refuse("relx", &layout.config.file, &why, &cure);
            }
        }
    }
}

/// The applications that `name` depends on.
fn needs(reader: &Reader, layout: &Layout, name: &Atom) -> Vec<Atom> {
    if let Some(application) = layout.applications.iter().find(|it| it.name == *name) {
        return application.needs().0;
    }
    let in_otp = || {
        let file = reader.host.otp()?.application_folder(name)?.join(format!("ebin/{name}.app"));
        let terms = reader.consult(&file).ok()??;
        let needed = terms.first()?.as_tuple()?.last()?.property("applications")?.as_list()?;
        Some(needed.iter().filter_map(config::name).collect())
    };
    in_otp().unwrap_or_default()
}

/// The entries of a `sys.config`, with those of the files that it names in their places.
pub(crate) fn sys_config(
    reader: &Reader,
    path: &Path,
    may_include: bool,
) -> Result<Vec<Term>, Error> {
    let malformed = || {
        let path = path.display();
        Error::Input(format!("`{path}` does not hold `[{{Application, [{{Key, Value}}]}}].`"))
    };
    let is_template = path.extension().is_some_and(|ending| ending == "src");
    if is_template && reader.text(path).is_some_and(|text| text.contains("${")) {
        return Err(Error::Input(format!(
            "`{}` has `${{...}}`, which relx's start script fills in and erlcast does not. \
             Give `--config` a file without them, and the rest with `-config FILE` at the start.",
            path.display()
        )));
    }
    let terms = reader.consult(path)?.ok_or_else(|| Error::unreadable(path))?;
    let [list] = &terms[..] else { return Err(malformed()) };
    let is_setting = |it: &Term| matches!(it.as_tuple(), Some([Term::Atom(_), _]));
    let mut entries = Vec::new();
    for entry in list.as_list().ok_or_else(malformed)? {
        if let Some(name) = entry.to_text().filter(|_| may_include) {
            let name = format!("{}.config", name.strip_suffix(".config").unwrap_or(&name));
            let beside = Some(path.with_file_name(&name)).filter(|it| it.is_file());
            entries.extend(sys_config(reader, &beside.unwrap_or(name.into()), false)?);
            continue;
        }
        let settings =
            entry.as_tuple().filter(|_| is_setting(entry)).and_then(|it| it[1].as_list());
        if !settings.is_some_and(|it| it.iter().all(is_setting)) {
            return Err(malformed());
        }
        entries.push(entry.clone());
    }
    Ok(entries)
}
