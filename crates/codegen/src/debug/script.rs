//! The script that gdb loads from a program, with the layouts that it reads.

use std::fmt::Write;
use std::mem::offset_of;

use erlcast_abi::code::{Site, descriptor, frame, fun, line_table, origin};
use erlcast_abi::term::{self, Kind, atom};
use erlcast_abi::{bits, process};
use inkwell::module::Linkage;

use super::dwarf::{PRODUCER, TERM_TYPE};
use super::{ENTER, NO_TERMS, RUNNING};
use crate::llvm::Llvm;

/// What starts an entry of gdb's section that holds Python, and the entry's name.
const INLINE_PYTHON: &str = "\x04erlcast.py\n";

pub(crate) fn define_script(llvm: &Llvm<'_>) {
    let text =
        [INLINE_PYTHON, &layouts(llvm), include_str!("terms.py"), include_str!("commands.py")];
    let script = llvm.constant(llvm.context.const_string(text.concat().as_bytes(), true));
    script.set_section(Some(".debug_gdb_scripts"));
    script.set_alignment(1);
    script.set_name("erlcast.gdb_script");

    // No code refers to it, so the linker must be told to keep it.
    let pointer = script.as_pointer_value();
    let kept = pointer.get_type().const_array(&[pointer]);
    let used = llvm.module.add_global(kept.get_type(), None, "llvm.used");
    used.set_linkage(Linkage::Appending);
    used.set_section(Some("llvm.metadata"));
    used.set_initializer(&kept);
}

/// Python classes whose attributes have the names and values that `erlcast_abi` gives.
fn layouts(llvm: &Llvm<'_>) -> String {
    let mut text = format!(
        "WORD, NO_TERMS = {}, {NO_TERMS}\n\
         PRODUCER, TERM_TYPE = {PRODUCER:?}, {TERM_TYPE:?}\n\
         ENTER, RUNNING = {ENTER:?}, {RUNNING:?}\n",
        llvm.word_bytes(),
    );
    let mut class = |name: &str, attributes: &[(&str, u64)]| {
        writeln!(text, "class {name}:").expect("a string takes any text");
        for (name, value) in attributes {
            writeln!(text, "    {name} = {value}").expect("a string takes any text");
        }
    };
    macro_rules! constants {
        ($class:literal, $home:path: $($name:ident)+) => {{
            use $home as home;
            class($class, &[$((stringify!($name), home::$name as u64)),+])
        }};
    }
    macro_rules! offsets {
        ($type:ident: $($field:ident)+; $($constant:ident)*) => {
            class(stringify!($type), &[
                ("SIZE", size_of::<$type>() as u64),
                $((stringify!($field), offset_of!($type, $field) as u64),)+
                $((stringify!($constant), u64::from($type::$constant)),)*
            ])
        };
    }
    constants!("Tag", term: PRIMARY_MASK SMALL SMALL_SHIFT CONS BOXED SECONDARY_MASK ATOM PID
        PID_SHIFT PORT_MASK PORT PORT_SHIFT NIL NONE KIND_MASK KIND_SHIFT SIZE_SHIFT);
    constants!("Kind", Kind: Tuple Fun FlatMap HashMap HashNode Record Slice InlineBits BigPositive
        BigNegative Float Reference Resource External);
    constants!("Foreign", term::foreign: SORT NODE PID PORT);
    constants!("Atom", atom: LENGTH NAME);
    constants!("Bits", bits: SIZE INLINE_BYTES SLICE_ADDRESS SLICE_OFFSET);
    constants!("Fun", fun: ARITY MODULE NAME KIND);
    constants!("FunKind", fun::Kind: External);
    constants!("Process", process::Field: X Resume Pid Frame);
    constants!("LineTable", line_table: FILE ROWS);
    constants!("Frame", frame: DESCRIPTOR INDICES HEADER RESUME_MASK);
    constants!("Descriptor", descriptor: CODE ORIGINS WORDS FRAME_WORDS RESUMES SITES FIELDS);
    constants!("Origin", origin: MODULE NAME ARITY LINES WORDS);
    offsets!(Site: location inlined_at origin; ABSENT HIDDEN);
    text
}
