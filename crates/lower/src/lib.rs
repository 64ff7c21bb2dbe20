//! Lowering: from the syntax tree of one function to a [`Unit`].
//!
//! It assumes nothing about the tree. What is not Erlang, such as an unbound variable, becomes code
//! that raises an error, and the unit always satisfies the verifier. The unit has OTP's meaning,
//! and depends on the function, on the answers of its [`Env`] and on the table of natives alone.
//!
//! ```text
//! sum([], Sum) -> Sum;                b0(%0, %1):
//! sum([N | Ns], Sum) ->                 branch is_cons(%0), b1, b2
//!     sum(Ns, Sum + N).               b1:
//!                                       %2 = head(%0)
//!                                       %3 = tail(%0)
//!                                       %4 = add(%1, %2)
//!                                       tail_call m:sum/2(%3, %4)
//! ```
//!
//! One walk over the tree emits the code, with a table from variables to values in place of a
//! separate construction of SSA form. Code after a raise or a tail call goes to blocks that nothing
//! reaches, which are dropped at the end along with the values that nothing needs.
//!
//! This crate knows nothing of other modules, of positions in files, of the size of a word or of
//! optimisation.
//!
//! ```
//! let module = erlcast_syntax::parse_text("-module(m). ping(N) -> other:pong(N).").module;
//! let (function, _) = module.functions().next().unwrap();
//! let lowered = erlcast_lower::lower_function(&erlcast_sema::interface(&module), function);
//! assert!(lowered.unit.to_string().contains("tail_call remote other:pong/1(%0)"));
//! ```

#![forbid(unsafe_code)]

mod bits;
mod calls;
mod code;
mod comprehensions;
mod conditions;
mod control;
mod data;
mod decision;
mod expressions;
mod fun_names;
mod funs;
mod generated;
mod handlers;
mod marks;
mod nifs;
mod paths;
mod patterns;
mod records;
mod scope;
mod source;
mod tables;
mod tail_calls;
#[cfg(test)]
mod tests;

use erlcast_abi::code::Raise;
use erlcast_ir::compact::compact;
use erlcast_ir::dead::remove_dead;
use erlcast_ir::{BodyBuilder, BodyId, Location, SiteId, Unit, UnitBuilder};
use erlcast_sema::Env;
use erlcast_syntax::ast::{Expr, ExprId, Function, Mark, Position, SourceMap};
use erlcast_term::{Atom, Mfa, Term};
use rustc_hash::FxHashMap;

use self::code::Code;
use self::fun_names::FunNames;
pub use self::funs::Closure;
pub use self::generated::{Provenance, generated_unit, native_unit, native_units};
pub use self::nifs::admit_nifs;
use self::scope::Scope;
use self::source::{Module, Source};

/// Lowers a function of the module that `env` describes.
///
/// ```
/// use erlcast_sema::interface;
/// use erlcast_lower::lower_function;
/// use erlcast_ir::verify;
///
/// let module = erlcast_syntax::parse_text("-module(m).\nhalf(N) ->\n    N div 2.").module;
/// let (function, source) = module.functions().next().unwrap();
/// let lowered = lower_function(&interface(&module), function);
/// assert_eq!(verify(&lowered.unit), Ok(()));
/// assert_eq!(lowered.locations[0].position(source).line, 3);
/// ```
pub fn lower_function(env: &dyn Env, function: &Function) -> Lowered {
    lower(env, function).0
}

/// The funs in the text of a function that capture variables.
pub fn closures(env: &dyn Env, function: &Function) -> Vec<Closure> {
    lower(env, function).1
}

fn lower(env: &dyn Env, function: &Function) -> (Lowered, Vec<Closure>) {
    let mut module = Module::new(env);
    let source = module.source(&function.nodes);
    let arity = u8::try_from(function.arity).unwrap_or(u8::MAX);
    let name = Mfa::new(module.name.clone(), function.name.clone(), arity);
    let Some(source) = source else {
        let mut body = BodyBuilder::function(name);
        let reason = body.constant(Term::atom("system_limit"));
        body.raise(Raise::Error, &[reason], None, None);
        return (Lowered { unit: body.finish().into(), locations: Vec::new() }, Vec::new());
    };
    let mut lowerer = Lowerer::new(&module, source.of(&function.nodes), name);
    lowerer.fun_names = FunNames::new(function);
    let arguments = lowerer.code.arguments().to_vec();
    let place = function.clauses.first().map(|clause| Place::Mark(clause.mark));
    lowerer.function_clauses(&arguments, &function.clauses, place);
    let closures = std::mem::take(&mut lowerer.closures);
    (lowerer.finish(), closures)
}

/// A function's code, and what its line table must hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lowered {
    /// The code.
    pub unit: Unit,
    /// What each row of the unit's line table stands for.
    pub locations: Vec<Place>,
}

/// A part of the function that was lowered. As in OTP, the default of a record's field counts as
/// written where the record is created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// An expression.
    Expr(ExprId),
    /// A clause, a generator or a field.
    Mark(Mark),
}

impl Place {
    /// Where it is, given the source map of the function.
    pub fn position(self, source: &SourceMap) -> &Position {
        match self {
            Place::Expr(id) => &source[id],
            Place::Mark(mark) => &source[mark],
        }
    }
}

/// The place of an expression, in the form that emitting code takes.
fn at(id: ExprId) -> Option<Place> {
    Some(Place::Expr(id))
}

/// What becomes of the value of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    /// Later code needs it.
    Value,
    /// Nothing needs it, so any value will do.
    Effect,
    /// The body returns it.
    Tail,
}

struct Lowerer<'a> {
    module: &'a Module<'a>,
    /// The function, or the record whose default is being lowered.
    source: Source<'a>,
    name: Mfa,
    unit: UnitBuilder,
    /// The body that is being written, and those that it lies in, outermost first.
    code: Code,
    enclosing: Vec<Code>,
    scope: Scope,
    fun_names: FunNames,
    closures: Vec<Closure>,
    /// The body of each `fun f/1` so far.
    local_funs: FxHashMap<Mfa, BodyId>,
    /// The records whose defaults are being lowered, each with the place of its creation.
    expanding: Vec<(Atom, Option<Place>)>,
    locations: Vec<Place>,
    rows: FxHashMap<Place, u32>,
}

impl<'a> Lowerer<'a> {
    fn new(module: &'a Module<'a>, source: Source<'a>, name: Mfa) -> Lowerer<'a> {
        Lowerer {
            module,
            source,
            unit: UnitBuilder::new(name.clone()),
            code: Code::new(Unit::MAIN, BodyBuilder::function(name.clone())),
            name,
            enclosing: Vec::new(),
            scope: Scope::default(),
            fun_names: FunNames::default(),
            closures: Vec::new(),
            local_funs: FxHashMap::default(),
            expanding: Vec::new(),
            locations: Vec::new(),
            rows: FxHashMap::default(),
        }
    }

    fn finish(mut self) -> Lowered {
        self.unit.define(Unit::MAIN, self.code.finish());
        let mut unit = self.unit.finish();
        unit.bodies.values_mut().for_each(remove_dead);
        unit.bodies.values_mut().for_each(tail_calls::find_tail_calls);
        compact(&mut unit);
        Lowered { unit, locations: self.locations }
    }

    fn node(&self, id: ExprId) -> &'a Expr {
        &self.source.nodes[id]
    }

    /// The site at which a trace shows `place`, if an exception there can be seen.
    fn site(&mut self, place: Option<Place>) -> Option<SiteId> {
        if self.code.guard_failure().is_some() || !self.code.is_live() {
            return None;
        }
        let place = self.expanding.first().map_or(place, |(_, creation)| *creation)?;
        let index = *self.rows.entry(place).or_insert_with(|| {
            self.locations.push(place);
            self.locations.len() as u32 - 1
        });
        Some(self.code.site(Some(Location { unit: self.name.clone(), index })))
    }
}
