//! A table's storage against a list of its objects.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::{Cursor, Options, Scan, Storage, Type, WriteConcurrency};
use crate::heap::term::Term;
use crate::heap::term::strategy::config;
use crate::heap::{Fragment, Heap};

/// A key and a value.
type Object = (isize, isize);

#[derive(Clone, Debug)]
enum Change {
    Insert(Object),
    InsertNew(Vec<Object>),
    Delete(isize),
    DeleteObject(Object),
    DeleteBelow(isize),
    Clear,
    Fix(bool),
}

fn change() -> impl Strategy<Value = Change> {
    let object = || (0..60_isize, 0..3_isize);
    prop_oneof![
        60 => object().prop_map(Change::Insert),
        10 => prop::collection::vec(object(), 0..4).prop_map(Change::InsertNew),
        10 => (0..60_isize).prop_map(Change::Delete),
        10 => object().prop_map(Change::DeleteObject),
        3 => (0..60_isize).prop_map(Change::DeleteBelow),
        1 => Just(Change::Clear),
        3 => any::<bool>().prop_map(Change::Fix),
    ]
}

/// `{Key div 10, Key rem 10}`, so that a key points into its object and has a prefix.
fn key_term(heap: &Heap, key: isize) -> Term<'_> {
    heap.tuple(&[Term::small(key / 10), Term::small(key % 10)])
}

fn object_term(heap: &Heap, (key, value): Object) -> Term<'_> {
    heap.tuple(&[Term::small(value), key_term(heap, key)])
}

fn object_of(object: &Fragment) -> Object {
    let [value, key] = object.term().as_array().unwrap();
    let [tens, ones] = key.as_array().unwrap().map(|it| it.as_small().unwrap());
    (10 * tens + ones, value.as_small().unwrap())
}

struct Both {
    ty: Type,
    storage: Storage,
    model: Vec<Object>,
}

impl Both {
    fn new(ty: Type, striped: bool) -> Both {
        let options = Options {
            ty,
            key: 1,
            is_named: false,
            read_concurrency: false,
            write_concurrency: if striped { WriteConcurrency::Yes } else { WriteConcurrency::No },
            decentralized_counters: false,
            compressed: false,
        };
        Both { ty, storage: Storage::new(&options), model: Vec::new() }
    }

    fn add_to_model(&mut self, object: Object) {
        if matches!(self.ty, Type::Set | Type::OrderedSet) {
            self.model.retain(|it| it.0 != object.0);
        }
        if self.ty != Type::Bag || !self.model.contains(&object) {
            self.model.push(object);
        }
    }

    fn apply(&mut self, heap: &Heap, change: &Change) {
        match *change {
            Change::Insert(object) => {
                let copy = Fragment::new(object_term(heap, object));
                self.storage.change(key_term(heap, object.0), |row| row.insert(self.ty, copy));
                self.add_to_model(object);
            }
            Change::InsertNew(ref objects) => {
                let keyed = |&it: &Object| (key_term(heap, it.0), object_term(heap, it));
                let are_new = objects.iter().all(|new| self.model.iter().all(|it| it.0 != new.0));
                let keyed: Vec<_> = objects.iter().map(keyed).collect();
                assert_eq!(self.storage.insert_all(&keyed, true), are_new);
                objects.iter().filter(|_| are_new).for_each(|&it| self.add_to_model(it));
            }
            Change::Delete(key) => {
                self.storage.change(key_term(heap, key), |row| row.remove(|_| true));
                self.model.retain(|it| it.0 != key);
            }
            Change::DeleteObject(object) => {
                let key = key_term(heap, object.0);
                self.storage.change(key, |row| row.remove(|it| object_of(it) == object));
                self.model.retain(|&it| it != object);
            }
            Change::DeleteBelow(end) => {
                (0..end).for_each(|it| self.apply(heap, &Change::Delete(it)))
            }
            Change::Clear => {
                assert_eq!(self.storage.clear(), std::mem::take(&mut self.model).len())
            }
            Change::Fix(is_fixed) => self.storage.set_fixed(is_fixed),
        }
    }

    fn keys(&self) -> BTreeSet<isize> {
        self.model.iter().map(|it| it.0).collect()
    }

    /// The next key, and the cursor after it.
    fn next<'a>(
        &self,
        heap: &'a Heap,
        at: Cursor<'_>,
        scan: Scan<'_>,
    ) -> Option<(isize, Cursor<'a>)> {
        let mut key = None;
        let cursor =
            self.storage.scan(heap, at, scan, |row| key.replace(object_of(&row[0]).0).is_some());
        key.zip(cursor)
    }
}

fn table_type() -> impl Strategy<Value = Type> {
    prop::sample::select(vec![Type::Set, Type::OrderedSet, Type::Bag, Type::DuplicateBag])
}

fn changes() -> impl Strategy<Value = Vec<Change>> {
    prop::collection::vec(change(), 0..150)
}

#[test]
fn a_writer_to_one_range_does_not_keep_out_a_writer_to_another() {
    let (heap, mut both) = (Heap::default(), Both::new(Type::OrderedSet, true));
    (0..60).for_each(|key| both.apply(&heap, &Change::Insert((key, 0))));
    let remove_last =
        || both.storage.change(key_term(&Heap::default(), 59), |it| it.remove(|_| true));
    let (sender, removed) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        both.storage.change(key_term(&heap, 0), |_| {
            scope.spawn(|| sender.send(remove_last()));
            assert_eq!(removed.recv_timeout(std::time::Duration::from_secs(60)), Ok(1));
        });
    });
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn lookups_agree(ty in table_type(), striped: bool, changes in changes()) {
        let (heap, mut both) = (Heap::default(), Both::new(ty, striped));
        for change in &changes {
            both.apply(&heap, change);
            prop_assert_eq!(both.storage.totals().objects, both.model.len());
        }
        for key in 0..60 {
            let found: Vec<_> = both.storage.read(key_term(&heap, key), |it| it.iter().map(object_of).collect());
            prop_assert!(found.iter().eq(both.model.iter().filter(|it| it.0 == key)));
        }
    }

    #[test]
    fn a_traversal_meets_each_lasting_key_once(
        ty in table_type(), striped: bool, by_key: bool, before in changes(), during in changes(),
    ) {
        let (heap, mut both) = (Heap::default(), Both::new(ty, striped));
        before.iter().for_each(|change| both.apply(&heap, change));
        both.storage.set_fixed(by_key);
        let mut during = during.iter().filter(|it| !matches!(it, Change::Fix(_)));
        let (mut lasting, mut seen, mut cursor) = (both.keys(), BTreeSet::new(), Cursor::Start);
        while let Some((key, next)) = both.next(&heap, cursor, Scan::default()) {
            // Unless the table is fixed, a key that is deleted and inserted again is a new one.
            prop_assert!(seen.insert(key) || !(by_key || lasting.contains(&key)));
            for change in during.by_ref().take(3) {
                both.apply(&heap, change);
                lasting = &lasting & &both.keys();
            }
            cursor = if by_key { both.storage.cursor_after(key_term(&heap, key)).unwrap() } else { next };
        }
        prop_assert!(lasting.is_subset(&seen));
    }

    #[test]
    fn a_prefix_gives_its_range_in_order(
        changes in changes(), tens in 0..7_isize, descending: bool, striped: bool,
    ) {
        let (heap, mut both) = (Heap::default(), Both::new(Type::OrderedSet, striped));
        changes.iter().for_each(|change| both.apply(&heap, change));
        let scan = Scan { descending, pattern: Some(heap.tuple(&[Term::small(tens), atom!("_")])) };
        let first = both.next(&heap, Cursor::Start, scan);
        let steps = std::iter::successors(first, |it| both.next(&heap, it.1, scan));
        let mut expected: Vec<_> = both.keys().into_iter().filter(|key| key / 10 == tens).collect();
        expected.sort_by_key(|&key| if descending { -key } else { key });
        prop_assert_eq!(steps.map(|it| it.0).collect::<Vec<_>>(), expected);
    }
}
