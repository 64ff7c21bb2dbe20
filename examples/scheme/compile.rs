//! From S-expressions to IR.
//!
//! A program is definitions `(define (name parameter ...) body)` and expressions, whose values it
//! prints. An expression is a number, a variable, `nil`, `(if a b c)`, `(lambda (x ...) body)`, a
//! primitive or a call.

use std::collections::BTreeMap;

use erlcast::ir::{
    Arith, BlockId, BodyBuilder, Callee, Comparison, Op, Repr, Test, Unit, UnitBuilder, ValueId,
};
use erlcast::term::{Mfa, Term};

use super::read::Sexp::{self, List, Number, Symbol};

const MODULE: &str = "scheme";

type Result<T> = std::result::Result<T, String>;
type Scope<'a> = BTreeMap<&'a str, ValueId>;

/// What happens to the value of an expression.
#[derive(Clone, Copy)]
enum Then {
    /// It is returned, so a call is a tail call.
    Return,
    /// It goes to a block with one parameter.
    Jump(BlockId),
}

/// A unit for each definition, and `main/1`.
pub(crate) fn program(forms: &[Sexp]) -> Result<Vec<Unit>> {
    let (mut definitions, mut expressions) = (BTreeMap::new(), Vec::new());
    for form in forms {
        match form {
            List(items) if matches!(items.first(), Some(Symbol(it)) if it == "define") => {
                let [_, List(head), body] = &items[..] else { return Err("a bad `define`".into()) };
                let names = names(head)?;
                let (name, parameters) = names.split_first().ok_or("a `define` without a name")?;
                definitions.insert(*name, (parameters.to_vec(), body));
            }
            _ => expressions.push(form),
        }
    }
    // The prefix keeps a definition from clashing with `main`.
    let global = |name: &str, arity: usize| Mfa::new(MODULE, format!("user {name}"), arity as u8);
    let globals = definitions.iter().map(|(&name, it)| (name, global(name, it.0.len()))).collect();

    let define = |(name, (parameters, expression)): (&&str, &(Vec<&str>, &Sexp))| {
        unit(global(name, parameters.len()), &globals, |compiler, body| {
            let scope = parameters.iter().copied().zip(body.arguments().to_vec()).collect();
            compiler.expression(body, &scope, expression, Then::Return)
        })
    };
    let main = unit(Mfa::new(MODULE, "main", 1), &globals, |compiler, body| {
        for expression in expressions {
            let [format, nil] = [Term::string("~w~n"), Term::Nil].map(|it| body.constant(it));
            let value = compiler.value(body, &Scope::new(), expression)?;
            let values = body.inst(Op::Cons, &[value, nil], None);
            body.inst(
                Op::Call(Callee::Remote(Mfa::new("io", "format", 2))),
                &[format, values],
                None,
            );
        }
        let done = body.constant(Term::Nil);
        body.ret(done);
        Ok(())
    });
    definitions.iter().map(define).chain([main]).collect()
}

fn unit<'a>(
    name: Mfa,
    globals: &'a BTreeMap<&'a str, Mfa>,
    fill: impl FnOnce(&mut Compiler<'a>, &mut BodyBuilder) -> Result<()>,
) -> Result<Unit> {
    let mut body = BodyBuilder::function(name.clone());
    let mut compiler = Compiler { unit: UnitBuilder::new(name.clone()), name, globals };
    fill(&mut compiler, &mut body)?;
    compiler.unit.define(Unit::MAIN, body.finish());
    Ok(compiler.unit.finish())
}

struct Compiler<'a> {
    unit: UnitBuilder,
    name: Mfa,
    globals: &'a BTreeMap<&'a str, Mfa>,
}

impl Compiler<'_> {
    fn value(&mut self, body: &mut BodyBuilder, scope: &Scope, sexp: &Sexp) -> Result<ValueId> {
        let join = body.block();
        let value = body.param(join, Repr::Term);
        self.expression(body, scope, sexp, Then::Jump(join))?;
        body.switch_to(join);
        Ok(value)
    }

    /// Emits `sexp`, and ends the block.
    fn expression(
        &mut self,
        body: &mut BodyBuilder,
        scope: &Scope,
        sexp: &Sexp,
        then: Then,
    ) -> Result<()> {
        let value = match sexp {
            Number(number) => body.constant(Term::Int(*number)),
            Symbol(name) if name == "nil" => body.constant(Term::Nil),
            Symbol(name) => match (scope.get(name.as_str()), self.globals.get(name.as_str())) {
                (Some(&value), _) => value,
                (_, Some(global)) => body.constant(Term::ExternalFun(global.clone().into())),
                _ => return Err(format!("`{name}` is not defined")),
            },
            List(items) => match &items[..] {
                [Symbol(word), test, yes, no] if word == "if" => {
                    let test =
                        [self.value(body, scope, test)?, body.constant(Term::boolean(false))];
                    for (block, sexp) in
                        split(body, Comparison::Exact, &test).into_iter().zip([no, yes])
                    {
                        body.switch_to(block);
                        self.expression(body, scope, sexp, then)?;
                    }
                    return Ok(());
                }
                [Symbol(word), List(parameters), inner] if word == "lambda" => {
                    self.lambda(body, scope, &names(parameters)?, inner)?
                }
                [head, operands @ ..] => return self.call(body, scope, head, operands, then),
                [] => return Err("`()` calls nothing".into()),
            },
        };
        finish(body, value, then);
        Ok(())
    }

    fn call(
        &mut self,
        body: &mut BodyBuilder,
        scope: &Scope,
        head: &Sexp,
        operands: &[Sexp],
        then: Then,
    ) -> Result<()> {
        let args = operands.iter().map(|it| self.value(body, scope, it));
        let mut args = args.collect::<Result<Vec<_>>>()?;
        let name = match head {
            Symbol(name) if !scope.contains_key(name.as_str()) => name.as_str(),
            _ => "",
        };
        let erlang = |function| Callee::Remote(Mfa::new("erlang", function, operands.len() as u8));
        let op = match (name, args.len()) {
            ("+", 2) => Op::Arith(Arith::Add),
            ("-", 2) => Op::Arith(Arith::Sub),
            ("*", 2) => Op::Arith(Arith::Mul),
            ("cons", 2) => Op::Cons,
            ("car", 1) => Op::Call(erlang("hd")),
            ("cdr", 1) => Op::Call(erlang("tl")),
            ("<", 2) => Op::Call(erlang("<")),
            ("=", 2) => Op::Call(erlang("=:=")),
            _ => match self.globals.get(name).filter(|it| usize::from(it.arity) == args.len()) {
                Some(global) => Op::Call(Callee::Remote(global.clone())),
                None => {
                    args.push(self.value(body, scope, head)?);
                    Op::Call(Callee::Fun)
                }
            },
        };
        match (op, then) {
            (Op::Call(callee), Then::Return) => body.tail_call(callee, &args),
            (op, _) => {
                let site = body.site(None);
                let value = body.inst(op, &args, Some(site));
                finish(body, value, then);
            }
        }
        Ok(())
    }

    /// A closure, which captures all that is in scope.
    fn lambda(
        &mut self,
        outer: &mut BodyBuilder,
        scope: &Scope,
        parameters: &[&str],
        sexp: &Sexp,
    ) -> Result<ValueId> {
        let id = self.unit.declare();
        let name = format!("{} lambda {}", self.name.function, id.into_raw());
        let mut body = BodyBuilder::fun(Mfa::new(MODULE, name, parameters.len() as u8));
        let arguments = body.arguments().to_vec();
        let closure = &arguments[parameters.len()..];
        let captured = (0..).zip(scope.keys());
        let mut inner: Scope = captured
            .map(|(at, &name)| (name, body.inst(Op::Captured(at), closure, None)))
            .collect();
        inner.extend(parameters.iter().copied().zip(arguments.iter().copied()));
        self.expression(&mut body, &inner, sexp, Then::Return)?;
        self.unit.define(id, body.finish());
        Ok(outer.inst(Op::Fun(id), &scope.values().copied().collect::<Vec<_>>(), None))
    }
}

/// Branches, and gives the blocks for when the comparison holds and for when it does not.
fn split(body: &mut BodyBuilder, comparison: Comparison, args: &[ValueId]) -> [BlockId; 2] {
    let [then, otherwise] = [body.block(), body.block()];
    body.branch(Test::Compare(comparison), args, then, otherwise);
    [then, otherwise]
}

fn finish(body: &mut BodyBuilder, value: ValueId, then: Then) {
    match then {
        Then::Return => body.ret(value),
        Then::Jump(block) => body.jump(block, &[value]),
    }
}

fn names(items: &[Sexp]) -> Result<Vec<&str>> {
    let names = items.iter().map(|item| match item {
        Symbol(name) => Some(name.as_str()),
        _ => None,
    });
    let names: Option<Vec<_>> = names.collect();
    names.filter(|names| names.len() <= u8::MAX.into()).ok_or("a bad list of parameters".into())
}
