//! The interpreter's loop.
//!
//! It runs inside one C call from a stub, as a native does. Calls and returns between functions of
//! bytecode stay in the loop. For any other it gives the stub the native code to go on with, so
//! the native stack does not grow.
//!
//! The header of the running function's frame is written only when it calls or raises. Until then
//! nothing else looks at the frame, since allocation never collects.

mod matching;
mod operands;

use std::sync::atomic::Ordering;

use erlcast_abi::code::frame;
use erlcast_abi::term::{BOXED, CONS, NONE, SMALL_SHIFT, header};
use smallvec::SmallVec;

use self::operands::Operands;
use super::module::Function;
use super::natives;
use super::op::{Continuation, FloatOperation, Instruction, Op, Reg, Src};
use crate::heap::statics::Code;
use crate::heap::term::{Fun, Kind, Term, is_cell};
use crate::vm::code::{Behaviour, Descriptor};
use crate::vm::process::Process;

pub(super) static ENTRY: Behaviour = Behaviour {
    resume: enter,
    site: |descriptor| Function::of(descriptor).map(|function| function.site(0, 0)),
};

pub(super) static CONTINUATION: Behaviour =
    Behaviour { resume, site: |descriptor| Continuation::of(descriptor).map(Continuation::site) };

unsafe fn enter(process: &Process, descriptor: Descriptor, _: u32) -> Option<Code> {
    let function = Function::of(descriptor)?;
    if !begin(process) {
        return process.stop_at_entry(descriptor);
    }
    // SAFETY: its arguments are in the registers, and its caller's frame is the innermost.
    unsafe {
        if function.is_watched.load(Ordering::Relaxed) {
            observe(process, function)?;
        }
        run(process, function.first_instruction())
    }
}

unsafe fn resume(process: &Process, descriptor: Descriptor, index: u32) -> Option<Code> {
    // SAFETY: the innermost frame is the continuation's.
    unsafe { run(process, Continuation::of(descriptor)?.at(index)) }
}

impl Continuation {
    #[inline]
    fn at(&self, index: u32) -> *const Instruction {
        if index == Descriptor::RAISED { self.handler } else { self.next }
    }
}

/// Spends the reduction for an entry, unless none is left.
#[inline(always)]
fn begin(process: &Process) -> bool {
    let reductions = process.reductions_left();
    if reductions.get() <= 0 {
        return false;
    }
    reductions.set(reductions.get() - 1);
    true
}

/// Counts and traces a call. That may push frames, and gives nothing if the stack is full.
///
/// # Safety
/// The arguments are in the registers, and the caller's frame is the innermost.
#[cold]
unsafe fn observe(process: &Process, function: &Function) -> Option<()> {
    function.calls.fetch_add(1, Ordering::Relaxed);
    // SAFETY: as the caller promises.
    function.probe().map_or(Some(()), |probe| unsafe { probe.enter(process, false) })
}

/// # Safety
/// The registers and the innermost frame are as the instruction at `pc` expects.
unsafe fn run(p: &Process, mut pc: *const Instruction) -> Option<Code> {
    let mut at = Operands { x: p.first_register(), frame: p.innermost_frame() };

    // SAFETY: the translator has checked each register, jump and frame size, and ended each path
    // with an instruction that does not fall through. The compiler has checked the types.
    unsafe {
        loop {
            let Instruction { op, jump } = &*pc;

            macro_rules! fail {
                () => {{
                    pc = pc.offset(*jump as isize);
                    continue;
                }};
            }
            macro_rules! require {
                ($holds:expr) => {
                    if !$holds {
                        fail!()
                    }
                };
            }
            // Stores what a C function gave, unless that is the non-value.
            macro_rules! store {
                ($to:expr, $word:expr) => {{
                    let word = $word;
                    require!(word != NONE as usize);
                    at.set_word(*$to, word);
                }};
            }
            // The operation on two small integers, if it gives one, and otherwise the native.
            macro_rules! arithmetic {
                ($a:expr, $b:expr, $to:expr, $native:path, $small:expr) => {{
                    let (a, b) = (at.source($a).word(), at.source($b).word());
                    let small: fn(isize, isize) -> Option<isize> = $small;
                    match are_small(a, b).then(|| small(a as isize, b as isize)).flatten() {
                        Some(word) => at.set_word(*$to, word as usize),
                        None => store!($to, $native(p, a, b)),
                    }
                }};
            }
            macro_rules! enter {
                ($function:expr) => {{
                    let function: &Function = $function;
                    if !begin(p) {
                        p.set_innermost_frame(at.frame);
                        return p.stop_at_entry(function.descriptor());
                    }
                    if function.is_watched.load(Ordering::Relaxed) {
                        p.set_innermost_frame(at.frame);
                        observe(p, function)?;
                        at.frame = p.innermost_frame();
                    }
                    pc = function.first_instruction();
                    continue;
                }};
            }
            macro_rules! enter_record {
                ($record:expr, $arity:expr, $captured:expr, $fun:expr) => {{
                    p.set_innermost_frame(at.frame);
                    if let Some(code) = $record.code($arity) {
                        return p.go_on_at(code, 0);
                    }
                    match Descriptor::entry_of($record).and_then(Function::of) {
                        Some(function) => {
                            at.spread($arity, $captured);
                            enter!(function)
                        }
                        None => return p.stop_at_call($fun, $arity),
                    }
                }};
            }
            // Goes on with the code that a native or a raise gave, here if it resumes bytecode.
            macro_rules! follow {
                ($code:expr) => {{
                    p.set_innermost_frame(at.frame);
                    let code = $code?;
                    at.frame = p.innermost_frame();
                    match Continuation::of(at.descriptor()).filter(|_| p.resume_index() != 0) {
                        Some(continuation) => pc = continuation.at(p.resume_index()),
                        None => return Some(code),
                    }
                    continue;
                }};
            }

            match op {
                Op::Move { from, to } => at.set(*to, at.get(*from)),
                Op::MoveTwo { from, to } => {
                    at.set(to[0], at.get(from[0]));
                    at.set(to[1], at.get(from[1]));
                }
                Op::Load { constant, to } => at.set_word(*to, constant.0),
                Op::Swap(a, b) => std::ptr::swap(at.place(*a), at.place(*b)),
                Op::Jump => fail!(),
                Op::Select { subject, cases } => {
                    pc =
                        pc.offset(select(cases, at.get(*subject).word()).unwrap_or(*jump) as isize);
                    continue;
                }
                Op::SelectHeader { subject, cases } => {
                    pc = pc.offset(
                        select(cases, header_of(at.get(*subject))).unwrap_or(*jump) as isize
                    );
                    continue;
                }

                Op::Push(words) => at.frame = p.push_frame(at.frame, *words as usize)?,
                Op::Pop(words) => at.frame = at.frame.add(*words as usize),
                Op::Return(words) => {
                    at.frame = at.frame.add(*words as usize);
                    let caller = Continuation::of(at.descriptor());
                    if let Some(caller) = caller.filter(|_| p.reductions_left().get() > 0) {
                        pc = caller.next;
                        continue;
                    }
                    return leave(p, at);
                }
                Op::Link(continuation) => at.link(continuation),
                Op::Call(function, continuation) => {
                    at.link(continuation);
                    enter!(&**function)
                }
                Op::Enter(function, words) => {
                    at.frame = at.frame.add(*words as usize);
                    enter!(&**function)
                }
                Op::EnterExport(record) => {
                    let arity = usize::from(record.arity());
                    enter_record!(record, arity, &[], Fun::new(p, record, &[]).term())
                }
                Op::EnterFun(arity) => {
                    let (arity, callee) = (usize::from(*arity), at.x(usize::from(*arity)));
                    match callee.as_fun().filter(|fun| usize::from(fun.arity()) == arity) {
                        Some(fun) => enter_record!(fun.record(), arity, fun.captured(), callee),
                        None => {
                            p.set_innermost_frame(at.frame);
                            return p.stop_at_call(callee, arity);
                        }
                    }
                }
                Op::EnterNative(step) => follow!(step.0(p)),
                Op::EnterNif(function) => {
                    if let Some(entry) = (**function).nif() {
                        follow!(p.enter_made(entry))
                    }
                }
                Op::EnterBuiltIn(native) => follow!(native.transfer(p)),
                Op::Poll => {
                    p.spend(1);
                    if p.reductions_left().get() <= 0 {
                        return leave(p, at);
                    }
                }
                Op::Leaf(call) => {
                    p.set_innermost_frame(at.frame.add(call.frame_words as usize));
                    let argument = |index: usize| at.source(&call.arguments[index]).word();
                    store!(&call.to, natives::call_leaf(p, call.function, call.arity, argument));
                }
                Op::BuiltIn { native, .. } if native.is_watched() => {}
                Op::BuiltIn { native, frame_words, detour } => {
                    p.set_innermost_frame(at.frame.add(*frame_words as usize));
                    let (arity, argument) = (native.native.arity, |index| at.x(index).word());
                    store!(&Reg::x(0), natives::call_leaf(p, native.function, arity, argument));
                    pc = pc.add(usize::from(*detour));
                }
                Op::Raise(kind, operands) => {
                    follow!(p.raise_in_frame(*kind, usize::from(*operands)))
                }
                Op::Caught => at.spread(0, &p.caught()),
                Op::RawTrace { from, to } => {
                    at.set(
                        *to,
                        at.get(*from).as_array().map_or(Term::NIL, |[_class, trace]| trace),
                    );
                }

                Op::Is { subject, test } => require!(test(at.get(*subject))),
                Op::IsWord { subject, word } => require!(at.get(*subject).word() == word.0),
                Op::IsNotWord { subject, word } => require!(at.get(*subject).word() != word.0),
                Op::IsAtom(subject) => require!(at.get(*subject).as_atom().is_some()),
                Op::IsInteger(subject) => require!(at.get(*subject).is_integer()),
                Op::IsCons(subject) => require!(is_cell(at.get(*subject).word())),
                Op::IsTuple(subject) => require!(at.get(*subject).kind() == Some(Kind::Tuple)),
                Op::HasHeader { subject, header } => {
                    require!(header_of(at.get(*subject)) == *header)
                }
                Op::IsTagged { subject, header, tag } => {
                    let tuple = at.get(*subject);
                    require!(header_of(tuple) == *header && tuple.payload()[0] == *tag);
                }
                Op::IsLess(a, b) => require!(is_less(at.source(a), at.source(b))),
                Op::IsAtLeast(a, b) => require!(!is_less(at.source(a), at.source(b))),
                Op::IsExact(a, b, wanted) => require!((at.source(a) == at.source(b)) == *wanted),
                Op::IsEqual(a, b, wanted) => {
                    require!(at.source(a).equals_loosely(at.source(b)) == *wanted);
                }

                // A small integer is its value shifted left, so most operations work on the words.
                Op::Add(a, b, to) => arithmetic!(a, b, to, natives::add, isize::checked_add),
                Op::Subtract(a, b, to) => {
                    arithmetic!(a, b, to, natives::subtract, isize::checked_sub)
                }
                Op::Multiply(a, b, to) => {
                    arithmetic!(a, b, to, natives::multiply, |a, b| a
                        .checked_mul(b >> SMALL_SHIFT));
                }
                Op::Divide(a, b, to) => arithmetic!(a, b, to, natives::divide, |a, b| {
                    a.checked_div(b)?.checked_mul(1 << SMALL_SHIFT)
                }),
                Op::Remainder(a, b, to) => {
                    arithmetic!(a, b, to, natives::remainder, isize::checked_rem)
                }
                Op::And(a, b, to) => arithmetic!(a, b, to, natives::and, |a, b| Some(a & b)),
                Op::Or(a, b, to) => arithmetic!(a, b, to, natives::or, |a, b| Some(a | b)),
                Op::Xor(a, b, to) => arithmetic!(a, b, to, natives::xor, |a, b| Some(a ^ b)),
                Op::ShiftLeft(a, b, to) => arithmetic!(a, b, to, natives::shift_left, |a, b| {
                    let count = u32::try_from(b >> SMALL_SHIFT).ok()?;
                    a.checked_shl(count).filter(|shifted| shifted >> count == a)
                }),
                Op::ShiftRight(a, b, to) => arithmetic!(a, b, to, natives::shift_right, |a, b| {
                    let count = u32::try_from(b >> SMALL_SHIFT).ok()?;
                    Some((a >> SMALL_SHIFT).checked_shr(count)? << SMALL_SHIFT)
                }),
                Op::ToFloat(number, to) => {
                    let number = at.source(number);
                    let value =
                        number.as_float().unwrap_or_else(|| natives::to_float(number.word()));
                    require!(value.is_finite());
                    at.set_float(*to, value);
                }
                Op::FromFloat(from, to) => {
                    at.set(*to, p.float(at.float(*from)));
                    p.notice_heap();
                }
                Op::MoveFloat(from, to) => at.set_float(*to, at.float(*from)),
                Op::Float { operation, operands, to } => {
                    let value = operation.apply(at.float(operands[0]), at.float(operands[1]));
                    require!(value.is_finite());
                    at.set_float(*to, value);
                }

                Op::Uncons { cell, head, tail } => {
                    let halves = *((at.get(*cell).word() - CONS as usize) as *const [usize; 2]);
                    at.set_word(*head, halves[0]);
                    at.set_word(*tail, halves[1]);
                }
                Op::TryUncons { cell, head, tail } => {
                    let Some(halves) = at.get(*cell).as_cons() else { fail!() };
                    at.set(*head, halves.0);
                    at.set(*tail, halves.1);
                }
                Op::Field { of, offset, to } => {
                    let address = at.get(*of).word().wrapping_add_signed(*offset as isize);
                    at.set_word(*to, *(address as *const usize));
                }
                Op::Element(index, tuple, to) => {
                    let (index, tuple) = (at.source(index), at.source(tuple));
                    let from_zero = index.as_small().map(|index| index.wrapping_sub(1) as usize);
                    match from_zero.and_then(|index| tuple.as_tuple()?.get(index)) {
                        Some(&element) => at.set(*to, element),
                        None => store!(to, natives::element(p, index.word(), tuple.word())),
                    }
                }
                Op::Cons(head, tail, to) => {
                    let cell = p.allocate_noticed(2);
                    cell.cast::<[Term<'_>; 2]>().write([at.source(head), at.source(tail)]);
                    at.set_word(*to, cell as usize + CONS as usize);
                }
                Op::Tuple { elements, to } => {
                    at.set_word(*to, object(p, at, Kind::Tuple, &[], elements))
                }
                Op::Fun { closure, to } => {
                    let record = std::ptr::from_ref(closure.0) as usize;
                    at.set_word(*to, object(p, at, Kind::Fun, &[record], &closure.1));
                }
                Op::UpdateTuple { tuple, changes, to } => {
                    let elements = at.get(*tuple).as_tuple().unwrap_or_default();
                    let copy = p.object_from(Kind::Tuple, &[elements], |elements| {
                        for (index, value) in changes {
                            elements[*index] = at.source(value);
                        }
                    });
                    at.set(*to, copy);
                    p.notice_heap();
                }
                Op::MapGet { map, key, to } => {
                    let found = at.get(*map).as_map().and_then(|map| map.get(at.source(key)));
                    let Some(value) = found else { fail!() };
                    at.set(*to, value);
                }
                Op::MapUpdate { map, pairs, must_exist, to } => {
                    store!(to, update_map(p, at.get(*map), &at.gather(pairs), *must_exist));
                }

                Op::Match(context, step) => require!(matching::step(p, at, *context, step)),
                Op::StartMatch { bits, to } => store!(to, matching::start(p, at.get(*bits))),
                Op::Build { segments, to } => {
                    let (codes, operands) = (&segments.codes, at.gather(&segments.operands));
                    let [codes_at, operands_at] =
                        [codes.as_ptr() as usize, operands.as_ptr() as usize];
                    store!(to, natives::bits_build(p, codes.len(), codes_at, operands_at));
                }
            }
            pc = pc.add(1);
        }
    }
}

/// Returns to the frame at `at`, which is native or must wait for a collection or a turn.
unsafe fn leave(p: &Process, at: Operands) -> Option<Code> {
    // SAFETY: the frame is in a call, and so has its header.
    unsafe {
        p.set_innermost_frame(at.frame);
        if p.reductions_left().get() <= 0 {
            return p.stop_at_return();
        }
        let resume = *at.frame.add(frame::INDICES as usize) as u32 & frame::RESUME_MASK;
        p.go_on_at(at.descriptor().code(), resume)
    }
}

/// A new object whose payload is `first` and then the values of `rest`.
#[inline(always)]
unsafe fn object(p: &Process, at: Operands, kind: Kind, first: &[usize], rest: &[Src]) -> usize {
    let size = first.len() + rest.len();
    let object = p.allocate_noticed(1 + size);
    // SAFETY: the words are new, and the operands are the instruction's.
    unsafe {
        object.write(header(kind, size as u64) as usize);
        object.add(1).copy_from_nonoverlapping(first.as_ptr(), first.len());
        for (index, source) in rest.iter().enumerate() {
            object.add(1 + first.len() + index).write(at.source(source).word());
        }
    }
    object as usize + BOXED as usize
}

#[inline(never)]
fn update_map(p: &Process, map: Term<'_>, pairs: &[usize], must_exist: bool) -> usize {
    let exact = SmallVec::<[bool; 32]>::from_elem(must_exist, pairs.len() / 2);
    let [exact_at, pairs_at] = [exact.as_ptr() as usize, pairs.as_ptr() as usize];
    // SAFETY: there are that many flags and pairs.
    unsafe { natives::map_update(p, map.word(), exact.len(), exact_at, pairs_at) }
}

#[inline(always)]
fn are_small(a: usize, b: usize) -> bool {
    (a | b) & erlcast_abi::term::PRIMARY_MASK as usize == erlcast_abi::term::SMALL as usize
}

#[inline(always)]
fn is_less(a: Term<'_>, b: Term<'_>) -> bool {
    if are_small(a.word(), b.word()) {
        return (a.word() as isize) < b.word() as isize;
    }
    a.compare(b).is_lt()
}

/// The header of a boxed term, and 0 for any other.
#[inline(always)]
fn header_of(term: Term<'_>) -> usize {
    // SAFETY: a term with a kind points to a header.
    term.kind().map_or(0, |_| unsafe { *((term.word() - BOXED as usize) as *const usize) })
}

#[inline(always)]
fn select(cases: &[(usize, i32)], word: usize) -> Option<i32> {
    const LINEAR_LIMIT: usize = 6;

    let found = match cases.len() {
        ..=LINEAR_LIMIT => cases.iter().position(|case| case.0 == word),
        _ => cases.binary_search_by_key(&word, |case| case.0).ok(),
    };
    found.map(|index| cases[index].1)
}

impl FloatOperation {
    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            FloatOperation::Add => a + b,
            FloatOperation::Subtract => a - b,
            FloatOperation::Multiply => a * b,
            FloatOperation::Divide => a / b,
            FloatOperation::Negate => -a,
        }
    }
}
