//! A folder's `rebar.config`, or what its erlang.mk `Makefile` says in the same terms.

use std::path::Path;

use erlcast_term::{Atom, Term};

use crate::Error;
use crate::makefile;
use crate::reader::Reader;
use crate::tools;

/// What the applications of an umbrella project take from its own configuration.
const INHERITED: [&str; 6] =
    ["erl_opts", "eunit_compile_opts", "src_dirs", "extra_src_dirs", "xrl_opts", "yrl_opts"];

/// Settings in order. Of those with one key, lists add up, and otherwise the last counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    entries: Vec<(Atom, Term)>,
    /// The name and properties of the application that a `Makefile` describes.
    pub(crate) application: Option<(Atom, Term)>,
}

impl Config {
    /// The configuration of `folder`, with rebar3's `profile` applied after the default one.
    pub(crate) fn read(reader: &Reader, folder: &Path, profile: &str) -> Result<Config, Error> {
        let mut terms = reader.consult(&folder.join("rebar.config"))?;
        let script = folder.join("rebar.config.script");
        if reader.bytes(&script).is_some() {
            let value = tools::evaluate(reader, &script, Term::list(terms.unwrap_or_default()))?;
            let not_list = || Error::Input(format!("`{}` gives no list", script.display()));
            terms = Some(value.as_list().ok_or_else(not_list)?.to_vec());
        }
        let mut config = Config::default();
        match terms {
            Some(terms) => config.add(&terms),
            None => {
                let text = reader.bytes(&folder.join("Makefile")).unwrap_or_default();
                let (terms, application) = makefile::read(&String::from_utf8_lossy(&text))
                    .map_err(|why| format!("{}: {why}", folder.join("Makefile").display()))
                    .map_err(Error::Input)?;
                config.add(&terms);
                config.application = application;
            }
        }
        let profiles = Term::list(config.list("profiles").cloned());
        for settings in ["default", profile].iter().filter_map(|name| profiles.property(name)) {
            config.add(settings.as_list().unwrap_or_default());
        }
        Ok(config)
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

    /// Puts what applications inherit of an umbrella's configuration before this one's own.
    pub(crate) fn inherit(&mut self, umbrella: &Config) {
        let inherited = umbrella.entries.iter().filter(|(key, _)| INHERITED.contains(&&**key));
        self.entries.splice(..0, inherited.cloned());
    }

    /// Applies those `overrides` of `root` that are for `application`, or for all.
    pub(crate) fn apply_overrides(&mut self, root: &Config, application: &str) {
        for action in ["override", "add", "del"] {
            for entry in root.list("overrides") {
                let settings = match entry.as_tuple() {
                    Some([it, settings]) if it.is_atom(action) => settings,
                    Some([it, name, settings])
                        if it.is_atom(action) && name.is_atom(application) =>
                    {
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

    fn add(&mut self, terms: &[Term]) {
        self.entries.extend(pairs(terms));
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
