//! What another node sends: packets, fragments and control messages, and what processes do with them.

#![no_main]

mod seeds;

libfuzzer_sys::fuzz_target!(init: seeds::plant(conversations), |bytes: &[u8]| {
    erlcast_runtime::check_packets(bytes)
});

/// Their pid, and a reference of theirs.
const PID: &[u8] = b"Xw\x04peer\0\0\0\x01\0\0\0\0\0\0\0\x01";
const REFERENCE: &[u8] = b"Z\0\x03w\x04peer\0\0\0\x01\0\0\0\x07\0\0\0\0\0\0\0\0";
const NAME: &[u8] = b"w\x04echo";
const PAYLOAD: &[u8] = b"h\x02w\x02okm\0\0\0\x01x";

/// The number of a control message, its further elements, and the term that follows it.
type Signal<'a> = (u8, &'a [&'a [u8]], &'a [u8]);

/// Each control message, whole and in fragments.
fn conversations() -> Vec<Vec<u8>> {
    let function = b"h\x03w\x01mw\x01fa\0";
    let options = b"l\0\0\0\x02w\x04linkw\x07monitorj";
    let signals: [Signal; 21] = [
        (1, &[PID, b"$P"], b""),
        (2, &[b"w\0", b"$P"], PAYLOAD),
        (3, &[PID, b"$P", PAYLOAD], b""),
        (6, &[PID, b"w\0", NAME], PAYLOAD),
        (7, &[PID, b"$P"], b""),
        (8, &[PID, b"$P", b"w\x04kill"], b""),
        (19, &[PID, b"$P", REFERENCE], b""),
        (19, &[PID, NAME, REFERENCE], b""),
        (20, &[PID, NAME, REFERENCE], b""),
        (21, &[PID, b"$P", b"$M", PAYLOAD], b""),
        (22, &[PID, b"$P"], PAYLOAD),
        (24, &[PID, b"$P"], PAYLOAD),
        (26, &[PID, b"$P"], PAYLOAD),
        (28, &[PID, b"$P", b"$S"], PAYLOAD),
        (29, &[REFERENCE, PID, PID, function, options], b"j"),
        (31, &[b"$S", b"$P", b"a\x03", PID], b""),
        (33, &[PID, b"$M"], PAYLOAD),
        (35, &[b"a\x01", PID, b"$P"], b""),
        (36, &[b"a\x01", PID, b"$P"], b""),
        (37, &[b"a\x05", PID, b"$M"], PAYLOAD),
        (37, &[b"a\x14", PID, b"$M"], PAYLOAD),
    ];
    let mut seeds = Vec::new();
    for (code, elements, payload) in signals {
        let control =
            [&[b'h', 1 + elements.len() as u8, b'a', code], &elements.concat()[..]].concat();
        let fragment = |kind: u8, number: u8| [&[131, kind], &[0; 15][..], &[number]].concat();
        let whole = packet(&[&[131, 68, 0], &control, payload]);
        let cut =
            [packet(&[&fragment(69, 2), &[0], &control]), packet(&[&fragment(70, 1), payload])];
        let plain = packet(&[&[112, 131], &control, &[131], payload]);
        seeds.extend(
            [[vec![0], whole], [vec![1], cut.concat()], [vec![1], plain]].map(|it| it.concat()),
        );
    }
    seeds
}

fn packet(parts: &[&[u8]]) -> Vec<u8> {
    let bytes = parts.concat();
    [&(bytes.len() as u16).to_be_bytes(), &bytes[..]].concat()
}
