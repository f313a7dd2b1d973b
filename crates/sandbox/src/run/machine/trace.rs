//! Follows the frames that are at sites, and decides which cuts are worth keeping.

use super::Machine;
use crate::run::recording::{Event, Frame};
use crate::state::value::Value;
use ir::*;
use std::sync::Arc;

/// A function that runs more often than this is a helper, inside which no cut pays.
const MAX_ACTIVATIONS: u32 = 4;
const MAX_MOMENTS: usize = 4096;
const MAX_TRACED_DEPTH: usize = 64;
/// The bytes that may be compared to keep cuts, besides those that the instructions run have earned.
const SCAN_BUDGET: u64 = 96 << 20;
const SCAN_PER_INSTRUCTION: u64 = 8;
/// A cut this soon after the last one is hardly different.
const MIN_PROGRESS: u64 = 32;

impl Machine<'_> {
    pub(super) fn begin_trace(&mut self, entry: FuncId) {
        self.tracer.last_cut = 0;
        self.tracer.activations.clear();
        if !self.turn.is_snapshot {
            self.trace_next(entry);
        }
    }

    fn trace_next(&mut self, func: FuncId) {
        if self.tracer.sites.get(&func).is_some_and(|sites| !sites.is_empty()) {
            let activations = self.tracer.activations.entry(func).or_default();
            *activations += 1;
            let is_traced = *activations <= MAX_ACTIVATIONS && self.tracer.frames.len() < MAX_TRACED_DEPTH;
            self.instance.set_register(self.lowering.layout.trace_next, is_traced.into());
        } else {
            self.tracer.untraced = Some(func);
        }
    }

    pub(super) fn pass_site(&mut self, func: FuncId, index: usize) {
        let (site, mut values) = (self.tracer.sites[&func][index].clone(), self.all_operands());
        let tags = values.drain(site.locals.len() + site.stack.len()..).map(Value::u64).collect();
        let (op, depth, instructions) = (self.module.bodies[func].code[site.at], self.depth(), self.instructions());
        let callee = op.is_call().then(|| self.callee_of(op, values.last().copied())).flatten();
        let tracer = &mut self.tracer;
        tracer.frames.truncate(tracer.frames.partition_point(|&(outer, _)| outer < depth));
        tracer.frames.push((depth, Arc::new(Frame { func, site, values, tags })));
        if tracer.focus.take_if(|&mut focus| focus <= (self.turn.entry, instructions)).is_some() {
            tracer.scanned = 0;
            tracer.activations.clear();
        }

        let is_unanswered = |func| !self.module.is_defined(func) && self.lowering.imports.treatment(func).is_none();
        let is_last = callee.is_some_and(is_unanswered) || self.lowering.obstacle(op).is_some();
        // Outer cuts are likelier to pay, so inner ones get only a part of the budget.
        let budget = (SCAN_BUDGET + SCAN_PER_INSTRUCTION * instructions) / depth as u64;
        let has_room = self.recorded < self.options.memory_limit() && self.recording.moments.len() < MAX_MOMENTS;
        let is_affordable = tracer.scanned < budget && has_room;
        if instructions >= MIN_PROGRESS
            && (is_last || (is_affordable && instructions >= tracer.last_cut + MIN_PROGRESS))
        {
            let frames = tracer.frames.iter().map(|(_, frame)| frame.clone()).collect();
            self.tracer.scanned += self.record(Event::Cut(frames));
            self.tracer.last_cut = instructions;
        }
        callee.into_iter().for_each(|callee| self.trace_next(callee));
    }

    fn callee_of(&self, call: Op, last_operand: Option<Value>) -> Option<FuncId> {
        match call {
            Op::CallIndirect(_, table) | Op::ReturnCallIndirect(_, table) => self.callee(table, last_operand?),
            _ => call.callee(),
        }
    }
}
