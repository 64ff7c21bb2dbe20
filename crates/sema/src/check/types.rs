//! Types, specs and callbacks.

use erlcast_syntax::ast::{
    FieldType, NameArity, Nodes, RecordName, Spec, Type, TypeDef, TypeDefKind, TypeId,
};
use erlcast_syntax::builtins::is_builtin_type;
use erlcast_term::{Atom, with_stack};
use num_traits::Signed;
use rustc_hash::FxHashSet;

use super::codes::Code;
use super::forms::Index;
use super::place::{Part, Place, Spot};
use super::report;
use super::{Context, Subject, constant, name_arity};

pub(super) fn check_definition(cx: &mut Context, definition: &TypeDef) {
    let ty = name_arity(&definition.name.text, definition.parameters.len());
    let (at, options) = (Part::Name(definition.name.mark), &cx.module.options);
    if is_builtin_type(&ty.name, ty.arity as usize) && !options.has("no_auto_import_types") {
        if !options.lists_function("nowarn_redefined_builtin_type", &ty) {
            let title = format!("type `{}` hides the built-in one", report::function(&ty));
            cx.report.add(Code::RedefinedBuiltinType, at, title);
        }
    } else if !cx.check_is_first(Code::DuplicateType, "type", &ty, &cx.forms.types) {
        return;
    }
    if definition.kind == TypeDefKind::Opaque && !cx.forms.exported_types.contains(&ty) {
        let shown = report::function(&ty);
        cx.report
            .add(Code::UnexportedOpaque, at, format!("opaque type `{shown}` is not exported"))
            .hint(format_args!("add `-export_type([{shown}]).`"));
    }
    let mut checker = TypeChecker::new(cx, &definition.nodes);
    checker.check(definition.body);
    definition.parameters.iter().for_each(|name| checker.variable(&name.text, name.mark));
    checker.finish();
}

pub(super) fn check_spec(cx: &mut Context, spec: &Spec) {
    let function = name_arity(&spec.name.text, spec.arity as usize);
    let at = Part::Name(spec.name.mark);
    if let Some(module) = spec.module.as_ref().filter(|module| module.text != cx.module.name) {
        let title = format!("this spec is for a function of `{}`", report::atom(&module.text));
        cx.report.add(Code::BadSpec, Part::Name(module.mark), title);
    } else if cx.check_is_first(Code::DuplicateSpec, "the spec of", &function, &cx.forms.specs)
        && !cx.functions.defines(&function)
    {
        let title =
            format!("function `{}` has a spec, but is undefined", report::function(&function));
        let known = cx.forms.functions.keys();
        cx.report.add(Code::BadSpec, at, title).suggest_function(
            &function,
            known,
            Some(spec.name.mark),
        );
    }
    check_signatures(cx, spec);
}

pub(super) fn check_callback(cx: &mut Context, spec: &Spec) {
    let function = name_arity(&spec.name.text, spec.arity as usize);
    let behaviour_info = name_arity(&Atom::new_static("behaviour_info"), 1);
    if let Some(module) = &spec.module {
        cx.report.add(
            Code::BadCallback,
            Part::Name(module.mark),
            "a callback cannot name a module",
        );
    } else if cx.check_is_first(Code::DuplicateSpec, "callback", &function, &cx.forms.callbacks)
        && let Some(&index) = cx.forms.functions.get(&behaviour_info)
    {
        let title = "a module cannot have both `-callback` and `behaviour_info/1`";
        cx.report
            .add(Code::BadCallback, Part::Name(spec.name.mark), title)
            .also(cx.forms.name_of(index), "defined here");
    }
    check_signatures(cx, spec);
}

fn check_signatures(cx: &mut Context, spec: &Spec) {
    for &signature in &spec.signatures {
        let fun =
            if let Type::Bounded { fun, .. } = spec.nodes[signature] { fun } else { signature };
        if let Type::Fun { parameters, .. } = &spec.nodes[fun]
            && parameters.as_ref().map(|it| it.len()) != Some(spec.arity as usize)
        {
            let title =
                format!("every signature here needs {}", report::arguments(spec.arity as usize));
            cx.report.add(Code::BadSpec, fun, title);
        }
        let mut checker = TypeChecker::new(cx, &spec.nodes);
        checker.check(signature);
        checker.finish();
    }
}

impl Context<'_> {
    /// Whether this form is the one that `table` has for `name`. Reports it if not.
    pub(super) fn check_is_first(
        &mut self,
        code: Code,
        noun: &str,
        name: &NameArity,
        table: &Index,
    ) -> bool {
        let Some(&first) = table.get(name).filter(|&&first| first != self.index) else {
            return true;
        };
        let title = format!("{noun} `{}` is already defined", report::function(name));
        let at = self.name();
        self.report.add(code, at, title).also(self.forms.name_of(first), "first defined here");
        false
    }

    pub(super) fn use_type(&mut self, ty: &NameArity, at: impl Place) {
        if self.forms.types.contains_key(ty) {
            self.usage.types.push(ty.clone());
        } else if !is_builtin_type(&ty.name, ty.arity as usize)
            && !self.forms.broken.contains(&ty.name)
        {
            let common =
                ["atom", "binary", "boolean", "float", "integer", "number", "string", "term"];
            let common = common.map(|name| name_arity(&Atom::new_static(name), 0));
            self.report
                .add(
                    Code::UndefinedType,
                    at,
                    format!("type `{}` is undefined", report::function(ty)),
                )
                .suggest_function(ty, common.iter().chain(self.forms.types.keys()), None::<Part>);
        }
    }
}

/// Checks types that share their variables.
pub(super) struct TypeChecker<'c, 'a> {
    cx: &'c mut Context<'a>,
    nodes: &'c Nodes,
    /// The first occurrence of each variable, in order, and the names of those as a set.
    firsts: Vec<(&'c Atom, Spot)>,
    seen: FxHashSet<&'c Atom>,
    /// The variables that occur twice, other than in two alternatives of one union.
    repeated: FxHashSet<&'c Atom>,
}

impl<'c, 'a> TypeChecker<'c, 'a> {
    pub(super) fn new(cx: &'c mut Context<'a>, nodes: &'c Nodes) -> Self {
        let (firsts, seen, repeated) = Default::default();
        TypeChecker { cx, nodes, firsts, seen, repeated }
    }

    pub(super) fn finish(self) {
        for (name, at) in self.firsts.into_iter().filter(|(name, _)| !self.repeated.contains(name))
        {
            self.cx
                .report
                .add(
                    Code::SingletonTypeVariable,
                    at.clone(),
                    format!("type variable `{name}` occurs only once"),
                )
                .hint(format_args!("write `_{name}` if any type will do"))
                .fix(at, format_args!("_{name}"));
        }
    }

    fn variable(&mut self, name: &'c Atom, at: impl Place) {
        if name.starts_with('_') || self.cx.report.is_muted {
        } else if self.seen.insert(name) {
            self.firsts.push((name, at.spot()));
        } else {
            self.repeated.insert(name);
        }
    }

    pub(super) fn check(&mut self, id: TypeId) {
        let nodes = self.nodes;
        let integer = |id| constant::integer(nodes, id);
        match &nodes[id] {
            Type::Var(name) => self.variable(name, id),
            Type::Union(alternatives) => return self.union(alternatives),
            Type::Range { low, high } => {
                let is_valid =
                    integer(*low).zip(integer(*high)).is_some_and(|(low, high)| low < high);
                return self.ensure(
                    is_valid,
                    id,
                    "a range goes from an integer up to a greater one",
                );
            }
            Type::Bits { base, unit } => {
                let is_size = |id| integer(id).is_some_and(|size| !size.is_negative());
                let title = "the sizes in a binary type are integers, and not negative";
                return self.ensure(is_size(*base) && is_size(*unit), id, title);
            }
            Type::Unary { .. } | Type::Binary { .. } => {
                return self.ensure(
                    integer(id).is_some(),
                    id,
                    "an operator in a type must give an integer",
                );
            }
            Type::Builtin { name, args } => {
                let ty = name_arity(name, args.len());
                if name == "bool" && args.is_empty() {
                    self.cx
                        .report
                        .add(Code::RenamedType, id, "`bool()` is now `boolean()`")
                        .fix(id, "boolean()");
                }
                if self.cx.forms.types.contains_key(&ty) {
                    self.cx.usage.types.push(ty);
                }
            }
            Type::User { name, args } => self.cx.use_type(&name_arity(name, args.len()), id),
            Type::Remote { name, args } => {
                let (module, ty) = (&name.module.text, name_arity(&name.name.text, args.len()));
                self.cx.check_module_name(module, id);
                self.cx.check_obsolete(Subject::Type, module, &ty, id);
                if *module == self.cx.module.name {
                    self.cx.use_type(&ty, id);
                }
            }
            Type::Record { name, fields } => self.record(id, name, fields),
            Type::Bounded { fun, constraints } => {
                self.check(*fun);
                for constraint in constraints {
                    self.variable(&constraint.var.text, constraint.var.mark);
                    self.check(constraint.ty);
                }
                return;
            }
            _ => {}
        }
        with_stack(|| nodes[id].for_each_child(|child| self.check(child)));
    }

    fn ensure(&mut self, holds: bool, at: TypeId, title: &str) {
        if !holds {
            self.cx.report.add(Code::BadType, at, title);
        }
    }

    /// One alternative does not see the variables of another.
    fn union(&mut self, alternatives: &[TypeId]) {
        let before = self.firsts.len();
        let mut found = Vec::new();
        for &alternative in alternatives {
            with_stack(|| self.check(alternative));
            self.firsts[before..].iter().for_each(|(name, _)| _ = self.seen.remove(name));
            found.extend(self.firsts.drain(before..));
        }
        self.firsts.extend(found.into_iter().filter(|(name, _)| self.seen.insert(name)));
    }

    fn record(&mut self, id: TypeId, name: &RecordName, fields: &[FieldType]) {
        let Some(record) = self.cx.use_record(name, id) else { return };
        let (Some(definition), Some(first)) = (&record.definition, fields.first()) else { return };
        if definition.native {
            let title = "the type of a native record cannot narrow its fields";
            self.cx.report.add(Code::WrongRecordKind, first.mark, title);
            return;
        }
        self.cx.check_distinct_fields(fields.iter().map(|field| (&field.name, field.name.mark)));
        for field in fields {
            self.cx.check_field(record, &field.name, Code::UndefinedField);
        }
    }
}
