//! The files that a program carries: an archive for each application, and one for the modules that
//! are in none.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use erlcast_abi::archive::{self, Entry, Kind, Precedence};
use erlcast_abi::launch::{HEART_PROGRAM, SCRIPT_FOLDER};
use erlcast_db::queries::{self, ModuleId, Origin, Source};
use erlcast_db::{Db, File, Key};
use erlcast_project::launch::{CarriedFile, Stamp};
use erlcast_project::system::entries;
use erlcast_syntax::beam;
use erlcast_term::{Atom, Term};

use super::applications::{Applications, absolute};
use super::reach::Reach;
use super::{Context, Request, foreign, hints};
use crate::Error;

/// What goes into one archive.
#[derive(Default, Hash)]
pub(super) struct Bundle {
    files: BTreeMap<PathBuf, Carried>,
}

#[derive(Hash)]
struct Carried {
    kind: Kind,
    precedence: Precedence,
    contents: Contents,
    packing: Packing,
    stamp: Stamp,
}

#[derive(Hash)]
enum Contents {
    Bytes(Vec<u8>),
    /// One of OTP's files, with its size and the time of its last change. It is read only when the
    /// cache lacks the archive.
    Installed(u64, Option<SystemTime>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Packing {
    Verbatim,
    /// Compressed, and without these chunks.
    Beam(&'static [&'static [u8; 4]]),
}

const WHOLE: Packing = Packing::Beam(&[]);
const STRIPPED: Packing = Packing::Beam(&[b"Dbgi", b"Docs", b"LocT"]);
/// BEAM has the modules of erts without their lines.
const PRELOADED: Packing = Packing::Beam(&[b"Dbgi", b"Docs", b"LocT", b"Line"]);

/// All that a program carries, by application.
pub(super) struct Release {
    pub(super) bundles: BTreeMap<Atom, Bundle>,
    /// The user's folders of modules, each with the name of its application.
    pub(super) code_path: Vec<(PathBuf, Atom)>,
    /// The modules that count as loaded when the program starts, by the folder of their files.
    pub(super) loaded: BTreeMap<PathBuf, BTreeSet<Atom>>,
}

/// The bundle of the modules that belong to no application.
const LOOSE: &str = "";

pub(super) fn release(
    context: Context,
    request: &Request,
    reach: &Reach,
) -> Result<Release, Error> {
    let mut packer = Packer {
        context,
        applications: Applications::new(context)?,
        reach,
        is_closed: context.db.project().world(context.db).is_closed,
        release: Release {
            bundles: BTreeMap::new(),
            code_path: Vec::new(),
            loaded: BTreeMap::new(),
        },
    };
    for (name, properties) in &reach.applications {
        match (packer.applications.ebin(name), context.otp.application_folder(name)) {
            (Some(ebin), _) => packer.own_application(name, properties, &ebin, request),
            (None, Some(folder)) => packer.otp_application(name, folder),
            (None, None) => {}
        }
    }
    // Of two modules with one name, the program must load the one that the build has chosen.
    let given = context.db.project().applications(context.db);
    packer.release.code_path.sort_by_key(|(_, name)| {
        given.iter().position(|it| it.name == *name).unwrap_or(given.len())
    });
    packer.own_modules()?;
    // The code server finds only OTP's own by itself. The others are Elixir's, and they come last so
    // that a consolidated protocol is found first.
    for (name, folder) in context.otp.applications() {
        let is_wanted = request.runs_in_place || reach.applications.contains_key(name);
        if is_wanted && !folder.starts_with(context.otp.root()) {
            packer.release.code_path.push((folder.join("ebin"), name.clone()));
        }
    }
    for file in &request.launch.files {
        if file.path == Path::new(HEART_PROGRAM) {
            foreign::check_heart(&file.bytes, request.codegen.target)?;
        }
        match &file.application {
            Some(application) => packer.added_file(application, file, request),
            None => packer.launch_file(file),
        }
    }
    if !request.allows_foreign_files && !request.runs_in_place {
        for bundle in packer.release.bundles.values() {
            foreign::check(&bundle.priv_headers(), request.codegen.target)?;
        }
    }
    Ok(packer.release)
}

struct Packer<'a> {
    context: Context<'a>,
    applications: Applications<'a>,
    reach: &'a Reach,
    is_closed: bool,
    release: Release,
}

impl Packer<'_> {
    fn otp_application(&mut self, name: &Atom, folder: &Path) {
        let Context { db, otp, .. } = self.context;
        let bundle = self.release.bundles.entry(name.clone()).or_default();
        let ebin = folder.join("ebin");
        ebin.ancestors().take(3).for_each(|folder| bundle.folder(folder, Precedence::Disk));
        bundle.installed(ebin.join(format!("{name}.app")), Kind::File, Packing::Verbatim);

        let loaded = self.release.loaded.entry(ebin.clone()).or_default();
        for (module, _) in otp.modules().filter(|(_, application)| *application == name) {
            let origin = queries::source(db, ModuleId::new(db, module)).map(|it| it.origin);
            if origin != Some(Origin::Otp)
                || (self.is_closed && !self.reach.modules.contains_key(module))
            {
                continue;
            }
            // What erts has is preloaded, and is in no folder.
            loaded.extend((name != "erts").then(|| module.clone()));
            if !self.is_closed {
                let packing = if name == "erts" { PRELOADED } else { STRIPPED };
                bundle.installed(ebin.join(format!("{module}.beam")), Kind::OtpModule, packing);
            }
        }

        // What is compiled while the program runs may include any application's headers.
        let compiles = !self.is_closed && self.reach.applications.contains_key("compiler");
        let wants_headers = compiles || hints::reads_own_headers(name);
        // A closed program still needs an application's port programs.
        let wants_priv = !self.is_closed || folder.join("priv/bin").is_dir();
        let parts = [("priv", wants_priv), ("include", wants_headers)];
        for (part, _) in parts.into_iter().filter(|&(_, is_wanted)| is_wanted) {
            for path in tree(&folder.join(part)) {
                if path.is_dir() {
                    bundle.real_folder(&path, folder, Precedence::Disk);
                } else if !is_library(path.strip_prefix(folder).unwrap_or(&path)) {
                    bundle.installed(path, Kind::File, Packing::Verbatim);
                }
            }
        }
    }

    fn own_application(&mut self, name: &Atom, properties: &Term, ebin: &Path, request: &Request) {
        let db = self.context.db;
        let folder = ebin.parent().unwrap_or(ebin);
        let bundle = self.release.bundles.entry(name.clone()).or_default();
        [folder, ebin].into_iter().for_each(|folder| bundle.folder(folder, Precedence::Disk));
        self.release.code_path.push((ebin.into(), name.clone()));

        let term =
            Term::tuple([Term::atom("application"), Term::Atom(name.clone()), properties.clone()]);
        let file = Carried::new(Kind::File, Precedence::Archive, format!("{term}.\n").into_bytes());
        bundle.files.insert(ebin.join(format!("{name}.app")), file);

        for path in tree(&folder.join("priv")).into_iter().filter(|_| !request.runs_in_place) {
            if path.is_dir() {
                bundle.real_folder(&path, folder, Precedence::ReadOnly);
            } else if let Some(bytes) = db.file(&path).contents(db) {
                let file = Carried::new(Kind::File, Precedence::ReadOnly, bytes.into());
                bundle.files.insert(path.clone(), Carried { stamp: Stamp::of(&path), ..file });
            }
        }
    }

    /// Adds a file of a release or of an escript's archive, with the folders that it is in.
    fn launch_file(&mut self, file: &CarriedFile) {
        let bundle = self.release.bundles.entry(LOOSE.into()).or_default();
        let depth = |path: &Path| path.iter().skip(1).count();
        // The outermost folder, `/erlcast`, may be a real one too.
        for folder in file.path.ancestors().skip(1).filter(|folder| depth(folder) > 1) {
            // In an escript's archive, `priv` is in an application's folder.
            let priv_depth = if folder.starts_with(SCRIPT_FOLDER) { 4 } else { 3 };
            let is_priv = folder.ends_with("priv") && depth(folder) == priv_depth;
            let kind = if is_priv { Kind::Priv } else { Kind::Folder };
            bundle
                .files
                .insert(folder.into(), Carried::new(kind, Precedence::ReadOnly, Vec::new()));
        }
        bundle.files.insert(file.path.clone(), Carried::of(file, Precedence::ReadOnly));
    }

    /// Adds a file that an overlay has put into an application's `priv`.
    fn added_file(&mut self, application: &Atom, file: &CarriedFile, request: &Request) {
        let Some(ebin) = self.applications.ebin(application) else { return };
        let bundle = self.release.bundles.entry(application.clone()).or_default();
        let path = |relative: &Path| ebin.with_file_name(relative);
        // In place, the rest of `priv` is on the disk.
        if request.runs_in_place {
            bundle.files.insert(path(&file.path), Carried::of(file, Precedence::Archive));
            return;
        }
        bundle.files.insert(path(&file.path), Carried::of(file, Precedence::ReadOnly));
        for folder in file.path.ancestors().filter(|folder| folder.starts_with("priv")).skip(1) {
            let kind = if folder == Path::new("priv") { Kind::Priv } else { Kind::Folder };
            let missing = || Carried::new(kind, Precedence::ReadOnly, Vec::new());
            bundle.files.entry(path(folder)).or_insert_with(missing);
        }
    }

    fn own_modules(&mut self) -> Result<(), Error> {
        let db = self.context.db;
        let reads_object_code = queries::loading(db).reads_object_code;
        let mut modules = self.context.user_modules()?;
        modules.extend(queries::library_modules(db).into_iter().cloned());

        // The modules of one folder and one owner have one place, which takes the disk to find.
        let mut places = BTreeMap::new();
        let (mut sources, mut beams) = (Vec::new(), Vec::new());
        for module in modules {
            let is_native = self.reach.modules.contains_key(&module);
            let source = queries::source(db, ModuleId::new(db, &module));
            let Some(source) = source.filter(|_| is_native || !self.is_closed) else { continue };
            let file = source.file.path(db);
            let is_beam = queries::kind(db, source.file) == queries::Kind::Beam;
            let folder = file.parent().map(Path::as_os_str);
            let place = places.entry((folder, queries::owners(db).get(file), is_beam));
            let place = place.or_insert_with(|| self.place(&module, source));
            let Some((application, ebin)) = place.clone() else { continue };
            let path = ebin.join(format!("{module}.beam"));
            if is_native {
                self.release.loaded.entry(ebin).or_default().insert(module.clone());
            }

            let has_bytecode = queries::has_bytecode(db, ModuleId::new(db, &module));
            if is_native && !has_bytecode && !reads_object_code {
                continue;
            }
            // One that is not native is loaded as on OTP, which runs its `on_load` function.
            let kind = if is_native { Kind::Module } else { Kind::File };
            if is_beam {
                let bytes = source.file.contents(db).unwrap_or_default().into();
                beams.push(((source.file, application, path, kind), bytes));
            } else if queries::outline(db, source.file).is_sound {
                sources.push((source.file, application, path, kind));
            }
        }

        let files: Vec<File> = sources.iter().map(|it| it.0).collect();
        let compiled = queries::object_code(db, &files)?;
        // What OTP's compiler refuses is in no release either.
        beams
            .extend(sources.into_iter().zip(compiled).filter_map(|(it, bytes)| Some((it, bytes?))));
        if queries::loading(db).shares_funs {
            let native = beams.iter_mut().filter(|((.., kind), _)| *kind == Kind::Module);
            let mut native: Vec<_> = native.map(|((file, ..), bytes)| (*file, bytes)).collect();
            queries::add_twins(db, &mut native)?;
        }
        for ((_, application, path, kind), bytes) in beams {
            self.add_beam(&application, path, kind, bytes);
        }
        Ok(())
    }

    /// The application of one of the user's modules, and the folder that its `.beam` file would be
    /// in, which is put on the code path.
    fn place(&mut self, module: &str, source: Source) -> Option<(Atom, PathBuf)> {
        let db = self.context.db;
        let application = self.applications.of(module, source);
        let exists = |folder: &PathBuf| folder.starts_with(SCRIPT_FOLDER) || folder.is_dir();
        let beside = || Some(absolute(source.file.path(db).parent()?)).filter(exists);
        let own_ebin = application.as_ref().and_then(|name| self.applications.ebin(name));
        // As under rebar3, a test lies beside its data.
        let owner = queries::owners(db).get(source.file.path(db));
        let chosen =
            owner.and_then(|&index| db.project().applications(db)[index].beam_folder.as_ref());
        let is_source = queries::kind(db, source.file) != queries::Kind::Beam;
        let ebin =
            chosen.map(|it| absolute(it)).or(own_ebin.filter(|_| is_source)).or_else(beside)?;
        let application = application.unwrap_or(LOOSE.into());
        if !self.release.code_path.iter().any(|(folder, _)| *folder == ebin) {
            self.release
                .bundles
                .entry(application.clone())
                .or_default()
                .folder(&ebin, Precedence::Disk);
            // The code server keeps one folder for each name.
            self.release.code_path.push((ebin.clone(), ebin.to_string_lossy().into()));
        }
        Some((application, ebin))
    }

    fn add_beam(&mut self, application: &Atom, path: PathBuf, kind: Kind, bytes: Vec<u8>) {
        let packing =
            if queries::loading(self.context.db).reads_object_code { WHOLE } else { STRIPPED };
        let file = Carried { packing, ..Carried::new(kind, Precedence::Archive, bytes) };
        self.release.bundles.entry(application.clone()).or_default().files.insert(path, file);
    }
}

impl Carried {
    fn new(kind: Kind, precedence: Precedence, bytes: Vec<u8>) -> Carried {
        let stamp = if kind.is_folder() { Stamp::FOLDER } else { Stamp::FILE };
        Carried {
            kind,
            precedence,
            contents: Contents::Bytes(bytes),
            packing: Packing::Verbatim,
            stamp,
        }
    }

    fn of(file: &CarriedFile, precedence: Precedence) -> Carried {
        let kind = if file.is_folder { Kind::Folder } else { Kind::File };
        Carried { stamp: file.stamp, ..Carried::new(kind, precedence, file.bytes.to_vec()) }
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let bytes = match &self.contents {
            Contents::Bytes(bytes) => bytes.clone(),
            Contents::Installed(..) => std::fs::read(path).map_err(Error::io("read", path))?,
        };
        Ok(match self.packing {
            // A damaged file is the loader's to refuse, if the program ever asks for it.
            Packing::Beam(dropped) => beam::pack(&bytes, dropped).unwrap_or(bytes),
            Packing::Verbatim => bytes,
        })
    }
}

impl Bundle {
    fn folder(&mut self, path: &Path, precedence: Precedence) {
        self.files.insert(path.into(), Carried::new(Kind::Folder, precedence, Vec::new()));
    }

    /// Adds a folder that the disk has, in the folder of an `application`.
    fn real_folder(&mut self, path: &Path, application: &Path, precedence: Precedence) {
        let kind = if path == application.join("priv") { Kind::Priv } else { Kind::Folder };
        let folder =
            Carried { stamp: Stamp::of(path), ..Carried::new(kind, precedence, Vec::new()) };
        self.files.insert(path.into(), folder);
    }

    fn installed(&mut self, path: PathBuf, kind: Kind, packing: Packing) {
        if let Ok(facts) = path.metadata() {
            let contents = Contents::Installed(facts.len(), facts.modified().ok());
            // The times of modules would tell apart the programs that two installations build.
            let stamp = if packing == Packing::Verbatim { Stamp::of(&path) } else { Stamp::FILE };
            let file = Carried { kind, precedence: Precedence::Disk, contents, packing, stamp };
            self.files.insert(path, file);
        }
    }

    /// The first bytes of each file in a `priv` folder that may be a NIF or a program.
    fn priv_headers(&self) -> Vec<(&Path, Vec<u8>)> {
        let mut headers = Vec::new();
        let mut folder = None;
        for (path, file) in &self.files {
            // What is in a folder follows it.
            if file.kind == Kind::Priv {
                folder = Some(path);
            }
            if file.kind != Kind::File || !folder.is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            let mut header = Vec::new();
            let length = foreign::HEADER_BYTES as u64;
            // One that cannot be read is reported when it is packed.
            _ = match &file.contents {
                Contents::Bytes(bytes) => bytes.as_slice().take(length).read_to_end(&mut header),
                Contents::Installed(..) => std::fs::File::open(path)
                    .and_then(|opened| opened.take(length).read_to_end(&mut header)),
            };
            headers.push((path.as_path(), header));
        }
        headers
    }

    /// Whether all its files are OTP's, which no edit changes.
    pub(super) fn is_installed(&self) -> bool {
        let mut files = self.files.values().filter(|file| !file.kind.is_folder());
        files.all(|file| matches!(file.contents, Contents::Installed(..)))
    }

    /// How many files and folders it has.
    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    pub(super) fn archive(&self) -> Result<Vec<u8>, Error> {
        let contents = self.files.iter().map(|(path, file)| file.bytes(path));
        let mut contents = contents.collect::<Result<Vec<_>, _>>()?;
        for (index, (root, _)) in
            self.files.iter().enumerate().filter(|(_, (_, it))| it.kind == Kind::Priv)
        {
            let within = self.files.iter().zip(&contents).filter_map(|((path, file), bytes)| {
                Some((path.strip_prefix(root).ok()?, file.kind, file.stamp, bytes))
            });
            contents[index] = Key::of(within.collect::<Vec<_>>()).to_string().into_bytes();
        }
        let entries = self.files.iter().zip(&contents).map(|((path, file), bytes)| Entry {
            path: path.as_os_str().as_encoded_bytes(),
            kind: file.kind,
            precedence: file.precedence,
            bytes,
            mode: file.stamp.mode,
            modified: file.stamp.modified,
        });
        archive::write(entries.collect()).ok_or_else(|| {
            let folder = self.files.keys().next().map(|it| it.display().to_string());
            Error::Input(format!(
                "`{}` has 4 GiB to carry, which is too much",
                folder.unwrap_or_default()
            ))
        })
    }
}

/// `root` and all that is below it, or nothing if it is no folder.
fn tree(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(root.is_dir().then(|| root.to_owned()));
    let mut seen = BTreeSet::new();
    let mut next = 0;
    while let Some(path) = found.get(next).cloned() {
        if path.is_dir() && path.canonicalize().is_ok_and(|real| seen.insert(real)) {
            found.extend(entries(&path).iter().map(|name| path.join(name)));
        }
        next += 1;
    }
    found
}

/// Whether this file of one of OTP's applications is a library for BEAM, or is there to build one.
fn is_library(relative: &Path) -> bool {
    ["priv/lib", "priv/obj"].iter().any(|folder| relative.starts_with(folder))
}
