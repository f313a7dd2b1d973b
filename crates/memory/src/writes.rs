//! Follows an object's address through locals and direct calls, to the bytes that may be written through it.
//!
//! The address escapes when it is stored, put in a global, thrown, returned to the host, or passed to an import or an
//! indirect call. Then the whole object may change.

use crate::uses::{Use, Uses};
use ir::flow::Value;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::rc::Rc;

/// After this many steps for one object, its address is taken to escape.
const MAX_STEPS: usize = 20_000;
/// A value that holds more addresses than this in one object may hold any.
const MAX_ADDRESSES: usize = 8;

/// An address within the object, if it is known.
type Address = Option<i64>;

/// A run of a function, which has the address from one of its parameters or else of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    func: FuncId,
    argument: Option<(u32, Address)>,
}

pub(crate) trait Program {
    fn uses(&mut self, func: FuncId) -> Rc<Uses>;
    /// The position of each live call of `func`, unless there are callers that cannot be listed.
    fn callers(&self, func: FuncId) -> Option<Vec<(FuncId, usize)>>;
}

struct Trace<'a, P> {
    module: &'a Module,
    program: &'a mut P,
    written: Vec<Range<u64>>,
    pending: Vec<(Frame, Value, Address)>,
    seen: FxHashSet<(Frame, Value, Address)>,
    address_counts: FxHashMap<(FuncId, Value), usize>,
    /// For each frame with an argument, the calls that enter it and the addresses that it returns.
    summaries: FxHashMap<Frame, (Vec<(Frame, usize)>, Vec<Address>)>,
}

/// The bytes written through the symbol of these ops, or nothing if they may be anywhere in its object.
pub(crate) fn through(module: &Module, program: &mut impl Program, ops: &[(FuncId, usize)]) -> Option<Vec<Range<u64>>> {
    let (written, pending, seen, address_counts, summaries) = Default::default();
    let mut trace = Trace { module, program, written, pending, seen, address_counts, summaries };
    for &(func, at) in ops {
        trace.begin(func, at)?;
    }
    while let Some((frame, value, address)) = trace.pending.pop() {
        let uses = trace.program.uses(frame.func);
        uses.of(value).try_for_each(|user| trace.follow(&uses, frame, user, address))?;
        if trace.seen.len() > MAX_STEPS + ops.len() {
            return None;
        }
    }
    Some(trace.written)
}

impl<P: Program> Trace<'_, P> {
    fn begin(&mut self, func: FuncId, at: usize) -> Option<()> {
        match self.module.bodies[func].code[at] {
            Op::Address(_, bits, _) => {
                self.flow_to(Frame { func, argument: None }, Value::Result(at as u32), Some(bits))
            }
            op @ Op::Store(..) => {
                let uses = self.program.uses(func);
                if let Some(&base) = uses.flow.operands(at).first() {
                    self.write(&uses, op, at, uses.flow.constant(base))?;
                }
            }
            op if self.module.effects(op).contains(Effects::WRITES_HEAP) => return None,
            _ => {}
        }
        Some(())
    }

    fn flow_to(&mut self, frame: Frame, value: Value, address: Address) {
        let count = self.address_counts.entry((frame.func, value)).or_default();
        let address = address.filter(|_| *count < MAX_ADDRESSES || self.seen.contains(&(frame, value, address)));
        if self.seen.insert((frame, value, address)) {
            *count += 1;
            self.pending.push((frame, value, address));
        }
    }

    fn follow(&mut self, uses: &Uses, frame: Frame, user: Use, address: Address) -> Option<()> {
        let (at, position) = match user {
            Use::Operand(at, position) => (at as usize, position),
            Use::Merge(merge) => return Some(self.flow_to(frame, Value::Merge(merge), address)),
            Use::Return => return self.leave(frame, address),
        };
        let (op, result) = (self.module.bodies[frame.func].code[at], Value::Result(at as u32));
        match (op, position) {
            (Op::Load(..) | Op::Drop | Op::If(_) | Op::BrIf(_) | Op::BrTable(_) | Op::Unary(_, UnOp::Eqz), _) => {}
            (Op::Select(_), 2) | (Op::MemoryCopy(..), 1) => {}
            (Op::Binary(_, operator), _) if operator.is_comparison() => {}
            (Op::Select(_), _) => self.flow_to(frame, result, address),
            (Op::Binary(ty, operator), _) => {
                let other = uses.flow.constant(uses.flow.operands(at)[1 - position as usize]);
                let (left, right) = if position == 0 { (address, other) } else { (other, address) };
                self.flow_to(frame, result, left.zip(right).and_then(|(a, b)| operator.apply(ty, a, b)));
            }
            (Op::Unary(..), _) => self.flow_to(frame, result, None),
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..), 0) => self.write(uses, op, at, address)?,
            (Op::Call(callee) | Op::ReturnCall(callee), _) if self.module.is_defined(callee) => {
                self.enter(Frame { func: callee, argument: Some((position, address)) }, frame, at)
            }
            (Op::Opaque(_), 0) if self.module.effects(op) == Effects::READS_HEAP | Effects::TRAPS => {}
            _ => return None,
        }
        Some(())
    }

    fn write(&mut self, uses: &Uses, op: Op, at: usize, address: Address) -> Option<()> {
        let (offset, len) = match op {
            Op::Store(access, at) => (at.offset.into(), access.bytes.into()),
            _ => (0, uses.flow.constant(uses.flow.operands(at)[2])?),
        };
        let start = u64::try_from(address?).ok()?.checked_add(offset)?;
        self.written.push(start..start.checked_add(len.try_into().ok()?)?);
        Some(())
    }

    fn enter(&mut self, callee: Frame, caller: Frame, at: usize) {
        let (calls, returned) = self.summaries.entry(callee).or_default();
        calls.push((caller, at));
        for address in returned.clone() {
            self.flow_to(caller, Value::Result(at as u32), address);
        }
        if let Some((param, address)) = callee.argument {
            self.flow_to(callee, Value::Param(param), address);
        }
    }

    fn leave(&mut self, frame: Frame, address: Address) -> Option<()> {
        let calls = match self.summaries.get_mut(&frame) {
            Some((calls, returned)) => {
                returned.push(address);
                calls.clone()
            }
            None => {
                let callers = self.program.callers(frame.func)?.into_iter();
                callers.map(|(func, at)| (Frame { func, argument: None }, at)).collect()
            }
        };
        calls.into_iter().for_each(|(caller, at)| self.flow_to(caller, Value::Result(at as u32), address));
        Some(())
    }
}
