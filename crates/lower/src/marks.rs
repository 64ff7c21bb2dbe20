//! The places where a debugger can stop.

use erlcast_ir::{Body, Op, Repr, ValueId};
use erlcast_sema::Marks;
use erlcast_syntax::ast::ExprId;

use super::code::Code;
use super::{Lowerer, Use, at};

/// The most variables that one mark names, so that the marks of a long body stay linear in size.
const MOST_VARIABLES: usize = 48;

impl Lowerer<'_> {
    /// Lowers an expression that a debugger can stop before.
    pub(super) fn statement(&mut self, id: ExprId, usage: Use) -> ValueId {
        self.mark(id);
        self.expr(id, usage)
    }

    pub(super) fn mark(&mut self, id: ExprId) {
        let count = match self.module.marks {
            Marks::None => return,
            Marks::Lines => 0,
            Marks::Variables => MOST_VARIABLES,
        };
        let Some(site) = self.site(at(id)) else { return };
        let mut variables = self.own_variables(count);
        variables.retain(|&(_, value)| self.code.repr(value) == Repr::Term);
        let (names, values): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
        self.code.mark(Op::Line(names.into()), &values, site);
    }

    /// Ends the code of a fun. Only now is it known what its marks can show of what it captures.
    pub(super) fn finish_fun(&self, code: Code) -> Body {
        let is_wanted = self.module.marks == Marks::Variables;
        let captured = is_wanted.then(|| code.captured_variables());
        let mut body = code.finish();
        let Some(captured) = captured else { return body };
        for inst in body.blocks.values_mut().flat_map(|block| &mut block.insts) {
            let Op::Line(names) = &mut inst.op else { continue };
            let visible = captured.iter().take(MOST_VARIABLES).filter(|it| !names.contains(&it.0));
            let (more, values): (Vec<_>, Vec<_>) = visible.cloned().unzip();
            *names = [&names[..], &more].concat().into();
            inst.args.extend(values);
        }
        body
    }
}
