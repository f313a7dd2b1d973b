//! Describes a site so that it can run without its function: what it takes from there, and what it leaves there.

use super::function::Known;
use ir::link::Ranges;
use ir::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub enum Force {
    /// With the ops that push its arguments.
    Call(FuncId, Vec<Op>),
    Closure(Closure),
    Inline(Inline),
}

/// A slow path that only puts a closure in the frame and hands it to a function. It is described apart from where the
/// closure lies, so that all sites of one static read the same.
pub struct Closure {
    /// The stores before the test, and those after it.
    pub captured: Vec<Slot>,
    pub slots: Vec<Slot>,
    /// What the slow path has to leave in its slots, if they may be variables of the caller's.
    pub expected: Vec<Slot>,
    /// The ops whose result is zero if the slow path is to run.
    pub test: Vec<Op>,
    pub callee: FuncId,
    pub arguments: Vec<Known>,
    pub frame: FrameUse,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub offset: u32,
    pub access: Access,
    pub value: Known,
}

/// Any other code between a test and the place where its paths meet.
pub struct Inline {
    /// The scopes that began before the site and end inside it, outermost first.
    pub outer: Vec<Label>,
    /// The blocks that begin inside it and go on, innermost first.
    pub unclosed: Vec<Label>,
    /// The locals whose values are known at its start.
    pub inputs: FxHashMap<Local, Known>,
    /// The locals that it sets and that later code may read. There are none if it ends by returning.
    pub outputs: Vec<Local>,
    pub frame: FrameUse,
}

/// By offsets into the frame.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct FrameUse {
    pub size: u64,
    /// The bytes that may hold the function's variables, so that the site may neither read nor write them.
    pub variables: Ranges,
    /// Whether the source keeps the initializer from naming any variable, so that the slow path may use any bytes.
    pub captures_nothing: bool,
    /// The bytes that both paths write, and have to leave the same.
    pub captured: Ranges,
}

impl Closure {
    /// What `Once::call` leaves in the slots, if they are all its temporaries: the closure, which it empties, and a
    /// pointer to that. Whatever else the slow path stores may be an assignment to a variable.
    pub(super) fn left_by_once(&self) -> Option<Vec<Slot>> {
        let target =
            |slots: &[Slot], value: Known| slots.iter().position(|slot| value == Known::Frame(slot.offset.into()));
        let mut slots = self.slots.clone();
        slots.sort_by_key(|slot| slot.offset);
        let mut head = *self.arguments.iter().find(|value| matches!(value, Known::Frame(_)))?;
        let mut expected = Vec::new();
        // The compiler may have passed the closure's address in place of the pointer's.
        let pointer = target(&slots, head)?;
        if target(&slots, slots[pointer].value).is_some() {
            head = slots[pointer].value;
            expected.push(slots.remove(pointer));
        }
        let is_field = |slot: &Slot| match slot.value {
            Known::Frame(_) => target(&self.captured, slot.value).is_some(),
            // Nothing would show that the callee has emptied a zero.
            Known::Constant(op) => !matches!(op, Op::Const(_, 0)),
        };
        let is_closure = target(&slots, head) == Some(0)
            && slots.array_windows().all(|[slot, next]| slot.extent().end == next.extent().start)
            && slots.iter().all(is_field);
        let emptied = |slot: &Slot| Slot { value: Known::Constant(Op::Const(slot.access.ty, 0)), ..*slot };
        expected.extend(slots.iter().map(emptied));
        is_closure.then_some(expected)
    }

    /// Moves the closure to the start of the frame.
    pub(super) fn at_start_of_frame(mut self) -> Option<Closure> {
        const ALIGNMENT: u32 = 8;
        let values = || self.captured.iter().chain(&self.slots).map(|slot| slot.value).chain(self.arguments.clone());
        let pointed_at = values().filter_map(|value| if let Known::Frame(at) = value { Some(at) } else { None });
        let stored = self.captured.iter().chain(&self.slots).map(|slot| slot.offset.into());
        let shift = u32::try_from(pointed_at.chain(stored).min().unwrap_or(0)).ok()? / ALIGNMENT * ALIGNMENT;
        let moved = |value: &mut Known| {
            if let Known::Frame(offset) = value {
                *offset -= i64::from(shift);
            }
        };
        self.arguments.iter_mut().for_each(moved);
        self.frame.size = self.frame.size.checked_sub(shift.into())?;
        for slot in self.captured.iter_mut().chain(&mut self.slots).chain(&mut self.expected) {
            moved(&mut slot.value);
            slot.offset -= shift;
            self.frame.variables.remove(slot.extent());
        }
        self.frame.captured = self.captured.iter().chain(&self.expected).map(Slot::extent).collect();
        Some(self)
    }
}

impl Slot {
    fn extent(&self) -> Range<u64> {
        u64::from(self.offset)..u64::from(self.offset) + u64::from(self.access.bytes)
    }
}
