//! Tuples, lists, maps, records, and what works on any term.

family! {
    Pure "erlang": "=="/2, "/="/2, "=:="/2, "=/="/2, "<"/2, "=<"/2, ">"/2, ">="/2, "min"/2, "max"/2,
        "and"/2, "or"/2, "xor"/2, "not"/1;
    Pure "erlang": "is_atom"/1, "is_binary"/1, "is_bitstring"/1, "is_boolean"/1, "is_float"/1,
        "is_function"/1, "is_integer"/1, "is_list"/1, "is_map"/1, "is_number"/1, "is_pid"/1,
        "is_port"/1, "is_record"/1, "is_reference"/1, "is_tuple"/1;

    Pure "erlang": "element"/2, "setelement"/3, "tuple_size"/1, "size"/1, "make_tuple"/2,
        "make_tuple"/3, "append_element"/2, "insert_element"/3, "delete_element"/2,
        "tuple_to_list"/1, "list_to_tuple"/1;

    Pure "erlang": "hd"/1, "tl"/1, "subtract"/2;
    Transfer "erlang": "length"/1, "++"/2, "--"/2, "append"/2;
    Transfer "lists": "reverse"/2, "member"/2, "keyfind"/3, "keymember"/3, "keysearch"/3;
    // The form of `erlang:length/1` that a guard calls.
    Pure "erlcast": "length"/1;

    Pure "erlang": "map_size"/1, "map_get"/2, "is_map_key"/2;
    Pure "maps": "get"/2, "is_key"/2, "find"/2, "put"/3, "update"/3, "remove"/2, "take"/2,
        "merge"/2, "keys"/1, "values"/1, "from_list"/1, "from_keys"/2;
    Pure "erts_internal": "map_next"/3, "map_to_tuple_keys"/1, "map_hashmap_children"/1,
        "cmp_term"/2;

    Pure "records": "get"/2, "get_module"/1, "get_name"/1, "get_field_names"/1, "is_exported"/1,
        "create"/4, "update"/4;

    Leaf "erlang": "get"/0, "get"/1, "put"/2, "erase"/0, "erase"/1, "get_keys"/0, "get_keys"/1;
    Leaf "persistent_term": "get"/0, "get"/1, "get"/2, "put_new"/2, "info"/0;
    Transfer "persistent_term": "put"/2, "erase"/1;

    Pure "erlang": "phash"/2, "phash2"/1, "phash2"/2, "fun_info"/2, "fun_info_mfa"/1,
        "fun_to_list"/1;
    Leaf "erlang": "term_to_binary"/1, "term_to_binary"/2, "term_to_iovec"/1, "term_to_iovec"/2,
        "external_size"/1, "external_size"/2, "binary_to_term"/1, "binary_to_term"/2;
    Leaf "erts_internal": "term_type"/1;
    Leaf "erts_debug": "flat_size"/1, "same"/2;
}
