//! The hash of a term in maps. Identical terms have the same hash, in every run.
//!
//! It is MurmurHash3's 128-bit mix, fed what OTP feeds it wherever that does not depend on the
//! order in which OTP made its atoms. So a large map whose keys are numbers, binaries, and lists
//! and tuples of them lists its keys as it does on OTP.

use super::{Kind, Term, View};
use crate::heap::work_list::{Room, WorkList};

/// What each kind of term starts with.
mod tag {
    pub(super) const IMMEDIATE: u64 = 1;
    pub(super) const ELEMENT: u64 = 2;
    pub(super) const HEAD: u64 = 3;
    pub(super) const TAIL: u64 = 4;
    pub(super) const STRING: u64 = 5;
    pub(super) const TUPLE: u64 = 6;
    pub(super) const RECORD: u64 = 7;
    pub(super) const FLAT_MAP: u64 = 8;
    pub(super) const TRIE: u64 = 11;
    pub(super) const BITS: u64 = 12;
    pub(super) const FUN: u64 = 13;
    pub(super) const NEGATIVE: u64 = 15;
    pub(super) const POSITIVE: u64 = 16;
    pub(super) const REFERENCE: u64 = 17;
    pub(super) const FOREIGN: u64 = 18;
    pub(super) const FLOAT: u64 = 21;
}

impl Term<'_> {
    #[inline]
    pub(crate) fn hash(self) -> u64 {
        immediate(self).map_or_else(|| hash_structure(self), avalanche)
    }
}

/// The word that stands for a term which OTP keeps in one word.
#[inline(always)]
fn immediate(term: Term<'_>) -> Option<u64> {
    if let Some(value) = term.as_small() {
        let word = (value as i64) << 4;
        return (word >> 4 == value as i64).then_some(word as u64 | 0xf);
    }
    if let Some(atom) = term.as_atom() {
        return Some(u64::from(atom.name_hash()) << 6 | 0xb);
    }
    term.as_immediate().map(|term| if term.is_nil() { 0x3b } else { term.word() as u64 })
}

#[inline(always)]
fn avalanche(mut word: u64) -> u64 {
    word = (word ^ word >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    word = (word ^ word >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    word ^ word >> 33
}

/// Terms that are still to be hashed. `None` says that the next one ends a list.
type Stack<'r, 'a> = WorkList<'r, Option<Term<'a>>>;

fn hash_structure(mut term: Term<'_>) -> u64 {
    let (mut state, mut room) = (State::default(), Room::new());
    let mut stack = room.list();
    loop {
        let next = if let Some(word) = immediate(term) {
            state.both(tag::IMMEDIATE, word);
            None
        } else if let Some(elements) = term.as_tuple() {
            state.both(tag::TUPLE, elements.len() as u64);
            state.row(elements, &mut stack)
        } else if term.as_cons().is_some() {
            Some(state.list(term, &mut stack))
        } else {
            state.other(term, &mut stack)
        };
        term = match next {
            Some(next) => next,
            None => loop {
                match stack.pop() {
                    None => return state.finish(),
                    Some(None) => state.right(tag::TAIL),
                    Some(Some(next)) => break next,
                }
            },
        };
    }
}

#[derive(Default)]
struct State {
    left: u64,
    right: u64,
    rounds: u64,
}

impl State {
    const FIRST: u64 = 0x87c3_7b91_1142_53d5;
    const SECOND: u64 = 0x4cf5_ad43_2745_937f;

    #[inline(always)]
    fn absorb_left(&mut self, word: u64) {
        self.left ^= word.wrapping_mul(State::FIRST).rotate_left(31).wrapping_mul(State::SECOND);
    }

    #[inline(always)]
    fn absorb_right(&mut self, word: u64) {
        self.right ^= word.wrapping_mul(State::SECOND).rotate_left(33).wrapping_mul(State::FIRST);
    }

    #[inline(always)]
    fn left(&mut self, word: u64) {
        self.absorb_left(word);
        let sum = self.left.rotate_left(27).wrapping_add(self.right);
        self.left = sum.wrapping_mul(5).wrapping_add(0x52dc_e729);
        self.rounds += 1;
    }

    #[inline(always)]
    fn right(&mut self, word: u64) {
        self.absorb_right(word);
        let sum = self.right.rotate_left(31).wrapping_add(self.left);
        self.right = sum.wrapping_mul(5).wrapping_add(0x3849_5ab5);
        self.rounds += 1;
    }

    #[inline(always)]
    fn both(&mut self, left: u64, right: u64) {
        self.left(left);
        self.right(right);
    }

    #[inline]
    fn finish(&self) -> u64 {
        let (left, right) = (self.left ^ self.rounds, self.right ^ self.rounds);
        let left = left.wrapping_add(right);
        let (left, right) = (avalanche(left), avalanche(right.wrapping_add(left)));
        let left = left.wrapping_add(right);
        left ^ right.wrapping_add(left)
    }

    #[inline(always)]
    fn element<'a>(&mut self, term: Term<'a>, stack: &mut Stack<'_, 'a>) {
        match immediate(term) {
            Some(word) => self.both(tag::IMMEDIATE, word),
            None => {
                self.left(tag::ELEMENT);
                stack.push(Some(term));
            }
        }
    }

    /// Takes in all but the last of `terms`, and gives that.
    #[inline(always)]
    fn row<'a>(&mut self, terms: &[Term<'a>], stack: &mut Stack<'_, 'a>) -> Option<Term<'a>> {
        let (&last, others) = terms.split_last()?;
        others.iter().for_each(|&term| self.element(term, stack));
        Some(last)
    }

    /// Takes in the bytes that a list starts with and one further cell, and gives what is next.
    #[inline]
    fn list<'a>(&mut self, mut list: Term<'a>, stack: &mut Stack<'_, 'a>) -> Term<'a> {
        let (mut bytes, mut count) = (0, 0);
        while let Some((head, tail)) = list.as_cons()
            && let Some(byte @ 0..=255) = head.as_small()
        {
            (bytes, count, list) = (bytes << 8 | byte as u64, count + 1, tail);
            if count == 4 {
                self.left(tag::STRING | count << 8 | bytes << 32);
                (bytes, count) = (0, 0);
            }
        }
        if count != 0 {
            self.left(tag::STRING | count << 8 | bytes << 32);
        }
        let Some((head, tail)) = list.as_cons() else { return list };
        let is_last = tail.as_cons().is_none();
        if let Some(word) = immediate(head) {
            self.both(tag::IMMEDIATE | tag::HEAD << 32, word);
            if is_last {
                self.left(tag::TAIL);
            }
            return tail;
        }
        stack.push(Some(tail));
        if is_last {
            stack.push(None);
        }
        self.left(tag::HEAD);
        head
    }

    #[inline(always)]
    fn other<'a>(&mut self, term: Term<'a>, stack: &mut Stack<'_, 'a>) -> Option<Term<'a>> {
        if let Some(bits) = term.as_bits() {
            self.bits(&bits.to_bytes(), bits.len());
            return None;
        }
        // Equal maps have equal tries, so the nodes can be hashed as they lie.
        if let Some(Kind::HashMap | Kind::HashNode) = term.kind() {
            self.left(tag::TRIE);
            return self.row(term.fields(), stack);
        }
        match term.view() {
            View::Small(value) => self.integer(value < 0, &[value.unsigned_abs()]),
            View::Big { negative, magnitude } => self.integer(negative, magnitude),
            View::Float(value) => self.both(tag::FLOAT, value.to_bits()),
            View::Reference(reference) => self.both(tag::REFERENCE, reference.id),
            View::Foreign(foreign) => {
                self.both(tag::FOREIGN, foreign.node.name_hash().into());
                foreign.significance().into_iter().for_each(|digit| self.left(digit.into()));
            }
            View::Fun(fun) => {
                let (module, name) = (fun.module().name_hash(), fun.name_hash());
                self.both(tag::FUN, u64::from(module) << 32 | u64::from(name));
                return self.row(fun.captured(), stack);
            }
            View::Record(..) => {
                self.left(tag::RECORD);
                return self.row(term.fields(), stack);
            }
            _ => {
                let (keys, values) = (term.fields()[0].fields(), &term.fields()[1..]);
                self.both(tag::FLAT_MAP, keys.len() as u64);
                let (&last, others) = keys.split_last()?;
                for (&key, &value) in others.iter().zip(values) {
                    self.element(value, stack);
                    self.element(key, stack);
                }
                self.element(values[others.len()], stack);
                return Some(last);
            }
        }
        None
    }

    #[inline(always)]
    fn integer(&mut self, negative: bool, magnitude: &[usize]) {
        let sign = if negative { tag::NEGATIVE } else { tag::POSITIVE };
        self.left(sign | (magnitude.len() as u64) << 32);
        let (pairs, odd) = magnitude.as_chunks();
        pairs.iter().for_each(|&[low, high]| self.both(low as u64, high as u64));
        odd.iter().for_each(|&word| self.right(word as u64));
    }

    #[inline]
    fn bits(&mut self, bytes: &[u8], len: usize) {
        self.both(tag::BITS, len as u64);
        let (whole, partial) = bytes.split_at(len / 8);
        let (blocks, rest) = whole.as_chunks::<16>();
        for block in blocks.iter().map(|&block| u128::from_le_bytes(block)) {
            self.both(block as u64, (block >> 64) as u64);
        }
        let (low, high) = rest.split_at(rest.len().min(8));
        self.absorb_right(little_endian(high));
        self.absorb_left(little_endian(low));
        partial.iter().for_each(|byte| self.left((byte >> (8 - len % 8)).into()));
    }
}

/// The value of at most eight bytes.
#[inline(always)]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&low), Some(&high)) => {
            let (low, high) = (u32::from_le_bytes(low), u32::from_le_bytes(high));
            u64::from(low) | u64::from(high) << ((bytes.len() - 4) * 8)
        }
        _ => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
