//! Compiler options, and the terms that attributes are written in.

use erlcast_syntax::ast::NameArity;
use erlcast_term::{Atom, Term};
use rustc_hash::FxHashSet;

use super::codes::{CODES, Code, Kind};

/// The options of the caller and of all `-compile` attributes. Of two that disagree, the later wins.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Options {
    /// Whether each code is reported.
    enabled: Vec<bool>,
    flags: FxHashSet<Atom>,
    /// The option `{Name, List}`, once for each element of the list.
    listed: FxHashSet<(Atom, Term)>,
    pub(super) format_level: i64,
    pub(super) inlines: bool,
}

impl Options {
    pub(super) fn new<'a>(options: impl Iterator<Item = &'a Term>) -> Options {
        let mut it = Options {
            enabled: CODES.iter().map(|(_, kind)| !matches!(kind, Kind::Off(_))).collect(),
            flags: FxHashSet::default(),
            listed: FxHashSet::default(),
            format_level: 1,
            inlines: false,
        };
        for option in options {
            match (option, option.as_tuple()) {
                (Term::Atom(flag), _) => it.set(flag),
                (_, Some([name, Term::Int(level)])) if name.is_atom("warn_format") => {
                    it.format_level = *level;
                    it.enabled[Code::BadFormat as usize] = *level > 0;
                }
                (_, Some([Term::Atom(name), value])) => {
                    it.inlines |= name == "inline" && matches!(value, Term::List(_));
                    it.listed.extend(flatten(value).map(|entry| (name.clone(), entry.clone())));
                }
                _ => {}
            }
        }
        it
    }

    fn set(&mut self, flag: &Atom) {
        self.inlines |= flag == "inline";
        if flag == "warn_format" {
            self.format_level = 1;
        }
        let (switch, on) = match (flag.strip_prefix("warn_"), flag.strip_prefix("nowarn_")) {
            (Some(switch), _) => (switch, true),
            (_, Some(switch)) => (switch, false),
            _ => {
                self.flags.insert(flag.clone());
                return;
            }
        };
        self.flags.remove(format!("{}warn_{switch}", if on { "no" } else { "" }).as_str());
        self.flags.insert(flag.clone());
        for (enabled, (_, kind)) in self.enabled.iter_mut().zip(CODES) {
            if matches!(kind, Kind::On(name) | Kind::Off(name) if *name == switch) {
                *enabled = on;
            }
        }
    }

    pub(super) fn reports(&self, code: Code) -> bool {
        self.enabled[code as usize]
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    /// Whether there is an option `{name, List}` whose list has `entry`.
    pub(super) fn lists(&self, name: &'static str, entry: impl FnOnce() -> Term) -> bool {
        !self.listed.is_empty() && self.listed.contains(&(Atom::new_static(name), entry()))
    }

    pub(super) fn lists_function(&self, name: &'static str, function: &NameArity) -> bool {
        self.lists(name, || {
            Term::tuple([Term::Atom(function.name.clone()), Term::Int(function.arity.into())])
        })
    }
}

/// The elements of a deep list, or a term that is no list alone.
pub(super) fn flatten(term: &Term) -> impl Iterator<Item = &Term> {
    let mut pending = vec![term];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Term::Nil => {}
                Term::List(list) => pending.extend(list.items.iter().rev()),
                other => return Some(other),
            }
        }
    })
}

/// The function or type that `{Name, Arity}` names.
pub(super) fn function_of(term: &Term) -> Option<NameArity> {
    let [Term::Atom(name), Term::Int(arity)] = term.as_tuple()? else { return None };
    Some(NameArity { name: name.clone(), arity: u32::try_from(*arity).ok()? })
}

/// The same, for a proper list of nothing else.
pub(super) fn functions_of(term: &Term) -> Option<Vec<NameArity>> {
    term.as_list()?.iter().map(function_of).collect()
}
