//! Tests of heaps.
