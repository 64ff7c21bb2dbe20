//! What generated code and the erlcast runtime agree on.
