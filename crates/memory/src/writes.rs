//! Follows an object's address through locals, direct calls and stack slots, to the bytes that may be written.
//!
//! The address escapes when it is stored anywhere but in the function's own frame, put in a global, thrown, returned
//! to the host, or passed to an import or an indirect call. So it does when a pointer into a frame that holds it
//! escapes. Then the whole object may change.

use crate::callers::Positions;
use crate::stack_frames;
use crate::uses::{Use, Uses};
use ir::flow::Value;
use ir::link::Link;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::rc::Rc;

/// After this many steps for one object, its address is taken to escape.
const MAX_STEPS: usize = 20_000;
/// So it is when it is in more stack slots than this.
const MAX_SLOTS: usize = 32;
/// A value that is at more offsets than this may be at any.
const MAX_OFFSETS: usize = 16;

/// The [`Lead::byte`] of a pointer whose bits may be anywhere in the value.
const SCATTERED: u8 = u8::MAX;

/// How a value leads to the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lead {
    /// It points into the frame that has this slot, in [`Trace::slots`]. Otherwise it points into the object.
    slot: Option<u8>,
    /// The distance from the slot, or else the address.
    offset: Option<i64>,
    /// The pointer begins at this byte of the value, which may be a copy of two fields.
    byte: u8,
}

/// A run of a function, which has a lead in one of its parameters or else of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    func: FuncId,
    argument: Option<(u32, Lead)>,
}

/// A word of a stack frame that holds a lead.
struct Slot {
    held: Lead,
    owner: Run,
    /// Marks the owner's ops that may run in a call that fills the slot.
    matters: Vec<bool>,
}

#[derive(Default)]
struct Summary {
    calls: Vec<(Run, usize)>,
    returned: Vec<Lead>,
}

pub(crate) trait Program {
    fn uses(&mut self, func: FuncId) -> Rc<Uses>;
    /// The position of each live call of `func`, unless there are callers that cannot be listed.
    fn callers(&self, func: FuncId) -> Option<Positions>;
}

struct Trace<'a, P> {
    module: &'a Module,
    program: &'a mut P,
    written: Vec<Range<u64>>,
    slots: Vec<Slot>,
    pending: Vec<(Run, Value, Lead)>,
    seen: FxHashSet<(Run, Value, Lead)>,
    offset_counts: FxHashMap<(FuncId, Value, Option<u8>), usize>,
    /// Of the runs that have an argument.
    summaries: FxHashMap<Run, Summary>,
}

/// The bytes written through the symbol of these ops, or nothing if they may be anywhere in its object.
pub(crate) fn through(module: &Module, program: &mut impl Program, ops: &Positions) -> Option<Vec<Range<u64>>> {
    let (written, slots, pending, seen, offset_counts, summaries) = Default::default();
    let mut trace = Trace { module, program, written, slots, pending, seen, offset_counts, summaries };
    for &(func, at) in ops {
        trace.begin(func, at)?;
    }
    while let Some((run, value, lead)) = trace.pending.pop() {
        let uses = trace.program.uses(run.func);
        uses.of(value).try_for_each(|user| trace.follow(&uses, run, user, lead))?;
        if trace.seen.len() > MAX_STEPS + ops.len() {
            return None;
        }
    }
    Some(trace.written)
}

impl Lead {
    fn blurred(self) -> Lead {
        Lead { offset: None, ..self }
    }
}

impl<P: Program> Trace<'_, P> {
    fn begin(&mut self, func: FuncId, at: usize) -> Option<()> {
        match self.module.bodies[func].code[at] {
            Op::Address(_, bits, _) => {
                let lead = Lead { slot: None, offset: Some(bits), byte: 0 };
                self.flow_to(Run { func, argument: None }, Value::Result(at as u32), lead)
            }
            op @ Op::Store(..) => {
                let uses = self.program.uses(func);
                if let Some(&base) = uses.flow.operands(at).first() {
                    self.write(accessed(&uses, op, at, uses.flow.constant(base))?)?;
                }
            }
            op if self.module.effects(op).contains(Effects::WRITES_HEAP) => return None,
            _ => {}
        }
        Some(())
    }

    fn flow_to(&mut self, run: Run, value: Value, lead: Lead) {
        let count = self.offset_counts.entry((run.func, value, lead.slot)).or_default();
        let lead = if *count < MAX_OFFSETS || self.seen.contains(&(run, value, lead)) { lead } else { lead.blurred() };
        if self.seen.insert((run, value, lead)) {
            *count += 1;
            self.pending.push((run, value, lead));
        }
    }

    fn follow(&mut self, uses: &Uses, run: Run, user: Use, lead: Lead) -> Option<()> {
        let (at, position) = match user {
            Use::Operand(at, position) => (at as usize, position),
            Use::Merge(merge) => {
                self.flow_to(run, Value::Merge(merge), lead);
                return Some(());
            }
            Use::Return => return self.leave(run, lead),
        };
        let (op, result) = (self.module.bodies[run.func].code[at], Value::Result(at as u32));
        let slot = lead.slot.map(|slot| &self.slots[usize::from(slot)]);
        let is_stack_pointer =
            |global| self.module.link.as_ref().is_some_and(|link| link.stack_pointer == Some(global));
        match (op, position) {
            _ if slot.is_some_and(|slot| slot.owner == run && !slot.matters[at]) => {}
            (Op::Drop | Op::If(_) | Op::BrIf(_) | Op::BrTable(_) | Op::Unary(_, UnOp::Eqz), _) | (Op::Select(_), 2) => {
            }
            (Op::Binary(_, operator), _) if operator.is_comparison() => {}
            (Op::Select(_), _) => self.flow_to(run, result, lead),
            (Op::Store(..), 1) => self.fill_slot(uses, run, op, at, lead)?,
            (Op::Call(callee) | Op::ReturnCall(callee), _) if self.module.is_defined(callee) => {
                self.enter(Run { func: callee, argument: Some((position, lead)) }, run, at)
            }
            (Op::Unary(..) | Op::Binary(..), _) => {
                let offset = computed(uses, op, at, position, lead);
                // The place of a pointer that has been shifted or masked is lost, so it cannot be stored any more.
                let is_whole =
                    lead.byte == 0 && matches!(op, Op::Binary(_, BinOp::Add | BinOp::Sub | BinOp::And | BinOp::Or));
                self.flow_to(run, result, Lead { offset, byte: if is_whole { 0 } else { SCATTERED }, ..lead })
            }
            (Op::Load(..), _) | (Op::MemoryCopy(..), 1) => self.read(uses, run, op, at, lead)?,
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..), 0) if slot.is_some() => {}
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..), 0) => {
                self.write(accessed(uses, op, at, lead.offset)?)?
            }
            (Op::GlobalSet(global), _) if slot.is_some() && is_stack_pointer(global) => {}
            (Op::Opaque(_), 0) if slot.is_none() && self.module.effects(op) == Effects::READS_HEAP | Effects::TRAPS => {
            }
            _ => return None,
        }
        Some(())
    }

    fn write(&mut self, bytes: Range<i64>) -> Option<()> {
        self.written.push(bytes.start.try_into().ok()?..bytes.end.try_into().ok()?);
        Some(())
    }

    fn word(&self) -> i64 {
        (self.module.memories[Link::MEMORY].index_ty().bits() / 8).into()
    }

    /// A load or a copy through a pointer into a frame may pick up what the slot holds.
    fn read(&mut self, uses: &Uses, run: Run, op: Op, at: usize, lead: Lead) -> Option<()> {
        let Some(slot) = lead.slot else { return Some(()) };
        let (held, word) = (self.slots[usize::from(slot)].held, self.word());
        let byte = match accessed(uses, op, at, lead.offset) {
            Some(bytes) if bytes.end <= 0 || word <= bytes.start => return Some(()),
            Some(bytes) if bytes.start <= 0 && word <= bytes.end => u8::try_from(-bytes.start).unwrap_or(SCATTERED),
            _ => SCATTERED,
        };
        let lead = if byte == SCATTERED { Lead { byte, ..held.blurred() } } else { Lead { byte, ..held } };
        match op {
            Op::Load(..) => self.flow_to(run, Value::Result(at as u32), lead),
            _ => self.fill_slot(uses, run, op, at, lead)?,
        }
        Some(())
    }

    /// From now on, every pointer into the frame is a lead.
    fn fill_slot(&mut self, uses: &Uses, run: Run, op: Op, at: usize, lead: Lead) -> Option<()> {
        let (frame, base) = stack_frames::slot(self.module, run.func, &uses.flow, uses.flow.operands(at)[0])?;
        let bytes = accessed(uses, op, at, Some(base))?;
        let distance = bytes.start + i64::from(lead.byte);
        if lead.byte == SCATTERED || distance + self.word() > bytes.end || self.slots.len() == MAX_SLOTS {
            return None;
        }
        let matters = stack_frames::on_a_path_with(&self.module.bodies[run.func], at);
        self.slots.push(Slot { held: Lead { byte: 0, ..lead }, owner: run, matters });
        self.flow_to(run, frame, Lead { slot: Some(self.slots.len() as u8 - 1), offset: Some(-distance), byte: 0 });
        Some(())
    }

    fn enter(&mut self, callee: Run, caller: Run, at: usize) {
        let summary = self.summaries.entry(callee).or_default();
        summary.calls.push((caller, at));
        for lead in summary.returned.clone() {
            self.flow_to(caller, Value::Result(at as u32), lead);
        }
        if let Some((param, lead)) = callee.argument {
            self.flow_to(callee, Value::Param(param), lead);
        }
    }

    fn leave(&mut self, run: Run, lead: Lead) -> Option<()> {
        let calls = match self.summaries.get_mut(&run) {
            Some(summary) => {
                summary.returned.push(lead);
                summary.calls.clone()
            }
            None => {
                let callers = self.program.callers(run.func)?.into_iter();
                callers.map(|(func, at)| (Run { func, argument: None }, at)).collect()
            }
        };
        calls.into_iter().for_each(|(caller, at)| self.flow_to(caller, Value::Result(at as u32), lead));
        Some(())
    }
}

/// The offset of the result of `op`, whose operand at `position` is `lead`.
fn computed(uses: &Uses, op: Op, at: usize, position: u32, lead: Lead) -> Option<i64> {
    let (Op::Binary(ty, operator), 0) = (op, lead.byte) else { return None };
    let (offset, other) = (lead.offset?, uses.flow.constant(uses.flow.operands(at)[1 - position as usize])?);
    match (operator, position) {
        (BinOp::Add, _) | (BinOp::Sub, 0) => operator.apply(ty, offset, other),
        (BinOp::And | BinOp::Or, _) if lead.slot.is_none() => operator.apply(ty, offset, other),
        _ => None,
    }
}

/// The bytes that a load, store, fill or copy reaches from `base`.
fn accessed(uses: &Uses, op: Op, at: usize, base: Option<i64>) -> Option<Range<i64>> {
    let (offset, len) = match op {
        Op::Load(access, at) | Op::Store(access, at) => (at.offset.into(), access.bytes.into()),
        _ => (0, uses.flow.constant(uses.flow.operands(at)[2]).filter(|&len| len >= 0)?),
    };
    let start = base?.checked_add(offset)?;
    Some(start..start.checked_add(len)?)
}
