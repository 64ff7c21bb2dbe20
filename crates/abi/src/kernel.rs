//! The names by which kernel's services are found. Looking for one starts kernel.

/// Whether starting kernel makes a process, a table or a persistent term called `name`.
pub fn is_service(name: &str) -> bool {
    matches!(
        name,
        "ac_tab"
            | "application_controller"
            | "code_server"
            | "erl_signal_server"
            | "erts_code_purger"
            | "global_group"
            | "global_group_check"
            | "global_locks"
            | "global_lost_connections"
            | "global_name_server"
            | "global_names"
            | "global_names_ext"
            | "global_node_resources"
            | "global_pid_ids"
            | "global_pid_names"
            | "inet_cache"
            | "inet_db"
            | "inet_hosts_byaddr"
            | "inet_hosts_byname"
            | "inet_hosts_file_byaddr"
            | "inet_hosts_file_byname"
            | "inet_sockets"
            | "kernel_os_cmd_shell"
            | "kernel_refc"
            | "kernel_safe_sup"
            | "kernel_sup"
            | "logger"
            | "logger_handler_watcher"
            | "logger_proxy"
            | "logger_std_h_default"
            | "logger_sup"
            | "rex"
            | "rex_nodes_observer"
    )
}
