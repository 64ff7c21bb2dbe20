//! Funs, each of which is a further body of the unit.

use std::sync::Arc;

use erlcast_ir::{BodyBuilder, BodyId, Op, ValueId};
use erlcast_syntax::ast::{Clause, ExprId, NameArity};
use erlcast_term::{Atom, Mfa, Term};

use super::calls::{Call, Target};
use super::code::Code;
use super::{Lowerer, Use, at};

/// A fun that captures variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Closure {
    /// Its expression.
    pub id: ExprId,
    /// The name of its body.
    pub name: Atom,
    /// The name that it would have if it did not call itself.
    pub plain_name: Atom,
    /// A variable for each value that it captures, in order.
    pub variables: Vec<Atom>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn fun(
        &mut self,
        id: ExprId,
        itself: Option<&Atom>,
        clauses: &'a [Clause],
    ) -> ValueId {
        let arity = clauses.first().map_or(0, |clause| clause.patterns.len());
        let Ok(arity) = u8::try_from(arity) else { return self.illegal(at(id)) };
        let name = self.fun_names.name(&self.name, self.expanding.is_empty().then_some(id));
        let mut variables = Vec::new();
        let function = Mfa::new(self.module.name.clone(), name.clone(), arity);
        let (body, captured) = self.fun_body(function, |this, arguments| {
            this.enclosed(|this| {
                if let Some((name, value)) = itself.zip(this.code.itself()) {
                    this.bind(name, value);
                }
                this.function_clauses(arguments, clauses, at(id));
            });
            variables.extend(this.code.captured_variables().into_iter().map(|(name, _)| name));
        });
        if !variables.is_empty()
            && self.expanding.is_empty()
            && let Some(plain_name) = self.fun_names.plain_name(&self.name, id)
        {
            self.closures.push(Closure { id, name, plain_name, variables });
        }
        self.code.pure(Op::Fun(body), &captured)
    }

    /// `fun f/1`.
    pub(super) fn local_fun(&mut self, id: ExprId, function: &NameArity) -> ValueId {
        let Ok(arity) = u8::try_from(function.arity) else { return self.illegal(at(id)) };
        let target = self.unqualified(&function.name, arity.into());
        if let Target::Remote(module, function) = target {
            let name = Mfa::new(module, function, arity);
            return self.code.constant(Term::ExternalFun(Arc::new(name)));
        }
        let name = Mfa::new(self.module.name.clone(), function.name.clone(), arity);
        let body = self.local_funs.get(&name).copied().unwrap_or_else(|| {
            let (body, _) = self.fun_body(name.clone(), |this, arguments| {
                this.forward(Call { target, args: arguments.into() });
            });
            self.local_funs.insert(name, body);
            body
        });
        self.code.pure(Op::Fun(body), &[])
    }

    /// Makes the body do nothing but `call`, without a frame in traces.
    pub(super) fn forward(&mut self, call: Call) {
        let value = self.call(call, Use::Tail, None);
        self.code.ret(value);
    }

    /// Has `write` fill the body of a fun, given its arguments. It returns what the fun captures.
    fn fun_body(
        &mut self,
        name: Mfa,
        write: impl FnOnce(&mut Self, &[ValueId]),
    ) -> (BodyId, Vec<ValueId>) {
        let id = self.unit.declare();
        let outer = std::mem::replace(&mut self.code, Code::new(id, BodyBuilder::fun(name)));
        self.enclosing.push(outer);
        let arguments = self.code.arguments().to_vec();
        write(self, &arguments);
        let outer = self.enclosing.pop().expect("the enclosing body was pushed");
        let code = std::mem::replace(&mut self.code, outer);
        let captured = code.captured().to_vec();
        let body = self.finish_fun(code);
        self.unit.define(id, body);
        (id, captured)
    }
}
