//! Wine, with a Windows of its own, for the programs of the tests.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::zig::Zig;
use crate::setup;
use crate::shell::{Result, output, quoted, run, which, write, write_script};

/// Rust's library gets random bytes from a DLL that Wine 8 lacks.
const RANDOM_DLL: &str = "bcryptprimitives.dll";
const RANDOM_SOURCE: &str = "\
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE room, SIZE_T size) {
    return SystemFunction036(room, size);
}
";

/// A script in `folder` that runs the program which it is given. Installs what that needs.
pub(super) fn script(zig: &Zig, folder: &Path) -> Result<PathBuf> {
    if which("wine").is_none() {
        setup::debian_packages("wine wine64")?;
    }
    let (script, prefix) = (folder.join("run"), folder.join("prefix"));
    // Without the overrides, it offers to download .NET and a browser, and adds to the user's menus.
    let text = format!(
        "#!/bin/sh
export WINEPREFIX={} WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=
unset DISPLAY WAYLAND_DISPLAY
exec wine \"$@\"
",
        quoted(&prefix)
    );
    write_script(&script, &text)?;

    let system = prefix.join("drive_c/windows/system32");
    if !system.join(RANDOM_DLL).exists() {
        // This also makes the prefix. Rust's library needs Windows 10, and Wine 8 starts as 7.
        output(Command::new(&script).args(["winecfg", "-v", "win10"]))?;
    }
    if !system.join(RANDOM_DLL).exists() {
        let source = folder.join("random.c");
        write(&source, RANDOM_SOURCE)?;
        run(zig.cc().args(["-O2", "-s", "-shared", "-o"]).args([system.join(RANDOM_DLL), source]))?;
    }
    Ok(script)
}
