//! Match specifications.
//!
//! A clause is compiled to two flat programs for a stack machine, so that neither compiling nor
//! running one recurses: tests that take the object apart, and operations for its guards and body.

mod compile;
mod functions;
mod keys;

use self::functions::Function;
pub(crate) use self::keys::{Keys, compare_with_pattern, is_constant, is_plainly_valid};
use crate::heap::atom::Atom;
use crate::heap::term::{Map, Pairs, Term};
use crate::vm::process::Process;

/// Where a specification is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Table,
    Trace,
}

/// A compiled match specification, which borrows its constants from its source.
pub(crate) struct Spec<'a> {
    clauses: Vec<Clause<'a>>,
}

struct Clause<'a> {
    head: Term<'a>,
    body: Term<'a>,
    tests: Vec<Test<'a>>,
    /// The guards, and then the body.
    operations: Vec<Operation<'a>>,
    /// Where in the operations each label is.
    labels: Vec<usize>,
    /// Where the body starts. Before that a failure fails the clause; after, it gives `'EXIT'`.
    guards: usize,
}

/// Each takes a term from the stack.
enum Test<'a> {
    Any,
    /// Makes it the next variable.
    Bind,
    Variable(usize),
    Constant(Term<'a>),
    /// These push the parts, the first on top.
    Tuple(usize),
    Cons,
    /// With the keys of this map.
    Map(Map<'a>),
}

/// Each takes its operands from the stack, and pushes its result.
#[derive(Clone, Copy)]
enum Operation<'a> {
    Constant(Term<'a>),
    Variable(usize),
    Object,
    Cons,
    Tuple(usize),
    /// Of this many pairs.
    Map(usize),
    Call(Function, usize),
    /// `and` of this many if `true`, and otherwise `or`.
    All(bool, usize),
    /// Drops this boolean. Anything else is the result at the label, or a failure.
    GoOnIf(bool, usize),
    /// Fails the clause unless it takes `true`.
    Require,
    Discard,
    /// A function of the trace dialect, by its name and arity.
    Effect(Atom, usize),
}

/// Whoever runs a specification of the trace dialect, and gives its functions their meaning.
pub(crate) trait Effects<'a> {
    fn perform(&mut self, p: &'a Process, name: &str, operands: &[Term<'a>]) -> Option<Term<'a>>;
}

/// The memory that matching needs, kept from one object to the next.
#[derive(Default)]
pub(crate) struct Machine {
    stack: Vec<Term<'static>>,
    variables: Vec<Term<'static>>,
}

/// An empty vector in the memory of `terms`, for terms of another lifetime.
#[inline]
fn recycle<'b>(mut terms: Vec<Term<'_>>) -> Vec<Term<'b>> {
    terms.clear();
    terms.into_iter().map(|_| Term::NIL).collect()
}

impl<'a> Spec<'a> {
    /// The result of the first clause that matches `object`. It may point into the object.
    #[inline]
    pub(crate) fn run<'o>(
        &self,
        p: &'o Process,
        machine: &mut Machine,
        object: Term<'o>,
    ) -> Option<Term<'o>>
    where
        'a: 'o,
    {
        self.run_with(p, machine, object, None)
    }

    /// The names of the functions of the trace dialect that it calls.
    pub(crate) fn effects(&self) -> impl Iterator<Item = &'static str> {
        let operations = self.clauses.iter().flat_map(|clause| &clause.operations);
        operations.filter_map(|operation| match operation {
            Operation::Effect(name, _) => Some(name.name()),
            _ => None,
        })
    }

    pub(crate) fn run_with<'o>(
        &self,
        p: &'o Process,
        machine: &mut Machine,
        object: Term<'o>,
        effects: Option<&mut dyn Effects<'o>>,
    ) -> Option<Term<'o>>
    where
        'a: 'o,
    {
        let Machine { stack, variables } = std::mem::take(machine);
        let effects = effects.map(|effects| effects as &mut dyn Effects<'o>);
        let mut run = Run { p, object, stack, variables, effects };
        let result = self.clauses.iter().find_map(|clause| {
            run.take_apart(&clause.tests)?;
            run.evaluate(clause)
        });
        *machine = Machine { stack: recycle(run.stack), variables: recycle(run.variables) };
        result
    }
}

struct Run<'o, 'r> {
    p: &'o Process,
    object: Term<'o>,
    stack: Vec<Term<'o>>,
    variables: Vec<Term<'o>>,
    effects: Option<&'r mut dyn Effects<'o>>,
}

impl<'o> Run<'o, '_> {
    #[inline]
    fn take_apart(&mut self, tests: &[Test<'o>]) -> Option<()> {
        self.variables.clear();
        self.stack.clear();
        self.stack.push(self.object);
        for test in tests {
            let term = self.stack.pop()?;
            match test {
                Test::Any => {}
                Test::Bind => self.variables.push(term),
                Test::Variable(at) => (self.variables[*at] == term).then_some(())?,
                Test::Constant(constant) => (*constant == term).then_some(())?,
                Test::Tuple(size) => {
                    self.stack.extend(term.as_tuple().filter(|it| it.len() == *size)?.iter().rev());
                }
                Test::Cons => self.stack.extend(term.as_cons().map(|(head, tail)| [tail, head])?),
                Test::Map(pattern) => {
                    let map = term.as_map()?;
                    for (key, _) in pattern.iter().rev() {
                        self.stack.push(map.get(key)?);
                    }
                }
            }
        }
        Some(())
    }

    #[inline]
    fn evaluate(&mut self, clause: &Clause<'o>) -> Option<Term<'o>> {
        let (p, mut next) = (self.p, 0);
        while let Some(&operation) = clause.operations.get(next) {
            let is_body = next >= clause.guards;
            next += 1;
            let result = match operation {
                Operation::Constant(term) => Some(term),
                Operation::Variable(at) => Some(self.variables[at]),
                Operation::Object => Some(self.object),
                Operation::Cons => self.apply(2, |terms| Some(p.cons(terms[0], terms[1]))),
                Operation::Tuple(size) => self.apply(size, |terms| Some(p.tuple(terms))),
                Operation::Map(size) => self.apply(2 * size, |terms| {
                    let pairs = terms.as_chunks::<2>().0.iter().map(|&pair| pair.into());
                    Some(Map::new(p, &mut pairs.collect::<Pairs>()).term())
                }),
                Operation::Call(function, arity) => {
                    self.apply(arity, |terms| function.call(p, terms))
                }
                Operation::All(unit, count) => self.apply(count, |terms| {
                    let all =
                        terms.iter().try_fold(true, |all, it| Some(all & (it.as_bool()? == unit)));
                    all.map(|all| Term::bool(all == unit))
                }),
                Operation::GoOnIf(expected, label) => match self.stack.pop()?.as_bool() {
                    Some(value) if value == expected => continue,
                    value => {
                        next = clause.labels[label];
                        value.map(Term::bool)
                    }
                },
                Operation::Require => {
                    (self.stack.pop()? == Term::bool(true)).then_some(())?;
                    continue;
                }
                Operation::Discard => {
                    self.stack.pop();
                    continue;
                }
                Operation::Effect(name, arity) => {
                    let operands = self.stack.split_off(self.stack.len() - arity);
                    self.effects.as_mut()?.perform(p, name.name(), &operands)
                }
            };
            self.stack.push(result.or_else(|| is_body.then(|| atom!("EXIT")))?);
        }
        Some(self.stack.pop().unwrap_or(Term::NIL))
    }

    /// Takes `count` operands from the stack.
    #[inline]
    fn apply(
        &mut self,
        count: usize,
        operation: impl FnOnce(&[Term<'o>]) -> Option<Term<'o>>,
    ) -> Option<Term<'o>> {
        let start = self.stack.len() - count;
        let result = operation(&self.stack[start..]);
        self.stack.truncate(start);
        result
    }
}

/// The number of a variable such as `'$1'`.
#[inline(always)]
fn variable(term: Term<'_>) -> Option<u32> {
    match term.atom_name()?.as_bytes() {
        [b'$', digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
        [b'$', ..] => longer_variable(&term.atom_name()?[1..]),
        _ => None,
    }
}

fn longer_variable(digits: &str) -> Option<u32> {
    let is_plain = digits.starts_with(|c| matches!(c, '1'..='9'));
    digits.parse().ok().filter(|_| is_plain)
}

/// Whether a part of a pattern matches anything.
#[inline(always)]
fn is_wild(term: Term<'_>) -> bool {
    term.atom_name() == Some("_") || variable(term).is_some()
}
