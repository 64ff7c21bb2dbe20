//! Where each piece goes, and the headers and symbols that say so.

use std::ops::Range;

use erlcast_abi::code::fun;
use erlcast_abi::symbols;
use erlcast_db::Key;
use object::pod::{bytes_of, bytes_of_slice};
use object::{LittleEndian as LE, U16, U32, U64, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::base::{Base, PAGE};
use super::piece::{Piece, SECTIONS, Section};
use super::unfit;
use crate::Error;
use crate::build::output::Sink;

/// What may grow gets room up to the next multiple of about this part of its size, within bounds.
const ROOM_SHARE: u64 = 16;
const LEAST_GRAIN: u64 = 256;
const GREATEST_GRAIN: u64 = 8192;

/// An executable, but for the bodies of its pieces.
pub(super) struct Image<'a> {
    pieces: &'a [Piece],
    placed: Vec<Placed>,
    /// The base up to the first placeholder, with headers that describe the whole.
    front: Vec<u8>,
    /// How many bytes of that depend on the program.
    headers: usize,
    base_stamp: Key,
    /// An appended address less its offset in the file.
    bias: u64,
    /// The symbols, and the headers of the sections.
    back: Vec<u8>,
    back_offset: u64,
}

struct Placed {
    /// The address of each of its sections, and then of each of its imports.
    targets: Vec<u64>,
    /// Where the next thing starts after each of its sections.
    ends: [u64; SECTIONS],
    /// A hash of its bytes in the file and of where they are.
    stamp: Key,
}

impl<'a> Image<'a> {
    /// Lays out `pieces` after the `base` that has the symbols which they lack.
    pub(super) fn new(
        pieces: &'a [Piece],
        base: impl FnOnce(&[&str]) -> Result<Base, Error>,
    ) -> Result<Image<'a>, Error> {
        // Number the symbols: ours, those of the pieces, and those that are left for the base.
        let [first_fun, funs_end] = ["start", "stop"].map(|it| format!("__{it}_{}", fun::SECTION));
        let defined = pieces.iter().flat_map(|piece| &piece.defined).map(|(name, _)| name.as_str());
        let mut numbers = FxHashMap::default();
        for name in [&*first_fun, &*funs_end, symbols::APPENDED_END].into_iter().chain(defined) {
            if numbers.insert(name, numbers.len()).is_some() {
                return Err(unfit(format!("{name} is defined twice")));
            }
        }
        let (own, mut lacking, mut imports) = (numbers.len(), Vec::new(), Vec::new());
        for piece in pieces {
            let number = |name| {
                *numbers.entry(name).or_insert_with(|| {
                    lacking.push(name);
                    own + lacking.len() - 1
                })
            };
            imports.push(Vec::from_iter(piece.imports().map(number)));
        }
        lacking.sort_unstable();
        let base = base(&lacking)?;

        let first = &base.segments[base.placeholders[0].1];
        let (start, front_size) = (first.p_vaddr.get(LE), first.p_offset.get(LE));
        let bias = start - front_size;
        let layout = Layout::new(pieces, start)?;

        let funs = layout.section(Section::Funs);
        let mut addresses = vec![funs.start, funs.end, funs.end];
        for (at, piece) in pieces.iter().enumerate() {
            let places = piece.defined.iter().map(|(_, place)| place);
            let start = |section: Section| layout.slot(section as usize, at).start;
            addresses.extend(places.map(|place| start(place.section) + u64::from(place.offset)));
        }
        addresses.resize(numbers.len(), 0);
        for (name, &address) in lacking.iter().zip(&base.addresses) {
            addresses[numbers[name]] = address;
        }

        let place = |(at, imports): (usize, &Vec<usize>)| {
            let slots: [_; SECTIONS] = std::array::from_fn(|section| layout.slot(section, at));
            let imports = imports.iter().map(|&number| addresses[number]);
            let targets: Vec<_> = slots.iter().map(|slot| slot.start).chain(imports).collect();
            let ends = slots.map(|slot| slot.end);
            Placed { stamp: Key::of((pieces[at].digest, &targets, ends, bias)), targets, ends }
        };
        let placed: Vec<_> = imports.iter().enumerate().map(place).collect();

        let mut image = Image {
            pieces,
            placed,
            front: Vec::new(),
            headers: 0,
            base_stamp: base.key,
            bias,
            back: Vec::new(),
            back_offset: funs.end - bias,
        };
        image.describe(base, &layout, front_size as usize);
        Ok(image)
    }

    /// Makes the front and the back, whose headers have the program for the placeholders.
    fn describe(&mut self, base: Base, layout: &Layout, front_size: usize) {
        let Base {
            mut bytes, mut header, mut segments, mut sections, placeholders, build_id, ..
        } = base;
        let writable = layout.section(Section::Variables).start..layout.section(Section::Funs).end;
        let ranges = [layout.section(Section::Constants), layout.section(Section::Code), writable];
        for ((section, segment), range) in placeholders.into_iter().zip(ranges) {
            let numbers = [range.start, range.start - self.bias, range.end - range.start];
            let [address, offset, size] = numbers.map(|number| U64::new(LE, number));
            let (section, segment) = (&mut sections[section], &mut segments[segment]);
            (section.sh_addr, section.sh_offset, section.sh_size) = (address, offset, size);
            (segment.p_vaddr, segment.p_paddr, segment.p_offset) = (address, address, offset);
            (segment.p_filesz, segment.p_memsz) = (size, size);
        }

        // What is not loaded moves to the end, and the symbol table gains the functions.
        let symbol_table = sections.iter().position(|it| it.sh_type.get(LE) == elf::SHT_SYMTAB);
        let names = symbol_table.map(|at| sections[at].sh_link.get(LE) as usize);
        let names_size = names.map_or(0, |at| sections[at].sh_size.get(LE) as u32);
        for (at, section) in sections.iter_mut().enumerate().skip(1) {
            if section.sh_flags.get(LE) & u64::from(elf::SHF_ALLOC) != 0 {
                continue;
            }
            let start = self.align_back();
            let old = &bytes[section.sh_offset.get(LE) as usize..];
            self.back.extend_from_slice(&old[..section.sh_size.get(LE) as usize]);
            if Some(at) == symbol_table {
                self.add_symbols(placeholders[1].0 as u16, names_size);
            } else if Some(at) == names {
                for piece in self.pieces {
                    self.back.extend_from_slice(piece.function_names.as_bytes());
                }
            }
            section.sh_offset.set(LE, start);
            section.sh_size.set(LE, self.size() - start);
        }
        header.e_shoff.set(LE, self.align_back());
        self.back.extend_from_slice(bytes_of_slice(&sections));

        // A profiler keeps the symbols of a file under its build id, so each program needs its own.
        let digests: Vec<_> = self.pieces.iter().map(|piece| piece.digest).collect();
        let id = Key::of((&bytes[build_id.clone()], digests)).bytes().into_iter().cycle();
        bytes[build_id.clone()].iter_mut().zip(id).for_each(|(byte, new)| *byte = new);

        let (table, segments) = (header.e_phoff.get(LE) as usize, bytes_of_slice(&segments));
        bytes[table..][..segments.len()].copy_from_slice(segments);
        bytes[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        bytes.truncate(front_size);
        (self.front, self.headers) = (bytes, build_id.end.max(table + segments.len()));
    }

    /// Pads the back for any section, and gives the offset of its end.
    fn align_back(&mut self) -> u64 {
        self.back.resize((self.size().next_multiple_of(8) - self.back_offset) as usize, 0);
        self.size()
    }

    fn add_symbols(&mut self, section: u16, mut names_start: u32) {
        for (piece, placed) in self.pieces.iter().zip(&self.placed) {
            let code = placed.targets[Section::Code as usize];
            for function in &piece.functions {
                self.back.extend_from_slice(bytes_of(&elf::Sym64 {
                    st_name: U32::new(LE, names_start + function.name),
                    st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
                    st_other: elf::STV_DEFAULT,
                    st_shndx: U16::new(LE, section),
                    st_value: U64::new(LE, code + u64::from(function.offset)),
                    st_size: U64::new(LE, function.size.into()),
                }));
            }
            names_start += piece.function_names.len() as u32;
        }
    }

    /// The size of the file.
    pub(super) fn size(&self) -> u64 {
        self.back_offset + self.back.len() as u64
    }

    /// What a file has if it holds the piece with this number just as this image does.
    pub(super) fn stamp(&self, piece: usize) -> Key {
        self.placed[piece].stamp
    }

    /// The stamps of all pieces, and of the base.
    pub(super) fn stamps(&self) -> Vec<Key> {
        self.placed.iter().map(|placed| placed.stamp).chain([self.base_stamp]).collect()
    }

    /// Writes a piece, and zeros over the room after each of its sections.
    pub(super) fn write_piece(
        &self,
        piece: usize,
        mut body: Vec<u8>,
        sink: Sink<'_>,
    ) -> Result<(), Error> {
        let Placed { targets, ends, .. } = &self.placed[piece];
        let sections = self.pieces[piece].relocate(&mut body, targets)?;
        for ((bytes, &start), &end) in sections.into_iter().zip(targets).zip(ends) {
            let used = start + bytes.len() as u64;
            sink(start - self.bias, bytes)?;
            sink(used - self.bias, &vec![0; (end - used) as usize])?;
        }
        Ok(())
    }

    /// Writes all but the pieces, and returns whether the base was not among the `known` stamps.
    pub(super) fn write_rest(&self, known: &FxHashSet<Key>, sink: Sink<'_>) -> Result<bool, Error> {
        let lacks_base = !known.contains(&self.base_stamp);
        sink(0, if lacks_base { &self.front } else { &self.front[..self.headers] })?;
        sink(self.back_offset, &self.back)?;
        Ok(lacks_base)
    }
}

/// The slot of each piece in each section. There is nothing between one slot and the next.
struct Layout {
    pieces: usize,
    /// Section by section, and then the end.
    starts: Vec<u64>,
}

impl Layout {
    fn new(pieces: &[Piece], start: u64) -> Result<Layout, Error> {
        let (mut starts, mut next) = (Vec::new(), start);
        for section in 0..SECTIONS {
            let is_array = section == Section::Funs as usize;
            next = next.next_multiple_of(if is_array { size_of::<u64>() as u64 } else { PAGE });
            for piece in pieces {
                next = next.next_multiple_of(piece.aligns[section].into());
                starts.push(next);
                let size = u64::from(piece.sizes[section]);
                next += if piece.may_grow && !is_array { with_room(size) } else { size };
            }
        }
        // Code takes addresses as signed 32-bit numbers.
        i32::try_from(next).map_err(unfit)?;
        starts.push(next);
        Ok(Layout { pieces: pieces.len(), starts })
    }

    fn slot(&self, section: usize, piece: usize) -> Range<u64> {
        let at = section * self.pieces + piece;
        self.starts[at]..self.starts[at + 1]
    }

    fn section(&self, section: Section) -> Range<u64> {
        let first = section as usize * self.pieces;
        self.starts[first]..self.starts[first + self.pieces]
    }
}

fn with_room(size: u64) -> u64 {
    let grain = (size.next_power_of_two() / ROOM_SHARE).clamp(LEAST_GRAIN, GREATEST_GRAIN);
    size.next_multiple_of(grain)
}
