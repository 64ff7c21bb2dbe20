//! The files that an editor works on, and how they change.

pub(crate) mod discover;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_db::{Cache, Database, Db, File, Settings, Trust};
use erlcast_project::{Application, Otp};
use erlcast_syntax::{FileId, decode_source};
use erlcast_term::{Atom, Term};

use self::discover::{Listing, discover, is_source};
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
}

impl Default for Config {
    fn default() -> Config {
        let (otp, cache, backend, include_dirs, defines, trust_file) = Default::default();
        let trust = Trust::Folders(Vec::new());
        Config { otp, cache, backend, include_dirs, defines, trust, trust_file }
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
    roots: Vec<PathBuf>,
    listing: Arc<Listing>,
    /// The applications as a build would read them, with their options.
    projects: Vec<Application>,
    complaints: Vec<String>,
    withheld: Vec<PathBuf>,
    open: BTreeSet<PathBuf>,
    files: Arc<[File]>,
}

impl Workspace {
    /// Finds the files under `roots`, which are absolute.
    pub fn new(config: Config, roots: Vec<PathBuf>) -> Workspace {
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
            roots: Vec::new(),
            listing: Arc::default(),
            projects: Vec::new(),
            complaints: Vec::new(),
            withheld: Vec::new(),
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
        }
    }

    /// The folders whose files it has.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Takes its files from other folders.
    pub fn set_roots(&mut self, roots: Vec<PathBuf>) {
        self.listing = Arc::new(discover(&roots));
        self.roots = roots;
        self.read_projects();
        self.configure();
    }

    /// Why a root that looks like a project could not be read as one. Its files are still served,
    /// but without the project's options.
    pub fn complaints(&self) -> &[String] {
        &self.complaints
    }

    /// The scripts that would configure its projects, and that are not trusted to run.
    pub fn withheld_scripts(&self) -> &[PathBuf] {
        &self.withheld
    }

    /// Changes whose scripts and parse transforms may run.
    pub fn set_trust(&mut self, trust: Trust) {
        self.settings.trust = trust;
        self.read_projects();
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
        // Such as `rebar.config`.
        let mut is_rearranged = reloaded.iter().any(|path| !is_source(path));

        let is_listed = |path: &PathBuf| self.listing.sources.contains(path);
        let has_moved = |path: &PathBuf| is_source(path) && path.is_file() != is_listed(path);
        if known.iter().chain(paths).any(has_moved) || paths.iter().any(|path| path.is_dir()) {
            let listing = discover(&self.roots);
            is_rearranged |= listing != *self.listing;
            self.listing = Arc::new(listing);
        }
        if is_rearranged {
            self.read_projects();
            self.configure();
        }
        is_rearranged || !reloaded.is_empty()
    }

    fn read_projects(&mut self) {
        (self.projects, self.complaints, self.withheld) = Default::default();
        for root in self.roots.iter().filter(|root| erlcast_project::is_project(root)) {
            let survey = erlcast_project::survey(&self.db.host(&self.settings.trust), root);
            self.withheld.extend(survey.withheld);
            self.complaints.extend(survey.complaints);
            match survey.applications {
                Ok(applications) => self.projects.extend(applications),
                Err(error) => self.complaints.push(error.to_string()),
            }
        }
    }

    fn configure(&mut self) {
        let Listing { sources, applications, .. } = &*self.listing;
        let is_in_otp = |path: &Path| self.db.otp().is_some_and(|otp| path.starts_with(otp.root()));
        let strays = self.open.iter().filter(|it| !sources.contains(it) && !is_in_otp(it));
        let paths: Vec<_> = sources.iter().chain(strays).collect();
        self.files = paths.iter().map(|path| self.db.file(path)).collect();

        let mut settings = self.settings.clone();
        let modules = paths.iter().filter(|path| path.extension().is_none_or(|it| it != "hrl"));
        settings.inputs = modules.copied().cloned().collect();
        // A file belongs to the first application that has it.
        settings.applications = [self.projects.clone(), self.guessed(&paths)].concat();
        // `-include_lib` finds an application by its `ebin` folder, built or not.
        settings.code_path = applications.iter().map(|folder| folder.join("ebin")).collect();
        self.db.configure(settings);
    }

    /// Applications for files that no project may list, such as tests. Each file is in the nearest
    /// folder with a `src` or an `include`, and sees its own headers first, and then all others.
    fn guessed(&self, paths: &[&PathBuf]) -> Vec<Application> {
        let Listing { applications, include_dirs, .. } = &*self.listing;
        let folders: BTreeSet<&Path> = applications.iter().map(PathBuf::as_path).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &path in paths {
            let folder = path.ancestors().find(|it| folders.contains(it)).or(path.parent());
            groups.entry(folder.unwrap_or(path)).or_default().push(path.clone());
        }
        let application = |(folder, modules): (&Path, _)| {
            let project = self.projects.iter().find(|it| it.folder == folder);
            let mut it = project.cloned().unwrap_or_default();
            (it.folder, it.modules) = (folder.to_owned(), modules);
            it.include_dirs.extend([folder.join("include"), folder.join("src")]);
            it.include_dirs.extend_from_slice(include_dirs);
            it
        };
        groups.into_iter().map(application).collect()
    }
}
