//! An SSA form for Erlang with explicit tail calls.
