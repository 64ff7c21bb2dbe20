//! The static data that describes generated code, as `erlcast_abi::code` lays it out.

mod made;

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::ptr::NonNull;

use erlcast_abi::code::{self as abi, Raise, descriptor, frame, line_table, origin};

pub(crate) use self::made::{Behaviour, MadeDescriptor};
use crate::heap::atom::Atom;
use crate::heap::statics::Code;
use crate::heap::term::{FunRecord, Term};

#[repr(C)]
struct Fixed {
    code: Code,
    origins: *const Origin,
    frame_words: u32,
    registers: u32,
    resumes: u32,
    sites: u32,
}

assert_fields!(Fixed { code: descriptor::CODE, origins: descriptor::ORIGINS });
const _: () = {
    const fn field(index: u32) -> usize {
        descriptor::WORDS as usize * size_of::<usize>() + index as usize * size_of::<u32>()
    }
    assert!(offset_of!(Fixed, frame_words) == field(descriptor::FRAME_WORDS));
    assert!(offset_of!(Fixed, registers) == field(descriptor::REGISTERS));
    assert!(offset_of!(Fixed, resumes) == field(descriptor::RESUMES));
    assert!(offset_of!(Fixed, sites) == field(descriptor::SITES));
    assert!(size_of::<Fixed>() == field(descriptor::FIELDS));
};

/// A function's descriptor. It is a pointer, since its tables lie beyond its fixed part. That of
/// bytecode is freed by a purge, which first sees to it that no process has it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Descriptor(NonNull<Fixed>);

// SAFETY: a descriptor never changes, and outlasts those who have it.
unsafe impl Send for Descriptor {}
// SAFETY: a descriptor never changes, and outlasts those who have it.
unsafe impl Sync for Descriptor {}

impl Descriptor {
    /// The resume index at which a bottom frame's call has returned.
    pub(crate) const RETURNED: u32 = 1;
    /// The resume index at which a bottom frame's call has raised.
    pub(crate) const RAISED: u32 = 2;

    /// What a diverted call through `record` enters, if it has been linked. A purge frees that only
    /// after every process has ended the turn that it was in.
    #[inline]
    pub(crate) fn entry_of(record: &FunRecord) -> Option<Descriptor> {
        NonNull::new(record.entry() as *mut Fixed).map(Descriptor)
    }

    /// # Safety
    /// `address` is that of a descriptor.
    #[inline]
    pub(crate) unsafe fn at(address: usize) -> Descriptor {
        // SAFETY: a descriptor is not at 0.
        Descriptor(unsafe { NonNull::new_unchecked(address as *mut Fixed) })
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline]
    fn fixed(self) -> &'static Fixed {
        // SAFETY: a descriptor never changes, and outlasts those who have it.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn code(self) -> Code {
        self.fixed().code
    }

    #[inline]
    pub(crate) fn frame_words(self) -> usize {
        self.fixed().frame_words as usize
    }

    /// The number of registers that its entry reads.
    pub(crate) fn registers(self) -> usize {
        self.fixed().registers as usize
    }

    /// Whether the runtime made it, and not the compiler.
    #[inline]
    pub(crate) fn is_made(self) -> bool {
        self.fixed().sites == 0
    }

    /// The site that names the function itself.
    pub(crate) fn entry(self) -> Option<Site> {
        if self.is_made() { self.made_site() } else { self.site(0) }
    }

    #[inline]
    fn site(self, index: u32) -> Option<Site> {
        // SAFETY: that many sites follow the fixed part.
        (index < self.fixed().sites).then(|| Site(unsafe { self.0.add(1).cast().add(index as _) }))
    }

    /// The site of a call.
    ///
    /// # Safety
    /// `resume` is the resume index of one of this function's calls.
    #[inline]
    pub(crate) unsafe fn call_site(self, resume: u32) -> Option<Site> {
        // SAFETY: as the caller promises.
        if self.is_made() { self.made_site() } else { self.site(unsafe { self.row(resume) }[0]) }
    }

    /// Shows `visit` the index of each term slot that is live during a call.
    ///
    /// # Safety
    /// `resume` is the resume index of one of this function's calls.
    #[inline]
    pub(crate) unsafe fn each_live_slot(self, resume: u32, mut visit: impl FnMut(usize)) {
        if self.is_made() {
            return (0..self.frame_words() - frame::HEADER as usize).for_each(visit);
        }
        // SAFETY: as the caller promises.
        for (word, &(mut live)) in unsafe { self.row(resume) }[1..].iter().enumerate() {
            while live != 0 {
                visit(word * u32::BITS as usize + live.trailing_zeros() as usize);
                live &= live - 1;
            }
        }
    }

    /// The index of a call's site, and then a bit for each term slot.
    #[inline]
    unsafe fn row(self, resume: u32) -> &'static [u32] {
        let length = descriptor::resume_row(self.fixed().frame_words) as usize;
        // SAFETY: the table has a row for each resume index from 1.
        unsafe {
            let table = (self.address() + self.fixed().resumes as usize) as *const u32;
            std::slice::from_raw_parts(table.add((resume as usize - 1) * length), length)
        }
    }
}

#[repr(C)]
struct Origin {
    module: Atom,
    name: Atom,
    arity: usize,
    lines: *const LineTable,
}

assert_fields!(Origin {
    module: origin::MODULE,
    name: origin::NAME,
    arity: origin::ARITY,
    lines: origin::LINES,
});

#[repr(C)]
struct LineTable {
    file: *const c_char,
    rows: [u32; 0],
}

assert_fields!(LineTable { file: line_table::FILE, rows: line_table::ROWS });

/// A place in generated code.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Site(NonNull<abi::Site>);

// SAFETY: a site is static and never changes.
unsafe impl Send for Site {}
// SAFETY: a site is static and never changes.
unsafe impl Sync for Site {}

/// What a stack trace shows of a site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) module: Atom,
    pub(crate) name: Atom,
    pub(crate) arity: u8,
    pub(crate) line: Option<(&'static str, u32)>,
}

impl Site {
    /// # Safety
    /// `address` is that of a site.
    #[inline]
    pub(crate) unsafe fn at(address: usize) -> Site {
        // SAFETY: a site is not at 0.
        Site(unsafe { NonNull::new_unchecked(address as *mut abi::Site) })
    }

    /// Its address, which is aligned, and so passes for a small integer.
    #[inline]
    pub(crate) fn disguise(self) -> Term<'static> {
        Term::small(self.0.as_ptr() as isize >> erlcast_abi::term::SMALL_SHIFT)
    }

    #[inline]
    fn data(self) -> &'static abi::Site {
        // SAFETY: a site is static and never changes.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn descriptor(self) -> Descriptor {
        let mut first = self;
        while first.data().index != 0 {
            // SAFETY: at least so many sites come before it.
            first = Site(unsafe { first.0.sub(first.data().index.into()) });
        }
        // SAFETY: the sites follow the fixed part of their descriptor.
        Descriptor(unsafe { first.0.cast::<Fixed>().sub(1) })
    }

    /// How to raise here, and from how many registers.
    #[inline]
    pub(crate) fn raise(self) -> (Raise, usize) {
        (self.data().raise, self.data().operands.into())
    }

    /// This site and those of the calls that it was inlined through.
    #[inline]
    pub(crate) fn chain(self) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(self), |site| match site.data().inlined_at {
            0 => None,
            // SAFETY: at least so many sites come before it.
            distance => Some(Site(unsafe { site.0.sub(distance.into()) })),
        })
    }

    #[inline]
    pub(crate) fn is_inlined(self) -> bool {
        self.data().inlined_at != 0
    }

    /// Whether two sites of a [chain](Site::chain) stand for the same place in the source.
    #[inline]
    pub(crate) fn is_copy_of(self, other: Site) -> bool {
        let source = |site: Site| {
            // SAFETY: a site that is not hidden indexes its descriptor's origins.
            let origin =
                unsafe { &*site.descriptor().fixed().origins.add(site.data().origin.into()) };
            (origin.lines, origin.name)
        };
        self == other
            || self.data().location == other.data().location && source(self) == source(other)
    }

    pub(crate) fn place(self) -> Option<Place> {
        let abi::Site { origin, location, .. } = *self.data();
        if origin == abi::Site::HIDDEN {
            return None;
        }
        if let Some(place) = self.lasting_place() {
            return Some(place);
        }
        // SAFETY: a site indexes its descriptor's origins, and the line table of its origin.
        unsafe {
            let origin = &*self.descriptor().fixed().origins.add(origin.into());
            let line = match location {
                abi::Site::ABSENT => 0,
                row => *(&raw const (*origin.lines).rows).cast::<u32>().add(row as usize),
            };
            let file = || CStr::from_ptr((*origin.lines).file).to_str().unwrap_or_default();
            let line = (line != 0).then(|| (file(), line));
            Some(Place {
                module: origin.module,
                name: origin.name,
                arity: origin.arity as u8,
                line,
            })
        }
    }
}
