//! How the system lays out addresses, options and control data, and what Erlang calls their parts.
//!
//! These are descriptions and not code, so one encoder and one decoder serve them all.

pub(crate) use crate::sys::net::socket::layout::*;

/// Describes a C struct, from rows such as `port: sin_port as PORT`.
macro_rules! record {
    ($type:ty { $($name:ident: $field:ident as $shape:expr),* $(,)? }) => {
        Shape::Record(size_of::<$type>(), &[$(Field {
            name: stringify!($name),
            offset: offset_of!($type, $field),
            shape: &$shape,
        }),*])
    };
}
pub(in crate::sys) use record;

/// Makes [`Names`] of the constants in the caller's `system`, from pairs such as `up IFF_UP`.
macro_rules! names {
    ($($name:tt $constant:ident),* $(,)?) => { &[$((stringify!($name), system::$constant as i32)),*] };
}
pub(in crate::sys) use names;

/// Numbers, each with its name.
pub(crate) type Names = &'static [(&'static str, i32)];

#[derive(Clone, Copy)]
pub(crate) enum Width {
    Byte,
    Short,
    /// Two bytes, the more significant first. As in OTP, the port 65536 is taken for 0.
    NetworkShort,
    Int,
    Unsigned,
    Long,
}

pub(crate) enum Shape {
    /// An `int` that is 0 or not.
    Flag,
    Integer(Width),
    /// An integer, some of whose values have names.
    Named(Width, Names),
    /// A `short` whose bits have names.
    Bits(Names),
    /// An `int` from 0 to 255, or -1 for the default.
    Hops,
    /// An `int` or a byte with IPv4's type of service.
    ServiceType,
    Ipv4,
    Ipv6,
    /// A socket address of any family.
    Address,
    /// The kind of an interface's hardware, and its address.
    HardwareAddress,
    /// Up to this many characters.
    Text(usize),
    /// A struct of this size.
    Record(usize, &'static [Field]),
    /// A [`LINGER`].
    Linger,
    /// A [`MEMBERSHIP`], a [mode](FILTER_MODES), a count, and that many IPv4 addresses.
    SourceFilter,
    /// A [`FAILURE`], and the address of whoever reported it.
    Failure,
    /// Items of control data.
    Items,
    /// Bytes that are not taken apart.
    Opaque,
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) offset: usize,
    pub(crate) shape: &'static Shape,
}

impl Width {
    pub(crate) fn size(self) -> usize {
        match self {
            Width::Byte => 1,
            Width::Short | Width::NetworkShort => 2,
            Width::Int | Width::Unsigned => 4,
            Width::Long => size_of::<isize>(),
        }
    }

    /// The integer that `bytes` start with.
    pub(crate) fn read(self, bytes: &[u8]) -> Option<i64> {
        Some(match self {
            Width::Byte => (*bytes.first()?).into(),
            Width::Short => u16::from_ne_bytes(*bytes.first_chunk()?).into(),
            Width::NetworkShort => u16::from_be_bytes(*bytes.first_chunk()?).into(),
            Width::Int => i32::from_ne_bytes(*bytes.first_chunk()?).into(),
            Width::Unsigned => u32::from_ne_bytes(*bytes.first_chunk()?).into(),
            Width::Long => isize::from_ne_bytes(*bytes.first_chunk()?) as i64,
        })
    }

    /// The bytes of `value`, if it fits.
    pub(crate) fn write(self, value: i64) -> Option<Vec<u8>> {
        let bytes: &[u8] = match self {
            Width::Byte => &[u8::try_from(value).ok()?],
            Width::Short => &u16::try_from(value).ok()?.to_ne_bytes(),
            Width::NetworkShort => &(i32::try_from(value).ok()? as u16).to_be_bytes(),
            Width::Int => &i32::try_from(value).ok()?.to_ne_bytes(),
            Width::Unsigned => &u32::try_from(value).ok()?.to_ne_bytes(),
            Width::Long => &isize::try_from(value).ok()?.to_ne_bytes(),
        };
        Some(bytes.to_vec())
    }
}

pub(crate) const INT: Shape = Shape::Integer(Width::Int);
