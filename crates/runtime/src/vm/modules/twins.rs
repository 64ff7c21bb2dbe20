//! Which native funs another node can run as bytecode.
//!
//! BEAM knows a local fun by its module's md5 and its index there, and has its own idea of which
//! values the fun captures: `T = {ok, X}, fun() -> {ok, Y} = T, Y end` captures `X` there and `T`
//! here. So a native fun has a *twin* in the carried bytecode of its module only where there can be
//! no two ideas. It goes to another node as its twin, and the twin comes back as the native fun.

use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::built;
use crate::heap::atom::Atom;
use crate::heap::statics;
use crate::heap::term::{Fun, FunRecord, Stamp};

struct Twins {
    native: &'static FunRecord,
    bytecode: Stamp,
}

/// What another node is to know a local fun by.
pub(crate) fn stamp_abroad(fun: Fun<'_>) -> Stamp {
    if !fun.record().is_compiled() {
        return fun.stamp();
    }
    let is_its = |twins: &&Twins| twins.native.name() == fun.name();
    of_module(fun.module()).iter().find(is_its).map_or_else(|| fun.stamp(), |twins| twins.bytecode)
}

/// The record of a local fun that another node has sent.
pub(crate) fn record_from_abroad(stamp: Stamp) -> &'static FunRecord {
    let twins = of_module(stamp.module).iter().find(|twins| twins.bytecode == stamp);
    twins.map_or_else(|| FunRecord::stamped(stamp), |twins| twins.native)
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
    // The funs that `erl_eval` makes capture one tuple, which `erl_eval:fun_data/1` takes apart.
    let most_captured = u8::from(module.name() == "erl_eval");
    let natives: Vec<_> = statics::local_funs().iter().filter(|it| it.module() == module).collect();
    let mut all = Vec::new();
    let lambdas = built::image(module).map_or(Vec::new(), |image| image.lambdas());
    for &(name, bytecode) in lambdas.iter().filter(|(_, stamp)| stamp.captured <= most_captured) {
        let name = agreed_part(name);
        if lambdas.iter().filter(|&&(other, _)| agreed_part(other) == name).count() > 1 {
            continue;
        }
        let is_twin = |native: &&&FunRecord| {
            (agreed_part(native.name()), native.arity(), native.captured())
                == (name, bytecode.arity, bytecode.captured.into())
        };
        all.extend(natives.iter().filter(is_twin).map(|native| Twins { native, bytecode }));
    }
    all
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
