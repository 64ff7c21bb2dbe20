//! Tokens as the preprocessor and the parser pass them around: with a value and a position.

use std::fmt;

use erlcast_term::text::{AtomText, CharText, StringText};
use erlcast_term::{Atom, Term};

use crate::ast::Position;
use crate::lexer::{Lexed, Place, TokenKind, Value};
use crate::{Diagnostic, FileId, Span};

#[derive(Clone, Debug)]
pub(crate) struct Tok {
    pub(crate) kind: TokenKind,
    pub(crate) value: Value,
    pub(crate) at: Position,
}

impl Tok {
    /// The name of an atom, a variable or a reserved word, or the contents of a string.
    pub(crate) fn text(&self) -> &str {
        match &self.value {
            Value::Text(text) => text,
            _ => self.kind.text().unwrap_or_default(),
        }
    }

    pub(crate) fn name(&self) -> Atom {
        match &self.value {
            Value::Text(text) => text.clone(),
            _ => Atom::new(self.text()),
        }
    }

    pub(crate) fn number(&self) -> Term {
        match &self.value {
            Value::Number(number) => number.clone(),
            _ => Term::Int(0),
        }
    }

    pub(crate) fn character(&self) -> char {
        self.number().as_char().unwrap_or_default()
    }

    pub(crate) fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Atom | TokenKind::Var)
    }
}

/// The spelling that `??Argument` gives.
impl fmt::Display for Tok {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            TokenKind::Atom | TokenKind::SigilPrefix => AtomText(self.text()).fmt(f),
            TokenKind::String => StringText(self.text()).fmt(f),
            TokenKind::Char => CharText(self.character()).fmt(f),
            TokenKind::Integer | TokenKind::Float => self.number().fmt(f),
            TokenKind::SigilSuffix => Term::string(self.text()).fmt(f),
            _ => f.write_str(self.text()),
        }
    }
}

/// An error that spans `at`, on its line and column.
pub(crate) fn error_at(code: &'static str, title: impl Into<String>, at: &Position) -> Diagnostic {
    Diagnostic { location: Some((at.line, at.column)), ..Diagnostic::error(code, title, at.span) }
}

/// Hands out the tokens of a file, a form at a time.
pub(crate) struct FormReader<'a> {
    file: FileId,
    lexed: &'a Lexed,
    next: usize,
    /// What `-file` adds to each line.
    pub(crate) line_shift: i64,
}

impl<'a> FormReader<'a> {
    pub(crate) fn new(file: FileId, lexed: &'a Lexed) -> FormReader<'a> {
        FormReader { file, lexed, next: 0, line_shift: 0 }
    }

    /// Replaces `tokens` with those up to and including the next full stop: none at the end of the
    /// file. Returns the first mistake among them.
    pub(crate) fn read(&mut self, tokens: &mut Vec<Tok>) -> Option<Diagnostic> {
        tokens.clear();
        let mut first_mistake = None;
        for raw in &self.lexed.tokens[self.next..] {
            self.next += 1;
            if raw.kind == TokenKind::Comment {
                continue;
            }
            let (value, at) = (self.lexed.value(raw), self.position(raw.start, raw.end));
            if let (Value::Mistake(mistake), None) = (&value, &first_mistake) {
                let place = raw.start.advance(self.lexed.text(), mistake.offset);
                let at = Position { span: at.span, ..self.position(place, raw.end) };
                let error = error_at(mistake.code, &mistake.title, &at);
                first_mistake = Some(Diagnostic { hint: mistake.hint.map(String::from), ..error });
            }
            tokens.push(Tok { kind: raw.kind, value, at });
            if raw.kind == TokenKind::Dot {
                break;
            }
        }
        first_mistake
    }

    /// Where the last form ended: past its full stop and one blank.
    pub(crate) fn after_form(&self) -> Position {
        let (last, text) = (&self.lexed.tokens[self.next - 1], self.lexed.text());
        let blank = text[last.end as usize..].chars().next().filter(|&c| c != '%');
        let place = last.start.advance(text, last.end as usize + blank.map_or(0, char::len_utf8));
        self.position(place, place.offset)
    }

    pub(crate) fn start(&self) -> Position {
        self.position(Place { offset: 0, line: 1, column: 1 }, 0)
    }

    pub(crate) fn end(&self) -> Position {
        self.position(self.lexed.end, self.lexed.end.offset)
    }

    fn position(&self, start: Place, end: u32) -> Position {
        Position {
            span: Span { file: self.file, start: start.offset, end },
            anchor: start.offset,
            line: shift_line(start.line, self.line_shift),
            column: start.column,
            generated: false,
            expansion: None,
            annotation: None,
        }
    }
}

pub(crate) fn shift_line(line: u32, shift: i64) -> u32 {
    (i64::from(line) + shift).clamp(0, u32::MAX.into()) as u32
}
