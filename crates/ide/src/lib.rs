//! What an editor asks about Erlang code, and a language server that answers it.
//!
//! A [`Workspace`] holds the files, in the same database as the compiler, so its diagnostics are
//! the compiler's. An [`Analysis`] answers in plain data: spans and text. With the feature `server`,
//! which is on by default, `serve` speaks the
//! Language Server Protocol over both. This crate knows nothing of LLVM: what needs code generation
//! comes from a [`Backend`].
//!
//! ```
//! use std::path::Path;
//!
//! use erlcast_ide::{Config, Workspace};
//!
//! let text = "-module(shapes). -export([area/1]). area(Side) -> square(Side). square(N) -> N * N.";
//! let path = Path::new("/project/shapes.erl");
//! let mut workspace = Workspace::new(Config::default(), Vec::new());
//! workspace.set_text(path, text);
//!
//! let analysis = workspace.analysis();
//! let call = text.find("square").unwrap() as u32;
//! let found = analysis.definition(analysis.file(path), call)?;
//! assert_eq!(found[0].start as usize, text.rfind("square").unwrap());
//! # Ok::<(), erlcast_ide::Cancelled>(())
//! ```

#![forbid(unsafe_code)]

mod analysis;
mod assists;
mod calls;
mod change;
mod code;
mod completion;
mod content;
mod diagnostics;
mod expanded;
mod expansion;
mod folding;
mod grammars;
mod highlight;
mod hover;
mod implementations;
mod index;
mod lines;
mod navigation;
mod remarks;
mod rename;
mod resolve;
mod runnables;
mod selection;
#[cfg(feature = "server")]
mod server;
mod signature;
mod structure;
mod symbols;
#[cfg(test)]
mod tests;
mod type_definition;
mod variables;
mod workspace;

use std::ops::Range;

pub use erlcast_db::Trust;
use erlcast_db::{Db, File, queries};
use erlcast_syntax::Span;
#[cfg(feature = "server")]
pub use lsp_server::Connection;
pub use salsa::Cancelled;

pub use crate::analysis::Analysis;
pub use crate::assists::{Assist, AssistKind, safe_fixes};
pub use crate::calls::Calls;
pub use crate::change::{Change, apply_edits};
pub use crate::code::{Backend, Hint, View};
pub use crate::completion::{Completion, Completions};
pub use crate::folding::{Fold, FoldKind};
pub use crate::highlight::{Highlight, Style};
pub use crate::hover::Hover;
pub use crate::index::Kind;
pub use crate::navigation::Reference;
pub use crate::runnables::Test;
#[cfg(feature = "server")]
pub use crate::server::{serve, serve_stdio};
pub use crate::signature::{Signature, SignatureHelp};
pub use crate::symbols::Item;
pub use crate::workspace::{Config, Workspace};

/// The text of `file`, which is empty if it cannot be read.
fn text(db: &dyn Db, file: File) -> &str {
    queries::text(db, file).as_deref().unwrap_or_default()
}

fn text_at(db: &dyn Db, span: Span) -> &str {
    slice(text(db, db.file_by_id(span.file)), &(span.start..span.end))
}

fn slice<'a>(text: &'a str, range: &Range<u32>) -> &'a str {
    text.get(range.start as usize..range.end as usize).unwrap_or_default()
}

fn span(db: &dyn Db, file: File, range: &Range<u32>) -> Span {
    Span { file: file.id(db), start: range.start, end: range.end }
}

/// Whether a cursor at `offset` is in `span` or at its end.
fn touches(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}
