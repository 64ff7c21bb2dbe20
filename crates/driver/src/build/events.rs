//! What a build tells of itself.

use std::time::Duration;

use erlcast_syntax::Diagnostic;

/// What a build tells while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// There is something to say about a source.
    Diagnostic(&'a Diagnostic),
    /// A phase begins.
    Phase(Phase),
    /// The current phase has found more work, of this weight.
    Planned(u64),
    /// Work of this weight is done.
    Done(u64),
}

/// A step of a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Checking the inputs.
    Check,
    /// Lowering what they reach.
    Reach,
    /// Optimising it.
    Optimise,
    /// Generating machine code.
    Generate,
    /// Linking.
    Link,
}

impl Phase {
    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Phase::Check => "check",
            Phase::Reach => "lower",
            Phase::Optimise => "optimise",
            Phase::Generate => "generate",
            Phase::Link => "link",
        }
    }
}

/// What one phase of a build did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The phase.
    pub phase: Phase,
    /// How long it took.
    pub time: Duration,
    /// How many files, functions, objects or pieces of an executable it was about.
    pub total: usize,
    /// How many of those it had to make or to write.
    pub fresh: usize,
}
