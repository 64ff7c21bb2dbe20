//! From the syntax of one function to its final IR.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use erlcast_abi::code::Raise;
use erlcast_ir::{BodyBuilder, Callee, Unit, UnitBuilder};
use erlcast_lower::{Lowered, Place, Provenance};
use erlcast_opt::Callees;
use erlcast_sema::{Dialect, Env, Interface, Marks, Record, Resolution};
use erlcast_syntax::ast::{Expr, Form, Function, Item, NameArity};
use erlcast_term::{Atom, Mfa, Term};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::files::{Kind, beam_interface, interface, kind, syntax};
use super::linkage::{Edge, edge, origin};
use super::modules::{ModuleId, Origin, Source, export, is_private, overridden, overrides, source};
use super::options::file_options;
use super::returns::lowered_with_tail_calls;
use crate::cache::Key;
use crate::{Db, File};

pub use self::id::FunctionId;

#[expect(missing_docs, reason = "salsa does not document the methods that it generates")]
mod id {
    /// The name of a function, which need not exist.
    #[salsa::interned(debug, revisions = usize::MAX)]
    pub struct FunctionId<'db> {
        pub name: erlcast_term::Mfa,
    }
}

pub(super) fn source_of<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Source> {
    source(db, ModuleId::new(db, &function.name(db).module))
}

/// The place of each function among the items of the file's tree.
#[salsa::tracked]
fn function_places(db: &dyn Db, file: File) -> FxHashMap<(Atom, u32), usize> {
    let items = syntax(db, file).items.iter().enumerate().rev();
    let place = |(at, item): (usize, &Item)| match &item.form {
        Form::Function(function) => Some(((function.name.clone(), function.arity), at)),
        _ => None,
    };
    items.filter_map(place).collect()
}

pub(super) fn item<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<&'db Item> {
    let (name, file) = (function.name(db), source_of(db, function)?.file);
    let at = function_places(db, file).get(&(name.function.clone(), name.arity.into()))?;
    Some(&syntax(db, file).items[*at])
}

/// The clauses of `function`. They stay equal through any edit elsewhere in its file.
#[salsa::tracked(returns(as_deref))]
pub fn function_syntax<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Arc<Function>> {
    match &item(db, function)?.form {
        Form::Function(function) => Some(function.clone()),
        _ => None,
    }
}

/// A module as lowering sees it, with a firewall query for each question.
struct ModuleEnv<'db> {
    db: &'db dyn Db,
    name: &'db Atom,
    file: File,
    marks: Marks,
}

impl Env for ModuleEnv<'_> {
    fn module(&self) -> Atom {
        self.name.clone()
    }

    fn resolve(&self, function: &NameArity) -> Resolution {
        resolution(self.db, self.file, function.clone())
    }

    fn record(&self, name: &Atom) -> Option<Record> {
        record(self.db, self.file, name.clone())
    }

    fn dialect(&self) -> Dialect {
        dialect(self.db, self.file)
    }

    fn marks(&self) -> Marks {
        self.marks
    }
}

#[salsa::tracked(returns(copy))]
fn dialect(db: &dyn Db, file: File) -> Dialect {
    interface(db, file).dialect()
}

#[salsa::tracked]
fn inlined(db: &dyn Db, file: File) -> BTreeSet<NameArity> {
    interface(db, file).inlined.clone()
}

#[salsa::tracked(returns(clone))]
fn resolution(db: &dyn Db, file: File, function: NameArity) -> Resolution {
    interface(db, file).resolve(&function)
}

#[salsa::tracked(returns(clone))]
fn record(db: &dyn Db, file: File, name: Atom) -> Option<Record> {
    interface(db, file).record(&name)
}

#[salsa::tracked]
pub(super) fn lowered<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Lowered> {
    let (name, source) = (&function.name(db).module, source_of(db, function)?);
    let env = ModuleEnv { db, name, file: source.file, marks: source.marks(db) };
    Some(erlcast_lower::lower_function(&env, function_syntax(db, function)?))
}

/// The same with a mark before each expression of a body, which shows where control gets.
pub(super) fn lower_marked<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Lowered> {
    let (name, file) = (&function.name(db).module, source_of(db, function)?.file);
    let env = ModuleEnv { db, name, file, marks: Marks::Lines };
    Some(erlcast_lower::lower_function(&env, function_syntax(db, function)?))
}

/// The part of [`function_syntax`] that each row of the function's line table stands for.
pub fn places<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> &'db [Place] {
    lowered(db, function).as_ref().map_or(&[], |lowered| &lowered.locations)
}

/// Where the sites of a function are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    /// The file that a stack trace names.
    pub file: Atom,
    /// The line on which it starts, or 0 if its lines are not shown.
    pub start: u32,
    /// The line for each row of the unit's line table.
    pub rows: Vec<u32>,
}

/// The line table of `function`: all that changes when it moves.
#[salsa::tracked]
pub fn lines<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Lines {
    let (Some(lowered), Some(item)) = (lowered(db, function), item(db, function)) else {
        return Lines::default();
    };
    let is_shown = shows_lines(db, function);
    let line = |place: &Place| if is_shown { place.position(&item.source).line } else { 0 };
    Lines {
        file: item.source.file_name.clone(),
        start: if is_shown { item.source.form.line } else { 0 },
        rows: lowered.locations.iter().map(line).collect(),
    }
}

/// OTP has no lines for what is in C, which an override often stands for, nor for the modules of
/// erts.
fn shows_lines<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> bool {
    let Some(Source { file, origin }) = source_of(db, function) else { return false };
    let application = file.path(db).ancestors().nth(2).and_then(|it| it.file_name()?.to_str());
    let is_built_in = match origin {
        Origin::Otp => application.is_some_and(|it| it.split('-').next() == Some("erts")),
        Origin::Shipped => overridden(&function.name(db).module).is_some(),
        Origin::Input | Origin::Library => false,
    };
    !is_built_in && !dialect(db, file).hides_lines
}

/// A unit, and what it was derived from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derived {
    /// The unit.
    pub unit: Arc<Unit>,
    /// All that, if it changes, may change it.
    pub consulted: BTreeSet<Consulted>,
}

/// Something that a unit was derived from.
///
/// The inputs are what is edited, so one of them depends on another only by what it has asked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consulted {
    /// Anything in this module.
    Module(Atom),
    /// Whether an input exports this function.
    Export(Mfa),
    /// The [`inline_candidate`] for this function of an input.
    Candidate(Mfa),
}

impl Consulted {
    /// What `caller` relies on when it asks `question` about `callee`.
    fn about(db: &dyn Db, caller: &Mfa, callee: &Mfa, question: fn(Mfa) -> Consulted) -> Consulted {
        let is_input = |it: &Mfa| origin(db, ModuleId::new(db, &it.module)) == Some(Origin::Input);
        if caller.module != callee.module && is_input(caller) && is_input(callee) {
            return question(callee.clone());
        }
        Consulted::Module(callee.module.clone())
    }
}

/// The unit of `function` with its calls resolved, after the passes that look at no other unit.
#[salsa::tracked(returns(as_ref))]
pub fn simplified<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Derived> {
    let name = function.name(db);
    let mut unit = unresolved(db, function)?;
    let mut consulted = BTreeSet::from([Consulted::Module(name.module.clone())]);
    if let Some(module) = overridden(&name.module) {
        consulted.insert(Consulted::Module(module.clone()));
        rename_override(db, &mut unit, module);
    }
    let unit = erlcast_ir::resolve(unit, |callee, is_remote| {
        consulted.insert(Consulted::about(db, name, callee, Consulted::Export));
        target(db, name, callee, is_remote)
    });
    let unit = erlcast_opt::simplify(unit, &db.project().passes(db));
    Some(Derived { unit: Arc::new(unit), consulted })
}

fn unresolved<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Unit> {
    let name = function.name(db);
    if let Some(unit) = db.project().units(db).get(name) {
        return Some(Unit::clone(unit));
    }
    if let Some(unit) = erlcast_lower::native_unit(name) {
        return Some(unit);
    }
    if is_native_stub(db, function) {
        return Some(missing_native(name));
    }
    let file = source_of(db, function)?.file;
    let unit = own_code(db, file, function)?;
    Some(match nifs(db, ModuleId::new(db, &name.module)) {
        Some(nifs) => erlcast_lower::admit_nifs(unit, interface(db, file), nifs),
        None => unit,
    })
}

/// The functions of `module` that a NIF may replace, if it can load one. The runtime has its own
/// forms of OTP's NIFs.
#[salsa::tracked(returns(as_ref))]
fn nifs<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Option<BTreeSet<NameArity>> {
    let source = source(db, module)?;
    if !matches!(source.origin, Origin::Input | Origin::Library) {
        return None;
    }
    erlcast_sema::nifs(syntax(db, source.file))
}

/// The unit for the clauses of `function` in `file`, or the one that is generated for it.
fn own_code<'db>(db: &'db dyn Db, file: File, function: FunctionId<'db>) -> Option<Unit> {
    let name = function.name(db);
    if let Some(unit) = lowered_with_tail_calls(db, function).cloned() {
        return Some(match inlined(db, file).is_empty() {
            true => unit,
            false => erlcast_opt::inline_declared(unit, |callee| declared_inline(db, file, callee)),
        });
    }
    let local = NameArity { name: name.function.clone(), arity: name.arity.into() };
    erlcast_lower::generated_unit(interface(db, file), &provenance(db, file), &local)
}

/// The code of a function in `file`, if the module asks to inline it and nothing takes its place.
fn declared_inline<'db>(db: &'db dyn Db, file: File, name: &Mfa) -> Option<&'db Unit> {
    let local = NameArity { name: name.function.clone(), arity: name.arity.into() };
    inlined(db, file).get(&local)?;
    let function = FunctionId::new(db, name);
    let may_be_nif =
        nifs(db, ModuleId::new(db, &name.module)).is_some_and(|it| it.contains(&local));
    if may_be_nif || is_replaced(db, function) {
        return None;
    }
    lowered_with_tail_calls(db, function)
}

/// Whether a call to `function` runs something other than its clauses.
pub(super) fn is_replaced<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> bool {
    let name = function.name(db);
    let local = (name.function.clone(), name.arity);
    overrides(db, ModuleId::new(db, &name.module)).contains_key(&local)
        || db.project().units(db).contains_key(name)
        || erlcast_lower::native_unit(name).is_some()
        || is_native_stub(db, function)
}

/// What `module_info` tells besides the interface. The digest is of names alone, since one
/// of the code would compile `module_info` again on every edit.
fn provenance(db: &dyn Db, file: File) -> Provenance {
    let compile = match kind(db, file) {
        Kind::Beam => {
            let info = beam_interface(db, file).as_ref().and_then(|it| it.compile_info.as_list());
            info.unwrap_or_default().to_vec()
        }
        Kind::Source | Kind::Script => {
            let path = file_options(db, file).name.as_deref().unwrap_or(file.path(db));
            let mut info = vec![
                ("version", Term::string(concat!("erlcast-", env!("CARGO_PKG_VERSION")))),
                ("options", Term::Nil),
                ("source", Term::string(&path.to_string_lossy())),
            ];
            if interface(db, file).options.iter().any(|option| option.is_atom("deterministic")) {
                info.truncate(1);
            }
            info.into_iter().map(|(key, value)| Term::tuple([Term::atom(key), value])).collect()
        }
    };
    let Interface { name, functions, exports, attributes, .. } = interface(db, file);
    Provenance { compile, md5: Key::of((name, functions, exports, attributes)).bytes() }
}

/// Whether `function` is one of OTP's that only stands for code in C.
fn is_native_stub<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> bool {
    let is_otp = source_of(db, function).is_some_and(|source| source.origin == Origin::Otp);
    let Some(syntax) = is_otp.then(|| function_syntax(db, function)).flatten() else {
        return false;
    };
    let [clause] = &*syntax.clauses else { return false };
    let &[only] = &*clause.body else { return false };
    let Expr::Call { callee, .. } = syntax.nodes[only] else { return false };
    let callee = match syntax.nodes[callee] {
        Expr::Remote { function, .. } => function,
        _ => callee,
    };
    syntax.nodes[callee].as_atom().is_some_and(|it| it == "nif_error" || it == "nif_stub_error")
}

/// The stubs in `module` that neither a native nor an override takes the place of.
pub fn missing_natives<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Vec<Mfa> {
    let Some(source) = source(db, module) else { return Vec::new() };
    let functions = interface(db, source.file).functions.iter().filter_map(super::outlines::local);
    functions
        .filter(|local| !overrides(db, module).contains_key(local))
        .map(|(name, arity)| Mfa::new(module.name(db).clone(), name, arity))
        .filter(|it| erlcast_lower::native_unit(it).is_none())
        .filter(|it| is_native_stub(db, FunctionId::new(db, it)))
        .collect()
}

/// A unit that raises `{missing_native, "m:f/1"}`.
fn missing_native(name: &Mfa) -> Unit {
    let mut body = BodyBuilder::function(name.clone());
    let reason = Term::tuple([Term::atom("missing_native"), Term::string(&name.to_string())]);
    let (reason, site) = (body.constant(reason), body.site(None));
    body.raise(Raise::Error, &[reason], Some(site), None);
    let mut unit = UnitBuilder::new(name.clone());
    unit.define(Unit::MAIN, body.finish());
    unit.finish()
}

/// Makes a stack trace show an override as the function of `module` that it stands for.
fn rename_override(db: &dyn Db, unit: &mut Unit, module: &Atom) {
    let local = (unit.name.function.clone(), unit.name.arity);
    if overrides(db, ModuleId::new(db, module)).get(&local) == Some(&unit.name) {
        let sites = unit.bodies.values_mut().flat_map(|body| body.sites.values_mut());
        for site in sites.filter(|site| site.function == unit.name) {
            site.function.module = module.clone();
        }
    }
}

/// The unit that `caller` reaches by the name `callee`.
fn target(db: &dyn Db, caller: &Mfa, callee: &Mfa, is_remote: bool) -> Option<Mfa> {
    let is_insider = overridden(&caller.module) == Some(&callee.module);
    if is_remote && !is_insider {
        return remote_target(db, caller, callee);
    }
    let (module, local) =
        (ModuleId::new(db, &callee.module), (callee.function.clone(), callee.arity));
    match overrides(db, module).get(&local) {
        Some(unit) if unit.module != caller.module => Some(unit.clone()),
        _ if !is_remote || is_private(db, module, &local) => Some(callee.clone()),
        // An override that calls the function it replaces gets the original, if there is one.
        Some(unit) => {
            let has_original = function_syntax(db, FunctionId::new(db, callee)).is_some();
            Some(if has_original { callee.clone() } else { unit.clone() })
        }
        None => remote_target(db, caller, callee),
    }
}

/// The unit of an export, unless calls to it go through its cell.
fn remote_target(db: &dyn Db, caller: &Mfa, callee: &Mfa) -> Option<Mfa> {
    let is_direct = edge(db, &caller.module, callee) == Edge::Direct;
    is_direct.then(|| export(db, FunctionId::new(db, callee)).clone())?
}

/// The simplified unit of `function` if callers may inline it. An edit to a larger function stops
/// here.
#[salsa::tracked(returns(as_ref))]
pub fn inline_candidate<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Derived> {
    simplified(db, function).filter(|it| erlcast_opt::is_inline_candidate(&it.unit)).cloned()
}

/// The program as the optimiser sees it.
struct Candidates<'db> {
    db: &'db dyn Db,
    caller: &'db Mfa,
    consulted: RefCell<BTreeSet<Consulted>>,
}

impl Callees for Candidates<'_> {
    fn candidate(&self, name: &Mfa) -> Option<Arc<Unit>> {
        let consulted = Consulted::about(self.db, self.caller, name, Consulted::Candidate);
        let covers_unit = matches!(consulted, Consulted::Candidate(_));
        self.consulted.borrow_mut().insert(consulted);
        let candidate = inline_candidate(self.db, FunctionId::new(self.db, name))?;
        if !covers_unit {
            self.consulted.borrow_mut().extend(candidate.consulted.iter().cloned());
        }
        Some(candidate.unit.clone())
    }
}

/// The unit that code is generated from for `function`.
#[salsa::tracked(returns(as_ref))]
pub fn optimised<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<Derived> {
    let Derived { unit, consulted } = simplified(db, function)?;
    let callees =
        Candidates { db, caller: function.name(db), consulted: RefCell::new(consulted.clone()) };
    // Every program has much of OTP to compile, and spends its time in little of it.
    let origin = source(db, ModuleId::new(db, &function.name(db).module)).map(|it| it.origin);
    let passes = match origin {
        Some(Origin::Otp | Origin::Shipped) => db.project().passes(db).for_library(),
        _ => db.project().passes(db),
    };
    let mut unit = erlcast_opt::optimise(Unit::clone(unit), &passes, &callees);
    let mut consulted = callees.consulted.into_inner();
    // A dynamic call whose operands turned out to be constant has become a call by name.
    let blocks = unit.bodies.values().flat_map(|body| body.blocks.values());
    if blocks.flat_map(|it| it.callees()).any(|it| matches!(it, Callee::Remote(_))) {
        unit = erlcast_ir::resolve(unit, |callee, is_remote| {
            consulted.insert(Consulted::about(db, function.name(db), callee, Consulted::Export));
            if is_remote {
                remote_target(db, function.name(db), callee)
            } else {
                Some(callee.clone())
            }
        });
    }
    Some(Derived { unit: Arc::new(unit), consulted })
}
