//! The functions that the language provides.

use erlcast_syntax::ast::NameArity;
use erlcast_syntax::builtins::is_guard_function;
use erlcast_term::Atom;

/// Whether a call without a module can reach it in `erlang`.
pub fn is_auto_imported(function: &NameArity) -> bool {
    let arities = match function.name.as_str() {
        "date" | "is_alive" | "make_ref" | "now" | "pre_loaded" | "processes" | "registered"
        | "time" => 0..=0,
        "alias" | "erase" | "get" | "get_keys" => 0..=1,
        "garbage_collect" | "halt" | "nodes" => 0..=2,
        "atom_to_list"
        | "binary_to_float"
        | "bitsize"
        | "bitstring_to_list"
        | "check_old_code"
        | "delete_module"
        | "disconnect_node"
        | "iolist_size"
        | "iolist_to_binary"
        | "is_process_alive"
        | "list_to_atom"
        | "list_to_binary"
        | "list_to_bitstring"
        | "list_to_existing_atom"
        | "list_to_float"
        | "list_to_pid"
        | "list_to_port"
        | "list_to_ref"
        | "list_to_tuple"
        | "module_loaded"
        | "pid_to_list"
        | "port_close"
        | "port_to_list"
        | "purge_module"
        | "ref_to_list"
        | "spawn_request_abandon"
        | "statistics"
        | "throw"
        | "tuple_to_list"
        | "unalias"
        | "unlink"
        | "unregister"
        | "whereis" => 1..=1,
        "atom_to_binary"
        | "binary_to_atom"
        | "binary_to_existing_atom"
        | "binary_to_integer"
        | "binary_to_term"
        | "demonitor"
        | "float_to_binary"
        | "float_to_list"
        | "integer_to_binary"
        | "integer_to_list"
        | "link"
        | "list_to_integer"
        | "process_info"
        | "term_to_binary"
        | "term_to_iovec" => 1..=2,
        "error" | "exit" => 1..=3,
        "spawn" | "spawn_link" | "spawn_monitor" => 1..=4,
        "spawn_request" => 1..=5,
        "load_module" | "monitor_node" | "open_port" | "port_connect" | "put" | "register"
        | "split_binary" => 2..=2,
        "apply" | "check_process_code" | "exit_signal" | "monitor" | "port_command"
        | "process_flag" => 2..=3,
        "spawn_opt" => 2..=5,
        "port_control" | "setelement" => 3..=3,
        "binary_to_list" => return matches!(function.arity, 1 | 3),
        "group_leader" => return matches!(function.arity, 0 | 2),
        _ => return is_guard_function(&function.name, function.arity as usize),
    };
    arities.contains(&function.arity)
}

/// The auto-imported functions that a misspelt call is likely to mean.
pub(super) fn common_functions() -> Vec<NameArity> {
    const NAMES: &str = "apply atom_to_binary atom_to_list binary_to_atom binary_to_integer \
        binary_to_list binary_to_term byte_size demonitor element error exit float_to_list \
        integer_to_binary integer_to_list iolist_to_binary is_atom is_binary is_boolean is_float \
        is_function is_integer is_list is_map is_map_key is_number is_tuple length list_to_atom \
        list_to_binary list_to_integer list_to_tuple make_ref map_size monitor process_flag \
        register round self setelement spawn spawn_link spawn_monitor term_to_binary throw trunc \
        tuple_size tuple_to_list whereis";
    let with_arities =
        |name| (0..5).map(move |arity| NameArity { name: Atom::new_static(name), arity });
    NAMES.split(' ').flat_map(with_arities).filter(is_auto_imported).collect()
}

/// Whether every module has it without defining it.
pub(super) fn is_predefined(function: &NameArity) -> bool {
    matches!((function.name.as_str(), function.arity), ("module_info", 0 | 1) | ("record_info", 2))
}
