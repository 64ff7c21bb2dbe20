//! Spells out the natives that are a test or two, so that types and constants reach into them.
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
const DEFINITIONS: &[&str] = &[
    // The tests of raw integers become conditional moves, since they are hard to predict.
    "body0 erlang:max/2 {
       b0(%0, %1): if is_small(%0) then b1 else b6
       b1: if is_small(%1) then b2 else b6
       b2: %2 = untag(%0) %3 = untag(%1) if less(%2, %3) then b3 else b4
       b3: jump b5(%3)
       b4: jump b5(%2)
       b5(%4: int): %5 = tag(%4) return %5
       b6: if less(%0, %1) then b7 else b8
       b7: return %1
       b8: return %0 }",
    "body0 erlang:min/2 {
       b0(%0, %1): if is_small(%0) then b1 else b6
       b1: if is_small(%1) then b2 else b6
       b2: %2 = untag(%0) %3 = untag(%1) if less(%3, %2) then b3 else b4
       b3: jump b5(%3)
       b4: jump b5(%2)
       b5(%4: int): %5 = tag(%4) return %5
       b6: if less(%1, %0) then b7 else b8
       b7: return %1
       b8: return %0 }",
    "body0 erlang:abs/1 {
       b0(%0): if is_small(%0) then b1 else b5
       b1: %1 = untag(%0) if less(%1, int(0)) then b2 else b3
       b2: %2 = int_sub(int(0), %1) jump b4(%2)
       b3: jump b4(%1)
       b4(%3: int): %4 = box_int(%3) return %4
       b5: %5 = native erlang:abs/1(%0) return %5 }",
    "body0 erlang:'not'/1 {
       b0(%0): switch %0 [true: b1, false: b2] else b3
       b1: return false
       b2: return true
       b3: %1 = native erlang:'not'/1(%0) return %1 }",
    "body0 math:sqrt/1 {
       b0(%0): if is_float(%0) then b1 else b3
       b1: %1 = unbox_float(%0) if less(%1, float(0.0)) then b3 else b2
       b2: %2 = float_sqrt(%1) %3 = box_float(%2) return %3
       b3: %4 = native math:sqrt/1(%0) return %4 }",
    "body0 maps:put/3 {
       b0(%0, %1, %2): if is_map(%2) then b1 else b2
       b1: %3 = map_update[put](%2, %0, %1) return %3
       b2: %4 = native maps:put/3(%0, %1, %2) return %4 }",
];

/// The natives that look for the key `%0` in the map `%1`, each with the blocks for a value `%2`
/// that is found, and for one that is missing. `b4` calls the native.
const LOOKUPS: &[(&str, &str)] = &[
    ("erlang:map_get/2", "b2: return %2  b3: jump b4"),
    ("maps:get/2", "b2: return %2  b3: jump b4"),
    ("erlang:is_map_key/2", "b2: return true  b3: return false"),
    ("maps:is_key/2", "b2: return true  b3: return false"),
    ("maps:find/2", "b2: %4 = tuple(ok, %2) return %4  b3: return error"),
];

static UNITS: LazyLock<Vec<Unit>> = LazyLock::new(|| {
    let lookups = LOOKUPS.iter().map(|(name, outcomes)| {
        format!(
            "body0 {name} {{
               b0(%0, %1): if is_map(%1) then b1 else b4
               b1: invoke %2 = map_get(%1, %0) then b2 else b3
               {outcomes}
               b4: %3 = native {name}(%0, %1) return %3 }}"
        )
    });
    let texts = DEFINITIONS.iter().map(|&text| text.to_owned()).chain(lookups);
    texts.map(|text| parse(&text).expect("it is well formed")).collect()
});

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
