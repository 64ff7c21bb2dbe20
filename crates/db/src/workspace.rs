//! Filling a database from project folders.
//!
//! What yecc and leex generate, and the module that a service or a run of tests starts in, exist
//! only as overlays of the database.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_project::{self as project, Error, Goal, Host, Listings, Otp, Sources, Start};

use crate::queries::{self, ModuleId};
use crate::{Database, Db, Key, Settings, Trust};

/// Settings whose inputs may be folders, and what has been read of those.
///
/// ```
/// use erlcast_db::{Database, Db, Settings, Workspace};
/// use erlcast_project::Goal;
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

impl Workspace {
    /// A workspace of which nothing has been read yet.
    pub fn new(settings: Settings, goal: Goal) -> Workspace {
        Workspace { settings, goal, listings: Listings::default(), generated: Vec::new() }
    }

    /// Makes the next load one for `goal`, and returns whether that is another than before.
    pub fn set_goal(&mut self, goal: Goal) -> bool {
        std::mem::replace(&mut self.goal, goal) != self.goal
    }

    /// Reads the folders, and configures `db` with their modules. Call it again after a change.
    pub fn load(&mut self, db: &mut Database) -> Result<Start, Error> {
        let _span = tracing::info_span!("load").entered();
        self.listings = Listings::default();
        let Settings { inputs, code_path, ignored, profiles, trust, .. } = &self.settings;
        let sources =
            Sources { inputs, code_path, ignored, profiles, target: self.settings.target };
        let mut contents = project::read(&db.host(trust), sources, &self.goal, &mut self.listings)?;
        // What a build tool writes may have been read by an earlier build.
        if self.listings.has_run_tool()
            && db.watched().iter().filter(|path| db.reload(path)).count() > 0
        {
            self.listings = Listings::default();
            contents = project::read(&db.host(trust), sources, &self.goal, &mut self.listings)?;
        }

        let generated = contents.generated;
        for stale in self.generated.drain(..).filter(|path| !generated.contains_key(path)) {
            db.set_overlay(&stale, None);
        }
        for (path, text) in generated {
            db.set_overlay(&path, Some(text.into()));
            self.generated.push(path);
        }
        let mut settings = self.settings.clone();
        settings.inputs = contents.inputs;
        settings.applications.extend(contents.applications);
        settings.world.expects_loading |= match self.goal {
            Goal::Program { .. } => false,
            Goal::Product { .. } => contents.start.launch.kind == project::launch::Kind::Service,
            _ => true,
        };
        settings.world.is_node |= names_node(&contents.start.launch);
        db.configure(settings);
        db.look_outside_again();
        if let Some(main) = contents.gleam_main
            && !queries::exports(db, ModuleId::new(db, &main)).contains_key(&("main".into(), 0))
        {
            return Err(Error::Input(format!(
                "`{main}` has no public function `main`: name another module with `--main`"
            )));
        }
        Ok(contents.start)
    }

    /// Has the project's tool run the hooks that follow its tests.
    pub fn finish_tests(&self, db: &Database) -> Result<(), Error> {
        let Settings { inputs, code_path, ignored, profiles, trust, .. } = &self.settings;
        let sources =
            Sources { inputs, code_path, ignored, profiles, target: self.settings.target };
        project::finish_tests(&db.host(trust), sources)
    }

    /// The folders that the last load looked into, whether or not it succeeded.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.listings.folders()
    }

    /// Whether a module or a folder has since come to one of those, or gone.
    pub fn is_stale(&self) -> bool {
        self.listings.are_stale()
    }
}

/// Whether the `vm.args` of a service, or the `%%!` of a script, has `-name` or `-sname`.
fn names_node(launch: &project::launch::Launch) -> bool {
    let is_vm_args = |file: &&project::launch::CarriedFile| {
        file.path.ends_with("vm.args") || file.path.ends_with("vm.args.src")
    };
    let files = launch.files.iter().filter(is_vm_args).map(|file| &file.bytes[..]);
    let texts = files.chain([launch.arguments.as_bytes()]);
    let mut words = texts.flat_map(|text| erlcast_abi::launch::words(text, true));
    words.any(|word| word == b"-name" || word == b"-sname")
}

impl Database {
    /// Its files and its cache, for reading a project. What is read is then [watched](Self::watched).
    pub fn host<'a>(&'a self, trust: &'a Trust) -> impl Host + 'a {
        DatabaseHost { db: self, trust }
    }
}

pub(crate) struct DatabaseHost<'db> {
    pub(crate) db: &'db dyn Db,
    pub(crate) trust: &'db Trust,
}

impl Host for DatabaseHost<'_> {
    fn otp(&self) -> Option<&Otp> {
        self.db.otp()
    }

    fn read(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.db.file(path).contents(self.db).map(Arc::from)
    }

    fn watch(&self, path: &Path) {
        // A larger one is likely no source of anything, and would be held in memory.
        const LARGEST: u64 = 16 << 20;
        if !path.metadata().is_ok_and(|metadata| metadata.is_dir() || metadata.len() > LARGEST) {
            self.db.file(path).contents(self.db);
        }
    }

    fn may_run(&self, path: &Path) -> bool {
        self.trust.covers(path)
    }

    fn recall(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.db.cache()?.get(Key::of(("answer", key)))
    }

    fn remember(&self, key: &[&[u8]], answer: &[u8]) -> Result<(), Error> {
        self.db.cache().map_or(Ok(()), |cache| cache.put(Key::of(("answer", key)), answer))
    }

    fn poll(&self) {
        self.db.unwind_if_revision_cancelled();
    }
}
