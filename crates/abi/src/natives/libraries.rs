//! Regular expressions, compression and cryptography, each on a library that a program carries
//! only if it reaches one of these natives.

family! {
    Leaf "re": "version"/0, "compile"/1, "compile"/2, "import"/1, "inspect"/2, "run"/2, "run"/3;

    Leaf "zlib": "open_nif"/0, "close_nif"/1, "set_controller_nif"/2, "enqueue_nif"/2,
        "getStash_nif"/1, "setStash_nif"/2, "clearStash_nif"/1,
        "deflateInit_nif"/6, "deflateSetDictionary_nif"/2, "deflateParams_nif"/3,
        "deflateReset_nif"/1, "deflateEnd_nif"/1, "deflate_nif"/4,
        "inflateInit_nif"/3, "inflateSetDictionary_nif"/2, "inflateGetDictionary_nif"/1,
        "inflateReset_nif"/1, "inflateEnd_nif"/1, "inflate_nif"/4;

    Leaf "zstd": "init_compress_nif"/0, "compress_close_nif"/1, "compress_reset_nif"/1,
        "compress_stream_nif"/3, "set_compress_parameter_nif"/3, "get_compress_parameter_nif"/2,
        "set_pledged_src_size_nif"/2, "load_compress_dictionary_nif"/2,
        "ref_compress_dictionary_nif"/2, "create_cdict_nif"/2,
        "init_decompress_nif"/0, "decompress_close_nif"/1, "decompress_reset_nif"/1,
        "decompress_stream_nif"/3, "set_decompress_parameter_nif"/3,
        "get_decompress_parameter_nif"/2, "load_decompress_dictionary_nif"/2,
        "ref_decompress_dictionary_nif"/2, "create_ddict_nif"/1,
        "getDictId_fromCDict_nif"/1, "getDictId_fromDDict_nif"/1, "getDictId_fromDict_nif"/1,
        "getDictId_fromFrame_nif"/1, "get_frame_header_nif"/1;

    Leaf "crypto": "hash_algorithms"/0, "hash_info_nif"/1, "hash_nif"/2, "hash_init_nif"/1,
        "hash_update_nif"/2, "hash_final_nif"/1, "hash_final_xof_nif"/2,
        "mac_algorithms"/0, "mac_nif"/4, "mac_init_nif"/3, "mac_update_nif"/2, "mac_final_nif"/1,
        "cipher_algorithms"/0, "cipher_info_nif"/1, "ng_crypto_init_nif"/4,
        "ng_crypto_update_nif"/2, "ng_crypto_final_nif"/1, "ng_crypto_get_data_nif"/1,
        "ng_crypto_one_time_nif"/5,
        "aead_cipher_nif"/7, "aead_cipher_init_nif"/4, "aead_cipher_nif"/4,
        "hash_equals_nif"/2, "do_exor"/2, "mod_exp_nif"/4,
        "strong_rand_bytes_nif"/1, "strong_rand_range_nif"/1;
    Transfer "crypto": "pbkdf2_hmac_nif"/5;
}
