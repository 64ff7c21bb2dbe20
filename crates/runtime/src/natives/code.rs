//! Natives on calls, funs and modules.

pub(crate) mod control;
mod loading;
pub(crate) mod program;
