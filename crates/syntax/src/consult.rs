//! Reading terms from text, as `file:consult/1` does.

use erlcast_term::Term;

use crate::lexer::{TokenKind, Value, lex};
use crate::token::{FormReader, Tok, error_at};
use crate::{Diagnostic, FileId, constant, parser};

/// Reads the terms of a file such as `rebar.config`, each of which ends with a full stop.
pub fn parse_terms(file: FileId, text: &str) -> Result<Vec<Term>, Box<Diagnostic>> {
    let lexed = lex(text);
    let mut reader = FormReader::new(file, &lexed);
    let (mut tokens, mut terms) = (Vec::new(), Vec::new());
    loop {
        if let Some(mistake) = reader.read(&mut tokens) {
            return Err(mistake.into());
        }
        if tokens.is_empty() {
            return Ok(terms);
        }
        terms.push(term_of(&tokens)?);
    }
}

/// Reads one term, such as the value of a `-D` option. The full stop is optional.
pub fn parse_term(file: FileId, text: &str) -> Result<Term, Box<Diagnostic>> {
    let lexed = lex(text);
    let mut reader = FormReader::new(file, &lexed);
    let mut tokens = Vec::new();
    if let Some(mistake) = reader.read(&mut tokens) {
        return Err(mistake.into());
    }
    if tokens.last().is_none_or(|last| last.kind != TokenKind::Dot) {
        tokens.push(Tok { kind: TokenKind::Dot, value: Value::None, at: reader.end() });
    }
    let term = term_of(&tokens)?;
    reader.read(&mut tokens);
    match tokens.first() {
        Some(extra) => Err(error_at("bad_term", "expected only one term", &extra.at).into()),
        None => Ok(term),
    }
}

/// The term that `tokens` spell before their full stop.
pub(crate) fn term_of(tokens: &[Tok]) -> Result<Term, Box<Diagnostic>> {
    let (tree, root) = parser::parse_expr(tokens)?;
    constant::term(&tree.nodes, root, false).ok_or_else(|| {
        let error = error_at("bad_term", "this is not a plain term", &tree.source[root]);
        error.with_hint("variables, calls and operators cannot stand in a term").into()
    })
}
