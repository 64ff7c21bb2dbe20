//! A loaded module: its tables, and its functions.

mod literals;
mod outline;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use erlcast_abi::natives::RECORDS_FUNCTION;
use rustc_hash::FxHashMap;

pub(super) use self::literals::Literals;
use self::outline::Outline;
use super::container::{Bytes, Container};
use super::lines::Lines;
use super::op::{Continuation, Instruction};
use super::{Damage, interpret, translate};
use crate::heap::atom::Atom;
use crate::heap::term::{Stamp, Term};
use crate::heap::{Heap, external};
use crate::sys::exit;
use crate::sys::settings::SETTINGS;
use crate::vm::code::{Descriptor, MadeDescriptor, Place, Site};
use crate::vm::modules::{Eligibility, Image, Probes, Provenance, Signature};
use crate::vm::tracing::probe::{Mfa, Probe};

pub(super) const WRONG_INDEX: Damage = "it has an index beyond its table";
/// The most that a compressed file or chunk may inflate to.
const SIZE_LIMIT: u64 = 1 << 30;

pub(super) struct Module {
    pub(super) name: Atom,
    pub(super) provenance: Provenance,
    pub(super) atoms: Vec<Atom>,
    pub(super) imports: Vec<Import>,
    pub(super) lambdas: Vec<Lambda>,
    pub(super) literals: Literals,
    pub(super) strings: Box<[u8]>,
    pub(super) code: Box<[u8]>,
    /// In the order of their labels, and then the one that gives its records.
    pub(super) functions: Box<[Function]>,
    md5: [u8; 16],
    /// The index of each exported function.
    exports: FxHashMap<(Atom, u8), usize>,
    on_load: Option<usize>,
    /// The chunks that few programs read.
    line_chunk: Box<[u8]>,
    attributes: Box<[u8]>,
    compile_info: Box<[u8]>,
    twins: Box<[u8]>,
    lines: OnceLock<Lines>,
}

#[derive(Clone, Copy)]
pub(super) struct Import {
    pub(super) module: Atom,
    pub(super) name: Atom,
    pub(super) arity: u8,
}

pub(super) struct Lambda {
    pub(super) stamp: Stamp,
    /// An index into the functions.
    pub(super) function: usize,
}

#[repr(C)]
pub(super) struct Function {
    /// That of its entry.
    descriptor: MadeDescriptor,
    module: *const Module,
    pub(super) name: Atom,
    pub(super) arity: u8,
    /// The label that calls go to.
    pub(super) label: u32,
    /// Its part of the module's code.
    pub(super) code: Range<usize>,
    body: OnceLock<Box<[Instruction]>>,
    /// Whether a NIF may take its place, and the address of the entry of the one that has, or 0.
    pub(super) may_be_nif: bool,
    nif: AtomicUsize,
    /// Whether its entry has more to do: to count the call, or to show it to the probe.
    pub(super) is_watched: AtomicBool,
    probe: AtomicPtr<Probe>,
    /// Counted only for a profile.
    pub(super) calls: AtomicU64,
}

// SAFETY: it points into its own module, and what changes there is behind locks or atomic.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// Reads a `.beam` file. The functions of a carried one are translated when they are first called,
/// and those of any other now, which checks them.
pub(super) fn prepare(file: &[u8], provenance: Provenance) -> Result<Arc<dyn Image>, Damage> {
    let module = Module::load(file, provenance)?;
    if provenance == Provenance::Loaded {
        for function in &module.functions {
            let body = translate::function(function)?;
            function.body.get_or_init(|| body);
        }
    }
    super::profile::watch(&module);
    Ok(module)
}

fn inflate(stream: impl Read) -> Result<Vec<u8>, Damage> {
    let mut bytes = Vec::new();
    stream.take(SIZE_LIMIT).read_to_end(&mut bytes).or(Err("it does not decompress"))?;
    Ok(bytes)
}

fn arity(number: u32) -> Result<u8, Damage> {
    number.try_into().or(Err("a function has too many arguments"))
}

fn atom(atoms: &[Atom], index: u32) -> Result<Atom, Damage> {
    atoms.get((index as usize).wrapping_sub(1)).copied().ok_or(WRONG_INDEX)
}

fn read_atoms(mut chunk: Bytes<'_>) -> Result<Vec<Atom>, Damage> {
    // A negative count says that the lengths are encoded as operands are.
    let count = chunk.word()? as i32;
    let read = |_| {
        let length = if count < 0 { chunk.plain()? as usize } else { chunk.byte()?.into() };
        let name = str::from_utf8(chunk.take(length)?).ok();
        name.and_then(Atom::new).ok_or("one of its atoms cannot be made")
    };
    (0..count.unsigned_abs()).map(read).collect()
}

impl Import {
    pub(super) fn is_load_nif(&self) -> bool {
        (self.module.name(), self.name.name(), self.arity) == ("erlang", "load_nif", 2)
    }
}

impl Module {
    pub(super) fn load(file: &[u8], provenance: Provenance) -> Result<Arc<Module>, Damage> {
        let file = match file {
            [0x1f, 0x8b, ..] => Cow::Owned(inflate(flate2::bufread::GzDecoder::new(file))?),
            _ => Cow::Borrowed(file),
        };
        let mut module = Arc::new(Module::read(&Container::open(&file)?, provenance)?);
        let address = Arc::as_ptr(&module);
        let functions = &mut Arc::get_mut(&mut module).expect("it is new").functions;
        functions.iter_mut().for_each(|function| function.module = address);
        Ok(module)
    }

    fn read(file: &Container<'_>, provenance: Provenance) -> Result<Module, Damage> {
        let required = |name| file.chunk(name).map(Bytes).ok_or("it lacks a chunk");
        let copy = |name| Box::from(file.chunk(name).unwrap_or_default());
        let atoms = read_atoms(required(b"AtU8")?)?;
        let (name, md5) = (atom(&atoms, 1)?, file.md5());

        let mut code = required(b"Code")?;
        if !code.counted()?.starts_with(&[0; 4]) {
            return Err("its code is of another instruction set");
        }
        let Outline { mut functions, on_load, wide_integers } = Outline::read(code.0, &atoms)?;
        let function_at = |label, arity: u8| {
            let found = functions.binary_search_by_key(&label, |function| function.label);
            found.ok().filter(|&at| functions[at].arity == arity).ok_or(WRONG_INDEX)
        };

        let imports = required(b"ImpT")?.table(|row| {
            let (module, name) = (atom(&atoms, row.word()?)?, atom(&atoms, row.word()?)?);
            Ok(Import { module, name, arity: arity(row.word()?)? })
        })?;
        let exports = required(b"ExpT")?.table(|row| {
            let (name, arity) = (atom(&atoms, row.word()?)?, arity(row.word()?)?);
            Ok(((name, arity), function_at(row.word()?, arity)?))
        })?;
        let mut exports: FxHashMap<_, _> = exports.into_iter().collect();
        let lambdas = Bytes(file.chunk(b"FunT").unwrap_or(&[0; 4])).table(|row| {
            let (_name, total) = (row.word()?, arity(row.word()?)?);
            let function = function_at(row.word()?, total)?;
            let (index, captured, uniq) = (row.word()?, arity(row.word()?)?, row.word()?);
            let arity = total.checked_sub(captured).ok_or("a fun captures too much")?;
            let stamp = Stamp { module: name, index, uniq, digest: md5, arity, captured };
            Ok(Lambda { stamp, function })
        })?;

        // The runtime has its own forms of OTP's NIFs.
        let loads_nifs =
            provenance != Provenance::CarriedFromOtp && imports.iter().any(Import::is_load_nif);
        let declares_nifs = functions.iter().any(|function| function.may_be_nif);
        for function in &mut functions {
            function.may_be_nif = loads_nifs && (function.may_be_nif || !declares_nifs);
        }
        let literals = Literals::read(file, name, &atoms, &wide_integers)?;
        if literals.records().is_some() {
            let name = Atom::known(RECORDS_FUNCTION);
            exports.insert((name, 0), functions.len());
            functions.push(Function::new(name, 0, u32::MAX, 0..0));
        }
        Ok(Module {
            name,
            provenance,
            atoms,
            imports,
            lambdas,
            literals,
            strings: copy(b"StrT"),
            code: code.0.into(),
            functions: functions.into(),
            md5,
            exports,
            on_load,
            line_chunk: copy(b"Line"),
            attributes: copy(b"Attr"),
            compile_info: copy(b"CInf"),
            twins: copy(b"Twin"),
            lines: OnceLock::new(),
        })
    }

    pub(super) fn atom(&self, index: u32) -> Result<Atom, Damage> {
        atom(&self.atoms, index)
    }

    pub(super) fn function_at(&self, label: u32) -> Result<&Function, Damage> {
        let found = self.functions.binary_search_by_key(&label, |function| function.label);
        found.map(|at| &self.functions[at]).or(Err(WRONG_INDEX))
    }

    fn function(&self, name: Atom, arity: u8) -> Option<&Function> {
        self.functions.iter().find(|function| (function.name, function.arity) == (name, arity))
    }

    pub(super) fn is_exported(&self, function: &Function) -> bool {
        self.exports.contains_key(&(function.name, function.arity))
    }
}

impl Image for Module {
    fn name(&self) -> Atom {
        self.name
    }

    fn md5(&self) -> [u8; 16] {
        self.md5
    }

    fn export(&self, name: Atom, arity: u8) -> Option<Descriptor> {
        Some(self.functions[*self.exports.get(&(name, arity))?].descriptor())
    }

    fn lambda(&self, stamp: &Stamp) -> Option<Descriptor> {
        let lambda = self.lambdas.iter().find(|lambda| lambda.stamp == *stamp)?;
        let function = &self.functions[lambda.function];
        // A fun that was decoded before its code was here learns its name.
        crate::heap::term::FunRecord::of_bytecode(*stamp, function.name);
        Some(function.descriptor())
    }

    fn lambdas(&self) -> Vec<(Atom, Stamp)> {
        self.lambdas.iter().map(|it| (self.functions[it.function].name, it.stamp)).collect()
    }

    fn twins(&self) -> &[u8] {
        &self.twins
    }

    fn on_load(&self) -> Option<Descriptor> {
        Some(self.functions[self.on_load?].descriptor())
    }

    fn owns(&self, descriptor: Descriptor) -> bool {
        let function = Continuation::of(descriptor).map(Continuation::function);
        function.or(Function::of(descriptor)).is_some_and(|it| std::ptr::eq(it.module, self))
    }

    fn eligibility(&self, name: Atom, arity: u8) -> Eligibility {
        match self.function(name, arity) {
            Some(function) if function.may_be_nif => Eligibility::Eligible,
            Some(_) => Eligibility::Undeclared,
            None => Eligibility::Missing,
        }
    }

    fn set_nif(&self, name: Atom, arity: u8, entry: Option<Descriptor>) {
        if let Some(function) = self.function(name, arity) {
            function.nif.store(entry.map_or(0, Descriptor::address), Ordering::Release);
        }
    }

    fn functions(&self) -> Vec<Signature> {
        let written = self.functions.iter().filter(|function| !function.code.is_empty());
        let signature = |function @ &Function { name, arity, .. }| Signature {
            name,
            arity,
            is_exported: self.is_exported(function),
        };
        written.map(signature).collect()
    }

    fn watch(&self, probes: Probes<'_>) {
        for function in &self.functions {
            let probe = probes(function.name, function.arity);
            let address = probe.map_or(std::ptr::null(), std::ptr::from_ref);
            function.probe.store(address.cast_mut(), Ordering::Release);
            let is_watched = probe.is_some() || SETTINGS.profile.is_some();
            function.is_watched.store(is_watched, Ordering::Relaxed);
        }
    }

    fn calls_any(&self, functions: &BTreeSet<Mfa>) -> bool {
        self.imports.iter().any(|it| functions.contains(&(it.module, it.name, it.arity)))
    }

    fn info<'a>(&self, heap: &'a Heap, nifs: Term<'a>) -> Term<'a> {
        let functions = |is_wanted: &dyn Fn(&Function) -> bool| {
            let listed = self.functions.iter().filter(|it| !it.code.is_empty() && is_wanted(it));
            heap.list(listed.map(|it| heap.tuple(&[it.name.term(), heap.int(it.arity)])))
        };
        let decoded = |bytes| external::decode(heap, bytes).unwrap_or(Term::NIL);
        let items = [
            (atom!(module), self.name.term()),
            (atom!(exports), functions(&|function| self.is_exported(function))),
            (atom!(attributes), decoded(&self.attributes)),
            (atom!(compile), decoded(&self.compile_info)),
            (atom!(md5), heap.binary(&self.md5)),
            (atom!(functions), functions(&|_| true)),
            (atom!(nifs), nifs),
            (atom!(native), Term::bool(false)),
        ];
        heap.list(items.map(|(key, value)| heap.tuple(&[key, value])))
    }
}

impl Function {
    fn new(name: Atom, arity: u8, label: u32, code: Range<usize>) -> Function {
        Function {
            descriptor: MadeDescriptor::new(&interpret::ENTRY, 0, arity.into()),
            module: std::ptr::null(),
            name,
            arity,
            label,
            code,
            body: OnceLock::new(),
            may_be_nif: false,
            nif: AtomicUsize::new(0),
            is_watched: AtomicBool::new(SETTINGS.profile.is_some()),
            probe: AtomicPtr::default(),
            calls: AtomicU64::new(0),
        }
    }

    pub(super) fn probe(&self) -> Option<&'static Probe> {
        // SAFETY: only probes are stored there, and none is ever freed.
        unsafe { self.probe.load(Ordering::Acquire).as_ref() }
    }

    /// The function whose entry `descriptor` describes, if it is one of bytecode.
    #[inline]
    pub(super) fn of<'a>(descriptor: Descriptor) -> Option<&'a Function> {
        // SAFETY: only a function starts with such a descriptor, and it outlasts those who have that.
        let function = || unsafe { &*(descriptor.address() as *const Function) };
        descriptor.behaves_as(&interpret::ENTRY).then(function)
    }

    #[inline]
    pub(super) fn descriptor(&self) -> Descriptor {
        // SAFETY: it starts with its descriptor.
        unsafe { Descriptor::at(std::ptr::from_ref(self) as usize) }
    }

    /// The entry of the NIF that has taken its place.
    #[inline]
    pub(super) fn nif(&self) -> Option<Descriptor> {
        let address = self.nif.load(Ordering::Acquire);
        // SAFETY: only `set_nif` stores there.
        (address != 0).then(|| unsafe { Descriptor::at(address) })
    }

    pub(super) fn module(&self) -> &Module {
        // SAFETY: it lies in its module.
        unsafe { &*self.module }
    }

    #[inline]
    pub(super) fn first_instruction(&self) -> *const Instruction {
        self.body.get_or_init(|| self.translate_carried()).as_ptr()
    }

    #[cold]
    fn translate_carried(&self) -> Box<[Instruction]> {
        translate::function(self).unwrap_or_else(|why| {
            exit::with_fault(&format!(
                "the code of `{:?}` cannot be loaded: {why}",
                self.module().name
            ))
        })
    }

    /// The site of its instruction at `offset`, whose `line` gave `location`.
    pub(super) fn site(&self, location: u32, offset: u32) -> Site {
        let module = self.module();
        let read = || Lines::read(module.name, &module.line_chunk).unwrap_or_default();
        let line = module.lines.get_or_init(read).get(location);
        Site::lasting(
            Place { module: module.name, name: self.name, arity: self.arity, line },
            offset,
        )
    }
}
