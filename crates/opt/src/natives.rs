//! Spells out the natives that are a test or two, so that types reach into them.
//!
//! ```text
//! %2 = native erlang:max/2(%0, %1)          if less(%0, %1) then b1 else b2
//!                                         b1: jump b3(%1)
//!                                         b2: jump b3(%0)
//!                                         b3(%2):
//! ```

use std::sync::LazyLock;

use erlcast_ir::{Body, Op, Unit, parse};

use super::splice::expand;

/// A native that one of these calls stays a native, and fails as it would have.
const DEFINITIONS: [&str; 4] = [
    "body0 erlang:max/2 { b0(%0, %1): if less(%0, %1) then b1 else b2  b1: return %1  b2: return %0 }",
    "body0 erlang:min/2 { b0(%0, %1): if less(%1, %0) then b1 else b2  b1: return %1  b2: return %0 }",
    "body0 erlang:abs/1 {
       b0(%0): if is_small(%0) then b1 else b4
       b1: if less(%0, 0) then b2 else b3
       b2: %1 = negate(%0) return %1
       b3: return %0
       b4: %2 = native erlang:abs/1(%0) return %2 }",
    "body0 erlang:'not'/1 {
       b0(%0): switch %0 [true: b1, false: b2] else b3
       b1: return false
       b2: return true
       b3: %1 = native erlang:'not'/1(%0) return %1 }",
];

static UNITS: LazyLock<[Unit; 4]> =
    LazyLock::new(|| DEFINITIONS.map(|it| parse(it).expect("it is well formed")));

pub(super) fn spell_out(body: &mut Body) -> bool {
    let mut changed = false;
    for block in body.block_ids() {
        let copies = expand(body, block, |call| {
            let Op::Native(native) = call.op else { return None };
            let name = (native.module, native.name, native.arity);
            let unit = UNITS
                .iter()
                .find(|it| (&*it.name.module, &*it.name.function, it.name.arity) == name)?;
            Some((unit.bodies[Unit::MAIN].clone(), ()))
        });
        changed |= !copies.is_empty();
    }
    changed
}
