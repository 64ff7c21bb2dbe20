//! Zig as the C compiler for every target.
//!
//! It is one download, needs no root, and has musl, the interface of each version of glibc, and an
//! unwinder. The files that it would link go into the runtime's folder, so that a link needs only lld.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use erlcast_target::{OLDEST_GLIBC, OLDEST_MACOS, Processor, System, Target};

use crate::setup::own_folder;
use crate::shell::{Result, about, quoted, run, write, write_script};

/// Later versions replace parts of musl with code of their own.
const VERSION: &str = "0.14.1";

/// What mimalloc and OpenSSL call, besides the libraries that any program gets.
const WINDOWS_LIBRARIES: &[&str] =
    &["-lbcrypt", "-lcrypt32", "-lpsapi", "-lws2_32", "-luserenv", "-liphlpapi", "-lwinmm"];

/// mimalloc and OpenSSL call one function of macOS's library whose headers Zig 0.14 lacks.
const MACOS_HEADERS: [(&str, &str); 2] = [
    ("CommonCrypto/CommonCryptoError.h", "#pragma once\nenum { kCCSuccess = 0 };\n"),
    (
        "CommonCrypto/CommonRandom.h",
        "#include <stddef.h>\nint CCRandomGenerateBytes(void *room, size_t size);\n",
    ),
];

/// The C compiler for one target.
pub(super) struct Zig {
    /// Where Zig is installed.
    home: PathBuf,
    /// It has the script `cc`, and scratch files.
    folder: PathBuf,
}

impl Zig {
    /// Installs Zig if need be, and writes the target's script below `work`.
    pub(super) fn for_target(target: Target, work: &Path) -> Result<Zig> {
        let zig = Zig { home: install()?, folder: work.join(target.triple()).join("zig") };
        let [processor, model] = target.processor().facts().zig;
        let [major, minor] = OLDEST_GLIBC;
        let system = match (target.system(), target.processor()) {
            (System::MinGw, _) => "windows-gnu".into(),
            (System::MacOs, _) => format!("macos.{OLDEST_MACOS}"),
            (System::Musl, _) => "linux-musl".into(),
            (_, Processor::Armv7) => format!("linux-gnueabihf.{major}.{minor}"),
            _ => format!("linux-gnu.{major}.{minor}"),
        };
        let (home, folder) = (quoted(&zig.home), quoted(&zig.folder));
        let flags = if target.system() == System::MacOs {
            for (name, text) in MACOS_HEADERS {
                write(&zig.folder.join("include").join(name), text)?;
            }
            // The frame pointer stays, since the system's tools find their way up the stack by it.
            format!("-I{folder}/include")
        } else {
            "-fomit-frame-pointer".into()
        };
        let script = format!(
            "#!/bin/sh
# Asked for its version, Zig complains of glibc's in the target.
[ \"$*\" = --version ] && exec {home}/ziglang/zig cc --version
# Zig has its own names for the machine.
for word; do
    shift
    case $word in --target=*|-march=*|-mfpu=*|-mfloat-abi=*|-m32|-m64) ;; *) set -- \"$@\" \"$word\";; esac
done
export ZIG_GLOBAL_CACHE_DIR={home}/cache ZIG_LOCAL_CACHE_DIR={folder}/cache
exec {home}/ziglang/zig cc -target {processor}-{system} -mcpu={model} \\
    -g0 -fno-sanitize=all {flags} \"$@\"
"
        );
        write_script(&zig.script(), &script)?;
        Ok(zig)
    }

    pub(super) fn script(&self) -> PathBuf {
        self.folder.join("cc")
    }

    pub(super) fn cc(&self) -> Command {
        Command::new(self.script())
    }

    /// The terms of the code in the files of [`Zig::copy_c_library`].
    pub(super) fn notices(&self, target: Target) -> Result<String> {
        let mut parts = vec![
            ("Zig's compiler_rt", "LICENSE"),
            ("LLVM's libunwind", "lib/libunwind/LICENSE.TXT"),
        ];
        match target.system() {
            System::Musl => parts.push(("musl", "lib/libc/musl/COPYRIGHT")),
            System::MinGw => parts.push(("MinGW-w64", "lib/libc/mingw/COPYING")),
            System::MacOs => parts.clear(),
            _ => {}
        }
        let mut notices =
            format!("A program that erlcast builds for {target} also contains these.\n");
        for (name, file) in parts {
            let path = self.home.join("ziglang").join(file);
            let terms = fs::read_to_string(&path).map_err(about(&path))?;
            notices += &format!("\n{:=<100}\n{name}\n\n{terms}", "");
        }
        Ok(notices)
    }

    /// Copies to `folder` what Zig links a C program with. Returns the names of the files that come
    /// before the program's object, and of those that come after.
    pub(super) fn copy_c_library(
        &self,
        target: Target,
        folder: &Path,
    ) -> Result<(Vec<String>, Vec<String>)> {
        const PROGRAM: &str = "empty";
        fs::create_dir_all(folder).map_err(about(folder))?;
        if target.system() == System::MacOs {
            // A link needs only this list of what the system's library has.
            const LIST: &str = "libSystem.tbd";
            let list = self.home.join("ziglang/lib/libc/darwin").join(LIST);
            fs::copy(&list, folder.join(LIST)).map_err(about(&list))?;
            return Ok((Vec::new(), vec![LIST.into()]));
        }

        let (linker, extension, flags) = match target.system() {
            System::MinGw => ("lld-link ", "obj", WINDOWS_LIBRARIES),
            _ => ("ld.lld ", "o", &["-no-pie"][..]),
        };
        // Zig shows a link only when it does not have the result.
        let (source, object) = (format!("{PROGRAM}.c"), format!("{PROGRAM}.{extension}"));
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        write(&self.folder.join(&source), format!("char now[] = \"{now}\"; int main() {{}}\n"))?;
        let mut cc = self.cc();
        cc.args(["-v", "-O2", "-s", "-o", PROGRAM, &source, "-lunwind"]).args(flags);
        let ended = cc.current_dir(&self.folder).output().map_err(about(&self.script()))?;
        let said = String::from_utf8_lossy(&ended.stderr);
        let link = said.lines().rfind(|line| line.starts_with(linker));
        let Some(link) = link.filter(|_| ended.status.success()) else {
            return Err(format!("Zig cannot link a C program:\n{said}"));
        };

        let mut names = Vec::new();
        for path in cached_files(link) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if name != object {
                fs::copy(&path, folder.join(&name)).map_err(about(&path))?;
            }
            names.push(name);
        }
        let own = names.iter().position(|name| *name == object);
        let own = own.ok_or_else(|| format!("Zig's link is not understood: {link}"))?;
        Ok((names[..own].to_vec(), names[own + 1..].to_vec()))
    }
}

/// The inputs on a linker's command line. Zig prints them without quotes, but each is
/// `.../cache/o/HASH/NAME`, so the spaces in a path can be told from those between words.
fn cached_files(link: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for after_slash in link.split(" /").skip(1) {
        let Some((cache, rest)) = after_slash.split_once("/cache/o/") else { continue };
        let rest = rest.split(' ').next().unwrap_or_default();
        files.push(format!("/{cache}/cache/o/{rest}").into());
    }
    files
}

/// Returns the folder that has `ziglang/zig`.
fn install() -> Result<PathBuf> {
    let home = own_folder(&format!("zig-{VERSION}")).ok_or("there is no home folder")?;
    if home.join("ziglang/zig").is_file() {
        return Ok(home);
    }
    eprintln!("Installing Zig {VERSION} from PyPI into {}", home.display());
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "--target"]).arg(&home);
    run(pip.arg(format!("ziglang=={VERSION}"))).map_err(|why| {
        let folder = home.join("ziglang");
        format!("{why}\nInstall pip, or unpack Zig {VERSION} as `{}`.", folder.display())
    })?;
    Ok(home)
}
