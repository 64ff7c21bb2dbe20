//! Arithmetic, and conversions between numbers, atoms and text.

family! {
    Pure "erlang": "+"/2, "-"/2, "*"/2, "/"/2, "div"/2, "rem"/2, "+"/1, "-"/1,
        "band"/2, "bor"/2, "bxor"/2, "bsl"/2, "bsr"/2, "bnot"/1,
        "abs"/1, "float"/1, "trunc"/1, "round"/1, "floor"/1, "ceil"/1;
    Pure "math": "acos"/1, "acosh"/1, "asin"/1, "asinh"/1, "atan"/1, "atan2"/2, "atanh"/1,
        "ceil"/1, "cos"/1, "cosh"/1, "erf"/1, "erfc"/1, "exp"/1, "floor"/1, "fmod"/2,
        "log"/1, "log10"/1, "log2"/1, "pow"/2, "sin"/1, "sinh"/1, "sqrt"/1, "tan"/1, "tanh"/1;

    Pure "erlang": "integer_to_list"/1, "integer_to_list"/2,
        "integer_to_binary"/1, "integer_to_binary"/2,
        "list_to_integer"/1, "list_to_integer"/2, "binary_to_integer"/1, "binary_to_integer"/2,
        "float_to_list"/1, "float_to_list"/2, "float_to_binary"/1, "float_to_binary"/2,
        "list_to_float"/1, "binary_to_float"/1,
        "atom_to_list"/1, "atom_to_binary"/1, "atom_to_binary"/2;
    Pure "erts_internal": "list_to_integer"/2;
    Pure "string": "list_to_float"/1;
    // These change or read the set of atoms.
    Leaf "erlang": "list_to_atom"/1, "binary_to_atom"/1, "binary_to_atom"/2,
        "list_to_existing_atom"/1, "binary_to_existing_atom"/1, "binary_to_existing_atom"/2;
}
