//! Expressions, which also serve as patterns and guard tests.

use erlcast_term::{Atom, Term};
use la_arena::Idx;
use smol_str::SmolStr;

use super::{BinaryOp, Mark, Name, NameArity, UnaryOp};

/// An expression in the [`Nodes`](super::Nodes) of its form.
pub type ExprId = Idx<Expr>;

/// An expression, a pattern or a guard test.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// Broken text, for which an error has been reported.
    Missing,
    /// An integer, a float, an atom or `[]`. In source text, `-1` is an [`Expr::Unary`].
    Literal(Term),
    /// `$a`.
    Char(char),
    /// `"text"`, with adjacent strings joined.
    String(SmolStr),
    /// A variable, or `_`.
    Var(Atom),
    /// `{A, B}`.
    Tuple(Box<[ExprId]>),
    /// `[A, B | Tail]`.
    List {
        /// The heads, at least one.
        items: Box<[ExprId]>,
        /// The tail: the literal `[]` when none is written.
        tail: ExprId,
    },
    /// `<<A:8, B/binary>>`.
    Bits(Box<[Segment]>),
    /// `#{K => V}` or `Base#{K := V}`.
    Map {
        /// The map that is updated.
        base: Option<ExprId>,
        /// The associations.
        fields: Box<[MapField]>,
    },
    /// `#r{f = V}` or `Base#r{f = V}`.
    Record {
        /// The record that is updated.
        base: Option<ExprId>,
        /// The record's name.
        name: RecordName,
        /// The fields given.
        fields: Box<[RecordField]>,
    },
    /// `Base#r.f`.
    RecordAccess {
        /// The record that is read.
        base: ExprId,
        /// The record's name.
        name: RecordName,
        /// The field.
        field: Name,
    },
    /// `#r.f`.
    RecordIndex {
        /// The record's name.
        name: Name,
        /// The field.
        field: Name,
    },
    /// `Pattern = Value`.
    Match {
        /// The left side.
        pattern: ExprId,
        /// The right side, which within a pattern is a pattern too.
        value: ExprId,
    },
    /// `-A`, `not A`.
    Unary {
        /// The operator.
        op: UnaryOp,
        /// Its operand.
        operand: ExprId,
    },
    /// `A + B`, `A andalso B`, `A ! B`.
    Binary {
        /// The operator.
        op: BinaryOp,
        /// The left operand.
        left: ExprId,
        /// The right operand.
        right: ExprId,
    },
    /// `Callee(A, B)`.
    Call {
        /// An atom for a local call, an [`Expr::Remote`] for a remote one, or else a fun.
        callee: ExprId,
        /// The arguments.
        args: Box<[ExprId]>,
    },
    /// `Module:Function`, which parses anywhere but is legal only as a callee.
    Remote {
        /// The module.
        module: ExprId,
        /// The function.
        function: ExprId,
    },
    /// `begin A, B end`.
    Block(Box<[ExprId]>),
    /// `if ... end`, whose clauses have no patterns.
    If(Box<[Clause]>),
    /// `case Value of ... end`.
    Case {
        /// What is matched.
        value: ExprId,
        /// The clauses, with one pattern each.
        clauses: Box<[Clause]>,
    },
    /// `receive ... after Timeout -> ... end`.
    Receive {
        /// The clauses, with one pattern each.
        clauses: Box<[Clause]>,
        /// The `after` section.
        after: Option<After>,
    },
    /// `try ... end`.
    Try(Box<Try>),
    /// `catch A`.
    Catch(ExprId),
    /// `maybe ... else ... end`.
    Maybe {
        /// The expressions, among which [`Expr::MaybeMatch`] may stand.
        body: Box<[ExprId]>,
        /// The `else` section.
        otherwise: Option<Else>,
    },
    /// `Pattern ?= Value`, directly in the body of a `maybe`.
    MaybeMatch {
        /// The left side.
        pattern: ExprId,
        /// The right side.
        value: ExprId,
    },
    /// `fun f/1`.
    LocalFun(NameArity),
    /// `fun M:F/A`, whose parts are literals or variables.
    ExternalFun {
        /// The module.
        module: ExprId,
        /// The function.
        function: ExprId,
        /// The arity.
        arity: ExprId,
    },
    /// `fun (X) -> ... end` or `fun Name(X) -> ... end`.
    Fun {
        /// The variable by which the fun calls itself.
        name: Option<Atom>,
        /// The clauses, at least one, all with as many patterns.
        clauses: Box<[Clause]>,
    },
    /// `[A, B || ...]`.
    ListComprehension {
        /// The elements that each round adds, at least one.
        templates: Box<[ExprId]>,
        /// The generators and filters.
        qualifiers: Box<[Qualifier]>,
    },
    /// `<<A || ...>>`.
    BitsComprehension {
        /// The bitstring that each round adds.
        template: ExprId,
        /// The generators and filters.
        qualifiers: Box<[Qualifier]>,
    },
    /// `#{K => V || ...}`.
    MapComprehension {
        /// The associations that each round adds, at least one.
        templates: Box<[MapField]>,
        /// The generators and filters.
        qualifiers: Box<[Qualifier]>,
    },
}

impl Expr {
    /// The value of a literal, a character or a string.
    pub fn literal(&self) -> Option<Term> {
        match self {
            Expr::Literal(term) => Some(term.clone()),
            Expr::Char(c) => Some(Term::Int(u32::from(*c).into())),
            Expr::String(text) => Some(Term::string(text)),
            _ => None,
        }
    }

    /// The name of an atom.
    pub fn as_atom(&self) -> Option<&Atom> {
        match self {
            Expr::Literal(Term::Atom(name)) => Some(name),
            _ => None,
        }
    }

    /// Calls `visit` on each direct child, in the order of the text.
    pub fn for_each_child(&self, mut visit: impl FnMut(ExprId)) {
        let visit: &mut dyn FnMut(ExprId) = &mut visit;
        match self {
            Expr::Missing
            | Expr::Literal(_)
            | Expr::Char(_)
            | Expr::String(_)
            | Expr::Var(_)
            | Expr::RecordIndex { .. }
            | Expr::LocalFun(_) => {}
            Expr::Tuple(items) | Expr::Block(items) => visit_all(items, visit),
            Expr::List { items, tail } => items.iter().chain([tail]).copied().for_each(visit),
            Expr::Bits(segments) => {
                segments.iter().flat_map(|s| [Some(s.value), s.size]).flatten().for_each(visit);
            }
            Expr::Map { base, fields } => {
                let fields = fields.iter().flat_map(|field| [field.key, field.value]);
                base.iter().copied().chain(fields).for_each(visit);
            }
            Expr::Record { base, fields, .. } => {
                base.iter().copied().chain(fields.iter().map(|field| field.value)).for_each(visit);
            }
            Expr::RecordAccess { base: child, .. }
            | Expr::Unary { operand: child, .. }
            | Expr::Catch(child) => visit(*child),
            Expr::Match { pattern: left, value: right }
            | Expr::MaybeMatch { pattern: left, value: right }
            | Expr::Remote { module: left, function: right }
            | Expr::Binary { left, right, .. } => visit_all(&[*left, *right], visit),
            Expr::Call { callee, args } => {
                visit(*callee);
                visit_all(args, visit);
            }
            Expr::If(clauses) | Expr::Fun { clauses, .. } => visit_clauses(clauses, visit),
            Expr::Case { value, clauses } => {
                visit(*value);
                visit_clauses(clauses, visit);
            }
            Expr::Receive { clauses, after } => {
                visit_clauses(clauses, visit);
                if let Some(after) = after {
                    visit(after.timeout);
                    visit_all(&after.body, visit);
                }
            }
            Expr::Try(parts) => {
                visit_all(&parts.body, visit);
                visit_clauses(&parts.of_clauses, visit);
                visit_clauses(&parts.catch_clauses, visit);
                visit_all(&parts.after, visit);
            }
            Expr::Maybe { body, otherwise } => {
                visit_all(body, visit);
                if let Some(otherwise) = otherwise {
                    visit_clauses(&otherwise.clauses, visit);
                }
            }
            Expr::ExternalFun { module, function, arity } => {
                visit_all(&[*module, *function, *arity], visit);
            }
            Expr::ListComprehension { templates, qualifiers } => {
                visit_all(templates, visit);
                visit_qualifiers(qualifiers, visit);
            }
            Expr::BitsComprehension { template, qualifiers } => {
                visit(*template);
                visit_qualifiers(qualifiers, visit);
            }
            Expr::MapComprehension { templates, qualifiers } => {
                templates.iter().for_each(|field| visit_all(&[field.key, field.value], visit));
                visit_qualifiers(qualifiers, visit);
            }
        }
    }
}

fn visit_all(ids: &[ExprId], visit: &mut dyn FnMut(ExprId)) {
    ids.iter().copied().for_each(visit);
}

fn visit_clauses(clauses: &[Clause], visit: &mut dyn FnMut(ExprId)) {
    clauses.iter().flat_map(Clause::children).for_each(visit);
}

fn visit_qualifiers(qualifiers: &[Qualifier], visit: &mut dyn FnMut(ExprId)) {
    for qualifier in qualifiers {
        match qualifier {
            Qualifier::Filter(test) => visit(*test),
            Qualifier::Generator(generator) => {
                match &generator.pattern {
                    GeneratorPattern::List(id) | GeneratorPattern::Bits(id) => visit(*id),
                    GeneratorPattern::Map(field) => visit_all(&[field.key, field.value], visit),
                }
                visit(generator.source);
            }
            Qualifier::Zip { parts, .. } => visit_qualifiers(parts, visit),
        }
    }
}

/// `Patterns when Guards -> Body`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    /// The patterns.
    pub patterns: Box<[ExprId]>,
    /// The alternatives between `;`, each with its tests between `,`. Empty without `when`.
    pub guards: Box<[Box<[ExprId]>]>,
    /// The expressions, at least one.
    pub body: Box<[ExprId]>,
    /// Where the clause is. For a function or a named fun, its anchor is the name.
    pub mark: Mark,
}

impl Clause {
    /// The patterns, the guard tests and the body, in that order.
    pub fn children(&self) -> impl Iterator<Item = ExprId> {
        self.patterns.iter().chain(self.guards.iter().flatten()).chain(&self.body).copied()
    }
}

/// `after Timeout -> Body` in a `receive`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct After {
    /// The time to wait.
    pub timeout: ExprId,
    /// The expressions, at least one.
    pub body: Box<[ExprId]>,
}

/// `else Clauses` in a `maybe`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Else {
    /// The clauses, with one pattern each.
    pub clauses: Box<[Clause]>,
    /// Where the section is.
    pub mark: Mark,
}

/// `try Body of Clauses catch Clauses after Body end`. A section that is left out is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Try {
    /// The protected expressions.
    pub body: Box<[ExprId]>,
    /// The clauses for their value.
    pub of_clauses: Box<[Clause]>,
    /// The handlers. The one pattern of each is the tuple `{Class, Reason, Stacktrace}`, with
    /// `throw` and `_` for the parts that are left out.
    pub catch_clauses: Box<[Clause]>,
    /// The expressions that run in any case.
    pub after: Box<[ExprId]>,
}

/// `Value:Size/Specifiers` in a bitstring.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    /// The value or pattern.
    pub value: ExprId,
    /// The size in units.
    pub size: Option<ExprId>,
    /// The words after `/`, unchecked.
    pub specifiers: Box<[Specifier]>,
    /// Where the segment is.
    pub mark: Mark,
}

/// `binary`, `little` or `unit:8` in a segment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specifier {
    /// The word.
    pub name: Atom,
    /// The integer after the colon.
    pub value: Option<i64>,
}

/// `Key => Value` or `Key := Value`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MapField {
    /// The key.
    pub key: ExprId,
    /// Whether the operator is `:=`.
    pub exact: bool,
    /// The value.
    pub value: ExprId,
    /// Where the field is.
    pub mark: Mark,
}

/// What follows the `#` of a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RecordName {
    /// `#r`: a tuple record, or a native record that is defined here or imported.
    Local(Name),
    /// `#module:r`, a native record.
    Remote(Box<RemoteName>),
    /// `#_`, any native record.
    Any,
}

/// `module:name`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteName {
    /// The module.
    pub module: Name,
    /// The name in that module.
    pub name: Name,
}

/// `field = Value` in a record expression or pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordField {
    /// The field's name.
    pub name: Name,
    /// Whether the name is a variable. `_` means all other fields, and any other is an error.
    pub is_var: bool,
    /// The value or pattern.
    pub value: ExprId,
    /// Where the whole field is.
    pub mark: Mark,
}

/// One part of a comprehension after `||`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Qualifier {
    /// A test. With the feature `compr_assign`, an [`Expr::Match`] here is an assignment.
    Filter(ExprId),
    /// A generator.
    Generator(Generator),
    /// `A <- As && B <- Bs`.
    Zip {
        /// Two or more parts, none of them a zip. Filters parse here, but are illegal.
        parts: Box<[Qualifier]>,
        /// Where the zip is.
        mark: Mark,
    },
}

/// `Pattern <- Source` and its kin.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Generator {
    /// What each element is matched with, which also tells the kind of the source.
    pub pattern: GeneratorPattern,
    /// Whether an element that does not match is an error: `<:-` or `<:=`.
    pub strict: bool,
    /// The list, bitstring or map.
    pub source: ExprId,
    /// Where the generator is.
    pub mark: Mark,
}

/// The left side of a generator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GeneratorPattern {
    /// `Pattern <- List`.
    List(ExprId),
    /// `<<Segments>> <= Bitstring`; the pattern is an [`Expr::Bits`].
    Bits(ExprId),
    /// `Key := Value <- Map`.
    Map(MapField),
}
