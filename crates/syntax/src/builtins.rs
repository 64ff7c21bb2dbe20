//! The names that the language itself gives a meaning.

/// Whether `erlang` has this function, and a guard may call it.
pub fn is_guard_function(name: &str, arity: usize) -> bool {
    match name {
        "self" => arity == 0,
        "node" => arity <= 1,
        "abs" | "bit_size" | "byte_size" | "ceil" | "float" | "floor" | "hd" | "length"
        | "map_size" | "round" | "size" | "tl" | "trunc" | "tuple_size" | "is_atom"
        | "is_binary" | "is_bitstring" | "is_boolean" | "is_float" | "is_list" | "is_map"
        | "is_number" | "is_pid" | "is_port" | "is_reference" | "is_tuple" => arity == 1,
        "element" | "is_map_key" | "map_get" | "max" | "min" => arity == 2,
        "binary_part" => matches!(arity, 2 | 3),
        "is_function" => matches!(arity, 1 | 2),
        "is_integer" => matches!(arity, 1 | 3),
        "is_record" => matches!(arity, 1..=3),
        _ => false,
    }
}

/// Whether this is a type test without its `is_`, which is one only as a whole test of a guard.
pub fn is_old_type_test(name: &str, arity: usize) -> bool {
    match name {
        "atom" | "binary" | "float" | "function" | "integer" | "list" | "number" | "pid"
        | "port" | "reference" | "tuple" => arity == 1,
        "record" => arity == 2,
        _ => false,
    }
}

/// Whether the language defines this type.
pub fn is_builtin_type(name: &str, arity: usize) -> bool {
    match name {
        "list" | "nonempty_list" => arity <= 1,
        "maybe_improper_list" | "nonempty_maybe_improper_list" => arity == 0 || arity == 2,
        "nonempty_improper_list" => arity == 2,
        "any" | "arity" | "atom" | "binary" | "bitstring" | "bool" | "boolean" | "byte"
        | "char" | "dynamic" | "float" | "function" | "identifier" | "integer" | "iodata"
        | "iolist" | "map" | "mfa" | "module" | "neg_integer" | "nil" | "no_return" | "node"
        | "non_neg_integer" | "none" | "nonempty_binary" | "nonempty_bitstring"
        | "nonempty_string" | "number" | "pid" | "port" | "pos_integer" | "record"
        | "reference" | "string" | "term" | "timeout" | "tuple" => arity == 0,
        _ => false,
    }
}
