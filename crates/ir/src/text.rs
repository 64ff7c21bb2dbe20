//! The text of a unit.
//!
//! ```text
//! body0 m:f/1 {
//!   @0 = m:f/1 row 0
//! b0(%0):
//!   if is_cons(%0) then b1 else b2
//! b1:
//!   %1 = head(%0)
//!   %2 = add(%1, 1) @0
//!   return %2
//! b2:
//!   raise function_clause(%0) @0
//! }
//! ```
//!
//! Constants stand where they are used, in Erlang's notation; raw ones are written `int(8)` and
//! `float(0.5)`. A comment runs from `;` to the end of the line.

mod names;
mod parse;
mod print;
mod scan;
#[cfg(test)]
mod tests;

pub use parse::{ParseError, parse};
pub use print::{Annotations, Printer};
