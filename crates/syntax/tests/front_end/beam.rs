//! `.beam` files, sound and damaged.

use erlcast_syntax::{FileId, abstract_format, beam, parse_text, print_module};
use erlcast_term::{Term, etf};
use expect_test::expect;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{TOUR, config};

fn file(debug_info: &[u8]) -> Vec<u8> {
    let sized = |data: &[u8]| [&(data.len() as u32).to_be_bytes(), data].concat();
    let chunk = |name: &[u8], data: &[u8]| {
        [name, &sized(data), &[0; 3][..data.len().wrapping_neg() % 4]].concat()
    };
    let atoms = [&(-2i32).to_be_bytes()[..], b"\x40tour\x08\x11a_rather_long_one"].concat();
    let exports = [1u32, 2, 3, 9].map(u32::to_be_bytes).concat();
    let chunks = [chunk(b"AtU8", &atoms), chunk(b"ExpT", &exports), chunk(b"Dbgi", debug_info)];
    [&b"FOR1"[..], &sized(&[b"BEAM".to_vec(), chunks.concat()].concat())].concat()
}

fn debug_info(backend: &str, forms: Term) -> Vec<u8> {
    let data = Term::tuple([forms, Term::Nil]);
    etf::encode(&Term::tuple([Term::atom("debug_info_v1"), Term::atom(backend), data]))
}

fn tour() -> Vec<u8> {
    let forms = abstract_format::to_terms(&parse_text(TOUR).module).unwrap();
    file(&debug_info("erl_abstract_code", Term::list(forms)))
}

#[test]
fn forms_and_exports_are_read() {
    let module = beam::read_module(FileId(0), &tour()).unwrap();
    assert_eq!(print_module(&module), print_module(&parse_text(TOUR).module));
    assert!(
        module.functions().all(|(_, source)| source.file_name == "nofile" && source.form.line > 20)
    );
    let interface = beam::read_interface(&tour()).unwrap();
    assert_eq!(format!("{}:{}", interface.name, interface.exports[0]), "tour:a_rather_long_one/3");
}

#[test]
fn unusable_files_say_why() {
    let files = [
        b"-module(m).".to_vec(),
        tour()[..100].to_vec(),
        file(&debug_info("erl_abstract_code", Term::atom("none"))),
        file(b"\0\x08des3_cbc"),
        file(&debug_info("elixir_erl", Term::Nil)),
        file(&debug_info("erl_abstract_code", Term::list([Term::tuple([Term::atom("x")])]))),
    ];
    let show = |bytes: Vec<u8>| format!("{}\n", beam::read_module(FileId(0), &bytes).unwrap_err());
    expect![[r#"
        this is not a BEAM file
        the BEAM file is damaged: it is cut short
        the BEAM file has no debug information; compile it with `erlc +debug_info`
        the BEAM file's debug information is encrypted; compile it with `erlc +debug_info`
        the BEAM file was not compiled from Erlang: its debug information is for `elixir_erl`
        the BEAM file is damaged: expected a form in the abstract format
    "#]]
    .assert_eq(&files.map(show).concat());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn damaged_bytes_give_an_error_or_a_sound_tree(edits in vec((any::<Index>(), any::<u8>(), any::<bool>()), 1..3)) {
        static TOUR: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(tour);
        let mut bytes = TOUR.clone();
        for (at, byte, in_tables) in edits {
            let end = if in_tables { 100 } else { bytes.len() };
            *at.get_mut(&mut bytes[..end]) = byte;
        }
        prop_assert!(beam::read_interface(&bytes).is_ok() || bytes[..100] != TOUR[..100]);
        if let Ok(module) = beam::read_module(FileId(0), &bytes) {
            let again = abstract_format::decode(FileId(0), &abstract_format::encode(&module)).unwrap();
            prop_assert_eq!(print_module(&again), print_module(&module));
        }
    }
}
