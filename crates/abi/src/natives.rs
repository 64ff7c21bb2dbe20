//! The table of natives: the functions that the runtime implements.
//!
//! A row here takes the place of OTP's function of that name. The module `erlcast` holds what
//! compiled code and the runtime's own Erlang modules need, and OTP does not have.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The module of the natives that are not OTP's.
pub const INTERNAL: &str = "erlcast";

/// The export, of arity 0, by which a module gives the definitions of its native records.
pub const RECORDS_FUNCTION: &str = "-records-";

/// The module of the funs whose records are the cells through which the native code of `module`
/// calls its NIFs. No module has such a name, since no file has.
pub fn nif_cells(module: &str) -> String {
    format!("{module}/nif")
}

/// A function that the runtime implements.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Native {
    /// Its module.
    pub module: &'static str,
    /// Its name.
    pub name: &'static str,
    /// The number of its arguments.
    pub arity: u8,
    /// How it is called.
    pub class: Class,
}

/// How a native is called, and what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    /// A leaf whose result or failure depends on its arguments alone, and that has no effect.
    Pure,
    /// A C function `term (Process *, term...)` that returns the non-value when it fails. It may
    /// allocate and raise, but never collects, yields or moves the stack.
    Leaf,
    /// Called like an Erlang function, and free to wait, yield, collect or call Erlang. A call in
    /// tail position keeps the caller's frame, which a trace then shows.
    Transfer,
    /// The same, but a call in tail position is a tail call, as `apply` needs.
    Tail,
}

impl Native {
    /// Whether it is an ordinary C call.
    pub const fn is_leaf(&self) -> bool {
        matches!(self.class, Class::Pure | Class::Leaf)
    }

    /// The name that the runtime exports it under. The two conventions have different names, so
    /// that a disagreement about a class cannot link.
    pub fn symbol(&self) -> String {
        let convention = if self.is_leaf() { "leaf" } else { "transfer" };
        format!("{convention}.{}:{}/{}.", self.module, self.name, self.arity)
    }
}

/// The native `module:name/arity`, if there is one.
pub fn find(module: &str, name: &str, arity: u8) -> Option<&'static Native> {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Native>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        all().for_each(|native| by_name.entry(native.name).or_default().push(native));
        by_name
    });
    BY_NAME.get(name)?.iter().copied().find(|it| it.arity == arity && it.module == module)
}

/// Every native.
pub fn all() -> impl Iterator<Item = &'static Native> {
    FAMILIES.iter().copied().flatten()
}

/// Defines a family's `NATIVES` from rows such as `Pure "erlang": "abs"/1, "min"/2;`.
macro_rules! family {
    ($($class:ident $module:literal: $($name:literal / $arity:literal),+ $(,)?;)*) => {
        pub(super) const NATIVES: &[super::Native] = &[$($(super::Native {
            module: $module,
            name: $name,
            arity: $arity,
            class: super::Class::$class,
        },)+)*];
    };
}

mod binaries;
mod code;
mod control;
mod distribution;
mod host;
mod language;
mod libraries;
mod numbers;
mod ports;
mod processes;
mod sockets;
mod structures;
mod tables;
mod tracing;

const FAMILIES: &[&[Native]] = &[
    binaries::NATIVES,
    code::NATIVES,
    control::NATIVES,
    distribution::NATIVES,
    host::NATIVES,
    language::NATIVES,
    libraries::NATIVES,
    numbers::NATIVES,
    ports::NATIVES,
    processes::NATIVES,
    sockets::NATIVES,
    structures::NATIVES,
    tables::NATIVES,
    tracing::NATIVES,
];

#[cfg(test)]
mod tests {
    #[test]
    fn no_native_is_listed_twice() {
        for native in super::all() {
            let found = super::find(native.module, native.name, native.arity).unwrap();
            assert!(std::ptr::eq(found, native), "{native:?}");
        }
    }
}
