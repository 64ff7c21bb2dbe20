//! The runtime for another target, in the folder where the compiler looks for it.

mod cases;
mod rust;
mod wine;
mod zig;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use erlcast_recipe::libcrypto::{self, Tools};
use erlcast_recipe::{self as recipe, Runtime};
use erlcast_stamp as stamp;
use erlcast_target::{Manifest, OLDEST_MACOS, System, Target};

pub(crate) use self::cases::test;
use self::zig::Zig;
use crate::dist::licences;
use crate::setup;
use crate::shell::{Result, about, list, run, target_folder, workspace, write};

/// What to build, and how well.
struct Plan {
    targets: Vec<Target>,
    /// Whether to build a slower runtime in less time.
    is_quick: bool,
    has_crypto: bool,
}

pub(crate) fn install(arguments: &[OsString]) -> Result {
    let plan = Plan::parse(arguments)?;
    plan.targets.iter().try_for_each(|&target| plan.install(target))
}

/// The folders of the installed runtimes that fit these sources.
pub(crate) fn current() -> Result<Vec<PathBuf>> {
    let (home, sources) = (home()?, sources());
    let mut found = Vec::new();
    for target in cross_targets() {
        let folder = home.join(target.triple());
        let Ok(text) = fs::read_to_string(folder.join(Manifest::FILE)) else { continue };
        if Manifest::parse(&text).is_some_and(|manifest| manifest.sources == sources) {
            found.push(folder);
        } else {
            eprintln!("note: the runtime for {target} is of other sources, and is left out");
        }
    }
    Ok(found)
}

/// The compiler has the runtime for its own machine inside it.
fn cross_targets() -> impl Iterator<Item = Target> {
    Target::ALL.into_iter().filter(|&target| target.has_runtime() && Some(target) != Target::host())
}

/// Apart from the host's, since another installation of Rust may build there.
fn work_folder() -> Result<PathBuf> {
    Ok(target_folder()?.join("cross"))
}

fn home() -> Result<PathBuf> {
    match std::env::var_os("ERLCAST_RUNTIMES").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).map_err(|error| error.to_string()),
        None => Ok(setup::own_folder("runtimes").ok_or("there is no home: set ERLCAST_RUNTIMES")?),
    }
}

/// The hash that the driver's build script gives the compiler.
fn sources() -> String {
    let hash = stamp::code(&workspace().join("crates"), &recipe::SHARED_WITH_COMPILER, |_| true);
    format!("{hash:016x}")
}

impl Plan {
    fn parse(arguments: &[OsString]) -> Result<Plan> {
        let mut plan = Plan { targets: Vec::new(), is_quick: false, has_crypto: true };
        for argument in arguments {
            match &*argument.to_string_lossy() {
                "--quick" => plan.is_quick = true,
                "--no-crypto" => plan.has_crypto = false,
                "all" => plan.targets.extend(cross_targets()),
                triple => {
                    plan.targets.push(triple.parse().map_err(|why| format!("{triple}: {why}"))?)
                }
            }
        }
        if let Some(target) = plan.targets.iter().find(|target| !target.has_runtime()) {
            let other = Target::X86_64WindowsGnu;
            return Err(format!("the runtime cannot be built for {target}, but can for {other}"));
        }
        if !plan.has_crypto && plan.targets.contains(&Target::X86_64WindowsGnu) {
            return Err("no program for Windows links without OpenSSL: drop `--no-crypto`".into());
        }
        if plan.targets.is_empty() {
            let names: Vec<_> = cross_targets().map(Target::triple).collect();
            return Err(format!("name `all`, or some of {}", names.join(", ")));
        }
        Ok(plan)
    }

    fn install(&self, target: Target) -> Result {
        if Some(target) == Target::host() {
            eprintln!("The compiler has the runtime for {target} inside it");
            return Ok(());
        }
        setup::llvm()?;
        let llvm = setup::llvm_programs().ok_or("`llvm-config` does not name its folder")?;
        let work = work_folder()?;
        let zig = Zig::for_target(target, &work)?;
        let sources = sources();

        let home = home()?;
        let staged = home.join(format!("{target}.staged"));
        // An interrupted run may have left it.
        _ = fs::remove_dir_all(&staged);
        let (mut start, libraries) = zig.copy_c_library(target, &staged)?;
        let notices = zig.notices(target)? + &licences::further_notices(target.rust_triple())?;
        write(&staged.join("notices.txt"), notices)?;
        if target.system() == System::Musl {
            let source = workspace().join("crates/runtime/src/sys/musl/faster.c");
            // Or the compiler would turn the loop in `memcpy` into a call of `memcpy`.
            run(zig
                .cc()
                .args(["-O2", "-fno-builtin", "-c", "-o"])
                .args([staged.join("faster.o"), source]))?;
            start.push("faster.o".into());
        }

        let built = self.build_runtime(target, &zig, &llvm, &work)?;
        let library = staged.join("runtime.a");
        if !target.is_linux() {
            // In COFF and Mach-O, a linker needs the inner names.
            fs::copy(&built, &library).map_err(about(&built))?;
        } else if !recipe::strip(llvm.join("llvm-objcopy"), &built, &library) {
            return Err(format!("`llvm-objcopy` cannot strip `{}`", built.display()));
        }
        if self.has_crypto {
            let library = build_libcrypto(target, &zig, &llvm, &work)?;
            fs::copy(&library, staged.join("libcrypto.a")).map_err(about(&library))?;
        }

        let read = |path: &PathBuf| fs::read(path).map_err(about(path));
        let files = list(&staged)?.iter().map(read).collect::<Result<Vec<_>>>()?;
        let contents = format!("{:016x}", stamp::hash(files));
        let manifest = Manifest { sources, contents, start, libraries };
        write(&staged.join(Manifest::FILE), manifest.to_string())?;

        let folder = home.join(target.triple());
        _ = fs::remove_dir_all(&folder);
        fs::rename(&staged, &folder).map_err(about(&folder))?;
        println!("{}", folder.display());
        Ok(())
    }

    fn build_runtime(
        &self,
        target: Target,
        zig: &Zig,
        llvm: &Path,
        work: &Path,
    ) -> Result<PathBuf> {
        let profile = if self.is_quick { "runtime-quick" } else { "runtime" };
        let triple = target.rust_triple();
        let runtime = Runtime { workspace: workspace(), triple, profile, target_dir: work };
        let mut cargo = rust::cargo_for(target)?;
        let suffix = triple.replace('-', "_");
        cargo.env(format!("CC_{suffix}"), zig.script());
        cargo.env(format!("AR_{suffix}"), llvm.join("llvm-ar"));
        cargo.env("MACOSX_DEPLOYMENT_TARGET", OLDEST_MACOS);
        run(runtime.prepare(&mut cargo))?;
        Ok(runtime.library())
    }
}

fn build_libcrypto(target: Target, zig: &Zig, llvm: &Path, work: &Path) -> Result<PathBuf> {
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let tools = Tools {
        cc: zig.script().into(),
        cflags: "-O2 -fPIC -ffunction-sections -fdata-sections -w".into(),
        ar: llvm.join("llvm-ar").into(),
        ranlib: llvm.join("llvm-ranlib").into(),
        objcopy: llvm.join("llvm-objcopy").into(),
        make_flags: format!("-j{jobs}").into(),
    };
    libcrypto::library(target, &tools, work)
}
