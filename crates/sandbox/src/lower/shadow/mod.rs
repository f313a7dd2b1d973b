//! Adds the code that carries a [tag](crate::state::tags) beside each value: in a second memory, and in extra locals and
//! globals.
//!
//! Tags follow copies, additions, masks and shifts by whole bytes. Any other computation on a tagged value, or its use
//! as an index, *pins* its symbol, which then stays whatever becomes of the result.
//!
//! Three results have no tag and pin nothing: a comparison, the distance between two addresses in one object, and the
//! alignment of an address. It is assumed that no program rebuilds an address from those alone.

mod accesses;
mod arithmetic;
mod blocks;
mod compared;

pub(super) use blocks::widen;

use super::extras::{Extras, REGISTERS};
use super::sites::Site;
use crate::state::tags::tag_of;
use ir::*;

/// What is known of one operand while the code is rewritten.
#[derive(Clone, Copy, Default)]
struct Operand {
    /// The op that pushes its tag, as an `i64`, unless it never has one.
    tag: Option<Op>,
    constant: Option<i64>,
    /// It was just complemented, so adding it subtracts.
    is_negated: bool,
}

impl Operand {
    fn tagged(tag: Option<Op>) -> Operand {
        Operand { tag, ..Operand::default() }
    }
}

pub(crate) struct Shadow<'a> {
    module: &'a Module,
    source: &'a Body,
    extras: Extras,
    /// The local that holds the tag of the first of the source's.
    first_local: u32,
    /// Marks the positions of the ops whose results need no tag.
    is_only_compared: Vec<bool>,
    stack: Vec<Operand>,
    /// The local that holds a computed tag at each height of the stack.
    slots: Vec<Local>,
    /// The height of the stack outside each open scope.
    heights: Vec<usize>,
    /// Locals that hold operands while their tags are moved.
    scratch: Vec<(usize, ValType, Local)>,
    /// During a call of `malloc`, the local that holds its argument.
    asked_size: Option<Local>,
}

impl<'a> Shadow<'a> {
    pub fn enter(module: &'a Module, func: FuncId, extras: Extras, out: &mut Body) -> Shadow<'a> {
        let (source, first_local) = (&module.bodies[func], out.locals.len() as u32);
        let params = module.signature_of(func).params().len();
        out.locals.extend(std::iter::repeat_n(ValType::I64, source.locals.len().max(params)));
        for param in 0..params.min(REGISTERS) {
            out.code.extend([Op::GlobalGet(extras.register(param)), Op::LocalSet(Local(first_local + param as u32))]);
        }
        let (stack, slots, heights, scratch, asked_size) = Default::default();
        let is_only_compared = compared::only_compared(module, source);
        let mut shadow = Shadow {
            module,
            source,
            extras,
            first_local,
            is_only_compared,
            stack,
            slots,
            heights,
            scratch,
            asked_size,
        };
        if !module.is_defined(func) {
            // The host may keep what it is given, and gives back no tags.
            (0..params as u32).for_each(|param| shadow.pin(out, Some(Op::LocalGet(shadow.local(Local(param))))));
            shadow.stack.resize(module.signature_of(func).results().len(), Operand::default());
            shadow.publish(out, shadow.stack.len());
        }
        shadow
    }

    fn constant_tag(&self, symbol: SymbolId) -> Option<Op> {
        let tag = tag_of(self.module.link.as_ref()?, symbol);
        (tag != 0).then_some(Op::Const(Ty::I64, tag.into()))
    }

    fn local(&self, local: Local) -> Local {
        Local(self.first_local + local.0)
    }

    /// The ops that push the tags of the site's locals and operands.
    pub fn tags_of(&self, site: &Site) -> Vec<Op> {
        let locals = site.locals.iter().map(|&local| Op::LocalGet(self.local(local)));
        // A constant keeps its symbol in the residual. What was computed from one does not.
        let computed = self.stack.iter().zip(&site.stack).filter(|(_, at_site)| at_site.constant.is_none());
        locals.chain(computed.filter_map(|(operand, _)| operand.tag)).collect()
    }

    /// Emits what has to come before `op`.
    pub fn before(&mut self, out: &mut Body, at: usize, op: Op) {
        let (pops, pushes) = self.module.arity(self.source, op);
        match op {
            Op::Const(_, bits) => self.stack.push(Operand { constant: Some(bits), ..Operand::default() }),
            Op::Address(.., symbol) => self.stack.push(Operand::tagged(self.constant_tag(symbol))),
            Op::LocalGet(local) => self.stack.push(Operand::tagged(Some(Op::LocalGet(self.local(local))))),
            Op::LocalSet(local) | Op::LocalTee(local) => {
                let (operand, tag) = (self.pop(), Op::LocalGet(self.local(local)));
                self.settle(out, |other| other == tag);
                out.code.extend([operand.tag.unwrap_or(UNTAGGED), Op::LocalSet(self.local(local))]);
                self.stack.extend((pushes == 1).then_some(Operand { tag: operand.tag.and(Some(tag)), ..operand }));
            }
            // Addresses in the stack have no tags, even if the stack is an object.
            Op::GlobalSet(global) if self.extras.stack_pointer == Some(global) => {
                let operand = self.pop();
                self.pin(out, operand.tag);
            }
            Op::GlobalSet(global) => {
                out.code.extend([self.pop().tag.unwrap_or(UNTAGGED), Op::GlobalSet(self.extras.global(global))])
            }
            Op::GlobalGet(global) if self.extras.stack_pointer == Some(global) => self.stack.push(Operand::default()),
            Op::GlobalGet(global) => self.compute(out, &[Op::GlobalGet(self.extras.global(global))]),
            Op::Drop => _ = self.pop(),
            Op::Select(_) => self.select(out),
            Op::Unary(_, operator) => self.unary(out, operator),
            Op::Binary(..) if self.is_only_compared[at] => {
                self.stack.truncate(self.stack.len() - pops);
                self.stack.push(Operand::default());
            }
            Op::Binary(ty, operator) => self.binary(out, ty, operator),
            Op::Load(..) | Op::Store(..) | Op::MemoryFill(_) | Op::MemoryCopy(..) => self.access(out, op),
            Op::Call(_) | Op::ReturnCall(_) => self.publish_and_pop(out, pops),
            Op::CallIndirect(..) | Op::ReturnCallIndirect(..) | Op::CallRef(_) | Op::ReturnCallRef(_) => {
                self.pop();
                self.publish_and_pop(out, pops - 1);
            }
            Op::Br(_) | Op::Return | Op::BrIf(_) | Op::BrTable(_) => self.branch(out, op, pops),
            _ if op.ends_arm() => self.end_arm(out, pops),
            _ => {
                let has_no_address_in_result = matches!(op, Op::If(_) | Op::MemoryInit(..) | Op::MemoryGrow(_));
                for index in 0..pops {
                    let operand = self.pop();
                    self.pin(out, operand.tag.filter(|_| !(has_no_address_in_result && index == 0)));
                }
                if op.opens().is_some() {
                    self.settle(out, |_| true);
                    self.heights.push(self.stack.len());
                }
                self.stack.resize(self.stack.len() + pushes, Operand::default());
            }
        }
    }

    /// Emits what has to come after `op`.
    pub fn after(&mut self, out: &mut Body, op: Op) {
        let is_call = matches!(op, Op::Call(_) | Op::CallIndirect(..) | Op::CallRef(_));
        if is_call || op.ends_arm() {
            for index in 0..self.module.arity(self.source, op).1 {
                match index < REGISTERS && op.divides().is_none() {
                    true => self.compute(out, &[Op::GlobalGet(self.extras.register(index))]),
                    false => self.stack.push(Operand::default()),
                }
            }
        }
        if op.closes().is_some() {
            self.heights.pop();
        }
        if op.is_terminator() {
            // An arm that ends here passes no values on.
            self.stack.truncate(self.heights.last().copied().unwrap_or(0));
        }
    }

    /// Emits what has to come after the last op.
    pub fn leave(&mut self, out: &mut Body) {
        self.publish(out, self.stack.len());
    }

    fn pop(&mut self) -> Operand {
        self.stack.pop().expect("the code is valid")
    }

    fn slot(&mut self, out: &mut Body, height: usize) -> Local {
        self.slots.resize_with(self.slots.len().max(height + 1), || out.add_local(ValType::I64));
        self.slots[height]
    }

    /// Pushes an operand whose tag is the result of `ops`.
    fn compute(&mut self, out: &mut Body, ops: &[Op]) {
        let slot = self.slot(out, self.stack.len());
        out.code.extend(ops.iter().copied().chain([Op::LocalSet(slot)]));
        self.stack.push(Operand::tagged(Some(Op::LocalGet(slot))));
    }

    /// Pushes an operand with this tag, which may be in the slot above.
    fn keep(&mut self, out: &mut Body, tag: Option<Op>) {
        match tag {
            Some(Op::LocalGet(local)) if self.slots.get(self.stack.len() + 1) == Some(&local) => {
                self.compute(out, tag.as_slice())
            }
            _ => self.stack.push(Operand::tagged(tag)),
        }
    }

    /// Copies the tags that are about to change into their slots.
    fn settle(&mut self, out: &mut Body, is_changing: impl Fn(Op) -> bool) {
        for height in self.heights.last().copied().unwrap_or(0)..self.stack.len() {
            if let Some(tag @ Op::LocalGet(_)) = self.stack[height].tag.filter(|&tag| is_changing(tag)) {
                let slot = self.slot(out, height);
                out.code.extend([tag, Op::LocalSet(slot)]);
                self.stack[height].tag = Some(Op::LocalGet(slot));
            }
        }
    }

    fn pin(&self, out: &mut Body, tag: Option<Op>) {
        tag.into_iter().for_each(|tag| self.pin_unless(out, tag, &[]));
    }

    /// Each of `excuses` is the ops that push a condition.
    fn pin_unless(&self, out: &mut Body, tag: Op, excuses: &[&[Op]]) {
        let skip = out.add_scope(Scope::VOID);
        out.code.extend([Op::Block(skip), tag, IS_UNTAGGED, Op::BrIf(skip)]);
        for excuse in excuses {
            out.code.extend(excuse.iter().copied().chain([Op::BrIf(skip)]));
        }
        out.code.extend([tag, Op::Call(self.extras.pin), Op::End(skip)]);
    }

    /// Puts the tags of the top operands in the registers, where a callee, a caller or a label picks them up.
    fn publish(&self, out: &mut Body, count: usize) {
        for (index, operand) in self.stack[self.stack.len() - count..].iter().enumerate() {
            match index < REGISTERS {
                true => out.code.extend([operand.tag.unwrap_or(UNTAGGED), Op::GlobalSet(self.extras.register(index))]),
                false => self.pin(out, operand.tag),
            }
        }
    }

    fn publish_and_pop(&mut self, out: &mut Body, count: usize) {
        self.publish(out, count);
        self.stack.truncate(self.stack.len() - count);
    }

    fn branch(&mut self, out: &mut Body, op: Op, pops: usize) {
        let condition = matches!(op, Op::BrIf(_) | Op::BrTable(_)).then(|| self.pop());
        // A jump table translates its index, as a table in memory does.
        self.pin(out, condition.and_then(|index| index.tag).filter(|_| matches!(op, Op::BrTable(_))));
        let carried = pops - usize::from(condition.is_some());
        let mut may_loop = false;
        self.source.for_each_target(op, |label| may_loop |= self.source.scopes[label].is_loop);
        // The parameters of a scope have no tags.
        for operand in &self.stack[self.stack.len() - carried..] {
            self.pin(out, operand.tag.filter(|_| may_loop));
        }
        self.publish(out, carried);
    }

    fn end_arm(&mut self, out: &mut Body, results: usize) {
        let height = self.heights.last().copied().unwrap_or(0);
        self.publish(out, results.min(self.stack.len() - height));
        self.stack.truncate(height);
    }

    fn select(&mut self, out: &mut Body) {
        let (_, second, first) = (self.pop(), self.pop(), self.pop());
        if first.tag.or(second.tag).is_none() {
            return self.stack.push(Operand::default());
        }
        let [condition] = self.peek(out, [ValType::I32]);
        self.compute(
            out,
            &[first.tag.unwrap_or(UNTAGGED), second.tag.unwrap_or(UNTAGGED), condition, Op::Select(None)],
        );
    }
}

const UNTAGGED: Op = Op::Const(Ty::I64, 0);
const IS_UNTAGGED: Op = Op::Unary(Ty::I64, UnOp::Eqz);
