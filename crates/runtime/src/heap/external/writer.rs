//! Adding a few bytes at a time to a vector, for which a call of `memcpy` would cost most.

/// The longest run that is copied without a call.
const SHORT: usize = 32;

#[inline(always)]
pub(super) fn put<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N]) {
    // SAFETY: there is room for the bytes, and they are written before they count.
    unsafe {
        room(out, N).cast::<[u8; N]>().write(bytes);
        out.set_len(out.len() + N);
    }
}

#[inline(always)]
pub(super) fn put_slice(out: &mut Vec<u8>, bytes: &[u8]) {
    // SAFETY: as above. Each pair of copies covers a run that is at least as long as one of them.
    unsafe {
        let target = room(out, bytes.len());
        match bytes.len() {
            0 => {}
            1 => *target = bytes[0],
            2..4 => copy_ends::<2>(bytes, target),
            4..8 => copy_ends::<4>(bytes, target),
            8..16 => copy_ends::<8>(bytes, target),
            16..=SHORT => copy_ends::<16>(bytes, target),
            length => target.copy_from_nonoverlapping(bytes.as_ptr(), length),
        }
        out.set_len(out.len() + bytes.len());
    }
}

/// Copies the first and the last `N` of `bytes`.
///
/// # Safety
/// There are at least `N`, and `target` has room for them all.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(bytes: &[u8], target: *mut u8) {
    let last = bytes.len() - N;
    // SAFETY: as the caller promises.
    unsafe {
        target.cast::<[u8; N]>().write(bytes.as_ptr().cast::<[u8; N]>().read());
        target.add(last).cast::<[u8; N]>().write(bytes.as_ptr().add(last).cast::<[u8; N]>().read());
    }
}

/// The end of `out`, after which there is room for `count` bytes.
#[inline(always)]
fn room(out: &mut Vec<u8>, count: usize) -> *mut u8 {
    if out.capacity() - out.len() < count {
        grow(out, count);
    }
    out.as_mut_ptr().wrapping_add(out.len())
}

#[cold]
#[inline(never)]
fn grow(out: &mut Vec<u8>, count: usize) {
    out.reserve(count);
}
