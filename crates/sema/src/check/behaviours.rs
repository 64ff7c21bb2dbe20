//! `-behaviour` attributes.

use std::collections::hash_map::Entry;

use erlcast_syntax::ast::{
    Attribute, Expr, ExprId, Form, Function, Module, NameArity, Nodes, Position,
};
use erlcast_term::{Atom, Term};
use rustc_hash::FxHashMap;

use super::codes::Code;
use super::options::{function_of, functions_of};
use super::place::Part;
use super::report;
use super::{Context, Subject, name_arity};

/// What a module asks of those that name it in `-behaviour`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// There is no such module, or it is no behaviour.
    Unknown,
    /// Its `behaviour_info(callbacks)` is `undefined`.
    Undefined,
    /// Its `behaviour_info(callbacks)` is not a list of functions.
    Malformed,
    /// These functions.
    Callbacks {
        /// All of them.
        all: Vec<NameArity>,
        /// Those that may be left out, or `None` if that list is malformed.
        optional: Option<Vec<NameArity>>,
    },
}

impl Behaviour {
    /// Reads the `-callback` attributes of `module`, or the constants that its `behaviour_info/1`
    /// returns. One that computes its answer is taken to ask for nothing.
    pub fn of(module: &Module) -> Behaviour {
        let (mut all, mut optional) = (Vec::new(), Vec::new());
        for item in &module.items {
            match &item.form {
                Form::Callback(spec) => all.push(name_arity(&spec.name.text, spec.arity as usize)),
                Form::Function(function)
                    if function.name == "behaviour_info" && function.arity == 1 =>
                {
                    return Behaviour::of_function(function);
                }
                Form::Attribute(attribute) => {
                    if let Attribute::Other { name, value } = &**attribute
                        && name == "optional_callbacks"
                    {
                        optional.extend(functions_of(value).unwrap_or_default());
                    }
                }
                _ => {}
            }
        }
        if all.is_empty() {
            Behaviour::Unknown
        } else {
            Behaviour::Callbacks { all, optional: Some(optional) }
        }
    }

    fn of_function(function: &Function) -> Behaviour {
        let nodes = &function.nodes;
        let answer = |question: &str| {
            let clause = function.clauses.iter().find(|clause| {
                let pattern = clause.patterns.first().and_then(|&id| nodes[id].as_atom());
                pattern.is_none_or(|atom| atom == question)
            });
            constant(nodes, *clause?.body.last()?, 2)
        };
        let all = match answer("callbacks") {
            None => Some(Vec::new()),
            Some(term) if term.is_atom("undefined") => return Behaviour::Undefined,
            Some(term) => functions_of(&term),
        };
        let optional = answer("optional_callbacks").filter(|term| !term.is_atom("undefined"));
        let optional = optional.map_or(Some(Vec::new()), |term| functions_of(&term));
        all.map_or(Behaviour::Malformed, |all| Behaviour::Callbacks { all, optional })
    }
}

/// The term that is written at `id`, if it has at most `depth` levels.
fn constant(nodes: &Nodes, id: ExprId, depth: u32) -> Option<Term> {
    let all = |ids: &[ExprId]| -> Option<Vec<Term>> {
        ids.iter().map(|&id| constant(nodes, id, depth.checked_sub(1)?)).collect()
    };
    match &nodes[id] {
        Expr::Tuple(items) => Some(Term::tuple(all(items)?)),
        Expr::List { items, tail } => {
            Some(Term::list_with_tail(all(items)?, nodes[*tail].literal()?))
        }
        other => other.literal(),
    }
}

/// The callbacks that earlier attributes have asked for, each with its behaviour.
#[derive(Default)]
pub(super) struct Claims(FxHashMap<NameArity, (Atom, Position)>);

pub(super) fn check(cx: &mut Context, value: &Term, claims: &mut Claims) {
    let at = Part::Entry(0);
    if cx.module.options.has("nowarn_behaviours") {
        return;
    }
    let Term::Atom(behaviour) = value else {
        cx.report.add(Code::BadAttribute, at, "a behaviour is named by an atom");
        return;
    };
    cx.check_module_name(behaviour, at);
    let name = report::atom(behaviour);
    let (all, optional) = match cx.modules.behaviour(behaviour) {
        Behaviour::Callbacks { all, optional } => (all, optional),
        Behaviour::Unknown => {
            let title = format!("behaviour `{name}` is undefined");
            cx.report
                .add(Code::UndefinedBehaviour, at, title)
                .label("no module of this name declares callbacks");
            return;
        }
        Behaviour::Undefined => {
            cx.report.add(
                Code::UndefinedCallbacks,
                at,
                format!("behaviour `{name}` does not list its callbacks"),
            );
            return;
        }
        Behaviour::Malformed => {
            let title = format!("the callbacks of `{name}` are not a list of `{{Name, Arity}}`");
            cx.report.add(Code::MalformedCallbacks, at, title);
            return;
        }
    };
    if optional.is_none() {
        let title =
            format!("the optional callbacks of `{name}` are not a list of `{{Name, Arity}}`");
        cx.report.add(Code::MalformedOptionalCallbacks, at, title);
    }
    let optional = optional.unwrap_or_default();
    for callback in all {
        let shown = report::function(&callback);
        if cx.functions.exports(&callback) {
            cx.check_obsolete(Subject::Callback, behaviour, &callback, at);
        } else if optional.contains(&callback) {
            continue;
        } else {
            let title = format!("callback `{shown}` of `{name}` is missing");
            let note = cx.report.add(Code::MissingCallback, at, title);
            if let Some(&index) = cx.forms.functions.get(&callback) {
                note.also(cx.forms.name_of(index), "defined here, but not exported");
            }
        }
        match claims.0.entry(callback) {
            Entry::Vacant(free) => _ = free.insert((behaviour.clone(), at.position(cx.source()))),
            Entry::Occupied(taken) => {
                let (first, place) = taken.get();
                let title = format!(
                    "both `{}` and `{name}` need the callback `{shown}`",
                    report::atom(first)
                );
                cx.report
                    .add(Code::ConflictingBehaviours, at, title)
                    .also(*place, "the other behaviour");
            }
        }
    }
}

/// Checks `-optional_callbacks`. One of another shape is somebody else's attribute.
pub(super) fn check_optional(
    cx: &mut Context,
    value: &Term,
    seen: &mut FxHashMap<NameArity, Position>,
) {
    let entries = value.as_list().filter(|_| functions_of(value).is_some()).unwrap_or_default();
    for (index, callback) in entries.iter().filter_map(function_of).enumerate() {
        let (at, shown) = (Part::Entry(index), report::function(&callback));
        if !cx.forms.callbacks.contains_key(&callback) && !cx.forms.broken.contains(&callback.name)
        {
            cx.report
                .add(
                    Code::BadCallback,
                    at,
                    format!("optional callback `{shown}` has no `-callback`"),
                )
                .suggest_function(&callback, cx.forms.callbacks.keys(), None::<Part>);
        }
        if let Some(first) = seen.insert(callback, at.position(cx.source())) {
            let title = format!("callback `{shown}` is already optional");
            cx.report.add(Code::DuplicateSpec, at, title).also(first, "first listed here");
        }
    }
}
