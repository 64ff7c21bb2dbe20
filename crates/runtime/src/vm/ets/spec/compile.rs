//! Compiling a match specification. The messages are those that `ets:test_ms/2` gives on OTP.

use smallvec::SmallVec;

use super::functions::Function;
use super::{Clause, Dialect, Operation, Spec, Test, variable};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::work_list::Room;

type Compiled<T> = Result<T, String>;

impl<'a> Spec<'a> {
    /// Compiles a list of clauses, which may be empty.
    pub(crate) fn new(source: Term<'a>, dialect: Dialect) -> Compiled<Spec<'a>> {
        let count = source.length().map_err(|_| "Match programs are not in a list.")?;
        let mut clauses = Vec::with_capacity(count);
        for clause in source.items() {
            let parts = clause.as_array().ok_or("Match program part is not a tuple of arity 3.")?;
            clauses.push(Compiler::new(dialect).clause(parts)?);
        }
        Ok(Spec { clauses })
    }
}

enum Task<'a> {
    Expression(Term<'a>),
    Emit(Operation<'a>),
    Label(usize),
}

struct Compiler<'a> {
    dialect: Dialect,
    in_body: bool,
    /// The number of each variable and its place in the order of binding, sorted by number.
    variables: SmallVec<[(u32, usize); 4]>,
    operations: Vec<Operation<'a>>,
    labels: Vec<usize>,
    /// What is left to do, the next last.
    tasks: SmallVec<[Task<'a>; 4]>,
}

impl<'a> Compiler<'a> {
    fn new(dialect: Dialect) -> Compiler<'a> {
        let (variables, operations, labels, tasks) = Default::default();
        Compiler { dialect, in_body: false, variables, operations, labels, tasks }
    }

    fn clause(mut self, [head, guards, body]: [Term<'a>; 3]) -> Compiled<Clause<'a>> {
        let tests = self.head(head)?;
        guards.length().map_err(|_| "Match expression is not a list.")?;
        for guard in guards.items() {
            self.expression(guard)?;
            self.operations.push(Operation::Require);
        }
        if self.dialect == Dialect::Table && body.as_cons().is_none() {
            return Err("Body clause does not return anything.".into());
        }
        let guards = self.operations.len();
        self.in_body = true;
        body.length().map_err(|_| "Body expression is not a list.")?;
        for (at, expression) in body.items().enumerate() {
            self.operations.extend((at != 0).then_some(Operation::Discard));
            self.expression(expression)?;
        }
        Ok(Clause { head, body, tests, operations: self.operations, labels: self.labels, guards })
    }

    fn head(&mut self, mut head: Term<'a>) -> Compiled<Vec<Test<'a>>> {
        let mut tests = Vec::with_capacity(16);
        if self.dialect == Dialect::Trace {
            // It is matched against a list of arguments, and may be written as a tuple of them.
            if let Some(arguments) = head.as_tuple() {
                for &argument in arguments {
                    tests.push(Test::Cons);
                    self.pattern(argument, &mut tests)?;
                }
                head = Term::NIL;
            } else if !head.is_list() && !super::is_wild(head) {
                return Err("Match head is invalid in this context.".into());
            }
        }
        self.pattern(head, &mut tests)?;
        Ok(tests)
    }

    fn pattern(&mut self, whole: Term<'a>, tests: &mut Vec<Test<'a>>) -> Compiled<()> {
        let mut room = Room::new();
        let mut pending = room.list();
        pending.push(whole);
        while let Some(pattern) = pending.pop() {
            tests.push(if let Some(number) = variable(pattern) {
                self.place_of(number).map(Test::Variable).unwrap_or_else(|at| {
                    self.variables.insert(at, (number, self.variables.len()));
                    Test::Bind
                })
            } else if pattern == atom!("_") {
                Test::Any
            } else if let Some(elements) = pattern.as_tuple() {
                elements.iter().rev().for_each(|&it| pending.push(it));
                Test::Tuple(elements.len())
            } else if let Some((head, tail)) = pattern.as_cons() {
                pending.push(tail);
                pending.push(head);
                Test::Cons
            } else if let Some(map) = pattern.as_map() {
                let (keys, values): (Vec<_>, Vec<_>) = map.iter().unzip();
                if keys.iter().any(|&key| variable(key).is_some()) {
                    return Err("Variable found in map key.".into());
                } else if keys.contains(&atom!("_")) {
                    return Err("Underscore found in map key.".into());
                }
                for value in values.into_iter().rev() {
                    pending.push(value);
                }
                Test::Map(map)
            } else {
                Test::Constant(pattern)
            });
        }
        Ok(())
    }

    /// Where a variable is in the order of binding, or else where it would go in `variables`.
    fn place_of(&self, number: u32) -> Result<usize, usize> {
        self.variables.binary_search_by_key(&number, |it| it.0).map(|at| self.variables[at].1)
    }

    fn expression(&mut self, expression: Term<'a>) -> Compiled<()> {
        self.tasks.push(Task::Expression(expression));
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Expression(expression) => self.expand(expression)?,
                Task::Emit(operation) => self.operations.push(operation),
                Task::Label(label) => self.labels[label] = self.operations.len(),
            }
        }
        Ok(())
    }

    /// Arranges for `operation` to follow its operands.
    fn after(&mut self, operands: &[Term<'a>], operation: Operation<'a>) {
        self.tasks.push(Task::Emit(operation));
        self.tasks.extend(operands.iter().rev().copied().map(Task::Expression));
    }

    fn expand(&mut self, term: Term<'a>) -> Compiled<()> {
        if let Some(number) = variable(term) {
            let unbound = |_| format!("Variable ${number} is unbound.");
            self.operations.push(Operation::Variable(self.place_of(number).map_err(unbound)?));
        } else if term == atom!("$_") {
            self.operations.push(Operation::Object);
        } else if term == atom!("$$") {
            self.operations.extend(self.variables.iter().map(|it| Operation::Variable(it.1)));
            self.operations.push(Operation::Constant(Term::NIL));
            self.operations.extend(self.variables.iter().map(|_| Operation::Cons));
        } else if let Some((head, tail)) = term.as_cons() {
            self.after(&[head, tail], Operation::Cons);
        } else if let Some(map) = term.as_map() {
            let operands: Vec<_> = map.iter().flat_map(|(key, value)| [key, value]).collect();
            self.after(&operands, Operation::Map(map.len()));
        } else if let Some(elements) = term.as_tuple() {
            match *elements {
                [only] if let Some(inner) = only.as_tuple() => {
                    self.after(inner, Operation::Tuple(inner.len()));
                }
                [name, ref operands @ ..] if let Some(name) = name.atom_name() => {
                    self.call(term, name, operands)?;
                }
                _ => {
                    let hint = "(tuples are written {{ ... }})";
                    let call = sketch(term);
                    return Err(format!("{call} is neither a function call, nor a tuple {hint}."));
                }
            }
        } else {
            self.operations.push(Operation::Constant(term));
        }
        Ok(())
    }

    fn call(&mut self, call: Term<'a>, name: &'static str, operands: &[Term<'a>]) -> Compiled<()> {
        let misused = |how| Err(format!("Special form '{name}' called {how} in {}.", sketch(call)));
        match (name, operands) {
            ("const", &[constant]) => self.operations.push(Operation::Constant(constant)),
            ("const", _) => return misused("with more than one argument"),
            ("and" | "or" | "andalso" | "orelse", []) => return misused("without arguments"),
            ("self", [_, ..]) => return misused("with arguments"),
            ("and" | "or", _) => {
                self.after(operands, Operation::All(name == "and", operands.len()))
            }
            ("andalso" | "orelse", [others @ .., last]) => {
                let (label, expected) = (self.labels.len(), name == "andalso");
                self.labels.push(0);
                self.tasks.extend([Task::Label(label), Task::Expression(*last)]);
                others
                    .iter()
                    .rev()
                    .for_each(|&it| self.after(&[it], Operation::GoOnIf(expected, label)));
            }
            _ if let Some(function) = Function::find(name, operands.len()) => {
                self.after(operands, Operation::Call(function, operands.len()));
            }
            _ => return self.tracing_call(name, operands),
        }
        Ok(())
    }

    fn tracing_call(&mut self, name: &'static str, operands: &[Term<'a>]) -> Compiled<()> {
        let arity = operands.len();
        match (name, arity) {
            ("return_trace" | "exception_trace" | "is_seq_trace" | "get_seq_token", 0)
            | ("caller" | "caller_line" | "get_tcw" | "process_dump", 0)
            | ("current_stacktrace", 0..=1)
            | ("message" | "display" | "silent" | "set_tcw", 1)
            | ("enable_trace" | "disable_trace", 1..=2)
            | ("set_seq_token", 2)
            | ("trace", 2..=3) => {}
            _ => return Err(format!("Function {name}/{arity} does_not_exist.")),
        }
        if self.dialect == Dialect::Table && name.ends_with("_tcw") {
            return Err(format!("Function {name}/{arity} cannot be called in this context."));
        } else if self.dialect == Dialect::Table {
            return Err(format!("Special form '{name}' used in wrong dialect."));
        } else if !self.in_body && !matches!(name, "is_seq_trace" | "get_tcw") {
            return Err(format!("Special form '{name}' called in guard context."));
        }
        self.after(operands, Operation::Effect(Atom::known(name), arity));
        Ok(())
    }
}

/// A tuple as a message shows it: its atoms and small integers, and dots for the rest.
fn sketch(tuple: Term<'_>) -> String {
    let element = |term: &Term<'_>| match (term.atom_name(), term.as_small()) {
        (Some(name), _) if name.starts_with(char::is_lowercase) => name.to_owned(),
        (Some(name), _) => format!("'{name}'"),
        (_, Some(value)) => value.to_string(),
        _ => "...".to_owned(),
    };
    let elements: Vec<_> = tuple.as_tuple().unwrap_or_default().iter().map(element).collect();
    format!("{{{}}}", elements.join(","))
}
