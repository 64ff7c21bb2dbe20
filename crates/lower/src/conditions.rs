//! Guards and other tests, which branch without making a boolean.

use erlcast_ir::{BlockId, Comparison, Failure, Op, Test, TypeTest, ValueId};
use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, UnaryOp};
use erlcast_term::{Term, with_stack};
use rustc_hash::FxHashSet;

use super::calls::{Call, Target};
use super::code::{internal, native};
use super::{Lowerer, Use, at};

/// Where a condition leads.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub(super) yes: BlockId,
    pub(super) no: BlockId,
    pub(super) other: Other,
}

/// Where a condition leads whose value is no boolean.
#[derive(Clone, Copy)]
pub(super) enum Other {
    /// To a block that has no use for the value.
    Drop(BlockId),
    /// To a block that takes it.
    Pass(BlockId),
}

/// A call that is a test or a few, and cannot fail.
#[derive(Clone, Copy)]
pub(super) enum Predicate {
    Is(TypeTest, ValueId),
    Compare { comparison: Comparison, operands: [ValueId; 2], holds: bool },
    TupleRecord { term: ValueId, tag: ValueId, size: u32 },
    NativeRecord { term: ValueId, module: ValueId, name: ValueId },
    Between { term: ValueId, low: ValueId, high: ValueId },
}

/// The functions of `erlang` that test the type of their one argument.
pub(super) const TYPE_TESTS: [(&str, TypeTest); 15] = [
    ("is_atom", TypeTest::Atom),
    ("is_binary", TypeTest::Binary),
    ("is_bitstring", TypeTest::Bitstring),
    ("is_boolean", TypeTest::Boolean),
    ("is_float", TypeTest::Float),
    ("is_function", TypeTest::Function),
    ("is_integer", TypeTest::Integer),
    ("is_list", TypeTest::List),
    ("is_map", TypeTest::Map),
    ("is_number", TypeTest::Number),
    ("is_pid", TypeTest::Pid),
    ("is_port", TypeTest::Port),
    ("is_record", TypeTest::Record),
    ("is_reference", TypeTest::Reference),
    ("is_tuple", TypeTest::Tuple),
];

pub(super) fn type_test(name: &str) -> Option<TypeTest> {
    TYPE_TESTS.iter().find(|(it, _)| *it == name).map(|(_, test)| *test)
}

/// The test for an operator, whether its operands are swapped, and whether it must hold.
pub(super) fn comparison(name: &str) -> Option<(Comparison, bool, bool)> {
    Some(match name {
        "=:=" => (Comparison::Exact, false, true),
        "=/=" => (Comparison::Exact, false, false),
        "==" => (Comparison::Equal, false, true),
        "/=" => (Comparison::Equal, false, false),
        "<" => (Comparison::Less, false, true),
        ">=" => (Comparison::Less, false, false),
        ">" => (Comparison::Less, true, true),
        "=<" => (Comparison::Less, true, false),
        _ => return None,
    })
}

impl Lowerer<'_> {
    /// Goes on if one of the alternatives holds, and to `fail` if none does.
    pub(super) fn guards(&mut self, alternatives: &[Box<[ExprId]>], fail: BlockId) {
        let Some((last, others)) = alternatives.split_last() else { return };
        let pass = self.code.block();
        if self.membership(alternatives, pass, fail).is_some() {
            self.code.enter(pass);
            return;
        }
        for tests in others {
            let next = self.code.block();
            self.guard(tests, pass, next);
            self.code.enter(next);
        }
        self.guard(last, pass, fail);
        self.code.enter(pass);
    }

    /// Makes a switch of a guard such as `C =:= $a; C =:= $b orelse C =:= $c`.
    fn membership(
        &mut self,
        alternatives: &[Box<[ExprId]>],
        pass: BlockId,
        fail: BlockId,
    ) -> Option<()> {
        let tests =
            alternatives.iter().rev().map(|tests| tests.first().filter(|_| tests.len() == 1));
        let mut pending: Vec<&ExprId> = tests.collect::<Option<_>>()?;
        let (mut subject, mut cases, mut seen) = (None, Vec::new(), FxHashSet::default());
        while let Some(&test) = pending.pop() {
            match self.node(test) {
                Expr::Binary { op: BinaryOp::OrElse, left, right } => pending.extend([right, left]),
                Expr::Binary { op: op @ (BinaryOp::ExactEq | BinaryOp::Eq), left, right } => {
                    let Expr::Var(name) = self.node(*left) else { return None };
                    let term = self.source.constant(*right).filter(|term| match term {
                        Term::Int(_) => *op == BinaryOp::ExactEq,
                        _ => matches!(term, Term::Atom(_) | Term::Nil),
                    })?;
                    if *subject.get_or_insert(name) != name {
                        return None;
                    }
                    cases.extend(seen.insert(term).then(|| (term.clone(), pass)));
                }
                _ => return None,
            }
        }
        let value = self.variable(subject?)?;
        self.code.switch(value, cases, fail);
        Some(())
    }

    /// Goes to `pass` if each test gives `true`, and otherwise to `fail`.
    pub(super) fn guard(&mut self, tests: &[ExprId], pass: BlockId, fail: BlockId) {
        let outer = self.code.failure.replace(Failure::Guard(fail));
        for (index, &test) in tests.iter().enumerate() {
            let yes = if index + 1 == tests.len() { pass } else { self.code.block() };
            let exits = Exits { yes, no: fail, other: Other::Drop(fail) };
            self.scoped(|this| match this.old_type_test(test) {
                Some(_) => this.call_condition(test, true, exits),
                None => this.condition(test, exits),
            });
            self.code.enter(yes);
        }
        if tests.is_empty() {
            self.code.jump(pass, &[]);
        }
        self.code.suspend();
        self.code.failure = outer;
    }

    /// Evaluates an expression, and leaves by the exit for its value.
    pub(super) fn condition(&mut self, id: ExprId, exits: Exits) {
        if let Some(term) = self.source.constant(id) {
            let value = self.code.constant(term.clone());
            return self.branch_on(value, exits);
        }
        with_stack(|| match self.node(id) {
            Expr::Unary { op: UnaryOp::Not, operand } => {
                self.checked_condition(*operand, exits.no, exits.yes, |this, value| {
                    // The native raises, so its block needs no end.
                    this.emit(native("erlang", "not", 1), &[value], at(id));
                    this.code.suspend();
                });
            }
            Expr::Binary { op, left, right } if self.can_skip(id, exits) => {
                let second = self.code.block();
                let (yes, no) = match op {
                    BinaryOp::And | BinaryOp::AndAlso => (second, exits.no),
                    _ => (exits.yes, second),
                };
                self.left_operand(id, *left, yes, no);
                self.code.enter(second);
                self.scoped(|this| this.condition(*right, exits));
            }
            Expr::Binary { op, left, right } if self.is_connective(id) => {
                let values = self.operands([*left, *right]);
                let [when_true, when_false] = self.code.blocks();
                self.branch_on_boolean(values[0], when_true, when_false);
                for (block, left) in [(when_true, true), (when_false, false)] {
                    let exit = |right: bool| {
                        let holds = match op {
                            BinaryOp::And => left & right,
                            BinaryOp::Or => left | right,
                            _ => left ^ right,
                        };
                        if holds { exits.yes } else { exits.no }
                    };
                    self.code.enter(block);
                    self.branch_on_boolean(values[1], exit(true), exit(false));
                }
            }
            Expr::Binary { .. } | Expr::Call { .. } => self.call_condition(id, false, exits),
            _ => {
                let value = self.value(id);
                self.branch_on(value, exits);
            }
        });
    }

    /// Whether the right operand of a logical operator may be skipped when the left one decides.
    fn can_skip(&self, id: ExprId, exits: Exits) -> bool {
        let Expr::Binary { op, left, right } = self.node(id) else { return false };
        let (left, right) = (self.source.fact(*left), self.source.fact(*right));
        match op {
            BinaryOp::AndAlso | BinaryOp::OrElse => true,
            // Being false and failing come to the same.
            BinaryOp::And
                if self.code.guard_failure() == Some(exits.no)
                    && matches!(exits.other, Other::Drop(block) if block == exits.no) =>
            {
                true
            }
            BinaryOp::And | BinaryOp::Or => {
                left.is_boolean && right.is_boolean && right.is_harmless
            }
            _ => false,
        }
    }

    /// Whether `id` is a strict logical operator whose operands are sure to be booleans.
    pub(super) fn is_connective(&self, id: ExprId) -> bool {
        let is_boolean = |id: &ExprId| self.source.fact(*id).is_boolean;
        match self.node(id) {
            Expr::Unary { op: UnaryOp::Not, operand } => is_boolean(operand),
            Expr::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, left, right } => {
                is_boolean(left) && is_boolean(right)
            }
            _ => false,
        }
    }

    /// A condition that must be a boolean. `reject` raises for any other value.
    pub(super) fn checked_condition(
        &mut self,
        id: ExprId,
        yes: BlockId,
        no: BlockId,
        reject: impl FnOnce(&mut Self, ValueId),
    ) {
        if self.source.fact(id).is_boolean {
            self.condition(id, Exits { yes, no, other: Other::Drop(no) });
        } else if let Some(fail) = self.code.guard_failure() {
            self.condition(id, Exits { yes, no, other: Other::Drop(fail) });
        } else {
            let (bad, value) = self.code.block_with_term();
            self.condition(id, Exits { yes, no, other: Other::Pass(bad) });
            if self.code.enter(bad) {
                reject(self, value);
            }
        }
    }

    fn left_operand(&mut self, operator: ExprId, left: ExprId, yes: BlockId, no: BlockId) {
        self.checked_condition(left, yes, no, |this, value| {
            this.fail("badarg", value, at(operator));
        });
    }

    /// `andalso` or `orelse` for its value, which may be any term.
    pub(super) fn short_circuit(
        &mut self,
        id: ExprId,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        usage: Use,
    ) -> ValueId {
        let [second, decided] = self.code.blocks();
        let decisive = op == BinaryOp::OrElse;
        let (yes, no) = if decisive { (decided, second) } else { (second, decided) };
        self.left_operand(id, left, yes, no);
        let mut join = self.join();
        self.code.enter(second);
        let value = self.scoped(|this| this.expr(right, usage));
        self.arrive(&mut join, &[value]);
        self.code.enter(decided);
        let value = self.code.boolean(decisive);
        self.deliver(value, usage);
        self.arrive(&mut join, &[value]);
        self.merge_value(join)
    }

    /// The value of a condition that is sure to be a boolean.
    pub(super) fn boolean(&mut self, id: ExprId) -> ValueId {
        self.truth_value(|this, yes, no| {
            this.condition(id, Exits { yes, no, other: Other::Drop(no) });
        })
    }

    /// The boolean that says to which of its two blocks `decide` goes.
    pub(super) fn truth_value(
        &mut self,
        decide: impl FnOnce(&mut Self, BlockId, BlockId),
    ) -> ValueId {
        let [yes, no] = self.code.blocks();
        decide(self, yes, no);
        let mut join = self.join();
        for (block, truth) in [(yes, true), (no, false)] {
            self.code.enter(block);
            let value = self.code.boolean(truth);
            self.arrive(&mut join, &[value]);
        }
        self.merge_value(join)
    }

    fn call_condition(&mut self, id: ExprId, is_tested: bool, exits: Exits) {
        let call = self.prepare_call(id, is_tested);
        if let Some(predicate) = self.predicate(&call) {
            return self.decide_by(predicate, exits.yes, exits.no);
        }
        let value = self.call(call, Use::Value, at(id));
        if self.source.fact(id).is_boolean {
            self.branch_on_boolean(value, exits.yes, exits.no);
        } else {
            self.branch_on(value, exits);
        }
    }

    pub(super) fn branch_on_boolean(&mut self, value: ValueId, yes: BlockId, no: BlockId) {
        if yes == no {
            self.code.jump(yes, &[]);
        } else {
            self.code.switch(value, vec![(Term::boolean(true), yes)], no);
        }
    }

    fn branch_on(&mut self, value: ValueId, exits: Exits) {
        let default = match exits.other {
            Other::Drop(block) => block,
            Other::Pass(_) => self.code.block(),
        };
        let cases = [(true, exits.yes), (false, exits.no)].into_iter();
        let cases = cases.filter(|(_, block)| *block != default);
        self.code.switch(value, cases.map(|(it, to)| (Term::boolean(it), to)).collect(), default);
        if let Other::Pass(block) = exits.other {
            self.code.enter(default);
            self.code.jump(block, &[value]);
        }
    }

    pub(super) fn predicate(&self, call: &Call) -> Option<Predicate> {
        let name = match &call.target {
            Target::Remote(module, name) if module == "erlang" => name.as_str(),
            Target::Local(name) if self.module.name == "erlang" => name.as_str(),
            _ => return None,
        };
        let known = |value: ValueId| self.code.known(value);
        let is_atom = |value| matches!(known(value), Some(Term::Atom(_)));
        let is_integer = |value| matches!(known(value), Some(Term::Int(_) | Term::Big(_)));
        Some(match (name, &call.args[..]) {
            (_, &[term]) => Predicate::Is(type_test(name)?, term),
            ("is_function", &[term, arity]) => {
                let arity = u8::try_from(known(arity)?.as_int()?).ok()?;
                Predicate::Is(TypeTest::FunctionOf(arity), term)
            }
            (_, &[a, b]) => {
                let (mut comparison, swapped, holds) = comparison(name)?;
                let has_no_number = |it| is_atom(it) || known(it) == Some(&Term::Nil);
                if comparison == Comparison::Equal && (has_no_number(a) || has_no_number(b)) {
                    comparison = Comparison::Exact;
                }
                let operands = if swapped { [b, a] } else { [a, b] };
                Predicate::Compare { comparison, operands, holds }
            }
            ("is_record", &[term, module, name]) if is_atom(module) && is_atom(name) => {
                Predicate::NativeRecord { term, module, name }
            }
            ("is_record", &[term, tag, size]) if is_atom(tag) => {
                let size = known(size)?.as_int().filter(|size| (1..1 << 24).contains(size))?;
                Predicate::TupleRecord { term, tag, size: size as u32 }
            }
            ("is_integer", &[term, low, high]) if is_integer(low) && is_integer(high) => {
                Predicate::Between { term, low, high }
            }
            _ => return None,
        })
    }

    pub(super) fn decide_by(&mut self, predicate: Predicate, yes: BlockId, no: BlockId) {
        let exact = Test::Compare(Comparison::Exact);
        match predicate {
            Predicate::Is(ty, term) => self.code.branch(Test::Is(ty), &[term], yes, no),
            Predicate::Compare { comparison, operands, holds } => {
                let (then, otherwise) = if holds { (yes, no) } else { (no, yes) };
                self.code.branch(Test::Compare(comparison), &operands, then, otherwise);
            }
            Predicate::TupleRecord { term, tag, size } => {
                self.code.require(Test::Is(TypeTest::TupleOf(size)), &[term], no);
                let first = self.code.pure(Op::Element(0), &[term]);
                self.code.branch(exact, &[first, tag], yes, no);
            }
            Predicate::NativeRecord { term, module, name } => {
                self.code.require(Test::Is(TypeTest::Record), &[term], no);
                let definition = self.code.pure(internal("record_definition", 1), &[term]);
                let [its_module, its_name] = [super::records::MODULE, super::records::NAME]
                    .map(|part| self.code.pure(Op::Element(part), &[definition]));
                self.code.require(exact, &[its_name, name], no);
                self.code.branch(exact, &[its_module, module], yes, no);
            }
            Predicate::Between { term, low, high } => {
                self.code.require(Test::Is(TypeTest::Integer), &[term], no);
                self.code.require_at_least(term, low, no);
                self.code.branch(Test::Compare(Comparison::Less), &[high, term], no, yes);
            }
        }
    }
}
