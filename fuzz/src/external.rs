//! The runtime's `binary_to_term`, and the way back.

#![no_main]

mod seeds;

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::etf;

libfuzzer_sys::fuzz_target!(init: seeds::plant(terms), |bytes: &[u8]| {
    erlcast_runtime::check_round_trip(bytes)
});

/// The terms that tests print, and one of each kind that has no text.
fn terms() -> Vec<Vec<u8>> {
    let outputs = seeds::files(&["tests/cases"], ".out");
    let lines = outputs.iter().flat_map(|text| text.lines()).filter(|it| it.len() < 200);
    let printed = lines.filter_map(|line| parse_term(FileId(0), line.split_once(' ')?.1).ok());
    let node = b"w\x0dnonode@nohost".as_slice();
    let pid = [b"X", node, &[0; 12]].concat();
    let opaque = [
        [b"x", node, &[0; 12]].concat(),
        [b"Z\0\x03", node, &[0; 16]].concat(),
        [b"p".as_slice(), &[0; 28], b"\x01w\x01ma\0a\0", &pid, b"j"].concat(),
        b"C\0\0\0\x01\0w\x01mw\x01rw\x01fj".to_vec(),
        b"P\0\0\0\x01\x78\x9c\xcb\x02\0\0\x6b\0\x6b".to_vec(),
        pid,
    ];
    let opaque = opaque.map(|body| [&[131], &body[..]].concat());
    printed.map(|term| etf::encode(&term)).chain(opaque).collect()
}
