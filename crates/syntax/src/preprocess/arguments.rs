//! Finding the calls of macros among tokens, and their arguments.

use std::ops::Range;

use super::Checked;
use super::macros::Key;
use crate::Diagnostic;
use crate::ast::Position;
use crate::lexer::TokenKind as K;
use crate::token::{Tok, error_at};

/// The macros that `body` calls.
pub(super) fn calls_in(body: &[Tok]) -> Checked<Vec<Key>> {
    let mut calls = Vec::new();
    let mut rest = body;
    while let [first, second, after @ ..] = rest {
        rest = if first.kind == K::Question { after } else { &rest[1..] };
        if first.kind == K::Question && second.is_name() {
            let arguments = split_arguments(|index| after.get(index).map(|token| token.kind))
                .map_err(|problem| problem.report(second, &second.at))?;
            calls.push((second.name(), arguments.map(|arguments| arguments.len())));
        }
    }
    Ok(calls)
}

pub(super) struct BadArguments {
    unclosed: bool,
    pub(super) scanned: usize,
}

impl BadArguments {
    pub(super) fn report(&self, name: &Tok, at: &Position) -> Box<Diagnostic> {
        let title = match self.unclosed {
            true => format!("the arguments of `?{}` are never closed", name.text()),
            false => format!("an argument of `?{}` is empty", name.text()),
        };
        error_at("bad_macro_call", title, at).into()
    }
}

/// Finds the arguments among the tokens after a macro's name, if those begin with `(`.
pub(super) fn split_arguments(
    kind_at: impl Fn(usize) -> Option<K>,
) -> Result<Option<Vec<Range<usize>>>, BadArguments> {
    match (kind_at(0), kind_at(1)) {
        (Some(K::LParen), Some(K::RParen)) => return Ok(Some(Vec::new())),
        (Some(K::LParen), _) => {}
        _ => return Ok(None),
    }
    // What closes each open bracket. `Fun` stands for a `fun(` that may yet be a type, with no `end`.
    let mut open = Vec::new();
    let (mut arguments, mut start, mut index) = (Vec::new(), 1, 1);
    while let Some(kind) = kind_at(index) {
        match (kind, open.last().copied()) {
            (K::Comma | K::RParen, Some(K::Fun)) => {
                open.pop();
                continue;
            }
            (K::Comma | K::RParen, None) if start == index => {
                return Err(BadArguments { unclosed: false, scanned: index });
            }
            (K::Comma | K::RParen, None) => {
                arguments.push(start..index);
                start = index + 1;
                if kind == K::RParen {
                    return Ok(Some(arguments));
                }
            }
            (K::LParen, _) => open.push(K::RParen),
            (K::LBrace, _) => open.push(K::RBrace),
            (K::LBracket, _) => open.push(K::RBracket),
            (K::LBits, _) => open.push(K::RBits),
            (K::Begin | K::If | K::Case | K::Maybe | K::Receive | K::Try | K::Cond, _) => {
                open.push(K::End);
            }
            (K::Fun, _) => match (kind_at(index + 1), kind_at(index + 2)) {
                (Some(K::LParen), _) => open.push(K::Fun),
                (Some(K::Var), Some(K::LParen)) => open.push(K::End),
                _ => {}
            },
            (K::When | K::Arrow, Some(K::Fun)) => {
                open.pop();
                open.push(K::End);
            }
            (_, Some(close)) if kind == close => _ = open.pop(),
            _ => {}
        }
        index += 1;
    }
    Err(BadArguments { unclosed: true, scanned: index })
}
