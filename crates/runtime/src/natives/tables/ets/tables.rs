//! The natives that work on a table as a whole.

use super::{find, readable, writable};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::sys::clock;
use crate::vm::ets::directory::{self, Listing};
use crate::vm::ets::{Heir, Options, Protection, Table, Type, WriteConcurrency};
use crate::vm::kernel;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "ets":"new"/2 => new;
    leaf "ets":"delete"/1 => delete;
    leaf "ets":"all"/0 => all;
    leaf "ets":"whereis"/1 => whereis;
    leaf "ets":"rename"/2 => rename;
    leaf "ets":"setopts"/2 => set_options;
    leaf "ets":"give_away"/3 => give_away;
    leaf "ets":"safe_fixtable"/2 => fix;
    leaf "ets":"info"/1 => all_info;
    leaf "ets":"info"/2 => info;
}

fn protection(term: Term<'_>) -> Option<Protection> {
    match term.atom_name()? {
        "private" => Some(Protection::Private),
        "protected" => Some(Protection::Protected),
        "public" => Some(Protection::Public),
        _ => None,
    }
}

/// The heir that the rest of an option `{heir, ...}` names. A dead one is none.
fn heir(parts: &[Term<'_>]) -> Option<Option<Heir>> {
    let (pid, data) = match *parts {
        [none] if none == atom!(none) => return Some(None),
        [pid] => (pid.as_pid()?, None),
        [pid, data] => (pid.as_pid()?, Some(Fragment::new(data))),
        _ => return None,
    };
    Some(directory::is_alive(pid).then_some(Heir { pid, data }))
}

/// The name of an option, and the further elements if it is a tuple.
fn split(option: Term<'_>) -> Option<(&'static str, &[Term<'_>])> {
    match option.as_tuple() {
        None => Some((option.atom_name()?, &[])),
        Some([name, rest @ ..]) if !rest.is_empty() => Some((name.atom_name()?, rest)),
        Some(_) => None,
    }
}

fn parse(list: Term<'_>) -> Option<(Options, Protection, Option<Heir>)> {
    let mut options = Options {
        ty: Type::Set,
        key: 0,
        is_named: false,
        read_concurrency: false,
        write_concurrency: WriteConcurrency::No,
        decentralized_counters: false,
        compressed: false,
    };
    let (mut access, mut successor, mut decentralized) = (Protection::Protected, None, None);
    for option in list.to_vec().ok()? {
        match split(option)? {
            ("set", []) => options.ty = Type::Set,
            ("ordered_set", []) => options.ty = Type::OrderedSet,
            ("bag", []) => options.ty = Type::Bag,
            ("duplicate_bag", []) => options.ty = Type::DuplicateBag,
            ("named_table", []) => options.is_named = true,
            ("compressed", []) => options.compressed = true,
            ("keypos", [at]) => options.key = usize::try_from(at.as_small()? - 1).ok()?,
            ("heir", parts) => successor = heir(parts)?,
            ("read_concurrency", [flag]) => options.read_concurrency = flag.as_bool()?,
            ("decentralized_counters", [flag]) => decentralized = Some(flag.as_bool()?),
            ("write_concurrency", [flag]) => {
                options.write_concurrency = match flag.atom_name()? {
                    "false" => WriteConcurrency::No,
                    "true" => WriteConcurrency::Yes,
                    "auto" => WriteConcurrency::Auto,
                    _ => return None,
                }
            }
            _ => access = protection(option)?,
        }
    }
    if access == Protection::Private {
        (options.read_concurrency, options.write_concurrency) = (false, WriteConcurrency::No);
    }
    options.decentralized_counters = match options.write_concurrency {
        WriteConcurrency::No => false,
        WriteConcurrency::Yes => decentralized.unwrap_or(options.ty == Type::OrderedSet),
        WriteConcurrency::Auto => decentralized.unwrap_or(true),
    };
    Some((options, access, successor))
}

fn new<'a>(p: &'a Process, name: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let (name, (options, protection, heir)) = name.as_atom().zip(parse(options)).or_badarg()?;
    kernel::look_for(p, name);
    let handle = directory::create(p, name, options, protection, heir);
    handle.ok_or_else(|| Error::Cause(atom!(already_exists)))
}

fn delete<'a>(p: &'a Process, table: Term<'a>) -> Outcome<'a> {
    let table = writable(p, table)?;
    p.spend(table.storage.totals().objects);
    directory::delete(&table);
    Ok(Term::bool(true))
}

fn all(p: &Process) -> Outcome<'_> {
    kernel::look_around(p);
    Ok(directory::all(p))
}

fn whereis<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let name = name.as_atom().or_badarg()?;
    kernel::look_for(p, name);
    Ok(directory::named(name).map_or(atom!(undefined), |it| it.term(p)))
}

fn rename<'a>(p: &'a Process, table: Term<'a>, name: Term<'a>) -> Outcome<'a> {
    directory::rename(p, &*writable(p, table)?, name.as_atom().or_badarg()?).or_badarg()
}

fn set_options<'a>(p: &'a Process, table: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let table = writable(p, table)?;
    let options = if options.as_tuple().is_some() { vec![options] } else { options.to_vec()? };
    let (mut access, mut successor) = (None, None);
    for option in options {
        match split(option).or_badarg()? {
            ("heir", parts) => successor = Some(heir(parts).or_badarg()?),
            ("protection", &[value]) => access = Some(protection(value).or_badarg()?),
            _ => return Err(Error::Badarg),
        }
    }
    (table.owner() == p.number()).then_some(()).or_badarg()?;
    access.into_iter().for_each(|access| table.protect(access));
    if let Some(heir) = successor {
        directory::listing(&table, |listing| listing.heir = heir);
    }
    Ok(Term::bool(true))
}

fn give_away<'a>(p: &'a Process, table: Term<'a>, to: Term<'a>, gift: Term<'a>) -> Outcome<'a> {
    let table = writable(p, table)?;
    let to = to.as_pid().filter(|&pid| directory::is_alive(pid)).or_badarg()?;
    if table.owner() != p.number() {
        return Err(Error::Cause(atom!(not_owner)));
    } else if to == p.number() {
        return Err(Error::Cause(atom!(owner)));
    }
    directory::give_away(&table, to, gift);
    Ok(Term::bool(true))
}

fn fix<'a>(p: &'a Process, table: Term<'a>, flag: Term<'a>) -> Outcome<'a> {
    directory::fix(p, &*readable(p, table)?, flag.as_bool().or_badarg()?);
    Ok(Term::bool(true))
}

/// Gives what `describe` makes of a table, or `undefined` if there is none.
fn described<'a>(
    p: &Process,
    table: Term<'a>,
    describe: impl FnOnce(&Table, &Listing) -> Option<Term<'a>>,
) -> Outcome<'a> {
    let described =
        find(p, table)?.and_then(|it| directory::listing(&it, |listing| describe(&it, listing)));
    described.unwrap_or(Some(atom!(undefined))).or_badarg()
}

fn all_info<'a>(p: &'a Process, table: Term<'a>) -> Outcome<'a> {
    #[rustfmt::skip]
    let items = [
        atom!(id), atom!(decentralized_counters), atom!(read_concurrency), atom!(write_concurrency),
        atom!(compressed), atom!(memory), atom!(owner), atom!(heir), atom!(name), atom!(size),
        atom!(node), atom!(named_table), atom!("type"), atom!(keypos), atom!(protection),
    ];
    described(p, table, |table, listing| {
        items.iter().try_rfold(Term::NIL, |list, &item| {
            let name = item.atom_name()?;
            let value = own_fact(p, table, name).or_else(|| listed_fact(p, listing, name))?;
            Some(p.cons(p.tuple(&[item, value]), list))
        })
    })
}

fn info<'a>(p: &'a Process, table: Term<'a>, item: Term<'a>) -> Outcome<'a> {
    let name = item.atom_name().unwrap_or_default();
    match find(p, table)?.and_then(|table| own_fact(p, &table, name)) {
        Some(fact) => Ok(fact),
        None => described(p, table, |_, listing| listed_fact(p, listing, name)),
    }
}

/// A fact that needs no lock on the directory.
fn own_fact<'a>(p: &'a Process, table: &Table, item: &str) -> Option<Term<'a>> {
    let options = &table.options;
    Some(match item {
        "size" => p.int(table.storage.totals().objects),
        "memory" => p.int(table.words()),
        "owner" => Term::pid(table.owner()),
        "node" => Term::this_node(),
        "keypos" => p.int(options.key + 1),
        "named_table" => Term::bool(options.is_named),
        "compressed" => Term::bool(options.compressed),
        "decentralized_counters" => Term::bool(options.decentralized_counters),
        "read_concurrency" => Term::bool(options.read_concurrency),
        "write_concurrency" => match options.write_concurrency {
            WriteConcurrency::Auto => atom!(auto),
            other => Term::bool(other == WriteConcurrency::Yes),
        },
        "type" => match options.ty {
            Type::Set => atom!(set),
            Type::OrderedSet => atom!(ordered_set),
            Type::Bag => atom!(bag),
            Type::DuplicateBag => atom!(duplicate_bag),
        },
        "protection" => match table.protection() {
            Protection::Private => atom!(private),
            Protection::Protected => atom!(protected),
            Protection::Public => atom!(public),
        },
        "fixed" => Term::bool(table.storage.is_fixed()),
        "stats" => Term::bool(false),
        "binary" => Term::NIL,
        _ => return None,
    })
}

fn listed_fact<'a>(p: &'a Process, listing: &Listing, item: &str) -> Option<Term<'a>> {
    let fixed_at = match item {
        "id" => return Some(listing.id(p)),
        "name" => return Some(listing.name.term()),
        "heir" => return Some(listing.heir.as_ref().map_or(atom!(none), |it| Term::pid(it.pid))),
        "safe_fixed_monotonic_time" => p.int(listing.fixed_at),
        "safe_fixed" => {
            const MILLION: i64 = 1_000_000;
            let micros = (listing.fixed_at + clock::offset()) / 1000;
            let parts = [micros / MILLION / MILLION, micros / MILLION % MILLION, micros % MILLION];
            p.tuple(&parts.map(|part| p.int(part)))
        }
        _ => return None,
    };
    let fixers =
        listing.fixers.iter().map(|(&pid, &count)| p.tuple(&[Term::pid(pid), p.int(count)]));
    Some(if listing.fixers.is_empty() {
        Term::bool(false)
    } else {
        p.tuple(&[fixed_at, p.list(fixers)])
    })
}
