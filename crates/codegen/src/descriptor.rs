//! A function's descriptor, which is gathered while its code is emitted.

use erlcast_abi::code::{Raise, Site, descriptor, origin};
use erlcast_abi::symbols;
use erlcast_frames::Call;
use erlcast_ir::{Body, SiteId};
use erlcast_term::Mfa;
use inkwell::values::GlobalValue;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::llvm::{Int, Llvm};

/// The function that a site shows, and the unit whose line table it reads.
type Origin<'a> = (&'a Mfa, Option<&'a Mfa>);

pub(crate) struct Descriptor<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    body: &'a Body,
    /// Stands for the descriptor until its size is known.
    placeholder: GlobalValue<'ctx>,
    frame_words: u32,
    origins: Vec<Origin<'a>>,
    origin_indices: FxHashMap<Origin<'a>, usize>,
    sites: Vec<Site>,
    site_indices: FxHashMap<(Option<SiteId>, Raise, u8), u32>,
    resumes: Vec<u32>,
}

impl<'a, 'ctx> Descriptor<'a, 'ctx> {
    pub(crate) fn new(
        llvm: &'a Llvm<'ctx>,
        body: &'a Body,
        frame_words: u32,
        resumes: u32,
    ) -> Self {
        let row = descriptor::resume_row(frame_words) as usize;
        let mut this = Descriptor {
            llvm,
            body,
            placeholder: llvm.private(llvm.word),
            frame_words,
            origins: vec![(&body.name, None)],
            origin_indices: FxHashMap::default(),
            sites: vec![Site { origin: 0, ..hidden(Raise::Pending, 0) }],
            site_indices: FxHashMap::default(),
            resumes: vec![0; row * resumes as usize],
        };
        this.resumes.iter_mut().step_by(row).for_each(|site| *site = Site::ABSENT);
        this
    }

    pub(crate) fn address(&self) -> Int<'ctx> {
        self.llvm.address(self.placeholder, 0)
    }

    fn site_offset(&self, index: usize) -> usize {
        let fields = descriptor::FIELDS as usize * size_of::<u32>();
        self.llvm.bytes(descriptor::WORDS) as usize + fields + index * size_of::<Site>()
    }

    /// The address of the record for raising at `site`.
    pub(crate) fn raise(
        &mut self,
        site: Option<SiteId>,
        raise: Raise,
        operands: usize,
    ) -> Int<'ctx> {
        let index = self.site(site, raise, operands as u8);
        self.llvm.address(self.placeholder, self.site_offset(index as usize) as u64)
    }

    /// Fills the row of the resume table for `call`.
    pub(crate) fn call(&mut self, call: &Call, site: Option<SiteId>) {
        let row = (descriptor::resume_row(self.frame_words) * (call.resume - 1)) as usize;
        if site.is_some() {
            self.resumes[row] = self.site(site, Raise::Pending, 0);
        }
        for slot in call.roots.iter() {
            self.resumes[row + 1 + (slot / u32::BITS) as usize] |= 1 << (slot % u32::BITS);
        }
    }

    fn site(&mut self, id: Option<SiteId>, raise: Raise, operands: u8) -> u32 {
        if let Some(&index) = self.site_indices.get(&(id, raise, operands)) {
            return index;
        }
        let mut record = hidden(raise, operands);
        if let Some(site) = id.map(|id| &self.body.sites[id]) {
            let origin = (&site.function, site.location.as_ref().map(|location| &location.unit));
            let index = *self.origin_indices.entry(origin).or_insert_with(|| {
                // Site 0 reads no line, so its origin can serve the function's own sites too.
                if self.origins[0] == (origin.0, None) {
                    self.origins[0] = origin;
                    return 0;
                }
                self.origins.push(origin);
                self.origins.len() - 1
            });
            record.origin = index as u16;
            record.location = site.location.as_ref().map_or(Site::ABSENT, |it| it.index);
            record.inlined_at = site.inlined_at.map_or(0, |call| self.distance_to(call));
        }
        let index = self.sites.len() as u32;
        record.index = index.try_into().unwrap_or(Site::FARTHEST);
        self.sites.push(record);
        self.site_indices.insert((id, raise, operands), index);
        index
    }

    /// How far the next site will be from that of an inlined call, which is repeated if need be.
    fn distance_to(&mut self, call: SiteId) -> u16 {
        let index = self.site(Some(call), Raise::Pending, 0);
        (self.sites.len() - index as usize).try_into().unwrap_or_else(|_| {
            self.site_indices.remove(&(Some(call), Raise::Pending, 0));
            self.distance_to(call)
        })
    }

    /// Defines the descriptor of `code`, if the code refers to it. Under `-g` it has `slot_names`.
    pub(crate) fn finish(self, code: Int<'ctx>, slot_names: Option<String>) -> Result<(), Error> {
        let llvm = self.llvm;
        if self.origins.len() >= Site::HIDDEN.into() {
            let name = &self.body.name;
            return Err(Error::Unsupported(format!("{name} has too many inlined functions")));
        }
        let origins = self.origins.iter().flat_map(|&(function, lines)| {
            let mut words = [llvm.int(0); origin::WORDS as usize];
            words[origin::MODULE as usize] = llvm.atom(&function.module);
            words[origin::NAME as usize] = llvm.atom(&function.function);
            words[origin::ARITY as usize] = llvm.int(u32::from(function.arity));
            if let Some(unit) = lines {
                words[origin::LINES as usize] = llvm.address(line_table(llvm, unit), 0);
            }
            words
        });
        let names = slot_names.map(|text| llvm.c_string(&text));
        let origins = llvm.word.const_array(&names.into_iter().chain(origins).collect::<Vec<_>>());
        let start = names.map_or(0, |_| llvm.word_bytes());
        let mut words = [llvm.int(0); descriptor::WORDS as usize];
        words[descriptor::CODE as usize] = code;
        words[descriptor::ORIGINS as usize] = llvm.address(llvm.constant(origins), start.into());
        let words = llvm.word.const_array(&words);

        let mut fields = [0; descriptor::FIELDS as usize];
        fields[descriptor::FRAME_WORDS as usize] = self.frame_words;
        fields[descriptor::REGISTERS as usize] = self.body.params().len() as u32;
        fields[descriptor::RESUMES as usize] = self.site_offset(self.sites.len()) as u32;
        fields[descriptor::SITES as usize] = self.sites.len() as u32;
        let sites = self.sites.iter().flat_map(|site| {
            let halves = |low: u16, high: u16| u32::from(low) | u32::from(high) << u16::BITS;
            let raise = u16::from_le_bytes([site.raise as u8, site.operands]);
            [site.location, halves(site.index, site.inlined_at), halves(site.origin, raise)]
        });
        let tables = fields.into_iter().chain(sites).chain(self.resumes.iter().copied());
        let tables: Vec<u8> = tables.flat_map(u32::to_le_bytes).collect();
        let tables = llvm.context.const_string(&tables, false);

        let global = llvm.constant(llvm.context.const_struct(&[words.into(), tables.into()], true));
        self.placeholder.as_pointer_value().replace_all_uses_with(global.as_pointer_value());
        // SAFETY: nothing uses the placeholder any more.
        unsafe { self.placeholder.delete() };
        Ok(())
    }
}

fn hidden(raise: Raise, operands: u8) -> Site {
    Site { location: Site::ABSENT, index: 0, inlined_at: 0, origin: Site::HIDDEN, raise, operands }
}

fn line_table<'ctx>(llvm: &Llvm<'ctx>, unit: &Mfa) -> GlobalValue<'ctx> {
    llvm.global(&symbols::lines(&unit.module, &unit.function, unit.arity), llvm.word, 4)
}
