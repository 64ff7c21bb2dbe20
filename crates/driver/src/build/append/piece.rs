//! Objects and data that are joined, and need only addresses to be part of an executable.
//!
//! A piece has a description, which every build reads, and a body:
//!
//! ```text
//! | constants | code | variables | fun records | fixups |
//! ```

use erlcast_abi::code::fun;
use erlcast_codegen::{Data, Referent};
use erlcast_db::Key;
use erlcast_term::Atom;
use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, elf};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::unfit;
use crate::Error;

/// The kinds of contents, in the order in which they lie in a body and in memory.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Section {
    Constants,
    Code,
    Variables,
    /// The runtime takes those of all pieces as one array.
    Funs,
}

pub(super) const SECTIONS: usize = 4;

/// A place in a piece.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) section: Section,
    pub(super) offset: u32,
}

/// What a body has, and what it needs.
#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    /// A hash of the body.
    pub(super) digest: Key,
    pub(super) sizes: [u32; SECTIONS],
    pub(super) aligns: [u32; SECTIONS],
    /// Whether an edit is likely to change its size.
    pub(super) may_grow: bool,
    /// The symbols that it has for other pieces.
    pub(super) defined: Vec<(Atom, Place)>,
    /// The symbols that it needs, each ended by a zero.
    imports: String,
    /// The names of its functions, each ended by a zero.
    pub(super) function_names: String,
    pub(super) functions: Vec<Function>,
}

/// What a profiler needs to name a function.
#[derive(Serialize, Deserialize)]
pub(super) struct Function {
    /// Where its name starts.
    pub(super) name: u32,
    pub(super) offset: u32,
    pub(super) size: u32,
}

/// How an address is written.
#[derive(Clone, Copy)]
enum Form {
    Absolute64,
    Absolute32,
    /// From the place where it is written.
    Relative32,
}

/// In a body, a fixup is three `u32`: its offset in its section, its addend, and these bits.
mod packed {
    pub(super) const SIZE: usize = 12;
    pub(super) const FORM_MASK: u32 = 3;
    pub(super) const SECTION_SHIFT: u32 = 2;
    /// The number of a section, or after those of an import.
    pub(super) const TARGET_SHIFT: u32 = 4;
}

impl Piece {
    pub(super) fn imports(&self) -> impl Iterator<Item = &str> {
        self.imports.split_terminator('\0')
    }

    /// Fills in the addresses in `body`, and gives its sections. `targets` has the address of each
    /// of those, and then of each import.
    pub(super) fn relocate<'a>(
        &self,
        body: &'a mut [u8],
        targets: &[u64],
    ) -> Result<[&'a mut [u8]; SECTIONS], Error> {
        let mut rest = body;
        let sections = self.sizes.map(|size| {
            rest.split_off_mut(..size as usize).expect("the cache has checked the body")
        });
        for fixup in rest.as_chunks::<{ packed::SIZE }>().0 {
            let words = fixup.as_chunks::<4>().0;
            let [offset, addend, bits] = [0, 1, 2].map(|at| u32::from_le_bytes(words[at]));
            let section = (bits >> packed::SECTION_SHIFT) as usize % SECTIONS;
            let target = targets[(bits >> packed::TARGET_SHIFT) as usize];
            let mut value = target as i64 + i64::from(addend as i32);
            let place = &mut sections[section][offset as usize..];
            let form = bits & packed::FORM_MASK;
            if form == Form::Absolute64 as u32 {
                place[..8].copy_from_slice(&value.to_le_bytes());
                continue;
            }
            if form == Form::Relative32 as u32 {
                value -= targets[section] as i64 + i64::from(offset);
            }
            place[..4].copy_from_slice(&i32::try_from(value).map_err(unfit)?.to_le_bytes());
        }
        Ok(sections)
    }
}

/// A piece in the making.
#[derive(Default)]
pub(super) struct Joiner {
    sections: [Vec<u8>; SECTIONS],
    aligns: [u32; SECTIONS],
    defined: Vec<(Atom, Place)>,
    fixups: Vec<Fixup>,
    function_names: String,
    functions: Vec<Function>,
}

struct Fixup {
    at: Place,
    form: Form,
    target: Target,
    addend: i64,
}

enum Target {
    Here(Place),
    Symbol(Atom),
}

impl Joiner {
    /// Adds an ELF object for x86-64, as LLVM makes it for a unit.
    pub(super) fn add_object(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let file = ElfFile64::<LE>::parse(bytes).map_err(unfit)?;
        let (sections, symbols) = (file.elf_section_table(), file.elf_symbol_table());

        let mut starts = Vec::new();
        for header in sections.iter() {
            let name = sections.section_name(LE, header).map_err(unfit)?;
            starts.push(match section_for(name, header)? {
                Some(section) => {
                    // A section of zeros has only a size.
                    let mut contents = header.data(LE, bytes).map_err(unfit)?.to_vec();
                    contents.resize(header.sh_size(LE) as usize, 0);
                    Some(self.append(section, &contents, header.sh_addralign(LE) as u32)?)
                }
                None => None,
            });
        }
        let place_of = |symbol: &elf::Sym64<LE>| {
            let start = starts.get(usize::from(symbol.st_shndx(LE))).copied().flatten()?;
            Some(start.plus(symbol.st_value(LE)))
        };
        let name_of = |symbol: &elf::Sym64<LE>| {
            str::from_utf8(symbols.symbol_name(LE, symbol).map_err(unfit)?).map_err(unfit)
        };

        for symbol in symbols.iter() {
            let Some(place) = place_of(symbol) else { continue };
            if symbol.st_type() == elf::STT_FUNC {
                let (name, size) = (self.function_names.len() as u32, symbol.st_size(LE) as u32);
                self.functions.push(Function { name, offset: place.offset, size });
                self.function_names.extend([name_of(symbol)?, "\0"]);
            }
            if symbol.st_bind() != elf::STB_LOCAL {
                self.defined.push((name_of(symbol)?.into(), place));
            }
        }

        for header in sections.iter() {
            let Some((relocations, _)) = header.rela(LE, bytes).map_err(unfit)? else { continue };
            let SectionIndex(patched) = header.info_link(LE);
            let Some(start) = starts.get(patched).copied().flatten() else { continue };
            for relocation in relocations {
                let form = match relocation.r_type(LE, false) {
                    elf::R_X86_64_64 => Form::Absolute64,
                    elf::R_X86_64_32 | elf::R_X86_64_32S => Form::Absolute32,
                    elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => Form::Relative32,
                    other => return Err(unfit(format!("a relocation of type {other}"))),
                };
                let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
                let symbol = symbols.symbol(index).map_err(unfit)?;
                let target = match place_of(symbol) {
                    Some(place) => Target::Here(place),
                    None => Target::Symbol(name_of(symbol)?.into()),
                };
                let at = start.plus(relocation.r_offset.get(LE));
                self.fixups.push(Fixup { at, form, target, addend: relocation.r_addend.get(LE) });
            }
        }
        Ok(())
    }

    pub(super) fn add_data(&mut self, data: Data) -> Result<(), Error> {
        let mut starts = Vec::new();
        for item in &data.items {
            let section = if item.is_writable { Section::Variables } else { Section::Constants };
            starts.push(self.append(section, &item.bytes, item.align)?);
        }
        for (item, &start) in data.items.into_iter().zip(&starts) {
            self.defined.extend(item.symbol.map(|symbol| (symbol.into(), start)));
            for address in item.addresses {
                let target = match address.referent {
                    Referent::Item(index) => Target::Here(starts[index]),
                    Referent::Data(name) | Referent::Function(name) => Target::Symbol(name.into()),
                };
                let (at, addend) = (start.plus(address.at as u64), address.offset as i64);
                self.fixups.push(Fixup { at, form: Form::Absolute64, target, addend });
            }
        }
        Ok(())
    }

    fn append(&mut self, section: Section, bytes: &[u8], align: u32) -> Result<Place, Error> {
        let (contents, align) = (&mut self.sections[section as usize], align.max(1));
        let offset = contents.len().next_multiple_of(align as usize);
        i32::try_from(offset + bytes.len()).map_err(unfit)?;
        contents.resize(offset, 0);
        contents.extend_from_slice(bytes);
        self.aligns[section as usize] = self.aligns[section as usize].max(align);
        Ok(Place { section, offset: offset as u32 })
    }

    /// The piece and its body. Other pieces see the symbols that are `shown`, or by default all.
    pub(super) fn finish(
        self,
        shown: Option<FxHashSet<String>>,
        may_grow: bool,
    ) -> Result<(Piece, Vec<u8>), Error> {
        let Joiner { sections, aligns, mut defined, fixups, function_names, functions } = self;
        let places: FxHashMap<_, _> = defined.iter().map(|(name, place)| (name, *place)).collect();
        let (mut imports, mut numbers) = (String::new(), FxHashMap::default());
        let mut body = sections.concat();
        for Fixup { at, form, target, addend } in &fixups {
            let here = |place: Place| (place.section as usize, addend + i64::from(place.offset));
            let (target, addend) = match target {
                Target::Here(place) => here(*place),
                Target::Symbol(name) => match places.get(name) {
                    Some(&place) => here(place),
                    None => {
                        let next = SECTIONS + numbers.len();
                        let number = *numbers.entry(name).or_insert(next);
                        if number == next {
                            imports.extend([name.as_str(), "\0"]);
                        }
                        (number, *addend)
                    }
                },
            };
            let bits = (target as u32) << packed::TARGET_SHIFT
                | (at.section as u32) << packed::SECTION_SHIFT
                | *form as u32;
            body.extend(at.offset.to_le_bytes());
            body.extend(i32::try_from(addend).map_err(unfit)?.to_le_bytes());
            body.extend(bits.to_le_bytes());
        }

        if let Some(shown) = shown {
            defined.retain(|(name, _)| shown.contains(name.as_str()));
        }
        let sizes = sections.each_ref().map(|section| section.len() as u32);
        let piece = Piece {
            digest: Key::of((&body, sizes, &imports)),
            sizes,
            aligns: aligns.map(|align| align.max(1)),
            may_grow,
            defined,
            imports,
            function_names,
            functions,
        };
        Ok((piece, body))
    }
}

impl Place {
    fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset + bytes as u32, ..self }
    }
}

/// Where the contents of a section of an object go, if a program has them in memory.
fn section_for(name: &[u8], header: &elf::SectionHeader64<LE>) -> Result<Option<Section>, Error> {
    let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
    // Nothing unwinds through generated code.
    if !has(elf::SHF_ALLOC) || name == b".eh_frame" {
        return Ok(None);
    }
    if has(elf::SHF_TLS) || ![elf::SHT_PROGBITS, elf::SHT_NOBITS].contains(&header.sh_type(LE)) {
        return Err(unfit(format!("the section {}", String::from_utf8_lossy(name))));
    }
    Ok(Some(if name == fun::SECTION.as_bytes() {
        Section::Funs
    } else if has(elf::SHF_EXECINSTR) {
        Section::Code
    } else if has(elf::SHF_WRITE) {
        Section::Variables
    } else {
        Section::Constants
    }))
}
