//! The `relx` section of `rebar.config`, or `relx.config`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};

use erlcast_term::{Atom, Term};

use super::configuration::File;
use crate::Error;
use crate::config::{self, head};
use crate::layout::Layout;
use crate::reader::Reader;
use crate::system::openable;

/// What relx gives for a version that it cannot work out.
const NO_VERSION: &str = "0.0.0";

pub(super) struct Release {
    pub(super) name: Atom,
    /// The version, or how to find it.
    version: Term,
    /// Its applications as they are written.
    pub(super) goals: Vec<Term>,
    /// Those of all releases and its own, the last first.
    settings: Term,
}

/// All the releases of the project.
pub(super) fn releases(reader: &Reader, layout: &Layout) -> Result<Vec<Release>, Error> {
    let mut relx: Vec<_> = layout.config.list("relx").cloned().collect();
    if relx.is_empty() && layout.config.file != Path::new("") {
        relx = reader.consult(&layout.folder.join("relx.config"))?.unwrap_or_default();
    }
    let mut releases: Vec<Release> = Vec::new();
    for entry in relx.iter().filter(|entry| head(entry).is_atom("release")) {
        let malformed = || {
            Error::Input(format!(
                "`relx` has {entry}, which is not `{{release, {{Name, Version}}, Applications}}`"
            ))
        };
        // The version of erts, which may come third, is the installed one's.
        let parts = entry.as_tuple().ok_or_else(malformed)?;
        let mut lists = parts.iter().skip(2).filter_map(Term::as_list);
        let (listed, own) = (lists.next().ok_or_else(malformed)?, lists.next().unwrap_or_default());
        let Some([Term::Atom(name), version, extension @ ..]) = parts[1].as_tuple() else {
            return Err(malformed());
        };

        let mut goals = Vec::new();
        if let Some([_, base]) = extension.first().and_then(Term::as_tuple) {
            let is_base = |it: &&Release| {
                head(base).is_atom(&it.name)
                    && base.as_tuple().and_then(<[_]>::last).unwrap_or(version) == &it.version
            };
            let missing = || {
                Error::Input(format!(
                    "the release `{name}` extends {base}, which `relx` does not have before it"
                ))
            };
            goals.clone_from(&releases.iter().rfind(is_base).ok_or_else(missing)?.goals);
        }
        for goal in listed {
            match goals.iter_mut().find(|earlier| head(earlier) == head(goal)) {
                Some(earlier) => earlier.clone_from(goal),
                None => goals.push(goal.clone()),
            }
        }
        let settings = Term::list(relx.iter().chain(own).rev().cloned());
        releases.push(Release { name: name.clone(), version: version.clone(), goals, settings });
    }
    Ok(releases)
}

/// The latest version of the release `name`, or without a name of the only one.
pub(super) fn choose<'a>(
    reader: &Reader,
    layout: &Layout,
    releases: &'a [Release],
    name: Option<&Atom>,
) -> Result<&'a Release, Error> {
    let names: BTreeSet<_> = releases.iter().map(|release| release.name.as_str()).collect();
    let listed = Vec::from_iter(names.iter().copied()).join("`, `");
    let default = layout.config.list("relx").find(|entry| head(entry).is_atom("default_release"));
    let name = name.or_else(|| head(default?.as_tuple()?.get(1)?).as_atom());
    if name.is_none() && names.len() > 1 {
        return Err(Error::Input(format!(
            "`relx` has the releases `{listed}`: choose one with `--release`"
        )));
    }
    let rank = |release: &&Release| {
        let version = release.version(reader, layout);
        let (numbers, is_final) =
            version.split_once('-').map_or((&*version, true), |it| (it.0, false));
        let numbers =
            numbers.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
        (numbers.collect::<Vec<u64>>(), is_final, version)
    };
    let candidates: Vec<_> =
        releases.iter().filter(|it| name.is_none_or(|name| it.name == *name)).collect();
    if let [only] = candidates[..] {
        return Ok(only);
    }
    candidates.into_iter().max_by_key(rank).ok_or_else(|| {
        let name = name.map_or("", Atom::as_str);
        Error::Input(match names.is_empty() {
            true => format!("there is no release `{name}`, since the project has no `relx` section. `--app NAME` needs none."),
            false => format!("there is no release `{name}`: `relx` has `{listed}`"),
        })
    })
}

impl Release {
    pub(super) fn lists(&self, application: &str) -> bool {
        self.goals.iter().any(|goal| head(goal).is_atom(application))
    }

    /// The items of the setting `key`.
    pub(super) fn list(&self, key: &str) -> &[Term] {
        self.settings.property(key).and_then(Term::as_list).unwrap_or_default()
    }

    /// The file that the setting `key` or its template names, or else the `usual` one.
    pub(super) fn file(
        &self,
        reader: &Reader,
        layout: &Layout,
        key: &str,
        usual: &str,
    ) -> Option<File> {
        let setting = |key: &str| self.settings.property(key).filter(|it| !it.is_atom("undefined"));
        let path = |name: &Term| Some(layout.folder.join(name.to_text()?));
        if let Some(path) = setting(&format!("{key}_src")).and_then(path) {
            return Some(File { path, is_template: true });
        }
        if let Some(name) = setting(key) {
            return path(name).map(|path| File::named(&path));
        }
        let usual = [format!("{usual}.src"), usual.into()].map(|name| layout.folder.join(name));
        usual.iter().find(|path| reader.bytes(path).is_some()).map(|path| File::named(path))
    }

    /// The steps of all its overlays.
    fn overlay(&self) -> impl Iterator<Item = &Term> {
        let settings = self.settings.as_list().unwrap_or_default().iter();
        let overlays = settings.filter_map(|setting| match setting.as_tuple()? {
            [key, value] if key.is_atom("overlay") => value.as_list(),
            _ => None,
        });
        overlays.flatten()
    }

    /// Whether a step of an overlay has `text` in one of its paths.
    pub(super) fn overlay_names(&self, text: &str) -> bool {
        let parts = self.overlay().flat_map(|step| step.as_tuple().unwrap_or_default());
        parts.filter_map(Term::to_text).any(|path| path.contains(text))
    }

    /// Refuses what relx would put around the program, and an executable cannot have.
    pub(super) fn refuse_extras(&self, reader: &Reader, layout: &Layout, is_assembled: bool) {
        let file = &layout.config.file;
        if self.overlay().next().is_some() && !is_assembled {
            let cure = match layout.config.is_for_make() {
                true => "Add `relx` to `REL_DEPS`",
                false => "Build with rebar3 on the PATH",
            };
            reader.refuse("overlay", file, "`overlay` needs relx to carry it out", cure);
        }
        let changes_code = |step: &&Term| {
            let target = step.as_tuple().and_then(<[_]>::last).and_then(Term::to_text);
            target.is_some_and(|path| {
                path.starts_with("lib/") && path.split('/').nth(2) == Some("ebin")
            })
        };
        if let Some(step) = self.overlay().find(changes_code) {
            let why = format!("`overlay` has {step}, and an application's code is compiled in");
            reader.refuse("overlay", file, &why, "Make the change in the application");
        }
        // The hooks that relx has built in only wait, or write a file with the pid.
        let hooks = self.list("extended_start_script_hooks");
        if hooks
            .iter()
            .flat_map(Term::subterms)
            .any(|part| part.is_atom("custom") || part.is_atom("pid"))
        {
            let why = "`extended_start_script_hooks` are for relx's script, which an executable does without";
            reader.refuse("extended_start_script_hooks", file, why, "Run them around the program");
        }
        let script = layout.folder.join("relx.config.script");
        if reader.bytes(&script).is_some() {
            reader.refuse(
                "relx_script",
                &script,
                "erlcast does not run it",
                "Put its result in `relx.config`",
            );
        }
    }

    pub(super) fn version(&self, reader: &Reader, layout: &Layout) -> String {
        let folder = openable(&layout.folder);
        let git = |arguments: &[&str]| output(reader, folder, "git", arguments);
        let kind = config::name(head(&self.version)).unwrap_or_default();
        let detail = self.version.as_tuple().and_then(<[_]>::last).and_then(config::name);
        let found = match (kind.as_str(), detail.as_deref()) {
            ("git", Some("short")) => git(&["rev-parse", "--short", "HEAD"]),
            ("git", Some("long")) => git(&["rev-parse", "HEAD"]),
            ("git" | "semver", _) => tagged_version(git),
            ("file", Some(name)) => {
                reader.text(&layout.folder.join(name)).map(|text| text.trim().into())
            }
            ("cmd", Some(command)) => output(reader, folder, "sh", &["-c", command]),
            _ => Some(kind.to_string()),
        };
        found.unwrap_or_else(|| NO_VERSION.into())
    }
}

/// The last tag without its `v`, and how far the head is from that.
fn tagged_version(git: impl Fn(&[&str]) -> Option<String>) -> Option<String> {
    let tag = git(&["describe", "--abbrev=0", "--tags"])?;
    let count = git(&["rev-list", "--count", &format!("{tag}..HEAD")])?;
    let version = tag.trim_start_matches('v');
    if count == "0" {
        return Some(version.into());
    }
    Some(format!("{version}+build.{count}.ref{}", git(&["log", "-n", "1", "--pretty=format:%h"])?))
}

/// What a command prints in `folder`, if it succeeds.
fn output(reader: &Reader, folder: &Path, program: &str, arguments: &[&str]) -> Option<String> {
    if !reader.host.may_run(folder) {
        return None;
    }
    let ended = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    ended.status.success().then(|| String::from_utf8_lossy(&ended.stdout).trim().into())
}
