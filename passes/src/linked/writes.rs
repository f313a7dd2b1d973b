//! Follows an object's address through locals, direct calls and stack slots, to the bytes that may be written.
//!
//! The address escapes when it is stored anywhere but in the function's own frame, put in a global, thrown, returned
//! to the host, or passed to an import or an indirect call. So it does when a pointer into a frame that holds it
//! escapes. Then the whole object may change.

use crate::linked::callers::Positions;
use crate::linked::stack_frames;
use crate::linked::uses::{Use, Uses};
use analysis::flow::Value;
use ir::link::Link;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::rc::Rc;

/// After this many steps for one object, its address is taken to escape.
const MAX_STEPS: usize = 20_000;
/// A value that is at more offsets than this may be at any.
const MAX_OFFSETS: usize = 16;

/// The [`Lead::byte`] of a pointer whose bits may be anywhere in the value.
const SCATTERED: u8 = u8::MAX;

/// How a value leads to the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lead {
    /// It points into this one of [`Trace::frames`], or else into the object.
    frame: Option<u32>,
    /// The distance from the top of the frame, or else the address.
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

/// A lead that reaches one of its uses.
type Step = (Run, Use, Lead);

/// A stack frame that holds a lead, which makes every pointer into it a lead too.
struct Frame {
    owner: Run,
    /// The position of each op that stores a lead, and the distance from the top at which it does.
    slots: Vec<(usize, i64, Lead)>,
    /// Marks the owner's ops that may run in a call that fills a slot.
    matters: Vec<bool>,
    /// The steps that have to be taken again when another slot is filled.
    watchers: Vec<Step>,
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
    steps_left: usize,
    written: Vec<Range<u64>>,
    frames: Vec<Frame>,
    pending: Vec<Step>,
    seen: FxHashSet<(Run, Value, Lead)>,
    offset_counts: FxHashMap<(FuncId, Value, Option<u32>), usize>,
    /// Of the runs that have an argument.
    summaries: FxHashMap<Run, Summary>,
}

/// The bytes written through the symbol of these ops, or nothing if they may be anywhere in its object.
pub(crate) fn through(module: &Module, program: &mut impl Program, ops: &Positions) -> Option<Vec<Range<u64>>> {
    let (written, frames, pending, seen, offset_counts, summaries) = Default::default();
    let steps_left = MAX_STEPS + 4 * ops.len();
    let mut trace = Trace { module, program, steps_left, written, frames, pending, seen, offset_counts, summaries };
    for &(func, at) in ops {
        trace.begin(func, at)?;
    }
    while let Some((run, user, lead)) = trace.pending.pop() {
        trace.steps_left = trace.steps_left.checked_sub(1)?;
        trace.follow(run, user, lead)?;
    }
    Some(trace.written)
}

impl<P: Program> Trace<'_, P> {
    fn begin(&mut self, func: FuncId, at: usize) -> Option<()> {
        match self.module.bodies[func].code[at] {
            Op::Address(_, bits, _) => {
                let lead = Lead { frame: None, offset: Some(bits), byte: 0 };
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
        let count = self.offset_counts.entry((run.func, value, lead.frame)).or_default();
        let lead = if *count < MAX_OFFSETS || self.seen.contains(&(run, value, lead)) {
            lead
        } else {
            Lead { offset: None, ..lead }
        };
        if self.seen.insert((run, value, lead)) {
            *count += 1;
            self.pending.extend(self.program.uses(run.func).of(value).map(|user| (run, user, lead)));
        }
    }

    fn follow(&mut self, run: Run, user: Use, lead: Lead) -> Option<()> {
        let (at, position) = match user {
            Use::Operand(at, position) => (at as usize, position),
            Use::Merge(merge) => {
                self.flow_to(run, Value::Merge(merge), lead);
                return Some(());
            }
            Use::Return => return self.leave(run, lead),
        };
        let (op, result) = (self.module.bodies[run.func].code[at], Value::Result(at as u32));
        let uses = &*self.program.uses(run.func);
        if let Some(frame) = lead.frame.map(|frame| &mut self.frames[frame as usize]) {
            let is_elsewhere = frame.owner == run && !frame.matters[at];
            if is_elsewhere || matches!(op, Op::Load(..) | Op::MemoryCopy(..)) {
                frame.watchers.push((run, user, lead));
            }
            if is_elsewhere {
                return Some(());
            }
        }
        let is_stack_pointer =
            |global| self.module.link.as_ref().is_some_and(|link| link.stack_pointer == Some(global));
        match (op, position) {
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
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..), 0) if lead.frame.is_some() => {}
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..), 0) => {
                self.write(accessed(uses, op, at, lead.offset)?)?
            }
            (Op::GlobalSet(global), _) if lead.frame.is_some() && is_stack_pointer(global) => {}
            (Op::Opaque(_), 0)
                if lead.frame.is_none() && self.module.effects(op) == Effects::READS_HEAP | Effects::TRAPS => {}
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

    /// A load or a copy through a pointer into a frame may pick up what its slots hold.
    fn read(&mut self, uses: &Uses, run: Run, op: Op, at: usize, lead: Lead) -> Option<()> {
        let Some(frame) = lead.frame else { return Some(()) };
        let (bytes, word) = (accessed(uses, op, at, lead.offset), self.word());
        for (_, slot, held) in self.frames[frame as usize].slots.clone() {
            let byte = match &bytes {
                Some(bytes) if bytes.end <= slot || slot + word <= bytes.start => continue,
                Some(bytes) if bytes.start <= slot && slot + word <= bytes.end => {
                    u8::try_from(slot - bytes.start).unwrap_or(SCATTERED)
                }
                _ => SCATTERED,
            };
            let lead = Lead { byte, offset: held.offset.filter(|_| byte != SCATTERED), ..held };
            match op {
                Op::Load(..) => self.flow_to(run, Value::Result(at as u32), lead),
                _ => self.fill_slot(uses, run, op, at, lead)?,
            }
        }
        Some(())
    }

    fn fill_slot(&mut self, uses: &Uses, run: Run, op: Op, at: usize, lead: Lead) -> Option<()> {
        let (top, base) = stack_frames::slot(self.module, run.func, &uses.flow, uses.flow.operands(at)[0])?;
        let bytes = accessed(uses, op, at, Some(base))?;
        let (slot, held) = (bytes.start + i64::from(lead.byte), Lead { byte: 0, ..lead });
        let body = &self.module.bodies[run.func];
        self.steps_left = self.steps_left.checked_sub(body.code.len() / 64 + self.frames.len())?;
        if lead.byte == SCATTERED || slot + self.word() > bytes.end {
            return None;
        }
        let index = self.frames.iter().position(|frame| frame.owner == run).unwrap_or_else(|| {
            self.frames.push(Frame {
                owner: run,
                slots: Vec::new(),
                matters: vec![false; body.code.len()],
                watchers: Vec::new(),
            });
            self.frames.len() - 1
        });
        let frame = &mut self.frames[index];
        if !frame.slots.contains(&(at, slot, held)) {
            frame.slots.push((at, slot, held));
            frame.matters.iter_mut().zip(stack_frames::on_a_path_with(body, at)).for_each(|(known, new)| *known |= new);
            self.pending.append(&mut frame.watchers);
        }
        self.flow_to(run, top, Lead { frame: Some(index as u32), offset: Some(0), byte: 0 });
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
        (BinOp::And | BinOp::Or, _) if lead.frame.is_none() => operator.apply(ty, offset, other),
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
