//! Describes a site so that it can run without its function: what it takes from there, and what it leaves there.

use super::function::{Function, Known};
use super::mentions::Mentions;
use super::sites::{Site, Test, is_plain};
use crate::body::live_locals::{Landing, LiveLocals};
use crate::flow::Value;
use ir::link::{Link, Ranges};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::ops::Range;
use toolchains::lazy::{is_lazy_static, is_once_call, is_private_to_lazy_lock, is_rust};

/// A closure takes a few words.
const MAX_CLOSURE_OPS: usize = 96;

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

impl Force {
    /// There is none for a site that is too entangled with its function.
    pub fn of(mentions: &Mentions, site: &Site, guard: SymbolId) -> Option<Force> {
        let function = &*mentions.function(site.func);
        let Some(test) = &site.test else {
            let constant = |&value| if let Known::Constant(op) = function.known(value)? { Some(op) } else { None };
            let arguments = function.operands(site.span.start).iter().map(constant).collect::<Option<_>>()?;
            return Some(Force::Call(function.body.code[site.span.start].callee()?, arguments));
        };
        let (link, span) = (mentions.link, site.span.clone());
        let reader = Reader { link, function, span, test, guard, name: &link.symbols[guard].name };
        reader.closure().map(Force::Closure).or_else(|| reader.inline().map(Force::Inline))
    }
}

struct Reader<'a> {
    link: &'a Link,
    function: &'a Function<'a>,
    span: Range<usize>,
    test: &'a Test,
    guard: SymbolId,
    name: &'a str,
}

impl Reader<'_> {
    fn closure(&self) -> Option<Closure> {
        let (function, code, end) = (self.function, &self.function.body.code, self.span.end);
        let [.., Op::Call(callee), Op::End(label)] = code[self.span.clone()] else { return None };
        let (call, branch) = (end - 2, self.test.branch);
        let negation = match code[branch] {
            Op::BrIf(target) if target == label => None,
            Op::If(target) if target == label => Some(Op::Unary(Ty::I32, UnOp::Eqz)),
            _ => return None,
        };
        let is_simple = |op: &Op| match op {
            Op::LocalSet(_) | Op::LocalTee(_) => false,
            _ => is_plain(*op) || matches!(op, Op::Store(..)),
        };
        let is_operator = |op: &Op| matches!(op, Op::Const(..) | Op::Unary(..) | Op::Binary(..));
        if self.span.len() > MAX_CLOSURE_OPS
            || function.body.scopes[label].results > 0
            || function.shape.heights[branch] > 1
            || !code[self.span.start..self.test.load].iter().chain(&code[branch + 1..call]).all(is_simple)
            || !code[self.test.load + 1..branch].iter().all(is_operator)
        {
            return None;
        }
        let Known::Constant(base) = function.known(function.operands(self.test.load)[0])? else { return None };
        let test = [base].into_iter().chain(code[self.test.load..branch].iter().copied()).chain(negation).collect();
        let mut closure = Closure {
            captured: self.slots(self.span.start..self.test.load)?,
            slots: self.slots(branch..call)?,
            expected: Vec::new(),
            test,
            callee,
            arguments: function.operands(call).iter().map(|&value| function.known(value)).collect::<Option<_>>()?,
            frame: FrameUse { size: function.frame.map_or(0, |frame| frame.size), ..FrameUse::default() },
        };
        // Among variables, only the way in which Rust calls a `Once` is sure to be a closure.
        if !self.variables().is_empty() {
            closure.expected = closure.left_by_once().filter(|_| self.calls(call..call + 1, is_once_call))?;
            closure.frame.variables.insert(0..u64::MAX);
        }
        closure.at_start_of_frame()
    }

    fn calls(&self, ops: Range<usize>, is_wanted: fn(&str) -> bool) -> bool {
        let callees: FxHashSet<_> = self.function.body.code[ops].iter().filter_map(|op| op.callee()).collect();
        self.link.functions.iter().any(|(name, func)| callees.contains(func) && is_wanted(name))
    }

    /// Whether the guard is in a Rust static, and has a state between new and finished.
    fn is_once(&self) -> bool {
        let Some(&condition) = self.function.operands(self.test.branch).first() else { return false };
        let outcome = |state| self.function.evaluate(condition, self.test.load, state);
        let is_table = matches!(self.function.body.code[self.test.branch], Op::BrTable(_));
        is_rust(self.name) && (is_table || outcome(0) == outcome(1))
    }

    fn slots(&self, ops: Range<usize>) -> Option<Vec<Slot>> {
        let mut slots = Vec::new();
        for at in ops {
            let Op::Store(access, _) = self.function.body.code[at] else { continue };
            let offset = self.function.frame_access(at)?.start.try_into().ok()?;
            let value = self.function.known(self.function.operands(at)[1])?;
            slots.push(Slot { offset, access, value });
        }
        Some(slots)
    }

    fn inline(&self) -> Option<Inline> {
        let Function { body, shape, doomed, frame, .. } = self.function;
        let (start, end) = (self.span.start, self.span.end);
        let around = self.function.scopes_around(start);
        let outer: Vec<_> = around.iter().copied().filter(|&label| shape.spans[label].close < end).collect();
        let mut unclosed = self.function.scopes_around(end);
        unclosed.retain(|&label| shape.spans[label].open >= start);
        unclosed.reverse();
        let is_bare = |&label: &Label| {
            let open = shape.spans[label].open;
            let is_last_arm = shape.arms[shape.spans[label].last_arm].start <= start;
            let is_plain_scope = matches!(body.code[open], Op::Block(_)) || (is_last_arm && !catches(body.code[open]));
            is_plain_scope && body.scopes[label].results == 0 && shape.heights[open] <= pops(body.code[open])
        };
        let returns = end == body.code.len();
        if !outer.iter().chain(&unclosed).all(is_bare)
            || (!returns && shape.heights[end] > 0)
            || body.code[start..end].iter().any(|op| op.is_tail_call())
            || body.code[start..end].iter().any(|op| matches!(op, Op::Rethrow(label) if around.contains(label)))
        {
            return None;
        }

        let mut outputs = Vec::new();
        if !returns {
            let set = |at: usize| match body.code[at] {
                Op::LocalSet(local) | Op::LocalTee(local) if !doomed.op(at) => Some(local),
                _ => None,
            };
            let written: BTreeSet<_> = self.span.clone().filter_map(set).collect();
            if !written.is_empty() {
                let label = body.code[end - 1].closes().filter(|&label| !body.scopes[label].is_loop)?;
                outputs.extend(LiveLocals::of(body)?.at(Landing::of(label)).filter(|local| written.contains(local)));
            }
        }
        let stores = (start..self.test.load).filter(|&at| matches!(body.code[at], Op::Store(..)));
        let captured: Ranges = stores.filter_map(|at| self.function.frame_access(at)).collect();
        let mut variables = self.variables();
        captured.iter().filter(|_| self.is_once()).for_each(|bytes| variables.remove(bytes));
        let captures_nothing = is_lazy_static(self.name) || self.replaces_own_initializer();
        let frame = FrameUse { size: frame.map_or(0, |frame| frame.size), variables, captures_nothing, captured };
        Some(Inline { outer, unclosed, inputs: self.inputs(&around), outputs, frame })
    }

    /// Whether the site is that of a `LazyLock`: its one call is of a function that the static holds and that is given
    /// only room for its result, which then takes that pointer's place.
    fn replaces_own_initializer(&self) -> bool {
        let (function, code) = (self.function, &self.function.body.code);
        let ops = || self.span.clone().filter(|&at| !function.doomed.op(at));
        let calls: Vec<_> = ops().filter(|&at| code[at].is_call()).collect();
        let [call] = calls[..] else { return false };
        let (Op::CallIndirect(..), &[result, Value::Result(target)]) = (code[call], function.operands(call)) else {
            return false;
        };
        let Some((holder, pointer)) = function.fixed_access(target as usize) else { return false };
        let is_in_frame = |value| matches!(function.known(value), Some(Known::Frame(_)));
        let overwrites_pointer = |at: usize| match (code[at], function.operands(at)) {
            (Op::Store(..), &[_, Value::Result(load)]) => {
                function.frame_access(load as usize).is_some()
                    && function.fixed_access(at).is_some_and(|(_, bytes)| bytes.contains(&pointer.start))
            }
            (Op::MemoryCopy(..), &[to, from, _]) => {
                is_in_frame(from)
                    && matches!(function.known(to), Some(Known::Constant(Op::Address(.., symbol))) if symbol == holder)
            }
            _ => false,
        };
        self.is_once()
            && holder == self.guard
            && pointer.start != self.test.bytes.start
            && is_in_frame(result)
            && ops().filter(|&at| at > call).any(overwrites_pointer)
            && self.calls(0..code.len(), is_private_to_lazy_lock)
    }

    /// The code that may run both before and after the site: the outermost loop around it, or else none.
    fn repeated(&self, around: &[Label]) -> Range<usize> {
        let outermost = around.iter().find(|&&label| self.function.body.scopes[label].is_loop);
        let span = outermost.map(|&label| self.function.shape.spans[label]);
        span.map_or(self.span.start..self.span.start, |span| span.open..span.close)
    }

    /// A local is known if its last assignment is on every path to the site, and no loop brings another.
    fn inputs(&self, around: &[Label]) -> FxHashMap<Local, Known> {
        let (code, start) = (&self.function.body.code, self.span.start);
        let mut inputs = FxHashMap::default();
        let mut depth_aside = 0;
        for (at, &op) in code[..self.repeated(around).end].iter().enumerate() {
            match op {
                Op::LocalSet(local) | Op::LocalTee(local) => {
                    let is_on_every_path = at < start && depth_aside == 0;
                    match self.assigned_at(at).filter(|_| is_on_every_path) {
                        Some(known) => inputs.insert(local, known),
                        None => inputs.remove(&local),
                    };
                }
                _ if at >= start => {}
                // What an earlier arm of the scope did is not on the way here.
                _ if op.divides().is_some() && depth_aside == 0 => inputs.clear(),
                _ if op.opens().is_some_and(|label| !around.contains(&label)) => depth_aside += 1,
                _ if op.closes().is_some() => depth_aside -= 1,
                _ => {}
            }
        }
        inputs
    }

    fn assigned_at(&self, at: usize) -> Option<Known> {
        let source = self.function.body.code[..at].iter().rposition(|op| !matches!(op, Op::LocalTee(_)))?;
        self.function.known(Value::Result(source as u32))
    }

    /// The bytes of the frame that other code may write before the site, or read after it.
    fn variables(&self) -> Ranges {
        let (function, code) = (self.function, &self.function.body.code);
        let Some(stack_pointer) = function.stack_pointer() else { return Ranges::default() };
        let repeated = self.repeated(&function.scopes_around(self.span.start));
        let reads_of_pointer = (0..code.len()).filter(|&at| code[at] == Op::GlobalGet(stack_pointer));
        let mut variables = Ranges::default();
        for (at, position) in function.users(reads_of_pointer).operands {
            let (is_before, is_after) = (at < repeated.end && !function.doomed.op(at), at >= repeated.start);
            let matters = match code[at] {
                _ if self.span.contains(&at) => false,
                Op::GlobalSet(global) if global == stack_pointer => false,
                Op::Load(..) => is_after,
                Op::Store(..) if position == 0 => is_before,
                _ => is_before || is_after,
            };
            // An address that goes anywhere else may lead to all of the frame.
            let bytes = function.frame_access(at).filter(|_| position == 0);
            variables.extend(matters.then(|| bytes.unwrap_or(0..u64::MAX)));
        }
        variables
    }
}

fn catches(opener: Op) -> bool {
    matches!(opener, Op::Try(_) | Op::TryTable(..))
}

/// How many operands the op that opens a scope takes.
fn pops(opener: Op) -> u32 {
    matches!(opener, Op::If(_)).into()
}

impl Closure {
    /// What `Once::call` leaves in the slots, if they are all its temporaries: the closure, which it empties, and a
    /// pointer to that. Whatever else the slow path stores may be an assignment to a variable.
    fn left_by_once(&self) -> Option<Vec<Slot>> {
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
    fn at_start_of_frame(mut self) -> Option<Closure> {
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
