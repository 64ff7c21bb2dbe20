//! A folder's `rebar.config`, or what its erlang.mk `Makefile` says in the same terms.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::application::Role;
use crate::makefile::Makefile;
use crate::reader::Reader;
use crate::{Error, tools};

/// What the applications of an umbrella project take from its own configuration.
const INHERITED: [&str; 8] = [
    "erl_opts",
    "eunit_compile_opts",
    "ct_compile_opts",
    "erlc_compiler",
    "src_dirs",
    "extra_src_dirs",
    "xrl_opts",
    "yrl_opts",
];

/// The settings that are lists, and that would seem empty if they were anything else.
const LISTS: [&str; 9] = [
    "ct_opts",
    "deps",
    "erl_opts",
    "eunit_opts",
    "eunit_tests",
    "extra_src_dirs",
    "overrides",
    "profiles",
    "src_dirs",
];

/// Settings in order. Of those with one key, lists add up, and otherwise the last counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    entries: Vec<(Atom, Term)>,
    /// The file that most of them come from.
    pub(crate) file: PathBuf,
    /// The folder's `Makefile`, if that is erlang.mk's.
    pub(crate) makefile: Option<Makefile>,
}

impl Config {
    /// The configuration in the file `name` of `folder`, before any profile.
    pub(crate) fn read(
        reader: &Reader,
        folder: &Path,
        name: &str,
        role: Role,
    ) -> Result<Config, Error> {
        let mut config = Config { file: folder.join(name), ..Config::default() };
        let mut terms = reader.consult(&config.file)?;
        let script = folder.join(format!("{name}.script"));
        if reader.bytes(&script).is_some() {
            let value = tools::evaluate(reader, &script, Term::list(terms.unwrap_or_default()))?;
            let not_list = || Error::Input(format!("`{}` gives no list", script.display()));
            terms = Some(value.as_list().ok_or_else(not_list)?.to_vec());
        }

        config.makefile = Makefile::read(reader, folder, role);
        match (terms, config.makefile.clone()) {
            (Some(terms), _) => config.add(&terms)?,
            (None, Some(makefile)) => {
                config.file = makefile.path.clone();
                config.add(&makefile.settings(reader, role))?;
            }
            (None, None) => {}
        }
        // erlang.mk writes a `rebar.config` for its users, and leaves the tests' options out of it.
        if let (Role::Tested, Some(makefile)) = (role, config.makefile.clone()) {
            config.add(&makefile.test_settings(reader, config.is_for_make()))?;
        }
        Ok(config)
    }

    /// Whether the settings are a `Makefile`'s.
    pub(crate) fn is_for_make(&self) -> bool {
        self.makefile.as_ref().is_some_and(|makefile| makefile.path == self.file)
    }

    /// Adds the settings of rebar3's default profile, and then those of `profiles`.
    pub(crate) fn apply_profiles(&mut self, profiles: &[Atom]) -> Result<(), Error> {
        let tables = self.entries.iter().filter(|(key, _)| key == "profiles");
        let tables: Vec<_> = tables.map(|(_, table)| table.clone()).collect();
        for name in ["default"].into_iter().chain(profiles.iter().map(Atom::as_str)) {
            for settings in tables.iter().filter_map(|table| table.property(name)) {
                self.add(settings.as_list().unwrap_or(std::slice::from_ref(settings)))?;
            }
        }
        Ok(())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Term> {
        self.entries.iter().rev().find(|(it, _)| it == key).map(|(_, value)| value)
    }

    pub(crate) fn list<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Term> {
        let values = self.entries.iter().filter(move |(it, _)| it == key);
        values.flat_map(|(_, value)| value.as_list().unwrap_or_default())
    }

    /// The names in a list whose entries are names, or tuples that start with one.
    pub(crate) fn names<'a>(&'a self, key: &'a str) -> impl Iterator<Item = Atom> {
        self.list(key).filter_map(|entry| name(head(entry)))
    }

    /// Puts what applications inherit of an umbrella's configuration, and of its profiles, before
    /// this one's own.
    pub(crate) fn inherit(&mut self, umbrella: &Config) {
        let is_inherited = |key: &Atom| INHERITED.contains(&key.as_str());
        let narrowed = |(name, settings): (Atom, Term)| {
            let kept =
                pairs(settings.as_list().unwrap_or_default()).filter(|it| is_inherited(&it.0));
            pair(&name, Term::list(kept.map(|(key, value)| pair(&key, value))))
        };
        let profiles: Vec<_> = umbrella.list("profiles").cloned().collect();
        let profiles = ("profiles".into(), Term::list(pairs(&profiles).map(narrowed)));
        let inherited = umbrella.entries.iter().filter(|(key, _)| is_inherited(key)).cloned();
        self.entries.splice(..0, inherited.chain([profiles]));
    }

    /// Applies the `overrides` that are for all applications, and then those for `application`.
    pub(crate) fn apply_overrides(&mut self, overrides: &[Term], application: &str) {
        for is_named in [false, true] {
            for action in ["override", "add", "del"] {
                for entry in overrides.iter().filter(|entry| head(entry).is_atom(action)) {
                    let settings = match entry.as_tuple() {
                        Some([_, settings]) if !is_named => settings,
                        Some([_, name, settings]) if is_named && name.is_atom(application) => {
                            settings
                        }
                        _ => continue,
                    };
                    for (key, value) in pairs(settings.as_list().unwrap_or_default()) {
                        self.change(action, key, value);
                    }
                }
            }
        }
    }

    fn change(&mut self, action: &str, key: Atom, mut value: Term) {
        if action == "del" {
            let unwanted = value.as_list().unwrap_or_default();
            let is_wanted = |it: &&Term| !unwanted.contains(it) && !unwanted.contains(head(it));
            value = Term::list(self.list(&key).filter(is_wanted).cloned());
        }
        if action != "add" {
            self.entries.retain(|(it, _)| *it != key);
        }
        self.entries.push((key, value));
    }

    /// Adds the settings of a file or of a profile.
    fn add(&mut self, terms: &[Term]) -> Result<(), Error> {
        let file = self.file.display();
        // rebar3 takes a longer tuple for a plugin's business, and refuses anything else.
        if let Some(odd) = terms.iter().find(|term| term.as_tuple().is_none()) {
            return Err(Error::Input(format!("{file}: expected `{{Key, Value}}`, found `{odd}`")));
        }
        let mut added: Vec<(Atom, Term)> = Vec::new();
        for (key, value) in pairs(terms) {
            if LISTS.contains(&key.as_str()) && value.as_list().is_none() {
                return Err(Error::Input(format!("{file}: `{key}` must be a list, not `{value}`")));
            }
            // Of two with one key rebar3 takes the last, but for `deps` the first.
            match added.iter_mut().find(|(earlier, _)| *earlier == key) {
                Some(_) if key == "deps" => {}
                Some((_, earlier)) => *earlier = value,
                None => added.push((key, value)),
            }
        }
        self.entries.extend(added);
        Ok(())
    }
}

/// The first element of a tuple, and any other term itself.
pub(crate) fn head(term: &Term) -> &Term {
    term.as_tuple().and_then(<[Term]>::first).unwrap_or(term)
}

/// An atom, a string or a binary as a name.
pub(crate) fn name(term: &Term) -> Option<Atom> {
    term.as_atom().cloned().or_else(|| term.to_text().map(Atom::from))
}

pub(crate) fn pair(key: &str, value: Term) -> Term {
    Term::tuple([Term::atom(key), value])
}

fn pairs(terms: &[Term]) -> impl Iterator<Item = (Atom, Term)> {
    terms.iter().filter_map(|term| match term.as_tuple()? {
        [Term::Atom(key), value] => Some((key.clone(), value.clone())),
        _ => None,
    })
}
