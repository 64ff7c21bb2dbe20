//! The functions that a match specification can call. They are the natives of those names.

use erlcast_abi::term::NONE;

use crate::heap::term::Term;
use crate::vm::process::Process;

#[derive(Clone, Copy)]
pub(super) struct Function(for<'a> fn(&'a Process, &[Term<'a>]) -> usize);

/// Defines [`Function::find`] from the leaves of each arity.
macro_rules! functions {
    ($($arity:tt: $($module:literal:$name:literal),+;)+) => {
        /// The function `name/arity`, if it is allowed.
        pub(super) fn find(name: &str, arity: usize) -> Option<Function> {
            match (name, arity) {
                $($(($name, $arity) => {
                    with_arguments!($arity, import!($module $name $arity,));
                    Some(Function(call))
                })+)+
                _ => None,
            }
        }
    };
}

macro_rules! import {
    ($module:literal $name:literal $arity:tt, $($argument:ident)*) => {
        fn call<'a>(p: &'a Process, arguments: &[Term<'a>]) -> usize {
            #[allow(improper_ctypes, reason = "both sides are Rust, and see the same process")]
            unsafe extern "C" {
                #[link_name = concat!("leaf.", $module, ":", $name, "/", $arity, ".")]
                fn leaf(p: &Process, $($argument: usize),*) -> usize;
            }
            let &[$($argument),*] = arguments else { return NONE as usize };
            // SAFETY: the symbol is that of a leaf of this arity, and the arguments are terms.
            unsafe { leaf(p, $($argument.word()),*) }
        }
    };
}

impl Function {
    functions! {
        0: "erlang":"self", "erlang":"node";
        1: "erlang":"is_atom", "erlang":"is_binary", "erlang":"is_bitstring", "erlang":"is_boolean",
            "erlang":"is_float", "erlang":"is_function", "erlang":"is_integer", "erlang":"is_list",
            "erlang":"is_map", "erlang":"is_number", "erlang":"is_pid", "erlang":"is_port",
            "erlang":"is_reference", "erlang":"is_tuple", "erlang":"not", "erlang":"node",
            "erlang":"abs", "erlang":"float", "erlang":"round", "erlang":"trunc", "erlang":"floor",
            "erlang":"ceil", "erlang":"+", "erlang":"-", "erlang":"bnot", "erlang":"hd",
            "erlang":"tl", "erlcast":"length", "erlang":"size", "erlang":"tuple_size",
            "erlang":"map_size", "erlang":"bit_size", "erlang":"byte_size";
        2: "erlang":"==", "erlang":"/=", "erlang":"=:=", "erlang":"=/=", "erlang":"<",
            "erlang":"=<", "erlang":">", "erlang":">=", "erlang":"min", "erlang":"max",
            "erlang":"xor", "erlang":"+", "erlang":"-", "erlang":"*", "erlang":"/", "erlang":"div",
            "erlang":"rem", "erlang":"band", "erlang":"bor", "erlang":"bxor", "erlang":"bsl",
            "erlang":"bsr", "erlang":"element", "erlang":"map_get", "erlang":"is_map_key",
            "erlang":"binary_part", "erlang":"is_function";
        3: "erlang":"binary_part", "erlang":"is_record", "erlang":"is_integer";
    }

    #[inline]
    pub(super) fn call<'a>(self, p: &'a Process, arguments: &[Term<'a>]) -> Option<Term<'a>> {
        let word = self.0(p, arguments);
        if word == NONE as usize {
            return None;
        }
        // SAFETY: a leaf gives the non-value, or a term in the heap or in its arguments.
        Some(unsafe { Term::from_word(word) })
    }
}
