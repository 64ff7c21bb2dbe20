//! The object that completes a program.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::code::{LineEntry, fun};
use erlcast_abi::helpers::Stub;
use erlcast_abi::natives::{self, Native};
use erlcast_abi::program::{Field, export_hash, module};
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

/// An object that holds `archive` under the symbol `name`, for [`Program::archives`].
pub fn compile_archive(
    name: &str,
    archive: &[u8],
    options: &Options,
    output: Output,
) -> Result<Vec<u8>, Error> {
    machine::compile("archive", options, output, |llvm| {
        define_bytes(llvm, name, archive, align_of::<u32>() as u32);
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
    /// An encoded [`Launch`](erlcast_abi::launch::Launch), or nothing for the default one.
    pub launch: String,
    /// Whether to leave `main` to a host program.
    pub library: bool,
    /// The modules that have native code.
    pub modules: BTreeMap<Atom, NativeModule>,
    /// The symbols of the [archives](compile_archive) that it carries.
    pub archives: Vec<String>,
    /// What bytecode can call, unless the program is closed.
    pub bytecode: Option<Bytecode>,
}

/// A module that has native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NativeModule {
    /// Whether other modules' code calls it directly, so that it cannot be replaced.
    pub is_sealed: bool,
    /// What tells a stored fun whether the module's code has changed.
    pub digest: [u8; 16],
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

fn define_record<'ctx>(llvm: &Llvm<'ctx>, program: &Program) -> Int<'ctx> {
    let mut words = [llvm.int(0); Field::COUNT];
    let mut set = |field: Field, value| words[field as usize] = value;
    set(Field::Enter, stubs::define_enter(llvm));
    set(Field::Resume, llvm.code_address(Stub::Resume.symbol()));

    // The atoms come before any other data, so that their records are adjacent.
    let overridden = program.bytecode.iter().flat_map(|bytecode| bytecode.overrides.keys());
    let functions = program.exports.keys().chain(overridden);
    let named = functions.flat_map(|name| [&name.module, &name.function]);
    let names: BTreeSet<&Atom> =
        program.atoms.iter().chain(named).chain(program.modules.keys()).collect();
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

    let symbol = |name: &str| llvm.address(llvm.global(name, llvm.word, llvm.word_bytes()), 0);
    if llvm.options.target.is_linux() {
        // The linker defines these two for any section whose name could be one in C.
        set(Field::FirstFun, symbol(&format!("__start_{}", fun::SECTION)));
        set(Field::FunsEnd, symbol(&format!("__stop_{}", fun::SECTION)));
    }
    let rows = program.modules.iter().flat_map(|(name, row)| module_row(llvm, name, row));
    set(Field::Modules, llvm.words(&rows.collect::<Vec<_>>()));
    set(Field::ModuleCount, llvm.int(program.modules.len() as u64));
    let archives: Vec<_> = program.archives.iter().map(|name| symbol(name)).collect();
    set(Field::Archives, llvm.words(&archives));
    set(Field::ArchiveCount, llvm.int(archives.len() as u64));

    let bytecode = program.bytecode.clone().unwrap_or_default();
    if program.bytecode.is_some() {
        set(Field::Loader, symbol(symbols::LOADER));
        let address = |native| match bytecode.natives.contains(native) {
            true => llvm.code_of_native(native),
            false => llvm.int(0),
        };
        set(Field::Natives, llvm.words(&natives::all().map(address).collect::<Vec<_>>()));
    }
    let overrides = bytecode
        .overrides
        .iter()
        .map(|(name, unit)| llvm.export_record(name, Some(llvm.code_address(&unit::symbol(unit)))));
    set(Field::Overrides, llvm.words(&overrides.collect::<Vec<_>>()));
    set(Field::OverrideCount, llvm.int(bytecode.overrides.len() as u64));

    for (unit, lines) in &program.lines {
        let rows = lines.iter().flat_map(|row| [row.file, row.line]).flat_map(u32::to_le_bytes);
        let symbol = symbols::lines(&unit.module, &unit.function, unit.arity);
        define_bytes(llvm, &symbol, &rows.collect::<Vec<_>>(), align_of::<LineEntry>() as u32);
    }
    let files = program.files.iter().map(|it| llvm.c_string(it));
    set(Field::Files, llvm.words(&files.collect::<Vec<_>>()));
    set(Field::Manifest, llvm.constant_bytes(&program.manifest));
    set(Field::ManifestBytes, llvm.int(program.manifest.len() as u64));
    set(Field::Launch, llvm.constant_bytes(program.launch.as_bytes()));
    set(Field::LaunchBytes, llvm.int(program.launch.len() as u64));

    let record = llvm.word.const_array(&words);
    let global = llvm.global(symbols::PROGRAM, record.get_type(), llvm.word_bytes());
    global.set_initializer(&record);
    llvm.address(global, 0)
}

fn module_row<'ctx>(
    llvm: &Llvm<'ctx>,
    name: &Atom,
    NativeModule { is_sealed, digest }: &NativeModule,
) -> [Int<'ctx>; module::WORDS as usize] {
    let mut row = [llvm.int(0); module::WORDS as usize];
    row[module::NAME as usize] = llvm.atom(name);
    row[module::IS_SEALED as usize] = llvm.int(u32::from(*is_sealed));
    row[module::DIGEST as usize] = llvm.constant_bytes(digest);
    row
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
    global.set_initializer(&llvm.with_header(Kind::Fun, [llvm.export_record(name, code)]));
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
