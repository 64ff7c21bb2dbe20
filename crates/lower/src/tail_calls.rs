//! Makes a tail call of each call whose result is only passed on until it is returned.
//!
//! OTP's compiler does, so a loop that ends in `Result = loop(), Result` or in
//! `case loop() of Result -> Result end` runs in constant space, and has no frame in a trace.
//!
//! ```text
//!   %1 = call m:loop/0()          tail_call m:loop/0()
//!   jump b2(%1)
//! b2(%2):
//!   return %2
//! ```

use erlcast_abi::natives::Class;
use erlcast_ir::analysis::Cfg;
use erlcast_ir::{Block, BlockId, Body, Callee, Op, Terminator, ValueId};
use la_arena::ArenaMap;

pub(super) fn find_tail_calls(body: &mut Body) {
    // What each block returns, of those that do nothing else.
    let mut returns = ArenaMap::<BlockId, ValueId>::new();
    for &id in Cfg::new(body).reverse_postorder().iter().rev() {
        let returned = match &body.blocks[id].terminator {
            Terminator::Return(value) => *value,
            Terminator::Jump { target, args } if let Some(&value) = returns.get(*target) => {
                let params = &body.blocks[*target].params;
                params.iter().position(|&it| it == value).map_or(value, |at| args[at])
            }
            _ => continue,
        };
        let Block { insts, terminator, .. } = &mut body.blocks[id];
        // A debugger's marks must not cost a loop its constant space.
        let Some(at) = insts.iter().rposition(|inst| !matches!(inst.op, Op::Line(_))) else {
            returns.insert(id, returned);
            continue;
        };
        let last = &insts[at];
        if last.result == returned
            && let Op::Call(callee) = &last.op
            && !matches!(callee, Callee::Native(native) if native.class != Class::Tail)
        {
            *terminator = Terminator::TailCall { callee: callee.clone(), args: last.args.clone() };
            insts.truncate(at);
        }
    }
}
