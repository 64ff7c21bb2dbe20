//! What a parsed module means: its errors and warnings, what its names refer to, and its interface.
//!
//! This crate knows nothing of IR, or of other modules except through [`check::Modules`].
//!
//! ```
//! use erlcast_sema::{Env, Resolution, interface};
//! use erlcast_syntax::{ast::NameArity, parse_text};
//!
//! let parse = parse_text("-module(m). -import(lists, [sum/1]). mean(L) -> sum(L) / length(L).");
//! let interface = interface(&parse.module);
//! let meaning = |name: &str| interface.resolve(&NameArity { name: name.into(), arity: 1 });
//! assert_eq!(meaning("mean"), Resolution::Local);
//! assert_eq!(meaning("sum"), Resolution::Imported("lists".into()));
//! assert_eq!(meaning("length"), Resolution::Bif);
//! ```

#![forbid(unsafe_code)]

mod call_groups;
pub mod check;
mod interface;
mod nifs;
pub mod size;

pub use call_groups::{CallGroup, call_groups};
pub use interface::{
    Dialect, Env, Interface, Marks, RECORDS_FUNCTION, Record, Resolution, interface,
};
pub use nifs::nifs;
