//! The object that completes a program.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::code::LineEntry;
use erlcast_abi::helpers::Stub;
use erlcast_abi::program::{Field, export_hash};
use erlcast_abi::symbols;
use erlcast_abi::term::{BOXED, Kind, atom};
use erlcast_term::{Atom, Mfa};
use inkwell::GlobalVisibility;

use crate::llvm::{Int, Llvm, built};
use crate::{Error, Options, Output, debug, machine, stubs, unit};

/// The tables of `program`, the stubs that its units share, and `main`.
pub fn compile_program(
    program: &Program,
    options: &Options,
    output: Output,
) -> Result<Vec<u8>, Error> {
    machine::compile("program", options, output, |llvm| {
        Stub::ALL.into_iter().for_each(|stub| stubs::define(llvm, stub));
        llvm.define_thunks();
        if options.debug && options.target.is_linux() {
            debug::define_script(llvm);
        }
        let record = define_record(llvm, program);
        if !program.library {
            define_main(llvm, record);
        }
        Ok(())
    })
}

/// What the units of a program leave undefined, as their [`References`](crate::References) say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The atoms of all units. Those in the names of the exports are added.
    pub atoms: BTreeSet<Atom>,
    /// What a dynamic call can reach, and every `fun M:F/A` that a unit has as a literal.
    pub exports: BTreeMap<Mfa, Export>,
    /// The line table of each unit that a site names.
    pub lines: BTreeMap<Mfa, Vec<LineEntry>>,
    /// The names that the line tables index.
    pub files: Vec<String>,
    /// A term in the external format, which `erlcast:manifest/0` returns.
    pub manifest: Vec<u8>,
    /// Whether to leave `main` to a host program.
    pub library: bool,
}

/// What calling `M:F/A` does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Export {
    /// It runs the unit with this name.
    Unit(Mfa),
    /// It raises `undef`.
    Undefined,
}

fn define_record<'ctx>(llvm: &Llvm<'ctx>, program: &Program) -> Int<'ctx> {
    let mut words = [llvm.int(0); Field::ManifestBytes as usize + 1];
    let mut set = |field: Field, value| words[field as usize] = value;
    set(Field::Enter, stubs::define_enter(llvm));
    set(Field::Bottom, llvm.code_address(Stub::Bottom.symbol()));

    // The atoms come before any other data, so that their records are adjacent.
    let named = program.exports.keys().flat_map(|name| [&name.module, &name.function]);
    let names: BTreeSet<&Atom> = program.atoms.iter().chain(named).collect();
    let records: Vec<_> = names.iter().map(|name| define_atom(llvm, name)).collect();
    set(Field::FirstAtom, records.first().copied().unwrap_or(llvm.int(0)));
    set(Field::LastAtom, records.last().copied().unwrap_or(llvm.int(0)));
    let (table, mask) = hash_table(llvm, names.iter().map(|it| (atom::hash(it), llvm.atom(it))));
    set(Field::Atoms, table);
    set(Field::AtomMask, mask);

    let exports = program.exports.iter().map(|(name, export)| define_export(llvm, name, export));
    let (table, mask) = hash_table(llvm, exports);
    set(Field::Exports, table);
    set(Field::ExportMask, mask);

    for (unit, lines) in &program.lines {
        let rows = lines.iter().flat_map(|row| [row.file, row.line]).flat_map(u32::to_le_bytes);
        let symbol = symbols::lines(&unit.module, &unit.function, unit.arity);
        define_bytes(llvm, &symbol, &rows.collect::<Vec<_>>(), align_of::<LineEntry>() as u32);
    }
    let files = program.files.iter().map(|it| llvm.c_string(it));
    set(Field::Files, llvm.words(&files.collect::<Vec<_>>()));
    set(Field::Manifest, llvm.constant_bytes(&program.manifest));
    set(Field::ManifestBytes, llvm.int(program.manifest.len() as u64));

    let record = llvm.word.const_array(&words);
    let global = llvm.global(symbols::PROGRAM, record.get_type(), llvm.word_bytes());
    global.set_initializer(&record);
    llvm.address(global, 0)
}

fn define_bytes<'ctx>(llvm: &Llvm<'ctx>, symbol: &str, bytes: &[u8], align: u32) -> Int<'ctx> {
    let bytes = llvm.context.const_string(bytes, false);
    let global = llvm.global(symbol, bytes.get_type(), align);
    global.set_initializer(&bytes);
    llvm.address(global, 0)
}

fn define_atom<'ctx>(llvm: &Llvm<'ctx>, name: &str) -> Int<'ctx> {
    let [hash, length] = [atom::hash(name), name.len() as u32].map(u32::to_le_bytes);
    let record = [&hash, &length, name.as_bytes()].concat();
    define_bytes(llvm, &symbols::atom(name), &record, atom::ALIGN)
}

/// Defines `fun M:F/A`, and gives its hash and its term.
fn define_export<'ctx>(llvm: &Llvm<'ctx>, name: &Mfa, export: &Export) -> (u32, Int<'ctx>) {
    let code = match export {
        Export::Unit(unit) => Some(llvm.code_address(&unit::symbol(unit))),
        Export::Undefined => None,
    };
    let global = llvm.external_fun(name);
    global.set_initializer(&llvm.with_header(Kind::Fun, [llvm.fun_record(name, code, true)]));
    let hash = export_hash(atom::hash(&name.module), atom::hash(&name.function), name.arity.into());
    (hash, llvm.address(global, BOXED))
}

/// Defines a table that is at most half full, and gives its address and its mask.
fn hash_table<'ctx>(
    llvm: &Llvm<'ctx>,
    entries: impl ExactSizeIterator<Item = (u32, Int<'ctx>)>,
) -> (Int<'ctx>, Int<'ctx>) {
    let mut table = vec![None; (2 * entries.len()).next_power_of_two()];
    let mask = table.len() - 1;
    for (hash, term) in entries {
        let free = (hash as usize..).map(|at| at & mask).find(|&at| table[at].is_none());
        table[free.expect("the table has room")] = Some(term);
    }
    let words: Vec<_> = table.into_iter().map(|term| term.unwrap_or(llvm.int(0))).collect();
    (llvm.words(&words), llvm.int(mask as u64))
}

fn define_main<'ctx>(llvm: &Llvm<'ctx>, record: Int<'ctx>) {
    let (int, word) = (llvm.context.i32_type(), llvm.word);
    let main = llvm.function("main", int.fn_type(&[int.into(), word.into()], false));
    main.as_global_value().set_visibility(GlobalVisibility::Default);
    llvm.at(llvm.context.append_basic_block(main, ""));
    let mut args: Vec<_> = main.get_param_iter().map(|it| it.into_int_value()).collect();
    args.push(record);
    let ty = int.fn_type(&[int.into(), word.into(), word.into()], false);
    let start = llvm.address(llvm.function(symbols::MAIN, ty).as_global_value(), 0);
    let status = llvm.call(ty, start, &args).try_as_basic_value().unwrap_basic();
    built(llvm.builder.build_return(Some(&status)));
}
