//! Fixes and refactorings. Each has a file of its own, and offers itself only where it keeps the
//! module compiling, and the meaning of what worked before.

mod add_include;
mod add_spec;
mod create_function;
mod editing;
mod export;
mod extract_function;
mod extract_variable;
mod implement_callbacks;
mod inline_variable;
mod remove_unused;
mod safe_fixes;
mod tree;
mod unexport;

use std::cell::OnceCell;
use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::{Diagnostic, Edit, Span};

pub use self::safe_fixes::safe_fixes;
use self::tree::Tree;
use crate::Analysis;
use crate::change::with_line_ends_of;
use crate::index::{Declaration, Index, Kind, Name, Role, index};
use crate::structure::{Structure, structure};

/// A change that an editor can offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assist {
    /// The stable name of what it does, such as `extract_function`. A diagnostic's own fix is `fix`.
    pub id: &'static str,
    /// What it does, as a command.
    pub title: String,
    /// Where an editor lists it.
    pub kind: AssistKind,
    /// They do not overlap.
    pub edits: Vec<Edit>,
    /// What it removes, if it is a fix.
    pub diagnostic: Option<Diagnostic>,
}

/// What sort of change an [`Assist`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssistKind {
    /// It removes a diagnostic.
    QuickFix,
    /// It gives a name to some code.
    Extract,
    /// It puts code in the place of a name.
    Inline,
    /// Any other.
    Rewrite,
}

/// Each adds what it has to offer. The result only serves to leave early.
const HANDLERS: [fn(&Context, &mut Offers) -> Option<()>; 10] = [
    create_function::create_function,
    add_include::add_include,
    implement_callbacks::implement_callbacks,
    export::export,
    remove_unused::remove_unused,
    extract_variable::extract_variable,
    extract_function::extract_function,
    inline_variable::inline_variable,
    add_spec::add_spec,
    unexport::unexport,
];

pub(crate) fn assists(analysis: &Analysis, file: File, selection: Span) -> Vec<Assist> {
    let db = &analysis.db;
    let diagnostics = crate::diagnostics::diagnostics(analysis, file);
    let t = structure(db, file);
    let cx = Context {
        analysis,
        db,
        file,
        t,
        index: index(db, file),
        selection: trimmed(t, selection.start..selection.end),
        diagnostics: &diagnostics,
        tree: OnceCell::new(),
    };
    let mut offers = Offers(Vec::new());
    for diagnostic in cx.diagnostics_here() {
        for fix in &diagnostic.fixes {
            offers.fix("fix", &fix.title, diagnostic, fix.edits.clone());
        }
    }
    if analysis.is_own(file) {
        for handler in HANDLERS {
            handler(&cx, &mut offers);
        }
    }
    for edit in offers.0.iter_mut().flat_map(|assist| &mut assist.edits) {
        edit.text = with_line_ends_of(crate::text(db, db.file_by_id(edit.span.file)), &edit.text);
    }
    offers.0
}

/// A selection without the blanks, the comments and the separator at its ends.
fn trimmed(t: &Structure, selection: Range<u32>) -> Range<u32> {
    let mut tokens = t.tokens_in(&selection);
    if tokens.len() > 1 && matches!(t.text(tokens.end - 1), "," | ";" | ".") {
        tokens.end -= 1;
    }
    let extent = t.extent(tokens.clone());
    let cuts_token =
        extent.end > selection.end || t.range(tokens.start.wrapping_sub(1)).end > selection.start;
    if tokens.is_empty() || cuts_token { selection } else { extent }
}

struct Context<'a> {
    analysis: &'a Analysis,
    db: &'a dyn Db,
    file: File,
    t: &'a Structure,
    index: &'a Index,
    selection: Range<u32>,
    /// All of the file's.
    diagnostics: &'a [Diagnostic],
    tree: OnceCell<Option<Tree<'a>>>,
}

impl<'a> Context<'a> {
    fn diagnostics_here(&self) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        let Range { start, end } = self.selection;
        let touches = move |span: Span| span.start <= end && start <= span.end;
        self.diagnostics.iter().filter(move |diagnostic| touches(diagnostic.primary.span))
    }

    /// The first diagnostic at the selection that has one of `codes`.
    fn diagnostic(&self, codes: &[&str]) -> Option<&'a Diagnostic> {
        self.diagnostics_here().find(|diagnostic| codes.contains(&diagnostic.code))
    }

    /// The first name of `kind` that a diagnostic marks, and the token that spells it.
    fn name_in(&self, diagnostic: &Diagnostic, kind: Kind) -> Option<(&'a Name, usize)> {
        let Span { start, end, .. } = diagnostic.primary.span;
        let mut inside =
            self.index.occurrences.iter().filter(|it| (start..end).contains(&it.range.start));
        let found = inside.find(|it| self.index.name(it).kind == kind)?;
        Some((self.index.name(found), self.t.token_from(found.range.start)))
    }

    /// The function in the head of one of whose clauses the cursor is on the name.
    fn function_named_here(&self) -> Option<&'a Declaration> {
        let name = self.index.occurrence_at(self.selection.start)?;
        let function = self.index.declaration_around(self.selection.start)?;
        let is_head = name.role == Role::Definition && self.selection.end <= name.range.end;
        (is_head && function.name.kind == Kind::Function).then_some(function)
    }

    /// The function that has the selection, if it has no syntax error.
    fn tree(&self) -> Option<&Tree<'a>> {
        self.tree.get_or_init(|| Tree::at(self.db, self.file, self.selection.start)).as_ref()
    }

    fn text(&self, range: &Range<u32>) -> &'a str {
        crate::slice(self.t.source(), range)
    }

    fn replace(&self, range: Range<u32>, text: impl Into<String>) -> Edit {
        editing::replace(self.db, self.file, range, text)
    }

    fn insert(&self, offset: u32, text: impl Into<String>) -> Edit {
        self.replace(offset..offset, text)
    }
}

struct Offers(Vec<Assist>);

impl Offers {
    fn add(
        &mut self,
        id: &'static str,
        kind: AssistKind,
        title: impl Into<String>,
        edits: Vec<Edit>,
    ) -> Option<()> {
        self.0.push(Assist { id, title: title.into(), kind, edits, diagnostic: None });
        Some(())
    }

    fn fix(
        &mut self,
        id: &'static str,
        title: impl Into<String>,
        diagnostic: &Diagnostic,
        edits: Vec<Edit>,
    ) -> Option<()> {
        let (kind, diagnostic) = (AssistKind::QuickFix, Some(diagnostic.clone()));
        self.0.push(Assist { id, title: title.into(), kind, edits, diagnostic });
        Some(())
    }
}
