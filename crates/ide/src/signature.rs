//! The parameters of functions, types and macros.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::TokenKind as K;

use crate::index::{Declaration, Kind, Name, Role, index};
use crate::resolve::resolve;
use crate::structure::{Structure, structure};
use crate::{slice, text};

/// The ways to go on with a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureHelp {
    /// One for each arity, in ascending order.
    pub signatures: Vec<Signature>,
    /// The index of the one that fits the arguments best.
    pub active: usize,
    /// The index of the argument that has the cursor.
    pub argument: usize,
}

/// How something is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Such as `map(Fun, List1) -> List2`.
    pub label: String,
    /// The bytes of each parameter in the label.
    pub parameters: Vec<Range<usize>>,
    /// Its declaration and documentation.
    pub markdown: String,
}

pub(crate) fn help(db: &dyn Db, file: File, offset: u32) -> Option<SignatureHelp> {
    let (t, index) = (structure(db, file), index(db, file));
    let last = t.token_before(offset).filter(|&it| t.kind(it) != K::Dot)?;
    let around = std::iter::successors(t.open_after(last), |&open| t.parent(open));
    let (open, name) = around.filter(|&open| t.kind(open) == K::LParen).find_map(|open| {
        let callee = t.range(open.checked_sub(1)?);
        let found = index.occurrence_at(callee.start).filter(|it| it.range == callee)?;
        (found.role != Role::Definition).then(|| (open, index.name(found)))
    })?;

    let symbols = resolve(db, file, &Name { arity: None, ..name.clone() });
    let each = symbols.iter().flat_map(|it| it.declarations(db).map(|found| (it.file, found)));
    let mut found: Vec<_> = each.filter(|(_, it)| it.name.arity.is_some()).collect();
    found.sort_by_key(|(_, it)| it.name.arity);
    found.dedup_by_key(|(_, it)| it.name.arity);
    let fitting = found.iter().position(|(_, it)| it.name.arity >= name.arity);
    let is_separator = |&at: &usize| t.kind(at) == K::Comma && t.parent(at) == Some(open);
    Some(SignatureHelp {
        active: fitting.unwrap_or(found.len().checked_sub(1)?),
        argument: (open..=last).filter(is_separator).count(),
        signatures: found.iter().map(|&(file, it)| signature(db, file, it)).collect(),
    })
}

fn signature(db: &dyn Db, file: File, declaration: &Declaration) -> Signature {
    let head = Head::of(db, file, declaration);
    let (label, parameters) = head.label();
    Signature { label, parameters, markdown: crate::hover::describe(db, file, declaration) }
}

/// The first signature of a spec, or else the first clause, or the left side of a definition.
pub(crate) struct Head {
    name: String,
    pub(crate) parameters: Vec<Parameter>,
    result: Option<String>,
}

pub(crate) struct Parameter {
    text: String,
    /// The variable that stands for all of it.
    pub(crate) name: Option<String>,
}

impl Head {
    pub(crate) fn of(db: &dyn Db, file: File, declaration: &Declaration) -> Head {
        let source = text(db, file);
        let name = slice(source, &declaration.name_range).to_owned();
        let after_name = slice(source, &(declaration.name_range.end..declaration.range.end));
        // Of a function, which may be long, only the patterns of the first clause are wanted.
        let is_function = declaration.name.kind == Kind::Function;
        let own = after_name.split("->").next().filter(|_| is_function).unwrap_or(after_name);
        let mut parameters = parameters(&Structure::of_text(own), 0);
        let mut result = None;
        if let Some(spec) = &declaration.spec {
            let t = Structure::of_text(slice(source, spec));
            let open = (3..t.tokens.len()).find(|&at| t.kind(at) == K::LParen).unwrap_or_default();
            let names = parameters.into_iter().map(|it| it.name).chain(std::iter::repeat(None));
            let typed = self::parameters(&t, open).into_iter().zip(names);
            parameters = typed.map(|(it, name)| it.or_named(name)).collect();
            result = t.tokens.get(open).and_then(|it| it.close).map(|close| {
                let is_end = |&at: &usize| {
                    t.parent(at) < t.parent(open)
                        || (t.parent(at) == t.parent(open)
                            && matches!(t.kind(at), K::When | K::Semicolon | K::Dot))
                };
                let end = (close..t.tokens.len()).find(is_end).unwrap_or(t.tokens.len());
                on_one_line(&t, close + 2..end)
            });
        }
        Head { name, parameters, result }
    }

    /// Its text, and the bytes of each parameter in that.
    pub(crate) fn label(&self) -> (String, Vec<Range<usize>>) {
        let (mut label, mut ranges) = (format!("{}(", self.name), Vec::new());
        for parameter in &self.parameters {
            label += if ranges.is_empty() { "" } else { ", " };
            ranges.push(label.len()..label.len() + parameter.text.len());
            label += &parameter.text;
        }
        label.push(')');
        label.extend(self.result.iter().flat_map(|result| [" -> ", result]));
        (label, ranges)
    }
}

impl Parameter {
    fn or_named(self, name: Option<String>) -> Parameter {
        match (&self.name, name) {
            (None, Some(name)) => {
                Parameter { text: format!("{name} :: {}", self.text), name: Some(name) }
            }
            _ => self,
        }
    }
}

fn parameters(t: &Structure, open: usize) -> Vec<Parameter> {
    let parameter = |item: Range<usize>| {
        let (first, last) = (item.start, item.end.saturating_sub(1));
        let variable = match (t.kind(first + 1), t.kind_before(last, 1)) {
            _ if item.len() == 1 => Some(first),
            (K::ColonColon | K::Eq, _) if t.kind(first) == K::Var => Some(first),
            (_, K::Eq) => Some(last),
            _ => None,
        };
        let name =
            variable.filter(|&at| t.is_variable(at)).map(|at| t.text(at).trim_start_matches('_'));
        Parameter { name: name.map(str::to_owned), text: on_one_line(t, item) }
    };
    let items = if t.kind(open) == K::LParen { t.items(open) } else { Vec::new() };
    items.into_iter().map(parameter).collect()
}

/// The text of some tokens, with one blank for any blanks and comments between two.
fn on_one_line(t: &Structure, tokens: Range<usize>) -> String {
    let first = tokens.start;
    let is_apart = |at: usize| at > first && t.range(at - 1).end < t.range(at).start;
    tokens.flat_map(|at| [if is_apart(at) { " " } else { "" }, t.text(at)]).collect()
}
