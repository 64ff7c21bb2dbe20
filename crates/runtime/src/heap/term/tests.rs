//! Order, hashes, maps and the external format against simple models.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use erlcast_abi::term::atom::hash;
use expect_test::expect;
use proptest::prelude::*;

use super::strategy::{Tree, config, leaf, tree};
use super::{Map, NESTING, Pairs, Term};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::external::{Style, decode_body, encode};

/// Keys of which some have the same hash: tuples of two atoms whose names do.
fn key(heap: &Heap, number: usize) -> Term<'_> {
    static TWINS: LazyLock<[Atom; 2]> = LazyLock::new(|| {
        let mut seen = HashMap::new();
        let mut names = (0_u64..).map(|it| format!("{:x}", it.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        let twins = names.find_map(|name| Some([seen.insert(hash(&name), name.clone())?, name]));
        twins.unwrap().map(|name| Atom::new(&name).unwrap())
    });
    match number {
        0..4 => heap.tuple(&[TWINS[number % 2].term(), TWINS[number / 2].term()]),
        4..8 => {
            heap.tuple(&[Term::NIL, Term::small(number as isize / 2), TWINS[number % 2].term()])
        }
        8..10 => heap.tuple(&[TWINS[0].term(), key(heap, number - 8)]),
        _ => Term::small(number as isize),
    }
}

#[derive(Clone, Debug)]
enum Change {
    Put(usize, isize),
    Update(usize, isize),
    Take(usize),
    Merge(Vec<(usize, isize)>),
    MergeInto(Vec<(usize, isize)>),
}

fn change() -> impl Strategy<Value = Change> {
    let key = || prop_oneof![0..4_usize, 0..60_usize];
    let pairs = || prop::collection::vec((0..60_usize, 0..9_isize), 0..70);
    prop_oneof![
        6 => (key(), 0..9_isize).prop_map(|(key, value)| Change::Put(key, value)),
        3 => (key(), 0..9_isize).prop_map(|(key, value)| Change::Update(key, value)),
        20 => key().prop_map(Change::Take),
        1 => pairs().prop_map(Change::Merge),
        1 => pairs().prop_map(Change::MergeInto),
    ]
}

fn map_of(heap: &Heap, pairs: impl IntoIterator<Item = (usize, isize)>) -> Map<'_> {
    Map::of(heap.map(pairs.into_iter().map(|(k, v)| (key(heap, k), Term::small(v)))))
}

fn in_batches(map: Map<'_>) -> Vec<(Term<'_>, Term<'_>)> {
    let (mut all, mut position) = (Vec::new(), 0);
    loop {
        let mut pairs = Pairs::new();
        position = map.batch(position, &mut pairs).unwrap();
        all.extend(pairs);
        if position == 0 {
            return all;
        }
    }
}

#[test]
fn abridged_term_has_the_start_of_each_part() {
    let heap = Heap::default();
    let key = heap.tuple(&[Atom::known("user").term(), Term::small(300), heap.binary(b"ab")]);
    assert_eq!(key.abridged().to_be_bytes(), *b"\x33\x20user\0\x12\x02\x58\x60ab\0\0\0");
}

fn encoded(term: Term<'_>, style: Style) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(term, style, &mut bytes).unwrap();
    bytes
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn orders_follow_their_definitions(shared in tree(), a in tree(), b in tree(), x in leaf(), y in leaf()) {
        let heap = Heap::default();
        let after = |tree: &Tree| Tree::Tuple(vec![shared.clone(), tree.clone()]);
        let as_key = |tree: &Tree| Tree::Map((0..40).map(Tree::Int).chain([tree.clone()]).map(|key| (key, Tree::Nil)).collect());
        let deep = |tree: &Tree| (1..NESTING).fold(tree.clone(), |tree, _| after(&tree));
        for (a, b) in [(deep(&a), deep(&b)), (deep(&a), deep(&a)), (after(&a), after(&b)), (as_key(&x), as_key(&y)), (a.clone(), a), (x, y)] {
            let (left, right) = (a.term(&heap), b.term(&heap));
            prop_assert_eq!(left.compare(right), a.compare(&b, false));
            prop_assert_eq!(left.compare_exact(right), a.compare(&b, true));
            prop_assert_eq!(left == right, a.compare(&b, true).is_eq());
            prop_assert!(left != right || left.hash() == right.hash());
            prop_assert!(left != right || left.table_hash() == right.table_hash());
        }
    }

    #[test]
    fn abridged_terms_keep_their_order(trees in prop::collection::vec((leaf(), tree()), 0..12)) {
        let heap = Heap::default();
        let (mut firsts, seconds): (Vec<_>, Vec<_>) = trees.iter().map(|(a, b)| (a.term(&heap), b.term(&heap))).unzip();
        // These differ only in what is cut off or escaped.
        firsts.extend([0.25, 0.75, -0.25, 4.7e18, -4.7e18].map(|value| heap.float(value)));
        firsts.extend(["a", "a\0", "a\0b", "a\x01", "a\x02"].map(|name| Atom::known(name).term()));
        firsts.extend([14, 15, 16].map(|size| heap.tuple(&vec![Term::small(-size); size as usize])));
        let pairs = firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second]));
        let mut terms: Vec<_> = pairs.map(|pair| heap.tuple(&pair)).chain(seconds.clone()).collect();
        terms.sort_by(|a, b| a.compare(*b));
        for (a, b) in terms.iter().zip(terms.iter().skip(1)) {
            let order = a.abridged().cmp(&b.abridged());
            prop_assert!(order.is_eq() || order == a.compare(*b));
        }
    }

    #[test]
    fn encoding_can_be_undone(tree in tree(), minor_version in 0..3_u8, deterministic: bool) {
        let heap = Heap::default();
        let bytes = encoded(tree.term(&heap), Style { minor_version, deterministic, is_local: false });
        prop_assert!(decode_body(&heap, &bytes, Some(|_, _, _| true)) == Some((tree.term(&heap), bytes.len())));
        prop_assert!(decode_body(&heap, &bytes[..bytes.len() - 1], Some(|_, _, _| true)).is_none());
    }

    #[test]
    fn damaged_bytes_give_a_sound_term_or_none(tree in tree(), at: prop::sample::Index, byte: u8) {
        let heap = Heap::default();
        let mut bytes = encoded(tree.term(&heap), Style::default());
        *at.get_mut(&mut bytes) = byte;
        if let Some((term, _)) = decode_body(&heap, &bytes, None) {
            let again = decode_body(&heap, &encoded(term, Style::default()), None);
            prop_assert!(again.is_some_and(|(again, _)| again == term));
        }
    }
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_map_has_one_form_whatever_its_history(changes in prop::collection::vec(change(), 1..120)) {
        let heap = &Heap::default();
        let (mut map, mut model) = (map_of(heap, []), BTreeMap::new());
        for change in changes {
            match change {
                Change::Put(k, v) => {
                    map = map.put(heap, key(heap, k), Term::small(v));
                    model.insert(k, v);
                }
                Change::Update(k, v) => {
                    let updated = map.update(heap, key(heap, k), Term::small(v));
                    prop_assert_eq!(updated.is_some(), model.get_mut(&k).map(|it| *it = v).is_some());
                    map = updated.unwrap_or(map);
                }
                Change::Take(k) => {
                    let taken = map.take(heap, key(heap, k));
                    prop_assert_eq!(taken.and_then(|it| it.0.as_small()), model.remove(&k));
                    map = taken.map_or(map, |it| it.1);
                }
                Change::Merge(pairs) => {
                    map = map.merge(heap, map_of(heap, pairs.clone()));
                    model.extend(pairs);
                }
                Change::MergeInto(pairs) => {
                    map = map_of(heap, pairs.clone()).merge(heap, map);
                    model = pairs.into_iter().chain(model).collect();
                }
            }
            prop_assert!(map.term() == map_of(heap, model.clone()).term());
            prop_assert_eq!(map.len(), model.len());
            prop_assert!(in_batches(map).into_iter().eq(map.iter()));
            for k in 0..60 {
                prop_assert_eq!(map.get(key(heap, k)).and_then(Term::as_small), model.get(&k).copied());
            }
        }
    }
}

/// A table takes the lowest bits for a bucket, the highest for a tag, and some between for a stripe.
#[test]
fn regular_keys_spread_over_the_parts_of_a_table_hash() {
    let heap = Heap::default();
    let families: [&dyn Fn(isize) -> u64; 4] = [
        &|n| Term::small(n).table_hash(),
        &|n| Term::small(n << 16).table_hash(),
        &|n| heap.tuple(&[Term::small(n / 64), Term::small(n % 64)]).table_hash(),
        &|n| heap.binary(format!("user:{n}").as_bytes()).table_hash(),
    ];
    for (family, shift) in families.iter().flat_map(|it| [0, 40, 57].map(|shift| (it, shift))) {
        let mut counts = [0; 128];
        (0..128 * 64).for_each(|n| counts[(family(n) >> shift) as usize % 128] += 1);
        assert!(counts.iter().all(|count| (32..=100).contains(count)), "{counts:?}");
    }
}

#[test]
fn some_keys_collide() {
    let heap = Heap::default();
    assert!(key(&heap, 0) != key(&heap, 3) && key(&heap, 0).hash() == key(&heap, 3).hash());
}

#[test]
fn batches_cover_a_deep_trie() {
    let heap = Heap::default();
    let map = map_of(&heap, (0..5000).map(|key| (key, 0)));
    assert!(in_batches(map).into_iter().eq(map.iter()));
}

#[test]
fn integer_keys_come_in_the_order_of_otp() {
    let heap = Heap::default();
    let map = Map::of(heap.map((1..=34).map(|key| (Term::small(key), Term::NIL))));
    let keys: Vec<_> = map.iter().filter_map(|(key, _)| key.as_small()).take(12).collect();
    expect!["[18, 4, 34, 12, 19, 29, 13, 2, 7, 31, 8, 10]"].assert_eq(&format!("{keys:?}"));
}

proptest! {
    #![proptest_config(config(512))]

    #[test]
    fn bytes_compare_as_slices_do(
        a in prop::collection::vec(0..3_u8, 0..20), at in 0..20_usize, len in 0..20_usize,
    ) {
        let mut b = a.clone();
        b.resize(len.max(at + 1), 1);
        b[at] = 1;
        prop_assert_eq!(super::bits::compare_bytes(&a, &b), a.cmp(&b));
    }
}
