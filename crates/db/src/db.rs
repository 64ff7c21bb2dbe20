//! The database and its inputs: files, and the settings of a project.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock, RwLock, RwLockReadGuard};

use erlcast_ir::Unit;
use erlcast_opt::Passes;
use erlcast_project::system::entries;
use erlcast_project::{Application, Otp};
use erlcast_sema::Marks;
use erlcast_syntax::{FileId, MAX_FILE_SIZE};
use erlcast_target::Target;
use erlcast_term::{Atom, Mfa, Term};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::{Durability, Setter};

use crate::{Cache, World, embedded};

/// What queries run on.
#[salsa::db]
pub trait Db: salsa::Database {
    /// The file at `path`, which is read when it is first asked for. It need not exist. Paths are
    /// taken as they are written, since they appear in messages and stack traces.
    fn file(&self, path: &Path) -> File;
    /// The file that a span of this database lies in.
    fn file_by_id(&self, id: FileId) -> File;
    /// The settings.
    fn project(&self) -> Project;
    /// The installed OTP, which is taken not to change.
    fn otp(&self) -> Option<&Otp>;
    /// Where results outlast the process.
    fn cache(&self) -> Option<&Cache>;
    /// Whether it was made [for an editor](Database::for_editor), and so builds nothing.
    fn is_for_editor(&self) -> bool;
}

pub use self::inputs::{File, Project};

#[expect(missing_docs, reason = "salsa does not document the methods that it generates")]
mod inputs {
    use super::*;

    /// A path that some query has looked at.
    #[salsa::input(debug)]
    pub struct File {
        /// Its number in spans.
        #[returns(copy)]
        pub id: FileId,
        /// Its path.
        #[returns(deref)]
        pub path: PathBuf,
        /// Its bytes, unless it cannot be read.
        #[returns(as_deref)]
        pub contents: Option<Arc<[u8]>>,
    }

    /// The [`Settings`], each of which a query can depend on alone.
    #[salsa::input]
    pub struct Project {
        pub inputs: Vec<PathBuf>,
        pub include_dirs: Vec<PathBuf>,
        pub defines: Vec<(Atom, Term)>,
        pub code_path: Vec<PathBuf>,
        pub applications: Vec<Application>,
        pub units: BTreeMap<Mfa, Arc<Unit>>,
        #[returns(copy)]
        pub passes: Passes,
        #[returns(copy)]
        pub marks: Marks,
        /// The `.beam` files in the folders of the code path, when they were last listed.
        pub code_path_files: Vec<PathBuf>,
        pub trust: Trust,
        /// Counts the times that the world outside the files may have changed.
        #[returns(copy)]
        pub epoch: u64,
        #[returns(copy)]
        pub world: World,
    }
}

/// What the program is made of, and how its sources are read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The user's modules: source files, escripts and `.beam` files.
    pub inputs: Vec<PathBuf>,
    /// Where headers are looked for, as with `erlc -I`.
    pub include_dirs: Vec<PathBuf>,
    /// The macros that the user's sources start with, as with `erlc -D`.
    pub defines: Vec<(Atom, Term)>,
    /// Folders of `.beam` files, of which only what is reached is compiled, as with `erl -pa`.
    pub code_path: Vec<PathBuf>,
    /// Modules with options of their own, as a [`Workspace`](crate::Workspace) finds them.
    pub applications: Vec<Application>,
    /// Further functions of the user's, given as IR. All are exported.
    pub units: Vec<Unit>,
    /// The optimisations.
    pub passes: Passes,
    /// What the user's modules record for a debugger. It is of use only to code that is generated
    /// with `debug`.
    pub marks: Marks,
    /// What can be called and replaced while the program runs.
    pub world: World,
    /// Whose scripts and parse transforms may run.
    pub trust: Trust,
    /// The settings of a project to go on without, by the names that their errors give.
    pub ignored: Vec<Atom>,
    /// The profiles of a project to apply, as with `rebar3 as`.
    pub profiles: Vec<Atom>,
    /// The machine that decides a project's `platform_define`, if it is not this one.
    pub target: Option<Target>,
}

/// Whose code may run while a project is read and compiled. It could do all that the user can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Anyone's, as when the user asks for a build.
    All,
    /// That in these folders.
    Folders(Vec<PathBuf>),
}

impl Trust {
    /// Whether the code at `path` may run.
    pub fn covers(&self, path: &Path) -> bool {
        let Trust::Folders(folders) = self else { return true };
        let path = without_parents(path).unwrap_or_else(|| path.to_owned());
        folders.iter().any(|folder| path.starts_with(folder))
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            inputs: Vec::new(),
            include_dirs: Vec::new(),
            defines: Vec::new(),
            code_path: Vec::new(),
            applications: Vec::new(),
            units: Vec::new(),
            passes: Passes::none(),
            marks: Marks::None,
            trust: Trust::All,
            ignored: Vec::new(),
            profiles: Vec::new(),
            target: None,
            world: World::default(),
        }
    }
}

/// Files, settings and memoised results. A clone shares them, for use on another thread; a change
/// cancels the queries of all clones, and waits for the clones to be dropped.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Database>,
    shared: Arc<Shared>,
}

struct Shared {
    files: RwLock<Files>,
    project: OnceLock<Project>,
    otp: Option<Otp>,
    cache: Option<Cache>,
}

#[derive(Default)]
struct Files {
    by_id: Vec<File>,
    by_path: FxHashMap<PathBuf, File>,
    overlaid: FxHashSet<File>,
    /// In an editor, `a/../b` is the file `b`.
    is_for_editor: bool,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path) -> File {
        if let Some(&file) = self.files().by_path.get(path) {
            return file;
        }
        if self.files().is_for_editor
            && let Some(folded) = without_parents(path)
        {
            return self.file(&folded);
        }
        let contents = read(path);
        let durability = if self.is_fixed(path) { Durability::HIGH } else { Durability::LOW };
        let mut files = self.shared.files.write().expect("nothing panics under this lock");
        let Files { by_id, by_path, .. } = &mut *files;
        *by_path.entry(path.to_owned()).or_insert_with(|| {
            let file = File::builder(FileId(by_id.len() as u32), path.to_owned(), contents)
                .durability(Durability::HIGH)
                .contents_durability(durability)
                .new(self);
            by_id.push(file);
            file
        })
    }

    fn file_by_id(&self, id: FileId) -> File {
        self.files().by_id[id.0 as usize]
    }

    fn project(&self) -> Project {
        *self.shared.project.get().expect("the constructor sets the project")
    }

    fn otp(&self) -> Option<&Otp> {
        self.shared.otp.as_ref()
    }

    fn cache(&self) -> Option<&Cache> {
        self.shared.cache.as_ref()
    }

    fn is_for_editor(&self) -> bool {
        self.files().is_for_editor
    }
}

impl Database {
    /// A database without inputs. Without OTP, its modules and headers are simply not found.
    pub fn new(otp: Option<Otp>, cache: Option<Cache>) -> Database {
        Database::with_storage(salsa::Storage::new(None), otp, cache)
    }

    /// The same for an editor, which lives long and knows a file by one path. It forgets the trees
    /// that were not asked for of late, and takes `src/../include` for `include`.
    pub fn for_editor(otp: Option<Otp>, cache: Option<Cache>) -> Database {
        const TREES: usize = 64;
        let mut db = Database::new(otp, cache);
        crate::queries::limit_trees(&mut db, TREES);
        crate::queries::limit_functions(&mut db, TREES);
        db.shared.files.write().expect("nothing panics under this lock").is_for_editor = true;
        db
    }

    /// Like [`Database::new`], but it tells `listener` of each of salsa's events.
    pub fn observed(
        otp: Option<Otp>,
        cache: Option<Cache>,
        listener: impl Fn(salsa::Event) + Send + Sync + 'static,
    ) -> Database {
        Database::with_storage(salsa::Storage::new(Some(Box::new(listener))), otp, cache)
    }

    fn with_storage(storage: salsa::Storage<Self>, otp: Option<Otp>, cache: Option<Cache>) -> Self {
        let shared = Shared { files: RwLock::default(), project: OnceLock::new(), otp, cache };
        let db = Database { storage, shared: Arc::new(shared) };
        let project = Project::builder(
            vec![],
            vec![],
            vec![],
            vec![],
            vec![],
            BTreeMap::new(),
            Passes::none(),
            Marks::None,
            vec![],
            Trust::All,
            0,
            World::default(),
        );
        db.shared.project.get_or_init(|| {
            project.durability(Durability::MEDIUM).epoch_durability(Durability::LOW).new(&db)
        });
        db
    }

    /// Changes the settings, and lists the folders of the code path. What depends only on those that stay the same is kept.
    pub fn configure(&mut self, settings: Settings) {
        let project = self.project();
        let Settings {
            inputs,
            include_dirs,
            defines,
            code_path,
            applications,
            units,
            passes,
            marks,
            trust,
            ignored: _,
            profiles: _,
            target: _,
            world,
        } = settings;
        let beams = |folder: &PathBuf| {
            let names = entries(folder).into_iter().filter(|name| name.ends_with(".beam"));
            names.map(|name| folder.join(name)).collect::<Vec<_>>()
        };
        let code_path_files: Vec<_> = code_path.iter().flat_map(beams).collect();
        let units: BTreeMap<_, _> =
            units.into_iter().map(|unit| (unit.name.clone(), Arc::new(unit))).collect();
        macro_rules! update {
            ($($field:ident by $setter:ident),+) => {$(
                if *project.$field(self) != $field {
                    project.$setter(self).to($field);
                }
            )+};
        }
        update!(inputs by set_inputs, include_dirs by set_include_dirs, defines by set_defines);
        update!(code_path by set_code_path, applications by set_applications, units by set_units);
        update!(code_path_files by set_code_path_files, trust by set_trust);
        if project.passes(self) != passes {
            project.set_passes(self).to(passes);
        }
        if project.marks(self) != marks {
            project.set_marks(self).to(marks);
        }
        if project.world(self) != world {
            project.set_world(self).to(world);
        }
    }

    /// Takes it that anything outside the files may have changed. A parse transform that has looked
    /// at a file, a variable or the clock then runs again when it is next needed. No other does.
    pub fn look_outside_again(&mut self) {
        let project = self.project();
        let next = project.epoch(self) + 1;
        project.set_epoch(self).to(next);
    }

    /// Puts `contents` in the place of what is on disk at `path`, as for an editor's buffer.
    /// `None` goes back to the disk.
    pub fn set_overlay(&mut self, path: &Path, contents: Option<Arc<[u8]>>) {
        let file = self.file(path);
        let mut files = self.shared.files.write().expect("nothing panics under this lock");
        match contents {
            Some(_) => files.overlaid.insert(file),
            None => files.overlaid.remove(&file),
        };
        drop(files);
        self.set_contents(file, contents.or_else(|| read(path)));
    }

    /// Reads `path` again, unless it is overlaid or was never asked for. Returns whether it
    /// has changed.
    pub fn reload(&mut self, path: &Path) -> bool {
        let files = self.files();
        let file = files.by_path.get(path).copied().filter(|file| !files.overlaid.contains(file));
        drop(files);
        file.is_some_and(|file| self.set_contents(file, read(path)))
    }

    /// The paths that queries have looked at, found or not, apart from OTP's and erlcast's own.
    pub fn watched(&self) -> Vec<PathBuf> {
        let files = self.files();
        let paths = files.by_id.iter().map(|file| file.path(self));
        paths.filter(|path| !self.is_fixed(path)).map(Path::to_owned).collect()
    }

    fn set_contents(&mut self, file: File, contents: Option<Arc<[u8]>>) -> bool {
        let changed = file.contents(self) != contents.as_deref();
        if changed {
            file.set_contents(self).with_durability(Durability::LOW).to(contents);
        }
        changed
    }

    fn is_fixed(&self, path: &Path) -> bool {
        path.starts_with(embedded::SHIPPED_FOLDER)
            || self.otp().is_some_and(|otp| path.starts_with(otp.root()))
    }

    fn files(&self) -> RwLockReadGuard<'_, Files> {
        self.shared.files.read().expect("nothing panics under this lock")
    }
}

/// `path` without its `name/..` parts, if it has any.
fn without_parents(path: &Path) -> Option<PathBuf> {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if folded.file_name().is_some() => _ = folded.pop(),
            _ => folded.push(part),
        }
    }
    (folded != path).then_some(folded)
}

fn read(path: &Path) -> Option<Arc<[u8]>> {
    if let Ok(name) = path.strip_prefix(embedded::SHIPPED_FOLDER) {
        let shipped = embedded::SHIPPED.iter().find(|(it, _)| Path::new(it) == name);
        return shipped.map(|&(_, bytes)| bytes.into());
    }
    // A device or a pipe might never end.
    let size = path.metadata().ok().filter(|it| it.is_file())?.len();
    // One byte past its limit shows that a source file is too large.
    let is_source = path.extension().is_some_and(|it| it == "erl" || it == "hrl");
    let limit = if is_source { MAX_FILE_SIZE as u64 + 1 } else { u64::MAX };
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size.min(limit).try_into().ok()?).ok()?;
    std::fs::File::open(path).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes.into())
}
