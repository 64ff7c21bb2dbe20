//! Requests for code that only a computed name reaches.

use std::fmt;
use std::str::FromStr;

use erlcast_term::{Atom, Mfa, Term};
use serde::{Deserialize, Serialize};

/// Exports to keep: `MODULE` or `MODULE:FUNCTION/ARITY`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Keep {
    /// The module.
    pub module: Atom,
    /// The name and arity of one function, or `None` for every export.
    pub function: Option<(Atom, u8)>,
}

impl Keep {
    /// Reads an entry of `-erlcast_keep`: `Module` or `{Module, Function, Arity}`.
    pub(crate) fn from_term(term: &Term) -> Option<Keep> {
        if let Term::Atom(module) = term {
            return Some(Keep { module: module.clone(), function: None });
        }
        let [Term::Atom(module), Term::Atom(name), arity] = term.as_tuple()? else { return None };
        let arity = arity.as_int()?.try_into().ok()?;
        Some(Keep { module: module.clone(), function: Some((name.clone(), arity)) })
    }

    /// Whether `function` is among those meant.
    pub fn covers(&self, function: &Mfa) -> bool {
        let is_it =
            |(name, arity): &(Atom, u8)| (name, arity) == (&function.function, &function.arity);
        self.module == function.module && self.function.as_ref().is_none_or(is_it)
    }
}

impl FromStr for Keep {
    type Err = String;

    fn from_str(text: &str) -> Result<Keep, String> {
        let Some((module, function)) = text.split_once(':') else {
            return Ok(Keep { module: text.into(), function: None });
        };
        let split = function.rsplit_once('/');
        let function = split.and_then(|(name, arity)| Some((name.into(), arity.parse().ok()?)));
        let function = function.ok_or("expected MODULE or MODULE:FUNCTION/ARITY")?;
        Ok(Keep { module: module.into(), function: Some(function) })
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some((name, arity)) => write!(f, "{}:{name}/{arity}", self.module),
            None => f.write_str(&self.module),
        }
    }
}
