//! `phash2` and the older `phash`, which give the same result on every machine and release.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::heap::atom::Atom;
use crate::heap::term::{Bits, Sort, Term, View};
use crate::sys::sort;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"phash2"/1 => |p, term| Ok(Term::small((spending(p, term) % (1 << 27)) as isize));
    leaf "erlang":"phash2"/2 => |p, term, range| within(p, range, 0, || spending(p, term));
    leaf "erlang":"phash"/2 => |p, term, range| within(p, range, 1, || phash(term));
}

fn within<'a>(p: &'a Process, range: Term<'a>, first: u64, hash: impl Fn() -> u32) -> Outcome<'a> {
    let range: u64 = range.as_int().filter(|it| (1..=1 << 32).contains(it)).or_badarg()?;
    Ok(p.int(first + u64::from(hash()) % range))
}

fn spending(p: &Process, term: Term<'_>) -> u32 {
    let mut hasher = Hasher::default();
    hasher.term(term);
    p.spend(hasher.rounds / 16);
    hasher.hash
}

pub(crate) fn phash2(term: Term<'_>) -> u32 {
    let mut hasher = Hasher::default();
    hasher.term(term);
    hasher.hash
}

/// The PJW hash of a name, in Latin-1 as far as it can be.
fn atom_hash(atom: Atom) -> u32 {
    let (mut bytes, mut hash) = (atom.name().bytes(), 0_u32);
    while let Some(mut byte) = bytes.next() {
        if byte & 0xfe == 0xc2 {
            byte = byte << 6 | bytes.next().unwrap_or(0) & 0x3f;
        }
        hash = (hash << 4).wrapping_add(byte.into());
        hash = (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff;
    }
    hash
}

/// A magnitude in 32-bit digits, the least significant first.
fn digits(magnitude: &[usize]) -> SmallVec<[u32; 8]> {
    let halves = |&word: &usize| (0..usize::BITS / 32).map(move |at| (word >> (32 * at)) as u32);
    let mut digits: SmallVec<[u32; 8]> = magnitude.iter().flat_map(halves).collect();
    if digits.len() > 1 && digits.last() == Some(&0) {
        digits.pop();
    }
    digits
}

/// Both zeros hash alike.
fn float_halves(value: f64) -> (u32, u32) {
    let bits = (value + 0.0).to_bits();
    ((bits >> 32) as u32, bits as u32)
}

/// The golden ratio. Each type of term is salted with a multiple of it.
const GOLDEN: u32 = 0x9e37_79b9;

/// Bob Jenkins's mix of 1996. Gives the new `a`, `b` and `c`.
#[inline(always)]
fn mix(state: [u32; 3]) -> [u32; 3] {
    round::<3, 10, 15>(round::<12, 16, 5>(round::<13, 8, 13>(state)))
}

#[inline(always)]
fn round<const A: u32, const B: u32, const C: u32>([mut a, mut b, mut c]: [u32; 3]) -> [u32; 3] {
    a = a.wrapping_sub(b).wrapping_sub(c) ^ c >> A;
    b = b.wrapping_sub(c).wrapping_sub(a) ^ a << B;
    c = c.wrapping_sub(a).wrapping_sub(b) ^ b >> C;
    [a, b, c]
}

enum Pending<'a> {
    Term(Term<'a>),
    Row(&'a [Term<'a>]),
    /// A pair of a map is hashed on its own, so that their order does not count.
    EndOfPair,
    /// With the state from before the map.
    EndOfMap {
        hash: u32,
        pairs: u32,
    },
}

/// Gives the first of `row`, and pushes the rest.
#[inline(always)]
fn first_of<'a>(row: &'a [Term<'a>], stack: &mut SmallVec<[Pending<'a>; 16]>) -> Option<Term<'a>> {
    let (&first, rest) = row.split_first()?;
    match rest {
        [] => {}
        &[last] => stack.push(Pending::Term(last)),
        _ => stack.push(Pending::Row(rest)),
    }
    Some(first)
}

#[derive(Default)]
struct Hasher {
    hash: u32,
    pairs: u32,
    rounds: usize,
}

impl Hasher {
    #[inline]
    fn add(&mut self, salt: u32, first: u32, second: u32) {
        let salt = GOLDEN.wrapping_mul(salt);
        self.hash = mix([salt.wrapping_add(first), salt.wrapping_add(second), self.hash])[2];
        self.rounds += 1;
    }

    fn term(&mut self, term: Term<'_>) {
        let mut stack = SmallVec::<[Pending<'_>; 16]>::new();
        let mut next = Some(term);
        loop {
            while let Some(term) = next {
                next = self.outside(term, &mut stack);
            }
            match stack.pop() {
                None => return,
                Some(Pending::Term(term)) => next = Some(term),
                Some(Pending::Row(row)) => next = first_of(row, &mut stack),
                Some(Pending::EndOfPair) => self.pairs ^= std::mem::take(&mut self.hash),
                Some(Pending::EndOfMap { hash, pairs }) => {
                    self.hash = hash;
                    self.add(19, self.pairs, 0);
                    self.pairs = pairs;
                }
            }
        }
    }

    /// Hashes all but the terms inside `term`. Gives the first of those, or pushes them.
    #[inline(always)]
    fn outside<'a>(
        &mut self,
        term: Term<'a>,
        stack: &mut SmallVec<[Pending<'a>; 16]>,
    ) -> Option<Term<'a>> {
        match term.view() {
            View::Small(value @ -0x800_0000..0x800_0000) => {
                if value < 0 {
                    self.add(1, -value as u32, 0);
                }
                self.add(1, value as u32, 0);
            }
            View::Small(value) => self.integer(value < 0, &[value.unsigned_abs()]),
            View::Big { negative, magnitude } => self.integer(negative, magnitude),
            View::Float(value) => self.add(12, float_halves(value).0, float_halves(value).1),
            View::Atom(atom) if self.hash == 0 => self.hash = atom_hash(atom),
            View::Atom(atom) => self.add(3, atom_hash(atom), 0),
            View::Nil if self.hash == 0 => self.hash = 3_468_870_702,
            View::Nil => self.add(2, 2, 0),
            View::Reference(reference) => self.add(7, reference.hashed_part(), 0),
            View::Pid(number) => self.add(5, number as u32, 0),
            View::Port(number) => self.add(6, number as u32, (number as u64 >> 32) as u32),
            View::Foreign(foreign) => {
                let number = foreign.number();
                match foreign.sort {
                    Sort::Reference => self.add(7, number as u32, 0),
                    Sort::Pid => self.add(5, number as u32, 0),
                    Sort::Port => self.add(6, number as u32, (number >> 32) as u32),
                }
            }
            View::Bits(bits) => self.bits(bits),
            View::Cons(..) => {
                let rest = self.string(term);
                let Some((head, tail)) = rest.as_cons() else { return Some(rest) };
                stack.push(Pending::Term(tail));
                return Some(head);
            }
            View::Tuple(elements) => {
                self.add(9, elements.len() as u32, 0);
                return first_of(elements, stack);
            }
            View::Fun(fun) if fun.is_external() => {
                self.add(1, fun.arity().into(), atom_hash(fun.module()));
                self.add(14, atom_hash(fun.name()), 0);
            }
            View::Fun(fun) => {
                self.add(1, fun.captured().len() as u32, atom_hash(fun.module()));
                self.add(1, fun.stamp().index, fun.stamp().uniq);
                stack.push(Pending::Row(fun.captured()));
            }
            View::Record(_, values) => {
                self.add(23, values.len() as u32, definition_hash(term)?);
                // OTP takes the fields in the order in which it made their atoms, which varies.
                let mut fields: Vec<_> = term.as_record()?.fields.iter().zip(values).collect();
                sort::by_key(&mut fields, |(field, _)| Reverse(field.as_atom()));
                stack.extend(fields.into_iter().map(|(_, &value)| Pending::Term(value)));
            }
            View::Map => {
                let map = term.as_map()?;
                self.add(16, map.len() as u32, 0);
                if map.len() != 0 {
                    stack.push(Pending::EndOfMap { hash: self.hash, pairs: self.pairs });
                    (self.hash, self.pairs) = (0, 0);
                    map.for_each(|key, value| {
                        stack.extend([
                            Pending::EndOfPair,
                            Pending::Term(value),
                            Pending::Term(key),
                        ]);
                    });
                }
            }
        }
        None
    }

    /// Hashes the bytes that a list starts with, and gives the rest of it.
    #[inline]
    fn string<'a>(&mut self, mut list: Term<'a>) -> Term<'a> {
        let (mut bytes, mut count) = (0, 0);
        while let Some((head, tail)) = list.as_cons()
            && let Some(byte @ 0..=255) = head.as_small()
        {
            (bytes, count, list) = (bytes << 8 | byte as u32, count + 1, tail);
            if count == 4 {
                self.add(4, bytes, 0);
                (bytes, count) = (0, 0);
            }
        }
        if count != 0 {
            self.add(4, bytes, 0);
        }
        list
    }

    fn integer(&mut self, negative: bool, magnitude: &[usize]) {
        for pair in digits(magnitude).chunks(2) {
            self.add(if negative { 10 } else { 11 }, pair[0], pair.get(1).copied().unwrap_or(0));
        }
    }

    fn bits(&mut self, bits: Bits<'_>) {
        self.hash = self.hash.wrapping_add(GOLDEN.wrapping_mul(13));
        if bits.len() == 0 {
            return;
        }
        let bytes = bits.to_bytes();
        let (whole, partial) = bytes.split_at(bits.len() / 8);
        let absorb = |[a, b, c]: [u32; 3], [x, y, z]: [u32; 3]| {
            mix([a.wrapping_add(x), b.wrapping_add(y), c.wrapping_add(z)])
        };
        let (blocks, rest) = whole.as_chunks::<12>();
        let mut state = [GOLDEN, GOLDEN, self.hash];
        for block in blocks {
            let word = |at: usize| u32::from_le_bytes(block.as_chunks().0[at]);
            state = absorb(state, [word(0), word(1), word(2)]);
        }
        let last = rest.iter().rfold(0, |last, &byte| last << 8 | u128::from(byte));
        let (a, b, c) = (last as u32, (last >> 32) as u32, (last >> 64) as u32);
        self.hash = absorb(state, [a, b, (c << 8).wrapping_add(whole.len() as u32)])[2];
        self.rounds += blocks.len();
        if let [byte] = partial {
            let count = bits.len() as u32 % 8;
            self.add(15, count, u32::from(byte >> (8 - count)));
        }
    }
}

/// The hash of `{Module, Name, IsExported, Field, ...}` for a native record.
fn definition_hash(record: Term<'_>) -> Option<u32> {
    let (record, mut hasher) = (record.as_record()?, Hasher::default());
    hasher.add(9, 3 + record.fields.len() as u32, 0);
    let atoms = [record.module, record.name, record.is_exported];
    atoms.iter().chain(record.fields).for_each(|&atom| hasher.term(atom));
    Some(hasher.hash)
}

/// The multipliers of `phash`, from 1.
const PRIMES: [u32; 15] = [
    268_440_163,
    268_439_161,
    268_435_459,
    268_436_141,
    268_438_633,
    268_437_017,
    268_438_039,
    268_437_511,
    268_439_627,
    268_440_479,
    268_440_577,
    268_440_581,
    268_440_593,
    268_440_611,
    268_440_629,
];

/// Work that `phash` has left.
enum Task<'a> {
    Term(Term<'a>),
    /// The rest of a list.
    Tail(Term<'a>),
    Step(usize, u32),
}

/// The state of `phash`: each step multiplies it by a prime and adds a value.
struct Polynomial(u32);

impl Polynomial {
    fn step(&mut self, prime: usize, value: u32) {
        self.0 = self.0.wrapping_mul(PRIMES[prime - 1]).wrapping_add(value);
    }

    /// Adds the bytes of `digits` with one prime, and ends with another.
    fn number(&mut self, digits: &[u32], prime: usize, last: usize) {
        for digit in digits {
            digit.to_le_bytes().into_iter().for_each(|byte| self.step(prime, byte.into()));
        }
        self.step(last, 0);
    }

    fn bits(&mut self, bits: Bits<'_>) {
        let (bytes, extra) = (bits.to_bytes(), bits.len() as u32 % 8);
        let (whole, partial) = bytes.split_at(bits.len() / 8);
        whole.iter().for_each(|&byte| self.step(1, byte.into()));
        if let [byte] = partial {
            self.step(1, (byte >> (8 - extra)).into());
            self.step(12, extra);
        }
        self.step(4, whole.len() as u32);
    }
}

fn phash(term: Term<'_>) -> u32 {
    let (mut hash, mut tasks) = (Polynomial(0), SmallVec::<[Task<'_>; 16]>::new());
    tasks.push(Task::Term(term));
    while let Some(task) = tasks.pop() {
        let term = match task {
            Task::Step(prime, value) => {
                hash.step(prime, value);
                continue;
            }
            Task::Tail(term) if term.as_cons().is_none() => {
                tasks.push(Task::Step(8, 0));
                term
            }
            Task::Term(term) | Task::Tail(term) => term,
        };
        let sign = |negative| if negative { 4 } else { 3 };
        let mut inside: &[Term<'_>] = &[];
        match term.view() {
            View::Nil => hash.step(3, 1),
            View::Atom(atom) => hash.step(1, atom_hash(atom)),
            View::Small(value) if let Ok(digit) = u32::try_from(value.unsigned_abs()) => {
                hash.number(&[digit], 2, sign(value < 0));
            }
            View::Small(value) => hash.number(&digits(&[value.unsigned_abs()]), 2, sign(value < 0)),
            View::Big { negative, magnitude } => hash.number(&digits(magnitude), 2, sign(negative)),
            View::Float(value) => hash.step(6, float_halves(value).0 ^ float_halves(value).1),
            View::Pid(number) => hash.number(&[number as u32], 5, 6),
            View::Port(number) => hash.number(&[number as u32], 9, 10),
            View::Reference(reference) => hash.number(&[reference.hashed_part()], 9, 10),
            View::Foreign(foreign) => match foreign.sort {
                Sort::Pid => hash.number(&[foreign.number() as u32], 5, 6),
                Sort::Port | Sort::Reference => hash.number(&[foreign.number() as u32], 9, 10),
            },
            View::Bits(bits) => hash.bits(bits),
            View::Map => hash.step(13, PRIMES[13].wrapping_add(phash2(term))),
            View::Fun(fun) if fun.is_external() => {
                hash.step(11, fun.arity().into());
                hash.step(1, atom_hash(fun.module()));
                hash.step(1, atom_hash(fun.name()));
            }
            View::Fun(fun) => {
                inside = fun.captured();
                hash.step(10, inside.len() as u32);
                hash.step(1, atom_hash(fun.module()));
                hash.step(2, fun.stamp().index);
                hash.step(2, fun.stamp().uniq);
            }
            View::Cons(head, tail) => {
                let byte = head.as_int::<u8>().map(|byte| Task::Step(2, byte.into()));
                tasks.push(Task::Tail(tail));
                tasks.push(byte.unwrap_or(Task::Term(head)));
            }
            View::Tuple(elements) => {
                inside = elements;
                tasks.push(Task::Step(9, elements.len() as u32));
            }
            View::Record(definition, values) => {
                tasks.push(Task::Step(15, 1 + values.len() as u32));
                tasks.extend(values.iter().rev().chain([&definition]).copied().map(Task::Term));
            }
        }
        inside.iter().rev().for_each(|&term| tasks.push(Task::Term(term)));
    }
    hash.0
}
