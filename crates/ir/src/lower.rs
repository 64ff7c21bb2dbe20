//! Lowering: from the syntax tree of one function to a [`Unit`](crate::Unit).
//!
//! The entry points have these signatures:
//!
//! ```text
//! lower_function(env: &dyn Env, function: &ast::Function) -> Lowered
//! struct Lowered { unit: Unit, locations: Vec<Place> }          // Eq; row i of the line table
//! Place::position(self, source: &ast::SourceMap) -> &ast::Position   // of the function's own form
//!
//! generated_unit(&Interface, &Provenance, function: &NameArity) -> Option<Unit>
//! struct Provenance { compile: Vec<Term>, md5: [u8; 16] }       // Default; for module_info
//!
//! native_unit(name: &Mfa) -> Option<Unit>     // takes the place of OTP's function of that name
//! native_units() -> impl Iterator<Item = Mfa> // every name that native_unit knows
//! ```
