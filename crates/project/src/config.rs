//! A project's settings, in the terms of a `rebar.config`.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::Error;
use crate::reader::Reader;

/// The names that make looks for, in its order.
pub(crate) const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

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
}

impl Config {
    /// The settings that a build tool has worked out from `file`.
    pub(crate) fn of(file: &Path, terms: &[Term]) -> Config {
        Config { entries: pairs(terms).collect(), file: file.to_owned() }
    }

    /// The settings in `file`, before any profile. There are none if it does not exist.
    pub(crate) fn read(reader: &Reader, file: &Path) -> Result<Config, Error> {
        let mut config = Config::of(file, &[]);
        config.add(&reader.consult(file)?.unwrap_or_default())?;
        Ok(config)
    }

    /// Whether the settings are a makefile's.
    pub(crate) fn is_for_make(&self) -> bool {
        MAKEFILES.iter().any(|name| self.file.ends_with(name))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds the settings of rebar3's default profile, and then those of `profiles`. Returns whether
    /// there were any.
    pub(crate) fn apply_profiles(&mut self, profiles: &[Atom]) -> Result<bool, Error> {
        let before = self.entries.len();
        let tables = self.entries.iter().filter(|(key, _)| key == "profiles");
        let tables: Vec<_> = tables.map(|(_, table)| table.clone()).collect();
        for name in ["default"].into_iter().chain(profiles.iter().map(Atom::as_str)) {
            for settings in tables.iter().filter_map(|table| table.property(name)) {
                self.add(settings.as_list().unwrap_or(std::slice::from_ref(settings)))?;
            }
        }
        Ok(self.entries.len() > before)
    }

    pub(crate) fn push(&mut self, key: &str, value: Term) {
        self.entries.push((key.into(), value));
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

    pub(crate) fn set(&mut self, key: &str, value: Term) {
        self.entries.push((key.into(), value));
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
