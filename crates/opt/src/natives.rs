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
