//! Natives on calls, funs and modules.

pub(crate) mod control;
pub(crate) mod program;
