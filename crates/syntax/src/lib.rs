//! Erlang's front end: source text or a `.beam` file to a syntax tree.
//!
//! Text goes through [`decode_source`], [`lex`] and [`parse_module`], and the forms that come out
//! are those of OTP 29's `epp`, lines and columns included. Broken text is ordinary input: it gives
//! the best tree that can be had, and a [`Diagnostic`] for each form with a mistake.
//!
//! This crate knows nothing of the file system, which it reaches through [`Includes`], or of how
//! the tree is compiled.
//!
//! ```
//! use erlcast_syntax::{parse_text, print_form};
//!
//! let parse = parse_text("-define(TWICE(X), 2 * X).  double(N) -> ?TWICE(N).  broken( -> ok.");
//! assert_eq!(print_form(&parse.module.items[1].form), "double(N) ->\n    2 * N.\n");
//! assert_eq!(parse.diagnostics[0].title, "expected a pattern, found `->`");
//! ```

#![forbid(unsafe_code)]

pub mod abstract_format;
pub mod ast;
pub mod beam;
pub mod builtins;
mod constant;
mod consult;
mod diagnostic;
mod encoding;
mod lexer;
mod parser;
mod preprocess;
mod printer;
mod token;

pub use crate::consult::{parse_term, parse_terms};
pub use crate::diagnostic::{Diagnostic, Edit, FileId, Fix, Label, Severity, Span};
pub use crate::encoding::decode_source;
pub use crate::lexer::{Lexed, MAX_FILE_SIZE, Token, TokenKind, lex};
pub use crate::preprocess::{
    Directives, Include, IncludeKind, Includes, MacroDefinition, MacroUse, Options, Parse,
    SourceFile, parse_module, parse_text,
};
pub use crate::printer::{print_expr, print_form, print_module};
