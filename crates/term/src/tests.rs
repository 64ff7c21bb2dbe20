use std::cmp::Ordering;
use std::io::Write;
use std::sync::Arc;

use expect_test::expect;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{BigInt, Bits, Float, MAX_DEPTH, MAX_INTEGER_BITS, Mfa, Term, etf};

fn float(value: f64) -> Term {
    Term::Float(Float(value))
}

fn bits(bits: &[bool]) -> Term {
    let mut result = Bits::default();
    bits.iter().for_each(|&bit| result.push_bit(bit));
    Term::Bits(Arc::new(result))
}

fn ascending() -> Vec<Term> {
    vec![
        Term::integer(-(BigInt::from(1) << 70u32)),
        float(-1.5),
        Term::Int(-1),
        float(9007199254740992.0),
        Term::Int(9007199254740993),
        Term::atom("Upper"),
        Term::atom("end"),
        Term::atom("été"),
        Term::ExternalFun(Arc::new(Mfa::new("m", "+", 2))),
        Term::tuple([Term::Int(2)]),
        Term::tuple([Term::Int(1), Term::Int(1)]),
        Term::map([(Term::Int(2), Term::Nil)]),
        Term::map([(float(1.0), Term::Nil)]),
        Term::Nil,
        Term::list_with_tail([Term::Int(97)], Term::Int(0)),
        Term::string("a\"\n"),
        Term::list_with_tail([Term::Int(97)], Term::binary([])),
        bits(&[false]),
        Term::binary([0]),
        Term::binary("é"),
    ]
}

#[test]
fn terms_are_ordered_as_in_erlang() {
    let terms = ascending();
    for (i, a) in terms.iter().enumerate() {
        for (j, b) in terms.iter().enumerate() {
            assert_eq!(a.compare(b), i.cmp(&j), "{a} and {b}");
        }
    }
    assert_eq!(Term::Int(0).compare(&float(-0.0)), Ordering::Equal);
}

#[test]
fn terms_display_as_source_text() {
    expect![[
        r#"[-1180591620717411303424,-1.5,-1,9.007199254740992e15,9007199254740993,'Upper','end',été,fun m:'+'/2,{2},{1,1},#{2 => []},#{1.0 => []},[],[97|0],"a\"\n",[97|<<>>],<<0:1>>,<<0>>,<<"é"/utf8>>]"#
    ]]
    .assert_eq(&Term::list(ascending()).to_string());
    let floats = [-0.0, 100.0, 1000.0, 0.001, 0.0001, 0.00001, 123456.0, 1.5e300, 5e-324];
    expect!["[-0.0,100.0,1.0e3,0.001,0.0001,1.0e-5,123456.0,1.5e300,5.0e-324]"]
        .assert_eq(&Term::list(floats.map(float)).to_string());
}

#[test]
fn text_is_read_with_any_spacing() {
    let all = Term::list(ascending());
    assert_eq!(all.to_string().parse(), Ok(all));
    let term: Term = r#" { $a, -16#ff , [ 1 | b ], #{ k => << "a", 1 : 1 >> } } "#.parse().unwrap();
    expect!["{97,-255,[1|b],#{k => <<97,1:1>>}}"].assert_eq(&term.to_string());
    for text in ["", "{a", "a b", "[1,]", "X", "1 + 1", "1.0e999", "<<1:99999999999>>", "'a"] {
        assert!(text.parse::<Term>().is_err(), "{text}");
    }
    assert!("[".repeat(1_000_000).parse::<Term>().is_err());
}

#[test]
fn map_keys_are_exact_and_the_last_value_counts() {
    let keys = [float(0.0), Term::Int(2), float(-0.0), Term::Int(2)];
    let map = Term::map(keys.into_iter().zip((1..).map(Term::Int)));
    expect!["#{2 => 4,-0.0 => 3,0.0 => 1}"].assert_eq(&map.to_string());
    assert_eq!(map.map_get(&float(2.0)), None);
    assert_eq!(map.map_get(&Term::Int(2)), Some(&Term::Int(4)));
}

#[test]
fn compressed_terms_decode_if_their_size_is_right() {
    let term = Term::list(ascending());
    let plain = &etf::encode(&term)[1..];
    let compress = |size: usize| {
        let header = [&[131, 80], &(size as u32).to_be_bytes()[..]].concat();
        let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        etf::decode(&encoder.finish().unwrap())
    };
    assert_eq!(compress(plain.len()), Ok(term));
    assert_eq!(compress(plain.len() - 1), Err(etf::Error::Invalid("compressed data")));
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| etf::decode(&[vec![131], [104, 1].repeat(depth), vec![106]].concat());
    assert!(nested(MAX_DEPTH - 1).is_ok());
    assert_eq!(nested(1_000_000), Err(etf::Error::TooDeep));
}

#[test]
fn integers_are_bounded() {
    let power = |bits| etf::decode(&etf::encode(&Term::integer(BigInt::from(1) << bits)));
    assert!(power(MAX_INTEGER_BITS - 1).is_ok());
    assert_eq!(power(MAX_INTEGER_BITS), Err(etf::Error::Invalid("size of an integer")));
}

#[test]
fn integer_segments_end_in_their_highest_bits() {
    let segment = |value: i32, is_little| {
        let mut bits = Bits::default();
        bits.push_integer(&value.into(), 20, is_little);
        bits.bytes
    };
    assert_eq!(segment(0x7abcde, false), [0xab, 0xcd, 0xe0]);
    assert_eq!(segment(0x7abcde, true), [0xde, 0xbc, 0xa0]);
    assert_eq!(segment(-2, true), [0xfe, 0xff, 0xf0]);
}

fn term() -> impl Strategy<Value = Term> {
    let leaf = prop_oneof![
        (-2..300i64).prop_map(Term::Int),
        any::<i128>().prop_map(|n| Term::integer(BigInt::from(n >> (n & 127)))),
        any::<f64>().prop_map(|x| Term::float(x).unwrap_or(Term::Nil)),
        vec(any::<char>(), 0..3).prop_map(|name| Term::atom(String::from_iter(name))),
        vec(any::<bool>(), 0..18).prop_map(|b| bits(&b)),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Term::tuple),
            vec(inner.clone(), 0..4).prop_map(Term::list),
            (vec(inner.clone(), 0..4), inner.clone()).prop_map(|(a, b)| Term::list_with_tail(a, b)),
            vec((inner.clone(), inner), 0..4).prop_map(Term::map),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn encoding_round_trips(term in term()) {
        prop_assert_eq!(etf::decode(&etf::encode(&term)), Ok(term));
    }

    #[test]
    fn text_round_trips(term in term()) {
        prop_assert_eq!(term.to_string().parse(), Ok(term));
    }

    #[test]
    fn damaged_bytes_give_an_error_or_a_sound_term(term in term(), at: usize, byte: u8) {
        let mut bytes = etf::encode(&term);
        let at = at % bytes.len();
        prop_assert!(etf::decode(&bytes[..at]).is_err());
        bytes[at] = byte;
        if let Ok(other) = etf::decode(&bytes) {
            prop_assert_eq!(etf::decode(&etf::encode(&other)), Ok(other));
        }
    }

    #[test]
    fn both_orders_are_total(a in term(), b in term(), c in term()) {
        prop_assert_eq!(a.compare_exact(&b).is_eq(), a == b);
        for compare in [Term::compare, Term::compare_exact] {
            prop_assert_eq!(compare(&a, &b), compare(&b, &a).reverse());
            if compare(&a, &b) == compare(&b, &c) {
                prop_assert_eq!(compare(&a, &c), compare(&a, &b));
            }
        }
    }

    #[test]
    fn floats_read_back(value in any::<f64>().prop_filter("finite", |x| x.is_finite())) {
        prop_assert_eq!(Float(value).to_string().parse().map(Float), Ok(Float(value)));
    }
}
