//! The runtime that erlcast links into every program.
