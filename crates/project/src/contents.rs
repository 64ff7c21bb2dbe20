//! From inputs that may be folders to the modules and applications of a program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast_target::Target;
use erlcast_term::Atom;

use crate::build_tool::{self, Purpose, Query};
use crate::config::Config;
use crate::entry::Entry;
use crate::launch::Launch;
use crate::layout::Layout;
use crate::reader::{Listings, Reader};
use crate::{Application, Error, Host, TestPlan, Tests, release, script};

/// Reads the folders among `sources`. Each that it looks into is noted in `listings`, also if it
/// fails.
pub fn read(
    host: &dyn Host,
    sources: Sources,
    goal: &Goal,
    listings: &mut Listings,
) -> Result<Contents, Error> {
    let mut reader = Reader::new(host, listings);
    for folder in sources.code_path {
        // A module that comes to one of these may change the program.
        reader.list(folder);
    }
    let (mut layout, goal) = read_layout(&mut reader, sources, goal)?;
    let entry = Entry::choose(&mut reader, &mut layout, sources, &goal)?;
    reader.check_refusals(sources.ignored)?;
    let start = entry.install(&mut reader, &mut layout);
    let gleam_main = match entry {
        Entry::Gleam { main, .. } => Some(main),
        _ => None,
    };
    let Layout { inputs, applications, .. } = layout;
    Ok(Contents { inputs, applications, generated: reader.into_generated(), start, gleam_main })
}

/// The layout for `goal`, and the goal itself, or for a product that is a release, that.
fn read_layout(
    reader: &mut Reader,
    sources: Sources,
    goal: &Goal,
) -> Result<(Layout, Goal), Error> {
    let (Goal::Product { config }, Some(folder)) =
        (goal, sources.inputs.first().filter(|it| it.is_dir()))
    else {
        let release = match goal {
            // `--app NAME` may mean the release of that name.
            Goal::Service { applications, .. } if !applications.is_empty() => applications.first(),
            Goal::Service { release, .. } => release.as_ref(),
            _ => None,
        };
        return Ok((Layout::read(reader, sources, Purpose::of(goal), release)?, goal.clone()));
    };
    let settled = |reader: &Reader, layout: &Layout| {
        let is_release = release::exists(reader, layout)? && !script::is_project_one(layout);
        let service =
            Goal::Service { release: None, applications: Vec::new(), config: config.clone() };
        Ok::<_, Error>(if is_release { service } else { goal.clone() })
    };
    // The build tool must be told which it is, and only the tool knows for sure. What is written
    // down is nearly always right.
    let file = folder.join("rebar.config");
    let written = Config::read(reader, &file).unwrap_or_else(|_| Config::of(&file, &[]));
    let guess =
        settled(reader, &Layout { config: written, folder: folder.clone(), ..Layout::default() });
    let guess = guess.unwrap_or_else(|_| goal.clone());
    let layout = Layout::read(reader, sources, Purpose::of(&guess), None)?;
    let goal = settled(reader, &layout)?;
    if goal == guess {
        return Ok((layout, goal));
    }
    Ok((Layout::read(reader, sources, Purpose::of(&goal), None)?, goal))
}

/// Has the project's tool run the hooks that follow its tests, if the
/// [plan](TestPlan::has_post_hooks) says that there are any.
pub fn finish_tests(host: &dyn Host, sources: Sources) -> Result<(), Error> {
    let Some(folder) = sources.inputs.first() else { return Ok(()) };
    let query = Query { folder, purpose: Purpose::Tests, sources, release: None };
    build_tool::finish_tests(&Reader::new(host, &mut Listings::default()), query)
}

/// Reads the project in `folder` for a caller that makes no program of it, such as an editor. So it
/// refuses no setting, and goes on without what is not fetched. The test profile applies. A build
/// tool is asked only if the host lets the project's configuration run.
pub fn survey(host: &dyn Host, folder: &Path) -> Survey {
    let sources = Sources { inputs: &[folder.to_owned()], ..Sources::default() };
    let mut listings = Listings::default();
    let mut reader = Reader::new(host, &mut listings);
    let mut applications =
        Layout::read(&mut reader, sources, Purpose::Editor, None).map(|it| it.applications);
    let withheld = std::mem::take(&mut reader.withheld);
    let complaints = std::mem::take(&mut reader.complaints);
    let generated = reader.into_generated();
    for application in applications.iter_mut().flatten() {
        application.modules.retain(|path| !generated.contains_key(path));
    }
    Survey { applications, withheld, complaints, listings }
}

/// What a [`survey`] has found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The project's applications and its dependencies, without the modules that yecc and leex would
    /// generate.
    pub applications: Result<Vec<Application>, Error>,
    /// The scripts and other files of a build tool that the host did not let run.
    pub withheld: Vec<PathBuf>,
    /// How the build tool has failed, if it has. The applications are then what is known without it.
    pub complaints: Vec<String>,
    /// What it has looked at, besides the files that the host has read.
    pub listings: Listings,
}

/// What the user has named.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sources<'a> {
    /// Modules and folders.
    pub inputs: &'a [PathBuf],
    /// Folders of `.beam` files, as with `erl -pa`.
    pub code_path: &'a [PathBuf],
    /// The settings to go on without, by the names that their errors give.
    pub ignored: &'a [Atom],
    /// The build tool's profiles to apply, as with `rebar3 as`.
    pub profiles: &'a [Atom],
    /// The machine that the program is for, if it is not this one.
    pub target: Option<Target>,
}

/// What a program is made of.
#[derive(Debug)]
#[non_exhaustive]
pub struct Contents {
    /// The user's modules.
    pub inputs: Vec<PathBuf>,
    /// The user's applications, and those that they depend on outside OTP.
    pub applications: Vec<Application>,
    /// The text of modules that are not on disk: what yecc and leex generate, and the module that a
    /// service or a run of tests starts in.
    pub generated: BTreeMap<PathBuf, Vec<u8>>,
    /// Where it starts.
    pub start: Start,
    /// The module whose `main/0` a Gleam program calls.
    pub gleam_main: Option<Atom>,
}

/// What is to be made of a project.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// A program that ends when its `main` returns.
    Program {
        /// The module to start in, if not the one that the inputs suggest.
        main: Option<Atom>,
    },
    /// What the project ships: its release if it has one and is no escript, and otherwise a
    /// [`Program`](Goal::Program).
    Product {
        /// A `sys.config` to build in, in the place of the release's.
        config: Option<PathBuf>,
    },
    /// A program that starts applications, and runs until it is stopped.
    Service {
        /// The release to build, unless there are `applications`.
        release: Option<Atom>,
        /// The applications to start, in order.
        applications: Vec<Atom>,
        /// A `sys.config` to build in, in the place of the release's.
        config: Option<PathBuf>,
    },
    /// A program that starts applications, and then OTP's shell.
    Shell {
        /// The applications to start, in the place of those that the project's `shell` setting lists.
        applications: Vec<Atom>,
        /// A `sys.config`, in the place of the one that it names.
        config: Option<PathBuf>,
    },
    /// A program that runs one framework's tests of the inputs, with rebar3's `test` profile.
    /// `erlcast_run_tests.erl` describes its arguments.
    Tests(Tests),
}

/// What a project says of its program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Start {
    /// The module to start in, unless the inputs decide that.
    pub main: Option<Atom>,
    /// What to call the executable, if not after that module.
    pub name: Option<Atom>,
    /// How its tests are run, if that is the goal.
    pub tests: Option<TestPlan>,
    /// Its arguments for `erl`, and the files that go with those.
    pub launch: Launch,
}
