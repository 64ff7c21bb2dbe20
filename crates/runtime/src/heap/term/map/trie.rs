//! The hash tries of large maps.
//!
//! ```text
//! node       a HashNode: a bit for each of the 16 branches that it has, then those branches
//! leaf       the cell [Key | Value]
//! collision  a tuple of leaves in key order, where all the 64 bits of a hash are used up
//! ```
//!
//! Each level takes the next four bits of a key's hash, from the lowest. A leaf lies at the first
//! level where no other key shares its path, so a set of keys has one trie, however it came about.
//! No trie is deeper than 17, which bounds the recursion here.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{Pair, Pairs};
use crate::heap::Heap;
use crate::heap::term::{Kind, Term};
use crate::sys::memory;

const LEVEL_BITS: u32 = 4;
const BRANCHES: usize = 1 << LEVEL_BITS;
const LEVELS: u32 = u64::BITS / LEVEL_BITS;

/// The fields of a node.
#[derive(Clone, Copy)]
struct Node<'a>(&'a [Term<'a>]);

impl<'a> Node<'a> {
    #[inline(always)]
    fn of(term: Term<'a>) -> Option<Node<'a>> {
        term.as_object(Kind::HashNode).map(Node)
    }

    /// The same, on the way to a key. Which branch is read depends on the bitmap, so in a large
    /// trie the two would miss the cache one after the other.
    #[inline(always)]
    fn on_path(term: Term<'a>) -> Option<Node<'a>> {
        memory::prefetch(term.word() + BRANCHES / 2 * size_of::<usize>());
        Node::of(term)
    }

    #[inline(always)]
    fn bitmap(self) -> u16 {
        (self.0[0].word() >> erlcast_abi::term::SMALL_SHIFT) as u16
    }

    /// The field that has a branch, or else the one that it would go before.
    #[inline(always)]
    fn find(self, branch: usize) -> Result<usize, usize> {
        if self.0.len() == 1 + BRANCHES {
            return Ok(1 + branch);
        }
        let at = 1 + (self.bitmap() & ((1 << branch) - 1)).count_ones() as usize;
        if self.bitmap() >> branch & 1 != 0 { Ok(at) } else { Err(at) }
    }

    #[inline(always)]
    fn child(self, branch: usize) -> Option<Term<'a>> {
        self.find(branch).ok().map(|at| self.0[at])
    }

    #[inline(always)]
    fn replace(self, heap: &'a Heap, at: usize, child: Term<'a>) -> Term<'a> {
        // With a constant size, the copy of a full node is a few moves and no call.
        match <&[Term<'a>; 1 + BRANCHES]>::try_from(self.0) {
            Ok(full) => heap.object_but(Kind::HashNode, full, (at, child)),
            Err(_) => heap.object_but(Kind::HashNode, self.0, (at, child)),
        }
    }
}

#[inline(always)]
fn branch(hash: u64, level: u32) -> usize {
    (hash >> (level * LEVEL_BITS)) as usize % BRANCHES
}

#[inline(always)]
fn bitmap(bits: u16) -> Term<'static> {
    Term::small(bits as isize)
}

/// The leaves of a collision, or a leaf on its own.
fn leaves<'a>(term: Term<'a>) -> SmallVec<[Term<'a>; 4]> {
    term.as_tuple().map_or_else(|| SmallVec::from_slice(&[term]), SmallVec::from_slice)
}

#[inline(always)]
fn pair(leaf: Term<'_>) -> Pair<'_> {
    leaf.as_cons().expect("a leaf is a cell")
}

fn collision<'a>(heap: &'a Heap, leaves: &mut [Term<'a>]) -> Term<'a> {
    leaves.sort_by(|a, b| pair(*a).0.compare_exact(pair(*b).0));
    if let [leaf] = *leaves { leaf } else { heap.tuple(leaves) }
}

pub(super) fn get<'a>(mut term: Term<'a>, key: Term<'_>) -> Option<Term<'a>> {
    let mut hash = key.hash();
    while let Some(node) = Node::on_path(term) {
        term = node.child(hash as usize % BRANCHES)?;
        hash >>= LEVEL_BITS;
    }
    match term.as_cons() {
        Some((found, value)) => (found == key).then_some(value),
        None => term.fields().iter().map(|&leaf| pair(leaf)).find(|it| it.0 == key).map(|it| it.1),
    }
}

/// The nodes on the way to a key, each with the field that leads on.
type Path<'a> = SmallVec<[(Node<'a>, usize); LEVELS as usize]>;

/// The trie in which `key` has `value`, and whether the key is new.
pub(super) fn set<'a>(
    heap: &'a Heap,
    root: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
    may_add: bool,
) -> Option<(Term<'a>, bool)> {
    let (hash, mut path, mut term) = (key.hash(), Path::new(), root);
    let (changed, added) = loop {
        let level = path.len() as u32;
        if let Some(node) = Node::on_path(term) {
            match node.find(branch(hash, level)) {
                Ok(at) => {
                    path.push((node, at));
                    term = node.0[at];
                    continue;
                }
                Err(at) if may_add => {
                    let bits = bitmap(node.bitmap() | 1 << branch(hash, level));
                    let parts = [&node.0[..at], &[heap.cons(key, value)], &node.0[at..]];
                    break (heap.object_from(Kind::HashNode, &parts, |it| it[0] = bits), true);
                }
                Err(_) => return None,
            }
        }
        match term.as_cons() {
            Some((old, current)) if old == key => {
                if current.word() == value.word() {
                    return Some((root, false));
                }
                break (heap.cons(old, value), false);
            }
            Some(_) if !may_add => return None,
            Some((old, _)) => {
                break (
                    split(heap, level, (old.hash(), term), (hash, heap.cons(key, value))),
                    true,
                );
            }
            None => {
                let mut common = 0;
                let merged = merge_at(heap, level, term, heap.cons(key, value), &mut common);
                break (may_add || common != 0).then_some((merged, common == 0))?;
            }
        }
    };
    Some((path.iter().rfold(changed, |child, &(node, at)| node.replace(heap, at, child)), added))
}

/// What holds two leaves with different keys at `level`, given their hashes.
fn split<'a>(heap: &'a Heap, level: u32, a: (u64, Term<'a>), b: (u64, Term<'a>)) -> Term<'a> {
    let parting = (a.0 ^ b.0).trailing_zeros() / LEVEL_BITS;
    let bottom = if parting == LEVELS {
        collision(heap, &mut [a.1, b.1])
    } else {
        let (left, right) = (branch(a.0, parting), branch(b.0, parting));
        let (first, second) = if left < right { (a.1, b.1) } else { (b.1, a.1) };
        heap.object(Kind::HashNode, &[bitmap(1 << left | 1 << right), first, second])
    };
    (level..parting).rfold(bottom, |child, level| {
        heap.object(Kind::HashNode, &[bitmap(1 << branch(a.0, level)), child])
    })
}

/// The value of `key`, and the trie without it, which must have further keys.
pub(super) fn take<'a>(
    heap: &'a Heap,
    mut term: Term<'a>,
    key: Term<'_>,
) -> Option<(Term<'a>, Term<'a>)> {
    let (hash, mut path) = (key.hash(), Path::new());
    while let Some(node) = Node::on_path(term) {
        let at = node.find(branch(hash, path.len() as u32)).ok()?;
        path.push((node, at));
        term = node.0[at];
    }
    let mut leaves = leaves(term);
    let leaf = leaves.remove(leaves.iter().position(|&leaf| pair(leaf).0 == key)?);
    let mut rest = if leaves.is_empty() {
        let (node, at) = path.pop()?;
        match *node.0 {
            [_, _, _] if node.0[3 - at].as_cons().is_some() => node.0[3 - at],
            _ => {
                let bits = bitmap(node.bitmap() & !(1 << branch(hash, path.len() as u32)));
                let parts = [&node.0[..at], &node.0[at + 1..]];
                heap.object_from(Kind::HashNode, &parts, |it| it[0] = bits)
            }
        }
    } else {
        collision(heap, &mut leaves)
    };
    for &(node, at) in path.iter().rev() {
        if node.0.len() > 2 || rest.as_cons().is_none() {
            rest = node.replace(heap, at, rest);
        }
    }
    Some((pair(leaf).1, rest))
}

/// The trie with the keys of both and the values of `right`, and how many keys both have.
pub(super) fn merge<'a>(heap: &'a Heap, left: Term<'a>, right: Term<'a>) -> (Term<'a>, usize) {
    let mut common = 0;
    (merge_at(heap, 0, left, right, &mut common), common)
}

fn merge_at<'a>(
    heap: &'a Heap,
    level: u32,
    left: Term<'a>,
    right: Term<'a>,
    common: &mut usize,
) -> Term<'a> {
    if left.word() == right.word() {
        walk::<false>(left, &mut |_, _| *common += 1);
        return right;
    }
    if let (Some((a, _)), Some((b, _))) = (left.as_cons(), right.as_cons()) {
        if a != b {
            return split(heap, level, (a.hash(), left), (b.hash(), right));
        }
        *common += 1;
        return right;
    }
    if level == LEVELS {
        let (mut kept, added) = (leaves(left), leaves(right));
        let before = kept.len();
        kept.retain(|old| added.iter().all(|new| pair(*new).0 != pair(*old).0));
        *common += before - kept.len();
        kept.extend(added);
        return collision(heap, &mut kept);
    }
    // A leaf counts as a node with one branch.
    let lone = |term: Term<'a>| {
        [bitmap(term.as_cons().map_or(0, |(key, _)| 1 << branch(key.hash(), level))), term]
    };
    let (lone_left, lone_right) = (lone(left), lone(right));
    let a = left.as_object(Kind::HashNode).unwrap_or(&lone_left);
    let b = right.as_object(Kind::HashNode).unwrap_or(&lone_right);
    let (a_bits, b_bits) = (Node(a).bitmap(), Node(b).bitmap());
    let (mut fields, mut len) = ([bitmap(a_bits | b_bits); 1 + BRANCHES], 1);
    let (mut a_at, mut b_at, mut unseen) = (0, 0, a_bits | b_bits);
    while unseen != 0 {
        let bit = unseen & unseen.wrapping_neg();
        let (in_a, in_b) = (a_bits & bit != 0, b_bits & bit != 0);
        (a_at, b_at) = (a_at + usize::from(in_a), b_at + usize::from(in_b));
        fields[len] = if a_bits & b_bits & bit != 0 {
            merge_at(heap, level + 1, a[a_at], b[b_at], common)
        } else {
            std::hint::select_unpredictable(in_a, a[a_at], b[b_at])
        };
        (len, unseen) = (len + 1, unseen ^ bit);
    }
    heap.object(Kind::HashNode, &fields[..len])
}

/// A pair on its way into a trie.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The hash of its key with the first level's bits highest, so that it sorts by path.
    path: u64,
    pub(super) index: usize,
}

/// An entry for the last pair with each key, in the order of the trie.
pub(super) fn sort(pairs: &[Pair<'_>]) -> Vec<Entry> {
    let entry = |(index, pair): (usize, &Pair<'_>)| {
        const LOW: u64 = 0x0f0f_0f0f_0f0f_0f0f;
        let bytes = pair.0.hash().swap_bytes();
        Entry { path: (bytes & LOW) << LEVEL_BITS | bytes >> LEVEL_BITS & LOW, index }
    };
    let mut entries = by_path(&pairs.iter().enumerate().map(entry).collect::<Vec<_>>());
    let key = |entry: &Entry| pairs[entry.index].0;
    for run in entries.chunk_by_mut(|a, b| a.path == b.path).filter(|run| run.len() > 1) {
        run.sort_unstable_by(|a, b| key(a).compare_exact(key(b)).then(b.index.cmp(&a.index)));
    }
    entries.dedup_by(|a, b| a.path == b.path && key(a) == key(b));
    entries
}

/// Sorts by path, and puts the later of two entries first. Hashes are spread evenly, so dealing them
/// into piles by their highest bits leaves little to compare.
fn by_path(entries: &[Entry]) -> Vec<Entry> {
    const MOST_BITS: u32 = 16;
    let bits = (entries.len() | 2).ilog2().min(MOST_BITS);
    let pile = |entry: &Entry| (entry.path >> (u64::BITS - bits)) as usize;
    let mut ends = vec![0_usize; 1 << bits];
    entries.iter().for_each(|entry| ends[pile(entry)] += 1);
    (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    let mut sorted = entries.to_vec();
    for entry in entries {
        ends[pile(entry)] -= 1;
        sorted[ends[pile(entry)]] = *entry;
    }
    for run in sorted.chunk_by_mut(|a, b| pile(a) == pile(b)).filter(|run| run.len() > 1) {
        run.sort_unstable_by_key(|it| (it.path, Reverse(it.index)));
    }
    sorted
}

/// The trie of what [`sort`] gave.
pub(super) fn build<'a>(heap: &'a Heap, entries: &[Entry], pairs: &[Pair<'a>]) -> Term<'a> {
    build_at(heap, 0, entries, pairs)
}

fn build_at<'a>(heap: &'a Heap, level: u32, entries: &[Entry], pairs: &[Pair<'a>]) -> Term<'a> {
    let leaf = |entry: &Entry| heap.cons(pairs[entry.index].0, pairs[entry.index].1);
    if level == LEVELS {
        return heap.tuple(&entries.iter().map(leaf).collect::<Vec<_>>());
    }
    let branch = |entry: &Entry| branch(entry.path, LEVELS - 1 - level);
    let (mut fields, mut len, mut bits) = ([Term::NIL; 1 + BRANCHES], 1, 0);
    for run in entries.chunk_by(|a, b| branch(a) == branch(b)) {
        bits |= 1 << branch(&run[0]);
        fields[len] =
            if let [one] = run { leaf(one) } else { build_at(heap, level + 1, run, pairs) };
        len += 1;
    }
    fields[0] = bitmap(bits);
    heap.object(Kind::HashNode, &fields[..len])
}

/// Visits the pairs in a part of a trie. As in OTP, the lowest branch comes first.
pub(super) fn walk<'a, const BACKWARDS: bool>(
    term: Term<'a>,
    visit: &mut impl FnMut(Term<'a>, Term<'a>),
) {
    if let Some((key, value)) = term.as_cons() {
        return visit(key, value);
    }
    let children = Node::of(term).map_or(term.fields(), |node| &node.0[1..]);
    let step = |child: &Term<'a>| match child.as_cons() {
        Some((key, value)) => visit(key, value),
        None => walk::<BACKWARDS>(*child, visit),
    };
    if BACKWARDS { children.iter().rev().for_each(step) } else { children.iter().for_each(step) }
}

/// See [`Map::batch`](super::Map::batch). A position counts the possible parts of the trie at
/// the level where they have a few keys each.
pub(super) fn batch<'a>(
    root: Term<'a>,
    len: usize,
    mut position: usize,
    pairs: &mut Pairs<'a>,
) -> Option<usize> {
    let levels = len.ilog2() / LEVEL_BITS;
    let end = 1 << (levels * LEVEL_BITS);
    if position >= end {
        return None;
    }
    while position < end && pairs.len() < pairs.inline_size() / 2 {
        let (mut part, mut below) = (Some(root), levels);
        while below > 0
            && let Some(node) = part.and_then(Node::of)
        {
            below -= 1;
            part = node.child(branch(position as u64, below));
        }
        if let Some(part) = part {
            walk::<false>(part, &mut |key, value| pairs.push((key, value)));
        }
        position = (position | ((1 << (below * LEVEL_BITS)) - 1)) + 1;
    }
    Some(position % end)
}
