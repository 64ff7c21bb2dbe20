//! What guards, and the keys and sizes in patterns, may have.

use erlcast_syntax::ast::{
    BinaryOp, Clause, Expr, ExprId, NameArity, Nodes, RecordField, RecordName, UnaryOp,
};
use erlcast_syntax::builtins::{is_guard_function, is_old_type_test};
use erlcast_term::{Atom, Term};

use super::body::Body;
use super::codes::Code;
use super::declarations::Declarations;
use super::name_arity;
use super::report;

/// A place where only guard expressions are allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guard {
    Test,
    MapKey,
    Size,
}

/// Whether a guard could evaluate all of `id`.
pub(super) fn is_guard_expression(module: &Declarations, nodes: &Nodes, id: ExprId) -> bool {
    let mut pending = vec![id];
    while let Some(id) = pending.pop() {
        match &nodes[id] {
            _ if obstacle(module, nodes, id).is_some() => return false,
            Expr::Call { args, .. } => pending.extend(args),
            other => other.for_each_child(|child| pending.push(child)),
        }
    }
    true
}

/// What the node itself does that a guard cannot, as words that follow "cannot".
fn obstacle(module: &Declarations, nodes: &Nodes, id: ExprId) -> Option<String> {
    let words = match &nodes[id] {
        Expr::Binary { op, .. } if !op.is_for_guards() => {
            return Some(format!("use `{}`", op.name()));
        }
        Expr::Call { callee, args } => return call_obstacle(module, nodes, *callee, args),
        Expr::Record { base: None, name, fields } => return record_obstacle(module, name, fields),
        Expr::Record { .. } => "update a record",
        Expr::Match { .. } | Expr::MaybeMatch { .. } => "match with `=`",
        Expr::Remote { .. } => "have `Module:Function`",
        Expr::Block(_) => "have a `begin` block",
        Expr::If(_) => "have an `if`",
        Expr::Case { .. } => "have a `case`",
        Expr::Receive { .. } => "receive",
        Expr::Try(_) | Expr::Catch(_) => "catch",
        Expr::Maybe { .. } => "have a `maybe`",
        Expr::LocalFun(_) | Expr::ExternalFun { .. } | Expr::Fun { .. } => "make a fun",
        Expr::ListComprehension { .. }
        | Expr::BitsComprehension { .. }
        | Expr::MapComprehension { .. } => "have a comprehension",
        _ => return None,
    };
    Some(words.to_owned())
}

fn call_obstacle(
    module: &Declarations,
    nodes: &Nodes,
    callee: ExprId,
    args: &[ExprId],
) -> Option<String> {
    let (remote, name) = match &nodes[callee] {
        Expr::Remote { module, function } => {
            (Some(nodes[*module].as_atom()), nodes[*function].as_atom())
        }
        other => (None, other.as_atom()),
    };
    let (Some(name), None | Some(Some(_))) = (name, remote) else {
        return Some("call a function that is only known at run time".to_owned());
    };
    let function = name_arity(name, args.len());
    let is_allowed = match remote.flatten() {
        Some(remote) => {
            remote == "erlang"
                && (is_guard_function(&function.name, args.len()) || is_operator(&function))
        }
        None => is_guard_function(&function.name, args.len()) && reaches_erlang(module, &function),
    };
    if !is_allowed {
        let prefix = remote.flatten().map_or(String::new(), |it| format!("{}:", report::atom(it)));
        return Some(format!("call `{prefix}{}`", report::function(&function)));
    }
    let is_literal =
        |id: &ExprId| matches!(nodes[*id], Expr::Literal(Term::Atom(_) | Term::Int(_)));
    match args {
        [_, tag, rest @ ..]
            if name == "is_record"
                && !(nodes[*tag].as_atom().is_some() && rest.iter().all(is_literal)) =>
        {
            Some("test for a record that is only known at run time".to_owned())
        }
        _ => None,
    }
}

fn is_operator(function: &NameArity) -> bool {
    let is_function =
        |op| BinaryOp::is_for_guards(op) && !matches!(op, BinaryOp::AndAlso | BinaryOp::OrElse);
    match function.arity {
        1 => UnaryOp::from_name(&function.name).is_some(),
        2 => BinaryOp::from_name(&function.name).is_some_and(is_function),
        _ => false,
    }
}

/// Whether a call without a module goes to `erlang`. `is_record/2` always does.
fn reaches_erlang(module: &Declarations, function: &NameArity) -> bool {
    let is_visible = match module.imports.get(function) {
        Some(from) => from == "erlang",
        None => module.auto_imports(function),
    };
    (is_visible && !module.redefined.contains(function))
        || (function.name == "is_record" && function.arity == 2)
}

fn record_obstacle(
    module: &Declarations,
    name: &RecordName,
    fields: &[RecordField],
) -> Option<String> {
    let record = match name {
        RecordName::Local(name) => Some(module.records.get(&name.text)?),
        RecordName::Remote(_) | RecordName::Any => None,
    };
    let Some(record) = record.filter(|record| record.is_native != Some(true)) else {
        return Some("build a native record".to_owned());
    };
    let is_given = |name: &Atom| fields.iter().any(|field| field.name.text == *name);
    let field = record.unfit_for_guards.iter().find(|name| !is_given(name))?;
    Some(format!("compute the default of the field `{}`", report::atom(field)))
}

impl Body<'_, '_> {
    pub(super) fn guards(&mut self, clause: &Clause) {
        for &test in clause.guards.iter().flatten() {
            if !self.old_type_test(test, true) {
                self.restricted(Guard::Test, test);
            }
        }
    }

    /// Checks an expression in a place that allows only what a guard does.
    pub(super) fn restricted(&mut self, guard: Guard, id: ExprId) {
        let outer = self.guard.replace(guard);
        self.expr(id);
        self.guard = outer;
    }

    /// Deals with `id` if it is in a guard and must not be, and tells whether it did.
    pub(super) fn reject_in_guard(&mut self, id: ExprId) -> bool {
        let Some(guard) = self.guard else { return false };
        let Some(words) = obstacle(self.cx.module, self.nodes, id) else { return false };
        let (code, place) = match guard {
            Guard::Test => (Code::IllegalGuard, "a guard"),
            Guard::MapKey => (Code::IllegalGuard, "a key in a pattern"),
            Guard::Size => (Code::BadSegmentSize, "a size in a pattern"),
        };
        let note = self.cx.report.add(code, id, format!("{place} cannot {words}"));
        match &self.nodes[id] {
            Expr::Call { callee, args } => {
                note.hint("only a few built-in functions are allowed here; call it first, and use the result");
                let local = self.nodes[*callee].as_atom().map(|name| name_arity(name, args.len()));
                self.cx.usage.functions.extend(local);
                self.quietly(|body| body.expr(*callee));
                self.side_by_side(args.iter().copied());
            }
            Expr::Binary { .. } => self.operands(id),
            other => {
                if let (Expr::Match { .. }, Guard::Test) = (other, guard) {
                    note.hint("compare with `=:=` or `==`");
                }
                self.quietly(|body| body.expr(id));
            }
        }
        true
    }

    /// Deals with a whole test of a guard or a filter if it is like `integer(X)`, and tells
    /// whether it did.
    pub(super) fn old_type_test(&mut self, test: ExprId, in_guard: bool) -> bool {
        let (nodes, module) = (self.nodes, self.cx.module);
        let Expr::Call { callee, args } = &nodes[test] else { return false };
        let Some(name) = nodes[*callee].as_atom() else { return false };
        let old = name_arity(name, args.len());
        if !is_old_type_test(&old.name, old.arity as usize) {
            return false;
        }
        let is_overridden = module.redefined.contains(&old) || module.imports.contains_key(&old);
        let record = args.get(1).map(|&tag| (tag, nodes[tag].as_atom()));
        let is_test = in_guard || args.iter().all(|&arg| is_guard_expression(module, nodes, arg));
        if (is_overridden && record.is_none()) || !is_test || matches!(record, Some((_, None))) {
            return false;
        }
        let modern = name_arity(&format!("is_{name}").into(), args.len());
        let title = format!("the test `{old}` is obsolete");
        self.cx
            .report
            .add(Code::ObsoleteGuard, *callee, title)
            .hint(format_args!("write `{modern}`"))
            .fix(*callee, &modern.name);
        if module.redefined.contains(&modern) {
            let title =
                format!("the test `{old}` means `{modern}`, which this module defines anew");
            self.cx
                .report
                .add(Code::IllegalGuard, *callee, title)
                .hint(format_args!("write `erlang:{modern}`"));
        }
        if let Some((at, Some(name))) = record {
            self.cx.find_record(name, at, None);
        }
        args.iter().for_each(|&arg| self.restricted(Guard::Test, arg));
        true
    }
}
