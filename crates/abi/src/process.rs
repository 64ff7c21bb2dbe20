//! The fields at the start of a process, which generated code reads and writes.

/// The number of `x` registers: 255 arguments and a fun.
pub const X_REGISTERS: usize = 256;
/// The reductions in one time slice.
pub const SLICE: i32 = 4000;

/// A word of the process. Its number is its offset in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The address of the `x` registers of the thread that runs the process.
    X,
    /// What a transfer passes besides `x`: a resume index, or the operand of a stub.
    Resume,
    /// The reductions left, signed.
    Reductions,
    /// The pid.
    Pid,
    /// The address of the innermost frame.
    Frame,
    /// The lowest address that a frame may have.
    StackLimit,
    /// The class of the pending exception.
    Class,
    /// The reason of the pending exception.
    Reason,
    /// The trace of the pending exception, as an opaque term.
    Trace,
    /// The address of the first free word of the heap.
    HeapTop,
    /// The address after the last free word of the heap.
    HeapLimit,
    /// The address of the old generation.
    OldStart,
    /// The size of the old generation in bytes.
    OldBytes,
}
