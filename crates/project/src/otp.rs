//! Finding the installed OTP.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use erlcast_term::Atom;

use crate::system::{entries, programs, user_folder};
use crate::{Elixir, Error, elixir};

const RELEASE: &str = "29";

const INSTALL: &str = "Install it with\n    \
    micromamba create -p ~/.local/share/erlcast/otp-29 -c conda-forge erlang=29\n\
    or set ERLCAST_OTP to a folder that has its `bin/erl`.";

/// An installation of the one release of OTP that erlcast compiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Otp {
    root: PathBuf,
    version: String,
    applications: BTreeMap<Atom, PathBuf>,
    /// The application of each module.
    modules: BTreeMap<Atom, Atom>,
    elixir: Option<Elixir>,
}

impl Otp {
    /// Looks in `ERLCAST_OTP` if that is set, and otherwise for `erl` on the `PATH` and then in
    /// `erlcast/otp-29` under the user's data folder. It starts no VM.
    pub fn find() -> Result<Otp, Error> {
        if let Some(folder) = env::var_os("ERLCAST_OTP").filter(|it| !it.is_empty()) {
            return Otp::open(Path::new(&folder))
                .map_err(|why| not_found(&[format!("ERLCAST_OTP: {why}")]));
        }
        let on_path = programs("erl").filter_map(|erl| {
            let erl = erl.canonicalize().ok()?;
            Some(erl.parent()?.parent()?.to_owned())
        });
        let data = user_folder("XDG_DATA_HOME", ".local/share");
        let own = data.map(|data| data.join("erlcast/otp-29")).filter(|it| it.exists());
        let mut rejected = Vec::new();
        for folder in on_path.chain(own) {
            match Otp::open(&folder) {
                Ok(otp) => return Ok(otp),
                Err(why) if !rejected.contains(&why) => rejected.push(why),
                Err(_) => {}
            }
        }
        Err(not_found(&rejected))
    }

    /// The installation in `folder`, which has `bin/erl`.
    pub fn at(folder: &Path) -> Result<Otp, Error> {
        Otp::open(folder).map_err(|why| not_found(&[why]))
    }

    fn open(folder: &Path) -> Result<Otp, String> {
        let linked = folder.join("bin/erl").canonicalize().ok();
        let linked = linked.and_then(|erl| Some(erl.parent()?.parent()?.to_owned()));
        let candidates = linked.into_iter().chain([folder.join("lib/erlang"), folder.to_owned()]);
        let mut roots = candidates.filter_map(|root| root.canonicalize().ok());
        let (root, version) = roots
            .find_map(|root| version(&root).map(|version| (root, version)))
            .ok_or_else(|| format!("`{}` holds no OTP", folder.display()))?;
        if version.split(['.', '-']).next() != Some(RELEASE) {
            return Err(format!("`{}` is OTP {version}", root.display()));
        }

        let (applications, modules) = Default::default();
        let mut otp = Otp { root, version, applications, modules, elixir: None };
        otp.add_applications(&otp.root.join("lib"));
        match ["erlang", "lists", "file"].iter().find(|&&name| !otp.modules.contains_key(name)) {
            Some(name) => Err(format!("`{}` lacks `{name}.beam`", otp.root.display())),
            None => Ok(otp),
        }
    }

    /// Adds the newest version of each application in `library`.
    fn add_applications(&mut self, library: &Path) {
        let mut versions = entries(library);
        versions.sort_by_cached_key(|name| numbers(name));
        let newest: BTreeMap<Atom, PathBuf> = versions
            .iter()
            .map(|name| (name.split('-').next().unwrap_or(name).into(), library.join(name)))
            .collect();
        for (application, folder) in newest {
            let files = entries(&folder.join("ebin"));
            let names = files.iter().filter_map(|file| file.strip_suffix(".beam"));
            self.modules.extend(names.map(|name| (name.into(), application.clone())));
            self.applications.insert(application, folder);
        }
    }

    /// The same, with Elixir's applications among its own if a program of these `inputs` and this
    /// `code_path` has any Elixir in it.
    pub fn with_elixir_for(
        mut self,
        inputs: &[PathBuf],
        code_path: &[PathBuf],
    ) -> Result<Otp, Error> {
        if elixir::is_needed(inputs, code_path) {
            let elixir = Elixir::find()?;
            self.add_applications(&elixir.root().join("lib"));
            self.elixir = Some(elixir);
        }
        Ok(self)
    }

    /// The Elixir whose applications it has, if any.
    pub fn elixir(&self) -> Option<&Elixir> {
        self.elixir.as_ref()
    }

    /// What `code:root_dir/0` returns.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The whole version, such as `29.0.1`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The program that starts a VM.
    pub fn erl(&self) -> PathBuf {
        self.root.join("bin/erl")
    }

    /// The folder of an application, which has `ebin` and perhaps `include` and `src`.
    pub fn application_folder(&self, application: &str) -> Option<&Path> {
        self.applications.get(application).map(PathBuf::as_path)
    }

    /// Each application and its folder.
    pub fn applications(&self) -> impl Iterator<Item = (&Atom, &Path)> {
        self.applications.iter().map(|(name, folder)| (name, folder.as_path()))
    }

    /// The application that a module belongs to.
    pub fn application_of(&self, module: &str) -> Option<&Atom> {
        self.modules.get(module)
    }

    /// Each module and its application, in the order of the modules' names.
    pub fn modules(&self) -> impl Iterator<Item = (&Atom, &Atom)> {
        self.modules.iter()
    }

    /// The `.beam` file of a module.
    pub fn beam(&self, module: &str) -> Option<PathBuf> {
        let folder = self.application_folder(self.application_of(module)?)?;
        Some(folder.join("ebin").join(format!("{module}.beam")))
    }
}

fn not_found(rejected: &[String]) -> Error {
    let seen = match rejected {
        [] => String::new(),
        _ => format!(" ({})", rejected.join("; ")),
    };
    Error::Setup(format!("Erlang/OTP {RELEASE} was not found{seen}.\n{INSTALL}"))
}

/// The newest version that was installed in `root`.
fn version(root: &Path) -> Option<String> {
    let releases = root.join("releases");
    let read = |name: &String| fs::read_to_string(releases.join(name).join("OTP_VERSION")).ok();
    let version = entries(&releases).iter().filter_map(read).max_by_key(|it| numbers(it))?;
    Some(version.trim().trim_end_matches('*').to_owned())
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
