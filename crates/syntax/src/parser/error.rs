//! The parser's messages.

use super::Parser;
use crate::ast::Position;
use crate::lexer::TokenKind as K;
use crate::token::{Tok, error_at};
use crate::{Diagnostic, Span};

impl Parser<'_> {
    /// Keeps `error` if it is the form's first. Parsing goes on.
    pub(super) fn report(&mut self, error: Diagnostic) {
        self.error.get_or_insert_with(|| Box::new(error));
    }

    pub(super) fn complain(&mut self, code: &'static str, title: impl Into<String>, at: Position) {
        self.report(Diagnostic::error(code, title, at.span).at(&at, &self.out.source));
    }

    /// Stops at the current token, where `what` should be.
    pub(super) fn expected(&mut self, what: &str) {
        self.stop(what, |_, error| error);
    }

    #[cold]
    fn stop(&mut self, what: &str, explain: impl FnOnce(&Self, Diagnostic) -> Diagnostic) {
        if self.error.is_none() {
            let found = self.token();
            let title = format!("expected {what}, found {}", describe(found));
            let error = Diagnostic::error("syntax_error", title, found.at.span);
            let error = self.common_slips(error.at(&found.at, &self.out.source));
            self.error = Some(Box::new(explain(self, error)));
        }
        self.stopped = true;
    }

    pub(super) fn close_list(&mut self, close: K, opening: &Tok) {
        if !self.eat(close) {
            let what = format!("`,` or `{}`", close.text().unwrap_or_default());
            self.close(close, &what, Some(opening));
        }
    }

    /// Takes the token that ends a sequence. `what` lists all that could come here.
    pub(super) fn close(&mut self, close: K, what: &str, opening: Option<&Tok>) {
        if self.eat(close) {
            return;
        }
        self.stop(what, |this, mut error| {
            if let Some(opening) = opening {
                error = error
                    .with_secondary(opening.at.span, format!("this `{opening}` is still open"));
            }
            let (found, Some(last)) = (this.token(), this.tokens[..this.next].last()) else {
                return error;
            };
            let missing = match found.kind {
                _ if error.hint.is_some() || last.at.is_from_macro() => return error,
                K::Eof => close.text().unwrap_or_default(),
                K::Dot if close == K::End => " end",
                K::Dot => close.text().unwrap_or_default(),
                K::Atom if close == K::Dot && found.at.column == 1 => ".",
                K::Atom | K::Var | K::Integer | K::String | K::LBrace | K::LBracket | K::Case
                    if what.starts_with("`,`") =>
                {
                    ","
                }
                _ => return error,
            };
            let gap = Span { start: last.at.span.end, ..last.at.span };
            let word = missing.trim_start();
            error.with_hint(format!("`{word}` may be missing after {}", describe(last))).with_fix(
                format!("Insert `{word}`"),
                gap,
                missing,
            )
        });
    }

    /// Adds a hint if the current token is a well-known slip.
    fn common_slips(&self, error: Diagnostic) -> Diagnostic {
        let found = self.token();
        let last = self.tokens[..self.next].last().unwrap_or(self.eof);
        let fix = |error: Diagnostic, hint: &str, title: String, span: Span, text: &str| {
            let editable = !found.at.is_from_macro() && !last.at.is_from_macro();
            let error = error.with_hint(hint);
            if editable { error.with_fix(title, span, text) } else { error }
        };
        let quote = |error, word: &Tok| {
            let hint = format!("`{word}` is a reserved word; the atom is written `'{word}'`");
            fix(error, &hint, format!("Quote `{word}`"), word.at.span, &format!("'{word}'"))
        };
        let ends_item =
            |kind| matches!(kind, K::Comma | K::RParen | K::RBrace | K::RBracket | K::Dot);
        match (last.kind, found.kind) {
            (_, K::LeftFatArrow) => {
                fix(error, "\"less than or equal\" is `=<`", "Use `=<`".into(), found.at.span, "=<")
            }
            (K::Bang, K::Eq) => {
                let span = last.at.span.cover(found.at.span);
                fix(error, "\"not equal\" is `/=` or `=/=`", "Use `/=`".into(), span, "/=")
            }
            (_, K::AmpAmp) => error.with_hint("logical \"and\" is `andalso`"),
            (_, K::BarBar) => error.with_hint("logical \"or\" is `orelse`"),
            (K::Comma | K::Semicolon, kind)
                if ends_item(kind) || (kind == K::End && last.at.line != found.at.line) =>
            {
                let hint = format!("`{last}` separates things, so none follows the last one");
                fix(error, &hint, format!("Remove `{last}`"), last.at.span, "")
            }
            (K::Semicolon, K::End | K::After) => {
                error.with_hint("the last clause has no `;` after it")
            }
            (K::Maybe | K::If | K::Case | K::Try | K::Begin | K::Receive | K::Fun, kind)
                if ends_item(kind) =>
            {
                quote(error, last)
            }
            (K::Comma | K::LParen | K::LBrace | K::LBracket, kind)
                if kind.is_reserved_word() && ends_item(self.nth(1).kind) =>
            {
                quote(error, found)
            }
            (_, K::Period) => error.with_hint("a `.` ends a form only if a blank follows it"),
            _ => error,
        }
    }

    pub(super) fn head_mismatch(&mut self, first: (&Tok, usize), other: (&Tok, usize)) {
        let show = |(head, arity): (&Tok, usize)| match head.kind {
            K::LParen => format!("fun/{arity}"),
            _ => format!("{head}/{arity}"),
        };
        let title =
            format!("a clause of `{}` stands among those of `{}`", show(other), show(first));
        let error = error_at("head_mismatch", title, &other.0.at)
            .with_secondary(first.0.at.span, "the first clause is here");
        self.report(match first.0.kind {
            K::Atom => {
                error.with_hint("if this begins another function, end the one before with `.`")
            }
            _ => error,
        });
    }
}

fn describe(token: &Tok) -> String {
    match token.kind {
        K::Eof => "the end of the file".into(),
        K::String => "a string".into(),
        K::SigilPrefix => "a sigil".into(),
        _ => format!("`{token}`"),
    }
}
