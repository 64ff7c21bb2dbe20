//! The local time zone.

unsafe extern "C" {
    /// Has the C library read the time zone again, which `localtime_r` need not do.
    safe fn tzset();
}

/// How many seconds local time is ahead of universal time, at so many seconds since 1970.
pub(crate) fn offset_at(seconds: i64) -> Option<i64> {
    let time = libc::time_t::try_from(i128::from(seconds)).ok()?;
    tzset();
    // SAFETY: zeros are a `tm`, and both pointers are to locals.
    let local = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        (!libc::localtime_r(&time, &mut local).is_null()).then_some(local)
    };
    Some(i64::from(local?.tm_gmtoff as i32))
}

/// The seconds since 1970 of a local year, month, day, hour, minute and second.
pub(crate) fn to_universal(fields: [i32; 6], is_summer: Option<bool>) -> i64 {
    let [year, month, day, hour, minute, second] = fields;
    // SAFETY: zeros are a `tm`.
    let mut time: libc::tm = unsafe { std::mem::zeroed() };
    (time.tm_year, time.tm_mon, time.tm_mday) = (year - 1900, month - 1, day);
    (time.tm_hour, time.tm_min, time.tm_sec) = (hour, minute, second);
    time.tm_isdst = is_summer.map_or(-1, i32::from);
    // SAFETY: the pointer is to a local.
    i128::from(unsafe { libc::mktime(&mut time) }) as i64
}
