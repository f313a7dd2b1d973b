//! The machine's part in [following addresses](crate::state::tags).

use super::Machine;
use crate::lower::extras::REGISTERS;
use crate::state::pages::PAGE;
use crate::state::provenance::Provenance;
use ir::{GlobalId, Id};
use std::sync::Arc;

impl Machine<'_> {
    /// Brings the state's provenance up to date. Returns the bytes compared, and those copied.
    pub(super) fn update_provenance(&mut self) -> (u64, u64) {
        let (Some(extras), Some(provenance)) = (self.lowering.extras, &mut self.state.provenance) else {
            return (0, 0);
        };
        let instance = &self.instance;
        let globals = (0..self.module.globals.id_limit()).map(GlobalId::new);
        provenance.pinned = instance.store.data().pinned.clone();
        provenance.blocks = instance.store.data().blocks.clone();
        provenance.globals = globals.map(|id| instance.global(extras.global(id)).u64()).collect();
        provenance.depth = instance.global(extras.deepest()).u64();
        let tags = instance.memory(extras.tags);
        (tags.len() as u64, (provenance.tags.write(0, tags) * PAGE) as u64)
    }

    pub(super) fn restore_provenance(&mut self, provenance: &Provenance) {
        let Some(extras) = self.lowering.extras else { return };
        self.instance.store.data_mut().resume(provenance);
        for id in (0..self.module.globals.id_limit()).map(GlobalId::new) {
            let tag = provenance.globals.get(id.index()).copied().unwrap_or(0);
            self.instance.set_global(extras.global(id), tag.into());
        }
        self.instance.set_global(extras.deepest(), provenance.depth.into());
        provenance.tags.copy_to(self.instance.memory_mut(extras.tags));
    }

    /// The host may keep what an entry returns.
    pub(super) fn pin_results(&mut self, count: usize) {
        let Some(extras) = self.lowering.extras else { return };
        for index in 0..count.min(REGISTERS) {
            let tag = self.instance.global(extras.register(index)).u64();
            Arc::make_mut(&mut self.instance.store.data_mut().pinned).insert(tag);
        }
    }
}
