//! The compiler's passes as memoised queries, each named for its result.
//!
//! ```text
//! by file       text ─ tokens ─ parse ─ syntax ─ interface ─ outline
//!                                         └─ diagnostics, undefined_calls
//! by module     source, exports
//! by function   function_syntax ─ lowered ─ simplified ─ inline_candidate ─ optimised ─ frames
//!                                    └─ lines
//!               function_form ─ checked_function, which diagnostics gathers
//! ```
//!
//! From `function_syntax` on nothing holds a position, and a function sees its module and its
//! callees only through narrow queries. So an edit reruns the later ones only for the functions
//! that it changed and those that inlined them.

mod autoexport;
mod checks;
mod code_loading;
mod files;
mod framing;
mod functions;
mod impossible;
mod linkage;
mod lints;
mod missing;
mod modules;
mod options;
mod outlines;
mod returns;
mod transform;
mod twins;
mod undefined;

pub use self::checks::{diagnostics, syntax_diagnostics};
pub use self::code_loading::{
    Loading, loading, names_of_otp, object_code, remote_calls, replaceable,
};
pub(crate) use self::files::limit_trees;
pub use self::files::{Kind, Parsed, header, interface, kind, parse, syntax, text, tokens};
pub use self::framing::frames;
pub use self::functions::{
    Consulted, Derived, FunctionId, Lines, function_syntax, inline_candidate, lines,
    missing_natives, optimised, places, simplified,
};
pub use self::impossible::{impossible_code, possible_results};
pub use self::linkage::{
    Edge, edge, has_bytecode, is_optional, is_replaceable, origin, stays_bytecode,
};
pub use self::lints::behaviour;
pub(crate) use self::lints::limit_functions;
pub use self::missing::calls_of_missing_functions;
pub use self::modules::{
    ENTRY, ModuleId, Origin, Source, export, exports, fingerprint, library_modules, module_name,
    overridden, overrides, shipped_modules, source,
};
pub use self::options::owners;
pub use self::outlines::{
    Local, Outline, code_digest, file_fingerprint, outline, private_functions,
};
pub use self::transform::UNTRUSTED;
pub use self::twins::add_twins;
pub use self::undefined::{UNDEFINED_MODULE, undefined_calls, undefined_calls_once};
