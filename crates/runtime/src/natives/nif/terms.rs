//! Tests of types, numbers, tuples, lists, and what applies to any term.

use std::ffi::{c_int, c_long, c_uint, c_ulong};

use super::env::Env;
use super::pointers::{Array, Out};
use crate::heap::term::{Reference, Sort, Term, View};
use crate::natives::processes::inspect::flat_size;
use crate::natives::terms::phash::phash2;

/// An environment that a function has no use for. Libraries pass null for some.
pub(super) type AnyEnv<'a> = Option<Env<'a>>;

macro_rules! type_tests {
    ($($name:ident => $test:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: AnyEnv<'_>, term: Term<'_>) -> c_int {
            let test: fn(Term<'_>) -> bool = $test;
            test(term).into()
        }
    )*};
}

type_tests! {
    enif_is_atom => |term| term.as_atom().is_some();
    enif_is_binary => |term| term.as_bits().is_some_and(|bits| bits.is_binary());
    enif_is_empty_list => |term| term.is_nil();
    enif_is_fun => |term| term.as_fun().is_some();
    enif_is_list => |term| term.is_list();
    enif_is_map => |term| term.is_map();
    enif_is_number => |term| term.is_integer() || term.as_float().is_some();
    enif_is_pid => |term| term.is_pid();
    enif_is_port => |term| term.is_port();
    enif_is_ref => |term| term.is_reference();
    enif_is_tuple => |term| term.as_tuple().is_some();
}

macro_rules! integers {
    ($($type:ty: $get:ident, $make:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $get(_: AnyEnv<'_>, term: Term<'_>, value: Out<$type>) -> c_int {
            value.fill(term.as_int())
        }

        #[unsafe(no_mangle)]
        extern "C" fn $make(env: AnyEnv<'_>, value: $type) -> Term<'_> {
            Term::try_small(value).unwrap_or_else(|| env.expect("a bignum needs a heap").int(value))
        }
    )*};
}

integers! {
    c_int: enif_get_int, enif_make_int;
    c_uint: enif_get_uint, enif_make_uint;
    c_long: enif_get_long, enif_make_long;
    c_ulong: enif_get_ulong, enif_make_ulong;
}

// Where a `long` has 64 bits, the header makes these macros.
#[cfg(any(windows, not(target_pointer_width = "64")))]
integers! {
    i64: enif_get_int64, enif_make_int64;
    u64: enif_get_uint64, enif_make_uint64;
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_double(_: AnyEnv<'_>, term: Term<'_>, value: Out<f64>) -> c_int {
    value.fill(term.as_float())
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_double(env: Env<'_>, value: f64) -> Term<'_> {
    if value.is_finite() { env.float(value) } else { env.badarg() }
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_tuple<'a>(
    _: AnyEnv<'_>,
    term: Term<'a>,
    arity: Out<c_int>,
    elements: Out<*const Term<'a>>,
) -> c_int {
    let Some(tuple) = term.as_tuple() else { return 0 };
    arity.set(tuple.len() as c_int);
    elements.set(tuple.as_ptr());
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_tuple_from_array<'a>(
    env: Env<'a>,
    elements: Array<'_, Term<'a>>,
    count: c_uint,
) -> Term<'a> {
    // SAFETY: C gives that many terms.
    env.tuple(unsafe { elements.take(count as usize) })
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_list_cell<'a>(
    _: AnyEnv<'_>,
    term: Term<'a>,
    head: Out<Term<'a>>,
    tail: Out<Term<'a>>,
) -> c_int {
    let Some(cell) = term.as_cons() else { return 0 };
    head.set(cell.0);
    tail.set(cell.1);
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_list_length(_: AnyEnv<'_>, term: Term<'_>, length: Out<c_uint>) -> c_int {
    length.fill(term.length().ok().and_then(|length| length.try_into().ok()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_list_cell<'a>(env: Env<'a>, head: Term<'a>, tail: Term<'a>) -> Term<'a> {
    env.cons(head, tail)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_list_from_array<'a>(
    env: Env<'a>,
    elements: Array<'_, Term<'a>>,
    count: c_uint,
) -> Term<'a> {
    // SAFETY: C gives that many terms.
    let elements = unsafe { elements.take(count as usize) };
    env.prepend(elements.len(), elements.iter().copied(), Term::NIL)
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_reverse_list<'a>(
    env: Env<'a>,
    list: Term<'a>,
    out: Out<Term<'a>>,
) -> c_int {
    let mut items = list.items();
    let reversed = items.by_ref().fold(Term::NIL, |tail, head| env.cons(head, tail));
    out.fill(items.end().ok().map(|()| reversed))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_ref(env: Env<'_>) -> Term<'_> {
    env.reference(match env.process() {
        Some(process) => process.make_reference(),
        None => Reference { id: Reference::id_after(0), owner: 0 },
    })
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_identical(left: Term<'_>, right: Term<'_>) -> c_int {
    (left == right).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_compare(left: Term<'_>, right: Term<'_>) -> c_int {
    left.compare(right) as c_int
}

/// `ErlNifTermType`.
#[repr(C)]
enum Type {
    Atom = 1,
    Bitstring,
    Float,
    Fun,
    Integer,
    List,
    Map,
    Pid,
    Port,
    Reference,
    Tuple,
}

#[unsafe(no_mangle)]
extern "C" fn enif_term_type(_: AnyEnv<'_>, term: Term<'_>) -> Type {
    match term.view() {
        View::Atom(_) => Type::Atom,
        View::Bits(_) => Type::Bitstring,
        View::Float(_) => Type::Float,
        View::Fun(_) => Type::Fun,
        View::Small(_) | View::Big { .. } => Type::Integer,
        View::Nil | View::Cons(..) => Type::List,
        View::Map => Type::Map,
        View::Pid(_) => Type::Pid,
        View::Port(_) => Type::Port,
        View::Reference(_) => Type::Reference,
        View::Tuple(_) | View::Record(..) => Type::Tuple,
        View::Foreign(identifier) => match identifier.sort {
            Sort::Pid => Type::Pid,
            Sort::Port => Type::Port,
            Sort::Reference => Type::Reference,
        },
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_term_size(term: Term<'_>) -> usize {
    flat_size(term) * size_of::<usize>()
}

#[unsafe(no_mangle)]
extern "C" fn enif_hash(kind: c_int, term: Term<'_>, salt: u64) -> u64 {
    const INTERNAL: c_int = 1;
    const PHASH2: c_int = 2;
    /// Odd, and with no pattern in its bits, so that each bit of a factor reaches the high ones.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    match kind {
        INTERNAL => (term.hash() ^ u64::from(salt as u32)).wrapping_mul(SPREAD) >> 32,
        PHASH2 => u64::from(phash2(term)) % (1 << 27),
        _ => 0,
    }
}
