//! Frame form to machine code through LLVM.
