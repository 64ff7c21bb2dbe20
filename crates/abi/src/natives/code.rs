//! Modules: what the program has, and loading and purging.

family! {
    Leaf "erlang": "function_exported"/3, "is_builtin"/3, "module_loaded"/1, "loaded"/0,
        "check_old_code"/1, "delete_module"/1, "finish_loading"/1, "finish_after_on_load"/2,
        "has_prepared_code_on_load"/1;
    Leaf "erts_internal": "prepare_loading"/2, "purge_module"/2, "beamfile_chunk"/2,
        "beamfile_module_md5"/1;
    Transfer "erts_internal": "check_process_code"/1;
    Tail "erlang": "call_on_load_function"/1;
    // `bytecode_info(Module)` is a list of all that `module_info/1` knows, if the module has
    // bytecode, and otherwise `false`.
    Leaf "erlcast": "bytecode_info"/1;
    // `load_nif(Path, Info, Module, Code)` is what a call of `erlang:load_nif/2` by name becomes.
    // `Code` is the address of the calling bytecode, or for native code `{Eligible, Others}`, which
    // lists the functions that a NIF may replace and the rest. `refuse_nif` stands for it in a
    // program without the NIF API. `has_nif(Cell)` is 1 or 0, and `loaded_nifs(Module)` a list.
    Leaf "erlcast": "load_nif"/4, "refuse_nif"/4, "has_nif"/1, "loaded_nifs"/1;
    Leaf "erlang": "load_nif"/2;
    Leaf "erl_ddll": "try_load"/3, "format_error_int"/1;
    // `manifest()` is the map in which the build describes itself.
    // `carried(Path)` is the contents of a carried file, the names in a carried folder, or `none`.
    Leaf "erlcast": "manifest"/0, "carried"/1;
}
