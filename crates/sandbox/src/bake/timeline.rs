//! Rewrites the module so that it begins at a moment of the run.

use super::patch::Patch;
use super::relink::Held;
use super::residual::copy_name;
use super::scrub::{leave_stack_free, scrub};
use super::{relink, residual, snapshot};
use crate::options::Options;
use crate::prepare::entries::{Entry, precedes_host};
use crate::prepare::knowledge::Knowledge;
use crate::run::recording::{Event, Moment, Nesting, Recording};
use crate::state::State;
use crate::state::value::Value;
use ir::*;

/// A run, and what it takes to turn any of its moments into a module. Moments are named by their positions.
pub(crate) struct Timeline<'a> {
    pub knowledge: &'a Knowledge,
    pub entries: &'a [Entry],
    pub recording: &'a Recording,
    pub nesting: Option<Nesting>,
    pub options: &'a Options,
}

impl Timeline<'_> {
    /// On a shared memory the start function stays, because every instance needs it.
    pub fn stays_as_code(&self, entry: usize) -> bool {
        self.knowledge.shared.is_some() && self.entries[entry].is_start_function()
    }

    /// Whether code has to write the state of this moment. Other instances must not reset a shared memory.
    pub(super) fn is_written_by_code(&self, moment: usize) -> bool {
        self.knowledge.shared.is_some() || self.recording.pinned.is_some_and(|pinned| pinned < moment)
    }

    /// The initial state of the module that bakes everything up to `last`.
    pub(super) fn initial_state(&self, last: usize) -> State {
        let baked =
            || self.recording.moments[..=last].iter().enumerate().filter(|&(at, _)| !self.is_written_by_code(at));
        let state_of = |found: Option<(usize, &Moment)>| {
            found.map_or(&self.knowledge.initial, |(at, _)| &self.recording.moments[at].state)
        };
        let mut state = state_of(baked().next_back()).clone();
        let before_host = state_of(baked().rfind(|(_, moment)| precedes_host(self.entries, moment.entry)));
        self.knowledge.host_settable.iter().for_each(|&global| state.globals[global] = before_host.globals[global]);
        for (image, grown) in state.memories.iter_mut().zip(&self.recording.moments[last].state.memories) {
            image.size = grown.size;
        }
        state
    }

    /// What an entry has to write at run time to reach this moment from the last call or return before it.
    pub(super) fn patch(&self, at: usize) -> Option<Patch> {
        let moment = &self.recording.moments[at];
        let mut patch = Patch::default();
        if self.is_written_by_code(at) && !self.stays_as_code(moment.entry) {
            let previous = self.recording.moments[..at].iter().rfind(|moment| !matches!(moment.event, Event::Cut(_)));
            patch = Patch::between(previous.map_or(&self.knowledge.initial, |moment| &moment.state), &moment.state)?;
        }
        // The host may have set these since instantiation, and the entry would have overwritten them.
        if !precedes_host(self.entries, moment.entry) {
            patch.globals.retain(|(global, _)| self.knowledge.host_settable.binary_search(global).is_err());
            patch.globals.extend(moment.overwritten.iter().map(|&global| (global, moment.state.globals[global])));
            patch.write_again(&moment.state, &moment.overwritten_bytes);
        }
        Some(patch)
    }

    /// Bakes everything up to the moment `last`, which [`Self::choose`] picked.
    pub fn bake(&self, module: &mut Module, last: usize) {
        let mut state = self.initial_state(last);
        let (initial, moments) = (&self.knowledge.initial, &self.recording.moments[..=last]);
        if self.is_written_by_code(last) {
            relink::pin_all_that_is_live(module);
        } else {
            let frames = if let Event::Cut(frames) = &moments[last].event { &frames[..] } else { &[] };
            let scrubbed = scrub(module, initial, &mut state, leave_stack_free(module, frames));
            let relinked = State { globals: moments[last].state.globals.clone(), ..state.clone() };
            relink::update(module, initial, &relinked, scrubbed.heap.as_ref(), Held::by(moments));
            relink::pin_facets_in_use(module, frames);
        }
        snapshot::write(module, initial, &state, self.options.segment_limit());
        let mut code = Code::default();
        for (at, moment) in self.recording.moments[..=last].iter().enumerate() {
            if (matches!(moment.event, Event::Cut(_)) && at != last) || self.stays_as_code(moment.entry) {
                continue;
            }
            self.patch(at).expect("the choice is expressible").emit(module, &mut code);
            let entry = &self.entries[moment.entry];
            match &moment.event {
                Event::Replay(func, args) => {
                    push_values(module, &mut code, module.signature_of(*func).params().to_vec(), args);
                    code.push(Op::Call(*func));
                }
                Event::End(results) => {
                    push_values(module, &mut code, module.signature_of(entry.func).results().to_vec(), results);
                    replace_entry(module, entry, std::mem::take(&mut code));
                }
                Event::Cut(frames) => {
                    code.extend(residual::add(module, frames).map(Op::Call));
                    replace_entry(module, entry, std::mem::take(&mut code));
                    if !entry.is_start_function() {
                        trap_if_entered_twice(module);
                    }
                }
            }
        }
        // A snapshot took the inner entry as a part of the outer one.
        if let Some(Nesting { inner, .. }) = self.nesting.filter(|_| self.bakes_nested(last))
            && self.recording.end_of(inner).is_none()
        {
            replace_entry(module, &self.entries[inner], Code::default());
        }
    }

    pub fn bakes_nested(&self, last: usize) -> bool {
        self.nesting.and_then(|nesting| self.recording.end_of(nesting.outer)).is_some_and(|end| end <= last)
    }
}

fn push_values(module: &mut Module, code: &mut Code, types: Vec<ValType>, values: &[Value]) {
    code.extend(types.into_iter().zip(values).map(|(ty, value)| value.to_op(ty, module)));
}

/// Only the host's way in changes. Other callers of the function keep the original.
fn replace_entry(module: &mut Module, entry: &Entry, code: Code) {
    if entry.is_start_function() && code.is_empty() {
        module.start = None;
        return;
    }
    let body = Body { code, ..Body::new(module.signature_of(entry.func)) };
    let func = module.add_func(Func::new(module.funcs[entry.func].ty, None), body);
    copy_name(module, entry.func, func);
    if entry.is_start_function() {
        module.start = Some(func);
    }
    for export in module.exports.iter_mut().filter(|export| entry.exports.contains(&export.name)) {
        export.item = Item::Func(func);
    }
}

/// Guards the function that was added last. Its constants describe frames that a second call would not have.
fn trap_if_entered_twice(module: &mut Module) {
    let ty = GlobalType { content_type: ValType::I32, mutable: true, shared: false };
    let entered = module.globals.push(Global { ty, source: Source::Own(ConstExpr::Const(Ty::I32, 0)) });
    let body = module.bodies.last_mut().expect("the entry was just replaced");
    let (label, length) = (body.add_scope(Scope::VOID), body.code.len());
    body.code.extend([Op::GlobalGet(entered), Op::If(label), Op::Unreachable, Op::End(label)]);
    body.code.extend([Op::i32(1), Op::GlobalSet(entered)]);
    body.code.rotate(0..body.code.len(), length);
}
