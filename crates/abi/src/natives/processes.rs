//! Processes, signals and time.

family! {
    Leaf "erlang": "self"/0, "node"/0, "node"/1;
    Transfer "erlang": "!"/2, "send"/2;

    // A `receive` moves a cursor along the mailbox, which rests at the start between two of them.
    // `receive_from(Term)` says that every clause needs `Term` in the message: if it is a fresh
    // reference, the cursor skips the messages that are older. `receive_peek()` gives the message
    // at the cursor, or fails without an exception. `receive_next()` passes over that message, and
    // `receive_take()` removes it and ends the `receive`.
    Leaf "erlcast": "receive_from"/1, "receive_peek"/0, "receive_next"/0, "receive_take"/0;
    // `receive_wait(Timeout)` returns `false` when there may be a further message, and `true`,
    // ending the `receive`, when the timeout of its first call in this `receive` has passed.
    Transfer "erlcast": "receive_wait"/1;
}
