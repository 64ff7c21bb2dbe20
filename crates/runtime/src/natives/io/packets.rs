//! `erlang:decode_packet/3`.

use crate::heap::term::Term;
use crate::io::packets::{Limits, NoPacket, PacketType};
use crate::natives::binaries::bitstrings::{as_binary, sub_binary};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"decode_packet"/3 => decode_packet;
}

fn decode_packet<'a>(
    p: &'a Process,
    ty: Term<'a>,
    binary: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let ty = PacketType::of(ty).ok_or(Error::Cause(atom!(badopt)))?;
    let binary = as_binary(binary)?;
    let mut limits = Limits::NONE;
    let mut options = options.items();
    for option in options.by_ref() {
        let [name, value] = option.as_array().or_badarg()?;
        let value = value.as_int::<u32>().or_badarg()? as usize;
        match (name.atom_name(), u8::try_from(value)) {
            (Some("packet_size"), _) => limits.packet_size = value,
            (Some("line_length"), _) => limits.line_length = value,
            (Some("line_delimiter"), Ok(byte)) if ty == PacketType::Line => {
                limits.line_delimiter = byte;
            }
            _ => return Err(Error::Badarg),
        }
    }
    options.end()?;
    let bytes = binary.to_bytes();
    Ok(match ty.size(&bytes, limits) {
        Ok(size) => {
            let packet = ty.term(p, &bytes[..size], |part| sub_binary(p, binary, part));
            p.tuple(&[atom!(ok), packet, sub_binary(p, binary, size..bytes.len())])
        }
        Err(NoPacket::More(size)) => {
            p.tuple(&[atom!(more), size.map_or(atom!(undefined), |size| p.int(size))])
        }
        Err(NoPacket::Invalid) => p.tuple(&[atom!(error), atom!(invalid)]),
    })
}
