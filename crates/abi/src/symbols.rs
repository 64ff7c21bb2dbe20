//! The names of symbols. A name from the source appears only escaped, so it is data to a linker.

use std::fmt::{self, Write};

/// The runtime's `int (int argc, char **argv, Program *)`, which `main` calls.
pub const MAIN: &str = "erlcast_main";
/// The program record.
pub const PROGRAM: &str = "erlcast_program";
/// The C function by which the scheduler enters code.
pub const ENTER: &str = "erlcast.enter";
/// The digest of each module that has native code, in the order of their names.
pub const DIGESTS: &str = "erlcast.digests";
/// The value of [`Field::AppendedEnd`](crate::program::Field::AppendedEnd).
pub const APPENDED_END: &str = "erlcast.appended_end";

/// The runtime's loader of bytecode. A program that does not name it has no interpreter.
pub const LOADER: &str = "erlcast_loader";

/// The code of a function, as a profiler shows it: `lists:map/2`.
pub fn function(module: &str, name: &str, arity: u8) -> String {
    format!("{}:{}/{arity}", Escaped(module), Escaped(name))
}

/// The line table of a function and its funs.
pub fn lines(module: &str, name: &str, arity: u8) -> String {
    format!("lines.{}.", function(module, name, arity))
}

/// The term `fun Module:Name/Arity`.
pub fn external_fun(module: &str, name: &str, arity: u8) -> String {
    format!("fun.{}.", function(module, name, arity))
}

/// The record of an atom.
pub fn atom(name: &str) -> String {
    format!("atom.{}", Escaped(name))
}

/// Writes each byte that an assembler or a linker might give a meaning to as `$` and hex digits. A
/// full stop can stay, since only a function's name has a colon and ends in its arity.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bytes().enumerate().try_for_each(|(at, byte)| match byte {
            // An assembler keeps a name to itself that starts with `.L`.
            b'.' if at == 0 => f.write_str("$2e"),
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'/' | b'.' => {
                f.write_char(byte.into())
            }
            _ => write!(f, "${byte:02x}"),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_cannot_collide_or_carry_a_symbol_version() {
        assert_eq!(super::function("a:b", "c@d", 1), "a$3ab:c$40d/1");
        assert_eq!(super::function("m", "-f/1-fun-0-", 2), "m:-f/1-fun-0-/2");
        assert_eq!(super::function("Elixir.Enum", "map", 2), "Elixir.Enum:map/2");
        assert_eq!(super::atom("é$"), "atom.$c3$a9$24");
    }
}
