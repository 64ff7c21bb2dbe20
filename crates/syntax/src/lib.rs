//! Lexer, preprocessor and parser for Erlang.
//!
//! The entry points that produce the tree in [`ast`] have these signatures:
//!
//! ```text
//! decode_source(file: FileId, bytes: &[u8]) -> Result<String, Box<Diagnostic>>
//! lex(text: impl Into<Arc<str>>) -> Lexed                       // Eq; cache it per file
//! struct SourceFile { id: FileId, path: SmolStr, lexed: Arc<Lexed> }
//! enum IncludeKind { Include, IncludeLib, Doc }
//! trait Includes {
//!     fn open(&mut self, from: FileId, kind: IncludeKind, path: &str) -> Option<SourceFile>;
//! }
//! struct Options { defines: Vec<(Atom, Term)>, features: Vec<(Atom, bool)> }       // Default
//! parse_module(&SourceFile, &Options, &mut dyn Includes) -> Parse
//! parse_text(text: &str) -> Parse                               // FileId(0), no headers
//! struct Parse { module: ast::Module, diagnostics: Vec<Diagnostic>, directives: Directives }
//! parse_terms(file: FileId, text: &str) -> Result<Vec<Term>, Box<Diagnostic>>  // file:consult
//! parse_term(file: FileId, text: &str) -> Result<Term, Box<Diagnostic>>        // a -D value
//!
//! beam::read_module(file: FileId, bytes: &[u8]) -> Result<ast::Module, beam::Error>
//! beam::read_interface(bytes: &[u8]) -> Result<beam::Interface, beam::Error>
//! struct beam::Interface { name: Atom, exports: Vec<NameArity>, attributes: Term, compile_info: Term }
//! abstract_format::to_terms(&ast::Module) -> Result<Vec<Term>, abstract_format::Error>
//! abstract_format::from_terms(file: FileId, forms: &[Term]) -> Result<ast::Module, abstract_format::Error>
//! print_module(&ast::Module) -> String,  print_form(&ast::Form) -> String
//! ```

pub mod abstract_format;
pub mod ast;
pub mod beam;
mod diagnostic;

pub use crate::diagnostic::{Diagnostic, Edit, FileId, Fix, Label, Severity, Span};
