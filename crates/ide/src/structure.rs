//! The tokens of a file as they are written, grouped into forms and brackets.
//!
//! The syntax tree is made after preprocessing and stops at a form's first mistake. An editor also
//! needs the bodies of macros, the forms that a condition leaves out, headers on their own, and the
//! text after a half-typed call. All of those have this much structure.

use std::ops::Range;
use std::sync::Arc;

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{FileId, Lexed, TokenKind as K};
use erlcast_term::Atom;

/// How many open brackets a closing one may skip to find its own.
const MAX_UNCLOSED: usize = 8;

#[salsa::tracked(no_eq, lru = 16)]
pub(crate) fn structure(db: &dyn Db, file: File) -> Structure {
    Structure::new(queries::tokens(db, file).clone())
}

/// Tokens are named by their index, and any index is valid: beyond the ends there is [`K::Eof`].
pub(crate) struct Structure {
    lexed: Arc<Lexed>,
    /// All but comments and whitespace.
    pub(crate) tokens: Vec<Token>,
    pub(crate) forms: Vec<Form>,
    pub(crate) comments: Vec<Range<u32>>,
}

pub(crate) struct Token {
    pub(crate) kind: K,
    pub(crate) range: Range<u32>,
    /// The innermost bracket or block around it.
    pub(crate) parent: Option<usize>,
    /// What closes the bracket or block that it opens.
    pub(crate) close: Option<usize>,
    /// The number of commas of which it is the parent.
    commas: u32,
    pub(crate) is_in_type: bool,
}

pub(crate) struct Form {
    pub(crate) tokens: Range<usize>,
    /// For a function, the name of each clause.
    pub(crate) heads: Vec<usize>,
}

impl Structure {
    pub(crate) fn of_text(text: impl Into<Arc<str>>) -> Structure {
        Structure::new(Arc::new(erlcast_syntax::lex(text)))
    }

    fn new(lexed: Arc<Lexed>) -> Structure {
        let (mut tokens, mut comments) = (Vec::new(), Vec::new());
        for token in lexed.tokens() {
            let range = token.offset..token.offset + token.text.len() as u32;
            match token.kind {
                K::Whitespace | K::SigilSuffix => {}
                K::Comment => comments.push(range),
                kind => tokens.push(Token {
                    kind,
                    range,
                    parent: None,
                    close: None,
                    commas: 0,
                    is_in_type: false,
                }),
            }
        }
        let mut structure = Structure { lexed, tokens, forms: Vec::new(), comments };
        let mut next = 0;
        while next < structure.tokens.len() {
            let form = structure.group(next);
            next = form.tokens.end;
            structure.forms.push(form);
        }
        structure
    }

    /// Matches the brackets of the form that begins at `first`. Without a full stop, it ends before
    /// the next attribute or function that begins a line.
    fn group(&mut self, first: usize) -> Form {
        let attribute = self.attribute_at(first);
        let is_spec = matches!(attribute, Some("spec" | "callback"));
        let is_type = is_spec || matches!(attribute, Some("type" | "opaque" | "nominal"));
        let is_define = attribute == Some("define");
        let mut heads = Vec::from_iter(self.is_call(first).then_some(first));
        let mut open: Vec<usize> = Vec::new();
        // The depth of the `::` whose type goes on.
        let mut annotation = None;
        for at in first..self.tokens.len() {
            let is_in_if = open.last().is_some_and(|&it| self.kind(it) == K::If);
            let is_next_clause = self.kind_before(at, 1) == K::Semicolon
                && self.is_call(at)
                && heads.first().is_some_and(|&head| self.text(head) == self.text(at));
            if is_next_clause && (open.is_empty() || self.begins_line(at)) {
                open.clear();
                heads.push(at);
            } else if at > first
                && self.begins_line(at)
                && (self.attribute_at(at).is_some()
                    || (!is_define && !is_in_if && self.is_head(at)))
            {
                return Form { tokens: first..at, heads };
            }

            let kind = self.kind(at);
            let closed = self.close(at, &mut open);
            annotation = match (kind, annotation) {
                (K::ColonColon, None) => Some(open.len()),
                (K::Comma, Some(depth)) if open.len() <= depth => None,
                _ => annotation,
            };
            self.tokens[at].parent = open.last().copied();
            self.tokens[at].is_in_type = is_type || annotation.is_some();
            match (kind, open.last()) {
                (K::Dot, _) => return Form { tokens: first..at + 1, heads },
                (K::Comma, Some(&parent)) => self.tokens[parent].commas += 1,
                (K::If, _) if at == first + 1 && self.kind(first) == K::Minus => {}
                (K::Fun, _) => {}
                _ if closer(kind).is_some() => open.push(at),
                // Only what follows its parameters tells a fun with an `end` from a type.
                (K::RParen, _) if !is_type && matches!(self.kind(at + 1), K::Arrow | K::When) => {
                    open.extend(closed.and_then(|parenthesis| self.fun_before(parenthesis)));
                }
                _ => {}
            }
        }
        Form { tokens: first..self.tokens.len(), heads }
    }

    /// Takes from `open` the bracket that the token `at` closes, if any.
    fn close(&mut self, at: usize, open: &mut Vec<usize>) -> Option<usize> {
        let kind = self.kind(at);
        if !matches!(kind, K::RParen | K::RBrace | K::RBracket | K::RBits | K::End) {
            return None;
        }
        let mut depths = (0..open.len()).rev().take(MAX_UNCLOSED);
        let depth = depths.find(|&depth| closer(self.kind(open[depth])) == Some(kind))?;
        let opener = open[depth];
        open.truncate(depth);
        self.tokens[opener].close = Some(at);
        Some(opener)
    }

    fn fun_before(&self, parenthesis: usize) -> Option<usize> {
        match (self.kind_before(parenthesis, 2), self.kind_before(parenthesis, 1)) {
            (_, K::Fun) => Some(parenthesis - 1),
            (K::Fun, K::Var) => Some(parenthesis - 2),
            _ => None,
        }
    }

    /// Whether `name(...)` stands here, and then `->` or `when`.
    fn is_head(&self, name: usize) -> bool {
        if !self.is_call(name) {
            return false;
        }
        let mut depth = 0;
        for at in name + 1..self.tokens.len() {
            match self.kind(at) {
                K::LParen => depth += 1,
                K::RParen if depth == 1 => return matches!(self.kind(at + 1), K::Arrow | K::When),
                K::RParen => depth -= 1,
                K::Dot => break,
                K::Atom if self.begins_line(at) => break,
                _ => {}
            }
        }
        false
    }

    fn is_call(&self, name: usize) -> bool {
        self.kind(name) == K::Atom && self.kind(name + 1) == K::LParen
    }

    fn attribute_at(&self, dash: usize) -> Option<&str> {
        let is_named = matches!(self.kind(dash + 1), K::Atom | K::If | K::Else);
        (self.kind(dash) == K::Minus && is_named).then(|| self.text(dash + 1))
    }

    pub(crate) fn begins_line(&self, at: usize) -> bool {
        matches!(self.source().as_bytes()[..self.range(at).start as usize], [] | [.., b'\n'])
    }

    /// The name of the attribute or directive that `form` is.
    pub(crate) fn attribute(&self, form: &Form) -> Option<&str> {
        self.attribute_at(form.tokens.start)
    }

    /// The first token of an attribute's arguments.
    pub(crate) fn first_argument(&self, form: &Form) -> usize {
        let after_name = form.tokens.start + 2;
        after_name + usize::from(self.kind(after_name) == K::LParen)
    }

    pub(crate) fn source(&self) -> &str {
        self.lexed.text()
    }

    pub(crate) fn kind(&self, at: usize) -> K {
        self.tokens.get(at).map_or(K::Eof, |token| token.kind)
    }

    pub(crate) fn kind_before(&self, at: usize, distance: usize) -> K {
        self.kind(at.wrapping_sub(distance))
    }

    pub(crate) fn parent(&self, at: usize) -> Option<usize> {
        self.tokens.get(at)?.parent
    }

    pub(crate) fn range(&self, at: usize) -> Range<u32> {
        self.tokens.get(at).map_or(0..0, |token| token.range.clone())
    }

    /// The bytes of several tokens and of what is between them.
    pub(crate) fn extent(&self, tokens: Range<usize>) -> Range<u32> {
        match self.tokens.get(tokens).unwrap_or_default() {
            [] => 0..0,
            all => all[0].range.start..all[all.len() - 1].range.end,
        }
    }

    pub(crate) fn text(&self, at: usize) -> &str {
        crate::slice(self.source(), &self.range(at))
    }

    /// The name that an atom or a variable spells, without quotes.
    pub(crate) fn name(&self, at: usize) -> Atom {
        unquoted(self.text(at))
    }

    /// The number of items in the bracket `open`.
    pub(crate) fn item_count(&self, open: usize) -> u32 {
        let is_empty = self.parent(open + 1) != Some(open);
        if is_empty { 0 } else { self.tokens[open].commas + 1 }
    }

    /// The tokens of each item in the bracket `open`.
    pub(crate) fn items(&self, open: usize) -> Vec<Range<usize>> {
        let (mut items, mut start, mut at) = (Vec::new(), open + 1, open + 1);
        while self.parent(at).is_some_and(|parent| parent >= open) && self.kind(at) != K::Dot {
            if self.kind(at) == K::Comma && self.parent(at) == Some(open) {
                items.push(start..at);
                start = at + 1;
            }
            at = self.tokens[at].close.unwrap_or(at) + 1;
        }
        items.extend((start < at).then_some(start..at));
        items
    }

    /// The name or string that `offset` is in, or at the end of.
    pub(crate) fn word_at(&self, offset: u32) -> Option<usize> {
        let first = self.tokens.partition_point(|token| token.range.end < offset);
        [first + 1, first].into_iter().find(|&at| {
            matches!(self.kind(at), K::Atom | K::Var | K::String) && self.range(at).start <= offset
        })
    }

    /// The last token that begins before `offset`.
    pub(crate) fn token_before(&self, offset: u32) -> Option<usize> {
        self.tokens.partition_point(|token| token.range.start < offset).checked_sub(1)
    }

    /// The bracket or block that is open just after the token `at`.
    pub(crate) fn open_after(&self, at: usize) -> Option<usize> {
        let opens = self.kind(at) != K::Fun && closer(self.kind(at)).is_some();
        if opens { Some(at) } else { self.parent(at) }
    }

    /// The form of the token `at`, which must exist.
    pub(crate) fn form_of(&self, at: usize) -> &Form {
        &self.forms[self.forms.partition_point(|form| form.tokens.end <= at)]
    }

    /// The tokens of the function clause that has the token `at`, or else those of its form.
    pub(crate) fn clause_of(&self, at: usize) -> Range<usize> {
        let form = self.form_of(at);
        let next = form.heads.partition_point(|&head| head <= at);
        let start = next.checked_sub(1).map_or(form.tokens.start, |own| form.heads[own]);
        start..form.heads.get(next).copied().unwrap_or(form.tokens.end)
    }

    /// The first token that begins at `offset` or later.
    pub(crate) fn token_from(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.range.start < offset)
    }

    /// The tokens that begin in `range`.
    pub(crate) fn tokens_in(&self, range: &Range<u32>) -> Range<usize> {
        self.token_from(range.start)..self.token_from(range.end)
    }

    /// The brackets and blocks around the token `at`, innermost first.
    pub(crate) fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(at), |&open| self.parent(open))
    }

    /// Whether the token `at` is in the arguments of a macro, which may repeat, drop or quote it.
    pub(crate) fn is_in_macro_call(&self, at: usize) -> bool {
        let is_call =
            |open| self.kind(open) == K::LParen && self.kind_before(open, 2) == K::Question;
        self.ancestors(at).any(is_call)
    }

    /// The forms that no condition applies to.
    pub(crate) fn unconditional_forms(&self) -> impl Iterator<Item = &Form> {
        let mut depth = 0_usize;
        self.forms.iter().filter(move |form| {
            let outer = depth;
            match self.attribute(form) {
                Some("if" | "ifdef" | "ifndef") => depth += 1,
                Some("endif") => depth = depth.saturating_sub(1),
                _ => {}
            }
            outer == 0 && depth == 0
        })
    }

    /// Whether the token is a variable, and not the name of a macro or of a native record.
    pub(crate) fn is_variable(&self, at: usize) -> bool {
        let is_name = match (self.kind_before(at, 2), self.kind_before(at, 1)) {
            (K::Question, K::Question) => false,
            (_, K::Question | K::Hash) => true,
            _ => false,
        };
        self.kind(at) == K::Var && !is_name && self.text(at) != "_"
    }

    /// Whether `?MODULE` begins at the token `at`.
    pub(crate) fn is_own_module(&self, at: usize) -> bool {
        self.kind(at) == K::Question && self.text(at.wrapping_add(1)) == "MODULE"
    }
}

fn closer(opener: K) -> Option<K> {
    Some(match opener {
        K::LParen => K::RParen,
        K::LBrace => K::RBrace,
        K::LBracket => K::RBracket,
        K::LBits => K::RBits,
        K::Begin | K::Case | K::Fun | K::If | K::Maybe | K::Receive | K::Try => K::End,
        _ => return None,
    })
}

/// The name that the text of an atom or a variable spells.
pub(crate) fn unquoted(text: &str) -> Atom {
    let term = text.starts_with('\'').then(|| erlcast_syntax::parse_term(FileId(0), text).ok());
    term.flatten().and_then(|term| term.as_atom().cloned()).unwrap_or_else(|| text.into())
}
