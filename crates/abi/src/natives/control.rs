//! Calls, funs and exceptions.

family! {
    Tail "erlang": "apply"/2, "apply"/3;
    Pure "erlang": "make_fun"/3;
    Leaf "erlang": "error"/1, "error"/2, "error"/3, "exit"/1, "throw"/1, "raise"/3;
    // `lookup(Module, Function, Arity)` is the fun that `Module:Function(...)` calls.
    Pure "erlcast": "lookup"/3;
    // `refuse_call(Module, Function, Arguments)` raises the error of a call whose look-up failed.
    Leaf "erlcast": "refuse_call"/3;
    // `stacktrace(Opaque)` is the list for a trace that a handler caught. It completes the trace
    // from the stack, so only the call that has the handler may ask.
    Leaf "erlcast": "stacktrace"/1;
    // `caught(Class, Reason, Opaque)` is the value of a `catch` whose expression raised.
    Leaf "erlcast": "caught"/3;
    // `defer_kernel()` makes its caller the main process. From then on, whoever looks for one of
    // kernel's services waits while the first process, which is sent `start_kernel`, starts them
    // and then calls `kernel_started()`.
    Leaf "erlcast": "defer_kernel"/0, "kernel_started"/0;
    // In a library, `host_ready()` says that this process takes the host's calls, and
    // `host_answer(Ticket, Outcome, Term)` ends one.
    Leaf "erlcast": "host_ready"/0, "host_answer"/3;
}
