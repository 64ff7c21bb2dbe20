//! Comparisons, boolean operators and type tests.

use crate::heap::term::{Kind, Term};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"=="/2 => |_, a, b| test(Term::equals_loosely(a, b));
    leaf "erlang":"/="/2 => |_, a, b| test(!Term::equals_loosely(a, b));
    leaf "erlang":"=:="/2 => |_, a, b| test(Term::eq(&a, &b));
    leaf "erlang":"=/="/2 => |_, a, b| test(Term::ne(&a, &b));
    leaf "erlang":"<"/2 => |_, a, b| test(Term::compare(a, b).is_lt());
    leaf "erlang":"=<"/2 => |_, a, b| test(Term::compare(a, b).is_le());
    leaf "erlang":">"/2 => |_, a, b| test(Term::compare(a, b).is_gt());
    leaf "erlang":">="/2 => |_, a, b| test(Term::compare(a, b).is_ge());
    leaf "erlang":"min"/2 => |_, a, b| Ok(if Term::compare(a, b).is_le() { a } else { b });
    leaf "erlang":"max"/2 => |_, a, b| Ok(if Term::compare(a, b).is_ge() { a } else { b });
    leaf "erts_internal":"cmp_term"/2 => |_, a, b| Ok(Term::small(Term::compare_exact(a, b) as isize));

    leaf "erlang":"and"/2 => |_, a, b| test(boolean(a)? & boolean(b)?);
    leaf "erlang":"or"/2 => |_, a, b| test(boolean(a)? | boolean(b)?);
    leaf "erlang":"xor"/2 => |_, a, b| test(boolean(a)? ^ boolean(b)?);
    leaf "erlang":"not"/1 => |_, a| test(!boolean(a)?);

    leaf "erlang":"is_atom"/1 => |_, a| test(Term::as_atom(a).is_some());
    leaf "erlang":"is_binary"/1 => |_, a| test(Term::as_bits(a).is_some_and(|it| it.is_binary()));
    leaf "erlang":"is_bitstring"/1 => |_, a| test(Term::as_bits(a).is_some());
    leaf "erlang":"is_boolean"/1 => |_, a| test(Term::as_bool(a).is_some());
    leaf "erlang":"is_float"/1 => |_, a| test(Term::as_float(a).is_some());
    leaf "erlang":"is_function"/1 => |_, a| test(Term::as_fun(a).is_some());
    leaf "erlang":"is_function"/2 => is_function;
    leaf "erlang":"is_integer"/1 => |_, a| test(Term::is_integer(a));
    leaf "erlang":"is_integer"/3 => is_integer_between;
    leaf "erlang":"is_list"/1 => |_, a| test(Term::is_list(a));
    leaf "erlang":"is_map"/1 => |_, a| test(Term::is_map(a));
    leaf "erlang":"is_number"/1 => |_, a| test(Term::is_integer(a) || a.as_float().is_some());
    leaf "erlang":"is_pid"/1 => |_, a| test(Term::is_pid(a));
    leaf "erlang":"is_port"/1 => |_, a| test(Term::is_port(a));
    leaf "erlang":"is_record"/1 => |_, a| test(Term::kind(a) == Some(Kind::Record));
    leaf "erlang":"is_reference"/1 => |_, a| test(Term::is_reference(a));
    leaf "erlang":"is_tuple"/1 => |_, a| test(Term::as_tuple(a).is_some());
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_equal(a: Term<'_>, b: Term<'_>) -> usize {
    (a == b).into()
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_equal_loosely(a: Term<'_>, b: Term<'_>) -> usize {
    a.equals_loosely(b).into()
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_compare(a: Term<'_>, b: Term<'_>) -> isize {
    a.compare(b) as isize
}

#[inline]
fn test(holds: bool) -> Outcome<'static> {
    Ok(Term::bool(holds))
}

#[inline]
fn boolean(term: Term<'_>) -> Result<bool, Error<'static>> {
    term.as_bool().or_badarg()
}

fn is_function<'a>(_: &'a Process, term: Term<'a>, arity: Term<'a>) -> Outcome<'a> {
    if !arity.is_integer() || arity.compare(Term::small(0)).is_lt() {
        return Err(Error::Badarg);
    }
    test(term.as_fun().is_some_and(|fun| Some(fun.arity()) == arity.as_int()))
}

fn is_integer_between<'a>(
    _: &'a Process,
    term: Term<'a>,
    low: Term<'a>,
    high: Term<'a>,
) -> Outcome<'a> {
    if !low.is_integer() || !high.is_integer() {
        return Err(Error::Badarg);
    }
    test(term.is_integer() && low.compare(term).is_le() && term.compare(high).is_le())
}
