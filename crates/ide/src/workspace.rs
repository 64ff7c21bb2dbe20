//! The files that an editor works on, and how they change.

pub(crate) mod discover;
pub(crate) mod projects;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_db::{Cache, Database, Db, File, Settings, Trust};
use erlcast_project::{Application, Otp};
use erlcast_syntax::{FileId, decode_source};
use erlcast_term::{Atom, Term};

use self::discover::{Listing, discover, is_listable};
use self::projects::{Projects, Surveyor, project_roots};
use crate::content::Content;
use crate::{Analysis, Backend};

/// What a [`Workspace`] has besides its files.
#[non_exhaustive]
pub struct Config {
    /// Without OTP, its modules and headers are not found.
    pub otp: Option<Otp>,
    /// Where the results of parse transforms are kept.
    pub cache: Option<Cache>,
    /// Without one, there are no frames or assembly, and the IR is not optimised.
    pub backend: Option<Arc<dyn Backend>>,
    /// Folders of headers, before those that are found in the workspace.
    pub include_dirs: Vec<PathBuf>,
    /// The macros that each module starts with.
    pub defines: Vec<(Atom, Term)>,
    /// Whose scripts and parse transforms may run. By default nobody's.
    pub trust: Trust,
    /// The file in which the server remembers which folders the user trusts, and which not.
    pub trust_file: Option<PathBuf>,
    /// The `erlcast` command, with which the server runs tests.
    pub command: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Config {
        let (otp, cache, backend, include_dirs, defines, trust_file) = Default::default();
        let trust = Trust::Folders(Vec::new());
        Config { otp, cache, backend, include_dirs, defines, trust, trust_file, command: None }
    }
}

/// The Erlang files under some folders, and those that are open in an editor.
///
/// A change cancels the queries of every [`Analysis`], and waits until each is dropped.
pub struct Workspace {
    db: Database,
    backend: Option<Arc<dyn Backend>>,
    /// Those of the [`Config`].
    settings: Settings,
    roots: Arc<[PathBuf]>,
    listing: Arc<Listing>,
    projects: Projects,
    are_projects_outdated: bool,
    /// Whether its owner reads the projects, with a [`Surveyor`], or a change does that at once.
    is_surveyed_by_owner: bool,
    open: BTreeSet<PathBuf>,
    files: Arc<[File]>,
}

impl Workspace {
    /// Finds the files under `roots`, which are absolute.
    pub fn new(config: Config, roots: Vec<PathBuf>) -> Workspace {
        let mut workspace = Workspace::unsurveyed(config, roots);
        workspace.is_surveyed_by_owner = false;
        workspace.outdate_projects();
        workspace
    }

    /// The same for an owner that cannot wait for a build tool.
    pub(crate) fn unsurveyed(config: Config, roots: Vec<PathBuf>) -> Workspace {
        let Config { otp, cache, backend, include_dirs, defines, trust, .. } = config;
        let mut settings = Settings::default();
        (settings.include_dirs, settings.defines, settings.trust) = (include_dirs, defines, trust);
        if let Some(backend) = &backend {
            settings.passes = backend.passes();
        }
        let mut workspace = Workspace {
            db: Database::for_editor(otp, cache),
            backend,
            settings,
            roots: Arc::default(),
            listing: Arc::default(),
            projects: Projects::default(),
            are_projects_outdated: false,
            is_surveyed_by_owner: true,
            open: BTreeSet::new(),
            files: Arc::default(),
        };
        workspace.set_roots(roots);
        workspace
    }

    /// The present state, for queries on any thread.
    pub fn analysis(&self) -> Analysis {
        Analysis {
            db: self.db.clone(),
            backend: self.backend.clone(),
            listing: self.listing.clone(),
            files: self.files.clone(),
            roots: self.roots.clone(),
            lacks_dependencies: self.lacks_dependencies(),
        }
    }

    /// The folders whose files it has.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Takes its files from other folders.
    pub fn set_roots(&mut self, roots: Vec<PathBuf>) {
        self.listing = Arc::new(discover(&roots));
        self.roots = roots.into();
        self.outdate_projects();
        self.configure();
    }

    /// Why a root that looks like a project could not be read as one. Its files are still served,
    /// but without the project's options.
    pub fn complaints(&self) -> &[String] {
        &self.projects.complaints
    }

    /// The scripts that would configure its projects, and that are not trusted to run.
    pub fn withheld_scripts(&self) -> &[PathBuf] {
        &self.projects.withheld
    }

    /// Changes whose scripts and parse transforms may run.
    pub fn set_trust(&mut self, trust: Trust) {
        self.settings.trust = trust;
        self.outdate_projects();
        self.configure();
    }

    /// Puts the text of an editor's buffer in the place of the file at `path`.
    pub fn set_text(&mut self, path: &Path, text: &str) {
        // The editor has decoded the file already. A byte order mark overrides a `coding` comment.
        let is_utf8 = text.is_ascii()
            || text.starts_with('\u{feff}')
            || decode_source(FileId(0), text.as_bytes()).is_ok_and(|decoded| decoded == text);
        let bytes = match is_utf8 {
            true => text.as_bytes().into(),
            false => format!("\u{feff}{text}").into_bytes().into(),
        };
        self.db.set_overlay(path, Some(bytes));
        if self.open.insert(path.to_owned()) {
            self.configure();
        }
    }

    /// Goes back to what is on disk at `path`.
    pub fn close(&mut self, path: &Path) {
        self.db.set_overlay(path, None);
        if self.open.remove(path) {
            self.configure();
        }
    }

    /// Takes note that these files or folders were changed, made or removed on disk. Returns
    /// whether that matters.
    pub fn changed_on_disk(&mut self, paths: &[PathBuf]) -> bool {
        let changed: BTreeSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let mut known = self.db.watched();
        known.retain(|path| path.ancestors().any(|it| changed.contains(it)));
        let reloaded: Vec<_> = known.iter().chain(paths).filter(|it| self.db.reload(it)).collect();
        let is_reloaded = !reloaded.is_empty();

        let has_moved =
            |path: &PathBuf| is_listable(path) && path.is_file() != self.listing.has(path);
        let mut is_rearranged = false;
        if known.iter().chain(paths).any(has_moved) || paths.iter().any(|path| path.is_dir()) {
            let listing = discover(&self.roots);
            is_rearranged = listing != *self.listing;
            self.listing = Arc::new(listing);
        }
        let is_reconfigured = self.projects.is_outdated_by(&changed);
        if is_rearranged || is_reconfigured {
            self.outdate_projects();
            self.configure();
        }
        is_rearranged || is_reconfigured || is_reloaded
    }

    /// Has the projects read again.
    pub(crate) fn outdate_projects(&mut self) {
        self.are_projects_outdated = true;
        if !self.is_surveyed_by_owner
            && let Some(surveyor) = self.take_surveyor()
        {
            self.set_projects(surveyor.run());
        }
    }

    /// The work of reading the projects, if they are outdated and there are any.
    pub(crate) fn take_surveyor(&mut self) -> Option<Surveyor> {
        if !std::mem::take(&mut self.are_projects_outdated) {
            return None;
        }
        let roots = project_roots(&self.roots);
        if roots.is_empty() {
            self.set_projects(Projects::default());
            return None;
        }
        let db = Database::new(self.db.otp().cloned(), self.db.cache().cloned());
        Some(Surveyor { db, roots, trust: self.settings.trust.clone() })
    }

    pub(crate) fn set_projects(&mut self, projects: Projects) {
        self.projects = projects;
        self.configure();
    }

    /// Whether modules may be out of sight, because a dependency is not fetched or not known of.
    fn lacks_dependencies(&self) -> bool {
        let Projects { applications, needed, complaints, withheld, .. } = &self.projects;
        let is_at_hand = |name: &Atom| {
            self.listing.names.contains(name.as_str())
                || applications.iter().any(|application| application.name == *name)
                || self.db.otp().is_some_and(|otp| otp.application_folder(name).is_some())
        };
        !complaints.is_empty() || !withheld.is_empty() || !needed.iter().all(is_at_hand)
    }

    fn configure(&mut self) {
        let Listing { sources, applications, .. } = &*self.listing;
        let is_in_otp = |path: &Path| self.db.otp().is_some_and(|otp| path.starts_with(otp.root()));
        let strays = self.open.iter().filter(|it| !sources.contains(it) && !is_in_otp(it));
        let strays = strays.filter(|path| Content::of(path).is_code());
        let paths: Vec<_> = sources.iter().chain(strays).collect();
        self.files = paths.iter().map(|path| self.db.file(path)).collect();

        let mut settings = self.settings.clone();
        let modules = paths.iter().filter(|path| Content::of(path) != Content::Header);
        settings.inputs = modules.copied().cloned().collect();
        // A file belongs to the first application that has it.
        settings.applications = [self.projects.applications.clone(), self.guessed(&paths)].concat();
        // `-include_lib` finds an application by its `ebin` folder, built or not.
        settings.code_path = applications.iter().map(|folder| folder.join("ebin")).collect();
        self.db.configure(settings);
    }

    /// Applications for files that no project may list, such as tests. Each file is in the nearest
    /// folder with a `src` or an `include`, and sees its own headers first, and then all others.
    fn guessed(&self, paths: &[&PathBuf]) -> Vec<Application> {
        let Listing { applications, include_dirs, .. } = &*self.listing;
        let folders: BTreeSet<&Path> = applications.iter().map(PathBuf::as_path).collect();
        let headers = paths.iter().filter(|path| Content::of(path) == Content::Header);
        let header_folders: BTreeSet<&Path> = headers.filter_map(|path| path.parent()).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &path in paths {
            let folder = path.ancestors().find(|it| folders.contains(it)).or(path.parent());
            let group = (folder.unwrap_or(path), self.is_tested(path));
            groups.entry(group).or_default().push(path.clone());
        }
        let application = |((folder, is_tested), modules): ((&Path, bool), _)| {
            let project = self.projects.applications.iter().find(|it| it.folder == folder);
            let mut it = project.cloned().unwrap_or_default();
            if is_tested {
                it.options.insert(0, Term::tuple([Term::atom("d"), Term::atom("TEST")]));
            }
            (it.folder, it.modules) = (folder.to_owned(), modules);
            it.include_dirs.extend([folder.join("include"), folder.join("src")]);
            // A build tool searches every folder below `src`.
            let src = folder.join("src");
            let below = header_folders.iter().filter(|it| it.starts_with(&src) && **it != src);
            it.include_dirs.extend(below.map(|folder| folder.to_path_buf()));
            it.include_dirs.extend_from_slice(include_dirs);
            it
        };
        groups.into_iter().map(application).collect()
    }

    /// Whether to define `TEST` for a file. That would be an error in one that defines it itself.
    fn is_tested(&self, path: &Path) -> bool {
        let text = || crate::text(&self.db, self.db.file(path));
        !self.listing.is_fetched(path) && !text().contains("-define(TEST,")
    }
}
