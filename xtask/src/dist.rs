//! Packages for this machine's kind: a tarball, and a Debian package with the same files. The VS Code
//! extension is for any.

mod debian;
pub(crate) mod licences;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use crate::shell::{
    Result, about, cargo, list, options, output, run, target_folder, workspace, write,
};
use crate::{editors, runtime, setup};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where each shell looks for completions, below a prefix such as `/usr/local`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/erlcast"),
    ("fish", "share/fish/vendor_completions.d/erlcast.fish"),
    ("zsh", "share/zsh/site-functions/_erlcast"),
];

const DOCUMENTS: &str = "share/doc/erlcast";

/// Packs `--compiler`, or else a release build, into the folder `--output`.
pub(crate) fn dist(arguments: &[OsString]) -> Result {
    let [compiler, folder] = options(arguments, ["--compiler", "--output"])?;
    let compiler = compiler.map_or_else(release_build, |it| Ok(it.into()))?;
    let folder = folder.map_or(target_folder()?.join("dist"), PathBuf::from);
    let folder = std::path::absolute(&folder).map_err(about(&folder))?;

    let name = format!("erlcast-{VERSION}-{}-{}", env::consts::ARCH, env::consts::OS);
    let work = folder.join("erlcast-staging");
    // An interrupted run may have left it.
    _ = fs::remove_dir_all(&work);
    let prefix = work.join(&name);
    install(&compiler, &prefix)?;

    let (tarball, time) = (folder.join(format!("{name}.tar.gz")), time());
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u=rwX,go=rX"]);
    run(tar
        .arg(format!("--mtime=@{time}"))
        .arg("-czf")
        .arg(&tarball)
        .arg(name)
        .current_dir(&work))?;
    println!("{}", tarball.display());
    match debian::package(&prefix, &work, &folder, &time)? {
        Some(package) => println!("{}", package.display()),
        None => eprintln!("note: a Debian package needs dpkg-dev, which is not installed"),
    }
    fs::remove_dir_all(&work).map_err(about(&work))?;

    let extension = folder.join(format!("erlcast-{VERSION}.vsix"));
    editors::pack_extension(&extension, &time)?;
    println!("{}", extension.display());
    Ok(())
}

fn release_build() -> Result<PathBuf> {
    setup::llvm()?;
    run(cargo("build").args(["--locked", "--release", "--package", "erlcast"]))?;
    Ok(target_folder()?.join("release/erlcast"))
}

/// Makes `bin`, `lib` and `share` in `prefix`.
fn install(compiler: &Path, prefix: &Path) -> Result {
    let erlcast = prefix.join("bin/erlcast");
    fs::create_dir_all(prefix.join("bin")).map_err(about(prefix))?;
    run(Command::new("strip")
        .args(["--remove-section=.comment", "-o"])
        .arg(&erlcast)
        .arg(compiler))?;

    let runtimes = prefix.join("lib/erlcast/runtimes");
    for folder in runtime::current()? {
        copy(&folder, &runtimes.join(folder.file_name().unwrap_or_default()))?;
    }

    let pages = prefix.join("share/man/man1");
    run(Command::new(&erlcast).arg("man").arg(&pages))?;
    run(Command::new("gzip").arg("-9nr").arg(&pages))?;
    for (shell, path) in COMPLETIONS {
        write(
            &prefix.join(path),
            output(Command::new(&erlcast).args(["completions", shell]))? + "\n",
        )?;
    }

    let documents = prefix.join(DOCUMENTS);
    let pages = ["ARCHITECTURE.md", "CHANGELOG.md", "CONTRIBUTING.md", "README.md"];
    for name in pages.into_iter().chain(["LICENSE", "docs", "examples"]) {
        copy(&workspace().join(name), &documents.join(name))?;
    }
    licences::write_notices(&documents.join("notices"))
}

/// Copies a file or a folder.
fn copy(from: &Path, to: &Path) -> Result {
    if !from.is_dir() {
        return write(to, fs::read(from).map_err(about(from))?);
    }
    list(from)?
        .iter()
        .try_for_each(|path| copy(path, &to.join(path.file_name().unwrap_or_default())))
}

/// The date of every packed file, in seconds, chosen so that packing again gives the same bytes.
fn time() -> String {
    let now = || UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().to_string();
    env::var("SOURCE_DATE_EPOCH").ok().or_else(|| last_commit("%ct")).unwrap_or_else(now)
}

/// A fact about the checkout's last commit, if it has a history.
fn last_commit(format: &str) -> Option<String> {
    let mut git = Command::new("git");
    output(git.current_dir(workspace()).args(["log", "-1", &format!("--format={format}")])).ok()
}
