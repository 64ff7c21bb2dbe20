//! The local time zone, which is the system's whatever `TZ` says.

use std::ptr::null;

use windows_sys::Win32::Foundation::{FILETIME, SYSTEMTIME};
use windows_sys::Win32::System::Time::{
    FileTimeToSystemTime, GetTimeZoneInformationForYear, SystemTimeToFileTime,
    SystemTimeToTzSpecificLocalTime, TIME_ZONE_INFORMATION,
};

use super::{EPOCH, TICKS_PER_SECOND, checked, seconds, ticks};

/// How many seconds local time is ahead of universal time, at so many seconds since 1970.
pub(crate) fn offset_at(seconds: i64) -> Option<i64> {
    let ticks = u64::try_from(seconds.checked_add(EPOCH)?.checked_mul(TICKS_PER_SECOND)?).ok()?;
    let time = FILETIME { dwLowDateTime: ticks as u32, dwHighDateTime: (ticks >> 32) as u32 };
    let [mut universal, mut local] = [SYSTEMTIME::default(); 2];
    // SAFETY: each call reads one local and writes another.
    unsafe {
        checked(FileTimeToSystemTime(&time, &mut universal)).ok()?;
        checked(SystemTimeToTzSpecificLocalTime(null(), &universal, &mut local)).ok()?;
    }
    Some(seconds_of(&local)? - seconds)
}

/// The seconds since 1970 of a local year, month, day, hour, minute and second.
pub(crate) fn to_universal(fields: [i32; 6], is_summer: Option<bool>) -> i64 {
    /// The calendar repeats after so many years and seconds, and the system's ends in 30827.
    const CYCLE: (i32, i64) = (400, 146_097 * 86_400);
    let cycles = (fields[0] - 30_000).max(0) / CYCLE.0;
    let year = (fields[0] - cycles * CYCLE.0) as u16;
    let [_, month, day, hour, minute, second] = fields.map(|field| field as u16);
    let local = SYSTEMTIME {
        wYear: year,
        wMonth: month,
        wDay: day,
        wHour: hour,
        wMinute: minute,
        wSecond: second,
        ..Default::default()
    };
    let local = seconds_of(&local).unwrap_or(0);

    let mut zone = TIME_ZONE_INFORMATION::default();
    // SAFETY: it writes only the zone, which stays that of Greenwich if it fails.
    unsafe { GetTimeZoneInformationForYear(year, null(), &mut zone) };
    let has_summer = zone.DaylightDate.wMonth != 0;
    let [standard, summer] =
        [zone.StandardBias, zone.DaylightBias].map(|bias| local + i64::from(zone.Bias + bias) * 60);
    let is_summer =
        has_summer && is_summer.unwrap_or_else(|| offset_at(summer) == Some(local - summer));
    i64::from(cycles) * CYCLE.1 + if is_summer { summer } else { standard }
}

fn seconds_of(time: &SYSTEMTIME) -> Option<i64> {
    let mut result = FILETIME::default();
    // SAFETY: it reads the one and writes the other.
    checked(unsafe { SystemTimeToFileTime(time, &mut result) }).ok()?;
    Some(seconds(ticks(result)))
}
