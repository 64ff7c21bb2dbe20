//! Bitstrings, iolists, Unicode, checksums and packets.

family! {
    Pure "erlang": "bit_size"/1, "byte_size"/1, "binary_part"/2, "binary_part"/3, "split_binary"/2,
        "binary_to_list"/1, "binary_to_list"/3, "bitstring_to_list"/1,
        "list_to_binary"/1, "list_to_bitstring"/1,
        "iolist_to_binary"/1, "iolist_size"/1, "iolist_to_iovec"/1;
    Pure "erlang": "crc32"/1, "crc32"/2, "crc32_combine"/3,
        "adler32"/1, "adler32"/2, "adler32_combine"/3,
        "md5"/1, "md5_init"/0, "md5_update"/2, "md5_final"/1, "decode_packet"/3;

    Pure "binary": "at"/2, "first"/1, "last"/1, "part"/2, "part"/3, "list_to_bin"/1,
        "encode_unsigned"/1, "encode_unsigned"/2, "decode_unsigned"/1, "decode_unsigned"/2,
        "longest_common_prefix"/1, "longest_common_suffix"/1,
        "match"/2, "match"/3, "matches"/2, "matches"/3, "split"/2, "split"/3;
    // With these, it matters where the bytes lie or which reference is made.
    Leaf "binary": "copy"/1, "copy"/2, "referenced_byte_size"/1, "compile_pattern"/1;

    Pure "unicode": "bin_is_7bit"/1;
    // What the functions of `unicode` give for `latin1` or else UTF-8, or the atom `badarg`.
    Pure "erlcast": "characters_to_binary"/2, "characters_to_list"/2;
}
