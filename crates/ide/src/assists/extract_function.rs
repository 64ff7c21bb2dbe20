//! Moves the selected expression or statements into a function of their own.
//!
//! The variables that they use become its parameters, and those that they bind for later code its
//! result.

use erlcast_syntax::ast::{Expr, ExprId};
use erlcast_term::Atom;

use super::editing::{INDENT, after_form, fresh_name, reindented};
use super::extract_variable::padded;
use super::tree::{Slot, Tree};
use super::{AssistKind, Context, Offers};
use crate::index::index;
use crate::resolve::{is_header, scope};

const MAX_ARITY: usize = 255;

pub(super) fn extract_function(cx: &Context, offers: &mut Offers) -> Option<()> {
    let tree = cx.tree().filter(|_| !cx.selection.is_empty() && !is_header(cx.db, cx.file))?;
    let roots = tree.selected(&cx.selection)?;
    let (first, last) = (*roots.first()?, *roots.last()?);
    let tokens = cx.t.tokens_in(&cx.selection);
    let names_function =
        tokens.clone().any(|at| matches!(cx.t.text(at), "FUNCTION_NAME" | "FUNCTION_ARITY"));
    if names_function || matches!(tree.node(first), Expr::Var(_)) && first == last {
        return None;
    }
    let Flow { inputs, outputs, bound } = flow(tree, &roots)?;
    let is_affected = |at| tokens.contains(&at) || bound.iter().any(|name| *name == cx.t.text(at));
    // A call that gives the variables cannot give the value of the selection too.
    let is_value_unused =
        matches!(tree.slot(last), Slot::Statement(body) if body.last() != Some(&last));
    if tree.unseen_variables().any(is_affected)
        || inputs.len() > MAX_ARITY
        || !(outputs.is_empty() || is_value_unused)
    {
        return None;
    }

    let is_taken = |name: &str| {
        scope(cx.db, cx.file)
            .iter()
            .any(|&file| index(cx.db, file).names.iter().any(|it| it.text == name))
    };
    let call = format!("{}({})", fresh_name("extracted", is_taken), inputs.join(", "));
    let range = match first == last {
        true => tree.range(first),
        false => tree.outer_range(first).start..tree.outer_range(last).end,
    };
    let mut body = reindented(cx.t, &range, INDENT);
    let result = match &outputs[..] {
        [] => None,
        [only] => Some(only.to_string()),
        _ => Some(format!("{{{}}}", outputs.join(", "))),
    };
    let replacement = match result {
        Some(result) => {
            body += &format!(",\n{INDENT}{result}");
            format!("{result} = {call}")
        }
        None if tree.needs_primary(first) => format!("({call})"),
        None => call.clone(),
    };
    let replacement = padded(cx.t.source(), tree, first, &replacement);
    let edits = vec![
        cx.replace(tree.outer_range(first).start..tree.outer_range(last).end, replacement),
        cx.insert(after_form(cx.t, tokens.start), format!("\n\n{call} ->\n{INDENT}{body}.")),
    ];
    offers.add("extract_function", AssistKind::Extract, "Extract into a function", edits)
}

/// The variables that cross the edge of a selection, in the order of the text.
#[derive(Default)]
struct Flow<'a> {
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
    /// All that it binds.
    bound: Vec<&'a Atom>,
}

fn flow<'a>(tree: &Tree<'a>, roots: &[ExprId]) -> Option<Flow<'a>> {
    let mut occurrences: Vec<_> =
        tree.exprs().filter_map(|id| Some((id, tree.variable(id)?))).collect();
    occurrences.sort_by_key(|&(id, _)| tree.range(id).start);
    let mut flow = Flow::default();
    for (id, name) in occurrences {
        let bindings = tree.variables.bindings(id);
        let inner = bindings.iter().filter(|&&binding| tree.is_within(binding, roots)).count();
        let crossing = match (tree.is_within(id, roots), inner) {
            (true, _) if bindings.is_empty() => return None,
            (true, 0) => &mut flow.inputs,
            (true, _) if inner == bindings.len() => {
                flow.bound.push(name);
                continue;
            }
            // Two operands that bind one variable compare its values, as in `{X = a(), X = b()}`.
            (true, _) => return None,
            (false, 0) => continue,
            (false, _) => &mut flow.outputs,
        };
        if !crossing.contains(&name.as_str()) {
            crossing.push(name);
        }
    }
    Some(flow)
}
