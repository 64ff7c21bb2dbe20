//! Files, the environment and the operating system's signals.

family! {
    Leaf "file": "native_name_encoding"/0;
    Leaf "prim_file": "internal_name2native"/1, "internal_native2name"/1, "is_translatable"/1,
        "file_desc_to_ref_nif"/1, "get_handle_nif"/1, "seek_nif"/3, "altname_nif"/1,
        "get_device_cwd_nif"/1;
    Transfer "prim_file": "open_nif"/2, "close_nif"/1, "read_nif"/2, "pread_nif"/3, "write_nif"/2,
        "pwrite_nif"/3, "ipread_s32bu_p32bu_nif"/3, "sync_nif"/2, "truncate_nif"/1,
        "allocate_nif"/3, "advise_nif"/4, "read_handle_info_nif"/1,
        "read_file_nif"/1, "read_info_nif"/2, "read_link_nif"/1, "list_dir_nif"/1,
        "make_dir_nif"/1, "del_dir_nif"/1, "del_file_nif"/1, "rename_nif"/2,
        "make_hard_link_nif"/2, "make_soft_link_nif"/2, "set_permissions_nif"/2,
        "set_owner_nif"/3, "set_time_nif"/4, "get_cwd_nif"/0, "set_cwd_nif"/1;
    Leaf "prim_buffer": "new"/0, "size"/1, "read"/2, "read_iovec"/2, "write"/2, "skip"/2,
        "find_byte_index"/2, "try_lock"/1, "unlock"/1;
    // `memory_file(Data)` opens a file without a name, and answers as `open_nif/2` does.
    Leaf "erlcast": "memory_file"/1;

    Leaf "os": "env"/0, "getenv"/1, "putenv"/2, "unsetenv"/1, "getpid"/0;
    // `program_name()` is the string that the program was started by.
    Leaf "erlcast": "program_name"/0;
    // `unpacked(Command)` unpacks each carried `priv` that the binary mentions, and has their places
    // on the disk instead. A failure gives its reason.
    Leaf "erlcast": "unpacked"/1;

    // `set_signal(Name, Action)` is the native part of `os:set_signal/2`, and tells whether it
    // knows both.
    Leaf "erlcast": "set_signal"/2;

    // `root_certificates()` has the DER of each certificate that Windows trusts. Other systems keep
    // theirs in files.
    Leaf "erlcast": "root_certificates"/0;
}
