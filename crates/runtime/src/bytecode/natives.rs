//! How bytecode reaches the natives: by the same C functions as generated code.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use erlcast_abi::natives::{INTERNAL, Native};
use erlcast_abi::term::NONE;
use rustc_hash::FxHashMap;

use crate::heap::atom::Atom;
use crate::heap::statics::Code;
use crate::heap::term::{Fun, FunRecord, Term};
use crate::vm::code::{Behaviour, Descriptor, MadeDescriptor};
use crate::vm::native::{self, Error, Name, Step};
use crate::vm::process::{Process, Transfer};
use crate::vm::program;
use crate::vm::tracing::{self, events, probe::Mfa};

/// Declares the C functions that instructions stand for. Each takes the process and then words.
macro_rules! declare {
    ($($name:ident($($argument:ident),*) = $symbol:literal;)*) => {
        #[allow(improper_ctypes, reason = "both sides are Rust, and see the same process")]
        unsafe extern "C" {$(
            #[link_name = $symbol]
            pub(super) fn $name(process: &Process, $($argument: usize),*) -> usize;
        )*}
    };
}

declare! {
    add(a, b) = "leaf.erlang:+/2.";
    subtract(a, b) = "leaf.erlang:-/2.";
    multiply(a, b) = "leaf.erlang:*/2.";
    divide(a, b) = "leaf.erlang:div/2.";
    remainder(a, b) = "leaf.erlang:rem/2.";
    and(a, b) = "leaf.erlang:band/2.";
    or(a, b) = "leaf.erlang:bor/2.";
    xor(a, b) = "leaf.erlang:bxor/2.";
    shift_left(a, b) = "leaf.erlang:bsl/2.";
    shift_right(a, b) = "leaf.erlang:bsr/2.";
    element(index, tuple) = "leaf.erlang:element/2.";
    is_pid(term) = "leaf.erlang:is_pid/1.";
    is_port(term) = "leaf.erlang:is_port/1.";
    is_reference(term) = "leaf.erlang:is_reference/1.";
    is_function(term, arity) = "leaf.erlang:is_function/2.";
    send(to, message) = "leaf.erlang:send/2.";
    lookup(module, name, arity) = "leaf.erlcast:lookup/3.";
    refuse_call(module, name, arguments) = "leaf.erlcast:refuse_call/3.";
    caught(class, reason, trace) = "leaf.erlcast:caught/3.";
    stacktrace(trace) = "leaf.erlcast:stacktrace/1.";
    receive_from(term) = "leaf.erlcast:receive_from/1.";
    receive_next() = "leaf.erlcast:receive_next/0.";
    receive_take() = "leaf.erlcast:receive_take/0.";
    record_create(definition, declared, fields, values) = "leaf.erlcast:record_create/4.";
    record_get(record, field) = "leaf.erlcast:record_get/2.";
    record_update(record, fields, values) = "leaf.erlcast:record_update/3.";
    refuse_nif(path, info, module, code) = "leaf.erlcast:refuse_nif/4.";
    map_update(map, count, exact, operands) = "erlcast_map_update";
    bits_read(bits, position, size, segment) = "erlcast_bits_read";
    bits_build(count, segments, operands) = "erlcast_bits_build";
}

#[allow(improper_ctypes, reason = "both sides are Rust, and see the same process")]
unsafe extern "C" {
    #[link_name = "transfer.erlcast:receive_wait_for/1."]
    pub(super) fn receive_wait_for(process: &Process) -> Option<Code>;
    #[link_name = "erlcast_bits_read_utf"]
    pub(super) fn bits_read_utf(bits: usize, position: usize, segment: usize) -> usize;
    #[link_name = "erlcast_to_float"]
    pub(super) fn to_float(number: usize) -> f64;
}

/// A native that the program has, and the descriptor by which a fun or `apply` enters it.
#[repr(C)]
pub(super) struct Linked {
    descriptor: MadeDescriptor,
    pub(super) native: &'static Native,
    pub(super) function: usize,
    is_watched: AtomicBool,
}

static LINKED: LazyLock<FxHashMap<(&str, &str, u8), Linked>> = LazyLock::new(|| {
    static BEHAVIOUR: Behaviour = Behaviour { resume: enter, site: |_| None };

    let visible = program::natives().filter(|(native, _)| native.module != INTERNAL);
    let row = |(native, function): (&'static Native, usize)| {
        let descriptor = MadeDescriptor::new(&BEHAVIOUR, 0, native.arity.into());
        let linked = Linked { descriptor, native, function, is_watched: AtomicBool::new(false) };
        ((native.module, native.name, native.arity), linked)
    };
    visible.map(row).collect()
});

pub(super) fn find(module: Atom, name: Atom, arity: u8) -> Option<&'static Linked> {
    LINKED.get(&(module.name(), name.name(), arity))
}

/// `erlcast:load_nif/4`, or its stand-in if the program was built without the NIF API.
pub(super) fn load_nif() -> *const () {
    let is_it = |native: &Native| (native.module, native.name) == (INTERNAL, "load_nif");
    let linked = program::natives().find(|(native, _)| is_it(native));
    linked.map_or(refuse_nif as *const (), |(_, function)| function as *const ())
}

pub(super) fn entry(module: Atom, name: Atom, arity: u8) -> Option<Descriptor> {
    let linked = find(module, name, arity)?;
    // SAFETY: it starts with its descriptor.
    Some(unsafe { Descriptor::at(std::ptr::from_ref(linked) as usize) })
}

pub(super) fn watch((module, name, arity): Mfa, is_watched: bool) {
    if let Some(linked) = find(module, name, arity) {
        linked.is_watched.store(is_watched, Relaxed);
    }
}

impl Linked {
    /// Whether calls must go through its cell, where a trace pattern waits.
    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    pub(super) fn cell(&self) -> &'static FunRecord {
        let Native { module, name, arity, .. } = *self.native;
        FunRecord::export(Atom::known(module), Atom::known(name), arity)
    }

    /// Enters a transferring native.
    ///
    /// # Safety
    /// Its arguments are in the registers, and its caller's frame is the innermost.
    #[inline]
    pub(super) unsafe fn transfer(&self, process: &Process) -> Option<Code> {
        if self.is_watched() {
            let fun = Fun::new(process, self.cell(), &[]).term();
            return process.stop_at_call(fun, self.native.arity.into());
        }
        // SAFETY: as the caller promises.
        unsafe { self.step()?.0(process) }
    }

    /// Its function, if it is a transferring native.
    pub(super) fn step(&self) -> Option<Step> {
        // SAFETY: that is the type of the function of a native that is no leaf.
        (!self.native.is_leaf())
            .then(|| unsafe { std::mem::transmute::<usize, Step>(self.function) })
    }
}

unsafe fn enter(process: &Process, entry: Descriptor, _: u32) -> Option<Code> {
    // SAFETY: only a linked native has this behaviour, and its arguments are in the registers.
    unsafe {
        let linked = &*(entry.address() as *const Linked);
        if let Some(step) = linked.step() {
            return step.0(process);
        }
        let argument = |at| *process.first_register().add(at);
        match call_leaf(process, linked.function, linked.native.arity, argument) {
            word if word == NONE as usize => process.unwind(None),
            word => process.follow(Transfer::Return(Term::from_word(word))),
        }
    }
}

/// # Safety
/// `function` is a leaf of that arity, and `argument` gives terms.
#[inline(always)]
pub(super) unsafe fn call_leaf(
    process: &Process,
    function: usize,
    arity: u8,
    argument: impl Fn(usize) -> usize,
) -> usize {
    macro_rules! call {
        ($($at:literal)*) => {{
            type Leaf = unsafe extern "C" fn(&Process, $(call!(@word $at)),*) -> usize;
            // SAFETY: as the caller promises.
            unsafe { std::mem::transmute::<usize, Leaf>(function)(process, $(argument($at)),*) }
        }};
        (@word $at:literal) => { usize };
    }
    match arity {
        0 => call!(),
        1 => call!(0),
        2 => call!(0 1),
        3 => call!(0 1 2),
        4 => call!(0 1 2 3),
        5 => call!(0 1 2 3 4),
        6 => call!(0 1 2 3 4 5),
        _ => call!(0 1 2 3 4 5 6),
    }
}

/// `length/1` as an instruction, which cannot yield.
pub(super) extern "C" fn length<'a>(process: &'a Process, list: Term<'a>) -> usize {
    const CELLS_PER_REDUCTION: usize = 16;

    native::leaf(process, &Name { module: "erlang", name: "length" }, [list], || {
        let length = list.length()?;
        process.spend(length / CELLS_PER_REDUCTION);
        Ok(process.int(length))
    })
}

/// The message at the cursor. A `receive` with `after 0` never waits, so this lets signals in.
pub(super) extern "C" fn receive_peek(process: &Process) -> usize {
    let peek = || process.mailbox.borrow_mut().peek(process).map(Term::word);
    let late = || {
        process.handle_signals();
        peek()
    };
    peek().or_else(late).unwrap_or(NONE as usize)
}

/// Ends a `receive` that takes no message.
pub(super) extern "C" fn receive_end(process: &Process) -> usize {
    process.mailbox.borrow_mut().rewind();
    if tracing::is_on() {
        events::timed_out(process);
    }
    Term::NIL.word()
}

/// What `bs_init_writable` gives. Appending to any binary makes room as it goes.
pub(super) extern "C" fn empty_binary(process: &Process) -> usize {
    native::leaf(
        process,
        &Name { module: INTERNAL, name: "binary" },
        [],
        || Ok(process.binary(&[])),
    )
}

/// Fails as native code does in a function that OTP has in C, and the runtime lacks.
pub(super) extern "C" fn missing<'a>(
    process: &'a Process,
    module: Atom,
    name: Atom,
    arity: Term<'a>,
) -> usize {
    native::leaf(process, &Name { module: INTERNAL, name: "missing" }, [], || {
        let text = format!("{module:?}:{name:?}/{}", arity.as_small().unwrap_or_default());
        Err(Error::Reason(process.tuple(&[atom!(missing_native), process.string(&text)])))
    })
}
