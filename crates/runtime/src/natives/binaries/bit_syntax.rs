//! The helpers behind the bit syntax, for what generated code does not do inline.

mod build;
mod half;
mod read;
#[cfg(test)]
mod tests;

use erlcast_abi::bits::Segment;
use erlcast_abi::natives::INTERNAL;
use erlcast_abi::term::NONE;

use crate::heap::term::Term;
use crate::vm::native::{self, Error, Name};
use crate::vm::process::Process;

const NAME: &Name = &Name { module: INTERNAL, name: "bit_syntax" };

/// [`Helper::BitsRead`](erlcast_abi::helpers::Helper::BitsRead).
#[unsafe(no_mangle)]
extern "C" fn erlcast_bits_read<'a>(
    p: &'a Process,
    bits: Term<'a>,
    position: usize,
    size: usize,
    segment: usize,
) -> usize {
    native::leaf(p, NAME, [], || {
        let field = bits.as_bits().map(|bits| bits.slice(position, size));
        let value = field.and_then(|field| read::number(p, field, Segment::decode(segment as u32)));
        // A field that does not match raises nothing.
        value.ok_or(Error::Recorded)
    })
}

/// [`Helper::BitsReadUtf`](erlcast_abi::helpers::Helper::BitsReadUtf).
#[unsafe(no_mangle)]
extern "C" fn erlcast_bits_read_utf(bits: Term<'_>, position: usize, segment: usize) -> usize {
    let segment = Segment::decode(segment as u32);
    let character = bits.as_bits().and_then(|bits| read::character(bits, position, segment));
    character.map_or(NONE as usize, |c| Term::small(c as isize).word())
}

/// [`Helper::BitsBuild`](erlcast_abi::helpers::Helper::BitsBuild).
///
/// # Safety
/// There are `count` segments, and the operands that they call for.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_bits_build<'a>(
    p: &'a Process,
    count: usize,
    segments: *const [u8; 4],
    mut operands: *const Term<'a>,
) -> usize {
    // SAFETY: as the caller promises.
    let segments = unsafe { std::slice::from_raw_parts(segments, count) };
    let fields = segments.iter().map(move |&code| {
        let segment = Segment::decode(u32::from_le_bytes(code));
        // SAFETY: the next operands are this segment's.
        unsafe {
            let (value, size) = (*operands, segment.sized.then(|| *operands.add(1)));
            operands = operands.add(1 + usize::from(segment.sized));
            build::Field { segment, value, size }
        }
    });
    native::leaf(p, NAME, [], || build::build(p, fields))
}
