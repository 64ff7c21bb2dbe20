//! Tuples, lists, maps, records, and what works on any term.

family! {
    Pure "erlang": "=="/2, "/="/2, "=:="/2, "=/="/2, "<"/2, "=<"/2, ">"/2, ">="/2, "min"/2, "max"/2,
        "and"/2, "or"/2, "xor"/2, "not"/1,
        "hd"/1, "tl"/1, "element"/2, "setelement"/3, "tuple_size"/1, "size"/1,
        "map_size"/1, "map_get"/2, "is_map_key"/2;
    Transfer "erlang": "length"/1, "++"/2, "--"/2;
    // The form of `erlang:length/1` that a guard calls.
    Pure "erlcast": "length"/1;
}
