//! The optimiser: the list of passes, and the ways to run it.

mod compact;
mod dead;

use std::fmt;
use std::sync::Arc;

use erlcast_abi::Word;
use erlcast_term::Mfa;

pub(crate) use self::compact::compact;
pub(crate) use self::dead::remove_dead;
use crate::{Unit, verify};

struct Pass {
    name: &'static str,
    run: fn(&mut Unit),
}

const DEAD: Pass =
    Pass { name: "dead", run: |unit| unit.bodies.values_mut().for_each(dead::remove_dead) };

const SIMPLIFY: &[Pass] = &[DEAD];
const OPTIMISE: &[Pass] = &[DEAD];

/// Which passes run, and for what target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Passes {
    /// A bit for each of [`Passes::names`].
    enabled: u32,
    word: Word,
    verify: bool,
}

impl Passes {
    /// No optimisation: what nothing reaches is dropped, and the rest is numbered canonically.
    pub fn none() -> Passes {
        Passes { enabled: 0, ..Passes::all(Word::Bits64) }
    }

    /// Every pass. The result is only good for targets with this word.
    pub fn all(word: Word) -> Passes {
        Passes { enabled: u32::MAX, word, verify: cfg!(test) }
    }

    /// The name of each pass.
    pub fn names() -> impl Iterator<Item = &'static str> {
        OPTIMISE.iter().map(|pass| pass.name)
    }

    /// The same passes but for one.
    pub fn without(self, name: &str) -> Result<Passes, UnknownPass> {
        Ok(Passes { enabled: self.enabled & !(1 << position(name)?), ..self })
    }

    /// The same passes, each followed by the verifier, whose complaint is then a panic.
    pub fn verified(self) -> Passes {
        Passes { verify: true, ..self }
    }

    /// Runs the passes called `names`, in that order.
    pub fn run(
        &self,
        unit: Unit,
        names: &[&str],
        _callees: &dyn Callees,
    ) -> Result<Unit, UnknownPass> {
        let passes: Result<Vec<_>, _> =
            names.iter().map(|it| Ok(&OPTIMISE[position(it)?])).collect();
        Ok(self.apply(unit, passes?))
    }

    fn apply<'a>(&self, mut unit: Unit, passes: impl IntoIterator<Item = &'a Pass>) -> Unit {
        for pass in passes {
            if position(pass.name).is_ok_and(|at| self.enabled >> at & 1 == 1) {
                (pass.run)(&mut unit);
                if self.verify
                    && let Err(error) = verify(&unit)
                {
                    panic!("after the pass `{}`, {error}", pass.name);
                }
            }
        }
        compact(&mut unit);
        unit
    }
}

fn position(name: &str) -> Result<usize, UnknownPass> {
    Passes::names().position(|it| it == name).ok_or_else(|| UnknownPass(name.to_owned()))
}

/// A name that is not among [`Passes::names`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownPass(pub String);

impl fmt::Display for UnknownPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Passes::names().collect::<Vec<_>>().join(", ");
        write!(f, "there is no pass `{}`; the passes are {names}", self.0)
    }
}

impl std::error::Error for UnknownPass {}

/// The functions that a unit may take code from. An optimised unit depends on the answers that it
/// got here, and on nothing else of the program. `()` has no functions.
pub trait Callees {
    /// The resolved and simplified unit called `name`, if [`is_inline_candidate`] holds for it.
    fn candidate(&self, name: &Mfa) -> Option<Arc<Unit>>;
}

impl Callees for () {
    fn candidate(&self, _name: &Mfa) -> Option<Arc<Unit>> {
        None
    }
}

/// Runs the passes that look at no other unit.
pub fn simplify(unit: Unit, passes: &Passes) -> Unit {
    passes.apply(unit, SIMPLIFY)
}

/// Runs all the passes on a resolved and simplified unit.
pub fn optimise(unit: Unit, passes: &Passes, _callees: &dyn Callees) -> Unit {
    passes.apply(unit, OPTIMISE)
}

/// Whether [`optimise`] might copy code from this simplified unit into its callers.
pub fn is_inline_candidate(unit: &Unit) -> bool {
    unit.bodies[Unit::MAIN].blocks.values().map(|it| 1 + it.insts.len()).sum::<usize>() <= 40
}
