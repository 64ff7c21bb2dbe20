//! Turns patterns into lists of checks on paths.
//!
//! `{ok, [X | _]}` for the subject `s` is "`s` is a pair, `s.0` is `ok`, `s.1` is a cell", with `X`
//! standing for `s.1.head`. A check comes after those that make its path computable.

mod segments;

use erlcast_ir::{Op, TypeTest, ValueId};
use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, RecordField, RecordName};
use erlcast_term::{Atom, Term, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::segments::{Cursor, Extent};
use super::Lowerer;
use super::code::internal;
use super::paths::{Path, PathId, Paths};
use super::records::{self, NativeName};
use super::source::{Initial, for_each_variable};

/// How many characters of a string are tested one by one, where clauses can share the tests.
const STRING_PREFIX: usize = 6;

/// One way in which subjects can match.
#[derive(Default)]
pub(super) struct Arm<'a> {
    pub(super) checks: Vec<(PathId, Check)>,
    pub(super) bindings: Vec<(Atom, PathId)>,
    /// What is brought to the code for this arm, besides the variables.
    pub(super) outputs: Vec<PathId>,
    pub(super) guards: &'a [Box<[ExprId]>],
}

impl Arm<'_> {
    /// The first few values that some part of the subject must equal.
    pub(super) fn compared(&self, paths: &Paths) -> Vec<ValueId> {
        let values = self.checks.iter().filter_map(|(_, check)| match check {
            Check::Equal(other) => paths.as_value(*other),
            _ => None,
        });
        values.take(4).collect()
    }
}

/// A claim about the value of a path.
#[derive(Clone, PartialEq)]
pub(super) enum Check {
    Shape(Shape),
    Equal(PathId),
    /// Computing it does not fail.
    Defined,
    /// This module may see the fields of a native record with that definition.
    Accessible,
    /// A number of bits is at least `next`. It must later be found to be at least `total`, or
    /// exactly that.
    AtLeast {
        next: u64,
        total: u64,
        exact: bool,
    },
    Exactly(u64),
    /// A number of bits leaves `remainder` when it is divided by `unit`.
    Remainder {
        unit: u64,
        remainder: u64,
    },
}

/// Sets of terms, of which no two overlap.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// An atom, a number or nil.
    Literal(Term),
    Tuple(u32),
    /// The cells, maps, native records or bitstrings.
    Type(TypeTest),
}

/// What a variable in a pattern means if it is bound already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variables {
    /// Its value.
    Compare,
    /// Nothing: the pattern binds it anew, as in a fun's head or a generator.
    Shadow,
}

pub(super) struct ArmBuilder<'b, 'a> {
    pub(super) paths: &'b mut Paths,
    /// If set, only the parts of a pattern that have one of these variables must match.
    pub(super) only: Option<&'b FxHashSet<&'a Atom>>,
    lowerer: &'b mut Lowerer<'a>,
    variables: Variables,
    arm: Arm<'a>,
    /// Comparisons go last, since they are slow and no switch can make them.
    comparisons: Vec<(PathId, Check)>,
    bound: FxHashMap<&'a Atom, PathId>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn arm<'b>(
        &'b mut self,
        paths: &'b mut Paths,
        variables: Variables,
    ) -> ArmBuilder<'b, 'a> {
        let (arm, comparisons, bound) = Default::default();
        ArmBuilder { paths, only: None, lowerer: self, variables, arm, comparisons, bound }
    }
}

impl<'a> ArmBuilder<'_, 'a> {
    pub(super) fn finish(mut self) -> Arm<'a> {
        self.arm.checks.append(&mut self.comparisons);
        self.arm
    }

    pub(super) fn check(&mut self, path: PathId, check: Check) {
        self.arm.checks.push((path, check));
    }

    pub(super) fn output(&mut self, path: PathId) {
        self.arm.outputs.push(path);
    }

    fn constant(&mut self, term: Term) -> PathId {
        self.paths.value(self.lowerer.code.constant(term))
    }

    fn raw(&mut self, value: u64) -> PathId {
        self.paths.value(self.lowerer.code.int(value as i64))
    }

    fn defined(&mut self, op: Op, operands: impl IntoIterator<Item = PathId>) -> PathId {
        let path = self.paths.op(op, operands);
        self.check(path, Check::Defined);
        path
    }

    /// Requires a cell, and gives its head and tail.
    pub(super) fn cell(&mut self, path: PathId) -> [PathId; 2] {
        self.check(path, Check::Shape(Shape::Type(TypeTest::Cons)));
        [Op::Head, Op::Tail].map(|op| self.paths.op(op, [path]))
    }

    pub(super) fn element(&mut self, tuple: PathId, index: u32) -> PathId {
        self.paths.op(Op::Element(index), [tuple])
    }

    /// Requires exactly `term`.
    pub(super) fn literal(&mut self, path: PathId, term: &Term) {
        match term {
            Term::Atom(_) | Term::Int(_) | Term::Big(_) | Term::Float(_) | Term::Nil => {
                self.check(path, Check::Shape(Shape::Literal(term.clone())));
            }
            Term::List(list) => {
                let (first, rest) = list.items.split_at(list.items.len().min(STRING_PREFIX));
                let path = self.prefix(path, first);
                match Term::list_with_tail(rest.iter().cloned(), list.tail.clone()) {
                    rest @ Term::List(_) => self.compare(path, rest),
                    tail => self.literal(path, &tail),
                }
            }
            _ => self.compare(path, term.clone()),
        }
    }

    fn compare(&mut self, path: PathId, term: Term) {
        let other = self.constant(term);
        self.comparisons.push((path, Check::Equal(other)));
    }

    /// Requires a list that starts with `items`, and gives the rest.
    fn prefix(&mut self, list: PathId, items: &[Term]) -> PathId {
        items.iter().fold(list, |list, item| {
            let [head, tail] = self.cell(list);
            with_stack(|| self.literal(head, item));
            tail
        })
    }

    /// Requires that the value of `path` matches a pattern.
    pub(super) fn pattern(&mut self, id: ExprId, path: PathId) {
        if let Some(only) = self.only
            && !self.lowerer.source.fact(id).is_literal
            && !self.mentions([id], only)
        {
            return;
        }
        with_stack(|| match self.lowerer.node(id) {
            Expr::Var(name) => self.variable(name, path),
            Expr::Match { pattern, value } => {
                self.pattern(*pattern, path);
                self.pattern(*value, path);
            }
            Expr::Tuple(items) => {
                self.check(path, Check::Shape(Shape::Tuple(items.len() as u32)));
                for (&item, index) in items.iter().zip(0..) {
                    let element = self.element(path, index);
                    self.pattern(item, element);
                }
            }
            Expr::List { items, tail } => {
                let rest = self.items(path, items);
                self.pattern(*tail, rest);
            }
            Expr::Binary { op: BinaryOp::Append, left, right } => {
                match self.lowerer.source.constant(*left).and_then(Term::as_list) {
                    Some(items) => {
                        let rest = self.prefix(path, items);
                        self.pattern(*right, rest);
                    }
                    None => self.never(),
                }
            }
            Expr::Map { base: None, fields } => {
                self.check(path, Check::Shape(Shape::Type(TypeTest::Map)));
                for field in fields {
                    let key = self.operand(field.key, &FxHashMap::default());
                    let value = self.defined(Op::MapGet, [path, key]);
                    self.pattern(field.value, value);
                }
            }
            Expr::Record { base: None, name, fields } => self.record(name, fields, path),
            Expr::Bits(segments) => {
                self.check(path, Check::Shape(Shape::Type(TypeTest::Bitstring)));
                self.segments(segments, path, Cursor::default(), Extent::Whole);
            }
            _ => match self.lowerer.source.constant(id) {
                Some(term) => self.literal(path, term),
                // A number that is too large to fold, or no pattern at all.
                None => {
                    let other = self.operand(id, &FxHashMap::default());
                    self.comparisons.push((path, Check::Equal(other)));
                }
            },
        });
    }

    /// Whether one of `names` is in the patterns.
    pub(super) fn mentions(
        &self,
        patterns: impl IntoIterator<Item = ExprId>,
        names: &FxHashSet<&Atom>,
    ) -> bool {
        let mut found = false;
        for_each_variable(self.lowerer.source.nodes, patterns, |it| found |= names.contains(it));
        found
    }

    fn items(&mut self, list: PathId, items: &[ExprId]) -> PathId {
        items.iter().fold(list, |list, &item| {
            let [head, tail] = self.cell(list);
            self.pattern(item, head);
            tail
        })
    }

    fn never(&mut self) {
        let nil = self.constant(Term::Nil);
        self.literal(nil, &Term::Int(0));
    }

    fn variable(&mut self, name: &'a Atom, path: PathId) {
        if name == "_" {
            return;
        }
        if let Some(&first) = self.bound.get(name) {
            self.comparisons.push((path, Check::Equal(first)));
        } else if self.variables == Variables::Compare
            && let Some(value) = self.lowerer.variable(name)
        {
            match self.lowerer.code.known(value).cloned() {
                Some(term) => self.literal(path, &term),
                None => self.comparisons.push((path, Check::Equal(self.paths.value(value)))),
            }
        } else {
            self.bound.insert(name, path);
            self.arm.bindings.push((name.clone(), path));
        }
    }

    /// A key or a size, which sees `earlier` and the variables from outside the pattern.
    fn operand(&mut self, id: ExprId, earlier: &FxHashMap<&Atom, PathId>) -> PathId {
        if let Some(term) = self.lowerer.source.constant(id) {
            return self.constant(term.clone());
        }
        if let Expr::Var(name) = self.lowerer.node(id) {
            if let Some(&path) = earlier.get(name) {
                return path;
            }
            if let Some(value) = self.lowerer.variable(name) {
                return self.paths.value(value);
            }
        }
        let mut seen = Vec::new();
        for_each_variable(self.lowerer.source.nodes, [id], |name| {
            seen.extend(earlier.get(name).map(|&path| (name.clone(), path)));
        });
        let path = self.paths.intern(Path::Guard(id, seen));
        self.check(path, Check::Defined);
        path
    }

    fn record(&mut self, name: &RecordName, fields: &[RecordField], path: PathId) {
        if let Some(record) = self.lowerer.module.tuple_record(name) {
            self.check(path, Check::Shape(Shape::Tuple(record.size())));
            let tag = self.element(path, 0);
            self.literal(tag, &Term::Atom(record.name().clone()));
            for (initial, index) in record.initials(fields).into_iter().zip(1..) {
                if let Initial::Given(pattern) = initial {
                    let element = self.element(path, index);
                    self.pattern(pattern, element);
                }
            }
            return;
        }
        let Some(name) = self.lowerer.native_name(name) else { return self.never() };
        self.native_record(path, name, !fields.is_empty());
        for field in fields {
            let name = self.constant(Term::Atom(field.name.text.clone()));
            let value = self.defined(internal("record_get", 2), [path, name]);
            self.pattern(field.value, value);
        }
    }

    /// Requires a native record of that name, and if `is_opened` one whose fields may be seen.
    pub(super) fn native_record(&mut self, path: PathId, name: NativeName, is_opened: bool) {
        self.check(path, Check::Shape(Shape::Type(TypeTest::Record)));
        let definition = self.paths.op(internal("record_definition", 1), [path]);
        let mut require = |part, term: Term| {
            let part = self.element(definition, part);
            self.literal(part, &term);
        };
        match name {
            NativeName::Any if is_opened => self.check(definition, Check::Accessible),
            NativeName::Any => {}
            NativeName::Known { module, name, is_remote } => {
                require(records::NAME, Term::Atom(name));
                require(records::MODULE, Term::Atom(module));
                if is_remote && is_opened {
                    require(records::IS_EXPORTED, Term::boolean(true));
                }
            }
        }
    }
}
