//! The dependencies that a project has on disk already, for when rebar3 is not asked.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use erlcast_term::Atom;

use super::{Plain, options};
use crate::build_tool::Purpose;
use crate::config::{self, Config};
use crate::description::{Description, Member, Need};
use crate::reader::{Reader, extension, folder_name, stem};
use crate::{Error, application};

impl Plain<'_> {
    /// Adds the dependencies that are there already.
    pub(super) fn add_dependencies(
        &mut self,
        reader: &mut Reader,
        description: &mut Description,
    ) -> Result<(), Error> {
        let stores = self.stores(reader);
        let mut known: Vec<_> = self.own.iter().map(Member::name).collect();
        let mut pending: VecDeque<_> = self.own.iter().flat_map(wanted_by).collect();
        let by = folder_name(self.query.folder);
        pending.extend(self.config.names("deps").map(|name| (Need { name, by: by.clone() }, true)));
        // Often only the profile that makes the escript depends on these.
        let included = self.config.names("escript_incl_apps");
        pending.extend(included.map(|name| (Need { name, by: by.clone() }, false)));

        while let Some((need, is_required)) = pending.pop_front() {
            if known.contains(&need.name) {
                continue;
            }
            let mut present = stores.iter().flat_map(|store| reader.list(store).folders);
            let Some(folder) = present.find(|folder| folder_name(folder) == need.name) else {
                description.missing.extend(is_required.then_some(need));
                continue;
            };
            let member =
                self.dependency(reader, &folder, &need.name, folder.parent() == Some(&stores[0]))?;
            pending.extend(wanted_by(&member));
            known.push(need.name);
            description.dependencies.push(member);
        }
        self.find_clashes(reader, &description.dependencies);
        Ok(())
    }

    fn dependency(
        &mut self,
        reader: &mut Reader,
        folder: &Path,
        name: &Atom,
        is_checkout: bool,
    ) -> Result<Member, Error> {
        let mut config = Config::read(reader, &folder.join("rebar.config"))?;
        config.apply_profiles(&["prod".into()])?;
        // A checkout is whatever the user has made it, and so is what no build tool has fetched.
        let is_fetched = !is_checkout && !folder.starts_with(self.query.folder.join("deps"));
        if is_fetched {
            let file = self.config.file.clone();
            self.obstruct(
                "deps",
                &file,
                "seeing that the fetched `deps` are the right ones".into(),
            );
        }
        let ebin = folder.join("ebin");
        let has_beams = reader.list(&ebin).files.iter().any(|file| extension(file) == "beam");
        if has_beams && !is_checkout && self.query.purpose != Purpose::Editor {
            let properties = application::built_resource(reader, &ebin)?.map(|(_, list)| list);
            let (name, folder, ebin) = (Some(name.clone()), folder.to_owned(), Some(ebin));
            return Ok(Member {
                name,
                folder,
                ebin,
                properties,
                settings: config,
                ..Member::default()
            });
        }
        self.inspect(reader, &config);
        let mut options = options(reader, &config, false, self.query)?;
        options.retain(|option| !option.is_atom("warnings_as_errors"));
        let member = self.member(reader, folder, config)?;
        Ok(Member { name: Some(name.clone()), options, ebin: Some(ebin), ..member })
    }

    /// Where dependencies are looked for, in order, starting with the checkouts.
    fn stores(&self, reader: &Reader) -> Vec<PathBuf> {
        let setting =
            |key, usual: &str| self.config.get(key).and_then(config::name).unwrap_or(usual.into());
        let base = reader
            .host
            .variable("REBAR_BASE_DIR")
            .map_or(setting("base_dir", "_build"), Atom::from);
        let of_profile =
            |profile: &str| Path::new(&base).join(profile).join(setting("deps_dir", "lib"));
        let mut stores = vec![PathBuf::from(setting("checkouts_dir", "_checkouts").as_str())];
        if !self.profiles.is_empty() {
            stores.push(of_profile(&self.profiles.join("+")));
        }
        stores.extend([of_profile("default"), of_profile("prod"), "deps".into()]);
        stores.iter().map(|store| self.query.folder.join(store)).collect()
    }

    /// Notes a module that two dependencies have, since the order of the code path would decide.
    fn find_clashes(&mut self, reader: &mut Reader, dependencies: &[Member]) {
        let mut seen = BTreeMap::new();
        for (index, member) in dependencies.iter().enumerate() {
            let folders = application::folders(reader, &member.sources);
            for path in application::files(reader, &folders, "erl") {
                if *seen.entry(stem(&path)).or_insert(index) != index {
                    let what = format!("choosing between two modules `{}`", stem(&path));
                    self.obstruct("duplicate_modules", &path, what);
                }
            }
        }
    }
}

/// What `member` depends on, each with whether it must be there.
fn wanted_by(member: &Member) -> Vec<(Need, bool)> {
    let (required, optional) = application::needs(member.properties.as_ref());
    let all = required.into_iter().chain(member.settings.names("deps")).chain(optional.clone());
    all.map(|name| (!optional.contains(&name), name))
        .map(|(is_required, name)| (Need { name, by: member.name() }, is_required))
        .collect()
}
