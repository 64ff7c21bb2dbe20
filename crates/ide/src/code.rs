//! What only the compiler can show: how each call is made, and the code of a function.

use std::collections::BTreeMap;

use erlcast_abi::Word;
use erlcast_abi::natives::{self, Class};
use erlcast_db::queries::{self, FunctionId, ModuleId};
use erlcast_db::{Db, File};
use erlcast_framing::FrameForm;
use erlcast_lower::Place;
use erlcast_opt::Passes;
use erlcast_sema::{Env, Resolution};
use erlcast_syntax::Span;
use erlcast_syntax::ast::{BinaryOp, Clause, Expr, ExprId, Form, Function, Item, NameArity};
use erlcast_term::Mfa;

use crate::Analysis;
use crate::expanded::{callee, item_at, items};
use crate::expansion::{call_at, expansion};
use crate::resolve::is_header;

/// What depends on a target.
pub trait Backend: Send + Sync {
    /// The size of the target's word.
    fn word(&self) -> Word;
    /// The optimisations that a build runs.
    fn passes(&self) -> Passes {
        Passes::all(self.word())
    }
    /// The assembly of a unit.
    fn assembly(&self, form: &FrameForm) -> Result<String, String>;
}

/// A remark to show after a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The call.
    pub span: Span,
    /// `tail`, or such as `frame 3 words, 1 saved`.
    pub label: String,
}

/// Something that the compiler makes of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// What a call of a macro expands to.
    Expansion,
    /// A function's final IR.
    Ir,
    /// That IR with its frames.
    Frames,
    /// Its assembly.
    Assembly,
}

pub(crate) fn views(cx: &Analysis, file: File, offset: u32) -> Vec<View> {
    let mut views = Vec::from_iter(call_at(&cx.db, file, offset).map(|_| View::Expansion));
    if function_at(&cx.db, file, offset).is_ok() {
        views.push(View::Ir);
        views.extend(cx.backend.iter().flat_map(|_| [View::Frames, View::Assembly]));
    }
    views
}

pub(crate) fn view(cx: &Analysis, file: File, offset: u32, view: View) -> Result<String, String> {
    let db = &cx.db;
    let backend = || cx.backend.as_deref().ok_or("there is no code generator for this machine");
    let unit = || {
        let function = function_at(db, file, offset)?;
        let derived = queries::optimised(db, function).ok_or("this function is not compiled")?;
        Ok::<_, &str>(&*derived.unit)
    };
    let form = || {
        let form = queries::frames(db, function_at(db, file, offset)?, backend()?.word());
        form.as_ref().map_err(String::clone)
    };
    match view {
        View::Expansion => Ok(expansion(db, file, offset).ok_or("no macro is expanded here")?),
        View::Ir => Ok(unit()?.to_string()),
        View::Frames => Ok(form()?.to_string()),
        View::Assembly => backend()?.assembly(form()?),
    }
}

fn function_at(db: &dyn Db, file: File, offset: u32) -> Result<FunctionId<'_>, &'static str> {
    match item_at(db, file, offset) {
        Some(Item { recovered: true, .. }) => Err("this form has a syntax error"),
        Some(Item { form: Form::Function(function), .. }) => function_id(db, file, function)
            .ok_or("this file is not the one that is compiled for its module"),
        _ => Err("the cursor is not in a function that is compiled"),
    }
}

fn function_id<'db>(db: &'db dyn Db, file: File, function: &Function) -> Option<FunctionId<'db>> {
    let module = queries::module_name(db, file);
    let source = queries::source(db, ModuleId::new(db, module)).filter(|_| !is_header(db, file))?;
    let is_its_source = source.file == file || source.origin == queries::Origin::Otp;
    let name = Mfa::new(module.clone(), function.name.clone(), function.arity.try_into().ok()?);
    is_its_source.then(|| FunctionId::new(db, name))
}

pub(crate) fn hints(cx: &Analysis, file: File, range: Span) -> Vec<Hint> {
    let db = &cx.db;
    let interface = erlcast_sema::interface(&queries::parse(db, file).parse.module);
    let mut labels = BTreeMap::new();
    for item in items(db, file).iter().filter(|item| !item.recovered) {
        let (Form::Function(function), span) = (&item.form, item.source.form.span) else {
            continue;
        };
        if span.file != range.file || span.end < range.start || range.end < span.start {
            continue;
        }
        let tails =
            tail_calls(function).into_iter().filter(|&it| is_jump(&interface, function, it));
        let tails = tails.map(|call| (call, "tail".to_owned()));
        for (call, label) in tails.chain(frames(cx, file, function).unwrap_or_default()) {
            if !item.source[call].is_from_macro() {
                labels.entry(item.source[call].span).or_insert(label);
            }
        }
    }
    let mut hints: Vec<_> = labels.into_iter().map(|(span, label)| Hint { span, label }).collect();
    hints.sort_by_key(|hint| hint.span.end);
    hints
}

/// The calls in tail position, in the function and in its funs.
fn tail_calls(function: &Function) -> Vec<ExprId> {
    fn lasts(clauses: &[Clause]) -> impl Iterator<Item = ExprId> {
        clauses.iter().filter_map(|clause| clause.body.last().copied())
    }

    let mut pending: Vec<_> = lasts(&function.clauses).collect();
    for expr in function.nodes.exprs.values() {
        if let Expr::Fun { clauses, .. } = expr {
            pending.extend(lasts(clauses));
        }
    }
    let mut calls = Vec::new();
    while let Some(id) = pending.pop() {
        match &function.nodes[id] {
            Expr::Call { .. } => calls.push(id),
            Expr::Block(body) => pending.extend(body.last()),
            Expr::If(clauses) | Expr::Case { clauses, .. } => pending.extend(lasts(clauses)),
            Expr::Receive { clauses, after } => {
                pending.extend(lasts(clauses));
                pending.extend(after.iter().filter_map(|after| after.body.last()));
            }
            Expr::Maybe { body, otherwise } => {
                pending.extend(body.last());
                pending.extend(otherwise.iter().flat_map(|it| lasts(&it.clauses)));
            }
            Expr::Try(parts) if parts.after.is_empty() => {
                pending.extend(lasts(&parts.of_clauses).chain(lasts(&parts.catch_clauses)));
            }
            Expr::Binary { op: BinaryOp::AndAlso | BinaryOp::OrElse, right, .. } => {
                pending.push(*right)
            }
            _ => {}
        }
    }
    calls
}

/// Whether a call in tail position gives up the caller's frame, which one of a native does not.
fn is_jump(env: &dyn Env, function: &Function, call: ExprId) -> bool {
    let Expr::Call { callee: target, args } = &function.nodes[call] else { return false };
    let Some((name, _)) = callee(&function.nodes, *target, args.len()) else { return true };
    let local = NameArity { name: name.text.clone(), arity: args.len() as u32 };
    let module = name.module.unwrap_or_else(|| match env.resolve(&local) {
        Resolution::Local => env.module(),
        Resolution::Imported(module) => module,
        Resolution::Bif => "erlang".into(),
    });
    match u8::try_from(args.len()).ok().and_then(|arity| natives::find(&module, &local.name, arity))
    {
        Some(native) => native.class == Class::Tail,
        // The rest of `erlang` that needs no module is mostly instructions of the IR.
        None => module != "erlang" || local.name == "apply",
    }
}

/// A label for each call that is still one after optimisation, or that has had one inlined.
fn frames(cx: &Analysis, file: File, function: &Function) -> Option<Vec<(ExprId, String)>> {
    let (db, backend) = (&cx.db, cx.backend.as_deref()?);
    let id = function_id(db, file, function)?;
    // The nodes of another tree, as after a parse transform, have no place in the text.
    queries::function_syntax(db, id).filter(|&compiled| compiled == function)?;
    let form = queries::frames(db, id, backend.word()).as_ref().ok()?;
    let places = queries::places(db, id);
    let mut largest = BTreeMap::new();
    for (body_id, body) in form.unit().bodies.iter() {
        for frame in form.call_frames(body_id) {
            let outermost =
                std::iter::successors(Some(frame.site), |&it| body.sites[it].inlined_at);
            let location = outermost.last().and_then(|it| body.sites[it].location.as_ref());
            let location = location.filter(|it| it.unit == *id.name(db));
            if let Some(&Place::Expr(call)) = location.and_then(|it| places.get(it.index as usize))
                && matches!(function.nodes[call], Expr::Call { .. })
            {
                let size = largest.entry(call).or_insert((0, 0));
                *size = (frame.words, frame.saved).max(*size);
            }
        }
    }
    let label = |(call, (words, saved))| (call, format!("frame {words} words, {saved} saved"));
    Some(largest.into_iter().map(label).collect())
}
