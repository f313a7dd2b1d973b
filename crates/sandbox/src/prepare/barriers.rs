//! The entries that must not run at build time, because the module shows that the start-up premise may not hold.

use super::entries::{Entry, Role};
use super::knowledge::Knowledge;

use crate::cause::Cause;
use ir::*;
use toolchains::entries::{BINDGEN_START, CONSTRUCTORS, is_dynamically_linked, named_func, needs_relocating};

/// The position of the first such entry, and the reason.
pub(crate) fn first(module: &Module, knowledge: &Knowledge, entries: &[Entry]) -> Option<(usize, Cause)> {
    let barrier = |position: usize| {
        let entry = &entries[position];
        let is_guessed = !entry.is_promised && !super::entries::precedes_host(entries, position);
        if entry.role == Role::Abandoned {
            Some(Cause::Abandoned)
        } else if is_dynamically_linked(module) || (needs_relocating(module) && !entry.is_start_function()) {
            Some(Cause::DynamicallyLinked)
        } else if knowledge.shared.is_some() && entry.exports.iter().any(|name| name == BINDGEN_START) {
            Some(Cause::RunsInEveryThread)
        } else {
            (is_guessed && has_another_way_in(module, knowledge, entries, entry)).then_some(Cause::AnotherWayIn)
        }
    };
    (0..entries.len()).find_map(|position| Some((position, barrier(position)?)))
}

/// Whether a host could have the entry's work done without calling it, which would then be done twice.
fn has_another_way_in(module: &Module, knowledge: &Knowledge, entries: &[Entry], entry: &Entry) -> bool {
    let mut others = knowledge.reach_of_host(module, entries);
    module.start.into_iter().for_each(|start| others.add_func(start));
    if others.has(entry.func) {
        return true;
    }
    // An entry such as `_initialize` may be a mere wrapper.
    let Some(constructors) = named_func(module, CONSTRUCTORS) else { return false };
    let callers = knowledge.calls.callers(constructors);
    callers.contains(&entry.func) && callers.iter().any(|&func| others.has(func))
}
