//! The words, numbers and constants of the text.

use std::str::FromStr;

use erlcast_term::text::{continues_name, read_atom, read_term};
use erlcast_term::{Atom, Mfa, Term};

use super::ParseError;

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) struct Scanner<'a> {
    text: &'a str,
    /// What is left. It never starts with a space or a comment.
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Scanner<'a> {
        let mut scanner = Scanner { text, rest: text };
        scanner.take(0);
        scanner
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Err(ParseError { line, message: format!("expected {what}") })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        while self.rest.starts_with(';') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        taken
    }

    fn next_word(&self) -> &'a str {
        &self.rest[..self.rest.find(|c| !continues_name(c)).unwrap_or(self.rest.len())]
    }

    pub(super) fn is_at(&self, mark: &str) -> bool {
        self.rest.starts_with(mark)
    }

    /// Takes punctuation, if it is next.
    pub(super) fn eat(&mut self, mark: &str) -> bool {
        self.is_at(mark) && !self.take(mark.len()).is_empty()
    }

    /// Whether a name ends here that is not the module of a function.
    fn is_keyword(&self) -> bool {
        let after = self.rest[self.next_word().len()..].strip_prefix(':');
        after.is_none_or(|it| it.is_empty() || it.starts_with(char::is_whitespace))
    }

    /// Takes a word, if it is next.
    pub(super) fn keyword(&mut self, word: &str) -> bool {
        self.next_word() == word && self.is_keyword() && self.eat(word)
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        let found =
            if token.starts_with(continues_name) { self.keyword(token) } else { self.eat(token) };
        if found { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub(super) fn one_of<T: Clone>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let word = self.next_word();
        let (_, item) = table.iter().find(|(it, _)| *it == word)?;
        self.keyword(word).then(|| item.clone())
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let number = self.rest[..length].parse().or_else(|_| self.expected("a number in range"))?;
        self.take(length);
        Ok(number)
    }

    /// Whether `prefix` and a number are next, as in `b3` or `%7`.
    pub(super) fn is_at_id(&self, prefix: &str) -> bool {
        let digits = self.rest.strip_prefix(prefix);
        digits.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit())) && self.is_keyword()
    }

    pub(super) fn id(&mut self, prefix: &str) -> Parsed<u32> {
        if !self.is_at_id(prefix) {
            return self.expected(&format!("`{prefix}` and a number"));
        }
        self.take(prefix.len());
        self.number()
    }

    pub(super) fn function(&mut self) -> Parsed<Mfa> {
        let module = self.atom()?;
        self.expect(":")?;
        let function = self.atom()?;
        self.expect("/")?;
        Ok(Mfa { module, function, arity: self.number()? })
    }

    fn atom(&mut self) -> Parsed<Atom> {
        let Some((atom, rest)) = read_atom(self.rest) else { return self.expected("an atom") };
        self.take(self.rest.len() - rest.len());
        Ok(atom)
    }

    pub(super) fn term(&mut self) -> Parsed<Term> {
        let Some((term, rest)) = read_term(self.rest) else { return self.expected("a term") };
        self.take(self.rest.len() - rest.len());
        Ok(term)
    }
}
