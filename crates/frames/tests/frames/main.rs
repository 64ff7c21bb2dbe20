//! Tests of frame lowering, on a toy IR.

mod checker;
mod generate;
mod machine;
mod properties;
mod scale;
mod snapshots;
mod toy;
