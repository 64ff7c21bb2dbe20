//! A service: the applications that it starts, its version and its configuration, as relx has them.

mod applications;
mod assembly;
mod configuration;
mod relx;

use std::path::Path;

use erlcast_term::{Atom, Term};

use self::assembly::Assembly;
pub(crate) use self::configuration::Configuration;
use self::relx::Release;
use crate::launch::{Kind, Launch};
use crate::layout::Layout;
use crate::reader::Reader;
use crate::{Error, Sources};

/// What the user has asked for. With no release and no application, it is the project's only release.
#[derive(Clone, Copy)]
pub(crate) struct Wish<'a> {
    pub(crate) release: Option<&'a Atom>,
    pub(crate) applications: &'a [Atom],
    /// A `sys.config` in the place of the release's.
    pub(crate) config: Option<&'a Path>,
}

pub(crate) struct Service {
    /// `{Name, StartType, Changes}` for each application, in the order of their starts.
    pub(crate) applications: Term,
    /// The atoms and funs in the configuration, which may name code.
    pub(crate) names: Term,
    pub(crate) launch: Launch,
}

/// Whether the project describes a release.
pub(crate) fn exists(reader: &Reader, layout: &Layout) -> Result<bool, Error> {
    Ok(!relx::releases(reader, layout)?.is_empty())
}

pub(crate) fn service(
    reader: &Reader,
    layout: &Layout,
    sources: Sources,
    wish: Wish,
) -> Result<Service, Error> {
    if let Some(name) = wish.applications.iter().find(|name| !layout.has(reader, sources, name)) {
        return Err(Error::Input(format!(
            "there is no application `{name}`: no input has `{name}.app.src` or `{name}.app`"
        )));
    }
    let releases = relx::releases(reader, layout)?;
    // `--app NAME` means the release of that name, if that starts the application.
    let namesake = |name: &&Atom| releases.iter().any(|it| it.name == **name && it.lists(name));
    let whole = match wish.applications {
        [] => Some(relx::choose(reader, layout, &releases, wish.release)?),
        [only] if namesake(&only) => Some(relx::choose(reader, layout, &releases, Some(only))?),
        _ => None,
    };
    let assembly = whole.and_then(|it| Assembly::find(layout.assembled.as_ref()?, &it.name));
    let library = applications::Library { reader, layout, sources };
    let (name, version, applications) = match whole {
        Some(release) => {
            release.refuse_extras(reader, layout, assembly.is_some());
            (release.name.clone(), release.version(reader, layout), library.of_release(release)?)
        }
        None => {
            let first = &wish.applications[0];
            (first.clone(), library.version(first), library.of_applications(wish.applications)?)
        }
    };

    // Applications that are built without the rest of their release still need its configuration.
    let configured: Option<&Release> = whole.or_else(|| releases.iter().find(|it| it.lists(&name)));
    let mut configuration = Configuration::default();
    configuration.root = assembly.as_ref().map(|assembly| assembly.root.clone());
    let file = |key, name: &str| {
        let written = configured?.file(reader, layout, key, &format!("config/{name}"));
        // relx makes up a `vm.args` where there is none, with a name and a cookie that anyone can guess.
        let is_wanted = written.is_some() || name != "vm.args" || configured?.overlay_names(name);
        assembly.as_ref().filter(|_| is_wanted).and_then(|assembly| assembly.file(name)).or(written)
    };
    let given = wish.config.map(configuration::File::named);
    if let Some(file) = given.or_else(|| file("sys_config", "sys.config")) {
        configuration.add_sys_config(reader, &file)?;
    }
    if let Some(file) = file("vm_args", "vm.args") {
        configuration.add_vm_args(reader, &file)?;
    }
    let names = configuration.names();
    let mut files = configuration.files;
    if let Some(assembly) = &assembly {
        files.extend(assembly.additions(reader, &layout.applications)?);
    }
    let launch = Launch { kind: Kind::Service, name, version, files, arguments: String::new() };
    Ok(Service { applications, names, launch })
}
