//! Checks a heap and its roots before a collection, under `ERLCAST_GC_STRESS`.
//!
//! It walks what the roots reach, and reads no word before it knows that the heap has it. The young
//! terms are checked every time. The old ones are checked after each major collection, and between
//! those as often as their number allows.

use std::fmt;

use erlcast_abi::bits::{
    INLINE_BYTES, SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER, SLICE_PAYLOAD,
};
use erlcast_abi::term::{BOXED, CONS, KIND_SHIFT, NONE};
use rustc_hash::FxHashSet;

use super::literal::{Area, Literals};
use super::shared::{Buffer, Handle};
use super::{Collection, Heap, Tracer};
use crate::heap::term::{Kind, Term, header_kind, header_words, is_cell, is_header, is_pointer};
use crate::sys::sort;

/// The words of old terms and frames that are checked for each collection, on average.
const OLD_WORDS_PER_COLLECTION: usize = 16;
const WORD: usize = size_of::<usize>();

/// What is wrong, and the word that it is wrong with.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(super) problem: Problem,
    word: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    NoTerm,
    Foreign,
    BadObject,
    BadSlice,
    UnlistedHandle,
    /// A minor collection would leave it pointing to freed memory.
    HiddenYoung,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self.problem {
            Problem::NoTerm => "is no term",
            Problem::Foreign => "points outside the heap",
            Problem::BadObject => "points to no whole object",
            Problem::BadSlice => "is a slice whose owner lacks its bytes",
            Problem::UnlistedHandle => "is a handle that the heap does not list",
            Problem::HiddenYoung => "is young, and in a place that a minor collection skips",
        };
        write!(f, "{:#x} {problem}", self.word)
    }
}

/// Lists the roots that a minor or a major collection would see.
pub(crate) struct Roots {
    is_minor: bool,
    places: Vec<*mut usize>,
}

impl Tracer for Roots {
    fn is_minor(&self) -> bool {
        self.is_minor
    }

    unsafe fn visit(&mut self, place: *mut usize) {
        self.places.push(place);
    }
}

impl Heap {
    /// `stack` and `roots` are what [`Heap::collect`] takes.
    pub(crate) fn verify(&self, stack: usize, roots: impl Fn(&mut Roots)) -> Result<(), Fault> {
        let list = |is_minor| {
            let mut list = Roots { is_minor, places: Vec::new() };
            roots(&mut list);
            list.places
        };
        let period = 1 + (self.old_used + stack) / OLD_WORDS_PER_COLLECTION;
        let checks_old =
            self.wants_major() || usize::from(self.minor_collections()).is_multiple_of(period);

        let mut places = list(true);
        let remembered = self.remembered.take();
        places.extend(remembered.iter().flat_map(|tails| tails.iter()));
        self.remembered.set(remembered);
        let mut verifier = Verifier::new(self, checks_old, &places);
        if checks_old {
            for place in list(false) {
                verifier.check_not_hidden(place)?;
                places.push(place);
            }
        }
        while let Some(place) = places.pop() {
            verifier.check(place, &mut places)?;
        }
        Ok(())
    }

    /// Whether `term` is immediate, a literal, or starts in this heap.
    pub(crate) fn owns(&self, term: Term<'_>) -> bool {
        let word = term.word();
        !is_pointer(word)
            || Literals::all().contains(word)
            || self.old_area().contains(word)
            || self.young_areas().any(|area| area.contains(word))
    }

    fn wants_major(&self) -> bool {
        self.wanted() > Some(Collection::Minor)
    }

    fn old_area(&self) -> Area {
        Area { start: self.old.start() as usize, bytes: self.old_used * WORD }
    }

    fn young_areas(&self) -> impl Iterator<Item = Area> {
        std::iter::once(self.nursery.area()).chain(self.chunks.areas())
    }
}

struct Verifier {
    checks_old: bool,
    /// Whether old places may point to young terms, since a major collection comes next.
    is_major: bool,
    literals: Literals,
    old: Area,
    /// In the order of their addresses.
    young: Vec<Area>,
    handles: FxHashSet<usize>,
    /// The places outside the young generation that a minor collection visits.
    minor_places: FxHashSet<*mut usize>,
    seen: FxHashSet<usize>,
}

impl Verifier {
    fn new(heap: &Heap, checks_old: bool, minor_places: &[*mut usize]) -> Verifier {
        let mut young: Vec<_> = heap.young_areas().collect();
        sort::by_key(&mut young, |area| area.start);
        let old_handles = checks_old.then(|| heap.old_handles.iter()).into_iter().flatten();
        let handles = heap.young_handles.iter().chain(old_handles);
        Verifier {
            checks_old,
            is_major: heap.wants_major(),
            literals: Literals::all(),
            old: heap.old_area(),
            young,
            handles: handles.map(|handle| std::ptr::from_ref(handle) as usize).collect(),
            minor_places: minor_places.iter().copied().filter(|_| checks_old).collect(),
            seen: FxHashSet::default(),
        }
    }

    fn young_area(&self, address: usize) -> Option<Area> {
        let after = self.young.partition_point(|area| area.start <= address);
        self.young[..after].last().copied().filter(|area| area.contains(address))
    }

    /// Checks a root, or a place in an old term.
    fn check_not_hidden(&self, place: *mut usize) -> Result<(), Fault> {
        if self.is_major {
            return Ok(());
        }
        // SAFETY: a place is a root, or a word of an object that has been checked.
        let word = unsafe { *place };
        if is_pointer(word)
            && self.young_area(word).is_some()
            && !self.minor_places.contains(&place)
        {
            return Err(Fault { problem: Problem::HiddenYoung, word });
        }
        Ok(())
    }

    /// Checks the term at `place`, and adds the places in it to `pending`.
    fn check(&mut self, place: *mut usize, pending: &mut Vec<*mut usize>) -> Result<(), Fault> {
        // SAFETY: a place is a root, or a word of an object that has been checked.
        let word = unsafe { *place };
        let fault = |problem| Fault { problem, word };
        if is_header(word) || word == NONE as usize {
            return Err(fault(Problem::NoTerm));
        }
        if self.old.contains(place as usize) && self.checks_old {
            self.check_not_hidden(place)?;
        }
        if !is_pointer(word) || self.is_skipped(word) || !self.seen.insert(word) {
            return Ok(());
        }
        if is_cell(word) {
            let cell = (word - CONS as usize) as *mut usize;
            self.check_room(cell, 2).map_err(fault)?;
            pending.extend([cell, cell.wrapping_add(1)]);
            return Ok(());
        }
        let object = word.wrapping_sub(BOXED as usize) as *mut usize;
        let (kind, words) = self.header(object).map_err(fault)?;
        match kind {
            _ if kind <= Kind::Record => {
                pending.extend((1..=words).map(|at| object.wrapping_add(at)))
            }
            Kind::Slice => {
                self.check_slice(object, words).map_err(fault)?;
                pending.push(object.wrapping_add(SLICE_OWNER as usize));
            }
            Kind::Buffer | Kind::Resource if !self.handles.contains(&(object as usize)) => {
                return Err(fault(Problem::UnlistedHandle));
            }
            _ => {}
        }
        Ok(())
    }

    fn is_skipped(&self, word: usize) -> bool {
        self.literals.contains(word) || (!self.checks_old && self.old.contains(word))
    }

    fn check_room(&self, start: *mut usize, words: usize) -> Result<(), Problem> {
        let address = start as usize;
        let area =
            if self.old.contains(address) { Some(self.old) } else { self.young_area(address) };
        let area = area.ok_or(Problem::Foreign)?;
        if !start.is_aligned() || words > (area.end() - address) / WORD {
            return Err(Problem::BadObject);
        }
        Ok(())
    }

    /// The kind of an object that lies whole in the heap, and the words after its header.
    fn header(&self, object: *mut usize) -> Result<(Kind, usize), Problem> {
        self.check_room(object, 1)?;
        // SAFETY: the heap has that word.
        let header = unsafe { *object };
        if !is_header(header) || header as u8 >> KIND_SHIFT > Kind::External as u8 {
            return Err(Problem::BadObject);
        }
        self.check_room(object, 1 + header_words(header))?;
        // SAFETY: it is a header of a known kind.
        Ok((unsafe { header_kind(header) }, header_words(header)))
    }

    fn check_slice(&self, slice: *mut usize, words: usize) -> Result<(), Problem> {
        if words != SLICE_PAYLOAD as usize {
            return Err(Problem::BadObject);
        }
        // SAFETY: the heap has the words of a slice there.
        let [size, address, offset, owner] = [SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER]
            .map(|at| unsafe { *slice.add(at as usize) });
        if !is_pointer(owner) || is_cell(owner) {
            return Err(Problem::BadSlice);
        }
        let object = (owner - BOXED as usize) as *mut usize;
        if !self.is_skipped(owner)
            && matches!(self.header(object)?.0, Kind::Buffer | Kind::Resource)
            && !self.handles.contains(&(object as usize))
        {
            return Err(Problem::UnlistedHandle);
        }
        // SAFETY: it is a literal or an object of the heap, and a listed handle has its buffer.
        let bytes = unsafe {
            let owner = Term::from_word(owner);
            match Handle::of(owner, Kind::Buffer).and_then(Handle::buffer) {
                Some(buffer) => {
                    Area { start: Buffer::bytes(buffer) as usize, bytes: buffer.as_ref().capacity }
                }
                None if owner.kind() == Some(Kind::InlineBits) => Area {
                    start: object.add(INLINE_BYTES as usize) as usize,
                    bytes: (*object.add(SIZE as usize)).div_ceil(8),
                },
                // Only its NIF knows which bytes a resource keeps.
                None if owner.kind() == Some(Kind::Resource) => return Ok(()),
                None => return Err(Problem::BadSlice),
            }
        };
        let end = address.saturating_add(offset.saturating_add(size).div_ceil(8));
        if offset >= 8 || address < bytes.start || end > bytes.end() {
            return Err(Problem::BadSlice);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{Fragment, Root};

    /// Has `plant` damage a heap whose root is the old list `[{1}]`, and checks what is found.
    #[track_caller]
    fn check(plant: impl FnOnce(&Heap, &Root), expected: Option<Problem>) {
        let (mut heap, root) = (Heap::default(), Root::default());
        root.0.set(heap.list([heap.tuple(&[Term::small(1)])]).word());
        heap.request(Collection::Major);
        heap.collect(0, |collector| collector.root(&root));
        plant(&heap, &root);
        let found = heap.verify(0, |roots| roots.root(&root));
        assert_eq!(found.err().map(|fault| fault.problem), expected);
    }

    /// The word at `at` of a cell or an object.
    fn place(term: Term<'_>, at: u32) -> *mut usize {
        ((term.word() / WORD * WORD) as *mut usize).wrapping_add(at as usize)
    }

    fn overwrite(term: Term<'_>, at: u32, word: usize) {
        // SAFETY: the tests name words that their terms have, and then only verify the heap.
        unsafe { place(term, at).write(word) };
    }

    #[test]
    fn a_term_of_a_fragment_is_found_inside_a_tuple() {
        let fragment = Fragment::build(|heap| heap.float(1.5));
        let plant = |heap: &Heap, root: &Root| root.0.set(heap.tuple(&[fragment.term()]).word());
        check(plant, Some(Problem::Foreign));
    }

    #[test]
    fn an_old_cell_with_a_young_tail_must_be_remembered() {
        let extend = |heap: &Heap, root: &Root| {
            overwrite(root.get(heap), 1, heap.list([Term::NIL]).word());
        };
        check(extend, Some(Problem::HiddenYoung));
        let remember = |heap: &Heap, root: &Root| {
            heap.remember(place(root.get(heap), 1));
            extend(heap, root);
        };
        check(remember, None);
    }

    #[test]
    fn damaged_objects_are_found() {
        check(|heap, root| overwrite(root.get(heap), 0, NONE as usize), Some(Problem::NoTerm));
        let behead =
            |heap: &Heap, root: &Root| overwrite(root.get(heap).as_cons().unwrap().0, 0, 0);
        check(behead, Some(Problem::BadObject));
        let stretch = |heap: &Heap, root: &Root| {
            root.0.set(heap.binary(&[0; 100]).word());
            overwrite(root.get(heap), SIZE, 101 * 8);
        };
        check(stretch, Some(Problem::BadSlice));
    }

    #[test]
    fn a_young_root_that_a_minor_collection_skips_is_found() {
        let (heap, root) = (Heap::default(), Root::default());
        root.0.set(heap.float(1.5).word());
        let found = heap.verify(0, |roots| {
            if !roots.is_minor() {
                roots.root(&root);
            }
        });
        assert_eq!(found.unwrap_err().problem, Problem::HiddenYoung);
    }
}
