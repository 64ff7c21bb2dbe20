//! Environment variables. As in OTP they are a copy of the C library's, which no thread can safely
//! change while another looks up a host or a time zone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::{LazyLock, Mutex};

use crate::heap::term::Term;
use crate::natives::io::files::names::{decode, encode};
use crate::sys::lock;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "os":"env"/0 => all;
    leaf "os":"getenv"/1 => get;
    leaf "os":"putenv"/2 => put;
    leaf "os":"unsetenv"/1 => unset;
    leaf "os":"getpid"/0 => pid;
    leaf "erlcast":"program_name"/0 => program_name;
}

/// What the program sees, and passes on to the programs that it starts.
pub(crate) static VARIABLES: LazyLock<Mutex<BTreeMap<OsString, OsString>>> =
    LazyLock::new(|| Mutex::new(std::env::vars_os().collect()));

fn text(term: Term<'_>) -> Result<OsString, Error<'static>> {
    term.as_string().and_then(encode).map(OsString::from_vec).or_badarg()
}

fn name(term: Term<'_>) -> Result<OsString, Error<'static>> {
    Some(text(term)?).filter(|it| !it.as_bytes().contains(&b'=')).or_badarg()
}

fn all(p: &Process) -> Outcome<'_> {
    let variables = lock(&VARIABLES);
    let pairs =
        variables.iter().map(|(name, value)| [name, value].map(|it| decode(p, it.as_bytes())));
    Ok(p.list(pairs.map(|pair| p.tuple(&pair))))
}

fn get<'a>(p: &'a Process, key: Term<'a>) -> Outcome<'a> {
    Ok(lock(&VARIABLES).get(&name(key)?).map_or(Term::bool(false), |it| decode(p, it.as_bytes())))
}

fn put<'a>(_: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    lock(&VARIABLES).insert(name(key)?, text(value)?);
    Ok(Term::bool(true))
}

fn unset<'a>(_: &'a Process, key: Term<'a>) -> Outcome<'a> {
    lock(&VARIABLES).remove(&name(key)?);
    Ok(Term::bool(true))
}

fn pid(p: &Process) -> Outcome<'_> {
    Ok(p.string(&std::process::id().to_string()))
}

fn program_name(p: &Process) -> Outcome<'_> {
    Ok(decode(p, std::env::args_os().next().unwrap_or_default().as_bytes()))
}
