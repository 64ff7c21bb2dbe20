//! The tables of a program, as bytes and addresses.
//!
//! They are laid out without LLVM, so that whoever places them can do without it too.
//! [`compile_data`](crate::compile_data) makes an object of them for a linker.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::code::fun;
use erlcast_abi::helpers::Stub;
use erlcast_abi::natives::{self, Native};
use erlcast_abi::program::{Field, export_hash, module};
use erlcast_abi::symbols;
use erlcast_abi::term::{self, ATOM, BOXED, Kind, atom};
use erlcast_term::{Atom, Mfa};
use rustc_hash::FxHashMap;

use crate::{Target, fun_section, unit};

/// The size of a module's digest in bytes.
const DIGEST_BYTES: u64 = 16;

/// In an appended program, one atom in so many starts a block of [`ATOM_BLOCK`] bytes. A new atom
/// then moves only the few before the next block, and with them only the code that has those.
const ATOMS_PER_BLOCK: u32 = 16;
const ATOM_BLOCK: u32 = 256;

/// What the units of a program leave undefined, as their [`References`](crate::References) say,
/// apart from their line tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The atoms of all units. Those in the names of the exports are added.
    pub atoms: BTreeSet<Atom>,
    /// What a dynamic call can reach, and every `fun M:F/A` that a unit has as a literal.
    pub exports: BTreeMap<Mfa, Export>,
    /// A term in the external format, which `erlcast:manifest/0` returns.
    pub manifest: Vec<u8>,
    /// An encoded [`Launch`](erlcast_abi::launch::Launch), or nothing for the default one.
    pub launch: String,
    /// The modules that have native code, each with whether other modules' code calls it directly,
    /// so that it cannot be replaced. Their digests are under [`symbols::DIGESTS`].
    pub modules: BTreeMap<Atom, bool>,
    /// The symbols of the archives that it carries.
    pub archives: Vec<String>,
    /// What bytecode can call, unless the program is closed.
    pub bytecode: Option<Bytecode>,
    /// Whether it is put after an image that is linked already, up to [`symbols::APPENDED_END`].
    pub is_appended: bool,
}

/// What a program that runs bytecode gives it besides the exports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytecode {
    /// The natives that it can call.
    pub natives: BTreeSet<&'static Native>,
    /// The functions, private ones too, that a unit takes the place of, each with that unit.
    pub overrides: BTreeMap<Mfa, Mfa>,
}

/// What calling `M:F/A` does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Export {
    /// It runs the unit with this name.
    Unit(Mfa),
    /// It leaves the call to the runtime, which runs bytecode or raises `undef`.
    Undefined,
}

/// Static data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Its parts, which must stay in this order.
    pub items: Vec<Item>,
}

/// Bytes that lie together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// The name by which other objects know it, if they do.
    pub symbol: Option<String>,
    /// What its address is a multiple of.
    pub align: u32,
    /// Whether the runtime writes to it.
    pub is_writable: bool,
    /// Its contents, with zeros for the addresses.
    pub bytes: Vec<u8>,
    /// The words that hold an address, in their order.
    pub addresses: Vec<Address>,
}

/// A word of an [`Item`] that holds an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Where the word is, in bytes.
    pub at: usize,
    /// What it points into.
    pub referent: Referent,
    /// How many bytes past the start of that it points.
    pub offset: u64,
}

/// What an [`Address`] points into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent {
    /// The item at this index.
    Item(usize),
    /// The data with this symbol.
    Data(String),
    /// The function with this symbol.
    Function(String),
}

impl Data {
    /// The tables of `program`. The first item is its record.
    pub fn of_program(program: &Program, target: Target) -> Data {
        let mut builder = Builder::new(target);
        builder.data.items.push(Item::default());
        let record = builder.record(program);
        builder.data.items[0] =
            Item { symbol: Some(symbols::PROGRAM.into()), ..builder.item_of(record) };
        builder.data
    }

    /// The line tables of some units, each given with its file and its rows.
    pub fn of_lines<'a>(
        tables: impl IntoIterator<Item = (&'a Mfa, &'a str, &'a [u32])>,
        target: Target,
    ) -> Data {
        let mut builder = Builder::new(target);
        let mut files = FxHashMap::default();
        for (unit, file, rows) in tables {
            let name = || builder.bytes([file.as_bytes(), &[0]].concat());
            let name = files.entry(file).or_insert_with(name).clone();
            let mut table = builder.item_of([name]);
            table.symbol = Some(symbols::lines(&unit.module, &unit.function, unit.arity));
            table.bytes.extend(rows.iter().flat_map(|row| row.to_le_bytes()));
            builder.data.items.push(table);
        }
        builder.data
    }

    /// `bytes` under the name `symbol`, aligned as an archive must be.
    pub fn of_bytes(symbol: &str, bytes: Vec<u8>) -> Data {
        let (symbol, align) = (Some(symbol.into()), align_of::<u32>() as u32);
        Data { items: vec![Item { symbol, align, bytes, ..Item::default() }] }
    }
}

#[derive(Clone)]
enum Word {
    Number(u64),
    Address(Referent, u64),
}

const NULL: Word = Word::Number(0);

fn count(count: usize) -> Word {
    Word::Number(count as u64)
}

fn data(symbol: impl Into<String>) -> Word {
    Word::Address(Referent::Data(symbol.into()), 0)
}

fn function(symbol: impl Into<String>) -> Word {
    Word::Address(Referent::Function(symbol.into()), 0)
}

struct Builder<'a> {
    target: Target,
    data: Data,
    /// The index of each atom's record.
    atoms: FxHashMap<&'a str, usize>,
}

impl<'a> Builder<'a> {
    fn new(target: Target) -> Builder<'a> {
        Builder { target, data: Data::default(), atoms: FxHashMap::default() }
    }

    fn record(&mut self, program: &'a Program) -> [Word; Field::COUNT] {
        let mut words = [NULL; Field::COUNT];
        let mut set = |field: Field, value| words[field as usize] = value;
        set(Field::Enter, function(symbols::ENTER));
        set(Field::Resume, function(Stub::Resume.symbol()));
        if program.is_appended {
            set(Field::AppendedEnd, data(symbols::APPENDED_END));
        }

        // The runtime compares atoms by address, so their records are adjacent and in order.
        let overrides = Vec::from_iter(program.bytecode.iter().flat_map(|it| &it.overrides));
        let functions = program.exports.keys().chain(overrides.iter().map(|&(name, _)| name));
        let named = functions.flat_map(|name| [&name.module, &name.function]);
        let names: BTreeSet<&Atom> =
            program.atoms.iter().chain(named).chain(program.modules.keys()).collect();
        let records: Vec<_> =
            names.iter().map(|&name| self.define_atom(name, program.is_appended)).collect();
        set(Field::FirstAtom, records.first().cloned().unwrap_or(NULL));
        set(Field::LastAtom, records.last().cloned().unwrap_or(NULL));
        let atoms = names.iter().map(|name| (atom::hash(name), self.atom(name))).collect();
        let (table, mask) = self.hash_table(atoms);
        set(Field::Atoms, table);
        set(Field::AtomMask, mask);

        let exports = program.exports.iter();
        let exports = exports.map(|(name, export)| self.define_export(name, export)).collect();
        let (table, mask) = self.hash_table(exports);
        set(Field::Exports, table);
        set(Field::ExportMask, mask);

        let [first_fun, funs_end] = fun_section::bounds(self.target);
        set(Field::FirstFun, data(first_fun));
        set(Field::FunsEnd, data(funs_end));
        let rows = program.modules.iter().zip(0..);
        let rows = rows.flat_map(|((name, &is_sealed), at)| self.module_row(name, is_sealed, at));
        let rows: Vec<_> = rows.collect();
        set(Field::Modules, self.words(rows));
        set(Field::ModuleCount, count(program.modules.len()));
        set(Field::Archives, self.words(program.archives.iter().map(data)));
        set(Field::ArchiveCount, count(program.archives.len()));

        if let Some(bytecode) = &program.bytecode {
            set(Field::Loader, data(symbols::LOADER));
            let address = |native: &'static Native| match bytecode.natives.contains(native) {
                true => function(native.symbol()),
                false => NULL,
            };
            set(Field::Natives, self.words(natives::all().map(address)));
        }
        let records = overrides.iter().map(|&(name, unit)| self.export_record(name, Some(unit)));
        let records: Vec<_> = records.collect();
        set(Field::Overrides, self.words(records));
        set(Field::OverrideCount, count(overrides.len()));

        set(Field::Manifest, self.bytes(program.manifest.clone()));
        set(Field::ManifestBytes, count(program.manifest.len()));
        set(Field::Launch, self.bytes(program.launch.clone().into_bytes()));
        set(Field::LaunchBytes, count(program.launch.len()));
        words
    }

    fn module_row(
        &self,
        name: &str,
        is_sealed: bool,
        index: u64,
    ) -> [Word; module::WORDS as usize] {
        let mut row = [NULL; module::WORDS as usize];
        row[module::NAME as usize] = self.atom(name);
        row[module::IS_SEALED as usize] = Word::Number(is_sealed.into());
        row[module::DIGEST as usize] =
            Word::Address(Referent::Data(symbols::DIGESTS.into()), index * DIGEST_BYTES);
        row
    }

    /// Defines the record of an atom, and gives its address.
    fn define_atom(&mut self, name: &'a str, leaves_room: bool) -> Word {
        let hash = atom::hash(name);
        let starts_block = leaves_room && hash.is_multiple_of(ATOMS_PER_BLOCK);
        let [hash, length] = [hash, name.len() as u32].map(u32::to_le_bytes);
        let mut bytes = [&hash, &length, name.as_bytes()].concat();
        bytes.resize(bytes.len().next_multiple_of(atom::ALIGN as usize), 0);
        let record = Item {
            symbol: Some(symbols::atom(name)),
            align: if starts_block { ATOM_BLOCK } else { atom::ALIGN },
            bytes,
            ..Item::default()
        };
        self.atoms.insert(name, self.data.items.len());
        self.add(record, 0)
    }

    fn atom(&self, name: &str) -> Word {
        Word::Address(Referent::Item(self.atoms[name]), ATOM)
    }

    /// Defines `fun M:F/A`, and gives its hash and its term.
    fn define_export(&mut self, name: &Mfa, export: &Export) -> (u32, Word) {
        let record = match export {
            Export::Unit(unit) => self.export_record(name, Some(unit)),
            Export::Undefined => self.export_record(name, None),
        };
        let mut fun = self.item_of([Word::Number(term::header(Kind::Fun, 1)), record]);
        fun.symbol = Some(symbols::external_fun(&name.module, &name.function, name.arity));
        let [module, function] = [&name.module, &name.function].map(|name| atom::hash(name));
        (export_hash(module, function, name.arity.into()), self.add(fun, BOXED))
    }

    /// Defines the record of `fun M:F/A`, which runs `unit` if there is one, and gives its address.
    fn export_record(&mut self, name: &Mfa, unit: Option<&Mfa>) -> Word {
        let mut record = [NULL; fun::WORDS as usize];
        let arity = u32::from(name.arity);
        let callable_arity = if unit.is_some() { arity } else { fun::DIVERTED };
        record[fun::CODE as usize] = unit.map_or(NULL, |unit| function(unit::symbol(unit)));
        record[fun::CALLABLE_ARITY as usize] = Word::Number(callable_arity.into());
        record[fun::ARITY as usize] = Word::Number(arity.into());
        record[fun::MODULE as usize] = self.atom(&name.module);
        record[fun::NAME as usize] = self.atom(&name.function);
        record[fun::KIND as usize] = Word::Number(fun::Kind::External as u64);
        // The runtime writes to it when a module is loaded or purged.
        self.add(Item { is_writable: true, ..self.item_of(record) }, 0)
    }

    /// Defines a table that is at most half full, and gives its address and its mask.
    fn hash_table(&mut self, entries: Vec<(u32, Word)>) -> (Word, Word) {
        let mut table = vec![None; (2 * entries.len()).next_power_of_two()];
        let mask = table.len() - 1;
        for (hash, term) in entries {
            let free = (hash as usize..).map(|at| at & mask).find(|&at| table[at].is_none());
            table[free.expect("the table has room")] = Some(term);
        }
        (self.words(table.into_iter().map(|term| term.unwrap_or(NULL))), count(mask))
    }

    fn words(&mut self, words: impl IntoIterator<Item = Word>) -> Word {
        self.add(self.item_of(words), 0)
    }

    fn bytes(&mut self, bytes: Vec<u8>) -> Word {
        self.add(Item { align: 1, bytes, ..Item::default() }, 0)
    }

    /// Adds `item`, and gives its address plus `offset`.
    fn add(&mut self, item: Item, offset: u64) -> Word {
        self.data.items.push(item);
        Word::Address(Referent::Item(self.data.items.len() - 1), offset)
    }

    fn item_of(&self, words: impl IntoIterator<Item = Word>) -> Item {
        let size = self.target.word().bytes();
        let mut item = Item { align: size, ..Item::default() };
        for word in words {
            let number = match word {
                Word::Number(number) => number,
                Word::Address(referent, offset) => {
                    item.addresses.push(Address { at: item.bytes.len(), referent, offset });
                    0
                }
            };
            // Every target is little-endian.
            item.bytes.extend_from_slice(&number.to_le_bytes()[..size as usize]);
        }
        item
    }
}
