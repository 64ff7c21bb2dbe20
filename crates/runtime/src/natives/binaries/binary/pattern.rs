//! Searching for the leftmost of some byte strings, and there for the longest.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::noncontiguous::NFA;
use aho_corasick::{Input, MatchKind};
use memchr::memmem::Finder;

use crate::heap::term::Term;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

/// The most bytes in all alternatives for which trying each is better than making an automaton.
const FEW_BYTES: usize = 64;

type Alternatives<'a> = Vec<Cow<'a, [u8]>>;

pub(super) enum Pattern<'a> {
    Byte(u8),
    One(Finder<'a>),
    Few {
        /// The longest first.
        alternatives: Alternatives<'a>,
        /// Whether any of them starts with a byte.
        starts: [bool; 256],
    },
    Many(Box<NFA>),
}

/// `binary:compile_pattern/1`.
pub(super) fn compile<'a>(p: &'a Process, pattern: Term<'a>) -> Outcome<'a> {
    let alternatives = alternatives(pattern).or_badarg()?;
    let tag = if alternatives.len() == 1 { atom!(bm) } else { atom!(ac) };
    let bytes: usize = alternatives.iter().map(|it| it.len()).sum();
    p.spend(bytes);
    let owned = alternatives.into_iter().map(|it| Cow::Owned(it.into_owned())).collect();
    let pattern: Pattern<'static> = Pattern::new(owned).or_badarg()?;
    Ok(p.tuple(&[tag, p.wrap(pattern, size_of::<Pattern<'_>>() + bytes)]))
}

/// Those of a binary or a list of binaries. There is at least one, and none is empty.
fn alternatives(pattern: Term<'_>) -> Option<Alternatives<'_>> {
    let alternative = |term| Term::as_bytes(term).filter(|bytes| !bytes.is_empty());
    if pattern.as_cons().is_none() {
        return Some(vec![alternative(pattern)?]);
    }
    let mut items = pattern.items();
    let alternatives = items.by_ref().map(alternative).collect();
    items.end().ok().and(alternatives)
}

impl<'a> Pattern<'a> {
    /// Calls `then` with the pattern that `term` stands for, which may be a compiled one.
    #[inline]
    pub(super) fn with<T>(term: Term<'_>, then: impl FnOnce(&Pattern<'_>) -> T) -> Option<T> {
        if let Some([tag, compiled]) = term.as_array() {
            let compiled = compiled.as_resource::<Pattern<'static>>();
            return compiled.filter(|_| matches!(tag.atom_name(), Some("bm" | "ac"))).map(then);
        }
        match term.as_bytes().as_deref() {
            Some(&[byte]) => Some(then(&Pattern::Byte(byte))),
            Some(only @ [_, ..]) => Some(then(&Pattern::One(Finder::new(only)))),
            _ => Some(then(&Pattern::new(alternatives(term)?)?)),
        }
    }

    fn new(mut alternatives: Alternatives<'a>) -> Option<Pattern<'a>> {
        Some(match *alternatives {
            [ref only] if only.len() == 1 => Pattern::Byte(only[0]),
            [Cow::Borrowed(only)] => Pattern::One(Finder::new(only)),
            [ref only] => Pattern::One(Finder::new(only).into_owned()),
            _ if alternatives.iter().map(|it| it.len()).sum::<usize>() <= FEW_BYTES => {
                alternatives.sort_unstable_by_key(|it| std::cmp::Reverse(it.len()));
                let mut starts = [false; 256];
                alternatives.iter().for_each(|it| starts[usize::from(it[0])] = true);
                Pattern::Few { alternatives, starts }
            }
            _ => {
                let automaton =
                    NFA::builder().match_kind(MatchKind::LeftmostLongest).build(alternatives);
                Pattern::Many(Box::new(automaton.ok()?))
            }
        })
    }

    #[inline]
    pub(super) fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        match self {
            Pattern::Byte(byte) => memchr::memchr(*byte, bytes).map(|at| at..at + 1),
            Pattern::One(finder) => finder.find(bytes).map(|at| at..at + finder.needle().len()),
            Pattern::Few { alternatives, starts } => {
                (0..bytes.len()).filter(|&at| starts[usize::from(bytes[at])]).find_map(|at| {
                    let rest = &bytes[at..];
                    let is_here = |it: &&Cow<'_, [u8]>| it.iter().eq(rest.iter().take(it.len()));
                    alternatives.iter().find(is_here).map(|it| at..at + it.len())
                })
            }
            Pattern::Many(automaton) => Some(automaton.try_find(&Input::new(bytes)).ok()??.range()),
        }
    }
}
