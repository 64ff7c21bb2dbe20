//! Tracing, and system monitors.

family! {
    Leaf "erts_internal": "trace_session_create"/3, "trace_session_destroy"/1, "system_monitor"/1,
        "system_monitor"/3;
    Transfer "erts_internal": "trace"/3, "trace"/4, "trace_pattern"/3, "trace_pattern"/4,
        "trace_info"/3;
    Transfer "erlang": "trace_info"/2;
    Leaf "erlang": "trace_delivered"/1, "seq_trace"/2, "seq_trace_info"/1, "seq_trace_print"/1,
        "seq_trace_print"/2;
}
