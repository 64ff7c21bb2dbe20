//! A static library for a host program to link.
//!
//! It is one object in which only the header's functions are global. So the host's names cannot
//! clash with the runtime's, nor a Rust host's standard library with the copy in here.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use erlcast_term::Mfa;

use super::link::{Linker, run};
use super::recent::Object;
use crate::Error;

/// The C header for a library.
pub const HEADER: &str = include_str!("../../include/erlcast.h");

/// What a library runs in the place of the user's `main`.
pub(super) static MAIN: LazyLock<Mfa> = LazyLock::new(|| Mfa::new("erlcast_host", "main", 1));

/// Links `objects` with the runtime, using the empty folder `scratch`.
pub(super) fn link(linker: &Linker, objects: &[Object], scratch: &Path) -> Result<Vec<u8>, Error> {
    let global = || linker.exported.iter().cloned().chain(functions().map(String::from));
    let mut arguments = linker.write_inputs(objects, scratch)?;
    arguments.extend(["--gc-sections", "--force-group-allocation"].map(String::from));
    arguments.extend(global().map(|name| format!("--undefined={name}")));
    run(linker.toolchain.partial(&arguments).args(["-o", "erlcast.o"]), scratch)?;

    let mut objcopy = linker.toolchain.utility("objcopy");
    objcopy.args(global().map(|name| format!("--keep-global-symbol={name}")));
    // A partial link keeps the undefined symbols of the code that it drops.
    objcopy.args(linker.keeps_debug_info.then_some("--keep-section=.debug_*"));
    run(objcopy.args(["--strip-unneeded", "erlcast.o"]), scratch)?;
    run(linker.toolchain.utility("ar").args(["rcsD", "library.a", "erlcast.o"]), scratch)?;
    let library = scratch.join("library.a");
    fs::read(&library).map_err(Error::io("read", &library))
}

/// The functions that the header declares.
fn functions() -> impl Iterator<Item = &'static str> {
    let words = HEADER.split([' ', '*', '\n']).filter_map(|word| Some(word.split_once('(')?.0));
    words.filter(|name| name.starts_with("erlcast_"))
}
