//! From folders to settings: rebar3, erlang.mk and Gleam projects, and plain folders of modules.
//!
//! Nothing is fetched, and nothing is written into a project. What yecc and leex generate, and the
//! module that a service or a run of tests starts in, exist only as overlays of the database.

mod application;
mod config;
mod entry;
mod layout;
mod makefile;
mod reader;
#[cfg(test)]
mod tests;
mod tools;

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use self::entry::Entry;
use self::layout::Layout;
use self::reader::{Listings, Reader};
use crate::{Database, Error, Settings};

/// Settings whose inputs may be folders, and what has been read of those.
///
/// ```
/// use erlcast_driver::{Database, Db, Goal, Settings, Workspace};
///
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("shapes.erl"), "-module(shapes).")?;
/// let mut settings = Settings::default();
/// settings.inputs.push(folder.path().into());
///
/// let mut db = Database::new(None, None);
/// Workspace::new(settings, Goal::Program { main: None }).load(&mut db)?;
/// assert_eq!(*db.project().inputs(&db), [folder.path().join("shapes.erl")]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Workspace {
    settings: Settings,
    goal: Goal,
    listings: Listings,
    /// The overlays that the last load made.
    generated: Vec<PathBuf>,
}

/// What is to be made of a [`Workspace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// A program that ends when its `main` returns.
    Program {
        /// The module to start in, if not the one that the inputs suggest.
        main: Option<Atom>,
    },
    /// A program that starts an application, and runs until it is stopped.
    Service {
        /// The application.
        application: Atom,
        /// A `sys.config` to build in.
        config: Option<PathBuf>,
    },
    /// A program that runs the EUnit tests of the inputs, with rebar3's `test` profile. Its
    /// arguments are `-v`, and texts of which a test's `module:function` must contain one.
    Tests,
}

/// What a [`Workspace`] says of its program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Start {
    /// The module to start in, unless the inputs decide that.
    pub main: Option<Atom>,
    /// What to call the executable, if not after that module.
    pub name: Option<Atom>,
}

/// Modules that are compiled with the same options, and their `.app` term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Application {
    /// Its name.
    pub name: Atom,
    /// The folder that `-include_lib` means by the name, and that `priv` is in.
    pub folder: PathBuf,
    /// Source and `.beam` files, each named after its module. Of those that are not also inputs,
    /// only what is reached is compiled.
    pub modules: Vec<PathBuf>,
    /// Where its headers are looked for.
    pub include_dirs: Vec<PathBuf>,
    /// Options as for `compile:file/2`, such as `{d, 'DEBUG'}` and `{parse_transform, Module}`.
    pub options: Vec<Term>,
    /// The list in its `.app` term. A plain folder of modules has none.
    pub properties: Option<Term>,
}

impl Workspace {
    /// A workspace of which nothing has been read yet.
    pub fn new(settings: Settings, goal: Goal) -> Workspace {
        Workspace { settings, goal, listings: Listings::default(), generated: Vec::new() }
    }

    /// Whether `folder` has the marks of a project, and not only some modules.
    pub fn is_project(folder: &Path) -> bool {
        layout::is_project(folder)
    }

    /// Reads the folders, and configures `db` with their modules. Call it again after a change.
    pub fn load(&mut self, db: &mut Database) -> Result<Start, Error> {
        self.listings = Listings::default();
        let mut reader = Reader::new(db, &mut self.listings);
        let mut layout = Layout::read(&mut reader, &self.settings, self.goal == Goal::Tests)?;
        let entry = Entry::choose(&reader, &layout, &self.settings, &self.goal)?;
        let start = entry.install(&mut reader, &mut layout);

        let generated = reader.into_generated();
        for stale in self.generated.drain(..).filter(|path| !generated.contains_key(path)) {
            db.set_overlay(&stale, None);
        }
        for (path, text) in generated {
            db.set_overlay(&path, Some(text.into()));
            self.generated.push(path);
        }
        let mut settings = self.settings.clone();
        settings.inputs = layout.inputs;
        settings.applications.extend(layout.applications);
        db.configure(settings);
        entry.verify(db)?;
        Ok(start)
    }

    /// The applications of the project in `folder`, its dependencies included, for a caller that
    /// makes no program of them. The modules that yecc and leex would generate are not among theirs.
    pub fn applications(db: &Database, folder: &Path) -> Result<Vec<Application>, Error> {
        let settings = Settings { inputs: vec![folder.to_owned()], ..Settings::default() };
        let mut listings = Listings::default();
        let mut reader = Reader::new(db, &mut listings);
        let mut applications = Layout::read(&mut reader, &settings, false)?.applications;
        let generated = reader.into_generated();
        applications
            .iter_mut()
            .for_each(|it| it.modules.retain(|path| !generated.contains_key(path)));
        Ok(applications)
    }

    /// The folders that the last load looked into, whether or not it succeeded.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.listings.folders()
    }

    /// Whether a module or a folder has since come to one of those, or gone.
    pub fn is_stale(&self) -> bool {
        self.listings.are_stale()
    }
}
