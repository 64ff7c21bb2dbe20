//! The syntax tree of a module.
//!
//! A [`Module`] is a list of [`Item`]s, each a [`Form`] beside its [`SourceMap`]. A form owns its
//! nodes and holds no position, so moving it in its file leaves it equal.
//!
//! The tree follows Erlang's abstract format: patterns and guards are expressions, parentheses
//! leave no node, and a sigil is the string or binary that it stands for.

mod builder;
mod expr;
mod operator;
mod source_map;
mod types;

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use erlcast_term::{Atom, Term};
use la_arena::Arena;
use smol_str::SmolStr;

pub(crate) use self::builder::Builder;
pub use self::expr::*;
pub use self::operator::*;
pub use self::source_map::*;
pub use self::types::*;

/// How deeply expressions and types may nest. A pass that recurses over the tree should take each
/// step within [`erlcast_term::with_stack`].
pub const MAX_NESTING: u32 = 20_000;

/// The forms of a module after preprocessing, those of its headers included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The forms in order.
    pub items: Vec<Item>,
    /// The optional language features that are on, such as `maybe_expr` and `compr_assign`.
    pub features: Vec<Atom>,
    /// The end of the module's text.
    pub end: Position,
}

impl Module {
    /// The name in the first `-module` attribute.
    pub fn name(&self) -> Option<&Atom> {
        self.attributes().find_map(|attribute| match attribute {
            Attribute::Module { name, .. } => Some(name),
            _ => None,
        })
    }

    /// The functions in order, each with its source map.
    pub fn functions(&self) -> impl Iterator<Item = (&Arc<Function>, &Arc<SourceMap>)> {
        self.items.iter().filter_map(|item| match &item.form {
            Form::Function(function) => Some((function, &item.source)),
            _ => None,
        })
    }

    /// The attributes in order, apart from records, types, specs and callbacks.
    pub fn attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.items.iter().filter_map(|item| match &item.form {
            Form::Attribute(attribute) => Some(&**attribute),
            _ => None,
        })
    }
}

/// A form and where it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// What was written.
    pub form: Form,
    /// Where each of its nodes is.
    pub source: Arc<SourceMap>,
    /// Whether an error was reported in this form. If so, the form is a guess that may lack any
    /// part: checks should take it as defined and say nothing more about it.
    pub recovered: bool,
}

/// What stands between two full stops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// `f(X) -> ...; f(Y) -> ....`
    Function(Arc<Function>),
    /// `-record(r, {...}).` or `-record #r{...}.`
    Record(Arc<RecordDef>),
    /// `-type`, `-opaque` or `-nominal`.
    Type(Arc<TypeDef>),
    /// `-spec`.
    Spec(Arc<Spec>),
    /// `-callback`.
    Callback(Arc<Spec>),
    /// Any other attribute.
    Attribute(Arc<Attribute>),
}

impl Form {
    /// Its expressions and types, unless it is a plain attribute.
    pub fn nodes(&self) -> Option<&Nodes> {
        match self {
            Form::Function(function) => Some(&function.nodes),
            Form::Record(record) => Some(&record.nodes),
            Form::Type(def) => Some(&def.nodes),
            Form::Spec(spec) | Form::Callback(spec) => Some(&spec.nodes),
            Form::Attribute(_) => None,
        }
    }
}

/// The nodes of one form. A node's children come before it, and no node has two parents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nodes {
    /// Expressions, patterns and guard tests.
    pub exprs: Arena<Expr>,
    /// Types.
    pub types: Arena<Type>,
}

impl Index<ExprId> for Nodes {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<TypeId> for Nodes {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

/// A function's definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// Its name.
    pub name: Atom,
    /// The number of patterns in each clause. The parser lets it pass Erlang's limit of 255.
    pub arity: u32,
    /// Its clauses, at least one.
    pub clauses: Box<[Clause]>,
    /// The nodes that the clauses refer to.
    pub nodes: Nodes,
}

/// A record's definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordDef {
    /// Its name.
    pub name: Name,
    /// Whether it is a native record, `-record #r{...}.`, and not a tuple.
    pub native: bool,
    /// Its fields in order.
    pub fields: Box<[FieldDef]>,
    /// The nodes of the defaults and types.
    pub nodes: Nodes,
}

/// `name = Default :: Type` in a record's definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldDef {
    /// The field's name.
    pub name: Name,
    /// Its default value.
    pub default: Option<ExprId>,
    /// Its declared type.
    pub ty: Option<TypeId>,
    /// Where the whole field is.
    pub mark: Mark,
}

/// An attribute that holds no expression or type.
///
/// If its last argument is a list, [`SourceMap::entries`] has the position of each element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// `-module(name).`
    Module {
        /// The module's name.
        name: Atom,
        /// The variables of `-module(name, [A, B]).`, which parses but is no longer Erlang.
        parameters: Option<Vec<Atom>>,
    },
    /// `-export([f/1]).`
    Export(Vec<NameArity>),
    /// `-import(module, [f/1]).`
    Import {
        /// The module imported from.
        module: Atom,
        /// The functions.
        functions: Vec<NameArity>,
    },
    /// `-import_record(module, [r]).`
    ImportRecord {
        /// The module imported from.
        module: Atom,
        /// The native records.
        records: Vec<Atom>,
    },
    /// `-file("name", Line).`, which the preprocessor also adds around each header.
    File {
        /// The file that the next forms are from.
        name: SmolStr,
        /// The line in it.
        line: u32,
    },
    /// `-name(Value).`, such as `-compile`, `-export_type`, `-export_record`, `-on_load` or `-doc`.
    Other {
        /// The attribute's name.
        name: Atom,
        /// Its value, in which `f/1` has become `{f, 1}`.
        value: Term,
    },
}

/// `name/arity`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameArity {
    /// The name.
    pub name: Atom,
    /// The arity, which may be over Erlang's limit of 255.
    pub arity: u32,
}

impl fmt::Display for NameArity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.name, self.arity)
    }
}

/// A name that is no node of its own, such as a record's or a field's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// The name.
    pub text: Atom,
    /// Where it is.
    pub mark: Mark,
}
