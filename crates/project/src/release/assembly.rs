//! What overlays and hooks have added to a release that relx has assembled.
//!
//! Only relx can render an overlay, so the project's tool builds the whole release in a folder of
//! erlcast's. Of that, a service carries the configuration, and all that relx did not put there by
//! itself.

use std::path::{Path, PathBuf};

use erlcast_abi::launch::OVERLAY_FOLDER;

use super::configuration::File;
use crate::launch::{CarriedFile, Stamp};
use crate::reader::{Reader, extension};
use crate::system::entries;
use crate::{Application, Error};

/// What relx writes into `bin`, besides the scripts that are named after the release.
const OWN_PROGRAMS: [&str; 5] =
    ["install_upgrade.escript", "no_dot_erlang.boot", "nodetool", "psutil.ps1", "start_clean.boot"];

/// What it writes in and below `releases`, besides boot scripts.
const OWN_RECORDS: [&str; 6] =
    ["RELEASES", "start_erl.data", "sys.config", "sys.config.src", "vm.args", "vm.args.src"];

pub(super) struct Assembly<'a> {
    name: &'a str,
    pub(super) root: PathBuf,
    /// The version that relx has worked out.
    version: String,
}

impl<'a> Assembly<'a> {
    /// The release `name`, if the tool has assembled that in `output`.
    pub(super) fn find(output: &Path, name: &'a str) -> Option<Assembly<'a>> {
        let root = output.join(name);
        let releases = root.join("releases");
        let is_version = |it: &String| releases.join(it).join(format!("{name}.rel")).is_file();
        let version = entries(&releases).into_iter().find(is_version)?;
        Some(Assembly { name, root, version })
    }

    /// The `sys.config` or the `vm.args` that the release's script would take.
    pub(super) fn file(&self, name: &str) -> Option<File> {
        let folder = self.root.join("releases").join(&self.version);
        let paths = [format!("{name}.src"), name.into()].map(|name| folder.join(name));
        paths.iter().find(|path| path.is_file()).map(|path| File::named(path))
    }

    /// The additions to the release's root, and to the `priv` folders of `applications`.
    pub(super) fn additions(
        &self,
        reader: &Reader,
        applications: &[Application],
    ) -> Result<Vec<CarriedFile>, Error> {
        let mut files = Vec::new();
        for relative in leaves(&self.root, Path::new(""), &|path| self.is_relxs(path)) {
            let path = Path::new(OVERLAY_FOLDER).join(&relative);
            files.push(carry(reader, &self.root.join(relative), path)?);
        }

        let library = self.root.join("lib");
        for name in entries(&library) {
            let is_copy = |it: &&Application| name.starts_with(&format!("{}-", it.name));
            let Some(application) = applications.iter().find(is_copy) else { continue };
            let copy = library.join(&name);
            for relative in leaves(&copy, Path::new("priv"), &|_| false) {
                let original = application.folder.join(&relative);
                let file = carry(reader, &copy.join(&relative), relative)?;
                let is_same = match file.is_folder {
                    true => original.is_dir(),
                    false => reader.bytes(&original).is_some_and(|bytes| bytes == file.bytes),
                };
                if !is_same {
                    files.push(CarriedFile { application: Some(application.name.clone()), ..file });
                }
            }
        }
        Ok(files)
    }

    /// Whether relx writes what is at this path from the root, with no overlay.
    fn is_relxs(&self, path: &Path) -> bool {
        let parts: Vec<_> = path.iter().filter_map(|part| part.to_str()).collect();
        match parts[..] {
            [name] => name.starts_with("erts-"),
            ["lib", _] => self.root.join(path).join("ebin").is_dir(),
            ["bin", "hooks", "builtin"] => true,
            ["bin", name] => {
                let script = name.trim_end_matches(".cmd").trim_end_matches(".ps1");
                OWN_PROGRAMS.contains(&name)
                    || script == self.name
                    || script == format!("{}-{}", self.name, self.version)
            }
            ["releases", .., name] => {
                OWN_RECORDS.contains(&name) || ["boot", "rel", "script"].contains(&extension(path))
            }
            _ => false,
        }
    }
}

/// The files and the empty folders at and below `relative`, as paths from `root`.
fn leaves(root: &Path, relative: &Path, is_skipped: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let path = root.join(relative);
    // A link that leads nowhere, or round in a circle, does not exist.
    if is_skipped(relative) || !path.exists() {
        return Vec::new();
    }
    let names = entries(&path);
    if names.is_empty() {
        return vec![relative.to_owned()];
    }
    names.iter().flat_map(|name| leaves(root, &relative.join(name), is_skipped)).collect()
}

fn carry(reader: &Reader, source: &Path, path: PathBuf) -> Result<CarriedFile, Error> {
    if source.is_dir() {
        let folder = CarriedFile::new(path, [].into(), Stamp::FOLDER);
        return Ok(CarriedFile { is_folder: true, ..folder });
    }
    let bytes = reader.bytes(source).ok_or_else(|| Error::unreadable(source))?;
    Ok(CarriedFile::new(path, bytes, Stamp::of(source)))
}
