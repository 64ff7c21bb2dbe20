//! The names in a module's tree, which has what its macros make of the text: `?BACKEND:start()` is
//! a call of some module's function only there.

use erlcast_db::{Db, File, queries};
use erlcast_syntax::Span;
use erlcast_syntax::ast::{self, Expr, ExprId, Form, Item, Nodes, RecordName, Type};

use crate::index::{Kind, Name, Role};

pub(crate) struct Use {
    pub(crate) name: Name,
    pub(crate) role: Role,
    /// Where it is written, or else the call of the macro that has it.
    pub(crate) span: Span,
    /// That macro's `-define`.
    pub(crate) definition: Option<Span>,
}

/// The forms of the module in `file` and of its headers.
pub(crate) fn items(db: &dyn Db, file: File) -> &[Item] {
    &queries::parse(db, file).parse.module.items
}

/// The form that is written at `offset` in `file`.
pub(crate) fn item_at(db: &dyn Db, file: File, offset: u32) -> Option<&Item> {
    let is_there = |span: Span| span.file == file.id(db) && crate::touches(span, offset);
    items(db, file).iter().rfind(|it| it.form.nodes().is_some() && is_there(it.source.form.span))
}

/// The functions, types, records and fields that `item` names.
pub(crate) fn uses(item: &Item) -> Vec<Use> {
    let mut found = Collector { item, uses: Vec::new() };
    if let Form::Spec(spec) = &item.form {
        let name = Name::new(Kind::Function, spec.name.text.clone()).with_arity(spec.arity);
        found.add(name, &item.source[spec.name.mark], Role::Mention);
    }
    if let Some(nodes) = item.form.nodes() {
        nodes.exprs.iter().for_each(|(id, _)| found.expr(nodes, id));
        nodes.types.iter().for_each(|(id, ty)| found.ty(ty, &item.source[id]));
    }
    found.uses
}

/// The function that a call names with atoms, and the node of its name.
pub(crate) fn callee(nodes: &Nodes, callee: ExprId, arity: usize) -> Option<(Name, ExprId)> {
    let (module, function) = match nodes[callee] {
        Expr::Remote { module, function } => (Some(nodes[module].as_atom()?.clone()), function),
        _ => (None, callee),
    };
    let name = Name::new(Kind::Function, nodes[function].as_atom()?.clone());
    Some((name.with_arity(arity as u32).in_module(module), function))
}

struct Collector<'a> {
    item: &'a Item,
    uses: Vec<Use>,
}

impl Collector<'_> {
    fn expr(&mut self, nodes: &Nodes, id: ExprId) {
        let source = &self.item.source;
        match &nodes[id] {
            Expr::Call { callee: target, args } => {
                if let Some((name, at)) = callee(nodes, *target, args.len()) {
                    self.add(name, &source[at], Role::Call);
                }
            }
            Expr::LocalFun(function) => {
                let name = Name::new(Kind::Function, function.name.clone());
                self.add(name.with_arity(function.arity), &source[id], Role::Call);
            }
            &Expr::ExternalFun { module, function, arity } => {
                let arity = nodes[arity].literal().and_then(|it| it.as_int()?.try_into().ok());
                if let (Some(module), Some(text)) =
                    (nodes[module].as_atom(), nodes[function].as_atom())
                {
                    let name = Name { arity, ..Name::new(Kind::Function, text.clone()) };
                    self.add(name.in_module(Some(module.clone())), &source[function], Role::Call);
                }
            }
            Expr::Record { name, fields, .. } => {
                self.record(name, fields.iter().filter(|it| !it.is_var).map(|it| &it.name));
            }
            Expr::RecordAccess { name, field, .. } => self.record(name, [field]),
            Expr::RecordIndex { name, field } => {
                self.record(&RecordName::Local(name.clone()), [field]);
            }
            _ => {}
        }
    }

    fn ty(&mut self, ty: &Type, at: &ast::Position) {
        match ty {
            Type::User { name, args } => {
                let name = Name::new(Kind::Type, name.clone()).with_arity(args.len() as u32);
                self.add(name, at, Role::Mention);
            }
            Type::Remote { name, args } => {
                let (module, at) = (name.module.text.clone(), &self.item.source[name.name.mark]);
                let name = Name::new(Kind::Type, name.name.text.clone()).in_module(Some(module));
                self.add(name.with_arity(args.len() as u32), at, Role::Mention);
            }
            Type::Record { name, fields } => self.record(name, fields.iter().map(|it| &it.name)),
            _ => {}
        }
    }

    fn record<'a>(&mut self, name: &RecordName, fields: impl IntoIterator<Item = &'a ast::Name>) {
        let (module, name) = match name {
            RecordName::Local(name) => (None, name),
            RecordName::Remote(remote) => (Some(remote.module.text.clone()), &remote.name),
            RecordName::Any => return,
        };
        let source = &self.item.source;
        let record = Name::new(Kind::Record, name.text.clone()).in_module(module);
        for field in fields {
            self.add(record.field(field.text.clone()), &source[field.mark], Role::Mention);
        }
        self.add(record, &source[name.mark], Role::Mention);
    }

    fn add(&mut self, name: Name, at: &ast::Position, role: Role) {
        let definition = self.item.source.expansions(at).next().and_then(|it| it.definition);
        self.uses.push(Use { name, role, span: at.span, definition });
    }
}
