//! Writing forms as encoded abstract code.
//!
//! Everything that can stand in a tuple of the format is a [`Part`], so that the code for a node
//! reads like the tuple itself.

use erlcast_term::etf::{self, Writer};
use erlcast_term::{Atom, Term, with_stack};

use crate::ast::*;

const MISSING: &str = "$missing";

pub(super) fn module(module: &Module) -> Vec<u8> {
    let mut out = Writer::new();
    let (no_nodes, no_source) = (Nodes::default(), SourceMap::default());
    out.list(module.items.len() + 1);
    for item in &module.items {
        let nodes = item.form.nodes().unwrap_or(&no_nodes);
        Encoder { out: &mut out, nodes, source: &item.source }.form(&item.form);
    }
    Encoder { out: &mut out, nodes: &no_nodes, source: &no_source }.tuple(&[&"eof", &module.end]);
    out.nil();
    out.finish()
}

/// The abstract form of one expression, unless it is too deep for a term.
pub(crate) fn expr_to_term(nodes: &Nodes, source: &SourceMap, id: ExprId) -> Option<Term> {
    let mut out = Writer::new();
    id.write(&mut Encoder { out: &mut out, nodes, source });
    etf::decode(&out.finish()).ok()
}

struct Encoder<'a> {
    out: &'a mut Writer,
    nodes: &'a Nodes,
    source: &'a SourceMap,
}

impl Encoder<'_> {
    fn tuple(&mut self, parts: &[&dyn Part]) {
        self.out.tuple(parts.len());
        parts.iter().for_each(|part| part.write(self));
    }

    fn form(&mut self, form: &Form) {
        let at = &self.source.form;
        let mut attribute = |name: &str, value: &dyn Part| {
            self.tuple(&[&"attribute", at, &name, value]);
        };
        match form {
            Form::Function(f) => self.tuple(&[&"function", at, &f.name, &f.arity, &f.clauses]),
            Form::Record(record) => attribute(
                if record.native { "native_record" } else { "record" },
                &Tuple(&[&record.name.text, &record.fields]),
            ),
            Form::Type(def) => {
                let parameters: Vec<_> = def.parameters.iter().map(|p| Named("var", p)).collect();
                attribute(def.kind.name(), &Tuple(&[&def.name.text, &def.body, &parameters]));
            }
            Form::Spec(spec) => attribute("spec", &**spec),
            Form::Callback(spec) => attribute("callback", &**spec),
            Form::Attribute(plain) => match &**plain {
                Attribute::Module { name, parameters: None } => attribute("module", name),
                Attribute::Module { name, parameters: Some(parameters) } => {
                    attribute("module", &Tuple(&[name, parameters]));
                }
                Attribute::Export(functions) => attribute("export", functions),
                Attribute::Import { module, functions } => {
                    attribute("import", &Tuple(&[module, functions]));
                }
                Attribute::ImportRecord { module, records } => {
                    attribute("import_record", &Tuple(&[module, records]));
                }
                Attribute::File { name, line } => {
                    attribute("file", &Tuple(&[&Term::string(name), line]));
                }
                Attribute::Other { name, value } => attribute(name, value),
            },
        }
    }

    fn expr(&mut self, id: ExprId) {
        let (nodes, source) = (self.nodes, self.source);
        let at = &source[id];
        match &nodes[id] {
            Expr::Missing => self.tuple(&[&"atom", at, &MISSING]),
            Expr::Literal(value) => self.literal(at, value),
            Expr::Char(c) => self.tuple(&[&"char", at, &u32::from(*c)]),
            Expr::String(text) => self.tuple(&[&"string", at, &Term::string(text)]),
            Expr::Var(name) => self.tuple(&[&"var", at, name]),
            Expr::Tuple(items) => self.tuple(&[&"tuple", at, items]),
            Expr::List { items, tail } => {
                for (index, item) in items.iter().enumerate() {
                    self.out.tuple(4);
                    self.out.atom("cons");
                    if index == 0 { at } else { source.cell(*item) }.write(self);
                    item.write(self);
                }
                tail.write(self);
            }
            Expr::Bits(segments) => self.tuple(&[&"bin", at, segments]),
            Expr::Map { base: None, fields } => self.tuple(&[&"map", at, fields]),
            Expr::Map { base: Some(base), fields } => self.tuple(&[&"map", at, base, fields]),
            Expr::Record { base: None, name, fields } => self.tuple(&[&"record", at, name, fields]),
            Expr::Record { base: Some(base), name, fields } => {
                self.tuple(&[&"record", at, base, name, fields]);
            }
            Expr::RecordAccess { base, name, field } => {
                self.tuple(&[&"record_field", at, base, name, field]);
            }
            Expr::RecordIndex { name, field } => {
                self.tuple(&[&"record_index", at, &name.text, field]);
            }
            Expr::Match { pattern, value } => self.tuple(&[&"match", at, pattern, value]),
            Expr::Unary { op, operand } => self.tuple(&[&"op", at, &op.name(), operand]),
            Expr::Binary { op, left, right } => self.tuple(&[&"op", at, &op.name(), left, right]),
            Expr::Call { callee, args } => self.tuple(&[&"call", at, callee, args]),
            Expr::Remote { module, function } => self.tuple(&[&"remote", at, module, function]),
            Expr::Block(body) => self.tuple(&[&"block", at, body]),
            Expr::If(clauses) => self.tuple(&[&"if", at, clauses]),
            Expr::Case { value, clauses } => self.tuple(&[&"case", at, value, clauses]),
            Expr::Receive { clauses, after: None } => self.tuple(&[&"receive", at, clauses]),
            Expr::Receive { clauses, after: Some(after) } => {
                self.tuple(&[&"receive", at, clauses, &after.timeout, &after.body]);
            }
            Expr::Try(t) => {
                self.tuple(&[&"try", at, &t.body, &t.of_clauses, &t.catch_clauses, &t.after]);
            }
            Expr::Catch(value) => self.tuple(&[&"catch", at, value]),
            Expr::Maybe { body, otherwise: None } => self.tuple(&[&"maybe", at, body]),
            Expr::Maybe { body, otherwise: Some(Else { clauses, mark }) } => {
                self.tuple(&[&"maybe", at, body, &Tuple(&[&"else", mark, clauses])]);
            }
            Expr::MaybeMatch { pattern, value } => {
                self.tuple(&[&"maybe_match", at, pattern, value])
            }
            Expr::LocalFun(NameArity { name, arity }) => {
                self.tuple(&[&"fun", at, &Tuple(&[&"function", name, arity])]);
            }
            Expr::ExternalFun { module, function, arity } => {
                self.tuple(&[&"fun", at, &Tuple(&[&"function", module, function, arity])]);
            }
            Expr::Fun { name: None, clauses } => {
                self.tuple(&[&"fun", at, &Tuple(&[&"clauses", clauses])]);
            }
            Expr::Fun { name: Some(name), clauses } => {
                self.tuple(&[&"named_fun", at, name, clauses])
            }
            Expr::ListComprehension { templates, qualifiers } => {
                self.tuple(&[&"lc", at, &OneOrList(templates), qualifiers]);
            }
            Expr::BitsComprehension { template, qualifiers } => {
                self.tuple(&[&"bc", at, template, qualifiers]);
            }
            Expr::MapComprehension { templates, qualifiers } => {
                self.tuple(&[&"mc", at, &OneOrList(templates), qualifiers]);
            }
        }
    }

    fn literal(&mut self, at: &Position, value: &Term) {
        match value {
            Term::Nil => self.tuple(&[&"nil", at]),
            Term::Atom(_) => self.tuple(&[&"atom", at, value]),
            Term::Float(_) => self.tuple(&[&"float", at, value]),
            _ => self.tuple(&[&"integer", at, value]),
        }
    }

    fn ty(&mut self, id: TypeId) {
        let (nodes, source) = (self.nodes, self.source);
        let at = &source[id];
        let mut predefined = |name: &str, args: &dyn Part| self.tuple(&[&"type", at, &name, args]);
        match &nodes[id] {
            Type::Missing => self.tuple(&[&"atom", at, &MISSING]),
            Type::Var(name) => self.tuple(&[&"var", at, name]),
            Type::Literal(value) => self.literal(at, value),
            Type::Char(c) => self.tuple(&[&"char", at, &u32::from(*c)]),
            Type::Annotated { name, ty } => {
                self.tuple(&[&"ann_type", at, &List(&[&Named("var", name), ty])]);
            }
            Type::Unary { op, operand } => self.tuple(&[&"op", at, &op.name(), operand]),
            Type::Binary { op, left, right } => self.tuple(&[&"op", at, &op.name(), left, right]),
            Type::User { name, args } => self.tuple(&[&"user_type", at, name, args]),
            Type::Remote { name, args } => {
                self.tuple(&[&"remote_type", at, &List(&[&name.module, &name.name, args])]);
            }
            Type::Builtin { name, .. } if name == "tuple" || name == "map" => {
                predefined(name, &"any");
            }
            Type::Builtin { name, args } => predefined(name, args),
            Type::Union(members) => predefined("union", members),
            Type::Range { low, high } => predefined("range", &List(&[low, high])),
            Type::Tuple(items) => predefined("tuple", items),
            Type::Map(fields) => predefined("map", fields),
            Type::Record { name, fields } => {
                let name: &dyn Part = match name {
                    RecordName::Local(name) => name,
                    RecordName::Remote(r) => &Tuple(&[&"tuple", at, &List(&[&r.module, &r.name])]),
                    RecordName::Any => &Term::Nil,
                };
                let fields = fields.iter().map(|field| field as &dyn Part);
                predefined("record", &List(&[name].into_iter().chain(fields).collect::<Vec<_>>()));
            }
            Type::Bits { base, unit } => predefined("binary", &List(&[base, unit])),
            Type::Fun { parameters: None, mark, result } => {
                predefined("fun", &List(&[&Tuple(&[&"type", mark, &"any"]), result]));
            }
            Type::Fun { parameters: Some(parameters), mark, result } => {
                predefined(
                    "fun",
                    &List(&[&Tuple(&[&"type", mark, &"product", parameters]), result]),
                );
            }
            Type::Bounded { fun, constraints } => {
                predefined("bounded_fun", &List(&[fun, constraints]));
            }
        }
    }
}

trait Part {
    fn write(&self, e: &mut Encoder<'_>);
}

struct Tuple<'a>(&'a [&'a dyn Part]);
struct List<'a>(&'a [&'a dyn Part]);
struct OneOrList<'a, T>(&'a [T]);
/// `{Tag, Anno, Name}`.
struct Named<'a>(&'static str, &'a Name);

macro_rules! parts {
    ($($(<$t:ident>)? for $ty:ty: |$value:pat_param, $e:ident| $body:expr;)*) => {$(
        impl$(<$t: Part>)? Part for $ty {
            fn write(&self, $e: &mut Encoder<'_>) {
                let $value = self;
                $body
            }
        }
    )*};
}

parts! {
    for &str: |name, e| e.out.atom(name);
    for Atom: |name, e| e.out.atom(name);
    for u32: |value, e| e.out.int((*value).into());
    for Term: |term, e| e.out.term(term);
    for &dyn Part: |part, e| (**part).write(e);
    for Tuple<'_>: |tuple, e| e.tuple(tuple.0);
    for List<'_>: |list, e| list.0.write(e);
    <T> for Vec<T>: |items, e| items[..].write(e);
    <T> for Box<[T]>: |items, e| items[..].write(e);
    <T> for [T]: |items, e| {
        e.out.list(items.len());
        items.iter().for_each(|item| item.write(e));
        e.out.nil();
    };
    <T> for OneOrList<'_, T>: |items, e| match items.0 {
        [item] => item.write(e),
        items => items.write(e),
    };

    for ExprId: |id, e| with_stack(|| e.expr(*id));
    for TypeId: |id, e| with_stack(|| e.ty(*id));
    for Mark: |mark, e| { e.source }[*mark].write(e);
    for Position: |at, e| {
        let kept = at.annotation.and_then(|n| e.source.annotations.get(n.get() as usize - 1));
        let location: &dyn Part =
            if at.column == 0 { &at.line } else { &Tuple(&[&at.line, &at.column]) };
        match kept {
            Some(anno) => anno.write(e),
            None if at.generated => {
                List(&[&Tuple(&[&"generated", &"true"]), &Tuple(&[&"location", location])]).write(e);
            }
            None => location.write(e),
        }
    };
    for Named<'_>: |Named(tag, name), e| e.tuple(&[tag, &name.mark, &name.text]);
    for Name: |name, e| Named("atom", name).write(e);
    for NameArity: |function, e| e.tuple(&[&function.name, &function.arity]);
    for RecordName: |name, e| match name {
        RecordName::Local(name) => name.text.write(e),
        RecordName::Remote(remote) => e.tuple(&[&remote.module.text, &remote.name.text]),
        RecordName::Any => e.out.nil(),
    };

    for Clause: |c, e| e.tuple(&[&"clause", &c.mark, &c.patterns, &c.guards, &c.body]);
    for Segment: |s, e| {
        let size: &dyn Part = s.size.as_ref().map_or(&"default", |size| size);
        let specifiers: &dyn Part = if s.specifiers.is_empty() { &"default" } else { &s.specifiers };
        e.tuple(&[&"bin_element", &s.mark, &s.value, size, specifiers]);
    };
    for Specifier: |specifier, e| match specifier.value {
        Some(value) => e.tuple(&[&specifier.name, &Term::Int(value)]),
        None => specifier.name.write(e),
    };
    for MapField: |f, e| e.tuple(&[&map_field_tag(f.exact), &f.mark, &f.key, &f.value]);
    for RecordField: |f, e| {
        let name = Named(if f.is_var { "var" } else { "atom" }, &f.name);
        e.tuple(&[&"record_field", &f.mark, &name, &f.value]);
    };
    for Qualifier: |qualifier, e| match qualifier {
        Qualifier::Filter(test) => test.write(e),
        Qualifier::Zip { parts, mark } => e.tuple(&[&"zip", mark, parts]),
        Qualifier::Generator(g) => {
            let (tags, pattern): (_, &dyn Part) = match &g.pattern {
                GeneratorPattern::List(pattern) => (["generate", "generate_strict"], pattern),
                GeneratorPattern::Bits(pattern) => (["b_generate", "b_generate_strict"], pattern),
                GeneratorPattern::Map(pattern) => (["m_generate", "m_generate_strict"], pattern),
            };
            e.tuple(&[&tags[usize::from(g.strict)], &g.mark, pattern, &g.source]);
        }
    };

    for FieldDef: |f, e| {
        let field = match &f.default {
            Some(default) => Tuple(&[&"record_field", &f.mark, &f.name, default]),
            None => Tuple(&[&"record_field", &f.mark, &f.name]),
        };
        match &f.ty {
            Some(ty) => e.tuple(&[&"typed_record_field", &field, ty]),
            None => field.write(e),
        }
    };
    for Spec: |spec, e| {
        let function = match &spec.module {
            Some(module) => Tuple(&[&module.text, &spec.name.text, &spec.arity]),
            None => Tuple(&[&spec.name.text, &spec.arity]),
        };
        e.tuple(&[&function, &spec.signatures]);
    };
    for MapFieldType: |f, e| {
        e.tuple(&[&"type", &f.mark, &map_field_tag(f.exact), &List(&[&f.key, &f.value])]);
    };
    for FieldType: |f, e| e.tuple(&[&"type", &f.mark, &"field_type", &List(&[&f.name, &f.ty])]);
    for Constraint: |c, e| {
        let relation = Tuple(&[&"atom", &c.mark, &"is_subtype"]);
        let operands = List(&[&Named("var", &c.var), &c.ty]);
        e.tuple(&[&"type", &c.mark, &"constraint", &List(&[&relation, &operands])]);
    };
}

fn map_field_tag(exact: bool) -> &'static str {
    if exact { "map_field_exact" } else { "map_field_assoc" }
}
