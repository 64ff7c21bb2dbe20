//! Walking lists.

use super::Term;

/// A list ended in something other than nil.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Improper;

/// The heads of a list's cells. Afterwards, [`Items::end`] says whether the list was proper.
#[derive(Clone)]
pub(crate) struct Items<'a> {
    /// What has not been visited yet.
    pub(crate) rest: Term<'a>,
}

impl Items<'_> {
    #[inline]
    pub(crate) fn end(&self) -> Result<(), Improper> {
        if self.rest.is_nil() { Ok(()) } else { Err(Improper) }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Term<'a>;

    #[inline]
    fn next(&mut self) -> Option<Term<'a>> {
        let (head, tail) = self.rest.as_cons()?;
        self.rest = tail;
        Some(head)
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn items(self) -> Items<'a> {
        Items { rest: self }
    }

    /// The elements of a proper list.
    pub(crate) fn to_vec(self) -> Result<Vec<Term<'a>>, Improper> {
        let mut items = self.items();
        let elements = items.by_ref().collect();
        items.end().map(|()| elements)
    }

    /// The length of a proper list.
    #[inline]
    pub(crate) fn length(self) -> Result<usize, Improper> {
        let mut items = self.items();
        let length = items.by_ref().count();
        items.end().map(|()| length)
    }

    /// The text of a flat list of characters.
    pub(crate) fn as_string(self) -> Option<String> {
        let mut items = self.items();
        let text = items.by_ref().map(|item| char::from_u32(item.as_int()?)).collect();
        items.end().ok().and(text)
    }
}
