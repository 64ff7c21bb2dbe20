//! Installing what building and running erlcast needs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use crate::shell::{Result, read, run, which};

/// A package manager of some systems.
struct Manager {
    program: &'static str,
    /// The arguments before the names of packages to install.
    install: &'static str,
    /// The packages with LLVM 22, lld, a C compiler, and what OpenSSL is built with.
    llvm: &'static str,
}

const MANAGERS: &[Manager] = &[
    Manager {
        program: "apt-get",
        install: "install -y --no-install-recommends",
        llvm: "llvm-22-dev lld-22 gcc g++ libc6-dev make perl",
    },
    Manager { program: "dnf", install: "install -y", llvm: "llvm-devel lld gcc gcc-c++ make perl" },
    Manager {
        program: "zypper",
        install: "install -y",
        llvm: "llvm22-devel lld22 gcc gcc-c++ make perl",
    },
    Manager {
        program: "pacman",
        install: "-S --needed --noconfirm",
        llvm: "llvm lld gcc make perl",
    },
];

impl Manager {
    fn find() -> Option<&'static Manager> {
        MANAGERS.iter().find(|it| which(it.program).is_some())
    }

    fn install(&self, packages: &str) -> Result {
        eprintln!("Installing {packages} with {}", self.program);
        // Standard output belongs to the program that may be run next.
        let command = || {
            let mut command = as_root(self.program);
            command.stdout(io::stderr());
            command
        };
        if self.program == "apt-get" {
            // One source that is out of reach fails this, while the others may well do.
            _ = run(command().arg("update"));
        }
        run(command().args(self.install.split(' ')).args(packages.split(' ')))
    }
}

/// Installs whatever is missing, and returns the folder that has OTP's `bin/erl`.
pub(crate) fn all() -> Result<PathBuf> {
    llvm()?;
    otp()
}

/// Installs the programs that only tests run, where it knows how to.
pub(crate) fn for_tests() {
    // Without the others, the tests leave erlang.mk and the Debian package out.
    let tools = [("gdb", "gdb"), ("make", "make"), ("dpkg-shlibdeps", "dpkg-dev")];
    let missing = tools.iter().filter(|(program, _)| which(program).is_none());
    let missing = missing.filter(|(_, package)| *package == "gdb" || which("apt-get").is_some());
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    let packages = packages.join(" ");
    if !packages.is_empty() && Manager::find().is_none_or(|it| it.install(&packages).is_err()) {
        eprintln!("warning: some tests will fail until you install {packages}");
    }
}

/// Installs packages by their names in Debian.
pub(crate) fn debian_packages(packages: &str) -> Result {
    let apt = Manager::find().filter(|manager| manager.program == "apt-get");
    apt.ok_or_else(|| format!("install what Debian calls {packages}"))?.install(packages)
}

pub(crate) fn llvm() -> Result {
    // Debian has `perl` without the modules that OpenSSL needs, and `prove` comes with those.
    if has_llvm() && ["cc", "make", "prove"].iter().all(|program| which(program).is_some()) {
        return Ok(());
    }
    let Some(manager) = Manager::find() else {
        return Err("install LLVM 22 with its headers and a C compiler, and put `llvm-config` on \
                    the PATH or set LLVM_SYS_221_PREFIX to the folder that has `bin/llvm-config`"
            .into());
    };
    if manager.install(manager.llvm).is_ok() && has_llvm() {
        return Ok(());
    }
    let Manager { program, install, llvm } = manager;
    Err(format!(
        "LLVM 22 could not be installed. Run\n    sudo {program} {install} {llvm}\n\
         If your system has no such package, get LLVM 22 from its makers (for Debian and Ubuntu, \
         https://apt.llvm.org) and set LLVM_SYS_221_PREFIX to the folder that has `bin/llvm-config`."
    ))
}

/// Whether the `llvm-sys` crate will find what it needs.
fn has_llvm() -> bool {
    llvm_config().is_some()
}

/// The folder of LLVM's own programs.
pub(crate) fn llvm_programs() -> Option<PathBuf> {
    read(llvm_config()?, &["--bindir"]).map(PathBuf::from)
}

fn llvm_config() -> Option<PathBuf> {
    let prefix = env::var_os("LLVM_SYS_221_PREFIX").map(|it| Path::new(&it).join("bin"));
    let names = ["llvm-config-22", "llvm-config22", "llvm-config"];
    names.map(|name| prefix.clone().unwrap_or_default().join(name)).into_iter().find(|config| {
        let has_headers = |folder: String| Path::new(&folder).join("llvm-c/Core.h").exists();
        read(config, &["--version"]).is_some_and(|version| version.starts_with("22."))
            && read(config, &["--includedir"]).is_some_and(has_headers)
    })
}

fn as_root(program: &str) -> Command {
    if read("id", &["-u"]).is_some_and(|id| id == "0") {
        return Command::new(program);
    }
    let mut sudo = Command::new("sudo");
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        sudo.arg("--non-interactive");
    }
    sudo.arg(program);
    sudo
}

/// Looks where the compiler does, and installs OTP in the last of those places.
pub(crate) fn otp() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("ERLCAST_OTP").filter(|it| !it.is_empty()) {
        let folder = std::path::absolute(folder).map_err(|it| it.to_string())?;
        return match is_otp_29(&folder) {
            true => Ok(folder),
            false => Err(format!("ERLCAST_OTP: `{}` has no `bin/erl` of OTP 29", folder.display())),
        };
    }
    let own = own_folder("otp-29").ok_or("there is no home folder: set ERLCAST_OTP")?;
    let erl = which("erl").and_then(|erl| erl.canonicalize().ok());
    let on_path = erl.and_then(|erl| Some(erl.parent()?.parent()?.to_owned()));
    if let Some(folder) = on_path.into_iter().chain([own.clone()]).find(|it| is_otp_29(it)) {
        return Ok(folder);
    }

    let steps = format!("    micromamba create -y -p {} -c conda-forge erlang=29", own.display());
    let Some(mut create) = conda_create(&own) else {
        return Err(format!(
            "OTP 29 was not found, nor micromamba, mamba or conda to install it with. Install \
             micromamba (https://mamba.readthedocs.io) and run\n{steps}\n\
             or set ERLCAST_OTP to a folder that has OTP 29's `bin/erl`."
        ));
    };
    eprintln!("Installing OTP 29 from conda-forge into {}", own.display());
    match run(create.arg("erlang=29")) {
        Ok(()) if is_otp_29(&own) => Ok(own),
        _ => Err(format!("OTP 29 could not be installed. Run\n{steps}")),
    }
}

fn is_otp_29(folder: &Path) -> bool {
    let erl = folder.join("bin/erl").canonicalize().unwrap_or_default();
    let roots = erl.ancestors().nth(2).map(Path::to_owned).into_iter();
    erl.is_file()
        && roots.chain([folder.join("lib/erlang")]).any(|root| root.join("releases/29").is_dir())
}

/// Looks where the compiler does, and otherwise installs Elixir. Returns the folder that has its
/// `bin/elixir`.
pub(crate) fn elixir() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("ERLCAST_ELIXIR").filter(|it| !it.is_empty()) {
        return std::path::absolute(folder).map_err(|error| error.to_string());
    }
    let own = own_folder("elixir").ok_or("there is no home folder: set ERLCAST_ELIXIR")?;
    if !own.join("bin/elixir").is_file() {
        let missing = "there is no micromamba to install Elixir with: set ERLCAST_ELIXIR";
        let mut create = conda_create(&own).ok_or(missing)?;
        eprintln!("Installing Elixir from conda-forge into {}", own.display());
        // It runs on erlcast's OTP.
        run(create.args(["--no-deps", "elixir=1.19.5"]))?;
    }
    Ok(own)
}

pub(crate) fn own_folder(name: &str) -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(data.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("erlcast").join(name))
}

/// The command that installs packages of conda-forge in `prefix`, but for their names.
pub(crate) fn conda_create(prefix: &Path) -> Option<Command> {
    let named = ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let mut found = ["micromamba", "mamba", "conda"].into_iter().filter_map(which).chain(named);
    let mut create = Command::new(found.next()?);
    create.args(["create", "--yes", "--quiet", "--prefix"]).arg(prefix);
    // Standard output belongs to the program that may be run next.
    create.args(["--override-channels", "--channel", "conda-forge"]).stdout(io::stderr());
    Some(create)
}
