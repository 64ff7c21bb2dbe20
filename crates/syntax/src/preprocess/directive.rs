//! The directives other than conditions.

use erlcast_term::{Atom, Term};

use super::arguments::calls_in;
use super::macros::{Definition, FEATURES};
use super::{Checked, Include, IncludeKind, MacroDefinition, OpenFile, Preprocessor, span_of};
use crate::ast::{Attribute, Position};
use crate::lexer::{TokenKind as K, Value};
use crate::token::{FormReader, Tok, error_at, shift_line};
use crate::{Diagnostic, Severity, consult};

/// How deeply headers may include each other, as in `epp`.
const MAX_INCLUDE_DEPTH: usize = 8;
/// The most headers that one module may read, counting each time.
const MAX_INCLUDES: usize = 10_000;

impl Preprocessor<'_> {
    /// Acts on `form` if it is a directive.
    pub(super) fn directive(
        &mut self,
        file: &mut OpenFile<'_>,
        form: &[Tok],
    ) -> Option<Checked<()>> {
        let [dash, name, rest @ ..] = form else { return None };
        if dash.kind != K::Minus || name.kind != K::Atom {
            return None;
        }
        let kind = |index: usize| rest.get(index).map(|token| token.kind);
        let has_tuple = kind(usize::from(kind(0) == Some(K::LParen))) == Some(K::LBrace);
        Some(match name.text() {
            "define" => self.define(name, rest, form),
            "undef" => self.undefine(name, rest),
            "include" => self.include(file, IncludeKind::Include, name, rest),
            "include_lib" => self.include(file, IncludeKind::IncludeLib, name, rest),
            "error" | "warning" => self.message(name, rest, form),
            "feature" => self.feature(name, rest),
            "file" => self.rename_file(file, name, rest),
            "doc" | "moduledoc" if has_tuple => self.doc_file(file, name, rest),
            _ => return None,
        })
    }

    fn define(&mut self, directive: &Tok, rest: &[Tok], form: &[Tok]) -> Checked<()> {
        let mut cursor = Cursor { directive, rest, usage: "-define(NAME, Replacement)." };
        cursor.expect(K::LParen)?;
        let name = cursor.name()?;
        let parameters = cursor.eat(K::LParen).then(|| cursor.parameters()).transpose()?;
        cursor.expect(K::Comma)?;
        let body = match cursor.rest {
            [body @ .., close, dot] if close.kind == K::RParen && dot.kind == K::Dot => body,
            _ => {
                let last = form.last().unwrap_or(directive);
                let title = "`-define` must end with `).`";
                return Err(error_at("bad_directive", title, &last.at).into());
            }
        };
        let (span, calls) = (span_of(form), calls_in(body)?);
        let definition = Definition {
            parameters: parameters.clone(),
            body: body.to_vec(),
            calls,
            span: Some(span),
        };
        self.macros.define(&name.name(), definition, &name.at)?;
        let definition =
            MacroDefinition { name: name.name(), parameters, name_span: name.at.span, span };
        self.parse.directives.macros.push(definition);
        Ok(())
    }

    fn undefine(&mut self, directive: &Tok, rest: &[Tok]) -> Checked<()> {
        self.in_prefix = false;
        let name = macro_argument(directive, rest)?;
        self.note_use(name);
        self.macros.undefine(name.text());
        Ok(())
    }

    fn include(
        &mut self,
        file: &OpenFile<'_>,
        kind: IncludeKind,
        directive: &Tok,
        rest: &[Tok],
    ) -> Checked<()> {
        let usage = format!("-{}(\"path/name.hrl\").", directive.text());
        let path = &shaped(directive, rest, &[K::LParen, K::String, K::RParen], &usage)?[1];
        if self.runaway_includes {
            return Ok(());
        }
        let too_deep = self.open_files.len() > MAX_INCLUDE_DEPTH;
        if too_deep || self.parse.directives.includes.len() >= MAX_INCLUDES {
            self.runaway_includes = true;
            let title = match too_deep {
                true => format!("headers include each other more than {MAX_INCLUDE_DEPTH} deep"),
                false => format!("this module includes more than {MAX_INCLUDES} headers"),
            };
            let hint = "if a header includes itself, guard its text with `-ifndef` and `-define`";
            return Err(error_at("include_too_deep", title, &path.at).with_hint(hint).into());
        }
        let header = self.includes.open(file.source.id, kind, path.text());
        let found = header.as_ref().map(|header| header.id);
        self.parse.directives.includes.push(Include { span: path.at.span, file: found });
        let Some(header) = header else {
            let hint = match kind {
                IncludeKind::IncludeLib => "the path must begin with an application's name",
                _ => "`-I DIR` adds a folder to search for headers",
            };
            let title = format!("cannot find the header {path}");
            return Err(error_at("missing_include", title, &path.at).with_hint(hint).into());
        };
        self.file(&header);
        let shifted = file.reader.after_form();
        let at = Position { line: shift_line(shifted.line, -file.reader.line_shift), ..shifted };
        self.file_attribute(&file.source.path, at.line, at);
        if file.name != file.source.path {
            self.file_attribute(&file.name, shifted.line, Position { generated: true, ..at });
        }
        Ok(())
    }

    fn message(&mut self, directive: &Tok, rest: &[Tok], form: &[Tok]) -> Checked<()> {
        self.in_prefix = false;
        let usage = format!("-{}(Term).", directive.text());
        Cursor { directive, rest, usage: &usage }.expect(K::LParen)?;
        let mut tokens = rest.to_vec();
        let term = match (self.expand(&mut tokens).error, consult::term_of(&tokens)) {
            (None, Ok(term)) => term,
            _ => return Err(malformed(directive, None, &usage)),
        };
        let title =
            term.to_text().filter(|text| !text.is_empty() && !text.contains(char::is_control));
        let (code, severity) = match directive.text() {
            "error" => ("error_directive", Severity::Error),
            _ => ("warning_directive", Severity::Warning),
        };
        let at = Position { span: span_of(form), ..directive.at };
        let message = error_at(code, title.unwrap_or_else(|| term.to_string()), &at);
        Err(Box::new(Diagnostic { severity, ..message }))
    }

    fn feature(&mut self, directive: &Tok, rest: &[Tok]) -> Checked<()> {
        const USAGE: &str = "-feature(name, enable).";
        let shape = [K::LParen, K::Atom, K::Comma, K::Atom, K::RParen];
        let tokens = shaped(directive, rest, &shape, USAGE)?;
        if !self.in_prefix {
            let title = "`-feature` must come before exports, records and other definitions";
            return Err(error_at("late_feature", title, &directive.at).into());
        }
        match tokens[3].text() {
            switch @ ("enable" | "disable") => {
                self.set_feature(&tokens[1].name(), switch == "enable", &directive.at)
            }
            _ => Err(malformed(directive, Some(&tokens[3]), USAGE)),
        }
    }

    pub(super) fn set_feature(&mut self, name: &Atom, on: bool, at: &Position) -> Checked<()> {
        if !FEATURES.contains(&name.as_str()) {
            let error = error_at("unknown_feature", format!("there is no feature `{name}`"), at);
            return Err(error
                .with_hint(format!("OTP 29 has `{}`", FEATURES.join("` and `")))
                .into());
        }
        let features = &mut self.parse.module.features;
        if !on {
            features.retain(|feature| feature != name);
        } else if !features.contains(name) {
            features.insert(0, name.clone());
        }
        self.macros.set_feature_test("FEATURE_ENABLED", features);
        Ok(())
    }

    fn rename_file(
        &mut self,
        file: &mut OpenFile<'_>,
        directive: &Tok,
        rest: &[Tok],
    ) -> Checked<()> {
        const USAGE: &str = "-file(\"name\", Line).";
        let mut tokens = rest.to_vec();
        self.expand(&mut tokens).error.map_or(Ok(()), Err)?;
        let shape = [K::LParen, K::String, K::Comma, K::Integer, K::RParen];
        let tokens = shaped(directive, &tokens, &shape, USAGE)?;
        let line = tokens[3].number().as_int().and_then(|line| u32::try_from(line).ok());
        let line = line.ok_or_else(|| malformed(directive, Some(&tokens[3]), USAGE))?;
        file.name = tokens[1].name();
        file.reader.line_shift += i64::from(line) - i64::from(directive.at.line);
        self.file_attribute(&file.name, line, Position { generated: true, ..directive.at });
        Ok(())
    }

    fn doc_file(&mut self, file: &OpenFile<'_>, directive: &Tok, rest: &[Tok]) -> Checked<()> {
        let usage = format!("-{} {{file, \"path\"}}.", directive.text());
        let shape = [K::LParen, K::LBrace, K::Atom, K::Comma, K::String, K::RBrace, K::RParen];
        let parenthesis = usize::from(rest[0].kind == K::LParen);
        let tokens = shaped(directive, rest, &shape[1 - parenthesis..6 + parenthesis], &usage)?;
        let (tag, path) = (&tokens[1 + parenthesis], &tokens[3 + parenthesis]);
        if tag.text() != "file" {
            return Err(malformed(directive, Some(tag), &usage));
        }
        let found = self.includes.open(file.source.id, IncludeKind::Doc, path.text());
        let include = Include { span: path.at.span, file: found.as_ref().map(|found| found.id) };
        self.parse.directives.includes.push(include);
        let doc = |text| Attribute::Other { name: directive.name(), value: Term::string(text) };
        let Some(found) = found else {
            self.attribute(doc(""), directive.at);
            let title = format!("cannot find the documentation file {path}");
            let error = error_at(
                "missing_doc_file",
                title,
                &Position { span: path.at.span, ..directive.at },
            );
            return Err(Box::new(Diagnostic { severity: Severity::Warning, ..error }));
        };
        let start = FormReader::new(found.id, &found.lexed).start();
        self.file_attribute(&found.path, 1, start);
        self.attribute(doc(found.lexed.text()), start);
        let dot = rest[rest.len() - 1].at;
        self.file_attribute(&file.source.path, dot.line, dot);
        self.macros.set_text("FILE", K::String, &file.name);
        Ok(())
    }
}

/// The `NAME` in `-directive(NAME).`
pub(super) fn macro_argument<'a>(directive: &'a Tok, rest: &'a [Tok]) -> Checked<&'a Tok> {
    let usage = format!("-{}(NAME).", directive.text());
    let mut cursor = Cursor { directive, rest, usage: &usage };
    cursor.expect(K::LParen)?;
    let name = cursor.name()?;
    cursor.expect(K::RParen)?;
    cursor.expect(K::Dot)?;
    Ok(name)
}

/// The tokens of `rest` with adjacent strings joined, if they are `shape` and a full stop.
fn shaped(directive: &Tok, rest: &[Tok], shape: &[K], usage: &str) -> Checked<Vec<Tok>> {
    let strings = |a: &Tok, b: &Tok| a.kind == K::String && b.kind == K::String;
    let join = |run: &[Tok]| match run {
        [only] => only.clone(),
        _ => Tok {
            kind: K::String,
            value: Value::Text(run.iter().map(Tok::text).collect()),
            at: Position { span: span_of(run), ..run[0].at },
        },
    };
    let tokens: Vec<Tok> = rest.chunk_by(strings).map(join).collect();
    let mut cursor = Cursor { directive, rest: &tokens, usage };
    shape.iter().chain([&K::Dot]).try_for_each(|&kind| cursor.expect(kind).map(drop))?;
    Ok(tokens)
}

pub(super) fn malformed(directive: &Tok, culprit: Option<&Tok>, usage: &str) -> Box<Diagnostic> {
    let title = format!("malformed `-{}`", directive.text());
    let error = error_at("bad_directive", title, &culprit.unwrap_or(directive).at);
    error.with_hint(format!("its form is `{usage}`")).into()
}

struct Cursor<'a, 'u> {
    directive: &'a Tok,
    rest: &'a [Tok],
    usage: &'u str,
}

impl<'a> Cursor<'a, '_> {
    fn take(&mut self, fits: impl Fn(&Tok) -> bool) -> Checked<&'a Tok> {
        match self.rest {
            [first, rest @ ..] if fits(first) => {
                self.rest = rest;
                Ok(first)
            }
            _ => Err(malformed(self.directive, self.rest.first(), self.usage)),
        }
    }

    fn expect(&mut self, kind: K) -> Checked<&'a Tok> {
        self.take(|token| token.kind == kind)
    }

    fn name(&mut self) -> Checked<&'a Tok> {
        self.take(Tok::is_name)
    }

    fn eat(&mut self, kind: K) -> bool {
        self.rest.first().is_some_and(|token| token.kind == kind) && self.expect(kind).is_ok()
    }

    /// Reads a macro's parameters and their closing parenthesis.
    fn parameters(&mut self) -> Checked<Vec<Atom>> {
        self.usage = "-define(NAME(Variable, ...), Replacement).";
        let mut parameters = Vec::new();
        while !self.eat(K::RParen) {
            if !parameters.is_empty() {
                self.expect(K::Comma)?;
            }
            let parameter = self.expect(K::Var)?;
            if parameters.contains(&parameter.name()) {
                let title = format!("this macro already has a parameter `{parameter}`");
                return Err(error_at("duplicate_macro_parameter", title, &parameter.at).into());
            }
            parameters.push(parameter.name());
        }
        Ok(parameters)
    }
}
