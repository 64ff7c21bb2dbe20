//! From a variable, a function or a field to the types and records that are declared for it.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::{Span, TokenKind as K};

use crate::index::{Kind, Role, index};
use crate::navigation::{Meaning, declarations, definition, target};
use crate::resolve::{is_built_in, resolve};
use crate::structure::{Structure, structure};

pub(crate) fn type_definition(db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
    let Some(target) = target(db, file, offset) else { return Vec::new() };
    let mut found: Vec<_> = match target.meaning {
        Meaning::Variable(variable) => variable
            .bindings
            .iter()
            .flat_map(|binding| of_binding(db, file, binding.start))
            .collect(),
        Meaning::Named(name, _) if matches!(name.kind, Kind::Type | Kind::Record) => {
            definition(db, file, offset)
        }
        Meaning::Named(name, symbols) => {
            let declared = declarations(db, target.span, &name, symbols).into_iter();
            let each = declared.flat_map(|(file, declaration)| {
                let t = structure(db, file);
                let tokens = match (name.kind, &declaration.spec) {
                    (Kind::Function, Some(spec)) => in_spec(t, spec, None),
                    (Kind::Field, _) => vec![t.tokens_in(&declaration.range)],
                    _ => Vec::new(),
                };
                tokens.into_iter().flat_map(move |tokens| named_in(db, file, tokens))
            });
            each.collect()
        }
    };
    found.sort_unstable();
    found.dedup();
    found
}

/// Goes by what a variable is matched with, or else by the spec of the function that it is a
/// parameter of.
fn of_binding(db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
    let (t, index) = (structure(db, file), index(db, file));
    let at = t.token_from(offset);
    let name = match (t.kind_before(at, 2), t.kind_before(at, 1), t.kind(at + 1)) {
        // `#r{} = Variable`
        (K::RBrace, K::Eq, _) => (0..at)
            .rfind(|&open| t.tokens[open].close == Some(at - 2))
            .map(|open| open.wrapping_sub(1)),
        // `#r{field = Variable}`
        (K::Atom, K::Eq, _) => Some(at - 2),
        // `Variable = #r{}`, `Variable = Old#r{}`, `Variable = Record#r.field` and `Variable = m:f()`
        (_, _, K::Eq) => {
            let is_in_name = |&at: &usize| {
                matches!(
                    t.kind(at),
                    K::Atom | K::Var | K::Hash | K::Colon | K::Period | K::Question
                )
            };
            (at + 2..).take_while(is_in_name).last().filter(|&last| t.kind(last) == K::Atom)
        }
        _ => None,
    };
    let found = name.map(|name| type_definition(db, file, t.range(name).start)).unwrap_or_default();
    if !found.is_empty() {
        return found;
    }

    let open = t.parent(at).filter(|&open| t.form_of(at).heads.contains(&open.wrapping_sub(1)));
    let position = open.and_then(|open| t.items(open).iter().position(|item| item.contains(&at)));
    let spec = index.declaration_around(offset).and_then(|function| function.spec.as_ref());
    let (Some(spec), Some(_)) = (spec, position) else { return Vec::new() };
    in_spec(t, spec, position).into_iter().flat_map(|tokens| named_in(db, file, tokens)).collect()
}

/// The tokens of a parameter or else of the result in a spec's first signature, and those of the
/// constraints on their variables.
fn in_spec(t: &Structure, spec: &Range<u32>, parameter: Option<usize>) -> Vec<Range<usize>> {
    let spec = t.tokens_in(spec);
    let Some(open) = spec.clone().skip(3).find(|&at| t.kind(at) == K::LParen) else {
        return Vec::new();
    };
    let is_top = |at: usize| t.parent(at) <= t.parent(open);
    let until_end = |start: usize| {
        let is_end =
            |&at: &usize| is_top(at) && matches!(t.kind(at), K::When | K::Semicolon | K::Comma);
        start..(start..spec.end).find(is_end).unwrap_or(spec.end)
    };
    let own = match parameter {
        Some(position) => t.items(open).get(position).cloned(),
        None => t.tokens[open].close.map(until_end),
    };
    let Some(own) = own else { return Vec::new() };
    let constraints = spec.clone().filter(|&at| {
        is_top(at)
            && t.kind(at + 1) == K::ColonColon
            && own.clone().any(|it| t.text(it) == t.text(at))
    });
    constraints.map(until_end).chain([own.clone()]).collect()
}

/// The definitions of the types and records that some tokens name, apart from the built-in types.
fn named_in(db: &dyn Db, file: File, tokens: Range<usize>) -> Vec<Span> {
    let (index, range) = (index(db, file), structure(db, file).extent(tokens));
    let inside = index.occurrences.iter().filter(|it| range.contains(&it.range.start));
    let names = inside.filter(|it| it.role != Role::Definition).map(|it| index.name(it));
    let names = names.filter(|name| matches!(name.kind, Kind::Type | Kind::Record));
    let names = names.filter(|name| name.module.is_some() || !is_built_in(name));
    names.flat_map(|name| resolve(db, file, name)).flat_map(|symbol| symbol.places(db)).collect()
}
