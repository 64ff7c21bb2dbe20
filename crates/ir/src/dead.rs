//! Removes the instructions and block parameters whose values nothing needs.
//!
//! ```text
//! b0(%0):                    b0(%0):
//!   %1 = tuple(%0)             jump b1
//!   jump b1(%1)              b1:
//! b1(%2):                      return %0
//!   return %0
//! ```

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, index};
use crate::{Body, Op, Terminator, ValueId};

/// Whether an instruction must run even if nothing reads its result.
fn must_run(op: &Op) -> bool {
    op.can_fail() || op.has_effect() && !matches!(op, Op::Caught(_) | Op::ListOpen)
}

/// Removes what neither has an effect, nor can fail, nor is needed by something that does.
pub fn remove_dead(body: &mut Body) {
    remove_dead_with(body, &FxHashSet::default());
}

/// The same, where `harmless` has the results of operations that are known not to fail.
pub fn remove_dead_with(body: &mut Body, harmless: &FxHashSet<ValueId>) {
    let cfg = Cfg::new(body);
    let live = live_values(body, &cfg, harmless);
    let is_live = |value: ValueId| live[index(value)];
    for &id in cfg.reverse_postorder() {
        let mut terminator = std::mem::take(&mut body.blocks[id].terminator);
        if let Terminator::Jump { target, args } = &mut terminator {
            let mut params = body.blocks[*target].params.iter();
            args.retain(|_| params.next().is_some_and(|&it| is_live(it)));
        }
        let block = &mut body.blocks[id];
        block.terminator = terminator;
        block.insts.retain(|inst| is_live(inst.result));
    }
    for &id in &cfg.reverse_postorder()[1..] {
        body.blocks[id].params.retain(|&it| is_live(it));
    }
}

fn live_values(body: &Body, cfg: &Cfg, harmless: &FxHashSet<ValueId>) -> Vec<bool> {
    #[derive(Clone, Copy)]
    enum Source<'a> {
        Operands(&'a [ValueId]),
        Param(crate::BlockId, usize),
    }
    let mut sources = vec![Source::Operands(&[]); body.values.len()];
    let (mut work, mut parts) = (Vec::new(), vec![&[][..]; body.values.len()]);
    for &id in cfg.reverse_postorder() {
        let block = &body.blocks[id];
        for (at, &param) in block.params.iter().enumerate() {
            sources[index(param)] = Source::Param(id, at);
        }
        for inst in &block.insts {
            sources[index(inst.result)] = Source::Operands(&inst.args);
            if matches!(inst.op, Op::Cons | Op::Tuple | Op::MapUpdate(_)) {
                parts[index(inst.result)] = &inst.args;
            }
            if must_run(&inst.op) && !harmless.contains(&inst.result) {
                work.push(inst.result);
            }
        }
        // An accumulator that nothing reads still shows, as memory and to `max_heap_size`.
        let grows = |param, arg| parts[index(arg)].contains(&param);
        match &block.terminator {
            Terminator::Jump { target, args } => {
                let params = body.blocks[*target].params.iter().zip(args);
                work.extend(params.filter(|(param, arg)| grows(**param, **arg)).map(|it| it.0));
            }
            terminator => work.extend(terminator.uses()),
        }
    }
    let mut live = vec![false; body.values.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[index(value)], true) {
            continue;
        }
        match sources[index(value)] {
            Source::Operands(args) => work.extend(args),
            Source::Param(block, at) => work.extend(
                cfg.predecessors(block).iter().map(|&it| body.blocks[it].terminator.uses()[at]),
            ),
        }
    }
    live
}
