//! The units that have no source.

use erlcast_abi::code::Raise;
use erlcast_abi::natives;
use erlcast_ir::{BodyBuilder, Callee, Failure, Op, Unit};
use erlcast_sema::{Interface, RECORDS_FUNCTION};
use erlcast_syntax::ast::{NameArity, Nodes};
use erlcast_term::{BigInt, Mfa, Term};

use super::calls::{Call, Target, callable_native};
use super::code::internal;
use super::conditions::TYPE_TESTS;
use super::source::{Facts, KnownRecord, Module};
use super::{Lowerer, records};

/// What `module_info` tells about a module that its [`Interface`] does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Provenance {
    /// The list of `module_info(compile)`, such as `{source, Path}`.
    pub compile: Vec<Term>,
    /// A checksum of the module, which is also its version unless it has a `-vsn`.
    pub md5: [u8; 16],
}

/// The unit of one of [`Interface::generated`].
pub fn generated_unit(
    interface: &Interface,
    provenance: &Provenance,
    function: &NameArity,
) -> Option<Unit> {
    interface.generated.get(function)?;
    let name = Mfa::new(interface.name.clone(), function.name.clone(), function.arity as u8);
    let mut body = BodyBuilder::function(name);
    match (function.name.as_str(), function.arity) {
        ("module_info", 0) => {
            let items = module_info(interface, provenance).into_iter().take(5);
            let list = Term::list(items.map(|(key, value)| Term::tuple([Term::atom(key), value])));
            let list = body.constant(list);
            body.ret(list);
        }
        ("module_info", _) => {
            select(&mut body, module_info(interface, provenance));
            let (reason, site) = (body.constant(Term::atom("badarg")), body.site(None));
            body.raise(Raise::Error, &[reason], Some(site), None);
        }
        ("behaviour_info", _) => {
            let required = ("callbacks", functions(&interface.callbacks));
            let optional = ("optional_callbacks", functions(&interface.optional_callbacks));
            select(&mut body, [required, optional]);
            let (key, site) = (body.arguments()[0], body.site(None));
            body.raise(Raise::FunctionClause, &[key], Some(site), None);
        }
        _ => {
            let records = body.constant(native_records(interface));
            body.ret(records);
        }
    }
    Some(body.finish().into())
}

/// Returns the value whose key is the argument, and goes on if there is none.
fn select<const N: usize>(body: &mut BodyBuilder, items: [(&str, Term); N]) {
    let (key, default) = (body.arguments()[0], body.block());
    let cases: Vec<_> = items.iter().map(|(key, _)| (Term::atom(*key), body.block())).collect();
    body.switch(key, cases.clone(), default);
    for ((_, block), (_, value)) in cases.into_iter().zip(items) {
        body.switch_to(block);
        let value = body.constant(value);
        body.ret(value);
    }
    body.switch_to(default);
}

/// What `module_info/1` knows. `module_info/0` lists the first five.
fn module_info(interface: &Interface, provenance: &Provenance) -> [(&'static str, Term); 8] {
    let checksum = provenance.md5.iter().fold(BigInt::ZERO, |sum, byte| (sum << 8u8) + byte);
    let version = ("vsn".into(), Term::list([Term::integer(checksum)]));
    let has_version = interface.attributes.iter().any(|(name, _)| name == "vsn");
    let attributes = (!has_version).then_some(&version).into_iter().chain(&interface.attributes);
    let attributes =
        attributes.map(|(name, value)| Term::tuple([Term::Atom(name.clone()), value.clone()]));
    let exported = interface.definitions.iter().filter(|it| interface.exports.contains(it));
    [
        ("module", Term::Atom(interface.name.clone())),
        ("exports", functions(exported.chain(&interface.generated))),
        ("attributes", Term::list(attributes)),
        ("compile", Term::list(provenance.compile.iter().cloned())),
        ("md5", Term::binary(provenance.md5)),
        ("functions", functions(interface.definitions.iter().chain(&interface.generated))),
        ("nifs", Term::Nil),
        ("native", Term::boolean(false)),
    ]
}

pub(super) fn functions<'a>(functions: impl IntoIterator<Item = &'a NameArity>) -> Term {
    let visible = functions.into_iter().filter(|function| function.name != RECORDS_FUNCTION);
    Term::list(
        visible.map(|it| Term::tuple([Term::Atom(it.name.clone()), Term::Int(it.arity.into())])),
    )
}

/// A map from the name of each native record to `{Definition, Declared}`, which are what
/// `erlcast:record_create/4` takes.
fn native_records(interface: &Interface) -> Term {
    let mut module = Module::new(interface);
    interface.records.keys().for_each(|name| module.load(name));
    Term::map(interface.records.keys().filter_map(|name| {
        let KnownRecord::Native { fields, exported } = module.record(name)? else { return None };
        let declared = fields.definition.fields.iter().zip(fields.names()).map(|(field, name)| {
            match field.default.and_then(|id| fields.source().constant(id)) {
                Some(default) => Term::tuple([name, default.clone()]),
                None => name,
            }
        });
        let definition = records::definition(&interface.name, fields, *exported);
        Some((Term::Atom(name.clone()), Term::tuple([definition, Term::list(declared)])))
    }))
}

/// The unit by which `apply` or a fun reaches a function that has no Erlang code: a native, an
/// operator or a type test. It takes the place of OTP's function of that name, and adds no frame
/// to a trace.
pub fn native_unit(name: &Mfa) -> Option<Unit> {
    let Mfa { module, function, arity } = name;
    let is_primitive =
        module == "erlang" && primitives().any(|it| it == (function.as_str(), *arity));
    if !is_primitive && callable_native(name).is_none() {
        return (*name == get_definition_name()).then(get_definition);
    }
    // As an operator `/` becomes raw arithmetic, which has no entry in a trace. Applied, it has.
    if let Some(divide) = callable_native(name).filter(|it| it.name == "/") {
        let mut body = BodyBuilder::function(name.clone());
        let arguments = body.arguments().to_vec();
        let quotient = body.inst(Op::Native(divide), &arguments, None);
        body.ret(quotient);
        return Some(body.finish().into());
    }
    let (env, nodes, facts) = (Interface::default(), Nodes::default(), Facts::default());
    let context = Module::new(&env);
    let mut lowerer = Lowerer::new(&context, facts.of(&nodes), name.clone());
    let args = lowerer.code.arguments().into();
    lowerer.forward(Call { target: Target::Remote(module.clone(), function.clone()), args });
    Some(lowerer.finish().unit)
}

/// Every function that [`native_unit`] knows.
pub fn native_units() -> impl Iterator<Item = Mfa> {
    let natives = natives::all().map(|native| Mfa::new(native.module, native.name, native.arity));
    let others = primitives().map(|(name, arity)| Mfa::new("erlang", name, arity));
    let others = others.chain([get_definition_name()]);
    let natives = natives.filter(|name| callable_native(name).is_some());
    natives.chain(others.filter(|name| callable_native(name).is_none()))
}

/// The functions of `erlang` that are operations of the IR, and need no native.
fn primitives() -> impl Iterator<Item = (&'static str, u8)> {
    TYPE_TESTS.iter().map(|(name, _)| (*name, 1)).chain([("nif_error", 1), ("nif_error", 2)])
}

fn get_definition_name() -> Mfa {
    Mfa::new("records", "get_definition", 2)
}

/// `records:get_definition/2`, which has to call the module that it is asked about.
fn get_definition() -> Unit {
    let mut body = BodyBuilder::function(get_definition_name());
    let (module, name) = (body.arguments()[0], body.arguments()[1]);
    let (undefined, bad) = (body.block(), body.block());
    let [function, arity] =
        [Term::atom(RECORDS_FUNCTION), Term::Int(0)].map(|it| body.constant(it));
    let lookup = internal("lookup", 3);
    let fun = body.invoke(lookup, &[module, function, arity], None, Failure::Guard(bad));
    let table = body.invoke(Op::Call(Callee::Fun), &[fun], None, Failure::Catch(undefined));
    let entry = body.invoke(Op::MapGet, &[table, name], None, Failure::Guard(bad));
    let [definition, declared] = [0, 1].map(|index| body.inst(Op::Element(index), &[entry], None));
    let is_exported = body.inst(Op::Element(records::IS_EXPORTED), &[definition], None);
    let keys = body.constant(Term::tuple([Term::atom("is_exported")]));
    let options = body.inst(Op::Map, &[keys, is_exported], None);
    let result = body.inst(Op::Tuple, &[options, declared], None);
    body.ret(result);

    body.switch_to(undefined);
    body.jump(bad, &[]);
    body.switch_to(bad);
    let [reason, nil] = [Term::atom("badarg"), Term::Nil].map(|term| body.constant(term));
    let args = [name, module].iter().fold(nil, |tail, &it| body.inst(Op::Cons, &[it, tail], None));
    let site = body.site(None);
    body.raise(Raise::Error, &[reason, args], Some(site), None);
    body.finish().into()
}
