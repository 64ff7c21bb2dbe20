//! The positions that `erl_parse` derives from whole subtrees.
//!
//! A call, a match or a clause is where its first part begins. That is found by visiting positions
//! in the order of the abstract format for as long as they do not move forward, which matters
//! because a macro can put its arguments in any order.

use super::Parser;
use crate::ast::*;

/// A chain of calls or a macro's body keeps one position all the way, and must not make this
/// quadratic.
const MAX_VISITS: u32 = 200;

impl Parser<'_> {
    pub(super) fn first_position(&self, id: ExprId) -> Position {
        let mut first = self.out.source[id];
        walk_expr(self.out, id, &mut while_not_later(&mut first));
        first
    }

    pub(super) fn first_type_position(&self, id: TypeId) -> Position {
        let mut first = self.out.source[id];
        walk_type(self.out, id, &mut while_not_later(&mut first));
        first
    }

    pub(super) fn last_position(&self, id: ExprId) -> Position {
        let mut last = self.out.source[id];
        let mut visits = 0;
        walk_expr(self.out, id, &mut |at| {
            if (at.line, at.column) > (last.line, last.column) {
                last = *at;
            }
            visits += 1;
            visits < MAX_VISITS
        });
        last
    }
}

fn while_not_later(first: &mut Position) -> impl FnMut(&Position) -> bool {
    let mut visits = 0;
    move |at| {
        visits += 1;
        let go_on = (at.line, at.column) <= (first.line, first.column) && visits < MAX_VISITS;
        if go_on {
            *first = *at;
        }
        go_on
    }
}

/// Is shown each position, and says whether to go on.
type Visit<'a> = &'a mut dyn FnMut(&Position) -> bool;

fn walk_expr(tree: &Builder, id: ExprId, visit: Visit<'_>) -> bool {
    let source = &tree.source;
    let walk = |id, visit: Visit<'_>| erlcast_term::with_stack(|| walk_expr(tree, id, visit));
    let optional = |id: Option<ExprId>, visit: Visit<'_>| id.is_none_or(|id| walk(id, visit));
    if !visit(&source[id]) {
        return false;
    }
    match &tree.nodes[id] {
        Expr::Var(_) | Expr::Literal(_) => true,
        Expr::List { items, tail } => {
            walk(items[0], visit)
                && items[1..].iter().all(|&item| visit(source.cell(item)) && walk(item, visit))
                && walk(*tail, visit)
        }
        Expr::Bits(segments) => segments
            .iter()
            .all(|s| visit(&source[s.mark]) && walk(s.value, visit) && optional(s.size, visit)),
        Expr::Map { base, fields } => {
            optional(*base, visit)
                && fields
                    .iter()
                    .all(|f| visit(&source[f.mark]) && walk(f.key, visit) && walk(f.value, visit))
        }
        Expr::Record { base, fields, .. } => {
            optional(*base, visit)
                && fields.iter().all(|f| visit(&source[f.mark]) && walk(f.value, visit))
        }
        Expr::RecordIndex { field, .. } => visit(&source[field.mark]),
        Expr::Case { clauses, .. }
        | Expr::If(clauses)
        | Expr::Fun { clauses, .. }
        | Expr::Receive { clauses, after: None } => {
            let value =
                if let Expr::Case { value, .. } = tree.nodes[id] { Some(value) } else { None };
            optional(value, visit)
                && clauses.iter().all(|clause| {
                    visit(&source[clause.mark]) && clause.children().all(|id| walk(id, visit))
                })
        }
        expr => {
            let mut go_on = true;
            expr.for_each_child(|child| go_on = go_on && walk(child, visit));
            go_on
        }
    }
}

fn walk_type(tree: &Builder, id: TypeId, visit: Visit<'_>) -> bool {
    let mut go_on = visit(&tree.source[id]);
    if let Type::Remote { name, .. } = &tree.nodes[id] {
        go_on = go_on && visit(&tree.source[name.name.mark]);
    }
    tree.nodes[id].for_each_child(|child| go_on = go_on && walk_type(tree, child, visit));
    go_on
}
