//! How a Rust function becomes a native.
//!
//! A leaf is `fn(&'a Process, Term<'a>, ...) -> Outcome<'a>`, and a transferring native is
//! `fn(&'a Process, Term<'a>, ...) -> Result<Transfer<'a>, Error<'a>>`. Each also has a row in
//! `erlcast_abi::natives`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use erlcast_abi::term::NONE;

use crate::heap::integer;
use crate::heap::statics::Code;
use crate::heap::term::{Improper, Term};
use crate::vm::process::{Process, Stop, Transfer};

/// Exports functions as natives, from rows such as `leaf "erlang":"abs"/1 => abs;` and
/// `transfer "erlang":"++"/2 => append;`.
macro_rules! natives {
    ($($class:ident $module:literal:$name:literal/$arity:tt => $function:expr;)*) => {
        $(with_arguments!($arity, export_native!($class $module $name $arity $function,));)*
    };
}

/// A further [`Step`] of a transferring native: `step!("erlang":"length"/2 => length_from)`. The
/// function has the signature of one, and the name is what a trace shows if it fails.
macro_rules! step {
    ($module:literal:$name:literal/$arity:tt => $function:expr) => {{
        with_arguments!($arity, transfer_native!(step [] $module $name $function,));
        $crate::vm::native::Step(step)
    }};
}

#[rustfmt::skip]
macro_rules! with_arguments {
    (0, $then:ident!($($row:tt)*)) => { $then!($($row)*); };
    (1, $then:ident!($($row:tt)*)) => { $then!($($row)* a); };
    (2, $then:ident!($($row:tt)*)) => { $then!($($row)* a b); };
    (3, $then:ident!($($row:tt)*)) => { $then!($($row)* a b c); };
    (4, $then:ident!($($row:tt)*)) => { $then!($($row)* a b c d); };
    (5, $then:ident!($($row:tt)*)) => { $then!($($row)* a b c d e); };
    (6, $then:ident!($($row:tt)*)) => { $then!($($row)* a b c d e f); };
    (7, $then:ident!($($row:tt)*)) => { $then!($($row)* a b c d e f g); };
}

macro_rules! export_native {
    (leaf $module:literal $name:literal $arity:tt $function:expr, $($argument:ident)*) => {
        const _: () = {
            #[unsafe(export_name = concat!("leaf.", $module, ":", $name, "/", $arity, "."))]
            extern "C" fn exported_leaf(
                process: &$crate::vm::process::Process,
                $($argument: $crate::heap::term::Term<'_>),*
            ) -> usize {
                let name = &const { $crate::vm::native::Name { module: $module, name: $name } };
                $crate::vm::native::leaf(process, name, [$($argument),*], || {
                    ($function)(process, $($argument),*)
                })
            }
        };
    };
    (transfer $module:literal $name:literal $arity:tt $function:expr, $($argument:ident)*) => {
        const _: () = {
            transfer_native!(
                exported_transfer
                [unsafe(export_name = concat!("transfer.", $module, ":", $name, "/", $arity, "."))]
                $module $name $function, $($argument)*
            );
        };
    };
}

macro_rules! transfer_native {
    ($item:ident [$($attribute:meta)?] $module:literal $name:literal $function:expr,
     $($argument:ident)*) => {
        $(#[$attribute])?
        unsafe extern "C" fn $item(process: &$crate::vm::process::Process) -> Option<$crate::heap::statics::Code> {
            let name = &const { $crate::vm::native::Name { module: $module, name: $name } };
            // SAFETY: whoever transfers to a native has put its arguments in the registers.
            let arguments @ [$($argument),*] = unsafe { process.arguments() };
            $crate::vm::native::transfer(process, name, arguments, || {
                ($function)(process, $($argument),*)
            })
        }
    };
}

/// What a leaf gives.
pub(crate) type Outcome<'a> = Result<Term<'a>, Error<'a>>;

/// Why a native fails. Unless it is one of the module `erlcast`, the trace then starts with the
/// native and its arguments, and names the module that explains such errors.
#[derive(Clone, Copy)]
pub(crate) enum Error<'a> {
    Badarg,
    Badarith,
    SystemLimit,
    /// An error with this reason.
    Reason(Term<'a>),
    /// `badarg`, with this `cause` in the `error_info`.
    Cause(Term<'a>),
    /// The exception that [`Process::fail`] has made.
    Exception(Term<'a>),
    /// The pending exception is set already, or the native is one that fails without any.
    Recorded,
}

impl From<Improper> for Error<'_> {
    fn from(_: Improper) -> Self {
        Error::Badarg
    }
}

impl From<integer::Fault> for Error<'_> {
    #[inline]
    fn from(fault: integer::Fault) -> Self {
        match fault {
            integer::Fault::TooLarge => Error::SystemLimit,
            integer::Fault::DivisionByZero => Error::Badarith,
            integer::Fault::NotDigits => Error::Badarg,
        }
    }
}

/// `.or_badarg()?` on an argument that did not convert.
pub(crate) trait OrBadarg<T> {
    fn or_badarg(self) -> Result<T, Error<'static>>;
}

impl<T> OrBadarg<T> for Option<T> {
    #[inline]
    fn or_badarg(self) -> Result<T, Error<'static>> {
        self.ok_or(Error::Badarg)
    }
}

/// The name of a native.
pub(crate) struct Name {
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
}

/// The C function of a transferring native, which reads its arguments from the registers.
#[derive(Clone, Copy)]
pub(crate) struct Step(pub(crate) unsafe extern "C" fn(&Process) -> Option<Code>);

/// The edge of a leaf, or of a helper that may fail: gives the word that generated code expects.
#[inline(always)]
pub(crate) fn leaf<'a, const N: usize>(
    process: &'a Process,
    name: &'static Name,
    arguments: [Term<'a>; N],
    body: impl FnOnce() -> Outcome<'a>,
) -> usize {
    let word = run(process, name, arguments, body).map_or(NONE as usize, Term::word);
    process.notice_heap();
    word
}

/// The edge of a transferring native: gives the code to go on with, if the process may.
#[inline(always)]
pub(crate) fn transfer<'a, const N: usize>(
    process: &'a Process,
    name: &'static Name,
    arguments: [Term<'a>; N],
    body: impl FnOnce() -> Result<Transfer<'a>, Error<'a>>,
) -> Option<Code> {
    match run(process, name, arguments, body) {
        Some(transfer) => process.follow(transfer),
        None => process.unwind(None),
    }
}

#[inline(always)]
fn run<'a, T, const N: usize>(
    process: &'a Process,
    name: &'static Name,
    arguments: [Term<'a>; N],
    body: impl FnOnce() -> Result<T, Error<'a>>,
) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return Some(value),
        // SAFETY: a native's error lies in its heap or its arguments. Those are the process's own,
        // but in a guard, which never reads the exception.
        Ok(Err(error)) => unsafe { process.record_failure(name, &{ arguments }, error) },
        Err(_) => process.abort(Stop::Panicked),
    }
    None
}
