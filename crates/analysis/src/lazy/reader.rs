//! Reads the code of a site, and of its function, to describe it as a [`Force`].

use super::force::{Closure, Force, FrameUse, Inline, Slot};
use super::function::{Function, Known};
use super::mentions::Mentions;
use super::sites::{Site, Test, is_plain};
use crate::body::live_locals::{Landing, LiveLocals};
use crate::flow::Value;
use ir::link::Ranges;
use ir::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use toolchains::lazy::{is_guard_of_local_static, is_lazy_static, is_once_call, is_private_to_lazy_lock, is_rust};

/// A closure takes a few words.
const MAX_CLOSURE_OPS: usize = 96;

impl Force {
    /// There is none for a site that is too entangled with its function.
    pub fn of(mentions: &Mentions, site: &Site, guard: SymbolId) -> Option<Force> {
        let function = &*mentions.function(site.func);
        let Some(test) = &site.test else {
            let constant = |&value| if let Known::Constant(op) = function.known(value)? { Some(op) } else { None };
            let arguments = function.operands(site.span.start).iter().map(constant).collect::<Option<_>>()?;
            return Some(Force::Call(function.body.code[site.span.start].callee()?, arguments));
        };
        let (names, span) = (&mentions.names, site.span.clone());
        let reader = Reader { names, function, span, test, guard, name: &mentions.link.symbols[guard].name };
        reader.closure().map(Force::Closure).or_else(|| reader.inline().map(Force::Inline))
    }
}

struct Reader<'a> {
    names: &'a FxHashMap<FuncId, &'a str>,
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
        self.function.body.code[ops].iter().filter_map(|op| self.names.get(&op.callee()?)).any(|name| is_wanted(name))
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
            && ops().filter(|&at| at > self.test.load).all(|at| self.only_moves_result(at, result))
    }

    /// Whether the op keeps away from the frame, or moves the initializer's `result` into the static. The compiler may
    /// have merged the caller's own code into the slow path, as with `LazyLock::get`.
    fn only_moves_result(&self, at: usize, result: Value) -> bool {
        let (function, code) = (self.function, &self.function.body.code);
        let is_static = |value| matches!(function.known(value), Some(Known::Constant(Op::Address(..))));
        let fills_static = |&(user, position): &(usize, u32)| {
            position == 1 && function.fixed_access(user).is_some_and(|(symbol, _)| symbol == self.guard)
        };
        match (code[at], function.operands(at)) {
            (Op::Load(..) | Op::Store(..), _) if function.fixed_access(at).is_some() => true,
            (Op::Load(..), _) => function.users([at]).operands.iter().any(fills_static),
            (Op::MemoryCopy(..), &[to, from, _]) => is_static(to) && function.known(from) == function.known(result),
            (Op::Store(..) | Op::MemoryFill(_) | Op::MemoryInit(..) | Op::Opaque(_), _) => false,
            _ => true,
        }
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
        // After a reset, the slow path would find what it left in an earlier turn.
        let may_run_again = !repeated.is_empty() && !is_guard_of_local_static(self.name);
        let mut variables = Ranges::default();
        for (at, position) in function.users(reads_of_pointer).operands {
            let (is_before, is_after) = (at < repeated.end && !function.doomed.op(at), at >= repeated.start);
            let matters = match code[at] {
                _ if self.span.contains(&at) && !may_run_again => false,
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
