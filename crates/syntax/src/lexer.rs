//! Text to tokens, losing nothing: the texts of the tokens join to the input.

mod kind;
mod number;
mod string;

use std::sync::Arc;

use erlcast_term::text::{continues_name, starts_atom, starts_variable};
use erlcast_term::{MAX_ATOM_LENGTH, Term};
use smol_str::SmolStr;

pub use self::kind::TokenKind;

/// The most bytes that a source file may have.
pub const MAX_FILE_SIZE: usize = 1 << 28;

/// Splits `text` into tokens. Mistakes become tokens too, and are reported when they are parsed.
pub fn lex(text: impl Into<Arc<str>>) -> Lexed {
    let text: Arc<str> = text.into();
    let mut lexer = Lexer {
        text: &text,
        start: 0,
        at: 0,
        counted: Place { offset: 0, line: 1, column: 1 },
        tokens: Vec::with_capacity(text.len().min(MAX_FILE_SIZE) / 6),
        values: vec![Value::None],
        seen_unterminated: false,
    };
    if text.len() > MAX_FILE_SIZE {
        let title = format!("the file is larger than {} MiB", MAX_FILE_SIZE >> 20);
        lexer.error(Mistake::new("file_too_large", title, 0));
    } else {
        lexer.run();
    }
    let end = lexer.place(lexer.at);
    let Lexer { mut tokens, values, .. } = lexer;
    tokens.shrink_to_fit();
    Lexed { text, tokens, values, end }
}

/// A text with its tokens. It does not depend on macros, so one serves every includer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lexed {
    text: Arc<str>,
    /// All but whitespace, which is what lies between them.
    pub(crate) tokens: Vec<RawToken>,
    values: Vec<Value>,
    pub(crate) end: Place,
}

/// A piece of a [`Lexed`] text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// Its text.
    pub text: &'a str,
    /// The offset of its first byte.
    pub offset: u32,
}

impl Lexed {
    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The tokens in order, comments and whitespace included.
    pub fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        let mut done = 0;
        let size = self.text.len() as u32;
        let ranges = self.tokens.iter().map(|token| (token.kind, token.start.offset, token.end));
        ranges
            .chain([(TokenKind::Whitespace, size, size)])
            .flat_map(move |(kind, start, end)| {
                [
                    (TokenKind::Whitespace, std::mem::replace(&mut done, end), start),
                    (kind, start, end),
                ]
            })
            .filter(|&(kind, start, end)| start < end || kind != TokenKind::Whitespace)
            .map(|(kind, start, end)| Token {
                kind,
                text: &self.text[start as usize..end as usize],
                offset: start,
            })
    }

    pub(crate) fn value(&self, token: &RawToken) -> Value {
        match (token.value, token.kind) {
            (0, TokenKind::Atom | TokenKind::Var | TokenKind::Stray | TokenKind::SigilSuffix) => {
                Value::Text(self.text[token.start.offset as usize..token.end as usize].into())
            }
            (index, _) => self.values[index as usize].clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawToken {
    pub(crate) kind: TokenKind,
    pub(crate) start: Place,
    pub(crate) end: u32,
    /// An index into the values, or 0 if the text says it all.
    value: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) offset: u32,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Place {
    /// The place at `offset`, which is not before this one.
    pub(crate) fn advance(mut self, text: &str, offset: usize) -> Place {
        let mut passed = &text.as_bytes()[self.offset as usize..offset];
        // Half of the text of many a module is documentation, which is quicker to take by lines.
        if passed.len() > 32
            && let Some(last) = passed.iter().rposition(|&it| it == b'\n')
        {
            self.line += passed[..last].iter().map(|&it| u32::from(it == b'\n')).sum::<u32>();
            passed = &passed[last..];
        }
        for &byte in passed {
            match byte {
                b'\n' => (self.line, self.column) = (self.line + 1, 1),
                0x80..=0xbf => {}
                _ => self.column += 1,
            }
        }
        Place { offset: offset as u32, ..self }
    }
}

/// What a token stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    None,
    /// A name or the contents of a string.
    Text(SmolStr),
    /// A number or the code of a character.
    Number(Term),
    Mistake(Box<Mistake>),
}

/// Why some text is no token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mistake {
    pub(crate) code: &'static str,
    pub(crate) title: String,
    pub(crate) hint: Option<&'static str>,
    /// Where to report it, within the token.
    pub(crate) offset: usize,
}

impl Mistake {
    fn new(code: &'static str, title: impl Into<String>, offset: usize) -> Box<Mistake> {
        Box::new(Mistake { code, title: title.into(), hint: None, offset })
    }

    fn with_hint(mut self: Box<Mistake>, hint: &'static str) -> Box<Mistake> {
        self.hint = Some(hint);
        self
    }
}

type Scanned<T> = Result<T, Box<Mistake>>;

struct Lexer<'a> {
    text: &'a str,
    /// The first byte of the current token.
    start: usize,
    /// The next byte to read.
    at: usize,
    /// How far lines and columns have been counted.
    counted: Place,
    tokens: Vec<RawToken>,
    values: Vec<Value>,
    seen_unterminated: bool,
}

impl<'a> Lexer<'a> {
    fn run(&mut self) {
        if self.text.starts_with("#!") {
            self.comment();
        }
        while let Some(c) = self.peek() {
            self.start = self.at;
            let scanned = match c {
                _ if is_whitespace(c) => {
                    self.at += c.len_utf8();
                    continue;
                }
                '%' => {
                    self.comment();
                    continue;
                }
                '0'..='9' => self.number(),
                '"' => self.string(),
                '\'' => self.quoted_atom(),
                '$' => self.character(),
                '~' => self.sigil(),
                _ if starts_atom(c) => self.word(TokenKind::Atom),
                _ if starts_variable(c) => self.word(TokenKind::Var),
                _ => self.symbol(c),
            };
            if let Err(mistake) = scanned {
                self.error(mistake);
            }
        }
    }

    fn comment(&mut self) {
        self.at = self.line_end(self.at);
        let is_code = |line: &str| !matches!(line.trim_start().chars().next(), None | Some('%'));
        // A comment runs to the next line feed, so in a text with none it would take all the rest.
        if self.at == self.text.len()
            && self.text[self.start..].split('\r').skip(1).any(is_code)
            && !self.text.contains('\n')
        {
            let title = "the lines end in carriage returns alone, so this comment never ends";
            let mistake = Mistake::new("bad_encoding", title, self.start);
            return self.error(mistake.with_hint("save the file with LF or CRLF line ends"));
        }
        self.push(TokenKind::Comment);
    }

    fn word(&mut self, kind: TokenKind) -> Scanned<()> {
        let name = self.name();
        self.check_length(name)?;
        self.push(TokenKind::reserved_word(name.as_bytes()).unwrap_or(kind));
        Ok(())
    }

    fn name(&mut self) -> &'a str {
        let start = self.at;
        let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        self.at += self.text.as_bytes()[start..].iter().take_while(is_plain).count();
        while let Some(c) = self.peek().filter(|&c| continues_name(c)) {
            self.at += c.len_utf8();
        }
        &self.text[start..self.at]
    }

    fn check_length(&self, name: &str) -> Scanned<()> {
        if name.len() > MAX_ATOM_LENGTH && name.chars().count() > MAX_ATOM_LENGTH {
            let title = format!("a name may have at most {MAX_ATOM_LENGTH} characters");
            return Err(Mistake::new("name_too_long", title, self.start));
        }
        Ok(())
    }

    fn symbol(&mut self, first: char) -> Scanned<()> {
        let rest = &self.text.as_bytes()[self.at..];
        let most = 1 + rest[1..].iter().take(2).take_while(|it| it.is_ascii_punctuation()).count();
        let longest = (1..=most).rev().find_map(|n| Some((TokenKind::symbol(&rest[..n])?, n)));
        let (mut kind, length) = longest.unwrap_or((TokenKind::Stray, first.len_utf8()));
        self.at += length;
        if first > 'ÿ' {
            return Err(illegal_character(first, self.start));
        }
        if kind == TokenKind::Period && self.peek().is_none_or(|c| c == '%' || is_whitespace(c)) {
            kind = TokenKind::Dot;
        }
        self.push(kind);
        Ok(())
    }

    fn peek(&self) -> Option<char> {
        match *self.text.as_bytes().get(self.at)? {
            byte @ 0..0x80 => Some(byte.into()),
            _ => self.text[self.at..].chars().next(),
        }
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, c: char) -> bool {
        self.peek() == Some(c) && self.next().is_some()
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |n| from + n)
    }

    fn place(&mut self, offset: usize) -> Place {
        self.counted = self.counted.advance(self.text, offset);
        self.counted
    }

    fn push(&mut self, kind: TokenKind) {
        let start = self.place(self.start);
        self.tokens.push(RawToken { kind, start, end: self.at as u32, value: 0 });
        self.start = self.at;
    }

    fn push_value(&mut self, kind: TokenKind, value: Value) {
        self.push(kind);
        if let Some(token) = self.tokens.last_mut() {
            token.value = self.values.len() as u32;
        }
        self.values.push(value);
    }

    fn error(&mut self, mistake: Box<Mistake>) {
        self.push_value(TokenKind::Error, Value::Mistake(mistake));
    }
}

pub(crate) fn is_whitespace(c: char) -> bool {
    matches!(c, '\0'..=' ' | '\u{80}'..='\u{a0}')
}

fn illegal_character(c: char, offset: usize) -> Box<Mistake> {
    let title = format!("illegal character `{}` (U+{:04X})", c.escape_debug(), u32::from(c));
    let mistake = Mistake::new("illegal_character", title, offset);
    match c {
        '“' | '”' | '„' => mistake.with_hint("write a string in straight quotes: \"text\""),
        '‘' | '’' => mistake.with_hint("write an atom in straight quotes: 'name'"),
        '–' | '—' | '−' => mistake.with_hint("write a plain hyphen: -"),
        _ if c.is_alphabetic() => {
            mistake.with_hint("letters beyond Latin-1 can stand only in strings and quoted atoms")
        }
        _ => mistake,
    }
}
