//! What processes share and change: ETS, `atomics` and `counters`.

family! {
    Leaf "ets": "new"/2, "delete"/1, "all"/0, "whereis"/1, "rename"/2, "setopts"/2, "give_away"/3,
        "safe_fixtable"/2, "info"/1, "info"/2;
    Leaf "ets": "insert"/2, "insert_new"/2, "lookup"/2, "member"/2, "lookup_element"/3,
        "lookup_element"/4, "delete"/2, "delete_object"/2, "take"/2, "internal_delete_all"/2,
        "update_counter"/3, "update_counter"/4, "update_element"/3, "update_element"/4;
    Leaf "ets": "first"/1, "last"/1, "next"/2, "prev"/2, "first_lookup"/1, "last_lookup"/1,
        "next_lookup"/2, "prev_lookup"/2, "slot"/2;
    Transfer "ets": "select"/1, "select"/2, "select"/3, "select_reverse"/1, "select_reverse"/2,
        "select_reverse"/3, "match"/1, "match"/2, "match"/3, "match_object"/1, "match_object"/2,
        "match_object"/3, "select_count"/2, "internal_select_delete"/2, "select_replace"/2;
    Leaf "ets": "match_spec_compile"/1, "is_compiled_ms"/1, "match_spec_run_r"/3;
    Leaf "erlang": "match_spec_test"/3;

    Leaf "atomics": "get"/2, "put"/3, "exchange"/3, "add"/3, "add_get"/3, "compare_exchange"/4,
        "info"/1;
    Leaf "erts_internal": "atomics_new"/2, "counters_new"/1, "counters_get"/2, "counters_add"/3,
        "counters_put"/3, "counters_info"/1;
}
