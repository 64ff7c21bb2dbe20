//! The compiler's passes as memoised queries, each named for its result.
//!
//! ```text
//! by file       text ─ tokens ─ parse ─ syntax ─ interface ─ outline
//!                                         └─ diagnostics
//! by module     source, exports
//! by function   function_syntax ─ lowered ─ simplified ─ inline_candidate ─ optimised ─ object
//!                                    └─ lines
//! ```
//!
//! From `function_syntax` on nothing holds a position, and a function sees its module and its
//! callees only through narrow queries. So an edit reruns the later ones only for the functions
//! that it changed and those that inlined them.

mod checks;
mod files;
mod functions;
mod lints;
mod modules;
mod options;
mod outlines;
mod transform;

pub use self::checks::diagnostics;
pub(crate) use self::files::limit_trees;
pub use self::files::{Kind, Parsed, header, interface, kind, parse, syntax, text, tokens};
pub use self::functions::{
    Derived, FunctionId, Lines, function_syntax, lines, optimised, places, simplified,
};
pub use self::modules::{ModuleId, Origin, Source, exports, module_name, source};
#[cfg(feature = "codegen")]
pub(crate) use self::{
    checks::syntax_diagnostics,
    functions::missing_natives,
    modules::{ENTRY, export, fingerprint, overridden},
    options::owners,
    outlines::{Local, file_fingerprint, outline},
};
