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
}
