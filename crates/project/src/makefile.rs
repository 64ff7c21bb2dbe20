//! What an erlang.mk `Makefile` says, in the terms of a `rebar.config`.

mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::{Atom, Term};

use self::variables::{Surroundings, Value, Variables};
use crate::Error;
use crate::application::Role;
use crate::config::pair;
use crate::reader::{Reader, folder_name};
use crate::system::openable;

/// The variables that bear on the program.
const VARIABLES: [&str; 19] = [
    "BUILD_DEPS",
    "DEPS",
    "ERLC_EXCLUDE",
    "ERLC_OPTS",
    "ESCRIPT_EMU_ARGS",
    "ESCRIPT_NAME",
    "EUNIT_ERL_OPTS",
    "LOCAL_DEPS",
    "OPTIONAL_DEPS",
    "OTP_DEPS",
    "PROJECT",
    "PROJECT_APP_EXTRA_KEYS",
    "PROJECT_DESCRIPTION",
    "PROJECT_ENV",
    "PROJECT_MOD",
    "PROJECT_REGISTERED",
    "PROJECT_VERSION",
    "TEST_DEPS",
    "TEST_ERLC_OPTS",
];

#[derive(Clone, Debug)]
pub(crate) struct Makefile {
    pub(crate) path: PathBuf,
    values: BTreeMap<&'static str, Value>,
    /// The targets through which it has erlang.mk run more of its own.
    pub(crate) hooks: Vec<String>,
    /// The included files that could not be read.
    unread: Vec<String>,
}

impl Makefile {
    /// The `Makefile` of `folder`, if it has one that is for erlang.mk.
    pub(crate) fn read(reader: &Reader, folder: &Path, role: Role) -> Option<Makefile> {
        let path = folder.join("Makefile");
        let surroundings = Folder { reader, folder, role };
        let variables = Variables::read(&reader.text(&path)?, &surroundings);
        let mut values = BTreeMap::from(VARIABLES.map(|name| (name, variables.get(name))));
        if values["PROJECT"].as_deref() == Ok("") {
            variables.has_erlang_mk.then_some(())?;
            values.insert("PROJECT", Ok(folder_name(folder).into()));
        }
        let is_hook = |target: &String| {
            ["app", "app-build", "deps"].contains(&target.as_str())
                || [".d", ".erl", ".hrl"].iter().any(|ending| target.ends_with(ending))
        };
        let hooks = variables.targets.into_iter().filter(is_hook).collect();
        Some(Makefile { path, values, hooks, unread: variables.unread })
    }

    /// The terms of an equal `rebar.config`.
    pub(crate) fn settings(&self, reader: &Reader, role: Role) -> Vec<Term> {
        for name in &self.unread {
            let why = format!("it includes `{name}`, which erlcast cannot read");
            reader.refuse(
                "include",
                &self.path,
                &why,
                "Name the file plainly, and see that it exists",
            );
        }
        let deps = [self.atoms(reader, "DEPS"), self.atoms(reader, "BUILD_DEPS")].concat();
        let mut settings = vec![
            pair("erl_opts", Term::list(compiler_options(self.value(reader, "ERLC_OPTS")))),
            pair("deps", Term::list(deps)),
            pair("erlc_exclude", Term::list(self.atoms(reader, "ERLC_EXCLUDE"))),
        ];
        for variable in
            ["ESCRIPT_NAME", "ESCRIPT_EMU_ARGS"].into_iter().filter(|_| role == Role::Own)
        {
            let value = self.value(reader, variable);
            if !value.is_empty() {
                settings.push(pair(&variable.to_lowercase(), Term::string(value)));
            }
        }
        settings
    }

    /// What it adds for tests. Their dependencies are another file's business, unless it is `alone`.
    pub(crate) fn test_settings(&self, reader: &Reader, alone: bool) -> Vec<Term> {
        if !self.value(reader, "EUNIT_ERL_OPTS").is_empty() {
            let why = "`EUNIT_ERL_OPTS` has arguments for `erl`, which the tests do not run in";
            reader.refuse("EUNIT_ERL_OPTS", &self.path, why, "Let the tests set up what they need");
        }
        let options = compiler_options(self.value(reader, "TEST_ERLC_OPTS"));
        let deps = if alone { self.atoms(reader, "TEST_DEPS") } else { Vec::new() };
        vec![pair("erl_opts", Term::list(options)), pair("deps", Term::list(deps))]
    }

    /// The name and properties of the application.
    pub(crate) fn application(&self, reader: &Reader) -> Result<(Atom, Term), Error> {
        let (value, atoms) = (|name| self.value(reader, name), |name| self.atoms(reader, name));
        let term = |name: &str, text: &str| {
            let wrong = |why| Error::Input(format!("{}: `{name}`: {why}", self.path.display()));
            parse_term(FileId(0), if text.is_empty() { "[]" } else { text })
                .map_err(|it| wrong(it.title))
        };
        let core = vec![Term::atom("kernel"), Term::atom("stdlib")];
        let needed = [core, atoms("OTP_DEPS"), atoms("LOCAL_DEPS"), atoms("DEPS")].concat();
        let version = Some(value("PROJECT_VERSION")).filter(|it| !it.is_empty());
        let usual = || Term::atom(format!("{}_app", value("PROJECT")));
        let callback = atoms("PROJECT_MOD").pop().unwrap_or_else(usual);
        let mut properties = vec![
            pair("description", Term::string(value("PROJECT_DESCRIPTION"))),
            pair("vsn", Term::string(version.unwrap_or("rolling"))),
            pair("registered", Term::list(atoms("PROJECT_REGISTERED"))),
            pair("applications", Term::list(needed)),
            pair("optional_applications", Term::list(atoms("OPTIONAL_DEPS"))),
            pair("env", term("PROJECT_ENV", value("PROJECT_ENV"))?),
            pair("mod", Term::tuple([callback, Term::Nil])),
        ];
        let extra =
            term("PROJECT_APP_EXTRA_KEYS", &format!("[{}\n]", value("PROJECT_APP_EXTRA_KEYS")))?;
        properties.extend_from_slice(extra.as_list().unwrap_or_default());
        Ok((value("PROJECT").into(), Term::list(properties)))
    }

    /// The value of one of the [`VARIABLES`]. One that is unknown is refused, and is empty.
    fn value(&self, reader: &Reader, name: &str) -> &str {
        self.values[name].as_deref().unwrap_or_else(|need| {
            let why = format!("`{name}` depends on `{need}`, which only make can work out");
            reader.refuse(name, &self.path, &why, "Write the value out");
            ""
        })
    }

    fn atoms(&self, reader: &Reader, name: &str) -> Vec<Term> {
        self.value(reader, name).split_whitespace().map(Term::atom).collect()
    }
}

/// Where make would run.
struct Folder<'a, 'r> {
    reader: &'a Reader<'r>,
    folder: &'a Path,
    role: Role,
}

impl Surroundings for Folder<'_, '_> {
    fn inherited(&self, name: &str, has_erlang_mk: bool) -> Option<Value> {
        let absolute = |path: &Path| {
            let path = std::path::absolute(openable(path)).ok()?;
            Some(Ok(path.components().collect::<PathBuf>().to_string_lossy().into_owned()))
        };
        if let Some(value) = self.reader.host.variable(name) {
            return Some(Ok(value));
        }
        match name {
            "CURDIR" => absolute(self.folder),
            "IS_DEP" if self.role == Role::Dependency => Some(Ok("1".into())),
            "MAKECMDGOALS" | "MAKEFILE_LIST" | "MAKELEVEL" => Some(Err(format!("$({name})"))),
            _ if !has_erlang_mk || VARIABLES.contains(&name) => None,
            "DEPS_DIR" => absolute(&self.reader.root.join("deps")),
            "PLATFORM" if cfg!(target_os = "linux") => Some(Ok("linux".into())),
            _ => {
                let erlang_mk = self.reader.text(&self.folder.join("erlang.mk"))?;
                let assigns = |line: &str| {
                    let rest = line.trim_start_matches("export ").strip_prefix(name);
                    rest.is_some_and(|it| {
                        it.trim_start_matches([' ', '?', ':', '+']).starts_with('=')
                    })
                };
                erlang_mk.lines().any(assigns).then(|| Err(format!("$({name})")))
            }
        }
    }

    fn include(&self, name: &str) -> Option<String> {
        self.reader.text(&self.folder.join(name))
    }
}

/// The options that `erlc` makes of a command line.
fn compiler_options(line: &str) -> Vec<Term> {
    let term = |text: &str| parse_term(FileId(0), text).ok();
    let mut words = words(line).into_iter();
    let mut options = Vec::new();
    while let Some(mut word) = words.next() {
        if word == "-D" || word == "-I" {
            word.extend(words.next());
        }
        options.extend(if let Some(option) = word.strip_prefix('+') {
            term(option)
        } else if let Some(define) = word.strip_prefix("-D") {
            let (name, value) = define.split_once('=').unwrap_or((define, "true"));
            term(value).map(|value| Term::tuple([Term::atom("d"), Term::atom(name), value]))
        } else if let Some(folder) = word.strip_prefix("-I") {
            Some(pair("i", Term::string(folder)))
        } else {
            (word == "-Werror").then(|| Term::atom("warnings_as_errors"))
        });
    }
    options
}

/// Splits a line as a shell does.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            '\\' if quote != Some('\'') => words[last].extend(characters.next()),
            ' ' | '\t' if quote.is_none() => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
