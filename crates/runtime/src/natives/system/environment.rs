//! Environment variables, and what else the program was started with.

use std::ffi::OsString;

use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::natives::io::files::names::{decode, encode};
use crate::sys::environment::{self, VARIABLES};
use crate::sys::{certificates, facts, lock};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "os":"env"/0 => all;
    leaf "os":"getenv"/1 => get;
    leaf "os":"putenv"/2 => put;
    leaf "os":"unsetenv"/1 => unset;
    leaf "os":"getpid"/0 => pid;
    leaf "erlcast":"program_name"/0 => program_name;
    leaf "erlcast":"root_certificates"/0 => root_certificates;
}

fn text(term: Term<'_>) -> Result<OsString, Error<'static>> {
    term.as_string().and_then(encode).map(environment::text).or_badarg()
}

fn name(term: Term<'_>) -> Result<OsString, Error<'static>> {
    let name = Some(text(term)?).filter(|it| !it.as_encoded_bytes().contains(&b'='));
    name.map(environment::spelling).or_badarg()
}

fn all(p: &Process) -> Outcome<'_> {
    let variables = lock(&VARIABLES);
    let pairs = variables
        .iter()
        .map(|(name, value)| [name, value].map(|it| decode(p, it.as_encoded_bytes())));
    Ok(p.list(pairs.map(|pair| p.tuple(&pair))))
}

fn get<'a>(p: &'a Process, key: Term<'a>) -> Outcome<'a> {
    let name = name(key)?;
    Ok(lock(&VARIABLES).get(&name).map_or(Term::bool(false), |it| decode(p, it.as_encoded_bytes())))
}

fn put<'a>(_: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let name = name(key)?;
    lock(&VARIABLES).insert(name, text(value)?);
    Ok(Term::bool(true))
}

fn unset<'a>(_: &'a Process, key: Term<'a>) -> Outcome<'a> {
    let name = name(key)?;
    lock(&VARIABLES).remove(&name);
    Ok(Term::bool(true))
}

fn pid(p: &Process) -> Outcome<'_> {
    Ok(p.string(&facts::process_id().to_string()))
}

fn program_name(p: &Process) -> Outcome<'_> {
    Ok(decode(p, environment::program_name().as_encoded_bytes()))
}

fn root_certificates(p: &Process) -> Outcome<'_> {
    let roots = certificates::roots().map_err(|error| Error::Reason(reason(error)))?;
    Ok(p.list(roots.iter().map(|der| p.binary(der))))
}
