//! The options that several commands share.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, ValueEnum, ValueHint};
use erlcast::abi::Word;
use erlcast::codegen::{OptLevel, Target, Transfers};
use erlcast::db::{Keep, Replaceable, Settings};
use erlcast::driver::{Error, Request};
use erlcast::opt::Passes;
use erlcast::project::{Goal, is_project};
use erlcast::sema::Marks;
use erlcast::syntax::{FileId, parse_term};
use erlcast::term::{Atom, Term};

use super::targets;

/// What to read, and how to talk about it.
#[derive(Args)]
pub(super) struct Sources {
    /// Erlang or Elixir files, escripts, .beam files or folders [default: the project in this folder]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Look for headers in DIR too
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
    /// Define a macro, as `true` or as an Erlang term
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = define)]
    defines: Vec<(Atom, Term)>,
    /// Take modules from the .beam files in DIR (also written -pa)
    #[arg(long = "pa", value_name = "DIR", value_hint = ValueHint::DirPath)]
    code_path: Vec<PathBuf>,
    /// Apply the project's profile NAME, as `rebar3 as NAME` does
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) profile: Vec<Atom>,
    /// Go on without a SETTING of the project that erlcast cannot honour, as its error names it
    #[arg(long, value_name = "SETTING", value_delimiter = ',')]
    ignore: Vec<Atom>,
    /// With `error`, fail on a warning
    #[arg(short = 'W', value_name = "LEVEL", overrides_with = "warnings")]
    warnings: Option<Warnings>,
    /// How to print errors and warnings
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub(super) message_format: MessageFormat,
    /// Use N threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: Option<u16>,
    /// Do it again whenever a source changes
    #[arg(long)]
    pub(super) watch: bool,
    /// Say where the time went, and what was reused
    #[arg(long)]
    pub(super) timings: bool,
    /// Whether the command has a use without inputs.
    #[arg(skip)]
    pub(super) may_be_none: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Warnings {
    Error,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum MessageFormat {
    Human,
    Short,
    Json,
}

/// What goes into a program, and how its code is generated.
#[derive(Args, Default)]
#[command(next_help_heading = "Program options")]
pub(super) struct Program {
    /// Start at main/1 of MODULE [default: the first input]
    #[arg(long, value_name = "MODULE")]
    main: Option<Atom>,
    /// Build a service that starts the application NAME, and runs until it is stopped. May be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "main")]
    app: Vec<Atom>,
    /// Build the relx release NAME as a service [default: the project's only release]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["main", "app"])]
    release: Option<Atom>,
    /// Build a sys.config or sys.config.src into the service
    #[arg(long, value_name = "FILE", conflicts_with = "main")]
    config: Option<PathBuf>,
    /// Compile exports that only a computed name reaches: MODULE or MODULE:FUNCTION/ARITY
    #[arg(long, value_name = "CODE")]
    keep: Vec<Keep>,
    /// Carry an application that the code does not name
    #[arg(long, value_name = "APP")]
    keep_app: Vec<Atom>,
    /// Carry no bytecode and no loader, for the smallest file. Only what is reached or kept exists
    #[arg(long)]
    closed: bool,
    /// Which native modules a load can replace [default: by what the program calls]
    #[arg(long, value_name = "WHICH", conflicts_with = "closed", value_parser = one_of(&Replaceable::ALL, Replaceable::name))]
    replaceable: Option<Replaceable>,
    /// How hard to optimise. At 0, libraries stay bytecode [default: 2, or 0 for tests and the shell]
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level")]
    level: Option<Level>,
    /// Add lines and commands for gdb, and with -O0 variables too
    #[arg(short = 'g')]
    debug: bool,
    /// Switch off optimisations by name
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass)]
    no_pass: Vec<String>,
    /// Build for another machine
    #[arg(long, value_name = "TRIPLE", value_parser = targets::Triple)]
    pub(super) target: Option<Target>,
    /// How control moves between functions [default: the fastest for the target]
    #[arg(long, value_name = "MODE", value_parser = one_of(&Transfers::ALL, Transfers::name))]
    transfers: Option<Transfers>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Level {
    #[value(name = "0")]
    None,
    #[value(name = "2")]
    Full,
}

impl Sources {
    /// The inputs, of which there is at least one unless there `may_be_none`.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        if !self.inputs.is_empty() || self.may_be_none {
            return self.inputs.clone();
        }
        if !is_project(Path::new(".")) {
            let message = "name a file or a folder, since the current folder is not a project\n";
            clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit();
        }
        vec![".".into()]
    }
}

impl Program {
    pub(super) fn goal(&self) -> Goal {
        let config = self.config.clone();
        if self.main.is_some() {
            Goal::Program { main: self.main.clone() }
        } else if self.app.is_empty() && self.release.is_none() {
            Goal::Product { config }
        } else {
            Goal::Service { release: self.release.clone(), applications: self.app.clone(), config }
        }
    }

    /// Chooses a quick build over fast code, unless the user has chosen.
    pub(super) fn prefer_quick_build(&mut self) {
        self.level.get_or_insert(Level::None);
    }

    pub(super) fn shell_goal(&self) -> Goal {
        if self.main.is_some() || self.release.is_some() || self.closed {
            let message = "a shell takes none of `--main`, `--release` and `--closed`\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
        }
        Goal::Shell { applications: self.app.clone(), config: self.config.clone() }
    }

    pub(super) fn refuse_start_of_tests(&self) {
        if self.goal() != (Goal::Product { config: None }) {
            let message = "tests are started by their framework, and take none of `--main`, `--app`, \
                           `--release` and `--config`. Configure them with `--sys-config` or \
                           `--ct-config`\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
        }
    }
}

/// What the options ask of the driver.
pub(super) fn interpret(
    sources: &Sources,
    program: &Program,
) -> Result<(Settings, Request), Error> {
    let target = targets::or_host(program.target)?;
    let mut request = Request::new(target);
    request.keep.clone_from(&program.keep);
    request.keep_applications.clone_from(&program.keep_app);
    request.allows_foreign_files = sources.ignore.iter().any(|setting| setting == "priv");
    request.deny_warnings = sources.warnings == Some(Warnings::Error);
    request.codegen.transfers = program.transfers.unwrap_or(request.codegen.transfers);
    if request.codegen.transfers == Transfers::Registers && target.word() == Word::Bits32 {
        let message = format!("`--transfers registers` needs a 64-bit target, not {target}\n");
        clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
    }

    let mut settings = Settings::default();
    settings.inputs = sources.inputs();
    settings.include_dirs.clone_from(&sources.include_dirs);
    settings.ignored.clone_from(&sources.ignore);
    settings.profiles.clone_from(&sources.profile);
    settings.target = Some(target).filter(|&target| Some(target) != Target::host());
    settings.defines.clone_from(&sources.defines);
    settings.code_path.clone_from(&sources.code_path);
    settings.world.is_closed = program.closed;
    settings.world.replaceable = program.replaceable;
    if program.level == Some(Level::None) {
        // A debugger steps only through native code.
        settings.world.interprets_libraries = !program.debug;
        request.codegen.opt_level = OptLevel::O0;
    } else {
        let mut off = program.no_pass.iter();
        let passes = off.try_fold(Passes::all(target.word()), |passes, name| passes.without(name));
        settings.passes = passes.map_err(|unknown| Error::Input(unknown.to_string()))?;
    }
    if program.debug {
        request.codegen.debug = true;
        settings.marks = match program.level {
            Some(Level::None) => Marks::Variables,
            _ => Marks::Lines,
        };
    }
    if std::env::var_os("ERLCAST_VERIFY").is_some() {
        settings.passes = settings.passes.verified();
    }
    Ok((settings, request))
}

/// Reads one of `all` by its name, and lets the help and the shell's completion list them.
pub(super) fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let values = move || all.iter().copied();
    PossibleValuesParser::new(values().map(name))
        .try_map(move |text| values().find(|&it| name(it) == text).ok_or("no such value"))
}

fn define(text: &str) -> Result<(Atom, Term), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let value = match value {
        "" => Term::boolean(true),
        _ => parse_term(FileId(0), value)
            .map_err(|it| format!("not an Erlang term: {}", it.title))?,
    };
    if name.is_empty() { Err("the macro has no name".into()) } else { Ok((name.into(), value)) }
}

pub(super) fn pass(name: &str) -> Result<String, String> {
    Passes::none().without(name).map(|_| name.to_owned()).map_err(|unknown| unknown.to_string())
}
