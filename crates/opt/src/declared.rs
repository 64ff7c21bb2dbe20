//! The inlining that a module asks for with `-compile({inline, [f/1]})`.
//!
//! It is no optimisation, because it shows in traces: the code counts as its caller's, at its own
//! lines. OTP's library relies on that to blame a bad argument on the function that was called.
//!
//! ```text
//! tail_call m:badarg/1(%1)          raise error(badarg, %1) @0        ; @0 = m:f/1, a row of m:badarg/1
//! ```

use erlcast_abi::code::Raise;
use erlcast_ir::{Body, BodyId, Callee, Site, Terminator, Unit};
use erlcast_term::Mfa;
use rustc_hash::FxHashMap;

use super::compact;
use super::splice::{expand, import, size};

/// Puts in place of the local calls in a freshly lowered `unit` the lowered units that `declared`
/// gives for them. As in OTP, those first take in the ones that are smaller than they are, and it
/// goes no deeper than that.
pub fn inline_declared<'a>(unit: Unit, declared: impl Fn(&Mfa) -> Option<&'a Unit>) -> Unit {
    let weight = |unit: &Unit| unit.bodies.values().map(size).sum::<usize>();
    absorb(unit, |name| {
        let outer = declared(name)?;
        let smaller = |name: &Mfa| declared(name).filter(|it| weight(it) < weight(outer)).cloned();
        Some(absorb(outer.clone(), smaller))
    })
}

fn absorb(mut unit: Unit, callee: impl Fn(&Mfa) -> Option<Unit>) -> Unit {
    let mut imported = FxHashMap::<Mfa, Option<Body>>::default();
    for id in unit.bodies.iter().map(|(id, _)| id).collect::<Vec<BodyId>>() {
        let (own, body) = (unit.name.clone(), &unit.bodies[id]);
        let caller = body.sites.values().next().map_or(&body.name, |it| &it.function).clone();
        let mut body = body.clone();
        for block in body.block_ids().collect::<Vec<_>>() {
            expand(&mut body, block, |call| {
                let Callee::Function(name) = call.callee()? else { return None };
                // The body of a `fun f/1` has that function's name, and leaves the work to it.
                if *name == own || *name == caller {
                    return None;
                }
                let found = imported.entry(name.clone());
                let found = found.or_insert_with(|| Some(import(&mut unit, &callee(name)?)));
                Some((disown(found.clone()?, &caller), ()))
            });
        }
        body.sites.values_mut().for_each(|site| site.inlined_at = None);
        unit.bodies[id] = body;
    }
    if imported.values().any(Option::is_some) {
        compact(&mut unit);
    }
    unit
}

/// Makes `body` appear in traces as `caller`, except where none of its clauses applies.
fn disown(mut body: Body, caller: &Mfa) -> Body {
    let Mfa { module, function, arity } = &body.name;
    let unmatched = Mfa::new(module.clone(), format!("-inlined-{function}/{arity}-"), *arity);
    for block in body.blocks.values_mut() {
        if let Terminator::Raise { kind: Raise::FunctionClause, site: Some(site), .. } =
            &mut block.terminator
            && body.sites[*site].function == body.name
        {
            let renamed = Site { function: unmatched.clone(), ..body.sites[*site].clone() };
            *site = body.sites.alloc(renamed);
        }
    }
    for site in body.sites.values_mut().filter(|site| site.function == body.name) {
        site.function = caller.clone();
    }
    body
}
