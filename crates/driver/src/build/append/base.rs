//! The part of an executable that the linker makes: all but the program.

use std::fmt::Write;
use std::ops::Range;

use erlcast_abi::symbols;
use erlcast_codegen::{self as codegen, Options, Output};
use erlcast_db::Key;
use object::read::elf::{ElfFile64, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use super::unfit;
use crate::build::link::Linker;
use crate::build::{Context, objects};
use crate::{Error, embedded};

pub(super) const PAGE: u64 = 4096;

/// The sections that stand for the segments of constants, of code and of variables.
const PLACEHOLDERS: [&str; 3] = [".erlcast.rodata", ".erlcast.text", ".erlcast.data"];

/// Puts those last. Without the gaps, GNU ld would join them to the segments before them. lld would
/// take `_edata` from them.
const SCRIPT: &str = "SECTIONS {
    .erlcast.rodata ALIGN(4096) + 8192 : { KEEP(*(.erlcast.rodata)) }
    .erlcast.text ALIGN(4096) + 8192 : { KEEP(*(.erlcast.text)) }
    .erlcast.data ALIGN(4096) + 8192 : { KEEP(*(.erlcast.data)) }
    _edata = ADDR(.bss);
} INSERT AFTER .bss;";

/// The size of a jump to another object, whose last four bytes are the distance.
const JUMP: usize = 5;

/// An executable that ends in three segments for a program to take the place of.
pub(super) struct Base {
    /// What it was made from.
    pub(super) key: Key,
    pub(super) bytes: Vec<u8>,
    /// The address of each symbol that was asked for.
    pub(super) addresses: Vec<u64>,
    pub(super) header: elf::FileHeader64<LE>,
    pub(super) segments: Vec<elf::ProgramHeader64<LE>>,
    pub(super) sections: Vec<elf::SectionHeader64<LE>>,
    /// The index of each placeholder among the sections, and among the segments.
    pub(super) placeholders: [(usize, usize); 3],
    /// Where the file has what identifies it to a debugger or a profiler.
    pub(super) build_id: Range<usize>,
}

/// A base that has these symbols of the runtime and the C library.
pub(super) fn base(
    context: Context,
    options: &Options,
    linker: &Linker,
    names: &[&str],
) -> Result<Base, Error> {
    let compiler = (embedded::DRIVER, embedded::RUNTIME_HASH, objects::generator(options));
    let key = Key::of(("base", compiler, linker, names));
    if let Some(bytes) = context.cache.get(key) {
        return read(key, bytes, names.len());
    }
    tracing::debug!(%key, "no base in the cache: linking");
    codegen::set_llvm_flags();
    let compiled = [
        codegen::compile_start(false, options, Output::Object),
        codegen::compile_assembly(&placeholders(names), options),
    ];
    let compiled = compiled.map(|it| it.map(Into::into).map_err(|it| objects::explain(it, None)));
    let objects = compiled.into_iter().collect::<Result<Vec<_>, _>>()?;
    let bytes = linker.link_by_script(&objects, SCRIPT, context.cache.scratch()?.path())?;
    context.cache.put(key, &bytes)?;
    read(key, bytes, names.len())
}

/// The one for code has a jump to each of `names`, which keeps it in the file and tells where it is.
/// To take the address of a function of the C library instead would slow all calls to that.
fn placeholders(names: &[&str]) -> String {
    let ([constants, code, variables], record) = (PLACEHOLDERS, symbols::PROGRAM);
    let mut text = format!(
        ".section {constants},\"a\",@progbits\n.globl {record}\n.hidden {record}\n{record}: .quad 0\n\
         .section {variables},\"aw\",@progbits\n.quad 0\n\
         .section {code},\"ax\",@progbits\n"
    );
    for name in names {
        writeln!(text, "jmp \"{name}\"").expect("a string takes any text");
    }
    text
}

fn read(key: Key, bytes: Vec<u8>, symbols: usize) -> Result<Base, Error> {
    let file = ElfFile64::<LE>::parse(&*bytes).map_err(unfit)?;
    let (table, segments) = (file.elf_section_table(), file.elf_program_headers());
    let sections: Vec<_> = table.iter().copied().collect();
    let misplaced = || unfit("the linker has not put the placeholders last, each by itself");

    let loaded = (0..segments.len()).filter(|&at| segments[at].p_type(LE) == elf::PT_LOAD);
    let loaded: Vec<_> = loaded.collect();
    let (earlier, last) = loaded.split_last_chunk::<3>().ok_or_else(misplaced)?;
    let mut placeholders = [(0, 0); 3];
    for (at, name) in PLACEHOLDERS.iter().enumerate() {
        let (index, section) = table.section_by_name(LE, name.as_bytes()).ok_or_else(misplaced)?;
        let segment = &segments[last[at]];
        if (segment.p_vaddr(LE), segment.p_memsz(LE)) != (section.sh_addr(LE), section.sh_size(LE))
        {
            return Err(misplaced());
        }
        placeholders[at] = (index.0, last[at]);
    }
    let first = &segments[last[0]];
    let comes_before =
        |&at: &usize| segments[at].p_offset(LE) + segments[at].p_filesz(LE) <= first.p_offset(LE);
    let is_aligned = [first.p_vaddr(LE), first.p_offset(LE)].map(|it| it.is_multiple_of(PAGE));
    if is_aligned != [true; 2] || !earlier.iter().all(comes_before) {
        return Err(misplaced());
    }

    let code = &sections[placeholders[1].0];
    let (jumps, rest) = code.data(LE, &*bytes).map_err(unfit)?.as_chunks::<JUMP>();
    if jumps.len() != symbols || !rest.is_empty() {
        return Err(unfit("the linker has changed the jumps to the runtime"));
    }
    let ends = (code.sh_addr(LE) + JUMP as u64..).step_by(JUMP);
    let target = |(&[_, distance @ ..], end): (&[u8; JUMP], u64)| {
        end.wrapping_add_signed(i32::from_le_bytes(distance).into())
    };
    let addresses = jumps.iter().zip(ends).map(target).collect();

    /// Three numbers, and the name `GNU`.
    const NOTE_HEADER: u64 = 16;
    let build_id = table.section_by_name(LE, b".note.gnu.build-id").map_or(0..0, |(_, note)| {
        (note.sh_offset(LE) + NOTE_HEADER) as usize
            ..(note.sh_offset(LE) + note.sh_size(LE)) as usize
    });
    let (header, segments) = (*file.elf_header(), segments.to_vec());
    Ok(Base { key, bytes, addresses, header, segments, sections, placeholders, build_id })
}
