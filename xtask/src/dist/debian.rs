//! The Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{DOCUMENTS, VERSION, last_commit};
use crate::shell::{Result, about, output, run, which, write};

const DESCRIPTION: &str = "\
ahead-of-time compiler for Erlang/OTP 29
 erlcast turns an Erlang project into one native executable, which needs no OTP
 where it runs.
 .
 It compiles OTP's library from an installation of OTP 29, which can come from
 anywhere. \"erlcast doctor\" says whether it finds one, and how to get one.";

const COPYRIGHT: &str = "\
erlcast is copyright its authors, and is under the Apache License, Version 2.0,
which is in /usr/share/common-licenses/Apache-2.0.

It contains other free software, all under permissive licences. The authors and
the terms are in /usr/share/doc/erlcast/notices:

  compiler.txt  what the compiler is built from
  programs.txt  what its runtime is built from, and so each program that it makes

/usr/share/doc/erlcast/docs/reference/licences.md says what that means for your programs.
";

/// Makes a package in `folder` of the files in `prefix`, which it takes away, if this machine has
/// the tools. `work` is a folder of its own.
pub(super) fn package(
    prefix: &Path,
    work: &Path,
    folder: &Path,
    time: &str,
) -> Result<Option<PathBuf>> {
    if which("dpkg-shlibdeps").is_none() {
        return Ok(None);
    }
    let root = work.join("debian/erlcast");
    let usr = root.join("usr");
    let rename = |from: &Path, to: &Path| fs::rename(from, to).map_err(about(from));
    fs::create_dir_all(root.join("DEBIAN")).map_err(about(&root))?;
    rename(prefix, &usr)?;
    // Debian's zsh has `site-functions` only below `/usr/local`.
    rename(&usr.join("share/zsh/site-functions"), &usr.join("share/zsh/vendor-completions"))?;
    write(&usr.join(DOCUMENTS).join("copyright"), COPYRIGHT)?;

    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let size = output(Command::new("du").args(["-sk", "--apparent-size", "."]).current_dir(&usr))?;
    let libraries = libraries(&usr.join("bin/erlcast"), work)?;
    let fields = [
        ("Package", "erlcast"),
        ("Version", VERSION),
        ("Architecture", &architecture),
        ("Maintainer", &maintainer()),
        ("Installed-Size", size.trim_end_matches(['.', '\t'])),
        ("Depends", &format!("{libraries}, gcc | clang, libc6-dev")),
        ("Recommends", "lld-22 | lld | mold"),
        ("Suggests", "erlang (>= 1:29)"),
        ("Section", "devel"),
        ("Priority", "optional"),
        ("Description", DESCRIPTION),
    ];
    let control = fields.map(|(name, value)| format!("{name}: {value}\n")).concat();
    write(&root.join("DEBIAN/control"), control)?;
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&root))?;

    let package = folder.join(format!("erlcast_{VERSION}_{architecture}.deb"));
    let mut pack = Command::new("dpkg-deb");
    pack.env("SOURCE_DATE_EPOCH", time).args(["--root-owner-group", "--build"]);
    output(pack.arg(root).arg(&package)).map(|_| Some(package))
}

/// The packages of the shared libraries that `executable` needs, LLVM's among them.
fn libraries(executable: &Path, work: &Path) -> Result<String> {
    // The tool works only in what looks like a source package.
    write(
        &work.join("debian/control"),
        "Source: erlcast\n\nPackage: erlcast\nArchitecture: any\n",
    )?;
    let said = output(Command::new("dpkg-shlibdeps").current_dir(work).arg("-O").arg(executable))?;
    let packages = said.lines().find_map(|line| line.strip_prefix("shlibs:Depends="));
    packages.map(str::to_owned).ok_or_else(|| format!("`dpkg-shlibdeps` named no packages: {said}"))
}

/// Who makes the package, by Debian's own variables, or else who made the last commit.
fn maintainer() -> String {
    match ["DEBFULLNAME", "DEBEMAIL"].map(env::var) {
        [Ok(name), Ok(address)] => format!("{name} <{address}>"),
        _ => last_commit("%an <%ae>").unwrap_or_else(|| "The authors of erlcast".into()),
    }
}
