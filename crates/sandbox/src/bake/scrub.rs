//! Clears from a snapshot the bytes that a correct program never reads again: free heap, and dead stack.
//!
//! It works on a copy of the state, so the run itself is never changed.

use crate::run::recording::Frame;
use crate::state::State;
use crate::state::provenance::{followed, statics};
use ir::link::Link;
use ir::*;
use std::ops::Range;
use std::sync::Arc;
use toolchains::allocator::Heap;

/// A leaf function with a frame of fixed size may use this much below the stack pointer without moving it.
const RED_ZONE: u64 = 128;

#[derive(Default)]
pub(crate) struct Scrubbed {
    pub heap: Option<Heap>,
    /// The part of the stack that was cleared.
    pub stack: Range<u64>,
}

/// `is_free_below` says that no function has anything below the stack pointer.
pub(crate) fn scrub(module: &Module, initial: &State, state: &mut State, is_free_below: bool) -> Scrubbed {
    let (heap, Some(link)) = (find_heap(module, state), followed(module)) else { return Scrubbed::default() };
    let stack = dead_stack(link, initial, state).filter(|_| is_free_below).unwrap_or(0..0);
    let (image, Some(provenance)) = (&mut state.memories[Link::MEMORY], &mut state.provenance) else {
        return Scrubbed::default();
    };
    for dead in heap.iter().flat_map(|heap| &heap.unused).chain([&stack]) {
        image.bytes.clear(dead.clone());
        provenance.tags.clear(dead.clone());
    }
    image.known.iter_mut().for_each(|known| known.clear(stack.clone()));
    Scrubbed { heap, stack }
}

pub(crate) fn find_heap(module: &Module, state: &State) -> Option<Heap> {
    let (link, memory) = (followed(module)?, &module.memories[Link::MEMORY]);
    let (bytes, size) = (&state.memories[Link::MEMORY].bytes, state.memories[Link::MEMORY].size * memory.page_size());
    // The end of a segment may be blank.
    let end = size.min(bytes.end() as u64 + memory.page_size());
    let (statics, word) = (statics(link), u64::from(memory.index_ty().bits() / 8));
    Heap::find(&bytes.read(statics.start as usize..end as usize), word, statics)
}

/// Whether these frames leave nothing below the stack pointer. Only a leaf keeps data there, and with `alloca` it may
/// keep any amount.
pub(super) fn leave_stack_free(module: &Module, frames: &[Arc<Frame>]) -> bool {
    let Some(pointer) = module.link.as_ref().and_then(|link| link.stack_pointer) else { return false };
    frames.iter().all(|frame| {
        let code = &module.bodies[frame.func].code;
        let moves_pointer = code.contains(&Op::GlobalSet(pointer)) && code.iter().any(|op| op.is_call());
        moves_pointer || !code.contains(&Op::GlobalGet(pointer))
    })
}

/// The frames of a call that began in `state`, and gave the stack pointer no value below `deepest`.
pub(crate) fn frames_of_call(module: &Module, state: &State, deepest: u64) -> Option<Range<u64>> {
    let link = module.link.as_ref()?;
    let mut state = state.clone();
    state.provenance.as_mut()?.depth = !deepest;
    dead_stack(link, &state, &state)
}

/// The stack that start-up has used and left. There is none if the stack pointer has been anywhere but in the stack
/// that the linker made. Nothing deeper is touched: consoles put their registers there.
fn dead_stack(link: &Link, initial: &State, state: &State) -> Option<Range<u64>> {
    let [top, now] = [initial, state].map(|state| link.stack_pointer.map(|global| state.globals[global].u64()));
    let (top, now) = (top?, now?);
    let lowest = now.min(!state.provenance.as_ref()?.depth);
    let bottom = link.objects().map(|(_, object)| object.extent.end).filter(|&end| end <= top).max().unwrap_or(0);
    let is_in_an_object = link.objects().any(|(_, object)| object.extent.start < top && top < object.extent.end);
    (bottom <= lowest && now <= top && !is_in_an_object).then(|| lowest.saturating_sub(RED_ZONE).max(bottom)..now)
}
