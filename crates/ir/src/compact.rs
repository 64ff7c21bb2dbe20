//! Drops what nothing reaches, and numbers the rest in one canonical way.
//!
//! Afterwards bodies are in the order of their first mention and blocks in reverse postorder.
//! Values are in the order of their definitions, followed by the constants. Equal constants are
//! one value and equal sites one site. So units that differ only in numbering become equal.

use std::mem::take;

use la_arena::{Arena, ArenaMap, Idx, RawIdx};
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::{Body, Site, SiteId, Unit};

/// Drops the bodies that nothing mentions, and compacts the others.
pub fn compact(unit: &mut Unit) {
    let mut old: Vec<_> = take(&mut unit.bodies).into_iter().map(|(_, it)| Some(it)).collect();
    let mut order = vec![Unit::MAIN];
    let mut numbers = ArenaMap::new();
    numbers.insert(Unit::MAIN, Unit::MAIN);
    while let Some(&next) = order.get(unit.bodies.len()) {
        let mut body = old[crate::analysis::index(next)].take().expect("a body is listed once");
        compact_body(&mut body);
        for block in body.blocks.values_mut() {
            block.map_bodies(|id| {
                *numbers.entry(id).or_insert_with(|| {
                    order.push(id);
                    Idx::from_raw(RawIdx::from_u32(order.len() as u32 - 1))
                })
            });
        }
        unit.bodies.alloc(body);
    }
}

/// Drops and renumbers the blocks, values and sites of one body.
pub fn compact_body(body: &mut Body) {
    let cfg = Cfg::new(body);
    let (mut blocks, values) = (take(&mut body.blocks), take(&mut body.values));
    let mut numbers = ArenaMap::with_capacity(values.len());
    for &id in cfg.reverse_postorder() {
        let mut block = take(&mut blocks[id]);
        block.terminator.map_successors(|it| Idx::from_raw(RawIdx::from_u32(cfg.position(it))));
        block.map_definitions(|old| {
            let new = body.values.alloc(values[old].clone());
            numbers.insert(old, new);
            new
        });
        body.blocks.alloc(block);
    }
    let mut constants = FxHashMap::default();
    let mut sites = Sites { old: take(&mut body.sites), ..Sites::default() };
    for block in body.blocks.values_mut() {
        for value in block.uses_mut() {
            let old = &values[*value];
            *value = *numbers.entry(*value).or_insert_with(|| {
                *constants.entry(old).or_insert_with(|| body.values.alloc(old.clone()))
            });
        }
        block.map_sites(|site| site.map(|it| sites.keep(it)));
    }
    body.sites = sites.new;
}

#[derive(Default)]
struct Sites {
    old: Arena<Site>,
    new: Arena<Site>,
    numbers: ArenaMap<SiteId, SiteId>,
    interned: FxHashMap<Site, SiteId>,
}

impl Sites {
    fn keep(&mut self, id: SiteId) -> SiteId {
        let chain = std::iter::successors(Some(id), |&it| self.old[it].inlined_at);
        let unseen: Vec<_> = chain.take_while(|&it| !self.numbers.contains_idx(it)).collect();
        for old in unseen.into_iter().rev() {
            let mut site = self.old[old].clone();
            site.inlined_at = site.inlined_at.map(|it| self.numbers[it]);
            let new = self.interned.entry(site).or_insert_with_key(|it| self.new.alloc(it.clone()));
            self.numbers.insert(old, *new);
        }
        self.numbers[id]
    }
}
