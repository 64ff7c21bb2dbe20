//! Compiles arms to a decision tree.
//!
//! Each arm is a row of checks that are still open. The first check of the first row suggests a
//! question, such as "what shape has this path?". The rows that the question bears on are dealt to
//! the answers that they survive, less the checks that the answer settles, and each answer goes on
//! with its own rows.
//!
//! A row that survives several answers is copied to each, which is what lets a pure decision tree
//! grow exponentially. So copies are paid for from a budget that is linear in the size of the arms.
//! The rows after the last one that the question bears on, or after the budget's end, are not
//! dealt at all: they are compiled once, and every answer whose own rows fail goes there.
//!
//! Only a bounded number of rows that do not care is looked past, and only the next few checks of
//! a row are searched, so the time is linear too. Missing a check merely makes it later.

use std::collections::VecDeque;

use erlcast_ir::{BlockId, Comparison, IntOp, Op, Test, TypeTest, ValueId, Values};
use erlcast_term::{Term, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::paths::{PathId, Paths};
use super::patterns::{Arm, Check, Shape};
use super::scope::Join;
use super::source::for_each_variable;
use super::{Lowerer, records};

/// How many of a row's next checks are searched.
const CHECK_WINDOW: usize = 64;
/// How many rows that do not care about a question are looked past.
const ROW_WINDOW: usize = 8;
/// The most that the copies for one question may cost, in checks.
const COPY_LIMIT: usize = 64;

#[derive(Clone)]
struct Row {
    arm: usize,
    /// The open checks, the next one last.
    checks: Vec<(PathId, Check)>,
    /// What the arm's guard and bindings cost to copy, in checks.
    weight: usize,
}

impl Row {
    /// The next few checks on `path`.
    fn checks_on(&self, path: PathId) -> impl Iterator<Item = &Check> {
        let next = self.checks.iter().rev().take(CHECK_WINDOW);
        next.filter(move |(it, _)| *it == path).map(|(_, check)| check)
    }

    /// Drops those of them that are `settled`.
    fn without(mut self, path: PathId, settled: impl Fn(&Check) -> bool) -> Row {
        let next = self.checks.split_off(self.checks.len().saturating_sub(CHECK_WINDOW));
        self.checks.extend(next.into_iter().filter(|(it, check)| *it != path || !settled(check)));
        self
    }
}

struct Tree<'b, 'a> {
    paths: &'b mut Paths,
    arms: &'b [Arm<'a>],
    entries: Vec<Join>,
    budget: usize,
}

impl<'a> Lowerer<'a> {
    /// Finds the first arm that matches and whose guard holds, or goes to `none`. Merging an arm's
    /// join goes on in it, with its variables bound, and gives its outputs.
    pub(super) fn decide(
        &mut self,
        paths: &mut Paths,
        arms: &[Arm<'a>],
        none: BlockId,
    ) -> Vec<Join> {
        let rows: VecDeque<Row> = (arms.iter().enumerate())
            .map(|(index, arm)| {
                let mut weight = 1 + arm.bindings.len();
                let mut pending: Vec<_> = arm.guards.iter().flatten().copied().collect();
                while let Some(id) = pending.pop() {
                    self.node(id).for_each_child(|child| pending.push(child));
                    weight += 1;
                }
                Row { arm: index, checks: arm.checks.iter().rev().cloned().collect(), weight }
            })
            .collect();
        let budget = COPY_LIMIT + rows.iter().map(|it| it.checks.len() + it.weight).sum::<usize>();
        let entries = arms.iter().map(|_| self.join()).collect();
        let mut tree = Tree { paths, arms, entries, budget };
        self.rows(&mut tree, rows, none);
        tree.entries
    }

    fn rows(&mut self, tree: &mut Tree, mut rows: VecDeque<Row>, none: BlockId) {
        let checkpoint = tree.paths.checkpoint();
        while self.code.is_live() {
            let Some(first) = rows.front() else {
                self.code.jump(none, &[]);
                break;
            };
            let rest = match first.checks.last().cloned() {
                None => {
                    let arm = first.arm;
                    rows.pop_front();
                    let rest = self.block_for(&rows, none);
                    self.leaf(tree, arm, rest);
                    rest
                }
                Some((path, Check::Shape(_))) => self.ask_shape(tree, &mut rows, path, none),
                Some((path, check)) => self.ask(tree, &mut rows, path, check, none),
            };
            if rest != none {
                self.code.enter(rest);
            }
        }
        tree.paths.restore(checkpoint);
    }

    /// The block in which `rows` will be tried.
    fn block_for(&mut self, rows: &VecDeque<Row>, none: BlockId) -> BlockId {
        if rows.is_empty() { none } else { self.code.block() }
    }

    fn branch_rows(&mut self, tree: &mut Tree, block: BlockId, rows: VecDeque<Row>, rest: BlockId) {
        if block != rest {
            self.code.enter(block);
            with_stack(|| self.rows(tree, rows, rest));
        }
    }

    /// The end of a row. What only the body needs, such as the rest of a bitstring, is computed
    /// after the guard.
    fn leaf(&mut self, tree: &mut Tree, index: usize, otherwise: BlockId) {
        let arm = &tree.arms[index];
        let mut tested = FxHashSet::default();
        for_each_variable(self.source.nodes, arm.guards.iter().flatten().copied(), |name| {
            tested.insert(name);
        });
        for (name, path) in arm.bindings.iter().filter(|(name, _)| tested.contains(name)) {
            let value = self.path_value(tree.paths, *path);
            self.bind(name, value);
        }
        self.guards(arm.guards, otherwise);
        let checkpoint = tree.paths.checkpoint();
        for (name, path) in arm.bindings.iter().filter(|(name, _)| !tested.contains(name)) {
            let value = self.path_value(tree.paths, *path);
            self.bind(name, value);
        }
        let outputs: Values =
            arm.outputs.iter().map(|&it| self.path_value(tree.paths, it)).collect();
        tree.paths.restore(checkpoint);
        self.arrive(&mut tree.entries[index], &outputs);
    }

    /// Asks for the shape of `path`, and returns the block for the rows that stay in `rows`.
    fn ask_shape(
        &mut self,
        tree: &mut Tree,
        rows: &mut VecDeque<Row>,
        path: PathId,
        none: BlockId,
    ) -> BlockId {
        let shape_of = |row: &Row| {
            row.checks_on(path).find_map(|check| match check {
                Check::Shape(shape) => Some(shape.clone()),
                _ => None,
            })
        };
        let mut shapes = Vec::new();
        let mut numbers = FxHashMap::default();
        let count = tree.group(rows, |row, affordable| {
            let Some(shape) = shape_of(row) else { return Bearing::None };
            if !affordable(shapes.len() + usize::from(!numbers.contains_key(&shape))) {
                return Bearing::TooCostly;
            }
            numbers.entry(shape).or_insert_with_key(|shape| {
                shapes.push(shape.clone());
                shapes.len() - 1
            });
            Bearing::Decides
        });

        // The last answer is "none of these".
        let mut answers = vec![VecDeque::new(); shapes.len() + 1];
        for row in rows.drain(..count) {
            match shape_of(&row) {
                Some(shape) => {
                    let (number, check) = (numbers[&shape], Check::Shape(shape));
                    answers[number].push_back(row.without(path, |it| *it == check));
                }
                None => answers.iter_mut().for_each(|rows| rows.push_back(row.clone())),
            }
        }
        let rest = self.block_for(rows, none);
        let blocks: Vec<_> = answers.iter().map(|rows| self.block_for(rows, rest)).collect();
        let value = self.path_value(tree.paths, path);
        self.dispatch(value, shapes.into_iter().zip(blocks.clone()), blocks[blocks.len() - 1]);
        for (block, rows) in blocks.into_iter().zip(answers) {
            self.branch_rows(tree, block, rows, rest);
        }
        rest
    }

    /// Goes to the block for the shape of `value`.
    fn dispatch(
        &mut self,
        value: ValueId,
        shapes: impl Iterator<Item = (Shape, BlockId)>,
        default: BlockId,
    ) {
        enum Step {
            Is(TypeTest, BlockId),
            Float(Term, BlockId),
            Sizes(Vec<(Term, BlockId)>),
            Switch(Vec<(Term, BlockId)>),
        }
        let (mut steps, mut sizes, mut cases) = (Vec::new(), Vec::new(), Vec::new());
        for (shape, block) in shapes {
            match shape {
                Shape::Type(ty) => steps.push(Step::Is(ty, block)),
                Shape::Tuple(size) => sizes.push((size, block)),
                Shape::Literal(term @ Term::Float(_)) => steps.push(Step::Float(term, block)),
                Shape::Literal(term) => cases.push((term, block)),
            }
        }
        match sizes[..] {
            [] => {}
            [(size, block)] => steps.push(Step::Is(TypeTest::TupleOf(size), block)),
            _ => {
                let sizes = sizes.into_iter().map(|(size, block)| (Term::Int(size.into()), block));
                steps.push(Step::Sizes(sizes.collect()));
            }
        }
        if !cases.is_empty() {
            steps.push(Step::Switch(cases));
        }
        let last = steps.len() - 1;
        for (index, step) in steps.into_iter().enumerate() {
            let next = if index == last { default } else { self.code.block() };
            match step {
                Step::Is(ty, block) => self.code.branch(Test::Is(ty), &[value], block, next),
                Step::Float(term, block) => self.code.switch(value, vec![(term, block)], next),
                Step::Switch(cases) => self.code.switch(value, cases, next),
                Step::Sizes(sizes) => {
                    self.code.require(Test::Is(TypeTest::Tuple), &[value], next);
                    let size = self.code.pure(Op::TupleSize, &[value]);
                    self.code.switch(size, sizes, default);
                }
            }
            if index != last {
                self.code.enter(next);
            }
        }
    }

    /// Asks whether a check holds, and returns the block for the rows that stay in `rows`.
    fn ask(
        &mut self,
        tree: &mut Tree,
        rows: &mut VecDeque<Row>,
        path: PathId,
        check: Check,
        none: BlockId,
    ) -> BlockId {
        let question = match check {
            Check::AtLeast { next, .. } => size_question(rows, path, next),
            check => check,
        };
        let survives = |row: &Row, answer| {
            row.checks_on(path).all(|check| implied(&question, answer, check) != Some(false))
        };
        let count = tree.group(rows, |row, affordable| {
            if survives(row, true) && survives(row, false) {
                Bearing::None
            } else if affordable(1) {
                Bearing::Decides
            } else {
                Bearing::TooCostly
            }
        });
        let mut answers = [VecDeque::new(), VecDeque::new()];
        for row in rows.drain(..count) {
            let settle = |row: Row, answer| {
                row.without(path, |check| implied(&question, answer, check) == Some(true))
            };
            match (survives(&row, true), survives(&row, false)) {
                (true, true) => {
                    answers[0].push_back(settle(row.clone(), true));
                    answers[1].push_back(settle(row, false));
                }
                (true, false) => answers[0].push_back(settle(row, true)),
                (false, true) => answers[1].push_back(settle(row, false)),
                (false, false) => {}
            }
        }
        let rest = self.block_for(rows, none);
        let [when_true, when_false] = answers;
        let no = self.block_for(&when_false, rest);

        // What is computed before the test serves all the rows, and the rest only those that pass.
        if question == Check::Defined {
            self.path_operands(tree.paths, path);
        } else {
            self.path_value(tree.paths, path);
        }
        if let Check::Equal(other) = question {
            self.path_value(tree.paths, other);
        }
        let checkpoint = tree.paths.checkpoint();
        self.require_check(tree.paths, path, &question, no);
        with_stack(|| self.rows(tree, when_true, rest));
        tree.paths.restore(checkpoint);
        self.branch_rows(tree, no, when_false, rest);
        rest
    }

    /// Goes on if a check that is no shape holds.
    fn require_check(&mut self, paths: &mut Paths, path: PathId, check: &Check, no: BlockId) {
        if *check == Check::Defined {
            return self.attempt_path(paths, path, no);
        }
        let exact = Test::Compare(Comparison::Exact);
        let value = self.path_value(paths, path);
        match *check {
            Check::Equal(other) => {
                let other = self.path_value(paths, other);
                self.code.require(exact, &[value, other], no);
            }
            Check::Accessible => {
                let [yes, private] = self.code.blocks();
                let is_exported = self.code.pure(Op::Element(records::IS_EXPORTED), &[value]);
                self.branch_on_boolean(is_exported, yes, private);
                self.code.enter(private);
                let module = self.code.pure(Op::Element(records::MODULE), &[value]);
                self.code.switch(module, vec![(Term::Atom(self.module.name.clone()), yes)], no);
                self.code.enter(yes);
            }
            Check::AtLeast { total: size, .. } | Check::Exactly(size) => {
                let size = self.code.int(size as i64);
                match check {
                    Check::Exactly(_) => self.code.require(exact, &[value, size], no),
                    _ => self.code.require_at_least(value, size, no),
                }
            }
            Check::Remainder { unit, remainder } => {
                let (op, operand) = match unit.is_power_of_two() {
                    true => (IntOp::And, unit - 1),
                    false => (IntOp::Rem, unit),
                };
                let [operand, remainder] = [operand, remainder].map(|it| self.code.int(it as i64));
                let found = self.code.pure(Op::Int(op), &[value, operand]);
                self.code.require(exact, &[found, remainder], no);
            }
            Check::Shape(_) | Check::Defined => unreachable!("these are asked in their own ways"),
        }
    }
}

/// What a question means to a row.
enum Bearing {
    /// It survives one answer at most.
    Decides,
    /// It survives every answer.
    None,
    /// Taking it in would cost too many copies of the rows before it.
    TooCostly,
}

impl Tree<'_, '_> {
    /// The number of leading rows that are dealt to the answers of a question, which is at least
    /// one. `bearing` gets a test of whether the rows so far can be paid for with that many copies.
    fn group(
        &mut self,
        rows: &VecDeque<Row>,
        mut bearing: impl FnMut(&Row, &mut dyn FnMut(usize) -> bool) -> Bearing,
    ) -> usize {
        let limit = self.budget.min(COPY_LIMIT);
        let (mut count, mut cost, mut indifferent, mut weight) = (0, 0, 0, 0);
        for (index, row) in rows.iter().enumerate() {
            let mut proposed = cost;
            let mut affordable = |copies: usize| {
                proposed = copies * weight;
                proposed <= limit
            };
            match bearing(row, &mut affordable) {
                Bearing::Decides => (count, cost) = (index + 1, proposed),
                Bearing::TooCostly => break,
                Bearing::None => {
                    indifferent += 1;
                    weight += row.checks.len() + row.weight;
                    let ends_all = row.checks.is_empty() && self.arms[row.arm].guards.is_empty();
                    if ends_all || indifferent > ROW_WINDOW {
                        break;
                    }
                }
            }
        }
        self.budget -= cost;
        count
    }
}

/// The one test of a number of bits that gives room for `needed`, and that asks no more than any of
/// the leading rows that need as much.
fn size_question(rows: &VecDeque<Row>, path: PathId, needed: u64) -> Check {
    let (mut least, mut is_exact, mut indifferent) = (None, true, 0);
    for row in rows {
        let size = row.checks_on(path).find_map(|check| match *check {
            Check::AtLeast { total, exact, .. } => Some((total, exact)),
            Check::Exactly(size) => Some((size, true)),
            _ => None,
        });
        match size {
            Some((total, exact)) if total >= needed => {
                is_exact &= exact && least.is_none_or(|least| least == total);
                least = Some(least.map_or(total, |least: u64| least.min(total)));
            }
            _ if indifferent == ROW_WINDOW => break,
            _ => indifferent += 1,
        }
    }
    let total = least.unwrap_or(needed);
    if is_exact {
        Check::Exactly(total)
    } else {
        Check::AtLeast { next: total, total, exact: false }
    }
}

/// What the answer to a question says about a check on the same path: that it is settled, that its
/// row cannot match, or nothing.
fn implied(question: &Check, answer: bool, check: &Check) -> Option<bool> {
    // The least number of bits that the row can do with, and whether it takes no more.
    let size = match *check {
        Check::AtLeast { total, exact, .. } => Some((total, exact)),
        Check::Exactly(size) => Some((size, true)),
        _ => None,
    };
    let refuted = |is_refuted: bool| is_refuted.then_some(false);
    match (question, size) {
        (&Check::AtLeast { total: known, .. }, Some((total, exact))) => match *check {
            _ if !answer => refuted(total >= known),
            _ if exact && total < known => Some(false),
            Check::AtLeast { next, .. } if next <= known => Some(true),
            _ => None,
        },
        (&Check::Exactly(known), Some((total, exact))) if answer => {
            Some(if exact { total == known } else { total <= known })
        }
        (&Check::Exactly(known), Some((total, exact))) => refuted(exact && total == known),
        (&Check::Remainder { unit, remainder }, Some((total, exact))) => {
            refuted(exact && (total % unit == remainder) != answer)
        }
        _ => match (question, check) {
            (&Check::Exactly(known), &Check::Remainder { unit, remainder }) if answer => {
                Some(known % unit == remainder)
            }
            _ => (question == check).then_some(answer),
        },
    }
}
