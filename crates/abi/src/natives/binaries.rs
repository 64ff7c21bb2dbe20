//! Bitstrings, iolists and Unicode.

family! {
    Pure "erlang": "bit_size"/1, "byte_size"/1, "binary_part"/2, "binary_part"/3, "split_binary"/2,
        "binary_to_list"/1, "binary_to_list"/3, "bitstring_to_list"/1,
        "list_to_binary"/1, "list_to_bitstring"/1,
        "iolist_to_binary"/1, "iolist_size"/1, "iolist_to_iovec"/1;
    Pure "binary": "part"/2, "part"/3, "list_to_bin"/1;

    Pure "unicode": "bin_is_7bit"/1;
    // What the functions of `unicode` give for `latin1` or else UTF-8, or the atom `badarg`.
    Pure "erlcast": "characters_to_binary"/2, "characters_to_list"/2;
}
