//! `.beam` files: decoding, checking and lowering.
//!
//! An input that is not a whole file is a list of forms, uncompressed, and gets a file around it.
//! So a mutation reaches the abstract code, and no size or checksum has to agree with it.

#![no_main]

mod middle;
mod seeds;

use erlcast_syntax::{FileId, abstract_format, beam, parse_text, print_module};
use erlcast_term::{Term, etf};

libfuzzer_sys::fuzz_target!(init: seeds::plant(modules), |bytes: &[u8]| match bytes {
    [b'F' | 0x1f, ..] => compile(bytes),
    _ => compile(&file(bytes)),
});

fn modules() -> Vec<Vec<u8>> {
    let forms = |text: &str| abstract_format::encode(&parse_text(text).module)[1..].to_vec();
    let whole = file(&forms("-module(m). f() -> ok."));
    seeds::modules().iter().map(|text| forms(text)).chain([whole]).collect()
}

fn file(forms: &[u8]) -> Vec<u8> {
    let options = Term::tuple([Term::Nil, Term::Nil]);
    let [version, backend] = ["debug_info_v1", "erl_abstract_code"].map(Term::atom);
    let mut debug_info = etf::encode(&Term::tuple([version, backend, options]));
    let first_nil = debug_info.len() - 2;
    debug_info.splice(first_nil..=first_nil, forms.iter().copied());
    let features = [Term::atom("enabled_features"), Term::list([Term::atom("maybe_expr")])];
    let chunks = [
        b"BEAM".to_vec(),
        chunk(b"AtU8", b"\xff\xff\xff\xfe\x10m\x10f"),
        chunk(b"ExpT", &[1, 2, 0, 1].map(u32::to_be_bytes).concat()),
        chunk(b"Meta", &etf::encode(&Term::list([Term::tuple(features)]))),
        chunk(b"Dbgi", &debug_info),
    ];
    chunk(b"FOR1", &chunks.concat())
}

fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let padding = &[0; 3][..data.len().wrapping_neg() % 4];
    [name, &(data.len() as u32).to_be_bytes(), data, padding].concat()
}

fn compile(file: &[u8]) {
    _ = beam::read_interface(file);
    if let Ok(module) = beam::read_module(FileId(0), file) {
        middle::check_and_lower(&module);
        print_module(&module);
    }
}
