//! The parts of a subject that patterns speak of.
//!
//! A path is a pure computation from the subjects, such as "the head of the second element". Equal
//! paths are one, which is how clauses come to share their tests. A path is computed where a test
//! or a clause first needs it.

use erlcast_ir::{BlockId, Failure, Op, ValueId, Values};
use erlcast_syntax::ast::ExprId;
use erlcast_term::{Atom, with_stack};
use la_arena::{Arena, ArenaMap, Idx};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowerer;
use super::tables::Table;

pub(super) type PathId = Idx<Path>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Path {
    Value(ValueId),
    Op(Op, SmallVec<[PathId; 3]>),
    /// A guard expression, with the variables of the pattern that it sees. It may fail.
    Guard(ExprId, Vec<(Atom, PathId)>),
    /// The entry for a key in one of [`Paths::tables`]. It may fail.
    Entry(usize, PathId),
}

#[derive(Default)]
pub(super) struct Paths {
    paths: Arena<Path>,
    ids: FxHashMap<Path, PathId>,
    tables: Vec<Table>,
    /// The paths that were computed on the way to the current block, and in what order.
    computed: ArenaMap<PathId, ValueId>,
    trail: Vec<PathId>,
}

impl Paths {
    pub(super) fn intern(&mut self, path: Path) -> PathId {
        *self.ids.entry(path).or_insert_with_key(|path| self.paths.alloc(path.clone()))
    }

    pub(super) fn value(&mut self, value: ValueId) -> PathId {
        self.intern(Path::Value(value))
    }

    pub(super) fn op(&mut self, op: Op, operands: impl IntoIterator<Item = PathId>) -> PathId {
        self.intern(Path::Op(op, operands.into_iter().collect()))
    }

    pub(super) fn entry(&mut self, table: Table, key: PathId) -> PathId {
        self.tables.push(table);
        self.intern(Path::Entry(self.tables.len() - 1, key))
    }

    /// The value that a path is without any computation.
    pub(super) fn as_value(&self, id: PathId) -> Option<ValueId> {
        match self.paths[id] {
            Path::Value(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn checkpoint(&self) -> usize {
        self.trail.len()
    }

    /// Forgets what was computed since `checkpoint`, as the code leaves the blocks that have it.
    pub(super) fn restore(&mut self, checkpoint: usize) {
        for id in self.trail.drain(checkpoint..) {
            self.computed.remove(id);
        }
    }

    fn known(&self, id: PathId) -> Option<ValueId> {
        self.as_value(id).or_else(|| self.computed.get(id).copied())
    }

    fn record(&mut self, id: PathId, value: ValueId) -> ValueId {
        self.computed.insert(id, value);
        self.trail.push(id);
        value
    }
}

impl Lowerer<'_> {
    /// The value of a path. One that may fail has been through [`Lowerer::attempt_path`].
    pub(super) fn path_value(&mut self, paths: &mut Paths, id: PathId) -> ValueId {
        if let Some(value) = paths.known(id) {
            return value;
        }
        let Path::Op(op, _) = paths.paths[id].clone() else {
            unreachable!("a check that it is defined comes before the use of a path");
        };
        let operands = with_stack(|| self.path_operands(paths, id));
        paths.record(id, self.code.pure(op, &operands))
    }

    /// The values that a path is computed from.
    pub(super) fn path_operands(&mut self, paths: &mut Paths, id: PathId) -> Values {
        let operands: SmallVec<[PathId; 3]> = match &paths.paths[id] {
            Path::Value(_) => SmallVec::new(),
            Path::Op(_, operands) => operands.clone(),
            Path::Guard(_, variables) => variables.iter().map(|(_, path)| *path).collect(),
            Path::Entry(_, key) => [*key].into_iter().collect(),
        };
        operands.into_iter().map(|operand| self.path_value(paths, operand)).collect()
    }

    /// Computes a path that may fail, and goes to `otherwise` if it does.
    pub(super) fn attempt_path(&mut self, paths: &mut Paths, id: PathId, otherwise: BlockId) {
        if paths.known(id).is_some() {
            return;
        }
        let operands = self.path_operands(paths, id);
        let value = match &paths.paths[id] {
            Path::Value(value) => *value,
            Path::Op(op, _) => self.code.attempt(op.clone(), &operands, otherwise),
            Path::Entry(table, _) => self.look_up(&paths.tables[*table], operands[0], otherwise),
            Path::Guard(expr, variables) => self.scoped(|this| {
                variables.iter().zip(operands).for_each(|((name, _), it)| this.bind(name, it));
                let outer = this.code.failure.replace(Failure::Guard(otherwise));
                let value = this.value(*expr);
                this.code.failure = outer;
                value
            }),
        };
        paths.record(id, value);
    }
}
