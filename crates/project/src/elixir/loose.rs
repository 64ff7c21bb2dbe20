//! Elixir's files that are in no project.
//!
//! They are compiled at every build, as `elixirc` would, since a module's body may read anything.
//! What comes out the same costs erlcast nothing further.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::{env, fs, io};

use erlcast_syntax::beam;
use erlcast_term::{Atom, Term, etf};

use super::{Elixir, forms, is_compiled, is_source};
use crate::build_tool::{Purpose, command_on_otp};
use crate::config::pair;
use crate::description::listed;
use crate::layout::Layout;
use crate::reader::{Reader, extension, stem};
use crate::{Application, Error, Sources, private, vm};

/// Its comment has the form of the question and of the answer.
const COMPILER: &str = include_str!("../../elixir/compile.exs");

/// The module that has what a script does.
const SCRIPT: &str = "erlcast_script";

struct Module {
    name: Atom,
    beam: Arc<[u8]>,
}

/// Puts the modules of Elixir's sources in their place among the inputs, and adds the consolidated
/// protocols.
pub(crate) fn compile(
    reader: &mut Reader,
    layout: &mut Layout,
    elixir: &Elixir,
    sources: Sources,
    purpose: Purpose,
) -> Result<(), Error> {
    let first = layout.inputs.first().cloned().unwrap_or_default();
    let (files, inputs): (Vec<_>, Vec<_>) = layout.inputs.drain(..).partition(|it| is_source(it));
    layout.inputs = inputs;
    for file in &files {
        reader.bytes(file).ok_or_else(|| Error::unreadable(file))?;
    }
    // ExUnit compiles its tests itself, since they register while they are compiled.
    let is_test = |file: &PathBuf| {
        purpose.has_tests() && extension(file) == "exs" && stem(file).ends_with("_test")
    };
    let (tests, files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_test);

    let beams = layout.inputs.iter().filter(|input| extension(input) == "beam");
    let beams = beams.filter_map(|path| Some(Term::binary(&*reader.bytes(path)?)));
    // A shell or a test may define further implementations.
    let consolidates = matches!(purpose, Purpose::Program | Purpose::Release);
    let question = Term::list([
        pair("sources", paths(&files)),
        pair("beams", Term::list(beams)),
        pair("code_path", paths(sources.code_path)),
        pair("consolidates", Term::boolean(consolidates)),
    ]);
    let answer = ask(reader, elixir, &question)?;
    let [own, libraries] = ["own", "libraries"].map(|key| modules(listed(&answer, key)));
    let all: Vec<_> = own.iter().chain(&libraries).map(|module| module.beam.clone()).collect();
    forms::prepare(reader.host, &all)?;

    let mut settings = vec![
        pair("applications", Term::list([Term::atom("logger")])),
        pair("may_start_late", Term::boolean(true)),
        pair("tests", paths(&tests)),
    ];
    let main = if is_source(&first) { main(&own, &first) } else { Some(stem(&first)) };
    settings.extend(main.map(|name| pair("main", Term::Atom(name))));
    // An Erlang program that only has Elixir on its code path starts as any other.
    if is_source(&first) || !own.is_empty() || layout.inputs.iter().any(|input| is_compiled(input))
    {
        layout.config.set("elixir", Term::list(settings));
    }

    // The modules appear to lie beside the first input, where nothing is written.
    let folder = first.parent().unwrap_or(Path::new(""));
    layout.inputs.retain(|input| libraries.iter().all(|protocol| protocol.name != stem(input)));
    let mut place = |module: Module| {
        let path = folder.join(format!("{}.beam", module.name));
        reader.generate(path.clone(), module.beam.to_vec());
        path
    };
    layout.inputs.extend(own.into_iter().map(&mut place));
    let modules = libraries.into_iter().map(place).collect();
    layout.applications.push(Application { modules, ..Application::default() });
    Ok(())
}

/// The module that the sources suggest to start in: the script, the one that is named after the
/// `first` input, or the only one that could.
fn main(own: &[Module], first: &Path) -> Option<Atom> {
    let can_start = |module: &&Module| {
        let exports = beam::read_interface(&module.beam).map(|interface| interface.exports);
        exports.is_ok_and(|exports| exports.iter().any(|it| it.name == "main" && it.arity <= 1))
    };
    let candidates: Vec<_> = own.iter().filter(can_start).map(|module| &module.name).collect();
    let wanted = format!("Elixir.{}", stem(first).replace(['_', '-'], ""));
    let script = candidates.iter().find(|name| ***name == SCRIPT);
    let namesake = || candidates.iter().find(|name| name.eq_ignore_ascii_case(&wanted));
    let only = || candidates.first().filter(|_| candidates.len() == 1);
    script.or_else(namesake).or_else(only).map(|&name| name.clone())
}

fn ask(reader: &Reader, elixir: &Elixir, question: &Term) -> Result<Term, Error> {
    let _span = tracing::info_span!("elixir").entered();
    let temporary = env::temp_dir();
    let scratch = private::temporary_folder(&temporary).map_err(Error::io("use", &temporary))?;
    let script = scratch.path().join("compile.exs");
    fs::write(&script, COMPILER)
        .and_then(|()| fs::write(scratch.path().join("question"), etf::encode(question)))
        .map_err(Error::io("write to", scratch.path()))?;

    let program = elixir.program("elixir");
    let mut command = command_on_otp(reader.host, &program);
    // Standard output is the built program's.
    command.arg(&script).arg(scratch.path()).stdin(Stdio::null()).stdout(io::stderr());
    vm::wait(&mut command, &|| reader.host.poll()).map_err(Error::io("run", &program))?;
    let answer = fs::read(scratch.path().join("answer")).ok();
    let answer = answer.and_then(|bytes| etf::decode(&bytes).ok());
    answer.ok_or_else(|| Error::Input("Elixir could not compile the program".into()))
}

fn modules(terms: &[Term]) -> Vec<Module> {
    let module = |term: &Term| match term.as_tuple()? {
        [Term::Atom(name), beam] => {
            Some(Module { name: name.clone(), beam: beam.as_binary()?.into() })
        }
        _ => None,
    };
    terms.iter().filter_map(module).collect()
}

fn paths(paths: &[PathBuf]) -> Term {
    Term::list(paths.iter().map(|path| Term::binary(path.as_os_str().as_encoded_bytes())))
}
