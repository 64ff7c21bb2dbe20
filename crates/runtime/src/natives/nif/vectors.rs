//! `ErlNifIOVec` and `ErlNifIOQueue`: binaries as the vectors that `writev` takes.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::ptr::null_mut;

use super::binaries::{Binary, aligned};
use super::env::Env;
use super::pointers::Out;
use super::terms::AnyEnv;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};

/// `SysIOVec`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    start: *const u8,
    len: usize,
}

/// The fields of an `ErlNifIOVec` that are in use.
#[repr(C)]
struct Vector {
    count: c_int,
    size: usize,
    spans: *const Span,
    /// The binary that each span lies in, or null in a vector that the library has filled in.
    binaries: *const Term<'static>,
    flags: c_int,
    /// What holds all that, if no environment does.
    heap: *mut Heap,
}

impl Span {
    fn of(bytes: &[u8]) -> Span {
        Span { start: bytes.as_ptr(), len: bytes.len() }
    }
}

/// A copy of `items` that lasts as long as the terms of `heap`.
fn keep<T>(heap: &Heap, items: &[T]) -> *mut T {
    // SAFETY: the bytes of a new binary start at a word, and there is room for the items.
    unsafe {
        let room = heap.new_bits(size_of_val(items) * 8).1.cast::<T>();
        room.copy_from_nonoverlapping(items.as_ptr(), items.len());
        room
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_inspect_iovec<'a>(
    env: AnyEnv<'a>,
    most: usize,
    list: Term<'a>,
    tail: Out<Term<'a>>,
    place: *mut *mut Vector,
) -> c_int {
    let mut items = list.items();
    let taken: Vec<_> = items.by_ref().take(most).collect();
    let is_binary = |item: &Term<'_>| item.as_bits().is_some_and(|bits| bits.is_binary());
    if !items.rest.is_list() || !taken.iter().all(is_binary) {
        return 0;
    }
    tail.set(items.rest);

    let own_heap = if env.is_none() { Box::into_raw(Box::default()) } else { null_mut() };
    // SAFETY: without an environment there is a heap of its own, until `enif_free_iovec`.
    let heap: &Heap = env.map_or_else(|| unsafe { &*own_heap }, |env| &**env);
    let kept = taken.into_iter().filter_map(|binary| match aligned(binary) {
        Some([]) => None,
        Some(_) if env.is_some() => Some(binary),
        Some(_) => Some(heap.import(binary)),
        None => Some(heap.binary(&binary.as_bytes()?)),
    });
    let binaries: Vec<_> = kept.collect();
    let spans: Vec<_> =
        binaries.iter().filter_map(|&binary| aligned(binary)).map(Span::of).collect();
    let vector = Vector {
        count: spans.len() as c_int,
        size: spans.iter().map(|span| span.len).sum(),
        spans: keep(heap, &spans),
        binaries: keep(heap, &binaries).cast(),
        flags: 0,
        heap: own_heap,
    };
    // SAFETY: C gives the place of a pointer, which is null or points to room for a vector.
    unsafe {
        if (*place).is_null() {
            *place = keep(heap, &[vector]);
        } else {
            (*place).write(vector);
        }
    }
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_free_iovec(vector: *const Vector) {
    // SAFETY: `enif_inspect_iovec` has made the vector, which may itself lie in the heap.
    unsafe {
        let heap = (*vector).heap;
        if !heap.is_null() {
            drop(Box::from_raw(heap));
        }
    }
}

#[derive(Default)]
struct Queue {
    /// What is left of each binary.
    spans: VecDeque<Span>,
    binaries: VecDeque<Fragment>,
    size: usize,
}

impl Queue {
    /// Adds `len` bytes of an aligned binary from `start` on.
    fn push(&mut self, binary: Term<'_>, start: usize, len: usize) {
        if len == 0 {
            return;
        }
        let binary = Fragment::new(binary);
        let bytes = aligned(binary.term()).expect("a copy is aligned as its original");
        self.spans.push_back(Span::of(&bytes[start..][..len]));
        self.binaries.push_back(binary);
        self.size += len;
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_create(options: c_int) -> Option<Box<Queue>> {
    const NORMAL: c_int = 1;
    (options == NORMAL).then(Box::default)
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_destroy(queue: Option<Box<Queue>>) {
    drop(queue);
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_size(queue: &Queue) -> usize {
    queue.size
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_enq_binary(queue: &mut Queue, binary: &mut Binary, skipped: usize) -> c_int {
    let heap = Heap::default();
    let term = binary.give_to(&heap);
    let Some(len) = aligned(term).and_then(|bytes| bytes.len().checked_sub(skipped)) else {
        return 0;
    };
    queue.push(term, skipped, len);
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_ioq_enqv(
    queue: &mut Queue,
    vector: &Vector,
    mut skipped: usize,
) -> c_int {
    if skipped > vector.size {
        return 0;
    }
    for index in 0..vector.count as usize {
        // SAFETY: a vector has that many spans, and as many binaries if it has any.
        let (span, binary) = unsafe {
            let binary = (!vector.binaries.is_null()).then(|| *vector.binaries.add(index));
            (*vector.spans.add(index), binary)
        };
        let passed = skipped.min(span.len);
        skipped -= passed;
        let (start, len) = (span.start.wrapping_add(passed), span.len - passed);
        // The library may have changed the span, so that it is no part of its binary.
        let shared = binary.and_then(|binary| {
            let bytes = aligned(binary)?;
            let offset = start.addr().checked_sub(bytes.as_ptr().addr())?;
            (offset + len <= bytes.len()).then_some((binary, offset))
        });
        match shared {
            Some((binary, offset)) => queue.push(binary, offset, len),
            None if len == 0 => {}
            None => {
                // SAFETY: a span has that many bytes.
                let bytes = unsafe { std::slice::from_raw_parts(start, len) };
                queue.push(Heap::default().binary(bytes), 0, len);
            }
        }
    }
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_deq(queue: &mut Queue, mut count: usize, left: Out<usize>) -> c_int {
    let Some(size) = queue.size.checked_sub(count) else { return 0 };
    queue.size = size;
    while let Some(first) = queue.spans.front_mut() {
        if count < first.len {
            *first = Span { start: first.start.wrapping_add(count), len: first.len - count };
            break;
        }
        count -= first.len;
        queue.spans.pop_front();
        queue.binaries.pop_front();
    }
    left.set(size);
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_peek(queue: &mut Queue, count: Out<c_int>) -> *const Span {
    count.set(queue.spans.len() as c_int);
    if queue.spans.is_empty() { std::ptr::null() } else { queue.spans.make_contiguous().as_ptr() }
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_peek_head<'a>(
    env: Env<'a>,
    queue: &Queue,
    size: Out<usize>,
    head: Out<Term<'a>>,
) -> c_int {
    let Some((span, binary)) = queue.spans.front().zip(queue.binaries.front()) else { return 0 };
    let start = span.start.addr() - aligned(binary.term()).unwrap_or_default().as_ptr().addr();
    let whole = env.copy_fragment(binary).as_bits();
    size.set(span.len);
    head.fill(whole.map(|bits| env.sub_bits(bits.slice(start * 8, span.len * 8))))
}
