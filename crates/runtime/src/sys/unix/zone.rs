//! The local time zone.

unsafe extern "C" {
    /// Has the C library read the time zone again, which `localtime_r` need not do.
    safe fn tzset();
}

/// How many seconds local time is ahead of universal time, at so many seconds since 1970.
pub(crate) fn offset_at(seconds: i64) -> Option<i64> {
    tzset();
    Some(i64::from(local(seconds)?.tm_gmtoff as i32))
}

fn local(seconds: i64) -> Option<libc::tm> {
    let time = i128::from(seconds).try_into().ok()?;
    // SAFETY: zeros are a `tm`, and both pointers are to locals.
    unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        (!libc::localtime_r(&time, &mut local).is_null()).then_some(local)
    }
}

/// The seconds since 1970 of a local year, month, day, hour, minute and second.
pub(crate) fn to_universal(fields: [i32; 6], is_summer: Option<bool>) -> i64 {
    if is_summer != Some(true) {
        return make_time(fields, is_summer);
    }
    // Where a zone has no summer time, a recent glibc makes up an hour for it. OTP does not.
    let standard = make_time(fields, Some(false));
    if has_summer_near(standard) { make_time(fields, is_summer) } else { standard }
}

/// Whether the zone has summer time within the eight and a half years that OTP looks at.
fn has_summer_near(seconds: i64) -> bool {
    const STRIDE: i64 = 61 * 86_400;
    const STRIDES: i64 = 51;
    let is_summer = |distance: i64| local(seconds + distance).is_some_and(|time| time.tm_isdst > 0);
    (0..=STRIDES).any(|step| is_summer(step * STRIDE) || is_summer(-step * STRIDE))
}

fn make_time(fields: [i32; 6], is_summer: Option<bool>) -> i64 {
    let [year, month, day, hour, minute, second] = fields;
    // SAFETY: zeros are a `tm`.
    let mut time: libc::tm = unsafe { std::mem::zeroed() };
    (time.tm_year, time.tm_mon, time.tm_mday) = (year - 1900, month - 1, day);
    (time.tm_hour, time.tm_min, time.tm_sec) = (hour, minute, second);
    time.tm_isdst = is_summer.map_or(-1, i32::from);
    // SAFETY: the pointer is to a local.
    i128::from(unsafe { libc::mktime(&mut time) }) as i64
}
