//! `erlcast build`.

use std::collections::BTreeMap;
use std::iter::successors;
use std::path::PathBuf;

use clap::Args;
use erlcast::db::Keep;
use erlcast::driver::{Error, HEADER, Stage, write_output};
use erlcast::project::Goal;
use erlcast::term::{Atom, Mfa};

use super::options::{Program, Sources, one_of};
use super::session::Session;
use super::{targets, terminal};

#[derive(Args)]
pub(super) struct Build {
    /// Write to FILE [default: the main module's or the application's name, or standard output with --emit]
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stop at a stage of the inputs alone
    #[arg(long, value_name = "STAGE", value_parser = one_of(&Stage::ALL, Stage::name))]
    emit: Option<Stage>,
    /// Link the C library in, so that the executable needs no other file
    #[arg(long = "static", conflicts_with_all = ["emit", "lib"])]
    static_libc: bool,
    /// Make a static library for a C or Rust program, and erlcast.h beside it
    #[arg(long, conflicts_with_all = ["main", "app", "release", "config"])]
    lib: bool,
    /// Print the shortest chain of functions that makes MODULE or MODULE:FUNCTION/ARITY native
    #[arg(long, value_name = "CODE", conflicts_with = "emit")]
    why: Vec<Keep>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
}

impl Build {
    pub(super) fn run(mut self) -> Result<(), Error> {
        if self.static_libc {
            self.program.target = Some(targets::for_static(targets::or_host(self.program.target)?));
        }
        let goal = match self.program.goal() {
            Goal::Product { config: None } if self.lib || self.emit.is_some() => {
                Goal::Program { main: None }
            }
            goal => goal,
        };
        let mut session = Session::new(&self.sources, &self.program, goal)?;
        session.request.static_libc = self.static_libc;
        session.request.library = self.lib;
        session.request.codegen.position_independent |= self.lib;
        session.drive(|session| match (self.emit, &self.output) {
            (Some(stage), None) => terminal::print(&session.emit(stage)?),
            (Some(stage), Some(path)) => {
                write_output(session.db(), path, &session.emit(stage)?, false)
            }
            (None, _) => self.link(session),
        })
    }

    fn link(&self, session: &Session) -> Result<(), Error> {
        let output = |main: &Atom| match &self.output {
            Some(path) => path.clone(),
            None if self.lib => "liberlcast.a".into(),
            None => {
                let suffix = session.request.codegen.target.executable_suffix();
                default_output(&format!("{}{suffix}", session.name().unwrap_or(main).as_str()))
            }
        };
        let executable = session.build_to(&output)?;
        if self.lib {
            let header = executable.path.with_file_name("erlcast.h");
            write_output(session.db(), &header, HEADER.as_bytes(), false)?;
        }
        if self.why.is_empty() {
            return Ok(());
        }
        let functions = session.native_functions()?;
        self.why.iter().try_for_each(|code| terminal::print(why(&functions, code).as_bytes()))
    }
}

/// Where the executable `name` goes unless the user says otherwise.
fn default_output(name: &str) -> PathBuf {
    // A module's name can hold anything, and must not lead out of this folder.
    let path = PathBuf::from(name.replace(['/', '\\'], "_"));
    if !path.is_dir() {
        return path;
    }
    let inside = path.join(&path);
    terminal::say(&format!(
        "note: `{name}` is a folder, so the output is `{}`\n",
        inside.display()
    ));
    inside
}

/// A line with the functions that lead to `code`.
fn why(functions: &BTreeMap<Mfa, Option<Mfa>>, code: &Keep) -> String {
    let chain = |last| successors(Some(last), |&it| functions[it].as_ref());
    let kept = functions.keys().filter(|function| code.covers(function));
    let Some(nearest) = kept.min_by_key(|function| chain(*function).count()) else {
        return format!("{code} is not native\n");
    };
    let mut names: Vec<_> = chain(nearest).map(ToString::to_string).collect();
    names.reverse();
    names.join(" > ") + "\n"
}
