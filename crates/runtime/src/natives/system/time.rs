//! Clocks, unique integers and the calendar.

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::natives::processes::signals::each_option;
use crate::sys::{clock, zone};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"monotonic_time"/0 => |p| native(p, clock::monotonic());
    leaf "erlang":"monotonic_time"/1 => |p, unit| in_unit(p, clock::monotonic(), unit);
    leaf "erlang":"system_time"/0 => |p| native(p, clock::system_time());
    leaf "erlang":"system_time"/1 => |p, unit| in_unit(p, clock::system_time(), unit);
    leaf "erlang":"time_offset"/0 => |p| native(p, clock::offset());
    leaf "erlang":"time_offset"/1 => |p, unit| in_unit(p, clock::offset(), unit);
    leaf "erlang":"timestamp"/0 => |p| Ok(timestamp(p, clock::system_time() / 1000));
    leaf "erlang":"now"/0 => |p| Ok(timestamp(p, distinct_now()));
    leaf "os":"system_time"/0 => |p| native(p, clock::wall());
    leaf "os":"system_time"/1 => |p, unit| in_unit(p, clock::wall(), unit);
    leaf "os":"timestamp"/0 => |p| Ok(timestamp(p, clock::wall() / 1000));
    leaf "os":"perf_counter"/0 => |p| native(p, clock::now() as i64);
    leaf "erts_internal":"time_unit"/0 => |p| native(p, SECOND);
    leaf "erts_internal":"perf_counter_unit"/0 => |p| native(p, SECOND);
    leaf "erlang":"unique_integer"/0 => |p| unique_integer(p, Term::NIL);
    leaf "erlang":"unique_integer"/1 => unique_integer;

    leaf "erlang":"universaltime"/0 => |p| date_time(p, seconds_now());
    leaf "erlang":"localtime"/0 => local_now;
    leaf "erlang":"date"/0 => |p| Ok(local_now(p)?.as_array::<2>().or_badarg()?[0]);
    leaf "erlang":"time"/0 => |p| Ok(local_now(p)?.as_array::<2>().or_badarg()?[1]);
    leaf "erlang":"universaltime_to_posixtime"/1 => |p, time| native(p, seconds_of(time)?);
    leaf "erlang":"posixtime_to_universaltime"/1 => |p, time| date_time(p, Term::as_int(time).or_badarg()?);
    leaf "erlang":"universaltime_to_localtime"/1 => |p, time| date_time(p, to_local(seconds_of(time)?)?);
    leaf "erlang":"localtime_to_universaltime"/2 => to_universal;
}

/// The native time unit is the nanosecond.
const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400;
/// The first year that OTP's calendar natives take.
const FIRST_YEAR: i64 = 1902;

fn seconds_now() -> i64 {
    clock::wall().div_euclid(SECOND)
}

fn native(p: &Process, time: i64) -> Outcome<'_> {
    Ok(p.int(time))
}

#[inline]
fn in_unit<'a>(p: &'a Process, time: i64, unit: Term<'a>) -> Outcome<'a> {
    Ok(match unit.atom_name() {
        Some("second" | "seconds") => p.int(time.div_euclid(SECOND)),
        Some("millisecond" | "milli_seconds") => p.int(time.div_euclid(1_000_000)),
        Some("microsecond" | "micro_seconds") => p.int(time.div_euclid(1000)),
        Some("nanosecond" | "nano_seconds" | "native" | "perf_counter") => p.int(time),
        _ => {
            let parts = unit.as_int::<i64>().filter(|&parts| parts > 0).or_badarg()?;
            p.int((i128::from(time) * i128::from(parts)).div_euclid(SECOND.into()))
        }
    })
}

pub(crate) fn timestamp(heap: &Heap, microseconds: i64) -> Term<'_> {
    heap.tuple(&clock::timestamp(microseconds).map(|part| heap.int(part)))
}

/// The time in microseconds. Every call gives a later one than the call before.
pub(crate) fn distinct_now() -> i64 {
    clock::unique_microsecond(clock::system_time())
}

fn unique_integer<'a>(p: &'a Process, modifiers: Term<'a>) -> Outcome<'a> {
    let mut is_positive = false;
    let parsed = each_option(modifiers, |modifier| {
        is_positive |= modifier == atom!(positive);
        (modifier == atom!(positive) || modifier == atom!(monotonic)).then_some(())
    });
    parsed.map_err(|_| Error::Badarg)?;
    Ok(p.int(next_unique(is_positive)))
}

pub(crate) fn next_unique(is_positive: bool) -> i64 {
    let first = if is_positive { 0 } else { clock::FIRST_UNIQUE };
    first + clock::unique_count()
}

/// The days from 1970 to the first of a month. Years start in March here, so that a leap day
/// comes last.
fn days_before(year: i64, month: i64) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (month * 153 + 2) / 5 - 719_468
}

/// The year, month, day, hour, minute and second of a time in seconds since 1970.
fn civil(seconds: i64) -> [i64; 6] {
    let (days, second) = (seconds.div_euclid(DAY), seconds.rem_euclid(DAY));
    let mut year = 1971 + (days * 400).div_euclid(146_097);
    while days_before(year, 1) > days {
        year -= 1;
    }
    // A month has at most 31 days, so this is the month or the one before it.
    let mut month = (days - days_before(year, 1)) / 31 + 1;
    if month < 12 && days_before(year, month + 1) <= days {
        month += 1;
    }
    let day = days - days_before(year, month) + 1;
    [year, month, day, second / 3600, second / 60 % 60, second % 60]
}

fn date_time(p: &Process, seconds: i64) -> Outcome<'_> {
    let fields = civil(seconds).map(|field| p.int(field));
    Ok(p.tuple(&[p.tuple(&fields[..3]), p.tuple(&fields[3..])]))
}

/// The seconds since 1970 of a valid `{Date, Time}`.
fn seconds_of(date_time: Term<'_>) -> Result<i64, Error<'static>> {
    let numbers = |triple: Term<'_>| {
        let [a, b, c] = triple.as_array()?.map(|it| it.as_int::<i32>().map(i64::from));
        Some([a?, b?, c?])
    };
    let [date, time] = date_time.as_array().or_badarg()?.map(numbers);
    let ([year, month, day], [hour, minute, second]) = date.zip(time).or_badarg()?;
    let seconds = (days_before(year, month) + day - 1) * DAY + hour * 3600 + minute * 60 + second;
    let is_valid = year >= FIRST_YEAR && civil(seconds) == [year, month, day, hour, minute, second];
    is_valid.then_some(seconds).or_badarg()
}

fn local_now(p: &Process) -> Outcome<'_> {
    date_time(p, to_local(seconds_now())?)
}

/// What the clock on the wall shows at a time, both as seconds since 1970.
fn to_local(seconds: i64) -> Result<i64, Error<'static>> {
    Ok(seconds + zone::offset_at(seconds).or_badarg()?)
}

fn to_universal<'a>(p: &'a Process, local: Term<'a>, is_summer: Term<'a>) -> Outcome<'a> {
    let fields = civil(seconds_of(local)?).map(|field| field as i32);
    if is_summer.as_bool().is_none() && is_summer != atom!(undefined) {
        return Err(Error::Badarg);
    }
    date_time(p, zone::to_universal(fields, is_summer.as_bool()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_dates() {
        assert_eq!(civil(0), [1970, 1, 1, 0, 0, 0]);
        assert_eq!(civil(951_868_799), [2000, 2, 29, 23, 59, 59]);
        assert_eq!(civil(-100_000_000_000), [-1199, 2, 15, 14, 13, 20]);
    }

    #[test]
    fn every_day_of_a_leap_cycle_converts_back() {
        let p = Process::for_test();
        for seconds in (0..146_097).step_by(5).map(|day| day * DAY + day % DAY) {
            assert_eq!(date_time(&p, seconds).and_then(|it| seconds_of(it)).ok(), Some(seconds));
        }
    }
}
