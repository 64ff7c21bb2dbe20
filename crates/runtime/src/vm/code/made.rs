//! Descriptors and sites that the runtime makes, for frames that no compiler has described.

use std::ptr::NonNull;
use std::sync::{LazyLock, Mutex};

use erlcast_abi::code::{self as abi, Raise, frame};
use rustc_hash::FxHashMap;

use super::{Descriptor, Fixed, Origin, Place, Site};
use crate::heap::statics::Code;
use crate::sys::lock;
use crate::vm::process::Process;
use crate::vm::program;

/// The start of a descriptor that has no tables. Every slot of its frames holds a live term, and
/// its code is the stub that goes on as its [`Behaviour`] says.
#[repr(transparent)]
pub(crate) struct MadeDescriptor(Fixed);

// SAFETY: it points only to static data.
unsafe impl Send for MadeDescriptor {}
// SAFETY: nothing changes it.
unsafe impl Sync for MadeDescriptor {}

/// What a [`MadeDescriptor`] does in the place of code and tables. Both functions may take it for
/// the first field of whatever their owner puts it in.
pub(crate) struct Behaviour {
    /// Goes on at a resume index, and gives the native code to go on with, as a native does.
    pub(crate) resume: unsafe fn(&Process, Descriptor, u32) -> Option<Code>,
    pub(crate) site: unsafe fn(Descriptor) -> Option<Site>,
}

impl MadeDescriptor {
    /// For a frame of so many `slots`, or for an entry that reads so many `registers`.
    pub(crate) fn new(behaviour: &'static Behaviour, slots: u32, registers: u32) -> MadeDescriptor {
        let origins = std::ptr::from_ref(behaviour).cast();
        MadeDescriptor(Fixed { origins, registers, ..fixed(frame::HEADER + slots) })
    }
}

fn fixed(frame_words: u32) -> Fixed {
    let code = program::get().map_or(Code(NonNull::dangling()), |program| program.resume);
    Fixed { code, origins: std::ptr::null(), frame_words, registers: 0, resumes: 0, sites: 0 }
}

impl Descriptor {
    /// The descriptor of the frame under a process's first call. It has no behaviour.
    pub(crate) fn bottom() -> Descriptor {
        static BOTTOM: LazyLock<MadeDescriptor> =
            LazyLock::new(|| MadeDescriptor(fixed(frame::HEADER)));
        Descriptor(NonNull::from(&*BOTTOM).cast())
    }

    #[inline]
    pub(crate) fn behaviour(self) -> Option<&'static Behaviour> {
        // SAFETY: in a descriptor without sites, that word is null or points to a behaviour.
        self.is_made().then(|| unsafe { self.fixed().origins.cast::<Behaviour>().as_ref() })?
    }

    /// Whether it is a [`MadeDescriptor`] with this behaviour.
    #[inline]
    pub(crate) fn behaves_as(self, behaviour: &'static Behaviour) -> bool {
        std::ptr::addr_eq(self.fixed().origins, behaviour)
    }

    #[cold]
    pub(super) fn made_site(self) -> Option<Site> {
        // SAFETY: it is the descriptor's own behaviour.
        self.behaviour().and_then(|behaviour| unsafe { (behaviour.site)(self) })
    }
}

/// A site with a descriptor of its own, which describes no frame.
#[repr(C)]
struct Lasting {
    fixed: Fixed,
    site: abi::Site,
    origin: Origin,
    place: Place,
}

impl Site {
    /// The site for the instruction at `offset` in a function of bytecode. A captured trace may
    /// outlast that code, so the site is never freed, and is made once for all loads of a module.
    pub(crate) fn lasting(place: Place, offset: u32) -> Site {
        static SITES: LazyLock<Mutex<FxHashMap<(Place, u32), Site>>> =
            LazyLock::new(Mutex::default);

        let mut sites = lock(&SITES);
        let location = sites.len() as u32;
        *sites.entry((place, offset)).or_insert_with(|| {
            let Place { module, name, arity, .. } = place;
            let lasting = Box::into_raw(Box::new(Lasting {
                fixed: Fixed { sites: 1, ..fixed(0) },
                site: abi::Site {
                    index: 0,
                    location,
                    inlined_at: 0,
                    origin: 0,
                    raise: Raise::Pending,
                    operands: 0,
                },
                origin: Origin { module, name, arity: arity.into(), lines: std::ptr::null() },
                place,
            }));
            // SAFETY: nothing else has the new value yet, and the site follows the fixed part.
            unsafe {
                (*lasting).fixed.origins = &raw const (*lasting).origin;
                Site::at(&raw const (*lasting).site as usize)
            }
        })
    }

    /// Its place, if [`Site::lasting`] made it.
    pub(super) fn lasting_place(self) -> Option<Place> {
        let descriptor = self.descriptor();
        // SAFETY: no other descriptor has frames without a header.
        (descriptor.frame_words() == 0)
            .then(|| unsafe { (*(descriptor.address() as *const Lasting)).place })
    }
}
