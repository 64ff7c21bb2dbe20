//! The occurrences of a variable.

use erlcast_db::{Db, File};
use erlcast_sema::check::resolve_variables;
use erlcast_syntax::Span;
use erlcast_syntax::ast::{Expr, ExprId, Form, Function, Item};
use rustc_hash::FxHashSet;

use crate::expanded::item_at;
use crate::structure::structure;

pub(crate) struct Variable {
    pub(crate) bindings: Vec<Span>,
    /// In the order of the text, with the bindings.
    pub(crate) occurrences: Vec<Span>,
    /// Why those may be too many or too few.
    pub(crate) doubt: Option<&'static str>,
}

/// The variable whose token is `at`.
pub(crate) fn variable(db: &dyn Db, file: File, at: usize) -> Variable {
    let t = structure(db, file);
    let span = |at| crate::span(db, file, &t.range(at));
    let is_namesake = |&other: &usize| t.text(other) == t.text(at) && t.is_variable(other);
    let namesakes: Vec<_> = t.clause_of(at).filter(is_namesake).map(span).collect();
    let attribute = t.attribute(t.form_of(at));

    let item = item_at(db, file, t.range(at).start);
    if let Some(item @ Item { form: Form::Function(function), .. }) = item
        && let Some(variable) = in_function(item, function, t.text(at), span(at), &namesakes)
    {
        return variable;
    }
    // The variables of a type and the parameters of a macro have the whole form as their scope.
    let doubt = match attribute {
        Some("spec" | "callback" | "type" | "opaque" | "nominal") => None,
        Some("define") => {
            let parameters = t.first_argument(t.form_of(at)) + 1;
            let first = t.word_at(namesakes.first().map_or(0, |it| it.start));
            let is_parameter = first.and_then(|it| t.parent(it)) == Some(parameters);
            (!is_parameter).then_some("the callers of the macro may share it")
        }
        _ => Some("the compiler does not see this occurrence"),
    };
    Variable { bindings: Vec::from_iter(namesakes.first().copied()), occurrences: namesakes, doubt }
}

fn in_function(
    item: &Item,
    function: &Function,
    name: &str,
    at: Span,
    namesakes: &[Span],
) -> Option<Variable> {
    let source = &item.source;
    let spans = |id: ExprId| match &function.nodes[id] {
        Expr::Var(text) if text == name => vec![source[id].span],
        Expr::Fun { name: Some(text), clauses } if text == name => {
            let heads = clauses.iter().map(|clause| &source[clause.mark]);
            let end = |start| start + name.len() as u32;
            heads.map(|it| Span { start: it.anchor, end: end(it.anchor), ..it.span }).collect()
        }
        _ => Vec::new(),
    };
    let all_spans = |ids: &[ExprId]| {
        let mut all: Vec<_> = ids.iter().flat_map(|&id| spans(id)).collect();
        all.sort_unstable();
        all.dedup();
        all
    };
    let ids: Vec<_> = function.nodes.exprs.iter().map(|(id, _)| id).collect();
    let id = ids.iter().copied().find(|&id| spans(id).contains(&at))?;
    let variables = resolve_variables(function);
    let mut own = variables.occurrences(id);
    own.push(id);
    let mut occurrences = all_spans(&own);

    let seen: FxHashSet<_> = all_spans(&ids).into_iter().collect();
    let unseen: Vec<_> = namesakes.iter().filter(|it| !seen.contains(it)).collect();
    let doubt = if item.recovered {
        Some("its function has a syntax error")
    } else if own.iter().any(|&id| source[id].is_from_macro()) {
        Some("the body of a macro has it too")
    } else if occurrences.len() + unseen.len() < namesakes.len() && !unseen.is_empty() {
        Some("a macro ignores an argument that has this name")
    } else {
        None
    };
    // What follows a syntax error, and the arguments that a macro drops.
    occurrences.extend(unseen);
    occurrences.sort_unstable();
    Some(Variable { bindings: all_spans(&variables.bindings(id)), occurrences, doubt })
}
