//! Binds the selected expression to a variable, before the statement that has it.
//!
//! The operands that are evaluated before it get variables too, if the order could be seen.

use erlcast_syntax::ast::{Expr, ExprId};

use super::editing::{fresh_name, indentation, line_indentation, reindented};
use super::tree::Tree;
use super::{AssistKind, Context, Offers};

pub(super) fn extract_variable(cx: &Context, offers: &mut Offers) -> Option<()> {
    let tree = cx.tree().filter(|_| !cx.selection.is_empty())?;
    let [id] = tree.selected(&cx.selection)?[..] else { return None };
    if matches!(tree.node(id), Expr::Var(_) | Expr::Match { .. }) {
        return None;
    }
    let approach = tree.approach(id)?;

    // Whatever moves overtakes all that stays to its left.
    let (mut moved, mut effect) = (vec![id], tree.effect(id));
    for &operand in approach.earlier.iter().rev() {
        if !tree.effect(operand).commutes_with(effect) {
            tree.selected(&tree.range(operand)).filter(|roots| *roots == [operand])?;
            moved.insert(0, operand);
            effect = effect.max(tree.effect(operand));
        }
    }
    if !effect.commutes_with(approach.unordered)
        || moved.iter().any(|&it| would_capture(tree, it, approach.statement))
    {
        return None;
    }

    let (source, start) = (cx.t.source(), tree.outer_range(approach.statement).start);
    let separator = indentation(source, start).map_or(", ".into(), |blanks| format!(",\n{blanks}"));
    let (mut bindings, mut edits, mut names) = (String::new(), Vec::new(), Vec::<String>::new());
    for id in moved {
        let name = fresh_name("Value", |name| {
            tree.has_variable(name) || names.iter().any(|it| it == name)
        });
        let value = reindented(cx.t, &tree.range(id), line_indentation(source, start));
        bindings += &format!("{name} = {value}{separator}");
        edits.push(cx.replace(tree.outer_range(id), padded(source, tree, id, &name)));
        names.push(name);
    }
    // Two edits at one place would have no order.
    match edits.first_mut().filter(|first| first.span.start == start) {
        Some(first) => first.text = bindings + first.text.trim_start(),
        None => edits.insert(0, cx.insert(start, bindings)),
    }
    if let Some(first) = edits.first_mut().filter(|_| source[..start as usize].ends_with(is_letter))
    {
        first.text.insert(0, ' ');
    }
    offers.add("extract_variable", AssistKind::Extract, "Extract into a variable", edits)
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `text` for the place of `id`, with a blank where it would run into a word, as in `not(A)`.
pub(super) fn padded(source: &str, tree: &Tree, id: ExprId, text: &str) -> String {
    let range = tree.outer_range(id);
    let blank = |is_needed| if is_needed { " " } else { "" };
    let before = blank(source[..range.start as usize].ends_with(is_letter));
    let after = blank(source[range.end as usize..].starts_with(is_letter));
    format!("{before}{text}{after}")
}

/// Whether a variable that `moved` binds has a namesake that cannot see it now, and then could.
fn would_capture(tree: &Tree, moved: ExprId, statement: ExprId) -> bool {
    tree.leaking_bindings(moved).any(|binding| {
        let namesakes = tree.exprs().filter(|&id| tree.variable(id) == tree.variable(binding));
        let mut outside = namesakes.filter(|&id| !tree.is_within(id, &[moved]));
        outside.any(|id| {
            tree.is_within(id, &[statement]) || !tree.variables.bindings(id).contains(&binding)
        })
    })
}
