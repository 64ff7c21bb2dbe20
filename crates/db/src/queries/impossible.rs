//! Clauses, matches and calls that the optimiser's types prove can never succeed.
//!
//! What each function may return is followed into its callers, also from one of the user's modules
//! into another. The proof is about one configuration, so it takes nothing from a function that a
//! macro or a condition has a part in, and nothing from libraries, whose next version may differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use erlcast_ir::Unit;
use erlcast_lower::Place;
use erlcast_opt::returns::{Reach, Terms, find_reach, find_returns};
use erlcast_syntax::ast::{
    BinaryOp, Clause, Expr, ExprId, Function, NameArity, Nodes, SourceMap, UnaryOp,
};
use erlcast_syntax::{Diagnostic, Span};
use erlcast_term::text::AtomText;
use erlcast_term::{Atom, Mfa, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{parse, syntax, text};
use super::functions::{FunctionId, function_syntax, item, lower_marked, source_of};
use super::modules::{ModuleId, Origin, module_name, source};
use super::returns::{call_group, sibling};
use crate::{Db, File};

/// The predefined macros that mean the same in every configuration.
const FIXED_MACROS: [&str; 6] =
    ["FILE", "FUNCTION_ARITY", "FUNCTION_NAME", "LINE", "MODULE", "MODULE_STRING"];

/// A hint for each place in `file`, which has no errors, that can never succeed.
pub fn impossible_code(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let module = module_name(db, file);
    if source(db, ModuleId::new(db, module)).is_none_or(|source| source.file != file) {
        return Vec::new();
    }
    let mut hints = Vec::new();
    for (function, source) in syntax(db, file).functions() {
        let Ok(arity) = u8::try_from(function.arity) else { continue };
        // What a header defines may be of use to another module that includes it.
        if source.form.span.file != file.id(db) {
            continue;
        }
        let id = FunctionId::new(db, Mfa::new(module.clone(), function.name.clone(), arity));
        for Impossible { code, title, place } in impossible(db, id) {
            let position = place.position(source);
            let span = headline(db, function, source, *place);
            if !position.generated {
                hints.push(Diagnostic::remark(code, title, span).at(position, source));
            }
        }
    }
    hints
}

/// The text to mark for a place. Of a clause or a `case`, that is its start.
fn headline(db: &dyn Db, function: &Function, source: &SourceMap, place: Place) -> Span {
    let whole = place.position(source).span;
    let head = |mark| {
        let clause = choices(function).flat_map(|(_, all)| all).find(|it| it.mark == mark)?;
        let text = text(db, db.file_by_id(whole.file)).as_deref().ok()?;
        let before_body =
            text.get(whole.start as usize..source[*clause.body.first()?].span.start as usize)?;
        Some(whole.start + before_body.rsplit_once("->")?.0.trim_end().len() as u32)
    };
    let end = match place {
        Place::Mark(mark) => head(mark),
        Place::Expr(id) => match function.nodes[id] {
            Expr::Case { value, .. } => Some(source[value].span.end),
            _ => None,
        },
    };
    Span { end: end.unwrap_or(whole.end), ..whole }
}

#[derive(Debug, PartialEq, Eq)]
struct Impossible {
    code: &'static str,
    title: String,
    place: Place,
}

#[salsa::tracked(returns(deref))]
fn impossible<'db>(db: &'db dyn Db, id: FunctionId<'db>) -> Vec<Impossible> {
    let (Some(function), Some(marked)) = (function_syntax(db, id), marked(db, id)) else {
        return Vec::new();
    };
    let reach = find_reach(
        &marked.unit,
        |callee| certain_results(db, FunctionId::new(db, callee)).clone(),
        |callee| Some(self::marked(db, FunctionId::new(db, callee))?.unit.clone()),
    );
    let exprs = |rows: &BTreeSet<u32>| {
        let places = rows.iter().map(|&row| marked.places[row as usize]);
        places
            .filter_map(|place| if let Place::Expr(id) = place { Some(id) } else { None })
            .collect()
    };
    let judge =
        Judge { function, reached: exprs(&reach.marks), mismatches: exprs(&reach.mismatches) };
    let mut found = judge.clauses();
    found.extend(judge.matches());
    found.extend(judge.calls(&reach, &marked.places));
    found
}

struct Judge<'a> {
    function: &'a Function,
    /// The expressions of bodies that control can get to.
    reached: FxHashSet<ExprId>,
    /// The matches and the `case`s that can fail.
    mismatches: FxHashSet<ExprId>,
}

impl Judge<'_> {
    fn clauses(&self) -> Vec<Impossible> {
        let nodes = &self.function.nodes;
        let is_entered = |clause: &Clause| clause.body.iter().any(|id| self.reached.contains(id));
        let mut found = Vec::new();
        for (choice, clauses) in choices(self.function) {
            if !clauses.iter().any(is_entered) {
                if let Some(choice) = choice.filter(|id| self.mismatches.contains(id)) {
                    let title = "no clause can match this value".into();
                    found.push(Impossible {
                        code: "impossible_match",
                        title,
                        place: Place::Expr(choice),
                    });
                }
                continue;
            }
            let first_catch_all = clauses.iter().position(|clause| is_catch_all(nodes, clause));
            for (at, clause) in clauses.iter().enumerate() {
                // A last clause for whatever else comes is a precaution, and no mistake.
                if is_entered(clause) || first_catch_all == Some(at) {
                    continue;
                }
                let title = match first_catch_all.is_some_and(|first| first < at) {
                    true => "this clause can never match, since an earlier one always does",
                    false => "this clause can never match",
                };
                let place = Place::Mark(clause.mark);
                found.push(Impossible { code: "impossible_clause", title: title.into(), place });
            }
        }
        found
    }

    /// The matches that control gets to the failure of, and never past.
    fn matches(&self) -> impl Iterator<Item = Impossible> {
        let bodies = choices(self.function).flat_map(|(_, clauses)| clauses).map(|it| &it.body);
        bodies.flat_map(|body| body.windows(2)).filter_map(|pair| {
            let always_fails = matches!(self.function.nodes[pair[0]], Expr::Match { .. })
                && self.mismatches.contains(&pair[0])
                && !self.reached.contains(&pair[1]);
            let title = "this pattern can never match its value";
            let place = Place::Expr(pair[0]);
            always_fails.then(|| Impossible {
                code: "impossible_match",
                title: title.into(),
                place,
            })
        })
    }

    fn calls(&self, reach: &Reach, places: &[Place]) -> Vec<Impossible> {
        let mut found = Vec::new();
        for call in &reach.failing {
            let place @ Place::Expr(id) = places[call.row as usize] else { continue };
            let title = match (&self.function.nodes[id], &call.callee) {
                // In a condition, these are branches, and run as operations only to raise their error.
                (Expr::Unary { op: UnaryOp::Not, .. }, _) => continue,
                (Expr::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, .. }, _) => {
                    continue;
                }
                (Expr::Call { .. }, Some(Mfa { function, arity, .. })) => {
                    format!(
                        "no clause of `{}/{arity}` can match these arguments",
                        AtomText(function)
                    )
                }
                (Expr::Call { .. }, None) => {
                    "this call always fails, for the type of an argument".into()
                }
                (Expr::Binary { .. } | Expr::Unary { .. }, None) => {
                    "this operator always fails, for the type of an operand".into()
                }
                _ => continue,
            };
            found.push(Impossible { code: "impossible_call", title, place });
        }
        found
    }
}

/// The lists of clauses that a value chooses among, each with its expression. Those of handlers are
/// left out, since an exception can come from anywhere.
fn choices(function: &Function) -> impl Iterator<Item = (Option<ExprId>, &[Clause])> {
    let inner = function.nodes.exprs.iter().filter_map(|(id, expr)| match expr {
        Expr::Case { clauses, .. }
        | Expr::If(clauses)
        | Expr::Receive { clauses, .. }
        | Expr::Fun { clauses, .. } => Some((Some(id), &**clauses)),
        Expr::Try(parts) => Some((None, &*parts.of_clauses)),
        _ => None,
    });
    [(None, &*function.clauses)].into_iter().chain(inner)
}

/// Whether a clause has only variables for patterns, and no guard but `true`.
fn is_catch_all(nodes: &Nodes, clause: &Clause) -> bool {
    let is_true = |&test: &ExprId| nodes[test].as_atom().is_some_and(|atom| atom == "true");
    clause.patterns.iter().all(|&pattern| matches!(nodes[pattern], Expr::Var(_)))
        && clause.guards.iter().flatten().all(is_true)
}

#[derive(Debug, PartialEq, Eq)]
struct Marked {
    unit: Arc<Unit>,
    places: Vec<Place>,
}

/// The code of `function` with its marks, if it is the user's and the same in every configuration.
#[salsa::tracked(returns(as_ref))]
fn marked<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Marked> {
    if !is_certain(db, function) {
        return None;
    }
    let lowered = lower_marked(db, function)?;
    Some(Marked { unit: Arc::new(lowered.unit), places: lowered.locations })
}

#[salsa::tracked(returns(copy))]
fn is_certain<'db>(db: &'db dyn Db, id: FunctionId<'db>) -> bool {
    let is_users = |file: File| {
        !is_fetched(db, file) && !parse(db, file).parse.diagnostics.iter().any(Diagnostic::is_error)
    };
    let source = source_of(db, id).filter(|it| it.origin == Origin::Input && is_users(it.file));
    let Some(file) = source.map(|source| source.file) else { return false };
    let (Some(item), Some(function)) = (item(db, id), function_syntax(db, id)) else {
        return false;
    };
    // A tree from a parse transform has no spans, and does not tell what came from a macro.
    if item.source.form.span.end == 0 || left_out(db, file).contains(&function.name) {
        return false;
    }
    let positions = function.nodes.exprs.iter().map(|(id, _)| &item.source[id]);
    let mut macros = positions.flat_map(|position| item.source.expansions(position));
    // A function that a NIF may replace has no group.
    macros.all(|call| FIXED_MACROS.contains(&&*call.name)) && call_group(db, id).is_some()
}

/// An editor has the sources of dependencies among its inputs.
fn is_fetched(db: &dyn Db, file: File) -> bool {
    let application = super::owners(db).get(file.path(db));
    let application = application.map(|&index| &db.project().applications(db)[index]);
    let parent = application.and_then(|application| application.folder.parent());
    parent.is_some_and(|it| it.ends_with("deps") || it.ancestors().any(|it| it.ends_with("_build")))
}

/// The names that begin the forms that a condition has left out of the module in `file`.
#[salsa::tracked]
fn left_out(db: &dyn Db, file: File) -> FxHashSet<Atom> {
    let name = |span: &Span| {
        let form = text(db, db.file_by_id(span.file)).as_deref().ok()?.get(span.range())?;
        Some(form.split('(').next()?.trim().trim_matches('\'').into())
    };
    parse(db, file).parse.directives.inactive.iter().filter_map(name).collect()
}

/// What `function` may return, whatever the configuration.
#[salsa::tracked]
fn certain_results<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Terms {
    let first = || sibling(db, function, call_group(db, function)?.members.first()?);
    let Some(first) = is_certain(db, function).then(first).flatten() else { return Terms::ANY };
    // A chain of calls may be as long as the module.
    let results = with_stack(|| group_results(db, first)).get(function.name(db));
    // One that never returns may be a stub, for code that is generated or loaded later.
    results.filter(|terms| !terms.is_empty()).cloned().unwrap_or(Terms::ANY)
}

#[salsa::tracked]
fn group_results<'db>(db: &'db dyn Db, first: FunctionId<'db>) -> FxHashMap<Mfa, Terms> {
    let Some(group) = call_group(db, first) else { return FxHashMap::default() };
    let members = group.members.iter().filter_map(|member| sibling(db, first, member));
    let units: Vec<&Unit> = members.filter_map(|member| Some(&*marked(db, member)?.unit)).collect();
    // Asking only about the group's own list of callees keeps the queries free of cycles.
    let outside = |callee: &Mfa| {
        let local = NameArity { name: callee.function.clone(), arity: callee.arity.into() };
        if !group.callees.contains(&local) {
            return Terms::ANY;
        }
        certain_results(db, FunctionId::new(db, callee)).clone()
    };
    let returns = find_returns(&units, outside).into_iter().map(|returns| returns.terms);
    units.iter().map(|unit| unit.name.clone()).zip(returns).collect()
}

/// What `function` may return as it is configured now.
pub fn possible_results<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> &'db Terms {
    super::returns::returned(db, function)
}
