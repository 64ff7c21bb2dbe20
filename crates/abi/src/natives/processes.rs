//! Processes, signals and time.

family! {
    Leaf "erlang": "self"/0, "node"/0, "node"/1, "make_ref"/0, "!"/2, "send"/2, "send"/3,
        "whereis"/1, "registered"/0;
    Transfer "erlang": "register"/2, "unregister"/1;

    Leaf "erlang": "spawn"/1, "spawn"/3, "spawn_link"/1, "spawn_link"/3, "spawn_monitor"/1,
        "spawn_opt"/4, "spawn_request_abandon"/1;
    Leaf "erts_internal": "spawn_request"/4;

    Leaf "erlang": "link"/1, "link"/2, "unlink"/1, "monitor"/2, "monitor"/3, "demonitor"/1,
        "demonitor"/2, "alias"/0, "alias"/1, "unalias"/1;
    Transfer "erlang": "exit"/2, "exit"/3, "exit_signal"/2, "exit_signal"/3;

    Leaf "erlang": "process_flag"/2, "group_leader"/0, "bump_reductions"/1;
    Transfer "erlang": "process_flag"/3, "group_leader"/2, "yield"/0, "hibernate"/0, "hibernate"/3;

    Leaf "erlang": "system_flag"/2, "statistics"/1;
    Transfer "erlang": "halt"/0, "halt"/1, "halt"/2, "memory"/0, "system_info"/1;

    Leaf "erlang": "processes"/0, "ports"/0;
    Leaf "erts_internal": "processes_next"/1, "request_system_task"/3;
    Transfer "erlang": "is_process_alive"/1, "process_info"/1, "process_info"/2, "resume_process"/1;
    Transfer "erts_internal": "garbage_collect"/1, "suspend_process"/2;
    Leaf "erlang": "pid_to_list"/1, "port_to_list"/1, "ref_to_list"/1,
        "list_to_pid"/1, "list_to_port"/1, "list_to_ref"/1;

    // `port_info(Port, Items)` is `process_info/2` for a port.
    Transfer "erlcast": "port_info"/2;

    Leaf "erlang": "send_after"/3, "send_after"/4, "start_timer"/3, "start_timer"/4,
        "cancel_timer"/1, "cancel_timer"/2, "read_timer"/1, "read_timer"/2;
    Leaf "erlang": "monotonic_time"/0, "monotonic_time"/1, "system_time"/0, "system_time"/1,
        "time_offset"/0, "time_offset"/1, "timestamp"/0, "now"/0,
        "unique_integer"/0, "unique_integer"/1,
        "universaltime"/0, "localtime"/0, "date"/0, "time"/0,
        "universaltime_to_localtime"/1, "localtime_to_universaltime"/2;
    Pure "erlang": "universaltime_to_posixtime"/1, "posixtime_to_universaltime"/1;
    Leaf "os": "system_time"/0, "system_time"/1, "timestamp"/0, "perf_counter"/0;
    Pure "erts_internal": "time_unit"/0, "perf_counter_unit"/0;

    // The standard streams, each named by its file descriptor. `stdio_serve(File, Pid)` records a
    // stream's io server, and `stdio_bypass(Pid)` gives its stream while it is idle, or else `none`.
    // `stdio_write(File, Encoding, Chars)` gives `ok`, `error` for what is no text, or
    // `{error, Reason}`. `stdio_read()` has `{stdin, Data}` sent, with a binary or `eof`.
    // `stdio_terminal(File)` gives `{Columns, Rows}` or `false`, and `stdio_raw(IsRaw)` whether the
    // terminal took that mode.
    Leaf "erlcast": "stdio_serve"/2, "stdio_bypass"/1, "stdio_encoding"/1, "stdio_encoding"/2,
        "stdio_read"/0, "stdio_terminal"/1, "stdio_raw"/1;
    Transfer "erlcast": "stdio_write"/3;
    Leaf "io": "printable_range"/0;
    Leaf "net_kernel": "dflag_unicode_io"/1;

    // A `receive` moves a cursor along the mailbox, which rests at the start between two of them.
    // `receive_from(Term)` says that every clause needs `Term` in the message: if it is a fresh
    // reference, the cursor skips the messages that are older. `receive_peek()` gives the message
    // at the cursor, or fails without an exception. `receive_next()` passes over that message, and
    // `receive_take()` removes it and ends the `receive`.
    Leaf "erlcast": "receive_from"/1, "receive_peek"/0, "receive_next"/0, "receive_take"/0;
    // `receive_copy()` is a list of the message at the cursor, if any, that may be kept across calls.
    Leaf "erlcast": "receive_copy"/0;
    // `receive_wait(Timeout)` returns `false` when there may be a further message, and `true`,
    // ending the `receive`, when the timeout of its first call in this `receive` has passed.
    // `receive_wait_for(Timeout)` returns the timeout in the place of `false`.
    Transfer "erlcast": "receive_wait"/1, "receive_wait_for"/1;
}
