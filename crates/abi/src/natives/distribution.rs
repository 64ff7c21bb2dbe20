//! Other nodes.

family! {
    Transfer "erlang": "setnode"/2;
    Transfer "erts_internal": "create_dist_channel"/3;
    Leaf "erts_internal": "get_creation"/0, "get_dflags"/0, "new_connection"/1,
        "abort_pending_connection"/2, "dist_spawn_request"/4;
    Leaf "erlang": "monitor_node"/2, "dist_get_stat"/1, "dist_ctrl_get_data"/1,
        "dist_ctrl_get_data_notification"/1, "dist_ctrl_get_opt"/2, "dist_ctrl_set_opt"/3,
        "dist_ctrl_input_handler"/2, "dist_ctrl_put_data"/2;
    // `connections()` is a list of `{Node, visible | hidden, Id}`, and of `{Node, known, undefined}`
    // for those that are pending.
    Leaf "erlcast": "connections"/0;
}
