//! Decides what each call by name reaches.
//!
//! ```text
//! %1 = call remote m:there/1(%0)        %1 = call m:there/1(%0)
//! tail_call remote m:missing/1(%1)      tail_call fun(%1, fun m:missing/1)
//! ```

use std::sync::Arc;

use erlcast_term::{Mfa, Term};
use la_arena::Arena;

use crate::{Callee, Op, Repr, Terminator, Unit, Value, Values};

/// Points every call by name at the function that `find` gives for it. `find` is told whether the
/// call is remote, and so needs an export. Where it gives none, the call raises `undef`.
pub fn resolve(mut unit: Unit, mut find: impl FnMut(&Mfa, bool) -> Option<Mfa>) -> Unit {
    let mut link = |callee: &mut Callee, args: &mut Values, values: &mut Arena<Value>| {
        let (Callee::Function(name) | Callee::Remote(name)) = &*callee else { return };
        *callee = match find(name, matches!(callee, Callee::Remote(_))) {
            Some(found) => Callee::Function(found),
            None => {
                let constant = Some(Term::ExternalFun(Arc::new(name.clone())));
                args.push(values.alloc(Value { repr: Repr::Term, constant }));
                Callee::Fun
            }
        };
    };
    for body in unit.bodies.values_mut() {
        for block in body.blocks.values_mut() {
            for inst in block.all_insts_mut() {
                if let Op::Call(callee) = &mut inst.op {
                    link(callee, &mut inst.args, &mut body.values);
                }
            }
            if let Terminator::TailCall { callee, args } = &mut block.terminator {
                link(callee, args, &mut body.values);
            }
        }
    }
    unit
}
