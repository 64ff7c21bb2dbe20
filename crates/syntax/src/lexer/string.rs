//! Strings, sigils, quoted atoms and characters.

use erlcast_term::Term;

use super::{Lexer, Mistake, Scanned, TokenKind, Value, illegal_character, is_whitespace};

const TRIPLE: &str = "\"\"\"";

impl Lexer<'_> {
    pub(super) fn string(&mut self) -> Scanned<()> {
        let text = if self.text[self.at..].starts_with(TRIPLE) {
            self.triple_quoted(false)?
        } else {
            self.quoted('"', true, "string")?
        };
        self.push_value(TokenKind::String, Value::Text(text.into()));
        self.no_adjacent_string()
    }

    pub(super) fn sigil(&mut self) -> Scanned<()> {
        self.at += 1;
        let name = self.name();
        let close = match self.peek() {
            Some('(') => ')',
            Some('[') => ']',
            Some('{') => '}',
            Some('<') => '>',
            Some(c @ ('/' | '|' | '#' | '`' | '\'' | '"')) => c,
            _ => {
                let title = "a sigil needs a string right after its name";
                return Err(Mistake::new("bad_sigil", title, self.at));
            }
        };
        self.push_value(TokenKind::SigilPrefix, Value::Text(name.into()));
        let text = if self.text[self.at..].starts_with(TRIPLE) {
            self.triple_quoted(matches!(name, "b" | "s"))?
        } else {
            self.quoted(close, matches!(name, "" | "b" | "s"), "string")?
        };
        self.push_value(TokenKind::String, Value::Text(text.into()));
        let suffix = self.name();
        self.push(TokenKind::SigilSuffix);
        if suffix.is_empty() { self.no_adjacent_string() } else { Ok(()) }
    }

    fn no_adjacent_string(&self) -> Scanned<()> {
        if self.peek() != Some('"') {
            return Ok(());
        }
        Err(Mistake::new("adjacent_strings", "two strings need a space between them", self.at)
            .with_hint("a quote inside a string is written \\\""))
    }

    pub(super) fn quoted_atom(&mut self) -> Scanned<()> {
        let name = self.quoted('\'', true, "atom")?;
        self.check_length(&name)?;
        self.push_value(TokenKind::Atom, Value::Text(name.into()));
        Ok(())
    }

    pub(super) fn character(&mut self) -> Scanned<()> {
        self.at += 1;
        if self.peek().is_none() {
            return Err(Mistake::new("unterminated", "the file ends after `$`", self.start));
        }
        let c = self.content(true)?;
        self.push_value(TokenKind::Char, Value::Number(Term::Int(u32::from(c).into())));
        Ok(())
    }

    /// Reads from an opening delimiter through `close`, even past a mistake.
    fn quoted(&mut self, close: char, escapes: bool, what: &str) -> Scanned<String> {
        self.at += 1;
        let (mut text, mut mistake) = (String::new(), None);
        while !self.eat(close) {
            if self.peek().is_none() {
                return Err(self.unterminated(what, &close.to_string(), 1));
            }
            match self.content(escapes) {
                Ok(c) => text.push(c),
                Err(found) => _ = mistake.get_or_insert(found),
            }
        }
        mistake.map_or(Ok(text), Err)
    }

    fn triple_quoted(&mut self, escapes: bool) -> Scanned<String> {
        while self.eat('"') {}
        let text = self.text;
        let quotes = &text[self.start..self.at];
        let mut lines = Vec::new();
        let mut end = self.line_end(self.at);
        let indent = loop {
            if end == text.len() {
                return Err(self.unterminated("string", quotes, quotes.len()));
            }
            let start = end + 1;
            end = self.line_end(start);
            let content = text[start..end].trim_start_matches(is_whitespace);
            if content.starts_with(quotes) {
                break start..end - content.len();
            }
            lines.push(start..end + 1);
        };
        // The last line's end belongs to the closing quotes.
        if let Some(last) = lines.last_mut() {
            last.end -= if text[last.clone()].ends_with("\r\n") { 2 } else { 1 };
        }
        let result = self.triple_quoted_lines(&lines, &text[indent.clone()], escapes);
        self.at = indent.end + quotes.len();
        result
    }

    fn triple_quoted_lines(
        &mut self,
        lines: &[std::ops::Range<usize>],
        indent: &str,
        escapes: bool,
    ) -> Scanned<String> {
        let opening = &self.text[self.at..self.line_end(self.at)];
        if let Some(offset) = opening.find(|c| !is_whitespace(c)) {
            let title = "the text of a triple-quoted string must begin on the next line";
            return Err(Mistake::new("bad_triple_quotes", title, self.at + offset));
        }
        let mut text = String::new();
        for range in lines {
            let line = &self.text[range.clone()];
            self.at = range.start;
            if line.starts_with(indent) {
                self.at += indent.len();
            } else if !matches!(line, "" | "\n" | "\r\n") {
                let same = line.chars().zip(indent.chars()).take_while(|(a, b)| a == b);
                let offset = range.start + same.map(|(c, _)| c.len_utf8()).sum::<usize>();
                let title = "this line is not indented like the closing quotes of its string";
                return Err(Mistake::new("bad_triple_quotes", title, offset));
            }
            if !escapes {
                text.push_str(&self.text[self.at..range.end]);
                continue;
            }
            // A backslash before the last line's end escapes nothing that is kept.
            while self.at < range.end && &self.text[self.at..range.end] != "\\" {
                text.push(self.content(true)?);
            }
        }
        Ok(text)
    }

    /// Ends the first unterminated token with its line, so that the code below is still seen.
    /// Doing so every time would make the search for closing quotes quadratic.
    fn unterminated(&mut self, what: &str, close: &str, opening: usize) -> Box<Mistake> {
        let again = std::mem::replace(&mut self.seen_unterminated, true);
        self.at = if again { self.text.len() } else { self.line_end(self.start) };
        let title = format!("this {what} has no closing `{close}`");
        Mistake::new("unterminated", title, self.start + opening)
    }

    /// Reads one character or escape sequence.
    fn content(&mut self, escapes: bool) -> Scanned<char> {
        let start = self.at;
        let c = match self.next() {
            Some('\\') if escapes => self.escape(),
            c => c,
        };
        match c {
            Some(c @ ('\u{fffe}' | '\u{ffff}')) => Err(illegal_character(c, start)),
            Some(c) => Ok(c),
            None => {
                let title = format!("`{}` is no escape sequence", &self.text[start..self.at]);
                Err(Mistake::new("bad_escape", title, start))
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        if self.peek()?.is_digit(8) {
            return self.code(8, 1, 3);
        }
        Some(match self.next()? {
            'x' if self.eat('{') => {
                let c = self.code(16, 1, usize::MAX);
                return c.filter(|_| self.eat('}'));
            }
            'x' => return self.code(16, 2, 2),
            '^' => {
                let c = self.peek().filter(|c| matches!(c, '?'..='_' | 'a'..='z'))?;
                self.at += 1;
                if c == '?' { '\x7f' } else { char::from(c as u8 & 0x1f) }
            }
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'b' => '\x08',
            'f' => '\x0c',
            'e' => '\x1b',
            's' => ' ',
            'd' => '\x7f',
            c => c,
        })
    }

    /// Reads the code of a character, of `least` to `most` digits.
    fn code(&mut self, base: u32, least: usize, most: usize) -> Option<char> {
        let rest = &self.text[self.at..];
        let count = rest.chars().take(most).take_while(|c| c.is_digit(base)).count();
        self.at += count;
        char::from_u32(u32::from_str_radix(&rest[..count], base).ok().filter(|_| count >= least)?)
    }
}
