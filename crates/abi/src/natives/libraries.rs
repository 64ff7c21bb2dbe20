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
        "hash_equals_nif"/2, "do_exor"/2, "privkey_to_pubkey_nif"/2,
        "strong_rand_bytes_nif"/1, "strong_rand_range_nif"/1, "rand_uniform_nif"/2,
        "rand_seed_nif"/1,
        "info_nif"/0, "info_lib"/0, "info_fips"/0, "enable_fips_mode_nif"/1,
        "pubkey_algorithms"/0, "kem_algorithms_nif"/0, "curve_algorithms"/0,
        "rsa_opts_algorithms"/0,
        "engine_by_id_nif"/1, "engine_init_nif"/1, "engine_free_nif"/1,
        "engine_load_dynamic_nif"/0, "engine_ctrl_cmd_strings_nif"/3, "engine_register_nif"/2,
        "engine_unregister_nif"/2, "engine_add_nif"/1, "engine_remove_nif"/1,
        "engine_get_first_nif"/0, "engine_get_next_nif"/1, "engine_get_id_nif"/1,
        "engine_get_name_nif"/1, "engine_get_all_methods_nif"/0, "ensure_engine_loaded_nif"/2;
    Transfer "crypto": "pbkdf2_hmac_nif"/5, "mod_exp_nif"/4,
        "pkey_sign_nif"/5, "pkey_sign_heavy_nif"/5, "pkey_verify_nif"/6, "pkey_crypt_nif"/6,
        "rsa_generate_key_nif"/2, "ec_generate_key_nif"/2, "evp_generate_key_nif"/2,
        "dh_generate_key_nif"/4,
        "dh_compute_key_nif"/3, "ecdh_compute_key_nif"/3, "evp_compute_key_nif"/3,
        "encapsulate_key_nif"/2, "decapsulate_key_nif"/3,
        "srp_value_B_nif"/5, "srp_host_secret_nif"/5, "srp_user_secret_nif"/7;
}
