//! erlang.mk: make builds the project, and then tells the values of its variables.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::Term;

use super::{Purpose, Query, Session, Tool, has_overlay, refuse_without};
use crate::Error;
use crate::config::{self, MAKEFILES, pair};
use crate::description::{Description, listed};
use crate::reader::{Reader, consult};
use crate::system::{entries, openable};

/// A target that adds `KEY=WORD` to a file for each word of each variable, and then does the same
/// in each of the project's applications. The shell splits the words, as it does for `erlc`.
const TARGET: &str = r#"erlcast-describe:
	@{ printf 'folder=%s\0' "$(CURDIR)"; \
	printf 'name=%s\0' $(PROJECT); \
	printf 'options=%s\0' $(ERLC_OPTS); \
	printf 'test_options=%s\0' $(TEST_ERLC_OPTS); \
	printf 'grammar_options=%s\0' $(YRL_ERLC_OPTS); \
	printf 'excluded=%s\0' $(ERLC_EXCLUDE); \
	printf 'test_dir=%s\0' "$(TEST_DIR)"; \
	printf 'deps_dir=%s\0' "$(DEPS_DIR)"; \
	printf 'deps=%s\0' $(notdir $(ALL_DEPS_DIRS)) $(OPTIONAL_DEPS); \
	printf 'test_deps=%s\0' $(TEST_DEPS); \
	printf 'release_deps=%s\0' $(REL_DEPS); \
	printf 'escript_name=%s\0' $(ESCRIPT_NAME); \
	printf 'escript_emu_args=%s\0' $(ESCRIPT_EMU_ARGS); \
	printf 'eunit_opts=%s\0' "$(subst ",\",$(EUNIT_OPTS))"; \
	printf 'eunit_erl_opts=%s\0' $(EUNIT_ERL_OPTS); \
	printf 'ct_run_args=%s\0' $(CT_OPTS); \
	printf 'ct_logs=%s\0' "$(CT_LOGS_DIR)"; \
	printf 'ct_left_out=%s\0' $(filter-out $(addsuffix _SUITE,$(CT_SUITES)),$(basename $(notdir $(call core_find,$(TEST_DIR)/,*_SUITE.erl)))); \
	printf 'makefiles=%s\0' $(abspath $(filter-out %.d,$(MAKEFILE_LIST))); \
	} >> "$(ERLCAST_ANSWER)"
	@$(if $(IS_APP),,for app in $(ALL_APPS_DIRS); do \
	$(MAKE) -C $$app -f Makefile -f "$(ERLCAST_TARGET)" erlcast-describe IS_APP=1 || exit; done)
"#;

/// Where a release with an overlay is assembled. `_rel` may hold the data of one that has run.
const ASSEMBLED: &str = ".erlang.mk/erlcast";

/// Whether the text of a makefile includes erlang.mk.
pub(crate) fn is_erlang_mk(makefile: &[u8]) -> bool {
    let includes = |line: &str| {
        line.trim_start_matches([' ', '\t', '-']).starts_with("include")
            && (line.contains("erlang.mk") || line.contains("ERLANG_MK_FILENAME"))
    };
    String::from_utf8_lossy(makefile).lines().any(includes)
}

/// What make says of the project, if that is erlang.mk's and make can be asked.
pub(super) fn describe(reader: &mut Reader, query: Query) -> Result<Option<Description>, Error> {
    let mut files = MAKEFILES.iter().map(|name| query.folder.join(name));
    let Some((text, file)) = files.find_map(|file| Some((reader.bytes(&file)?, file))) else {
        return Ok(None);
    };
    // erlang.mk writes a `rebar.config` for the projects that depend on this one. It has less than
    // the makefile, so it is read only if make is ignored, or a profile is asked for.
    let has_rebar_config = reader.bytes(&query.folder.join("rebar.config")).is_some();
    let has_profile = !query.sources.profiles.is_empty();
    if !is_erlang_mk(&text) || (has_rebar_config && has_profile) {
        return Ok(None);
    }
    if has_profile {
        let why = "erlang.mk has no profiles";
        reader.refuse("profile", &file, why, "Set the makefile's variables in the environment");
    }
    let Some(tool) = Tool::find(reader, "make", query, &file) else {
        reader.withhold(&file);
        if !query.ignores("make") {
            refuse_without(reader, query, "make", "make", &file, "erlang.mk");
        }
        return Ok(None);
    };
    let Some(answer) = tool.answer(reader, TARGET, |session| ask(session, query, &file))? else {
        return Ok(None);
    };
    let description = Description::from_term(&answer, query.folder, &file);
    if query.purpose == Purpose::Tests && description.config.get("eunit_erl_opts").is_some() {
        let why = "`EUNIT_ERL_OPTS` has arguments for `erl`, which the tests do not run in";
        reader.refuse("EUNIT_ERL_OPTS", &file, why, "Give them in ERL_FLAGS");
    }
    Ok(Some(description))
}

fn ask(session: &Session, query: Query, makefile: &Path) -> Result<Term, Error> {
    let targets: &[&str] = match query.purpose {
        Purpose::Program | Purpose::Shell => &["deps", "app"],
        Purpose::Release => &["deps", "app", "rel-deps"],
        Purpose::Tests => &["test-build"],
        // The user's modules may have mistakes, which are the editor's to show.
        Purpose::Editor => &["deps", "test-deps"],
    };
    let built = session.run(session.command().arg("--no-print-directory").args(targets));
    let is_incomplete = built.is_err();
    if query.purpose != Purpose::Editor {
        built?;
    }

    let path = session.scratch.join("answer");
    let target = session.write("describe.mk", TARGET)?;
    let mut make = session.command();
    // The target is read last, or else erlang.mk would take it for a change to the makefiles.
    make.arg("-f").arg(makefile.file_name().unwrap_or_default()).arg("-f").arg(&target);
    make.env("ERLCAST_ANSWER", &path).env("ERLCAST_TARGET", &target);
    session.run(make.args(["--no-print-directory", "erlcast-describe"]))?;
    let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
    let all = Variables::parse(&text);
    let top = all.first().ok_or_else(|| session.failure())?;

    let project = openable(query.folder).canonicalize().map_err(Error::io("read", query.folder))?;
    let mut answer = Answer { project, purpose: query.purpose, inputs: Vec::new() };
    let mut own = Vec::new();
    for variables in &all {
        own.push(answer.own(variables)?);
        let makefiles = variables.words("makefiles").iter().filter(|it| Path::new(it) != target);
        answer.inputs.extend(makefiles.map(|file| pair("file", Term::string(file))));
    }
    let dependencies = answer.dependencies(&all)?;
    // A makefile can read any variable, and run any command.
    let store = answer.relative(Path::new(top.word("deps_dir")));
    answer.inputs.push(pair("all_but_modules", Term::list([store])));
    answer.inputs.extend(["environment", "git"].map(Term::atom));
    let is_assembled = query.purpose == Purpose::Release && assemble(session, query, top)?;
    answer.inputs.extend(is_assembled.then(|| pair("presence", Term::string(ASSEMBLED))));
    let mut pairs = vec![
        pair("settings", Term::list(top.settings()?)),
        pair("own", Term::list(own)),
        pair("dependencies", Term::list(dependencies)),
        pair("inputs", Term::list(answer.inputs)),
    ];
    pairs.extend(is_assembled.then(|| pair("assembled", Term::string(ASSEMBLED))));
    if is_incomplete {
        pairs.push(pair("incomplete", Term::boolean(true)));
    }
    Ok(Term::list(pairs))
}

/// Has relx assemble the release if that has an overlay, and tells whether it did.
fn assemble(session: &Session, query: Query, variables: &Variables) -> Result<bool, Error> {
    let relx = session.reader.consult(&query.folder.join("relx.config"))?.unwrap_or_default();
    let has_relx =
        ["deps", "release_deps"].iter().any(|key| variables.words(key).contains(&"relx"));
    if !has_relx || !has_overlay(&relx) || query.ignores("overlay") {
        return Ok(false);
    }
    let output = query.folder.join(ASSEMBLED);
    if output.exists() {
        fs::remove_dir_all(&output).map_err(Error::io("delete", &output))?;
    }
    let mut make = session.command();
    make.args(["--no-print-directory", "relx-rel", "RELX_TAR=0"]);
    session.run(make.arg(format!("RELX_OUTPUT_DIR={ASSEMBLED}")))?;
    Ok(true)
}

/// The words of one makefile's variables, by their keys in [`TARGET`].
#[derive(Default)]
struct Variables<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> Variables<'a> {
    fn parse(text: &'a str) -> Vec<Variables<'a>> {
        let mut all: Vec<Variables> = Vec::new();
        for (key, word) in text.split('\0').filter_map(|record| record.split_once('=')) {
            if key == "folder" {
                all.push(Variables::default());
            }
            if let Some(last) = all.last_mut().filter(|_| !word.is_empty()) {
                last.0.entry(key).or_default().push(word);
            }
        }
        all
    }

    fn words(&self, key: &str) -> &[&'a str] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    fn word(&self, key: &str) -> &'a str {
        self.words(key).first().copied().unwrap_or_default()
    }

    /// Those that mean what a setting of rebar3 does, and the arguments of `ct_run`.
    fn settings(&self) -> Result<Vec<Term>, Error> {
        let name = self.word("escript_name");
        let eunit = term("EUNIT_OPTS", &format!("[{}]", self.word("eunit_opts")))?;
        let ct_run = Term::list(self.words("ct_run_args").iter().copied().map(Term::string));
        let mut settings = vec![pair("eunit_opts", eunit), pair("ct_run_args", ct_run)];
        // The suites that run could not stay true while modules come and go, as those that do not can.
        let left_out = self.words("ct_left_out").iter().copied().map(Term::atom);
        settings.push(pair("ct_left_out", Term::list(left_out)));
        if let Some(folder) = self.words("ct_logs").first() {
            settings.push(pair("ct_logs", Term::string(folder)));
            settings.push(pair("ct_node", Term::atom(format!("ct_{}", self.word("name")))));
        }
        // erlang.mk has a name for every project's escript, so only another one says that it is one.
        if !name.is_empty() && name != self.word("name") {
            settings.push(pair("escript_name", Term::string(name)));
        }
        let arguments = self.words("escript_emu_args");
        let is_usual = arguments == ["-escript", "main", name] && name == self.word("name");
        if !is_usual && !arguments.is_empty() {
            settings.push(pair("escript_emu_args", Term::string(&arguments.join(" "))));
        }
        // erlang.mk itself adds `-pa` and two folders.
        let is_flag = |word: &&str| word.starts_with(['-', '+']) && *word != "-pa";
        if self.words("eunit_erl_opts").iter().any(is_flag) {
            settings.push(pair(
                "eunit_erl_opts",
                Term::string(&self.words("eunit_erl_opts").join(" ")),
            ));
        }
        Ok(settings)
    }
}

/// An answer in the making.
struct Answer {
    project: PathBuf,
    purpose: Purpose,
    inputs: Vec<Term>,
}

impl Answer {
    fn own(&mut self, variables: &Variables) -> Result<Term, Error> {
        let (folder, name) = (Path::new(variables.word("folder")), variables.word("name"));
        let key = if self.purpose.has_tests() { "test_options" } else { "options" };
        let tests = Path::new(variables.word("test_dir"));
        let tests = tests.strip_prefix(folder).unwrap_or(tests).to_string_lossy();
        let grammars = Term::list(compiler_options(variables.words("grammar_options"))?);
        let mut settings = vec![pair("xrl_opts", grammars.clone()), pair("yrl_opts", grammars)];
        if !tests.is_empty() {
            settings.push(pair("extra_src_dirs", Term::list([Term::string(&tests)])));
        }
        let mut member = vec![
            pair("name", Term::atom(name)),
            pair("folder", self.relative(folder)),
            pair("root", self.relative(folder)),
            sources(),
            pair(
                "excluded",
                Term::list(variables.words("excluded").iter().copied().map(Term::atom)),
            ),
            pair("options", Term::list(compiler_options(variables.words(key))?)),
            pair("settings", Term::list(settings)),
        ];
        member.extend(properties(&folder.join("ebin"))?.map(|list| pair("properties", list)));
        // What it has compiled from Core Erlang, from templates and so on has no source to be found.
        let sources: BTreeSet<_> = stems(&folder.join("src"), &["erl", "xrl", "yrl"]);
        let made = member.iter().find_map(|entry| entry.as_tuple()?.last()?.property("modules"));
        let made = made.and_then(Term::as_list).unwrap_or_default().iter().filter_map(config::name);
        let beams = made.filter(|module| !sources.contains(module.as_str()));
        let beams = beams.map(|module| folder.join(format!("ebin/{module}.beam")));
        let beams =
            Term::list(beams.filter(|beam| beam.is_file()).map(|beam| self.relative(&beam)));
        member.push(pair("beams", beams));
        // If there is such a module, the application starts in it.
        let callback = self.relative(&folder.join(format!("src/{name}_app.erl")));
        self.inputs.push(pair("presence", callback));
        Ok(Term::list(member))
    }

    /// Those that the makefiles name, and what those depend on. The folder may hold others, such as
    /// plugins.
    fn dependencies(&mut self, all: &[Variables]) -> Result<Vec<Term>, Error> {
        let mut keys = vec!["deps"];
        keys.extend(self.purpose.has_tests().then_some("test_deps"));
        keys.extend((self.purpose == Purpose::Release).then_some("release_deps"));
        let named =
            all.iter().flat_map(|variables| keys.iter().flat_map(|key| variables.words(key)));
        let mut pending: Vec<_> = named.rev().map(|name| name.to_string()).collect();
        let store = Path::new(all[0].word("deps_dir"));
        let (mut members, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some(name) = pending.pop() {
            let folder = store.join(&name);
            if !seen.insert(name.clone()) || !folder.is_dir() {
                continue;
            }
            let ebin = folder.join("ebin");
            let properties = properties(&ebin)?.unwrap_or(Term::Nil);
            let needed =
                ["applications", "included_applications"].map(|key| listed(&properties, key));
            pending.extend(needed.concat().iter().filter_map(config::name).map(String::from));
            self.inputs.push(pair("presence", self.relative(&ebin)));
            // make builds one that is a link each time.
            if folder.is_symlink() {
                self.inputs.push(pair("tree", self.relative(&folder)));
            }
            let modules = match self.purpose {
                Purpose::Editor => sources(),
                _ => pair("ebin", self.relative(&ebin)),
            };
            members.push(Term::list([pair("folder", self.relative(&folder)), modules]));
        }
        Ok(members)
    }

    fn relative(&self, path: &Path) -> Term {
        Term::string(&path.strip_prefix(&self.project).unwrap_or(path).to_string_lossy())
    }
}

/// Where erlang.mk has an application's modules.
fn sources() -> Term {
    pair("sources", Term::list([Term::tuple([Term::string("src"), Term::boolean(true)])]))
}

/// The list in the `.app` file that make has written into `ebin`.
fn properties(ebin: &Path) -> Result<Option<Term>, Error> {
    let Some(name) = entries(ebin).into_iter().find(|name| name.ends_with(".app")) else {
        return Ok(None);
    };
    let path = ebin.join(name);
    let terms = consult(&path, &fs::read(&path).map_err(Error::io("read", &path))?)?;
    Ok(terms.first().and_then(|term| term.as_tuple()?.last().cloned()))
}

/// The names, without their `endings`, of such files in and below `folder`.
fn stems(folder: &Path, endings: &[&str]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for name in entries(folder) {
        match name.rsplit_once('.') {
            Some((stem, ending)) if endings.contains(&ending) => _ = found.insert(stem.to_owned()),
            _ => found.extend(stems(&folder.join(name), endings)),
        }
    }
    found
}

fn term(variable: &str, text: &str) -> Result<Term, Error> {
    parse_term(FileId(0), text).map_err(|why| {
        Error::Input(format!("`{text}` in `{variable}` is not an Erlang term: {}", why.title))
    })
}

/// The options that `erlc` makes of its arguments.
fn compiler_options(words: &[&str]) -> Result<Vec<Term>, Error> {
    let term = |text: &str| term("ERLC_OPTS", text);
    let mut words = words.iter();
    let mut options = Vec::new();
    while let Some(&word) = words.next() {
        let mut value = |flag: &str| match word.strip_prefix(flag)? {
            "" => words.next().copied(),
            attached => Some(attached),
        };
        let feature = |name, switch| {
            Term::tuple([Term::atom("feature"), Term::atom(name), Term::atom(switch)])
        };
        if let Some(option) = word.strip_prefix('+') {
            options.push(term(option)?);
        } else if let Some(define) = value("-D") {
            options.push(match define.split_once('=') {
                Some((name, text)) if !text.is_empty() => {
                    Term::tuple([Term::atom("d"), Term::atom(name), term(text)?])
                }
                _ => pair("d", Term::atom(define.trim_end_matches('='))),
            });
        } else if let Some(folder) = value("-I") {
            options.push(pair("i", Term::string(folder)));
        } else if let Some(name) = value("-enable-feature") {
            options.push(feature(name, "enable"));
        } else if let Some(name) = value("-disable-feature") {
            options.push(feature(name, "disable"));
        } else if word == "-Werror" {
            options.push(Term::atom("warnings_as_errors"));
        }
    }
    Ok(options)
}
