//! The optimiser: passes from a [`Unit`] to a unit with the same results, effects and traces.
//!
//! [`simplify`] runs the passes that look at one unit, and [`optimise`] those that also look at its
//! callees. [`inline_declared`] and [`returns`] do what OTP's compiler does at every level. This
//! crate knows nothing of Erlang's syntax, of salsa, of frames or of LLVM.
//!
//! ```
//! use erlcast_abi::Word;
//! use erlcast_opt::{Passes, simplify};
//!
//! let text = "body0 m:f/1 { b0(%0): %1 = tuple(%0, 2) %2 = element[1](%1) %3 = add(%2, 40) return %3 }";
//! let unit = simplify(erlcast_ir::parse(text)?, &Passes::all(Word::Bits64));
//! assert_eq!(unit.to_string(), "body0 m:f/1 {\nb0(%0):\n  return 42\n}\n");
//! # Ok::<(), erlcast_ir::ParseError>(())
//! ```

#![forbid(unsafe_code)]

mod base_cases;
mod clean;
mod cons_loops;
mod declared;
mod fold;
mod inline;
mod list_loops;
mod natives;
pub mod returns;
mod sets;
mod share;
mod sink;
mod speculate;
mod splice;
mod ssa;
mod tail_loops;
#[cfg(test)]
mod tests;
mod thread;
mod types;
mod unbox;

use std::fmt;
use std::sync::Arc;

use erlcast_abi::Word;
use erlcast_ir::compact::{compact, compact_body};
use erlcast_ir::{BodyId, Unit, verify};
use erlcast_term::Mfa;

pub use self::declared::inline_declared;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Clean,
    Fold,
    Thread,
    Unbox,
    Natives,
    Share,
    ConsLoops,
    TailLoops,
    Inline,
    Speculate,
    BaseCases,
    ListLoops,
    Sink,
}

const NAMES: [(&str, Pass); 13] = [
    ("clean", Pass::Clean),
    ("fold", Pass::Fold),
    ("thread", Pass::Thread),
    ("unbox", Pass::Unbox),
    ("natives", Pass::Natives),
    ("share", Pass::Share),
    ("cons-loops", Pass::ConsLoops),
    ("tail-loops", Pass::TailLoops),
    ("inline", Pass::Inline),
    ("speculate", Pass::Speculate),
    ("base-cases", Pass::BaseCases),
    ("list-loops", Pass::ListLoops),
    ("sink", Pass::Sink),
];

/// What [`simplify`] runs on a tidy body. After each pass that changes it, it is tidied again.
const SIMPLIFY: &[Pass] = &[Pass::Share, Pass::Natives, Pass::ConsLoops, Pass::TailLoops];

/// What [`optimise`] runs in the same way, before it ends with [`Pass::Sink`].
const OPTIMISE: &[Pass] = &[
    Pass::Inline,
    Pass::ConsLoops,
    Pass::TailLoops,
    Pass::Inline,
    Pass::Inline,
    Pass::Speculate,
    Pass::BaseCases,
    Pass::ListLoops,
];

/// The most times that tidying, which is folding and cleaning, starts over because threading or
/// unboxing has given it more to do.
const TIDY_ROUNDS: usize = 4;

/// What a pass may know besides its body.
struct Context<'a> {
    word: Word,
    is_library: bool,
    callees: &'a dyn Callees,
    /// The number of arguments that each body takes as a fun.
    arities: Vec<u32>,
    inliner: inline::Memory,
}

struct Runner<'a> {
    unit: Unit,
    passes: Passes,
    context: Context<'a>,
}

impl<'a> Runner<'a> {
    fn new(mut unit: Unit, passes: &Passes, callees: &'a dyn Callees) -> Runner<'a> {
        compact(&mut unit);
        let (arities, inliner) = Default::default();
        Runner {
            unit,
            passes: *passes,
            context: Context {
                word: passes.word,
                is_library: passes.is_library,
                callees,
                arities,
                inliner,
            },
        }
    }

    /// Visits each body, and those that are added meanwhile.
    fn each_body(&mut self, mut visit: impl FnMut(&mut Self, BodyId)) {
        let mut next = 0;
        while (next as usize) < self.unit.bodies.len() {
            visit(self, BodyId::from_raw(next.into()));
            next += 1;
        }
    }

    fn run_and_tidy(&mut self, passes: &[Pass]) {
        for &pass in passes {
            self.each_body(|runner, id| {
                if runner.run(pass, id) {
                    runner.run(Pass::Clean, id);
                    runner.tidy(id);
                }
            });
        }
    }

    fn tidy(&mut self, id: BodyId) {
        for round in 0..=TIDY_ROUNDS {
            self.run(Pass::Fold, id);
            self.run(Pass::Clean, id);
            if round == TIDY_ROUNDS || !(self.run(Pass::Thread, id) || self.run(Pass::Unbox, id)) {
                break;
            }
            self.run(Pass::Clean, id);
        }
    }

    /// Runs a pass unless it is switched off, and says whether the body may have changed. The
    /// body is then compact, as every pass expects.
    fn run(&mut self, pass: Pass, id: BodyId) -> bool {
        if self.passes.enabled & pass.bit() == 0 {
            return false;
        }
        let Runner { unit, context, .. } = self;
        let added = unit.bodies.values().skip(context.arities.len());
        context.arities.extend(added.map(|it| it.params().len().saturating_sub(1) as u32));
        let body = &mut unit.bodies[id];
        let changed = match pass {
            Pass::Clean => {
                clean::clean(body);
                true
            }
            Pass::Fold => {
                fold::fold(body, id, context);
                true
            }
            Pass::Thread => thread::thread(body, context),
            Pass::Unbox => unbox::unbox(body, context),
            Pass::Natives => natives::spell_out(body),
            Pass::Share => share::share(body),
            Pass::ConsLoops => cons_loops::make_loop(unit, id),
            Pass::TailLoops => tail_loops::make_loop(unit, id),
            Pass::Inline => inline::inline(unit, id, context),
            Pass::Speculate => speculate::speculate(body, context),
            Pass::BaseCases => base_cases::peel(unit, id),
            Pass::ListLoops => list_loops::make_loops(unit, id, context),
            Pass::Sink => sink::sink(body),
        };
        if changed {
            if self.passes.verify
                && let Err(error) = verify(unit)
            {
                panic!("after the pass `{}`, {error}", NAMES[pass as usize].0);
            }
            compact_body(&mut unit.bodies[id]);
        }
        changed
    }

    fn finish(mut self) -> Unit {
        compact(&mut self.unit);
        self.unit
    }
}

impl Pass {
    fn named(name: &str) -> Result<Pass, UnknownPass> {
        let found = NAMES.iter().find(|(it, _)| *it == name);
        found.map(|(_, pass)| *pass).ok_or_else(|| UnknownPass(name.to_owned()))
    }

    fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// Which passes run, and for what target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Passes {
    /// A bit for each of [`Passes::names`].
    enabled: u32,
    word: Word,
    is_library: bool,
    verify: bool,
}

impl Passes {
    /// No optimisation: what nothing reaches is dropped, and the rest is numbered canonically.
    pub fn none() -> Passes {
        Passes { enabled: 0, ..Passes::all(Word::Bits64) }
    }

    /// Every pass. The result is only good for targets with this word.
    pub fn all(word: Word) -> Passes {
        Passes { enabled: u32::MAX, word, is_library: false, verify: cfg!(test) }
    }

    /// The name of each pass.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(name, _)| *name)
    }

    /// The same passes but for one.
    pub fn without(self, name: &str) -> Result<Passes, UnknownPass> {
        Ok(Passes { enabled: self.enabled & !Pass::named(name)?.bit(), ..self })
    }

    /// The same passes, but inlining much less: for a library, which is large and mostly cold.
    pub fn for_library(self) -> Passes {
        Passes { is_library: true, ..self }
    }

    /// The same passes, each followed by the verifier, whose complaint is then a panic.
    pub fn verified(self) -> Passes {
        Passes { verify: true, ..self }
    }

    /// Runs the passes called `names` on a verified unit, in that order and with none between.
    pub fn run(
        &self,
        unit: Unit,
        names: &[&str],
        callees: &dyn Callees,
    ) -> Result<Unit, UnknownPass> {
        let mut runner = Runner::new(unit, self, callees);
        for name in names {
            let pass = Pass::named(name)?;
            runner.each_body(|runner, id| _ = runner.run(pass, id));
        }
        Ok(runner.finish())
    }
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
    let mut runner = Runner::new(unit, passes, &());
    runner.each_body(Runner::tidy);
    runner.run_and_tidy(SIMPLIFY);
    runner.finish()
}

/// Runs all the passes on a resolved and simplified unit.
pub fn optimise(unit: Unit, passes: &Passes, callees: &dyn Callees) -> Unit {
    let mut runner = Runner::new(unit, passes, callees);
    runner.run_and_tidy(OPTIMISE);
    runner.each_body(|runner, id| {
        if runner.run(Pass::Sink, id) {
            runner.run(Pass::Clean, id);
        }
    });
    runner.finish()
}

/// Whether [`optimise`] might copy code from this simplified unit into its callers.
pub fn is_inline_candidate(unit: &Unit) -> bool {
    inline::is_candidate(unit)
}
