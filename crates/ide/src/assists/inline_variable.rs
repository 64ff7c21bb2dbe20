//! Puts the value of a variable in the place of its uses, and removes `Variable = Value`.

use erlcast_syntax::TokenKind as K;
use erlcast_syntax::ast::{Expr, ExprId};
use erlcast_term::Term;

use super::editing::{line_indentation, reindented};
use super::tree::{Effect, Slot, Tree};
use super::{AssistKind, Context, Offers};

pub(super) fn inline_variable(cx: &Context, offers: &mut Offers) -> Option<()> {
    let (t, tree) = (cx.t, cx.tree()?);
    let word = t.range(t.word_at(cx.selection.start)?);
    let here = tree.exprs().find(|&id| tree.range(id) == word && cx.selection.end <= word.end)?;
    let Expr::Var(name) = tree.node(here) else { return None };
    let [binding] = tree.variables.bindings(here)[..] else { return None };
    let statement = tree.parent(binding)?;
    let (&Expr::Match { pattern, value }, Slot::Statement(body)) =
        (tree.node(statement), tree.slot(statement))
    else {
        return None;
    };
    let rest = &body[body.iter().position(|&id| id == statement)? + 1..];
    let mut uses = tree.variables.occurrences(binding);
    uses.retain(|&id| id != binding);

    let is_written = |id: ExprId| {
        !tree.source[id].is_from_macro() && !t.is_in_macro_call(t.token_from(tree.range(id).start))
    };
    let is_sound = pattern == binding
        && !uses.is_empty()
        && [binding, statement].into_iter().chain(uses.iter().copied()).all(is_written)
        && !tree.unseen_variables().any(|at| t.text(at) == name)
        && uses.iter().all(|&at| tree.is_within(at, rest) && fits(tree, value, at))
        && keeps_variables(tree, value, rest)
        && keeps_effects(tree, value, rest, &uses);
    if !is_sound {
        return None;
    }

    // The comments between the two statements stay.
    let own = tree.outer_range(statement);
    let comma = t.range(t.token_from(own.end));
    let after = &t.source()[comma.end as usize..];
    let mut edits = vec![
        cx.replace(own.start..comma.end + (after.len() - after.trim_start().len()) as u32, ""),
    ];
    for at in uses {
        let range = tree.range(at);
        let text = reindented(t, &tree.range(value), line_indentation(t.source(), range.start));
        let text = if needs_parentheses(tree, value, at) { format!("({text})") } else { text };
        edits.push(cx.replace(range, text));
    }
    offers.add("inline_variable", AssistKind::Inline, format!("Inline `{name}`"), edits)
}

fn parts<'t>(tree: &'t Tree, root: ExprId) -> impl Iterator<Item = ExprId> + 't {
    tree.exprs().filter(move |&id| tree.is_within(id, &[root]))
}

/// Whether `value` is allowed in the place of the variable `at`, and means the same there.
fn fits(tree: &Tree, value: ExprId, at: ExprId) -> bool {
    if let Expr::Var(_) = tree.node(value) {
        return !tree.is_under(at, Slot::Fixed);
    }
    let is_for_guards = |id| match tree.node(id) {
        Expr::Binary { op, .. } => !matches!(op.name(), "++" | "--"),
        Expr::Fun { .. } | Expr::LocalFun(_) | Expr::ExternalFun { .. } | Expr::Record { .. } => {
            false
        }
        _ => true,
    };
    let fits_guard = tree.effect(value) < Effect::Any && parts(tree, value).all(is_for_guards);
    let changes_meaning =
        tree.parent(at).is_some_and(|parent| match (tree.node(parent), tree.node(value)) {
            (Expr::Call { callee, .. }, Expr::Literal(Term::Atom(_))) => *callee == at,
            (Expr::Bits(_), Expr::String(_)) => true,
            _ => false,
        });
    !tree.is_under(at, Slot::Pattern)
        && !tree.is_under(at, Slot::Fixed)
        && !changes_meaning
        && (fits_guard || !tree.is_under(at, Slot::Guard))
}

/// Whether each variable of `value` means the same anywhere in `rest`, and none is bound for `rest`.
fn keeps_variables(tree: &Tree, value: ExprId, rest: &[ExprId]) -> bool {
    let names: Vec<_> = parts(tree, value).filter_map(|id| tree.variable(id)).collect();
    let is_rebound = |id| {
        tree.variable(id).is_some_and(|name| names.contains(&name))
            && tree.is_within(id, rest)
            && tree.is_binding(id)
    };
    let is_used_later = |binding| {
        tree.variables.occurrences(binding).iter().any(|&id| !tree.is_within(id, &[value]))
    };
    !tree.exprs().any(is_rebound) && !tree.leaking_bindings(value).any(is_used_later)
}

/// Whether whatever `value` does still happens once, and before the same things.
fn keeps_effects(tree: &Tree, value: ExprId, rest: &[ExprId], uses: &[ExprId]) -> bool {
    let effect = tree.effect(value);
    // Two funs with the same text are not equal.
    let is_unique = effect == Effect::Any
        || parts(tree, value).any(|id| matches!(tree.node(id), Expr::Fun { .. }));
    if is_unique && uses.len() > 1 {
        return false;
    }
    let of_statement = |id: ExprId| match *tree.node(id) {
        Expr::Match { pattern, value } if tree.is_binding(pattern) => tree.effect(value),
        _ => tree.effect(id),
    };
    // Once the first use has succeeded, the others will too.
    let comes_first = |&at: &ExprId| {
        let Some(approach) = tree.approach(at) else { return false };
        let Some(position) = rest.iter().position(|&id| id == approach.statement) else {
            return false;
        };
        let statements = rest[..position].iter().map(|&id| of_statement(id));
        let operands = approach.earlier.iter().map(|&id| tree.effect(id));
        statements
            .chain(operands)
            .chain([approach.unordered])
            .all(|other| other.commutes_with(effect))
    };
    effect == Effect::None || uses.iter().any(comes_first)
}

fn needs_parentheses(tree: &Tree, value: ExprId, at: ExprId) -> bool {
    let t = tree.t;
    let token = t.token_from(tree.range(at).start);
    if t.kind_before(token, 1) == K::LParen && t.kind(token + 1) == K::RParen {
        return false;
    }
    let is_operand = tree.parent(at).is_some_and(|parent| {
        matches!(tree.node(parent), Expr::Binary { .. } | Expr::Unary { .. })
    });
    match tree.node(value) {
        Expr::Var(_) => false,
        Expr::Match { .. } | Expr::Catch(_) => !matches!(tree.slot(at), Slot::Statement(_)),
        Expr::Binary { .. } | Expr::Unary { .. } => is_operand || tree.needs_primary(at),
        Expr::Literal(_) | Expr::Char(_)
            if matches!(t.kind(token + 1), K::Colon | K::Slash | K::Comma | K::RBits) =>
        {
            false
        }
        _ => tree.needs_primary(at),
    }
}
