//! Asking a project's own build tool to prepare it and to describe it.
//!
//! Each tool is a module that gives a [`Description`]. What they share is here: finding the
//! program, running it, and keeping its answer for as long as what that depends on is unchanged.

mod erlang_mk;
mod gleam;
mod inputs;
mod mix;
mod plain;
mod rebar3;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs, io};

use erlcast_term::{Atom, Term, etf};

pub(crate) use self::erlang_mk::is_erlang_mk;
pub(crate) use self::gleam::built_packages;
pub(crate) use self::inputs::Stamps;
use self::plain::Plain;
pub(crate) use self::rebar3::finish_tests;
use crate::config::pair;
use crate::description::{Description, listed};
use crate::reader::Reader;
use crate::system::openable;
use crate::{Error, Goal, Host, Otp, Sources, private, vm};

/// The variable that tells a hook which project's tool it runs under.
const PREPARING: &str = "ERLCAST_PREPARING";

/// Why a project is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Program,
    Release,
    Shell,
    Tests,
    /// As for tests, but the tool is silent, and what it cannot prepare is left out.
    Editor,
}

/// The project to describe.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) purpose: Purpose,
    pub(crate) sources: Sources<'a>,
    /// The release that is to be built, if the user has named one.
    pub(crate) release: Option<&'a Atom>,
}

/// Describes a project, by its tool unless it is so plain that the tool has nothing to add.
pub(crate) fn describe(reader: &mut Reader, query: Query) -> Result<Description, Error> {
    if let Some(elixir) = reader.host.otp().and_then(Otp::elixir)
        && crate::elixir::is_mix_project(query.folder)
    {
        return mix::describe(reader, query, elixir);
    }
    if reader.bytes(&query.folder.join("gleam.toml")).is_some() {
        return gleam::describe(reader, query);
    }
    if let Some(description) = erlang_mk::describe(reader, query)? {
        return Ok(description);
    }
    let plain = Plain::read(reader, query)?;
    if plain.wants_rebar3()
        && let Some(description) = rebar3::describe(reader, query, &plain)?
    {
        return Ok(description);
    }
    plain.describe(reader)
}

impl Purpose {
    pub(crate) fn of(goal: &Goal) -> Purpose {
        match goal {
            Goal::Program { .. } | Goal::Product { .. } => Purpose::Program,
            Goal::Shell { .. } => Purpose::Shell,
            Goal::Tests { .. } => Purpose::Tests,
            _ => Purpose::Release,
        }
    }

    /// Whether the test profile applies.
    pub(crate) fn has_tests(self) -> bool {
        matches!(self, Purpose::Tests | Purpose::Editor)
    }
}

impl Query<'_> {
    /// What `platform_define` is matched with after OTP's version, or `host`.
    fn platform(&self) -> Term {
        let Some(target) = self.sources.target else { return Term::atom("host") };
        Term::string(&format!("{}-{}", target.architecture(), 8 * target.word().bytes()))
    }

    fn ignores(&self, setting: &str) -> bool {
        self.sources.ignored.iter().any(|ignored| ignored == setting)
    }
}

/// A build tool that is installed, and may run in the project.
struct Tool<'a> {
    name: &'static str,
    program: PathBuf,
    /// The project's main file, as it was before the tool ran.
    configuration: Arc<[u8]>,
    query: Query<'a>,
}

/// One occasion on which a tool is asked.
struct Session<'a> {
    tool: &'a Tool<'a>,
    reader: &'a Reader<'a>,
    /// A folder for the question and the answer.
    scratch: &'a Path,
}

impl<'a> Tool<'a> {
    /// The program `name`, unless it is missing or ignored, or the `file` that it would run is not
    /// trusted.
    fn find(
        reader: &Reader,
        name: &'static str,
        query: Query<'a>,
        file: &Path,
    ) -> Option<Tool<'a>> {
        if query.ignores(name) || reader.host.otp().is_none() || !reader.host.may_run(file) {
            return None;
        }
        let path = reader.host.variable("PATH").unwrap_or_default();
        // Many projects have a copy of their tool.
        let folders = env::split_paths(&path).chain([openable(query.folder).to_owned()]);
        let program = folders.map(|folder| folder.join(name)).find(|path| is_executable(path))?;
        let configuration = reader.bytes(file).unwrap_or_default();
        Some(Tool { name, program: std::path::absolute(program).ok()?, configuration, query })
    }

    /// The answer that `work` gets of the tool, from the cache while its inputs are unchanged.
    /// `recipe` stands for how `work` asks. An editor gets no error, and perhaps no answer.
    fn answer(
        &self,
        reader: &mut Reader,
        recipe: &str,
        work: impl FnOnce(&Session) -> Result<Term, Error>,
    ) -> Result<Option<Term>, Error> {
        let Query { folder, purpose, sources, release } = self.query;
        let whole = openable(folder).canonicalize().map_err(Error::io("read", folder))?;
        let otp = reader.host.otp().map(|otp| (otp.root(), otp.version()));
        let question = (&self.program, otp, &whole, purpose, sources.profiles, sources.ignored);
        let question =
            format!("{} {question:?} {release:?} {:?}", env!("CARGO_PKG_VERSION"), sources.target);
        // Inputs are stamped afterwards, which would hide an edit that is made while the tool runs.
        let key = [recipe.as_bytes(), question.as_bytes(), &self.configuration];

        let (answer, stamps) = match recall(reader, &key) {
            Some(kept) => kept,
            None => {
                let outcome = self.ask(reader, &whole, work);
                reader.note_tool_has_run();
                let answer = match outcome {
                    Ok(answer) => answer,
                    Err(error) if purpose == Purpose::Editor => failure(&error),
                    Err(error) => {
                        reader.watch(Stamps::take(reader.host, &whole, &inputs::of_failure()));
                        return Err(error);
                    }
                };
                let mut inputs = listed(&answer, "inputs").to_vec();
                inputs.push(pair("file", Term::string(&self.program.to_string_lossy())));
                if answer.property("complaint").is_some() {
                    inputs.extend(inputs::of_failure());
                }
                let stamps = Stamps::take(reader.host, &whole, &inputs);
                if stamps.can_last() {
                    let entry = Term::tuple([answer.clone(), stamps.to_term()]);
                    reader.host.remember(&key, &etf::encode(&entry))?;
                }
                (answer, stamps)
            }
        };
        reader.watch(stamps);
        reader.complaints.extend(answer.property("complaint").and_then(Term::to_text));
        Ok(answer.property("failed").is_none().then_some(answer))
    }

    fn ask(
        &self,
        reader: &Reader,
        folder: &Path,
        work: impl FnOnce(&Session) -> Result<Term, Error>,
    ) -> Result<Term, Error> {
        let _span = tracing::info_span!("tool", self.name).entered();
        tracing::debug!(tool = self.name, "no current answer in the cache: asking the build tool");
        if reader.host.variable(PREPARING).is_some_and(|outer| Path::new(&outer) == folder) {
            let name = self.name;
            return Err(Error::Input(format!(
                "erlcast runs {name}, which runs erlcast again: give the inner one `--ignore {name}`"
            )));
        }
        // The tools do not expect to run twice at once, as for an editor and a build. A file system
        // without locks leaves that to chance.
        let lock = File::open(folder).and_then(|file| file.lock().map(|()| file));

        let temporary = env::temp_dir();
        let scratch =
            private::temporary_folder(&temporary).map_err(Error::io("use", &temporary))?;
        let session = Session { tool: self, reader, scratch: scratch.path() };
        let answer = work(&session)?;
        drop(lock);
        if answer.property("incomplete").is_none() {
            return Ok(answer);
        }
        let complaint = pair("complaint", Term::string(&session.failure().to_string()));
        Ok(Term::list(answer.as_list().unwrap_or_default().iter().cloned().chain([complaint])))
    }
}

impl Session<'_> {
    /// The tool, in the project's folder and on erlcast's OTP.
    fn command(&self) -> Command {
        let folder = openable(self.tool.query.folder);
        let mut command = command_on_otp(self.reader.host, &self.tool.program);
        command.current_dir(folder).stdin(Stdio::null());
        command.env(PREPARING, folder.canonicalize().unwrap_or_default());
        command
    }

    /// Runs `command`, which must succeed. Standard output is the built program's, so all that the
    /// tool says goes to standard error, or for an editor to a file.
    fn run(&self, command: &mut Command) -> Result<(), Error> {
        let mut status = || {
            if self.tool.query.purpose == Purpose::Editor {
                let log =
                    File::options().create(true).append(true).open(self.scratch.join("log"))?;
                command.stdout(log.try_clone()?).stderr(log);
            } else {
                command.stdout(io::stderr());
            }
            vm::wait(command, &|| self.reader.host.poll())
        };
        let status = status().map_err(Error::io("run", &self.tool.program))?;
        if status.success() { Ok(()) } else { Err(self.failure()) }
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.scratch.join(name);
        fs::write(&path, text).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    fn failure(&self) -> Error {
        const LAST_LINES: usize = 5;
        let folder = openable(self.tool.query.folder).display();
        let mut message = format!("{} could not prepare the project in `{folder}`", self.tool.name);
        let log = fs::read(self.scratch.join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
            message.extend(["\n", line]);
        }
        Error::Input(message)
    }
}

/// A command for `program` that finds erlcast's OTP before any other.
pub(crate) fn command_on_otp(host: &dyn Host, program: &Path) -> Command {
    let mut command = Command::new(program);
    let path = host.variable("PATH").unwrap_or_default();
    let otp = host.otp().map(|otp| otp.root().join("bin"));
    if let Ok(path) = env::join_paths(otp.into_iter().chain(env::split_paths(&path))) {
        command.env("PATH", path);
    }
    command
}

fn recall(reader: &Reader, key: &[&[u8]]) -> Option<(Term, Stamps)> {
    let entry = etf::decode(&reader.host.recall(key)?).ok()?;
    let [answer, stamps] = entry.as_tuple()? else { return None };
    let stamps = Stamps::from_term(stamps)?;
    stamps.are_current(reader.host).then(|| (answer.clone(), stamps))
}

/// The answer for an editor whose tool has failed, which is kept so that it is not asked again and
/// again.
fn failure(error: &Error) -> Term {
    let complaint = pair("complaint", Term::string(&error.to_string()));
    Term::list([pair("failed", Term::boolean(true)), complaint])
}

/// Refuses `setting`, since `tool` is needed for it and was not used.
fn refuse_without(
    reader: &Reader,
    query: Query,
    tool: &str,
    setting: &str,
    file: &Path,
    what: &str,
) {
    let (state, cure) = if query.ignores(tool) {
        ("is ignored", format!("Leave out `--ignore {tool}`"))
    } else {
        ("is not on the PATH", format!("Install {tool}"))
    };
    reader.refuse(setting, file, &format!("{what} needs {tool}, which {state}"), &cure);
}

/// Whether the settings of relx have an overlay, for all releases or for one.
fn has_overlay<'a>(relx: impl IntoIterator<Item = &'a Term>) -> bool {
    relx.into_iter().flat_map(Term::subterms).any(|term| {
        matches!(term.as_tuple(), Some([key, steps]) if key.is_atom("overlay") && *steps != Term::Nil)
    })
}

fn atoms<'a>(names: impl IntoIterator<Item = &'a Atom>) -> Term {
    Term::list(names.into_iter().cloned().map(Term::Atom))
}

fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
