//! Macro expansion.
//!
//! Arguments are substituted unexpanded, and the result is scanned again along with the rest of the
//! form. The tokens still to scan are a stack, so a call is replaced in time linear in its size.
//!
//! A token from a macro's body takes its line and column from the token before it that was written
//! at the call: the macro's name, or the end of an argument. That is where `epp` puts it.

use std::num::NonZeroU32;
use std::ops::Range;
use std::rc::Rc;

use erlcast_term::{Term, with_stack};

use super::arguments::split_arguments;
use super::macros::{Definition, Key, Macros};
use super::{Checked, MacroUse, Preprocessor};
use crate::ast::{Expansion, ExpansionId, Position};
use crate::lexer::{TokenKind as K, Value};
use crate::token::{Tok, error_at};
use crate::{Diagnostic, Span};

/// The most tokens that macros may produce in one form, and in one module.
const MAX_FORM_TOKENS: usize = 4_000_000;
const MAX_MODULE_TOKENS: usize = 100_000_000;
/// The most macros without arguments that may be open at once.
const MAX_DEPTH: usize = 10_000;

#[derive(Default)]
pub(super) struct Expanded {
    pub(super) expansions: Vec<Expansion>,
    /// The first mistake. Each call that failed has become one [`K::Error`].
    pub(super) error: Option<Box<Diagnostic>>,
}

impl Preprocessor<'_> {
    /// Expands all macros in `tokens`.
    pub(super) fn expand(&mut self, tokens: &mut Vec<Tok>) -> Expanded {
        let Some(first) = tokens.iter().position(|token| token.kind == K::Question) else {
            return Expanded::default();
        };
        let pending = tokens.drain(first..).rev().collect();
        let mut expander = Expander {
            limit: (self.macros.work + MAX_FORM_TOKENS).min(MAX_MODULE_TOKENS),
            macros: &mut self.macros,
            uses: &mut self.parse.directives.uses,
            out: tokens,
            result: Expanded::default(),
            function_macros: Vec::new(),
        };
        expander.scan(pending, 0);
        expander.fill_in_function();
        expander.result
    }
}

struct Expander<'a> {
    macros: &'a mut Macros,
    uses: &'a mut Vec<MacroUse>,
    limit: usize,
    out: &'a mut Vec<Tok>,
    result: Expanded,
    /// Where `FUNCTION_NAME` and `FUNCTION_ARITY` stand in the output.
    function_macros: Vec<usize>,
}

impl Expander<'_> {
    /// Moves `pending`, whose first token is its last element, to the output.
    fn scan(&mut self, mut pending: Vec<Tok>, depth: usize) {
        while let Some(token) = pending.pop() {
            if token.kind != K::Question || pending.is_empty() {
                self.out.push(token);
            } else if let Err(error) = self.call(&token, &mut pending, depth) {
                self.fail(error);
                self.out.push(Tok { kind: K::Error, ..token });
            }
        }
    }

    fn fail(&mut self, error: Box<Diagnostic>) {
        self.result.error.get_or_insert(error);
    }

    fn call(&mut self, question: &Tok, pending: &mut Vec<Tok>, depth: usize) -> Checked<()> {
        let Some(name) = pending.pop_if(|token| token.is_name()) else {
            let at = &pending.last().unwrap_or(question).at;
            return Err(error_at("bad_macro_call", "expected a macro's name after `?`", at).into());
        };
        let mut at = Position { span: question.at.span.cover(name.at.span), ..name.at };
        at.anchor = at.span.start;
        match (name.kind, name.text()) {
            (K::Var, "LINE") => {
                let value = Value::Number(Term::Int(at.line.into()));
                self.out.push(Tok { kind: K::Integer, value, at });
                return Ok(());
            }
            (K::Var, "FUNCTION_NAME" | "FUNCTION_ARITY") => {
                self.function_macros.push(self.out.len());
                self.out.push(Tok { at, ..name });
                return Ok(());
            }
            _ => {}
        }
        if self.macros.work > self.limit || depth > MAX_DEPTH {
            let title = format!("macro `?{}` expands to too much code", name.text());
            return Err(error_at("macro_too_large", title, &at).into());
        }
        let ahead = |index: usize| pending.len().checked_sub(index + 1).map(|n| pending[n].kind);
        let arguments = split_arguments(ahead).map_err(|problem| {
            self.macros.work += problem.scanned;
            problem.report(&name, &at)
        })?;
        let length = arguments.as_ref().map_or(0, |all| all.last().map_or(2, |last| last.end + 1));
        self.macros.work += length;
        let found = self.find(&name, arguments.as_ref().map(Vec::len), &at);
        if !name.at.is_from_macro() {
            self.note_use(&name, name.at.span, found.as_deref().ok());
        }
        let definition = found?;
        let call = match definition.parameters {
            Some(_) => pending.drain(pending.len() - length..).rev().collect(),
            None => Vec::new(),
        };
        at.span = call.last().map_or(at.span, |close| at.span.cover(close.at.span));
        self.result.expansions.push(Expansion {
            name: name.name(),
            call: at.span,
            definition: definition.span,
            parent: name.at.expansion,
        });
        at.expansion = NonZeroU32::new(self.result.expansions.len() as u32).map(ExpansionId);
        let mut body = self.substitute(&definition, &call, &arguments.unwrap_or_default(), at);
        body.reverse();
        if definition.parameters.is_some() {
            pending.append(&mut body);
        } else {
            // On its own, so that a macro at its end takes no arguments from what follows.
            let start = self.out.len();
            with_stack(|| self.scan(body, depth + 1));
            if self.out.len() > start {
                pending.extend(self.out.pop_if(|last| last.kind == K::Question));
            }
        }
        Ok(())
    }

    fn note_use(&mut self, name: &Tok, span: Span, definition: Option<&Definition>) {
        let definition = definition.and_then(|definition| definition.span);
        self.uses.push(MacroUse { name: name.name(), span, definition });
    }

    fn find(&mut self, name: &Tok, arity: Option<usize>, at: &Position) -> Checked<Rc<Definition>> {
        let text = name.text();
        let definition = match self.macros.definitions(text) {
            [] => {
                let mut error =
                    error_at("undefined_macro", format!("macro `?{text}` is undefined"), at);
                if matches!(text, "MODULE" | "MODULE_STRING") {
                    error =
                        error.with_hint("it gets its value from `-module`, which must come first");
                } else if self.result.error.is_none()
                    && let Some(similar) = self.macros.similar(text)
                {
                    error = error.with_hint(format!("did you mean `?{similar}`?"));
                    if !name.at.is_from_macro() {
                        error =
                            error.with_fix(format!("Use `?{similar}`"), name.at.span, &**similar);
                    }
                }
                return Err(self.within_macro(error, at));
            }
            [only] if only.parameters.is_none() => only.clone(),
            all => match all.iter().find(|definition| definition.arity() == arity) {
                Some(definition) => definition.clone(),
                None => {
                    let title = format!("macro `?{text}` is not defined {}", with_arguments(arity));
                    let mut error = error_at("macro_arity", title, at);
                    for (span, other) in all.iter().filter_map(|def| Some((def.span?, def.arity())))
                    {
                        error = error
                            .with_secondary(span, format!("defined {}", with_arguments(other)));
                    }
                    return Err(self.within_macro(error, at));
                }
            },
        };
        let key: Key = (name.name(), definition.arity());
        if !definition.calls.is_empty()
            && let Some((culprit, _)) = self.macros.find_cycle(&key)
        {
            let title = format!("macro `?{culprit}` is defined in terms of itself");
            let mut error = error_at("circular_macro", title, at);
            if let Some(span) = self.macros.definitions(&culprit).first().and_then(|def| def.span) {
                error = error.with_secondary(span, "defined here");
            }
            return Err(error.into());
        }
        Ok(definition)
    }

    /// Labels the macro in whose body the mistake is, if any.
    fn within_macro(&self, error: Diagnostic, at: &Position) -> Box<Diagnostic> {
        let outer = at.expansion.map(|id| &self.result.expansions[id.0.get() as usize - 1]);
        Box::new(match outer {
            Some(Expansion { name, definition: Some(span), .. }) => {
                error.with_secondary(*span, format!("in the body of `?{name}`"))
            }
            _ => error,
        })
    }

    fn substitute(
        &mut self,
        definition: &Definition,
        call: &[Tok],
        arguments: &[Range<usize>],
        mut at: Position,
    ) -> Vec<Tok> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let argument = |token: &Tok| {
            let index =
                parameters.iter().position(|p| token.kind == K::Var && p == token.text())?;
            Some(&call[arguments[index].clone()])
        };
        let mut result = Vec::with_capacity(definition.body.len() + call.len());
        let mut body = &definition.body[..];
        while self.macros.work <= self.limit
            && let Some(mut token) = body.split_off_first()
        {
            let mut quote = false;
            match (token.kind, body) {
                (K::Question, [second, var, rest @ ..])
                    if second.kind == K::Question && var.kind == K::Var =>
                {
                    (token, body, quote) = (var, rest, true);
                }
                (K::Error, _) => {
                    let error =
                        error_at("bad_macro_call", "this macro's definition is broken", &at);
                    self.fail(self.within_macro(error, &at));
                }
                (K::Question, [name, ..])
                    if name.is_name() && definition.span.is_some() && argument(name).is_none() =>
                {
                    let called = self.macros.definitions(name.text()).first().cloned();
                    self.note_use(name, name.at.span, called.as_deref());
                }
                _ => {}
            }
            self.macros.work += 1;
            match argument(token) {
                Some(tokens) if quote => {
                    let text = tokens.iter().map(Tok::to_string).collect::<Vec<_>>().join(" ");
                    self.macros.work += text.len() / 8;
                    result.push(Tok { kind: K::String, value: Value::Text(text.into()), at });
                }
                Some(tokens @ [.., last]) => {
                    self.macros.work += tokens.len();
                    result.extend_from_slice(tokens);
                    (at.line, at.column) = (last.at.line, last.at.column);
                }
                _ => result.push(Tok { at, ..token.clone() }),
            }
        }
        if !body.is_empty() {
            self.fail(
                error_at("macro_too_large", "this macro expands to too much code", &at).into(),
            );
        }
        result
    }

    /// Resolves `?FUNCTION_NAME` and `?FUNCTION_ARITY`, now that the head is expanded.
    fn fill_in_function(&mut self) {
        let Some(&first) = self.function_macros.first() else { return };
        let (name, arity) = match &self.out[..] {
            [name, open, rest @ ..] if name.kind == K::Atom && open.kind == K::LParen => {
                (name.name(), head_arity(rest))
            }
            _ => {
                let token = &self.out[first];
                let title = format!("`?{}` can be used only inside a function", token.text());
                return self.fail(error_at("macro_outside_function", title, &token.at).into());
            }
        };
        for &index in &self.function_macros {
            let token = &mut self.out[index];
            (token.kind, token.value) = match token.text() {
                "FUNCTION_NAME" => (K::Atom, Value::Text(name.clone())),
                _ => (K::Integer, Value::Number(Term::Int(arity))),
            };
        }
    }
}

fn with_arguments(arity: Option<usize>) -> String {
    match arity {
        None => "without arguments".into(),
        Some(1) => "with 1 argument".into(),
        Some(count) => format!("with {count} arguments"),
    }
}

/// Counts the patterns in what follows the `(` of a function's head.
fn head_arity(tokens: &[Tok]) -> i64 {
    let (mut depth, mut arity) = (0, 0);
    for token in tokens {
        match token.kind {
            K::LParen | K::LBrace | K::LBracket | K::LBits => depth += 1,
            K::RParen | K::RBrace | K::RBracket | K::RBits if depth == 0 => break,
            K::RParen | K::RBrace | K::RBracket | K::RBits => depth -= 1,
            K::Comma if depth == 0 => arity += 1,
            _ => {}
        }
        arity = arity.max(1);
    }
    arity
}
