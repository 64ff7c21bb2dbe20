//! What the functions of a module return, as far as that makes tail calls of their recursive calls.
//!
//! An edit to a function may change what it returns, and so what its callers return, but it reaches
//! the code of another function only if it changes which of that one's calls are tail calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use erlcast_ir::Unit;
use erlcast_opt::returns::{
    Returns, Terms, find_passed_on_calls, find_returns, make_tail_calls, may_gain_tail_calls,
};
use erlcast_sema::CallGroup;
use erlcast_syntax::ast::NameArity;
use erlcast_term::{Mfa, with_stack};
use rustc_hash::FxHashMap;

use super::files::syntax;
use super::functions::{FunctionId, is_replaced, lowered, source_of};
use crate::{Db, File};

/// The lowered unit of `function`, with the tail calls that its module's results allow.
pub(super) fn lowered_with_tail_calls<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
) -> Option<&'db Unit> {
    let lowered = lowered(db, function).as_ref()?;
    Some(rewritten(db, function).unwrap_or(&lowered.unit))
}

/// That unit, in the rare case that it is not the lowered one.
#[salsa::tracked(returns(as_ref))]
fn rewritten<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Unit> {
    let unit = &lowered(db, function).as_ref()?.unit;
    let mut calls = find_passed_on_calls(unit);
    if let Some(group) = call_group(db, function)
        && may_gain_tail_calls(unit, |callee| group.members.contains(&local(callee)))
        && let Some(returns) = returns(db, function)
    {
        calls.extend(&returns.tail_calls);
    }
    (!calls.is_empty()).then(|| make_tail_calls(unit.clone(), &calls))
}

/// What `function` may return to a caller in its module.
#[salsa::tracked]
pub(super) fn returned<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Terms {
    returns(db, function).map_or(Terms::ANY, |returns| returns.terms.clone())
}

fn returns<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<&'db Returns> {
    let first = sibling(db, function, call_group(db, function)?.members.first()?)?;
    // A chain of calls may be as long as the module.
    with_stack(|| group_returns(db, first)).get(function.name(db))
}

/// The returns of the functions in the group that starts with `first`.
#[salsa::tracked]
fn group_returns<'db>(db: &'db dyn Db, first: FunctionId<'db>) -> FxHashMap<Mfa, Returns> {
    let Some(group) = call_group(db, first) else { return FxHashMap::default() };
    let units: Vec<&Unit> = (group.members.iter())
        .filter_map(|member| sibling(db, first, member))
        .filter(|&member| !is_replaced(db, member))
        .filter_map(|member| Some(&lowered(db, member).as_ref()?.unit))
        .collect();
    // Asking only about the group's own list of callees keeps the queries free of cycles. The
    // default of a record's field may call any other function.
    let outside = |callee: &Mfa| {
        if !group.callees.contains(&local(callee)) {
            return Terms::ANY;
        }
        returned(db, FunctionId::new(db, callee)).clone()
    };
    units.iter().map(|unit| unit.name.clone()).zip(find_returns(&units, outside)).collect()
}

#[salsa::tracked(returns(as_deref))]
pub(super) fn call_group<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
) -> Option<Arc<CallGroup>> {
    call_groups(db, source_of(db, function)?.file).get(&local(function.name(db))).cloned()
}

#[salsa::tracked]
fn call_groups(db: &dyn Db, file: File) -> BTreeMap<NameArity, Arc<CallGroup>> {
    erlcast_sema::call_groups(syntax(db, file))
}

/// The function `name` in the module of `function`.
pub(super) fn sibling<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
    name: &NameArity,
) -> Option<FunctionId<'db>> {
    let module = function.name(db).module.clone();
    Some(FunctionId::new(db, Mfa::new(module, name.name.clone(), name.arity.try_into().ok()?)))
}

fn local(function: &Mfa) -> NameArity {
    NameArity { name: function.function.clone(), arity: function.arity.into() }
}
