//! The machine's part in [following addresses](crate::state::tags).

use super::Machine;
use crate::lower::dead_bytes::dead_stack;
use crate::lower::extras::Extras;
use crate::run::recording::Event;
use crate::state::pages::PAGE;
use ir::link::Link;

impl Machine<'_> {
    /// Brings the state's provenance up to date. Returns the bytes compared, and those copied.
    pub(super) fn record_provenance(&mut self, event: &Event) -> (u64, u64) {
        let Some(extras) = self.lowering.extras else { return (0, 0) };
        // After a replayed call, code would have to write the zeros.
        if self.recording.pinned.is_none() {
            self.clear_dead_stack(extras, matches!(event, Event::Cut(_)));
        }
        let (instance, Some(provenance)) = (&self.instance, &mut self.state.provenance) else { return (0, 0) };
        provenance.pinned = instance.store.data().pinned.clone();
        provenance.globals =
            self.module.globals.ids().iter().map(|&id| instance.global(extras.global(id)).u64()).collect();
        let tags = instance.memory(extras.tags);
        (tags.len() as u64, (provenance.tags.write(0, tags) * PAGE) as u64)
    }

    fn clear_dead_stack(&mut self, extras: Extras, is_in_call: bool) {
        let (Some(link), Some(pointer), knowledge) = (&self.module.link, extras.stack_pointer, self.lowering.knowledge)
        else {
            return;
        };
        let [now, deepest] = [pointer, extras.deepest()].map(|global| self.instance.global(global).u64());
        let dead = dead_stack(link, knowledge.initial.globals[pointer].u64(), now, deepest, is_in_call);
        let known = knowledge.tracks(Link::MEMORY).then_some(self.lowering.layout.shadow);
        for memory in [Link::MEMORY, extras.tags].into_iter().chain(known) {
            self.instance.memory_mut(memory).get_mut(dead.clone()).unwrap_or_default().fill(0);
        }
    }
}
