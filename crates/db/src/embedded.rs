//! What is built into the compiler.

pub(crate) use erlcast_shipped::FILES as SHIPPED;

/// A hash of the code that turns source text into final IR. It belongs in the key of whatever is
/// derived from the queries and kept in the [`Cache`](crate::Cache).
pub const FRONT_END: &str = env!("ERLCAST_FRONT_END_HASH");

/// The folder that the shipped files appear to lie in.
pub(crate) const SHIPPED_FOLDER: &str = "<erlcast>";
