//! Types, their definitions, and the specs of functions.

use erlcast_term::{Atom, Term};
use la_arena::Idx;

use super::{BinaryOp, Mark, Name, Nodes, RecordName, RemoteName, UnaryOp};

/// A type in the [`Nodes`] of its form.
pub type TypeId = Idx<Type>;

/// `-type name(Parameters) :: Body.`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeDef {
    /// Which attribute defines it.
    pub kind: TypeDefKind,
    /// Its name.
    pub name: Name,
    /// Its variables.
    pub parameters: Box<[Name]>,
    /// What it stands for.
    pub body: TypeId,
    /// The nodes of the body.
    pub nodes: Nodes,
}

/// The attributes that define a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeDefKind {
    /// `-type`.
    Type,
    /// `-opaque`.
    Opaque,
    /// `-nominal`.
    Nominal,
}

impl TypeDefKind {
    /// The attribute's name.
    pub fn name(self) -> &'static str {
        match self {
            TypeDefKind::Type => "type",
            TypeDefKind::Opaque => "opaque",
            TypeDefKind::Nominal => "nominal",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<TypeDefKind> {
        let kinds = [TypeDefKind::Type, TypeDefKind::Opaque, TypeDefKind::Nominal];
        kinds.into_iter().find(|kind| kind.name() == name)
    }
}

/// A `-spec` or a `-callback`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// The module in `-spec module:f(...)`.
    pub module: Option<Name>,
    /// The function's name.
    pub name: Name,
    /// The number of parameters in the first signature.
    pub arity: u32,
    /// The signatures between `;`, each a [`Type::Fun`] or a [`Type::Bounded`].
    pub signatures: Box<[TypeId]>,
    /// The nodes of the signatures.
    pub nodes: Nodes,
}

/// A type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Broken text, for which an error has been reported.
    Missing,
    /// A type variable, or `_`.
    Var(Atom),
    /// An atom or an integer.
    Literal(Term),
    /// `$a`.
    Char(char),
    /// `Name :: Type`.
    Annotated {
        /// The variable.
        name: Name,
        /// The type.
        ty: TypeId,
    },
    /// `A | B | C`.
    Union(Box<[TypeId]>),
    /// `Low..High`.
    Range {
        /// The least integer.
        low: TypeId,
        /// The greatest integer.
        high: TypeId,
    },
    /// `-1`.
    Unary {
        /// The operator.
        op: UnaryOp,
        /// Its operand.
        operand: TypeId,
    },
    /// `1 bsl 8`.
    Binary {
        /// The operator.
        op: BinaryOp,
        /// The left operand.
        left: TypeId,
        /// The right operand.
        right: TypeId,
    },
    /// A type whose name and arity the language defines, even if the module defines it too.
    /// `[]`, `[T]`, `[T, ...]` and `fun()` are here as `nil`, `list`, `nonempty_list` and `fun`.
    Builtin {
        /// Its name.
        name: Atom,
        /// Its arguments.
        args: Box<[TypeId]>,
    },
    /// `name(Args)`, for any other name.
    User {
        /// Its name.
        name: Atom,
        /// Its arguments.
        args: Box<[TypeId]>,
    },
    /// `module:name(Args)`.
    Remote {
        /// Its name.
        name: Box<RemoteName>,
        /// Its arguments.
        args: Box<[TypeId]>,
    },
    /// `{A, B}`.
    Tuple(Box<[TypeId]>),
    /// `#{K => V, K := V}`.
    Map(Box<[MapFieldType]>),
    /// `#r{f :: T}`.
    Record {
        /// The record's name, which is never [`RecordName::Any`].
        name: RecordName,
        /// The fields whose types are narrowed.
        fields: Box<[FieldType]>,
    },
    /// `<<_:Base, _:_*Unit>>`. A part that is left out is the literal 0.
    Bits {
        /// The least size.
        base: TypeId,
        /// The step from one size to the next.
        unit: TypeId,
    },
    /// `fun((A, B) -> Result)`, or a signature.
    Fun {
        /// The parameters, or `None` for `(...)`.
        parameters: Option<Box<[TypeId]>>,
        /// Where the parameter list is.
        mark: Mark,
        /// The result.
        result: TypeId,
    },
    /// `(A) -> B when A :: T`, only as a signature.
    Bounded {
        /// The [`Type::Fun`].
        fun: TypeId,
        /// What follows `when`.
        constraints: Box<[Constraint]>,
    },
}

impl Type {
    /// Calls `visit` on each direct child, in the order of the text.
    pub fn for_each_child(&self, mut visit: impl FnMut(TypeId)) {
        match self {
            Type::Missing | Type::Var(_) | Type::Literal(_) | Type::Char(_) => {}
            Type::Annotated { ty: child, .. } | Type::Unary { operand: child, .. } => visit(*child),
            Type::Range { low: left, high: right }
            | Type::Bits { base: left, unit: right }
            | Type::Binary { left, right, .. } => [*left, *right].into_iter().for_each(visit),
            Type::Union(args)
            | Type::Tuple(args)
            | Type::Builtin { args, .. }
            | Type::User { args, .. }
            | Type::Remote { args, .. } => args.iter().copied().for_each(visit),
            Type::Map(fields) => fields.iter().flat_map(|f| [f.key, f.value]).for_each(visit),
            Type::Record { fields, .. } => fields.iter().map(|field| field.ty).for_each(visit),
            Type::Fun { parameters, result, .. } => {
                parameters.iter().flatten().chain([result]).copied().for_each(visit);
            }
            Type::Bounded { fun, constraints } => {
                visit(*fun);
                constraints.iter().map(|constraint| constraint.ty).for_each(visit);
            }
        }
    }
}

/// `Key => Value` or `Key := Value` in a map type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MapFieldType {
    /// The type of the keys.
    pub key: TypeId,
    /// Whether the operator is `:=`.
    pub exact: bool,
    /// The type of the values.
    pub value: TypeId,
    /// Where the field is.
    pub mark: Mark,
}

/// `field :: Type` in a record type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldType {
    /// The field's name.
    pub name: Name,
    /// Its type.
    pub ty: TypeId,
    /// Where the whole field is.
    pub mark: Mark,
}

/// `Var :: Type` after the `when` of a signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// The variable.
    pub var: Name,
    /// Its bound.
    pub ty: TypeId,
    /// Where the whole constraint is.
    pub mark: Mark,
}
