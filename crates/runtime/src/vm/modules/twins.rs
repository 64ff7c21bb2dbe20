//! Which native funs another node can run as bytecode.
//!
//! BEAM knows a local fun by its module's md5 and its index there, and has its own idea of which
//! values the fun captures: `T = {ok, X}, fun() -> {ok, Y} = T, Y end` captures `X` there and `T`
//! here. A native fun has a *twin* in the carried bytecode of its module where there can be no two
//! ideas, and where the build has left *recipes* that lead from the one to the other, as
//! `erlcast_twins.erl` tells. It goes to another node as its twin, and the twin comes back as the
//! native fun if it has all the values for that.

use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::built;
use crate::heap::atom::Atom;
use crate::heap::term::{Fun, FunRecord, Stamp, Term};
use crate::heap::{Heap, external, literal, statics};

struct Twins {
    native: &'static FunRecord,
    bytecode: &'static FunRecord,
    /// For each value that the bytecode captures, a recipe to make it from the native fun's.
    outward: Term<'static>,
    /// The same for the way back, or `none`.
    inward: Term<'static>,
}

/// The fun that another node is to get for a local one.
pub(crate) fn abroad<'a>(heap: &'a Heap, fun: Fun<'a>) -> Fun<'a> {
    if !fun.record().is_compiled() {
        return fun;
    }
    let is_its = |twins: &&Twins| twins.native.name() == fun.name();
    let twins = of_module(fun.module()).iter().find(is_its);
    twins.and_then(|it| make(heap, it.bytecode, it.outward, fun.captured())).unwrap_or(fun)
}

/// The local fun that another node has sent.
pub(crate) fn from_abroad<'a>(heap: &'a Heap, stamp: Stamp, captured: &[Term<'a>]) -> Fun<'a> {
    let twins = of_module(stamp.module).iter().find(|twins| twins.bytecode.stamp() == stamp);
    let native = twins.and_then(|it| make(heap, it.native, it.inward, captured));
    native.unwrap_or_else(|| Fun::new(heap, FunRecord::stamped(stamp), captured))
}

fn make<'a>(
    heap: &'a Heap,
    record: &'static FunRecord,
    recipes: Term<'static>,
    given: &[Term<'a>],
) -> Option<Fun<'a>> {
    let captured = follow_all(heap, recipes, given)?;
    (captured.len() == record.captured()).then(|| Fun::new(heap, record, &captured))
}

fn follow_all<'a>(
    heap: &'a Heap,
    recipes: Term<'static>,
    given: &[Term<'a>],
) -> Option<Vec<Term<'a>>> {
    recipes.to_vec().ok()?.into_iter().map(|recipe| follow(heap, recipe, given)).collect()
}

/// The build makes no recipe more than a few levels deep.
fn follow<'a>(heap: &'a Heap, recipe: Term<'static>, given: &[Term<'a>]) -> Option<Term<'a>> {
    let Some(parts) = recipe.as_tuple() else {
        return given.get(recipe.as_int::<usize>()?).copied();
    };
    Some(match (parts.first()?.atom_name()?, &parts[1..]) {
        ("literal", &[term]) => term,
        ("element", &[at, whole]) => {
            *follow(heap, whole, given)?.as_tuple()?.get(at.as_int::<usize>()?)?
        }
        ("head", &[whole]) => follow(heap, whole, given)?.as_cons()?.0,
        ("tail", &[whole]) => follow(heap, whole, given)?.as_cons()?.1,
        ("tuple", &[elements]) => heap.tuple(&follow_all(heap, elements, given)?),
        ("cons", &[halves]) => {
            let [head, tail] = follow_all(heap, halves, given)?.try_into().ok()?;
            heap.cons(head, tail)
        }
        _ => return None,
    })
}

fn of_module(module: Atom) -> &'static [Twins] {
    static FOUND: RwLock<FxHashMap<Atom, &[Twins]>> =
        RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

    if statics::module(module).is_none() {
        return &[];
    }
    if let Some(twins) = FOUND.read().unwrap_or_else(PoisonError::into_inner).get(&module) {
        return twins;
    }
    let twins = find(module);
    let mut found = FOUND.write().unwrap_or_else(PoisonError::into_inner);
    found.entry(module).or_insert_with(|| twins.leak())
}

fn find(module: Atom) -> Vec<Twins> {
    let Some(image) = built::image(module) else { return Vec::new() };
    let lambdas = image.lambdas();
    let rows = external::decode(&Heap::default(), image.twins()).map_or(Term::NIL, literal::make);
    let mut all = Vec::new();
    for native in statics::local_funs().iter().filter(|it| it.module() == module) {
        all.extend(by_recipe(native, &lambdas, rows).or_else(|| by_name(native, &lambdas)));
    }
    all
}

fn by_recipe(
    native: &'static FunRecord,
    lambdas: &[(Atom, Stamp)],
    rows: Term<'static>,
) -> Option<Twins> {
    let mut rows = rows.items().filter_map(Term::as_array);
    let [_, lambda, outward, inward] = rows.find(|row| row[0] == native.name().term())?;
    let &(name, stamp) = lambdas.iter().find(|(name, _)| name.term() == lambda)?;
    let bytecode = FunRecord::of_bytecode(stamp, name);
    (stamp.arity == native.arity()).then_some(Twins { native, bytecode, outward, inward })
}

fn by_name(native: &'static FunRecord, lambdas: &[(Atom, Stamp)]) -> Option<Twins> {
    let is_named = |(name, _): &&(Atom, Stamp)| agreed_part(*name) == agreed_part(native.name());
    let mut named = lambdas.iter().filter(is_named);
    let (Some(&(name, stamp)), None) = (named.next(), named.next()) else { return None };
    if (native.arity(), native.captured()) != (stamp.arity, stamp.captured.into()) {
        return None;
    }
    let same = match stamp.captured {
        0 => Term::NIL,
        // The funs that `erl_eval` makes capture one tuple, which `erl_eval:fun_data/1` takes apart.
        1 if stamp.module.name() == "erl_eval" => {
            literal::make(Heap::default().list([Term::small(0)]))
        }
        _ => return None,
    };
    let bytecode = FunRecord::of_bytecode(stamp, name);
    Some(Twins { native, bytecode, outward: same, inward: same })
}

/// What both compilers make the same of a fun's name. That is all of `'-f/1-fun-0-'`, but OTP's
/// numbers a fun that calls itself, as in `'-f/1-Loop/1-0-'`, only after it has optimised.
fn agreed_part(name: Atom) -> &'static str {
    let name = name.name();
    match name.strip_suffix('-').and_then(|rest| rest.rsplit_once('-')) {
        Some((start, _)) if !start.ends_with("-fun") => start,
        _ => name,
    }
}
