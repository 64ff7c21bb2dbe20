//! A project read without a tool: a folder of modules, or a rebar3 project that leaves rebar3
//! nothing to fetch, to run or to work out.
//!
//! Reading has two steps. The first finds the user's applications, and says whether rebar3 should
//! be asked. The second is taken only if it is not, and refuses what it would have been needed for.

mod dependencies;

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use super::{Purpose, Query, has_overlay, rebar3, refuse_without};
use crate::config::{self, Config, head, pair};
use crate::description::{Description, Member, SourceFolder};
use crate::reader::{Reader, extension, folder_name};
use crate::{Error, application, is_project, tools};

/// The settings that only rebar3 can honour.
const REFUSED: [&str; 6] = [
    "app_vars_file",
    "application_resource_extensions",
    "excluded_apps",
    "overrides",
    "plugins",
    "root_dir",
];

/// Those that rebar3 is asked about if it is there, and that are read here if it is not.
const SUBTLE: [&str; 6] = [
    "artifacts",
    "blacklisted_otp_vsns",
    "deps",
    "minimum_otp_vsn",
    "project_app_dirs",
    "project_plugins",
];

/// The steps of rebar3 that lead to an application's modules.
const COMPILING: [&str; 3] = ["compile", "app_compile", "erlc_compile"];

pub(super) struct Plain<'a> {
    query: Query<'a>,
    /// rebar3's profiles, besides the default one.
    profiles: Vec<Atom>,
    config: Config,
    own: Vec<Member>,
    obstacles: Vec<Obstacle>,
    is_subtle: bool,
}

/// Something that only rebar3 can honour.
struct Obstacle {
    /// Its name for `--ignore`.
    setting: &'static str,
    file: PathBuf,
    what: String,
}

impl<'a> Plain<'a> {
    pub(super) fn read(reader: &mut Reader, query: Query<'a>) -> Result<Plain<'a>, Error> {
        let variable = |name| reader.host.variable(name).filter(|value| !value.is_empty());
        let file = query.folder.join(variable("REBAR_CONFIG").unwrap_or("rebar.config".into()));
        let mut profiles = Vec::from_iter(variable("REBAR_PROFILE").map(Atom::from));
        profiles.extend_from_slice(query.sources.profiles);
        if query.purpose.has_tests() {
            profiles.retain(|name| name != "test");
            profiles.push("test".into());
        }
        profiles.retain(|name| name != "default");

        let umbrella = Config::read(reader, &file)?;
        let mut config = umbrella.clone();
        let is_subtle =
            config.apply_profiles(&profiles)? || has_global_settings(reader, query.folder);
        let mut plain =
            Plain { query, profiles, config, own: vec![], obstacles: vec![], is_subtle };
        let top = plain.config.clone();
        plain.inspect(reader, &top);
        if query.purpose == Purpose::Release && !query.ignores("overlay") {
            let relx = reader.consult(&query.folder.join("relx.config"))?.unwrap_or_default();
            plain.is_subtle |= has_overlay(top.list("relx").chain(&relx));
        }
        for folder in project_folders(reader, query.folder, &top) {
            let mut config = top.clone();
            if folder != query.folder {
                config = Config::read(reader, &folder.join("rebar.config"))?;
                plain.is_subtle |= !config.is_empty();
                config.inherit(&umbrella);
                config.apply_profiles(&plain.profiles)?;
                plain.inspect(reader, &config);
            }
            let member = plain.member(reader, &folder, config)?;
            plain.own.push(member);
        }
        Ok(plain)
    }

    /// The project's `rebar.config`, which need not exist.
    pub(super) fn file(&self) -> &Path {
        &self.config.file
    }

    pub(super) fn wants_rebar3(&self) -> bool {
        // rebar3 builds only applications.
        let has_script = self.obstacles.iter().any(|obstacle| obstacle.setting == "script");
        let is_for_rebar3 = has_script
            || self.config.get("project_app_dirs").is_some()
            || self.own.iter().any(|member| member.properties.is_some());
        let is_obstructed =
            self.obstacles.iter().any(|obstacle| !self.query.ignores(obstacle.setting));
        is_for_rebar3 && !self.query.ignores("deps") && (self.is_subtle || is_obstructed)
    }

    pub(super) fn describe(mut self, reader: &mut Reader) -> Result<Description, Error> {
        for obstacle in &self.obstacles {
            reader.withhold(&obstacle.file);
        }
        for name in self.query.sources.profiles {
            let is_usual = ["default", "prod", "test"].contains(&name.as_str());
            let defines = |member: &Member| member.settings.names("profiles").any(|it| it == *name);
            if !is_usual && !self.own.iter().any(defines) {
                return Err(Error::Input(format!(
                    "{}: there is no profile `{name}`",
                    self.file().display()
                )));
            }
        }
        let mut description = Description::default();
        self.add_dependencies(reader, &mut description)?;
        description.own = std::mem::take(&mut self.own);
        let is_tested = self.profiles.iter().any(|name| name == "test");
        for member in &mut description.own {
            member.options = options(reader, &member.settings, is_tested, self.query)?;
        }
        for Obstacle { setting, file, what } in &self.obstacles {
            refuse_without(reader, self.query, "rebar3", setting, file, what);
        }
        Ok(Description { config: self.config, ..description })
    }

    /// Notes what `config` needs rebar3 for.
    fn inspect(&mut self, reader: &Reader, config: &Config) {
        let has = |key: &&str| config.get(key).is_some_and(|value| *value != Term::Nil);
        self.is_subtle |= SUBTLE.iter().any(has);
        for setting in REFUSED.into_iter().filter(has) {
            self.obstruct(setting, &config.file, format!("`{setting}`"));
        }
        let mut script = config.file.clone();
        script.as_mut_os_string().push(".script");
        if reader.bytes(&script).is_some() {
            self.obstruct("script", &script, "a script".into());
        }

        let steps = [&COMPILING, rebar3::steps(self.query.purpose)].concat();
        let is_on_the_way = |hook: &&Term, steps: &[&str]| match hook.as_tuple() {
            Some([.., step, _]) => steps.iter().any(|name| step.is_atom(name)),
            _ => false,
        };
        let providers = Term::list(config.list("provider_hooks").cloned());
        // A hook that follows `escriptize` works on an escript, which erlcast does not make.
        let later = if self.query.purpose == Purpose::Program { &COMPILING } else { &steps[..] };
        let follows_escript = |hook| is_on_the_way(&hook, &["escriptize"]);
        self.is_subtle |= self.query.purpose == Purpose::Program
            && !self.query.ignores("post_hooks")
            && config.list("post_hooks").any(follows_escript);
        for (setting, when, steps) in
            [("pre_hooks", "pre", &steps[..]), ("post_hooks", "post", later)]
        {
            if config.list(setting).any(|hook| is_on_the_way(&hook, steps)) {
                self.obstruct(setting, &config.file, format!("`{setting}`"));
            }
            let hooks = providers.property(when).and_then(Term::as_list).unwrap_or_default();
            if hooks.iter().any(|hook| is_on_the_way(&hook, steps)) {
                self.obstruct("provider_hooks", &config.file, "`provider_hooks`".into());
            }
        }
    }

    fn obstruct(&mut self, setting: &'static str, file: &Path, what: String) {
        self.obstacles.push(Obstacle { setting, file: file.to_owned(), what });
    }

    /// The application in `folder`, still without its options.
    fn member(
        &mut self,
        reader: &mut Reader,
        folder: &Path,
        settings: Config,
    ) -> Result<Member, Error> {
        let mut sources = source_folders(folder, &settings);
        if sources.is_empty() {
            sources.push(SourceFolder {
                path: folder.join("src"),
                is_recursive: is_recursive(&settings),
            });
        }
        let mut ebin = Some(folder.join("ebin"));
        let has_sources = sources.iter().any(|source| source.path.is_dir());
        let has_loose = reader.list(folder).files.iter().any(|file| extension(file) == "erl");
        if has_sources {
            // Beside sources, a `.beam` file is what is left of an earlier build.
            ebin = None;
        } else if has_loose || !folder.join("ebin").is_dir() {
            sources = vec![SourceFolder { path: folder.to_owned(), is_recursive: false }];
            ebin = Some(folder.to_owned());
        }
        if folder.join("mibs").is_dir() {
            self.obstruct("mibs", &folder.join("mibs"), "compiling a MIB".into());
        }

        let (name, properties) = self.resource(reader, folder, &sources)?.unzip();
        let is_ebin =
            !has_sources && ebin.as_deref() == Some(folder) && folder_name(folder) == "ebin";
        let folder = folder.parent().filter(|_| is_ebin).unwrap_or(folder).to_owned();
        let root = self.query.folder.to_owned();
        Ok(Member { name, folder, root, sources, ebin, settings, properties, ..Member::default() })
    }

    /// The name and properties in the `.app.src` or `.app` file.
    fn resource(
        &mut self,
        reader: &mut Reader,
        folder: &Path,
        sources: &[SourceFolder],
    ) -> Result<Option<(Atom, Term)>, Error> {
        let files: Vec<_> =
            sources.iter().flat_map(|source| reader.list(&source.path).files).collect();
        let find = |ending| files.iter().find(|path| path.to_string_lossy().ends_with(ending));
        if let Some(script) = find(".app.src.script") {
            // It is read so that it is watched.
            reader.bytes(script);
            self.obstruct("script", script, "a script".into());
        }
        let Some(file) = find(".app.src").or(find(".app")) else {
            return application::built_resource(reader, &folder.join("ebin"));
        };
        let (name, properties) = application::resource(reader, file)?;
        let Some(version) = properties.property("vsn") else { return Ok(Some((name, properties))) };
        let text = match version.as_tuple() {
            Some([tag, file]) if tag.is_atom("file") => {
                let text = file.to_text().and_then(|file| reader.text(&folder.join(file)));
                text.map(|text| text.trim().to_owned())
            }
            _ => version.to_text().filter(|text| !["git", "hg", "semver"].contains(&text.as_str())),
        };
        if text.is_none() {
            self.obstruct("vsn", file, format!("`{{vsn, {version}}}`"));
        }
        let others =
            properties.as_list().unwrap_or_default().iter().filter(|it| !head(it).is_atom("vsn"));
        let version = text.map(|text| pair("vsn", Term::string(&text)));
        Ok(Some((name, Term::list(others.cloned().chain(version)))))
    }
}

/// Whether the user's own `rebar.config` for all projects has more than tools for publishing.
fn has_global_settings(reader: &Reader, folder: &Path) -> bool {
    let variable = |name| reader.host.variable(name);
    let Some(home) = variable("REBAR_GLOBAL_CONFIG_DIR").or(variable("HOME")) else { return false };
    let file = Path::new(&home).join(".config/rebar3/rebar.config");
    if !is_project(folder) || !file.is_file() {
        return false;
    }
    let terms = reader.consult(&file).ok().flatten().unwrap_or_default();
    terms.iter().any(|term| !head(term).is_atom("plugins") && !head(term).is_atom("hex"))
}

/// The folders of a project's own applications.
fn project_folders(reader: &mut Reader, root: &Path, config: &Config) -> Vec<PathBuf> {
    let mut patterns: Vec<_> = config.names("project_app_dirs").collect();
    if patterns.is_empty() {
        patterns.extend(["apps/*", "lib/*"].map(Atom::from));
    }
    let mut found = Vec::new();
    for pattern in patterns.iter().filter(|pattern| *pattern != ".") {
        let mut folders = vec![root.to_owned()];
        for part in Path::new(pattern).iter().filter(|part| *part != ".") {
            let Some((start, end)) = part.to_str().and_then(|part| part.split_once('*')) else {
                folders.iter_mut().for_each(|folder| folder.push(part));
                continue;
            };
            folders = folders.iter().flat_map(|folder| reader.list(folder).folders).collect();
            folders.retain(|folder| {
                folder_name(folder).strip_prefix(start).is_some_and(|it| it.ends_with(end))
            });
        }
        found.extend(folders);
    }
    found.retain(|folder| is_project(folder) || folder.join("src").is_dir());
    let has_own = ["src", "test"].iter().any(|name| root.join(name).is_dir());
    if found.is_empty() || has_own || config.get("src_dirs").is_some() {
        found.insert(0, root.to_owned());
    }
    found
}

/// The folders that `src_dirs` names, which may also stand among `erl_opts`.
fn source_folders(folder: &Path, config: &Config) -> Vec<SourceFolder> {
    let key = "src_dirs";
    let options = Term::list(config.list("erl_opts").cloned());
    let among_options = options.property(key).and_then(Term::as_list).unwrap_or_default();
    let source_folder = |entry: &Term| {
        let recursive =
            entry.as_tuple().and_then(|parts| parts.get(1)?.property("recursive")?.as_bool());
        let path = folder.join(config::name(head(entry))?);
        Some(SourceFolder { path, is_recursive: recursive.unwrap_or(is_recursive(config)) })
    };
    config.list(key).chain(among_options).filter_map(source_folder).collect()
}

fn is_recursive(config: &Config) -> bool {
    config.get("erlc_compiler").and_then(|it| it.property("recursive")?.as_bool()).unwrap_or(true)
}

/// `erl_opts`, with each `platform_define` decided.
fn options(
    reader: &Reader,
    config: &Config,
    is_tested: bool,
    query: Query,
) -> Result<Vec<Term>, Error> {
    let mut given = Vec::from_iter(is_tested.then(|| pair("d", Term::atom("TEST"))));
    if is_tested && query.purpose == Purpose::Editor {
        given.push(pair("d", Term::atom("EUNIT")));
        given.extend(
            config.list("eunit_compile_opts").chain(config.list("ct_compile_opts")).cloned(),
        );
    }
    given.extend(config.list("erl_opts").cloned());
    given.extend(config.names("defines").map(|name| pair("d", Term::Atom(name))));

    let conditional = |option: &Term| match option.as_tuple()? {
        [key, pattern, define @ ..] if key.is_atom("platform_define") => {
            let define = [Term::atom("d")].into_iter().chain(define.iter().cloned());
            Some((pattern.clone(), Term::tuple(define)))
        }
        _ => None,
    };
    let patterns = given.iter().filter_map(conditional).map(|(pattern, _)| pattern);
    let mut matches =
        tools::match_platform(reader, query.platform(), patterns.collect())?.into_iter();
    let decide = |option: Term| match conditional(&option) {
        Some((_, define)) => matches.next()?.then_some(define),
        None => Some(option),
    };
    Ok(given.into_iter().filter_map(decide).collect())
}
