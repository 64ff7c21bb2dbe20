//! How to colour each token.

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{Span, TokenKind as K};

use crate::index::{Kind, Role, index};
use crate::resolve::{is_header, resolve};
use crate::structure::structure;

/// A token and its looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Highlight {
    /// The token, which may have several lines.
    pub span: Span,
    /// What it is.
    pub style: Style,
    /// Whether it is declared here.
    pub is_definition: bool,
    /// Whether a condition leaves its form out.
    pub is_inactive: bool,
}

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A name, or a reserved word.
    Name(Kind),
    /// An atom that names nothing.
    Atom,
    /// A number or a character.
    Number,
    /// A string or a sigil.
    String,
    /// A comment.
    Comment,
}

pub(crate) fn highlights(db: &dyn Db, file: File) -> Vec<Highlight> {
    let (t, index) = (structure(db, file), index(db, file));
    // Which conditions hold in a header depends on who includes it.
    let parse = (!is_header(db, file)).then(|| &queries::parse(db, file).parse);
    let inactive = parse.iter().flat_map(|it| &it.directives.inactive);
    let inactive: Vec<_> = inactive.filter(|it| it.file == file.id(db)).collect();
    let highlight = |range, style, is_definition| {
        let span = crate::span(db, file, range);
        let form = inactive.get(inactive.partition_point(|it| it.end <= span.start));
        let is_inactive = form.is_some_and(|it| it.start <= span.start);
        Highlight { span, style, is_definition, is_inactive }
    };

    let mut found: Vec<_> =
        t.comments.iter().map(|it| highlight(it, Style::Comment, false)).collect();
    for form in &t.forms {
        let attribute = t.attribute(form).map(|_| form.tokens.start + 1);
        for at in form.tokens.clone() {
            let range = &t.tokens[at].range;
            let occurrence = index.occurrence_at(range.start).filter(|it| it.range == *range);
            let occurrence = occurrence.filter(|it| {
                it.role != Role::Data || !resolve(db, file, index.name(it)).is_empty()
            });
            let style = match t.kind(at) {
                K::String | K::SigilPrefix => Style::String,
                _ if let Some(occurrence) = occurrence => Style::Name(index.name(occurrence).kind),
                kind if kind.is_reserved_word() || attribute == Some(at) => {
                    Style::Name(Kind::Keyword)
                }
                K::Var => Style::Name(Kind::Variable),
                K::Atom => Style::Atom,
                K::Integer | K::Float | K::Char => Style::Number,
                _ => continue,
            };
            found.push(highlight(
                range,
                style,
                occurrence.is_some_and(|it| it.role == Role::Definition),
            ));
        }
    }
    found.sort_by_key(|it| it.span);
    found
}
