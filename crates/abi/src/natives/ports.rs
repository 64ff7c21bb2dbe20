//! Ports, sockets and host names.
//!
//! An operation that cannot finish at once gives a reference, and the caller later gets one
//! `{inet_async, Port, Reference, Result}`. `Server` is the fun that a new port's process runs.

family! {
    Leaf "erlang": "port_get_data"/1, "port_set_data"/2;

    // `port_open(Server, Name, FarEnd, Framing, Flags)` gives `{ok, Port}` or `{error, Reason}`.
    // `FarEnd` is `{}`, `{In, Out}` or `{Program, Arguments, Environment, Folder}`.
    // `port_congestion(Port, Waits)` tells whether it is busy, with a reference if `Waits`.
    // `port_facts(Port)` is a map of most of `port_info/1`, or `undefined`.
    Leaf "erlcast": "port_open"/5, "port_write"/2, "port_congestion"/2, "port_set_owner"/2,
        "port_facts"/1;
    // A port's process calls `port_catch_up()` when its mailbox is empty, and `port_leave()` before
    // it exits. If it ends without that it has been killed, and its queue is dropped.
    Leaf "erlcast": "port_catch_up"/0, "port_leave"/0;

    // `socket_open(Server, ProtocolOrFile, Family, Type)`. Unless the last argument of
    // `socket_accept` or `socket_receive` is `true`, even a result that is ready comes as a message.
    // `socket_send(Socket, Data, IsFramed)` and `socket_drain` give a time with their reference.
    // `socket_cancel(Socket, Reference)` makes the result `{error, timeout}` unless it has been sent.
    Leaf "erlcast": "socket_open"/4, "socket_bind"/2, "socket_listen"/2, "socket_connect"/2,
        "socket_accept"/2, "socket_receive"/3, "socket_put_back"/2, "socket_send"/3,
        "socket_send_to"/4, "socket_cancel"/2, "socket_shutdown"/2, "socket_drain"/1,
        "socket_close"/1, "socket_is_option"/1, "socket_set"/2, "socket_get"/2,
        "socket_statistics"/2, "socket_describe"/2;

    // A look-up gives `{ok, Found}` or `error`, and a host is `{Name, Aliases, Addresses}`.
    // `host_mtu(Interface)` gives a size or `error`.
    Leaf "erlcast": "host_name"/0, "host_interfaces"/0, "host_mtu"/1;
    Transfer "erlcast": "host_by_name"/2, "host_by_address"/1, "service_by_name"/2,
        "service_by_port"/2;
}
