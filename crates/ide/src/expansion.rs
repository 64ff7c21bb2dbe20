//! What a call of a macro turns into.

use erlcast_db::{Db, File};
use erlcast_syntax::ast::{ExprId, Item, Nodes};
use erlcast_syntax::{Span, TokenKind as K, print_expr, print_form};
use rustc_hash::FxHashSet;

use crate::expanded::items;
use crate::structure::structure;

/// The expressions that the macro at the cursor gives, or the whole form if it gives something else.
pub(crate) fn expansion(db: &dyn Db, file: File, offset: u32) -> Option<String> {
    let (name, call) = call_at(db, file, offset)?;
    let item = items(db, file).iter().rfind(|it| contains(it.source.form.span, name))?;
    if item.recovered {
        return None;
    }
    // A macro without parameters leaves alone the parentheses after it.
    let as_exprs = item.form.nodes().and_then(|nodes| {
        let roots = [name, call].into_iter().find_map(|span| exprs_of(item, nodes, span))?;
        Some(roots.iter().map(|&id| print_expr(nodes, id)).collect::<Vec<_>>().join(",\n"))
    });
    Some(as_exprs.unwrap_or_else(|| print_form(&item.form).trim_end().to_owned()))
}

/// The `?NAME` at the cursor, without and with its arguments.
pub(crate) fn call_at(db: &dyn Db, file: File, offset: u32) -> Option<(Span, Span)> {
    let t = structure(db, file);
    let at = t.token_before(offset.saturating_add(1))?;
    let candidates = [at, at.wrapping_sub(1), at.wrapping_sub(2)];
    let question = candidates.into_iter().find(|&it| t.kind(it) == K::Question)?;
    let name = crate::span(db, file, &t.extent(question..question + 2));
    let arguments = t.tokens.get(question + 2).filter(|it| it.kind == K::LParen);
    let end = arguments.and_then(|it| it.close).map_or(name.end, |close| t.range(close).end);
    crate::touches(name, offset).then_some((name, Span { end, ..name }))
}

/// The outermost expressions within `call`, unless something around them takes a token from it, as
/// `2 * ?SUM(1, 2)` takes the `+` of `2 * 1 + 2`.
fn exprs_of(item: &Item, nodes: &Nodes, call: Span) -> Option<Vec<ExprId>> {
    let (mut inside, mut children) = (Vec::new(), FxHashSet::default());
    for (id, expr) in nodes.exprs.iter() {
        let at = &item.source[id];
        if contains(call, at.span) {
            inside.push(id);
            expr.for_each_child(|child| _ = children.insert(child));
        } else if matches!(expr, erlcast_syntax::ast::Expr::Binary { .. })
            && (call.start..call.end).contains(&at.anchor)
        {
            return None;
        }
    }
    inside.retain(|id| !children.contains(id));
    (!inside.is_empty()).then_some(inside)
}

fn contains(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}
