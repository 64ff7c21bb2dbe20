//! The modules that the program was built with.

use std::sync::{Arc, LazyLock, OnceLock};

use erlcast_abi::archive::Kind;
use rustc_hash::FxHashMap;

use super::{Image, Provenance};
use crate::heap::atom::Atom;
use crate::heap::statics;
use crate::sys::exit;
use crate::vm::program;

struct Carried {
    beam: &'static [u8],
    provenance: Provenance,
    image: OnceLock<Arc<dyn Image>>,
}

static CARRIED: LazyLock<FxHashMap<&str, Carried>> = LazyLock::new(|| {
    let mut modules = FxHashMap::default();
    for entry in program::archives().flat_map(|archive| archive.entries()) {
        let provenance = match entry.kind {
            Kind::Module => Provenance::Carried,
            Kind::OtpModule => Provenance::CarriedFromOtp,
            Kind::File | Kind::Folder | Kind::Priv => continue,
        };
        let file = entry.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if let Some(name) = str::from_utf8(file).ok().and_then(|file| file.strip_suffix(".beam")) {
            modules.insert(name, Carried { beam: entry.bytes, provenance, image: OnceLock::new() });
        }
    }
    modules
});

pub(super) fn exists(name: Atom) -> bool {
    statics::module(name).is_some() || CARRIED.contains_key(name.name())
}

/// Their names, some of them twice.
pub(super) fn names() -> impl Iterator<Item = Atom> {
    let native = statics::modules().iter().map(|module| module.name);
    native.chain(CARRIED.keys().map(|name| Atom::known(name)))
}

/// Where the carried bytecode of a module comes from, if there is any.
pub(super) fn provenance(name: Atom) -> Option<Provenance> {
    CARRIED.get(name.name()).map(|carried| carried.provenance)
}

pub(super) fn has_been_read(name: Atom) -> bool {
    CARRIED.get(name.name()).is_some_and(|carried| carried.image.get().is_some())
}

/// The bytecode that the program carries for a module, which is read on first use.
pub(super) fn image(name: Atom) -> Option<&'static dyn Image> {
    shared_image(name).map(|image| &**image)
}

pub(super) fn shared_image(name: Atom) -> Option<&'static Arc<dyn Image>> {
    let (loader, carried) = (program::loader()?, CARRIED.get(name.name())?);
    let image = carried.image.get_or_init(|| {
        (loader.prepare)(carried.beam, carried.provenance).unwrap_or_else(|why| {
            exit::with_fault(&format!("the code of `{name:?}` cannot be loaded: {why}"))
        })
    });
    Some(image)
}
