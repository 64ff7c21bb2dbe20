//! What the variables of a function refer to.

use erlcast_syntax::ast::ExprId;
use la_arena::{Arena, ArenaMap, Idx};

pub(super) type VariableId = Idx<Variable>;

/// The variables of one function.
///
/// An occurrence is an [`Expr::Var`](erlcast_syntax::ast::Expr::Var), or the
/// [`Expr::Fun`](erlcast_syntax::ast::Expr::Fun) that binds its own name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables {
    /// The parts of a merged variable come before it.
    all: Arena<Variable>,
    occurrences: ArenaMap<ExprId, VariableId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Variable {
    source: Source,
    is_used: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Binding(ExprId),
    /// It is whichever of these the path taken has bound. With none, it is unbound.
    Merge(Vec<VariableId>),
}

impl Variables {
    /// The occurrences that can have bound the variable at `occurrence`, in the order of the text.
    ///
    /// A binding has just itself. After a `case` there is one for each clause. `_`, an unbound
    /// variable and an expression that is no occurrence have none.
    pub fn bindings(&self, occurrence: ExprId) -> Vec<ExprId> {
        self.occurrences.get(occurrence).map_or_else(Vec::new, |&id| self.bindings_of(id).collect())
    }

    /// The occurrences that have to keep the same name as `occurrence`, itself included.
    pub fn occurrences(&self, occurrence: ExprId) -> Vec<ExprId> {
        let mut occurs = ArenaMap::default();
        self.occurrences.values().for_each(|&id| _ = occurs.insert(id, ()));
        // Two clauses only share a variable if something after them uses it.
        let mut shared = ArenaMap::<VariableId, VariableId>::default();
        for (id, variable) in self.all.iter().rev() {
            let whole = shared.get(id).copied().or(occurs.get(id).map(|()| id));
            if let (Source::Merge(parts), Some(whole)) = (&variable.source, whole) {
                parts.iter().for_each(|&part| _ = shared.insert(part, whole));
            }
        }
        let group = |id: VariableId| shared.get(id).copied().unwrap_or(id);
        let wanted = self.occurrences.get(occurrence).map(|&id| group(id));
        self.occurrences
            .iter()
            .filter(|&(_, &id)| Some(group(id)) == wanted)
            .map(|(at, _)| at)
            .collect()
    }

    pub(super) fn bindings_of(&self, id: VariableId) -> impl Iterator<Item = ExprId> {
        let mut pending = vec![id];
        std::iter::from_fn(move || {
            loop {
                match &self.all[pending.pop()?].source {
                    Source::Binding(at) => return Some(*at),
                    Source::Merge(parts) => pending.extend(parts.iter().rev()),
                }
            }
        })
    }

    pub(super) fn bind(&mut self, at: ExprId) -> VariableId {
        let id = self.all.alloc(Variable { source: Source::Binding(at), is_used: false });
        self.occurrences.insert(at, id);
        id
    }

    pub(super) fn merge(&mut self, parts: Vec<VariableId>) -> VariableId {
        match parts[..] {
            [only] => only,
            _ => self.all.alloc(Variable { source: Source::Merge(parts), is_used: false }),
        }
    }

    /// Notes that `at` uses a variable, and tells whether anything had before.
    pub(super) fn refer(&mut self, at: ExprId, id: VariableId) -> bool {
        self.occurrences.insert(at, id);
        std::mem::replace(&mut self.all[id].is_used, true)
    }

    pub(super) fn is_used(&self, id: VariableId) -> bool {
        self.all[id].is_used
    }

    /// The bindings that nothing uses.
    pub(super) fn unused(&self) -> Vec<ExprId> {
        let mut is_used: Vec<_> = self.all.values().map(|variable| variable.is_used).collect();
        let index = |id: VariableId| id.into_raw().into_u32() as usize;
        let mut unused = Vec::new();
        for (id, variable) in self.all.iter().rev() {
            match (&variable.source, is_used[index(id)]) {
                (Source::Binding(at), false) => unused.push(*at),
                (Source::Merge(parts), true) => {
                    parts.iter().for_each(|&part| is_used[index(part)] = true)
                }
                _ => {}
            }
        }
        unused
    }
}
