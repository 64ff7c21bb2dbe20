//! A service: the applications that it starts, its version and its configuration, as relx has them.

mod applications;
mod configuration;
mod relx;

use std::path::Path;

use erlcast_term::{Atom, Term};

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
    let library = applications::Library { reader, layout, sources };
    let (name, version, applications) = match whole {
        Some(release) => {
            release.refuse_extras(reader, layout);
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
    let own_config = || configured?.file(reader, layout, "sys_config", "config/sys.config");
    if let Some(file) = wish.config.map(configuration::File::named).or_else(own_config) {
        configuration.add_sys_config(reader, &file)?;
    }
    if let Some(file) =
        configured.and_then(|it| it.file(reader, layout, "vm_args", "config/vm.args"))
    {
        configuration.add_vm_args(reader, &file)?;
    }
    let names = configuration.names();
    let files = configuration.files;
    let launch = Launch { kind: Kind::Service, name, version, files, arguments: String::new() };
    Ok(Service { applications, names, launch })
}
