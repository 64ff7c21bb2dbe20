//! The collector and the copier, on generated heaps.
//!
//! Each root has a twin in a heap that is never collected and shares nothing with the first. Freed
//! blocks are poisoned in tests, so a term that was not moved faults or differs from its twin.

use std::ptr::NonNull;
use std::sync::Arc;

use erlcast_abi::term::CONS;
use proptest::prelude::*;
use proptest::sample::Index;

use super::shared::{Buffer, Handle};
use super::{Collection, Fragment, Heap, Resource, Root, Tracer, literal};
use crate::heap::term::strategy::{Tree, config, tree};
use crate::heap::term::{Kind, Reference, Term};

#[derive(Clone, Debug)]
enum Step {
    Build(Tree),
    Literal(Tree),
    Pair(Index, Index),
    Drop(Index),
    Resource,
    /// A slice of a bitstring as generated code makes it, even of an inline one.
    Slice(Index, Index, Index),
    Append(Index, usize),
    Adopt(Index),
    CopyFragment(Index),
    Import(Index),
    /// Adds a root to the open list, whose last cell may be old.
    Extend(Index),
    Collect(Collection),
}

fn step() -> impl Strategy<Value = Step> {
    let index = any::<Index>;
    let bits = (prop::collection::vec(any::<bool>(), 0..900), 0..9_usize);
    prop_oneof![
        3 => tree().prop_map(Step::Build),
        3 => bits.prop_map(|(bits, skip)| Step::Build(Tree::Bits(bits, skip))),
        1 => tree().prop_map(Step::Literal),
        2 => (index(), index()).prop_map(|(a, b)| Step::Pair(a, b)),
        4 => index().prop_map(Step::Drop),
        1 => Just(Step::Resource),
        4 => (index(), index(), index()).prop_map(|(a, b, c)| Step::Slice(a, b, c)),
        4 => (index(), 0..1200_usize).prop_map(|(a, len)| Step::Append(a, len)),
        2 => index().prop_map(Step::Adopt),
        2 => index().prop_map(Step::CopyFragment),
        1 => index().prop_map(Step::Import),
        2 => index().prop_map(Step::Extend),
        5 => Just(Step::Collect(Collection::Minor)),
        1 => Just(Step::Collect(Collection::Major)),
        1 => Just(Step::Collect(Collection::Compact)),
    ]
}

fn root(heap: &Heap, term: Term<'_>) -> Root {
    // SAFETY: the tests give terms of `heap`, and show their roots to each of its collections.
    unsafe { Root::new(heap, term) }
}

struct World<'t> {
    heap: Heap,
    twins: &'t Heap,
    roots: Vec<(Root, Term<'t>)>,
    /// The first and last cells of a list under construction, and the twins of its items.
    open: (Root, Root, Vec<Term<'t>>),
    resource: Arc<Resource>,
    /// A count of every buffer that a root has had.
    buffers: Vec<(NonNull<Buffer>, Fragment)>,
}

impl<'t> World<'t> {
    fn new(twins: &'t Heap) -> World<'t> {
        let heap = Heap::default();
        let cell = heap.list([Term::NIL]);
        let open = (root(&heap, cell), root(&heap, cell), vec![Term::NIL]);
        let resource = Arc::new(Resource { id: 7, bytes: 8, value: Box::new(()) });
        let roots = vec![(Root::default(), Term::NIL)];
        World { heap, twins, roots, open, resource, buffers: Vec::new() }
    }

    fn pick(&self, index: &Index) -> (Term<'_>, Term<'t>) {
        let (root, twin) = index.get(&self.roots);
        (root.get(&self.heap), *twin)
    }

    /// The term that a step makes, and its twin.
    fn make(&self, step: &Step) -> Option<(Term<'_>, Term<'t>)> {
        let (heap, twins) = (&self.heap, self.twins);
        let copied = |index, copy: fn(&Heap, Fragment) -> Term<'_>| {
            let (term, twin) = self.pick(index);
            (copy(heap, Fragment::new(term)), twin)
        };
        Some(match step {
            Step::Build(tree) => (tree.term(heap), tree.term(twins)),
            Step::Literal(tree) => (literal::make(tree.term(&Heap::default())), tree.term(twins)),
            Step::Pair(a, b) => {
                let (a, b) = (self.pick(a), self.pick(b));
                (heap.tuple(&[a.0, b.0]), twins.tuple(&[a.1, b.1]))
            }
            Step::Resource => {
                let twin = twins.reference(Reference { id: self.resource.id, owner: 0 });
                (heap.resource(self.resource.clone()), twin)
            }
            Step::Slice(index, start, len) => {
                let (term, twin) = self.pick(index);
                let (bits, twin) = (term.as_bits()?, twin.as_bits()?);
                let start = start.index(bits.len() + 1);
                let len = len.index(bits.len() - start + 1);
                let (bytes, offset) = bits.slice(start, len).raw();
                // SAFETY: the owner of a bitstring holds its bytes.
                let slice = unsafe { heap.slice(bits.owner(), bytes, offset, len) };
                (slice, twins.bits_with(len, |target| twin.slice(start, len).copy_to(target)))
            }
            Step::Append(index, extra) => {
                let (term, twin) = self.pick(index);
                let (bits, twin) = (term.as_bits()?, twin.as_bits()?);
                let fill = |bytes: &mut [u8], first: usize| {
                    let ones = (first..first + extra).step_by(1 + extra % 5);
                    ones.for_each(|at| bytes[at / 8] |= 0x80 >> (at % 8));
                };
                let longer = twins.bits_with(twin.len() + extra, |bytes| {
                    twin.copy_to(&mut bytes[..twin.len().div_ceil(8)]);
                    fill(bytes, twin.len());
                });
                (heap.append(bits, *extra, fill), longer)
            }
            Step::Adopt(index) => copied(index, Heap::adopt),
            Step::CopyFragment(index) => copied(index, |heap, it| heap.copy_fragment(&it)),
            Step::Import(index) => copied(index, |heap, it| heap.import(it.term())),
            Step::Drop(_) | Step::Extend(_) | Step::Collect(_) => return None,
        })
    }

    fn take(&mut self, step: &Step) {
        if let Some((term, twin)) = self.make(step) {
            let owner =
                term.as_bits().filter(|_| !matches!(step, Step::Literal(_))).map(|it| it.owner());
            let buffer = owner.and_then(|owner| Handle::of(owner, Kind::Buffer)?.buffer());
            let is_new = |buffer: &_| self.buffers.iter().all(|(seen, _)| seen != buffer);
            // A literal keeps its buffers for good.
            let is_literal = owner.is_some_and(|it| literal::Literals::all().contains(it.word()));
            let watched =
                buffer.filter(is_new).filter(|_| !is_literal).zip(owner.map(Fragment::new));
            let root = root(&self.heap, term);
            self.buffers.extend(watched);
            self.roots.push((root, twin));
        }
        match step {
            Step::Drop(index) if self.roots.len() > 1 => {
                self.roots.swap_remove(index.index(self.roots.len()));
            }
            Step::Extend(index) => self.extend(index),
            Step::Collect(collection) => self.collect(*collection),
            _ => {}
        }
    }

    fn extend(&mut self, index: &Index) {
        let (heap, (item, twin)) = (&self.heap, self.pick(index));
        let (last, cell) = (self.open.1.get(heap).word(), heap.list([item]));
        let tail = ((last - CONS as usize) as *mut usize).wrapping_add(1);
        if last.wrapping_sub(heap.old_start) < heap.old_bytes {
            heap.remember(tail);
        }
        // SAFETY: it is the tail of a cell that only the open list has.
        unsafe { tail.write(cell.word()) };
        self.open.1 = root(heap, cell);
        self.open.2.push(twin);
    }

    fn collect(&mut self, collection: Collection) {
        let World { heap, roots, open, .. } = self;
        let all = || roots.iter().map(|it| &it.0).chain([&open.0, &open.1]);
        heap.verify(0, |tracer| all().for_each(|root| tracer.root(root))).unwrap();
        heap.request(collection);
        heap.collect(roots.len(), |tracer| all().for_each(|root| tracer.root(root)));
        assert!(roots.iter().all(|(root, twin)| root.get(heap) == *twin));
        assert!(open.0.get(heap).items().eq(open.2.iter().copied()));
    }

    /// Whether only the test still has the resource and the buffers.
    fn has_let_go(resource: &Arc<Resource>, buffers: &[(NonNull<Buffer>, Fragment)]) -> bool {
        // SAFETY: the fragment beside a buffer keeps it alive.
        let is_last =
            |(buffer, _): &(NonNull<Buffer>, _)| unsafe { buffer.as_ref() }.holders() == 1;
        Arc::strong_count(resource) == 1 && buffers.iter().all(is_last)
    }
}

/// A server has thousands of such processes.
#[test]
fn a_process_that_waits_and_keeps_little_stays_small() {
    let mut heap = Heap::default();
    for _ in 0..5000 {
        let state = root(&heap, heap.list([Term::NIL; 100]));
        heap.rest();
        if heap.wanted().is_some() {
            heap.collect(0, |tracer| tracer.root(&state));
        }
        let (young, old) = heap.capacity();
        assert!(young + old < 6000, "{young} young words and {old} old");
    }
}

/// The collections that a large heap needs while `fetch` runs again and again: all, and major.
fn collections_for(keeps_last: bool, fetch: impl Fn(&Heap) -> Term<'_>) -> (usize, usize) {
    let mut heap = Heap::default();
    let state = root(&heap, heap.list(vec![Term::NIL; 20_000]));
    let (mut all, mut major) = (0, 0);
    for _ in 0..5000 {
        let fetched = fetch(&heap);
        let last = root(&heap, if keeps_last { fetched } else { Term::NIL });
        if heap.wanted().is_some() {
            all += 1;
            major += usize::from(heap.collect(0, |tracer| {
                tracer.root(&state);
                tracer.root(&last);
            }));
        }
    }
    (all, major)
}

#[test]
fn many_handles_to_one_large_target_count_once() {
    let binary = Fragment::build(|heap| heap.binary(&vec![0; 4 << 20]));
    let array = Fragment::build(|heap| {
        heap.resource(Arc::new(Resource { id: 7, bytes: 4 << 20, value: Box::new(()) }))
    });
    for (row, keeps_last) in [(&binary, true), (&binary, false), (&array, true), (&array, false)] {
        let (all, major) = collections_for(keeps_last, |heap| heap.copy_fragment(row));
        assert!(all < 50 && major < 5, "{all} collections, {major} of them major");
    }
}

#[test]
fn new_large_targets_still_bring_collections() {
    let fetch = |heap: &Heap| {
        let array = Arc::new(Resource { id: 7, bytes: 4 << 20, value: Box::new(()) });
        heap.adopt(Fragment::build(|scratch| scratch.resource(array)));
        assert!(heap.young_handles.iter().count() <= 4);
        Term::NIL
    };
    collections_for(false, |heap| fetch(heap));
}

#[test]
fn a_copy_that_ends_within_a_byte_stops_appends_to_that_byte() {
    let heap = Heap::default();
    let whole = heap.binary(&[1; 100]).as_bits().unwrap();
    let base = heap.append(whole, 3, |_, _| {}).as_bits().unwrap();
    let longer = heap.append(base, 1, |_, _| {});
    assert_eq!(longer.as_bits().unwrap().raw(), base.raw());
    let _copy = Fragment::new(longer);
    let after_copy = heap.append(longer.as_bits().unwrap(), 1, |_, _| {});
    assert_ne!(after_copy.as_bits().unwrap().raw(), base.raw());
}

#[test]
fn a_collection_puts_each_key_of_a_large_map_beside_its_leaf() {
    let mut heap = Heap::default();
    let numbers = (0..5000).map(Term::small);
    let map = root(&heap, heap.map(numbers.map(|number| (heap.tuple(&[number]), number))));
    heap.collect(0, |tracer| tracer.root(&map));

    let (mut unseen, mut leaves) = (vec![map.get(&heap).as_object(Kind::HashMap).unwrap()[1]], 0);
    while let Some(branch) = unseen.pop() {
        let Some((key, value)) = branch.as_cons() else {
            unseen.extend(&branch.as_object(Kind::HashNode).unwrap()[1..]);
            continue;
        };
        assert!(key.as_array() == Some([value]));
        assert_eq!(key.word().abs_diff(branch.word()) / size_of::<usize>(), 2);
        leaves += 1;
    }
    assert_eq!(leaves, 5000);
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn terms_survive_and_nothing_leaks(steps in prop::collection::vec(step(), 1..80), by_dropping: bool) {
        let twins = Heap::default();
        let mut world = World::new(&twins);
        steps.iter().for_each(|step| world.take(step));
        world.collect(Collection::Minor);
        if by_dropping {
            world.heap = Heap::default();
        } else {
            world.roots.clear();
            world.open = Default::default();
            world.collect(Collection::Major);
            prop_assert_eq!((world.heap.used_words(), world.heap.shared_words()), (0, 0));
        }
        prop_assert!(World::has_let_go(&world.resource, &world.buffers));
    }
}
