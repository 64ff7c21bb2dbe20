//! The description of a runtime that was built for a target, apart from the compiler.
//!
//! Such a runtime is a folder that is named for the target. It has `runtime.a`, `libcrypto.a`, the
//! files of the target's C library that a link needs, and a manifest:
//!
//! ```text
//! sources 52e0c1a09d3f77b4
//! contents 0b1d6f3a8c2e9410
//! start crt1.o
//! libraries libunwind.a libc.a
//! ```

use std::fmt;

/// What a runtime was built from, and how it is linked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Manifest {
    /// A hash of erlcast's sources. A compiler takes only a runtime that has its own.
    pub sources: String,
    /// A hash of the other files in the folder.
    pub contents: String,
    /// The files that come before a program's objects.
    pub start: Vec<String>,
    /// The files that come after the runtime.
    pub libraries: Vec<String>,
}

impl Manifest {
    /// The name of its file.
    pub const FILE: &str = "manifest";

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Manifest> {
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let list = |name| Some(field(name)?.split_whitespace().map(String::from).collect());
        Some(Manifest {
            sources: field("sources")?.into(),
            contents: field("contents")?.into(),
            start: list("start")?,
            libraries: list("libraries")?,
        })
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "sources {}\ncontents {}", self.sources, self.contents)?;
        writeln!(f, "start {}\nlibraries {}", self.start.join(" "), self.libraries.join(" "))
    }
}
