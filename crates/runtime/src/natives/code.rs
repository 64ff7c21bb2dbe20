//! Natives on calls, funs and modules.

pub(crate) mod control;
mod loading;
mod nifs;
pub(crate) mod program;
