//! What one file declares and mentions, as written.
//!
//! An index depends on its own file alone, and keeps neither tokens nor a tree. So a whole
//! workspace can have one, and an edit renews a single file's.

mod scan;

use std::fmt;
use std::ops::Range;

use erlcast_db::{Db, File, queries};
use erlcast_term::Atom;
use erlcast_term::text::AtomText;

pub(crate) use self::scan::{Qualifier, qualifier, record_before};
use crate::content::Content;
use crate::structure::Structure;

#[salsa::tracked]
pub(crate) fn index(db: &dyn Db, file: File) -> Index {
    let mut text = queries::text(db, file).clone().unwrap_or_default();
    if Content::of(file.path(db)) == Content::Grammar {
        text = crate::grammars::without_rules(&text).into();
    }
    scan::scan(&Structure::of_text(text), &stem(db, file))
}

/// The name of the module in `file`.
pub(crate) fn stem(db: &dyn Db, file: File) -> Atom {
    file.path(db).file_stem().unwrap_or_default().to_string_lossy().into()
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Index {
    /// Each distinct name among the occurrences.
    pub(crate) names: Vec<Name>,
    /// In the order of the text.
    pub(crate) occurrences: Vec<Occurrence>,
    /// In the order of the text, so a record comes before its fields.
    pub(crate) declarations: Vec<Declaration>,
    /// Sorted.
    exports: Vec<Name>,
    exports_all: bool,
    pub(crate) imports: Vec<Name>,
    pub(crate) behaviours: Vec<Atom>,
    /// The atoms to which a macro may give a meaning that the text does not show. Sorted.
    loose_atoms: Vec<Atom>,
}

impl Index {
    pub(crate) fn name(&self, occurrence: &Occurrence) -> &Name {
        &self.names[occurrence.name as usize]
    }

    /// The occurrence that `offset` is in, or at the end of.
    pub(crate) fn occurrence_at(&self, offset: u32) -> Option<&Occurrence> {
        let after = self.occurrences.partition_point(|it| it.range.start <= offset);
        self.occurrences[..after].last().filter(|it| offset <= it.range.end)
    }

    /// The declaration whose form has `offset`.
    pub(crate) fn declaration_around(&self, offset: u32) -> Option<&Declaration> {
        let after = self.declarations.partition_point(|it| it.range.start <= offset);
        let last = self.declarations[..after].iter().rfind(|it| it.name.kind != Kind::Field);
        last.filter(|it| offset <= it.range.end)
    }

    pub(crate) fn exports(&self, name: &Name) -> bool {
        (self.exports_all && name.kind == Kind::Function)
            || self.exports.binary_search(name).is_ok()
    }

    pub(crate) fn exports_all(&self) -> bool {
        self.exports_all
    }

    pub(crate) fn has_loose_atom(&self, atom: &Atom) -> bool {
        self.loose_atoms.binary_search(atom).is_ok()
    }
}

/// What sort of thing a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// A module.
    Module,
    /// A file that is included.
    Header,
    /// A function.
    Function,
    /// A function that a behaviour asks for.
    Callback,
    /// A type.
    Type,
    /// A record.
    Record,
    /// A record's field.
    Field,
    /// A macro.
    Macro,
    /// A variable.
    Variable,
    /// A reserved word, or the name of an attribute.
    Keyword,
}

/// A name as it is written, which means something only in the scope of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name {
    pub(crate) kind: Kind,
    pub(crate) text: Atom,
    /// `None` where there is none, or where any will do.
    pub(crate) arity: Option<u32>,
    /// The module before the colon. For a header of `-include_lib`, its application.
    pub(crate) module: Option<Atom>,
    /// The record of a field.
    pub(crate) record: Option<Atom>,
}

impl Name {
    pub(crate) fn new(kind: Kind, text: Atom) -> Name {
        Name { kind, text, arity: None, module: None, record: None }
    }

    pub(crate) fn with_arity(self, arity: u32) -> Name {
        Name { arity: Some(arity), ..self }
    }

    pub(crate) fn in_module(self, module: Option<Atom>) -> Name {
        Name { module, ..self }
    }

    /// A field of the record that `self` names.
    pub(crate) fn field(&self, text: Atom) -> Name {
        Name { kind: Kind::Field, text, record: Some(self.text.clone()), ..self.clone() }
    }

    /// Whether it can mean `declared`, in the right scope. Macros of one name count as one, since
    /// `-ifdef` and `-undef` do not tell them apart.
    pub(crate) fn can_mean(&self, declared: &Name) -> bool {
        (self.kind, &self.text, &self.record) == (declared.kind, &declared.text, &declared.record)
            && (self.arity.is_none() || self.arity == declared.arity || self.kind == Kind::Macro)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Macro => write!(f, "?{}", self.text)?,
            Kind::Record => write!(f, "#{}", AtomText(&self.text))?,
            Kind::Header => f.write_str(&self.text)?,
            _ => AtomText(&self.text).fmt(f)?,
        }
        self.arity.map_or(Ok(()), |arity| write!(f, "/{arity}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Occurrence {
    pub(crate) range: Range<u32>,
    /// An index into [`Index::names`].
    pub(crate) name: u32,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// In a declaration, or in the head of any clause.
    Definition,
    /// In a call or a `fun f/1`.
    Call,
    Mention,
    /// In data that looks like a function's name, such as `{Module, f, [Argument]}`.
    Data,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Declaration {
    pub(crate) name: Name,
    pub(crate) name_range: Range<u32>,
    /// The whole form or field.
    pub(crate) range: Range<u32>,
    /// The `-spec` of a function.
    pub(crate) spec: Option<Range<u32>>,
    /// The `-doc` or `-moduledoc` attributes.
    pub(crate) docs: Vec<Range<u32>>,
}
