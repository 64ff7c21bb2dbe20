//! Writes a `-spec`: the parameters from the patterns and guards of the clauses, and the result from
//! what the optimiser finds that the function may return.

use erlcast_db::queries::{self, FunctionId};
use erlcast_opt::returns::{Member, Terms};
use erlcast_syntax::ast::{BinaryOp, Clause, Expr, ExprId, Form, Nodes, RecordName};
use erlcast_term::text::AtomText;
use erlcast_term::{Atom, Mfa, Term};

use super::{AssistKind, Context, Offers};
use crate::expanded::items;

const ANY: &str = "term()";
/// How deep into a pattern its type goes.
const MAX_DEPTH: usize = 3;
/// Types, each with one that includes it.
const SUBTYPES: [(&str, &str); 9] = [
    ("integer()", "number()"),
    ("float()", "number()"),
    ("boolean()", "atom()"),
    ("true", "boolean()"),
    ("false", "boolean()"),
    ("binary()", "bitstring()"),
    ("[]", "list()"),
    ("nonempty_list()", "list()"),
    ("string()", "list()"),
];
/// Pairs of types, each with their union.
const UNIONS: [(&str, &str, &str); 3] = [
    ("true", "false", "boolean()"),
    ("[]", "nonempty_list()", "list()"),
    ("integer()", "float()", "number()"),
];

pub(super) fn add_spec(cx: &Context, offers: &mut Offers) -> Option<()> {
    let db = cx.db;
    let declaration = cx.function_named_here().filter(|function| function.spec.is_none())?;
    let function = cx.tree()?.function;
    let is_specified = items(db, cx.file).iter().any(|item| {
        matches!(&item.form, Form::Spec(spec) if spec.name.text == function.name && spec.arity == function.arity)
    });
    if is_specified {
        return None;
    }

    let position = items(db, cx.file)
        .iter()
        .position(|it| matches!(&it.form, Form::Function(it) if std::ptr::eq(&**it, function)))?;
    let records = items(db, cx.file)[..position].iter().filter_map(|item| match &item.form {
        Form::Record(record) if !record.native => Some((&record.name.text, record.fields.len())),
        _ => None,
    });
    let mut writer =
        Writer { nodes: &function.nodes, records: records.collect(), parameters: Vec::new() };
    for position in 0..function.arity as usize {
        let each = function
            .clauses
            .iter()
            .flat_map(|it| writer.pattern(it, it.patterns[position], MAX_DEPTH));
        writer.parameters.push(simplified(each.collect()));
    }
    let name = Mfa::new(
        queries::module_name(db, cx.file).clone(),
        function.name.clone(),
        function.arity.try_into().ok()?,
    );
    let id = FunctionId::new(db, name);
    let is_compiled = queries::function_syntax(db, id) == Some(function);
    let results = if is_compiled { queries::possible_results(db, id) } else { &Terms::ANY };

    let parameters: Vec<_> = writer.parameters.iter().map(|union| union.join(" | ")).collect();
    let spec = format!(
        "-spec {}({}) -> {}.\n",
        AtomText(&function.name),
        parameters.join(", "),
        writer.terms(results)
    );
    let (title, edits) = (
        format!("Add a spec for `{}`", declaration.name),
        vec![cx.insert(declaration.range.start, spec)],
    );
    match cx.diagnostic(&["missing_spec"]) {
        Some(diagnostic) => offers.fix("add_spec", title, diagnostic, edits),
        None => offers.add("add_spec", AssistKind::Rewrite, title, edits),
    }
}

/// The alternatives of a type.
type Union = Vec<String>;

struct Writer<'a> {
    nodes: &'a Nodes,
    /// The tuple records above the function, each with its number of fields.
    records: Vec<(&'a Atom, usize)>,
    parameters: Vec<Union>,
}

impl Writer<'_> {
    fn pattern(&self, clause: &Clause, id: ExprId, depth: usize) -> Union {
        let one = match &self.nodes[id] {
            Expr::Var(name) => return self.guarded(clause, name),
            Expr::Match { pattern, value } if depth > 0 => {
                let sides = [*pattern, *value].map(|side| self.pattern(clause, side, depth - 1));
                return sides.into_iter().find(|side| *side != [ANY]).unwrap_or(vec![ANY.into()]);
            }
            Expr::Tuple(items) if depth > 0 => {
                let items = items
                    .iter()
                    .map(|&item| simplified(self.pattern(clause, item, depth - 1)).join(" | "));
                format!("{{{}}}", items.collect::<Vec<_>>().join(", "))
            }
            Expr::Record { name: RecordName::Local(name), .. } => {
                format!("#{}{{}}", AtomText(&name.text))
            }
            Expr::Literal(term) => constant(term),
            Expr::Tuple(_) => "tuple()".into(),
            Expr::Char(_) => "char()".into(),
            Expr::String(_) | Expr::Binary { op: BinaryOp::Append, .. } => "string()".into(),
            Expr::List { .. } => "nonempty_list()".into(),
            Expr::Map { .. } => "map()".into(),
            Expr::Unary { .. } | Expr::Binary { .. } => "number()".into(),
            Expr::Bits(segments) => {
                let mut specifiers = segments.iter().flat_map(|segment| &segment.specifiers);
                let has_bits = specifiers.any(|it| it.name == "bits" || it.name == "bitstring");
                if has_bits { "bitstring()" } else { "binary()" }.into()
            }
            _ => ANY.into(),
        };
        vec![one]
    }

    /// The type that each alternative of the clause's guard tests `variable` for.
    fn guarded(&self, clause: &Clause, variable: &Atom) -> Union {
        let tested = |tests: &[ExprId]| {
            tests.iter().find_map(|&test| self.tested(test, variable, MAX_DEPTH))
        };
        let each: Option<Vec<_>> = clause.guards.iter().map(|tests| tested(tests)).collect();
        each.map(|each| each.concat()).filter(|union| !union.is_empty()).unwrap_or(vec![ANY.into()])
    }

    fn tested(&self, test: ExprId, variable: &Atom, depth: usize) -> Option<Union> {
        let inner = |id| self.tested(id, variable, depth.checked_sub(1)?);
        let (callee, args) = match &self.nodes[test] {
            Expr::Binary { op: BinaryOp::AndAlso, left, right } => {
                return inner(*left).or_else(|| inner(*right));
            }
            Expr::Binary { op: BinaryOp::OrElse, left, right } => {
                return Some([inner(*left)?, inner(*right)?].concat());
            }
            Expr::Call { callee, args } => (*callee, args),
            _ => return None,
        };
        if !matches!(&self.nodes[*args.first()?], Expr::Var(name) if name == variable) {
            return None;
        }
        Some(vec![match (self.nodes[callee].as_atom()?.strip_prefix("is_")?, &args[1..]) {
            ("record", [name]) => format!("#{}{{}}", AtomText(self.nodes[*name].as_atom()?)),
            ("record" | "map_key", _) => return None,
            (name, _) => format!("{name}()"),
        }])
    }

    fn terms(&self, terms: &Terms) -> String {
        let mut union = Union::new();
        for member in terms.members() {
            match member {
                Member::Type(name) => union.push(format!("{name}()")),
                Member::Constant(term) => union.push(constant(term)),
                Member::Argument(position) => union.extend(self.parameters[position].clone()),
                Member::Tuple(elements) => union.push(self.tuple(elements)),
            }
        }
        if union.is_empty() { "no_return()".into() } else { simplified(union).join(" | ") }
    }

    fn tuple(&self, elements: &[Terms]) -> String {
        if let Some([Member::Constant(Term::Atom(tag))]) =
            elements.first().map(Terms::members).as_deref()
            && self.records.contains(&(tag, elements.len() - 1))
        {
            return format!("#{}{{}}", AtomText(tag));
        }
        let elements: Vec<_> = elements.iter().map(|element| self.terms(element)).collect();
        format!("{{{}}}", elements.join(", "))
    }
}

/// An atom stands for itself. Other constants are more likely examples of their type.
fn constant(term: &Term) -> String {
    match term {
        Term::Atom(_) | Term::Nil => return term.to_string(),
        Term::Int(_) | Term::Big(_) => "integer()",
        Term::Float(_) => "float()",
        Term::ExternalFun(_) => "function()",
        Term::Tuple(_) => "tuple()",
        Term::Map(_) => "map()",
        Term::List(_) if term.to_string().starts_with('"') => "string()",
        Term::List(_) => "nonempty_list()",
        Term::Bits(_) if term.as_binary().is_some() => "binary()",
        Term::Bits(_) => "bitstring()",
    }
    .into()
}

/// The same type without the alternatives that others include.
fn simplified(mut union: Union) -> Union {
    for (one, other, both) in UNIONS {
        if union.iter().any(|it| it == one) && union.iter().any(|it| it == other) {
            union.push(both.into());
        }
    }
    let has = |name: &str| union.iter().any(|it| it == name);
    let is_included = |name: &str| {
        let is_atom = !name.ends_with([')', '}', ']']);
        (name != ANY && has(ANY))
            || (is_atom && has("atom()"))
            || (name.ends_with('}') && has("tuple()"))
            || SUBTYPES.iter().any(|&(part, whole)| part == name && has(whole))
    };
    let mut kept = Union::new();
    for name in &union {
        if !is_included(name) && !kept.contains(name) {
            kept.push(name.clone());
        }
    }
    kept
}
