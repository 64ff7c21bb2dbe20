//! What all funs of one function share. Those records that the compiler did not lay out are made
//! once for each function and never freed, like atoms, so a fun outlives its code.

use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError, RwLock};

use erlcast_abi::code::fun::{self as abi, Kind as Origin};
use rustc_hash::FxHashMap;

use crate::heap::atom::Atom;
use crate::heap::statics::{self, Code};
use crate::sys::lock;

#[repr(C)]
pub(crate) struct FunRecord {
    code: Option<Code>,
    callable_arity: AtomicUsize,
    arity: usize,
    module: Atom,
    /// An atom. A stamped fun learns it when its code is loaded.
    name: AtomicUsize,
    origin: Origin,
    captured: usize,
    entry: AtomicUsize,
}

assert_fields!(FunRecord {
    code: abi::CODE,
    callable_arity: abi::CALLABLE_ARITY,
    arity: abi::ARITY,
    module: abi::MODULE,
    name: abi::NAME,
    origin: abi::KIND,
    captured: abi::CAPTURED,
    entry: abi::ENTRY,
});

/// What the external format has of a local fun, which is the same in every run until its module's
/// code changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub(crate) module: Atom,
    pub(crate) index: u32,
    /// 27 bits, which the fun is printed with.
    pub(crate) uniq: u32,
    pub(crate) digest: [u8; 16],
    pub(crate) arity: u8,
    pub(crate) captured: u8,
}

/// A record of [`Origin::Stamped`].
#[repr(C)]
struct Stamped(FunRecord, Stamp);

impl FunRecord {
    /// The cell of `Module:Name/Arity`, whether or not there is such a function.
    #[inline]
    pub(crate) fn export(module: Atom, name: Atom, arity: u8) -> &'static FunRecord {
        // Each call of a callback comes here, so the recent answers are kept where one load finds
        // them. Atoms lie at multiples of 16.
        const SLOTS: usize = 1 << 10;
        static RECENT: [AtomicPtr<FunRecord>; SLOTS] =
            [const { AtomicPtr::new(null_mut()) }; SLOTS];

        let mixed = (module.address() >> 4).wrapping_mul(31)
            ^ ((name.address() >> 4) + usize::from(arity) * 67);
        let slot = &RECENT[mixed % SLOTS];
        // SAFETY: only records are stored there, and none is ever freed.
        if let Some(record) = unsafe { slot.load(Ordering::Acquire).as_ref() }
            && (record.module, record.name(), record.arity()) == (module, name, arity)
        {
            return record;
        }
        let record = FunRecord::find_export(module, name, arity);
        slot.store(std::ptr::from_ref(record).cast_mut(), Ordering::Release);
        record
    }

    fn find_export(module: Atom, name: Atom, arity: u8) -> &'static FunRecord {
        type Shard = RwLock<FxHashMap<(Atom, Atom, u8), &'static FunRecord>>;
        static SHARDS: LazyLock<[Shard; 16]> = LazyLock::new(Default::default);

        if let Some(fun) = statics::export(module, name, arity) {
            return fun.record();
        }
        let key = (module, name, arity);
        let shard = &SHARDS[(module.name_hash() ^ name.name_hash()) as usize % SHARDS.len()];
        if let Some(record) = shard.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return record;
        }
        let new =
            || &*Box::leak(Box::new(FunRecord::new(Origin::External, module, name, arity, 0)));
        shard.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(new)
    }

    /// The record of the local fun that `stamp` stands for, whether or not its code is there.
    pub(crate) fn stamped(stamp: Stamp) -> &'static FunRecord {
        static RECORDS: LazyLock<Mutex<FxHashMap<Stamp, &FunRecord>>> =
            LazyLock::new(Mutex::default);

        let mut records = lock(&RECORDS);
        records.entry(stamp).or_insert_with(|| {
            let mut compiled = statics::local_funs().iter();
            let is_meant =
                |it: &&'static FunRecord| it.module == stamp.module && it.stamp() == stamp;
            compiled.find(is_meant).unwrap_or_else(|| FunRecord::leak_stamped(stamp))
        })
    }

    /// The same for a fun of bytecode, whose function is called `name`.
    pub(crate) fn of_bytecode(stamp: Stamp, name: Atom) -> &'static FunRecord {
        let record = FunRecord::stamped(stamp);
        record.name.store(name.term().word(), Ordering::Release);
        record
    }

    fn leak_stamped(stamp: Stamp) -> &'static FunRecord {
        let Stamp { module, arity, captured, .. } = stamp;
        let name = Atom::known("undefined");
        let record = FunRecord::new(Origin::Stamped, module, name, arity, captured);
        // SAFETY: the record comes first. The cast keeps the stamp within the pointer's reach.
        unsafe { &*Box::into_raw(Box::new(Stamped(record, stamp))).cast::<FunRecord>() }
    }

    fn new(origin: Origin, module: Atom, name: Atom, arity: u8, captured: u8) -> FunRecord {
        FunRecord {
            code: None,
            callable_arity: AtomicUsize::new(abi::DIVERTED as usize),
            arity: arity.into(),
            module,
            name: AtomicUsize::new(name.term().word()),
            origin,
            captured: captured.into(),
            entry: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    #[inline]
    pub(crate) fn module(&self) -> Atom {
        self.module
    }

    #[inline]
    pub(crate) fn name(&self) -> Atom {
        // SAFETY: only atoms are stored there.
        unsafe { Atom::from_word(self.name.load(Ordering::Acquire)) }
    }

    #[inline]
    pub(crate) fn arity(&self) -> u8 {
        self.arity as u8
    }

    /// The number of values that its funs capture.
    #[inline]
    pub(crate) fn captured(&self) -> usize {
        self.captured
    }

    /// Whether the build gave it native code, which need not be the code to run.
    pub(crate) fn is_compiled(&self) -> bool {
        self.code.is_some()
    }

    /// Its native code, wherever its calls go.
    pub(crate) fn compiled_code(&self) -> Option<Code> {
        self.code
    }

    /// Its native code, if that is the one to run and takes `arity` arguments.
    #[inline]
    pub(crate) fn code(&self, arity: usize) -> Option<Code> {
        self.code.filter(|_| self.callable_arity.load(Ordering::Relaxed) == arity)
    }

    /// What [`FunRecord::divert`] was last given.
    #[inline]
    pub(crate) fn entry(&self) -> usize {
        self.entry.load(Ordering::Acquire)
    }

    /// Sends its calls to the runtime, which finds `entry` there.
    pub(crate) fn divert(&self, entry: usize) {
        self.callable_arity.store(abi::DIVERTED as usize, Ordering::Relaxed);
        self.entry.store(entry, Ordering::Release);
    }

    /// Lets its calls go to its native code, if it has any.
    pub(crate) fn undivert(&self) {
        if self.is_compiled() {
            self.callable_arity.store(self.arity, Ordering::Relaxed);
        }
    }

    pub(super) fn given_stamp(&'static self) -> Option<&'static Stamp> {
        let whole = std::ptr::with_exposed_provenance::<Stamped>(std::ptr::from_ref(self) as usize);
        // SAFETY: only `leak_stamped` makes a record of that origin.
        (self.origin == Origin::Stamped).then(|| unsafe { &(*whole).1 })
    }

    /// The stamp of a local fun.
    pub(crate) fn stamp(&'static self) -> Stamp {
        self.given_stamp().copied().unwrap_or_else(|| self.derived_stamp())
    }

    /// The index and `uniq` of a native fun come from its name alone, since `phash2` shows them.
    fn derived_stamp(&self) -> Stamp {
        // FNV-1a. No name has the byte that separates the parts.
        let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
        let (module, name) = (self.module.name(), self.name().name());
        let bytes = module.bytes().chain([0xff]).chain(name.bytes()).chain([0xff, self.arity()]);
        let of_name = bytes.fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step);
        let code = statics::module(self.module).map_or([0; 16], |module| *module.digest);

        // The 2 of `'-f/1-fun-2-'`.
        let number = name.strip_suffix('-').and_then(|rest| rest.rsplit('-').next());
        Stamp {
            module: self.module,
            index: number.and_then(|digits| digits.parse::<u16>().ok()).map_or(0, u32::from),
            uniq: of_name as u32 >> 5,
            digest: code.into_iter().fold(of_name, step).to_be_bytes(),
            arity: self.arity(),
            captured: self.captured as u8,
        }
    }
}
