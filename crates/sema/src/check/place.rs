//! What a finding points at. That is a part of a form, which gets its position only at the end.

use erlcast_syntax::Span;
use erlcast_syntax::ast::{ExprId, Mark, NameArity, Position, SourceMap, TypeId};

use super::forms::Forms;

/// A place in the form that is being checked, or in one that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    Expr(ExprId),
    Type(TypeId),
    Mark(Mark),
    Part(Part),
    /// The token of this length that stands for a place.
    Token(Box<Spot>, u32),
    /// The name in the definition of a function.
    Function(NameArity),
    /// The name of the record of this rank.
    Record(usize),
    /// A field in its definition.
    Field(usize, Mark),
    /// Only the checks of the whole module know of positions.
    Fixed(Position),
}

impl Spot {
    /// Where it is, for a finding in the form that has `source`.
    pub(super) fn position(&self, source: &SourceMap, forms: &Forms) -> Position {
        match self {
            Spot::Expr(id) => source[*id],
            Spot::Type(id) => source[*id],
            Spot::Mark(mark) => source[*mark],
            Spot::Part(part) => part.position(source),
            Spot::Token(place, length) => token(place.position(source, forms), *length),
            Spot::Function(function) => forms.name_of(forms.functions[function]),
            Spot::Record(rank) => forms.name_of(forms.records[*rank]),
            Spot::Field(rank, mark) => forms.items[forms.records[*rank]].source[*mark],
            Spot::Fixed(position) => *position,
        }
    }
}

fn token(mut position: Position, length: u32) -> Position {
    let Span { file, start, end } = position.span;
    let token = Span { file, start: position.anchor, end: position.anchor + length };
    if !position.is_from_macro() && start <= token.start && token.end <= end {
        position.span = token;
    }
    position
}

/// Something that a finding can point at.
pub(super) trait Place {
    fn spot(self) -> Spot;
}

macro_rules! places {
    ($($place:ty => $spot:expr),*) => {$(
        impl Place for $place {
            fn spot(self) -> Spot {
                $spot(self)
            }
        }
    )*};
}

places!(ExprId => Spot::Expr, TypeId => Spot::Type, Mark => Spot::Mark, Part => Spot::Part);
places!(Position => Spot::Fixed, Spot => std::convert::identity);

/// A part of a form. Its line and column are the form's, as with `erlc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// The n-th element of an attribute's list.
    Entry(usize),
    Name(Mark),
}

impl Part {
    pub(super) fn position(self, source: &SourceMap) -> Position {
        let mut position = source.form;
        position.span = match self {
            Part::Whole => position.span,
            Part::Entry(index) => source.entries.get(index).unwrap_or(&position).span,
            Part::Name(mark) => source[mark].span,
        };
        position
    }
}

/// The token that stands for a place, given its text.
#[derive(Clone, Copy)]
pub(super) struct Token<'a, P>(pub(super) P, pub(super) &'a str);

impl<P: Place> Place for Token<'_, P> {
    fn spot(self) -> Spot {
        let Token(place, text) = self;
        // With quotes or escapes the token is longer, and only ASCII can be cut anywhere.
        if !text.is_ascii() {
            return place.spot();
        }
        Spot::Token(Box::new(place.spot()), text.len() as u32)
    }
}
