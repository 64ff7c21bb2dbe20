//! Calls and operators.

use erlcast_abi::code::Raise;
use erlcast_abi::natives::{self, Class, Native};
use erlcast_ir::{Arith, Callee, Op, ValueId, Values};
use erlcast_sema::Resolution;
use erlcast_syntax::ast::{Expr, ExprId};
use erlcast_syntax::builtins::is_old_type_test;
use erlcast_term::{Atom, Mfa, Term};

use super::code::{internal, native};
use super::source::KnownRecord;
use super::{Lowerer, Place, Use};

/// A call whose operands have been evaluated.
pub(super) struct Call {
    pub(super) target: Target,
    pub(super) args: Values,
}

pub(super) enum Target {
    /// A function of this module, which need not be exported.
    Local(Atom),
    /// A module and one of its exports.
    Remote(Atom, Atom),
    /// A module and a name that are not both constant atoms.
    Computed(ValueId, ValueId),
    Fun(ValueId),
}

impl Target {
    pub(super) fn erlang(name: impl Into<Atom>) -> Target {
        Target::Remote(Atom::new_static("erlang"), name.into())
    }
}

/// The operator that `erlang:name/arity` is.
pub(super) fn arithmetic(name: &str, arity: usize) -> Option<Arith> {
    Arith::ALL.into_iter().find(|op| op.function().0 == name && arity == op.function().1.into())
}

/// The native of that name, unless it is one that only a guard can invoke.
pub(super) fn callable_native(name: &Mfa) -> Option<&'static Native> {
    natives::find(&name.module, &name.function, name.arity)
        .filter(|native| !Op::Native(native).fails_quietly())
}

impl Lowerer<'_> {
    /// Evaluates the operands of a call or an operator. Where a guard `is_tested` as a whole,
    /// `float(X)` and its kin are type tests.
    pub(super) fn prepare_call(&mut self, id: ExprId, is_tested: bool) -> Call {
        let (callee, args) = match self.node(id) {
            Expr::Unary { op, operand } => {
                return Call { target: Target::erlang(op.name()), args: self.operands([*operand]) };
            }
            Expr::Binary { op, left, right } => {
                let args = self.operands([*left, *right]);
                return Call { target: Target::erlang(op.name()), args };
            }
            Expr::Call { callee, args } => (*callee, &**args),
            _ => unreachable!("only calls and operators are prepared"),
        };
        if let Some(name) = self.old_type_test(id).filter(|_| is_tested) {
            return self.prepare_bif(&name, args);
        }
        if let Some(name) = self.module.bif(self.source.nodes, callee, args.len()) {
            return self.prepare_bif(name, args);
        }
        match self.node(callee) {
            Expr::Literal(Term::Atom(name)) => {
                let target = self.unqualified(name, args.len());
                Call { target, args: self.operands(args.iter().copied()) }
            }
            Expr::Remote { module, function } => self.prepare_remote(*module, *function, args),
            _ => self.prepare_fun(callee, args),
        }
    }

    /// What a name without a module stands for.
    pub(super) fn unqualified(&self, name: &Atom, arity: usize) -> Target {
        match self.module.resolve(name, arity) {
            Resolution::Local => Target::Local(name.clone()),
            Resolution::Imported(module) => Target::Remote(module, name.clone()),
            Resolution::Bif => Target::erlang(name.clone()),
        }
    }

    /// The present name of a type test that `id` calls by its old one.
    pub(super) fn old_type_test(&self, id: ExprId) -> Option<String> {
        let Expr::Call { callee, args } = self.node(id) else { return None };
        let name = self.node(*callee).as_atom()?;
        let is_old = is_old_type_test(name, args.len());
        (is_old && self.module.resolve(name, args.len()) == Resolution::Bif)
            .then(|| format!("is_{name}"))
    }

    fn prepare_bif(&mut self, name: &str, args: &[ExprId]) -> Call {
        let written = args.last().and_then(|last| self.written_list(*last));
        match (name, args, written) {
            ("apply", &[fun, _], Some(args)) if args.len() < 256 => self.prepare_fun(fun, args),
            ("apply", &[module, function, _], Some(args)) if args.len() < 256 => {
                self.prepare_remote(module, function, args)
            }
            _ => {
                let mut values = self.operands(args.iter().copied());
                if let ("is_record", &[_, record]) = (name, args) {
                    self.complete_record_test(record, &mut values);
                }
                Call { target: Target::erlang(name), args: values }
            }
        }
    }

    /// Turns the operands of `is_record(Term, name)` into those of `is_record/3`.
    fn complete_record_test(&mut self, record: ExprId, args: &mut Values) {
        match self.node(record).as_atom().and_then(|name| self.module.record(name)) {
            Some(KnownRecord::Tuple(fields)) => {
                args.push(self.code.constant(Term::Int(fields.size().into())));
            }
            Some(KnownRecord::Native { .. }) => {
                args.insert(1, self.code.atom(self.module.name.clone()));
            }
            Some(KnownRecord::Imported(module)) => args.insert(1, self.code.atom(module.clone())),
            None => {}
        }
    }

    fn prepare_remote(&mut self, module: ExprId, function: ExprId, args: &[ExprId]) -> Call {
        let mut args = self.operands([module, function].into_iter().chain(args.iter().copied()));
        let (module, function) = (args.remove(0), args.remove(0));
        let target = match (self.code.known(module), self.code.known(function)) {
            (Some(Term::Atom(module)), Some(Term::Atom(function))) => {
                Target::Remote(module.clone(), function.clone())
            }
            _ => Target::Computed(module, function),
        };
        Call { target, args }
    }

    fn prepare_fun(&mut self, fun: ExprId, args: &[ExprId]) -> Call {
        let mut args = self.operands([fun].into_iter().chain(args.iter().copied()));
        let fun = args.remove(0);
        let target = match self.code.known(fun) {
            Some(Term::ExternalFun(name)) if args.len() == name.arity.into() => {
                Target::Remote(name.module.clone(), name.function.clone())
            }
            _ => Target::Fun(fun),
        };
        Call { target, args }
    }

    pub(super) fn call(&mut self, call: Call, usage: Use, place: Option<Place>) -> ValueId {
        if let Some(predicate) = self.predicate(&call) {
            return self.truth_value(|this, yes, no| this.decide_by(predicate, yes, no));
        }
        let Call { target, mut args } = call;
        let Ok(arity) = u8::try_from(args.len()) else { return self.illegal(place) };
        let callee = match target {
            Target::Local(function) => {
                Callee::Function(Mfa::new(self.module.name.clone(), function, arity))
            }
            Target::Remote(module, function) => Callee::Remote(Mfa::new(module, function, arity)),
            Target::Computed(module, function) if self.module.dialect.has_tuple_calls => {
                return self.tuple_call(module, function, args, usage, place);
            }
            Target::Computed(module, function) => {
                return self.call_by_name(module, function, args, usage, place);
            }
            Target::Fun(fun) => {
                let is_own = self.code.itself() == Some(fun);
                let is_recursion = is_own && args.len() == self.code.arguments().len();
                args.push(fun);
                if is_recursion { Callee::Body(self.code.id) } else { Callee::Fun }
            }
        };
        if let Callee::Function(name) | Callee::Remote(name) = &callee {
            if name.module == "erlang"
                && let Some(value) = self.primitive(&name.function, &args, place)
            {
                return value;
            }
            match callable_native(name) {
                Some(native) if native.is_leaf() => {
                    return self.emit(Op::Native(native), &args, place);
                }
                Some(native) => {
                    let usage = if native.class == Class::Tail { usage } else { Use::Value };
                    return self.transfer(Callee::Native(native), &args, usage, place);
                }
                None => {}
            }
        }
        self.transfer(callee, &args, usage, place)
    }

    fn call_by_name(
        &mut self,
        module: ValueId,
        function: ValueId,
        mut args: Values,
        usage: Use,
        place: Option<Place>,
    ) -> ValueId {
        let arity = self.code.constant(Term::Int(args.len() as i64));
        let (refused, found) = (self.code.block(), self.code.block());
        let fun = self.code.attempt(internal("lookup", 3), &[module, function, arity], refused);
        self.code.jump(found, &[]);

        self.code.enter(refused);
        let nil = self.code.nil();
        let list = self.cells(&args, nil);
        self.emit(internal("refuse_call", 3), &[module, function, list], place);
        // That never returns, but the block needs an end.
        self.raise(Raise::Error, &[nil], place);

        self.code.enter(found);
        args.push(fun);
        self.transfer(Callee::Fun, &args, usage, place)
    }

    /// The same, where a tuple stands for the module in its first element and is a last argument.
    fn tuple_call(
        &mut self,
        module: ValueId,
        function: ValueId,
        args: Values,
        usage: Use,
        place: Option<Place>,
    ) -> ValueId {
        let (mut join, plain) = (self.join(), self.code.block());
        let one = self.code.constant(Term::Int(1));
        let first = self.code.attempt(native("erlang", "element", 2), &[one, module], plain);
        let value = match args.len() < u8::MAX.into() {
            true => {
                let extended = args.iter().copied().chain([module]).collect();
                self.call_by_name(first, function, extended, usage, place)
            }
            false => self.illegal(place),
        };
        self.arrive(&mut join, &[value]);
        self.code.enter(plain);
        let value = self.call_by_name(module, function, args, usage, place);
        self.arrive(&mut join, &[value]);
        self.merge_value(join)
    }

    /// A call to a function of `erlang` that is an operation of the IR.
    fn primitive(&mut self, name: &str, args: &[ValueId], place: Option<Place>) -> Option<ValueId> {
        Some(match (name, args.len()) {
            ("error", 1..=3) | ("nif_error", 1..=2) => self.raise(Raise::Error, args, place),
            ("exit", 1) => self.raise(Raise::Exit, args, place),
            ("throw", 1) => self.raise(Raise::Throw, args, place),
            // Where it is written, and not applied, OTP runs `+X` as `X + 0`, which for -0.0 is 0.0.
            ("+", 1) if place.is_some() => {
                let zero = self.code.constant(Term::Int(0));
                self.emit(Op::Arith(Arith::Add), &[args[0], zero], place)
            }
            // Likewise, a trace shows `Pid ! Message` as a call of `send/2`.
            ("!", 2) if place.is_some() => self.emit(native("erlang", "send", 2), args, place),
            ("length", 1) if self.code.guard_failure().is_some() => {
                self.emit(internal("length", 1), args, place)
            }
            _ => self.emit(Op::Arith(arithmetic(name, args.len())?), args, place),
        })
    }

    fn transfer(
        &mut self,
        callee: Callee,
        args: &[ValueId],
        usage: Use,
        place: Option<Place>,
    ) -> ValueId {
        if usage == Use::Tail {
            self.code.tail_call(callee, args);
            self.code.nil()
        } else {
            self.emit(Op::Call(callee), args, place)
        }
    }
}
