//! What the modules `socket` and `net` run on.

family! {
    // These are `prim_socket:nif_open/2,4`, after a first argument with the pid of the registry.
    Leaf "erlcast": "endpoint_adopt"/3, "endpoint_open"/5;
    Leaf "prim_socket": "nif_info"/0, "nif_info"/1, "nif_command"/1, "nif_supports"/0,
        "nif_bind"/2, "nif_bind"/3, "nif_connect"/1, "nif_connect"/3, "nif_listen"/2,
        "nif_accept"/2, "nif_peeloff"/2, "nif_send"/4, "nif_sendto"/5, "nif_sendmsg"/5,
        "nif_sendmmsg"/4, "nif_sendv"/3, "nif_sendfile"/1, "nif_recv"/4, "nif_recvfrom"/4,
        "nif_recvmsg"/5, "nif_recvmmsg"/6, "nif_finalize_close"/1, "nif_shutdown"/2,
        "nif_setopt"/5, "nif_getopt"/3, "nif_getopt"/5, "nif_sockname"/1, "nif_socknames"/2,
        "nif_peername"/1, "nif_peernames"/2, "nif_ioctl"/2, "nif_ioctl"/3, "nif_ioctl"/4,
        "nif_cancel"/3;
    Transfer "prim_socket": "nif_supports"/1, "nif_sendfile"/4, "nif_sendfile"/5, "nif_close"/1;

    Leaf "prim_net": "nif_info"/0, "nif_command"/1, "nif_gethostname"/0, "nif_if_name2index"/1,
        "nif_if_index2name"/1, "nif_get_adapters_addresses"/1, "nif_get_if_entry"/1,
        "nif_get_interface_info"/1, "nif_get_ip_address_table"/1;
    Transfer "prim_net": "nif_getaddrinfo"/3, "nif_getnameinfo"/2, "nif_getifaddrs"/1,
        "nif_getservbyname"/2, "nif_getservbyport"/2, "nif_if_names"/0;
}
