//! Where the nodes of a form were written.

use std::num::NonZeroU32;
use std::ops::Index;

use erlcast_term::{Atom, Term};
use smol_str::SmolStr;

use super::{ExprId, TypeId};
use crate::Span;

/// The positions of one form and of its parts. Index it with an [`ExprId`], a [`TypeId`] or a
/// [`Mark`] of that form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceMap {
    /// The file that stack traces name for this form: that of the last `-file` attribute.
    pub file_name: SmolStr,
    /// The whole form. Its anchor is the name of the function or attribute.
    pub form: Position,
    /// For an [`Attribute`](super::Attribute) in source text, the elements of its last argument if
    /// that is a list, and otherwise that argument alone. Empty for a form from a `.beam` file.
    pub entries: Vec<Position>,
    pub(crate) exprs: Vec<Position>,
    pub(crate) types: Vec<Position>,
    pub(crate) marks: Vec<Position>,
    /// The cell of each list item but the first, sorted by item, if it is not where the item is.
    pub(crate) cells: Vec<(ExprId, Position)>,
    pub(crate) expansions: Vec<Expansion>,
    /// Annotations from the abstract format that hold more than a [`Position`] does.
    pub(crate) annotations: Vec<Term>,
}

impl SourceMap {
    /// The macro calls that produced the text at `position`, innermost first.
    pub fn expansions(&self, position: &Position) -> impl Iterator<Item = &Expansion> {
        let get = |id: Option<ExpansionId>| self.expansions.get(id?.0.get() as usize - 1);
        std::iter::successors(get(position.expansion), move |expansion| get(expansion.parent))
    }

    /// Where the cell of a list's item is, for any item but the first.
    pub(crate) fn cell(&self, item: ExprId) -> &Position {
        let found = self.cells.binary_search_by_key(&item, |cell| cell.0);
        found.map_or(&self[item], |index| &self.cells[index].1)
    }
}

impl Index<ExprId> for SourceMap {
    type Output = Position;

    fn index(&self, id: ExprId) -> &Position {
        &self.exprs[id.into_raw().into_u32() as usize]
    }
}

impl Index<TypeId> for SourceMap {
    type Output = Position;

    fn index(&self, id: TypeId) -> &Position {
        &self.types[id.into_raw().into_u32() as usize]
    }
}

impl Index<Mark> for SourceMap {
    type Output = Position;

    fn index(&self, mark: Mark) -> &Position {
        &self.marks[mark.0 as usize]
    }
}

/// The key to the position of something that is no node, such as a clause or a field.
///
/// Marks are numbered within their form, so they do not change when the form moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mark(pub(crate) u32);

/// Where a node is.
///
/// Text from a macro's body lies at the call in the form's own file; a macro's arguments lie where
/// they are written. The spans of a form from a `.beam` file are empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// All of the node's text.
    pub span: Span,
    /// The byte offset of the token that stands for the node, such as the `+` of `A + B`.
    pub anchor: u32,
    /// The line as `erl_parse` gives it, from 1. Stack traces show it, and `-file` shifts it.
    pub line: u32,
    /// The column as `erl_parse` gives it, in characters from 1, or 0 if there is none.
    pub column: u32,
    /// Whether a tool wrote this code and asked for no warnings about it.
    pub generated: bool,
    pub(crate) expansion: Option<ExpansionId>,
    /// One more than an index into [`SourceMap::annotations`].
    pub(crate) annotation: Option<NonZeroU32>,
}

impl Position {
    /// Whether the anchor comes from the body of a macro.
    pub fn is_from_macro(&self) -> bool {
        self.expansion.is_some()
    }
}

/// One more than an index into [`SourceMap::expansions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExpansionId(pub(crate) NonZeroU32);

/// One call of a macro.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expansion {
    /// The macro's name.
    pub name: Atom,
    /// The call, or the outermost call that led to it.
    pub call: Span,
    /// The `-define`, unless the macro is predefined.
    pub definition: Option<Span>,
    pub(crate) parent: Option<ExpansionId>,
}
