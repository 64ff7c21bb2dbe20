//! Long runs of clauses that only map constants to constants become data.
//!
//! ```text
//! width(8986) -> 2;
//! width(C) when is_integer(C, 9193, 9196) -> 2;     a search in three constant tuples
//! ...
//! ```

use std::collections::BTreeMap;

use erlcast_ir::{BlockId, Comparison, IntOp, Op, Repr, Test, TypeTest, ValueId};
use erlcast_syntax::ast::{BinaryOp, Clause, Expr, ExprId};
use erlcast_term::{Atom, Term};

use super::Lowerer;
use super::code::native;
use super::paths::{PathId, Paths};
use super::patterns::{Arm, Check, Variables};

/// The fewest clauses that become a table. Fewer are faster as a switch, and not large.
const LEAST_CLAUSES: usize = 48;
/// How many places a tuple may have for each range of integers that it is indexed by.
const DENSITY: i64 = 3;
/// What stands in the unused places of such a tuple.
const HOLE: &str = "$hole";

pub(super) enum Table {
    /// A value or [`HOLE`] for each integer from `first` on.
    Dense { first: i64, values: Vec<Term> },
    /// Ascending ranges of integers that do not overlap: the least, the greatest and the value.
    Ranges(Vec<(i64, i64, Term)>),
    /// A map.
    Map(Term),
}

/// The pattern for each subject, and the clause that has the guard and the body.
pub(super) type Row<'a> = (&'a [ExprId], &'a Clause);

/// Some leading rows.
struct Run<'a> {
    length: usize,
    table: Table,
    /// The subjects that make up the key.
    columns: Vec<usize>,
    /// The rows that are not in the table.
    others: Vec<Row<'a>>,
}

impl<'a> Lowerer<'a> {
    /// An arm that stands for some of the leading rows, and whose output is their value. The others
    /// among those rows, which match nothing that the table does, come with it. All are taken from
    /// `rows`.
    pub(super) fn table(
        &self,
        paths: &mut Paths,
        subjects: &[PathId],
        rows: &mut &[Row<'a>],
        variables: Variables,
    ) -> Option<(Arm<'a>, Vec<Row<'a>>)> {
        if rows.len() < LEAST_CLAUSES {
            return None;
        }
        let run = self.ranges(rows, variables).or_else(|| self.pairs(rows))?;
        let keys = run.columns.iter().map(|&column| subjects.get(column).copied());
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let key = if let [key] = keys[..] { key } else { paths.op(Op::Tuple, keys) };
        let entry = paths.entry(run.table, key);
        let (checks, outputs) = (vec![(entry, Check::Defined)], vec![entry]);
        *rows = &rows[run.length..];
        Some((Arm { checks, outputs, ..Arm::default() }, run.others))
    }

    /// The patterns that are not `_`, each with its column.
    fn keys(&self, patterns: &[ExprId]) -> impl Iterator<Item = (usize, ExprId)> {
        let is_key = |id: ExprId| !matches!(self.node(id), Expr::Var(name) if name == "_");
        patterns.iter().copied().enumerate().filter(move |(_, id)| is_key(*id))
    }

    fn constant_body(&self, clause: &Clause) -> Option<&'a Term> {
        let [body] = *clause.body else { return None };
        self.source.constant(body)
    }

    /// A table of the leading rows whose patterns are literals in the same columns.
    fn pairs(&self, rows: &[Row]) -> Option<Run<'a>> {
        let columns: Vec<usize> = self.keys(rows[0].0).map(|(column, _)| column).collect();
        let pair = |(patterns, clause): &Row| {
            let value = self.constant_body(clause).filter(|_| clause.guards.is_empty())?;
            self.keys(patterns)
                .map(|(column, _)| column)
                .eq(columns.iter().copied())
                .then_some(())?;
            let keys = self.keys(patterns).map(|(_, id)| {
                self.source.constant(id).filter(|_| self.source.fact(id).is_literal).cloned()
            });
            let mut keys: Vec<Term> = keys.collect::<Option<_>>()?;
            let key = if keys.len() > 1 { Term::tuple(keys) } else { keys.pop()? };
            Some((key, value.clone()))
        };
        let pairs: Vec<_> = rows.iter().map_while(pair).collect();
        let length = Some(pairs.len()).filter(|length| *length >= LEAST_CLAUSES)?;
        // Reversed, so that the first clause for a key counts.
        let table = Table::Map(Term::map(pairs.into_iter().rev()));
        Some(Run { length, table, columns, others: Vec::new() })
    }

    /// A table of the leading rows that each take a range of integers in the same column.
    fn ranges(&self, rows: &[Row<'a>], variables: Variables) -> Option<Run<'a>> {
        let (column, _) = self.keys(rows[0].0).next()?;
        let mut ranges = BTreeMap::<i64, (i64, Option<&Term>)>::new();
        let mut others = Vec::new();
        for &(patterns, clause) in rows {
            let mut keys = self.keys(patterns);
            let key = keys.next().filter(|key| key.0 == column && keys.next().is_none());
            let Some((low, high)) = key.and_then(|key| self.range(key.1, clause, variables)) else {
                break;
            };
            let value = self.constant_body(clause);
            let overlaps = ranges.range(..=high).next_back().is_some_and(|(_, it)| it.0 >= low);
            if overlaps || value.is_none() && 2 * others.len() >= ranges.len() {
                break;
            }
            others.extend(value.is_none().then_some((patterns, clause)));
            ranges.insert(low, (high, value));
        }
        let length = ranges.len();
        let count = Some(length - others.len()).filter(|count| *count >= LEAST_CLAUSES)?;
        let mut merged: Vec<(i64, i64, Term)> = Vec::new();
        for (low, (high, value)) in ranges {
            let Some(value) = value else { continue };
            match merged.last_mut() {
                Some(last) if last.1 + 1 == low && last.2 == *value => last.1 = high,
                _ => merged.push((low, high, value.clone())),
            }
        }
        let table = dense(&merged, count).unwrap_or(Table::Ranges(merged));
        Some(Run { length, table, columns: vec![column], others })
    }

    /// The least and greatest of the integers that a pattern and its guard take, which are not none.
    fn range(&self, pattern: ExprId, clause: &Clause, variables: Variables) -> Option<(i64, i64)> {
        let (name, tests) = match (self.node(pattern), &*clause.guards) {
            (_, []) => return self.integer(pattern).map(|value| (value, value)),
            (Expr::Var(name), [tests]) => (name, tests),
            _ => return None,
        };
        // In a `case` the variable might be compared, or be used after it.
        if variables == Variables::Compare {
            return None;
        }
        let (mut is_integer, mut low, mut high) = (false, None, None);
        let mut pending = tests.to_vec();
        while let Some(test) = pending.pop() {
            let (least, greatest) = match self.node(test) {
                Expr::Binary { op: BinaryOp::AndAlso, left, right } => {
                    pending.extend([left, right]);
                    continue;
                }
                Expr::Binary { op, left, right } => self.bound(name, *op, *left, *right)?,
                Expr::Call { callee, args } => {
                    let function = self.module.bif(self.source.nodes, *callee, args.len());
                    let is_subject = self.is(*args.first()?, name);
                    function.filter(|it| *it == "is_integer" && is_subject)?;
                    is_integer = true;
                    match args[1..] {
                        [] => (None, None),
                        [low, high] => (Some(self.integer(low)?), Some(self.integer(high)?)),
                        _ => return None,
                    }
                }
                _ => return None,
            };
            low = low.max(least);
            high = high.into_iter().chain(greatest).min();
        }
        Some((low?, high?)).filter(|(low, high)| is_integer && low <= high)
    }

    /// The bounds that a comparison puts on the integer `name`.
    fn bound(
        &self,
        name: &Atom,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
    ) -> Option<(Option<i64>, Option<i64>)> {
        let (lesser, greater, gap) = match op {
            BinaryOp::LessEq => (left, right, 0),
            BinaryOp::Less => (left, right, 1),
            BinaryOp::GreaterEq => (right, left, 0),
            BinaryOp::Greater => (right, left, 1),
            _ => return None,
        };
        if self.is(lesser, name) {
            Some((None, Some(self.integer(greater)?.checked_sub(gap)?)))
        } else if self.is(greater, name) {
            Some((Some(self.integer(lesser)?.checked_add(gap)?), None))
        } else {
            None
        }
    }

    fn is(&self, id: ExprId, variable: &Atom) -> bool {
        matches!(self.node(id), Expr::Var(name) if name == variable)
    }

    fn integer(&self, id: ExprId) -> Option<i64> {
        self.source.constant(id)?.as_int()
    }

    /// Gives the value for `key`, or goes to `missing`.
    pub(super) fn look_up(&mut self, table: &Table, key: ValueId, missing: BlockId) -> ValueId {
        match table {
            Table::Map(map) => {
                let map = self.code.constant(map.clone());
                self.code.attempt(Op::MapGet, &[map, key], missing)
            }
            Table::Dense { first, values } => {
                self.code.require(Test::Is(TypeTest::Small), &[key], missing);
                let key = self.code.pure(Op::Untag, &[key]);
                let [before, low, high] =
                    [-1, 0, values.len() as i64 - 1].map(|it| self.code.int(first + it));
                self.code.require_at_least(key, low, missing);
                self.code.require_at_least(high, key, missing);
                let index = self.code.pure(Op::Int(IntOp::Sub), &[key, before]);
                let value = self.nth(index, values.iter().cloned());
                if values.iter().any(|value| value.is_atom(HOLE)) {
                    let found = self.code.block();
                    self.code.switch(value, vec![(Term::atom(HOLE), missing)], found);
                    self.code.enter(found);
                }
                value
            }
            Table::Ranges(ranges) => {
                self.code.require(Test::Is(TypeTest::Integer), &[key], missing);
                let least = self.code.constant(Term::Int(ranges[0].0));
                self.code.require_at_least(key, least, missing);
                let index = self.search(key, ranges);
                let greatest = self.nth(index, ranges.iter().map(|range| Term::Int(range.1)));
                self.code.require_at_least(greatest, key, missing);
                self.nth(index, ranges.iter().map(|range| range.2.clone()))
            }
        }
    }

    /// The raw index, from 1, of the last range that does not start above `key`. There is one.
    fn search(&mut self, key: ValueId, ranges: &[(i64, i64, Term)]) -> ValueId {
        let [head, probe, below, above, done] = self.code.blocks();
        let [one, count] = [1, ranges.len() as i64].map(|it| self.code.int(it));
        let [low, high] = [(); 2].map(|()| self.code.param(head, Repr::Int));
        self.code.jump(head, &[one, count]);
        self.code.enter(head);
        self.code.branch(Test::Compare(Comparison::Less), &[low, high], probe, done);

        self.code.enter(probe);
        let sum = self.code.pure(Op::Int(IntOp::Add), &[low, high]);
        let lower = self.code.pure(Op::Int(IntOp::Shr), &[sum, one]);
        let upper = self.code.pure(Op::Int(IntOp::Add), &[lower, one]);
        let start = self.nth(upper, ranges.iter().map(|range| Term::Int(range.0)));
        self.code.branch(Test::Compare(Comparison::Less), &[key, start], below, above);
        self.code.enter(below);
        self.code.jump(head, &[low, lower]);
        self.code.enter(above);
        self.code.jump(head, &[upper, high]);
        self.code.enter(done);
        low
    }

    /// The item at a raw index, counted from 1.
    fn nth(&mut self, index: ValueId, items: impl Iterator<Item = Term>) -> ValueId {
        let (index, tuple) =
            (self.code.pure(Op::Tag, &[index]), self.code.constant(Term::tuple(items)));
        self.code.pure(native("erlang", "element", 2), &[index, tuple])
    }
}

/// The ranges of `count` clauses as one tuple, if that is small and so are its keys for any word.
fn dense(ranges: &[(i64, i64, Term)], count: usize) -> Option<Table> {
    let (first, last) = (ranges.first()?.0, ranges.last()?.1);
    let is_small = first > -(1 << 28) && last < 1 << 28;
    if !is_small || last - first >= DENSITY * count as i64 {
        return None;
    }
    let mut values = vec![Term::atom(HOLE); (last - first + 1) as usize];
    for (low, high, value) in ranges {
        if value.is_atom(HOLE) {
            return None;
        }
        values[(low - first) as usize..=(high - first) as usize].fill(value.clone());
    }
    Some(Table::Dense { first, values })
}
