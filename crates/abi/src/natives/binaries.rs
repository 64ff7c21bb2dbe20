//! Bitstrings, iolists and Unicode.

family! {
    Pure "erlang": "bit_size"/1, "byte_size"/1, "binary_part"/2, "binary_part"/3;
}
