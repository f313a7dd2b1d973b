//! Loads and stores: what they leave in memory, and what they show of their addresses.

use super::walk::{Operand, Walk};
use analysis::body::paths::HEAP;
use analysis::body::values::{Number, UNKNOWN};
use analysis::cost;
use ir::{Access, BinOp, Effects, MemArg, Op, Ty};

impl Walk<'_> {
    pub(super) fn load(&mut self, at: usize, access: Access, place: MemArg) {
        let address = self.pop();
        if self.body.code.get(at + 1) == Some(&Op::Drop) && self.is_in_bounds(address.number, access, place) {
            self.rewrite(at, Op::Nop);
            return self.stack.push(address);
        }
        let (operands, place) = self.access(at, address, access, place);
        let load = Op::Load(access, place);
        let (number, size) = (self.values.of(load, operands), address.size + cost::op(self.module, self.body, load));
        self.push(Operand { number, last: at, size, ..address });
    }

    pub(super) fn store(&mut self, at: usize, access: Access, place: MemArg) {
        let (value, address) = (self.pop(), self.pop());
        *self.paths.held(HEAP) = UNKNOWN;
        let (operands, place) = self.access(at, address, access, place);
        if access == Access::whole(access.ty) {
            self.values.equate(Op::Load(access, place), operands, value.number);
        }
        self.idle_from = at + 1;
    }

    /// Notes that the access is in bounds, and returns what identifies its contents.
    fn access(&mut self, at: usize, address: Operand, access: Access, place: MemArg) -> ([Number; 2], MemArg) {
        let (base, place) = self.fold_offset(at, address, place).unwrap_or((address.number, place));
        let (region, reach) = (self.paths.region(), place.offset.saturating_add(u32::from(access.bytes) - 1));
        if self.reach(base).is_none_or(|known| known < reach) {
            self.values[base].reach = Some((reach, region));
        }
        ([base, self.heap()], MemArg::new(place.memory(), place.offset, 0))
    }

    /// Tests or casts a reference, or reads a field of it.
    pub(super) fn inspect(&mut self, at: usize, op: Op) {
        let object = self.pop();
        let state = if self.module.effects(op).contains(Effects::READS_HEAP) { self.heap() } else { UNKNOWN };
        let number = self.values.of(op, [object.number, state]);
        self.push(Operand { number, last: at, size: object.size + cost::op(self.module, self.body, op), ..object });
    }

    /// The number of the state that memories and objects are in.
    fn heap(&mut self) -> Number {
        if *self.paths.held(HEAP) == UNKNOWN {
            *self.paths.held(HEAP) = self.values.fresh();
        }
        *self.paths.held(HEAP)
    }

    fn is_in_bounds(&self, base: Number, access: Access, place: MemArg) -> bool {
        let last = u64::from(place.offset) + u64::from(access.bytes) - 1;
        let memory = &self.module.memories[place.memory()];
        match self.values.constant(base) {
            Some(base) => memory.index_ty().unsigned(base).saturating_add(last) < memory.minimum_size(),
            None => self.has_one_memory() && self.reach(base).is_some_and(|reach| last <= reach.into()),
        }
    }

    /// A reach does not say of which memory it is.
    fn has_one_memory(&self) -> bool {
        self.module.memories.ids().len() == 1
    }

    fn reach(&self, base: Number) -> Option<u32> {
        self.values[base].reach.filter(|&(_, region)| self.paths.has_passed(region)).map(|(reach, _)| reach)
    }

    /// An addition wraps and an offset does not, so one becomes the other only if the sum is known to fit.
    fn fold_offset(&mut self, at: usize, address: Operand, place: MemArg) -> Option<(Number, MemArg)> {
        let [.., Op::Const(Ty::I32, step @ 0..), Op::Binary(_, BinOp::Add)] = self.body.code[..=address.last] else {
            return None;
        };
        let sum = self.values[address.number];
        let base = Some(sum.operands[0]).filter(|_| sum.op == Op::Binary(Ty::I32, BinOp::Add))?;
        let memory = &self.module.memories[place.memory()];
        let is_small =
            self.has_one_memory() && memory.ty.maximum.is_some_and(|pages| pages <= (1 << 31) / memory.page_size());
        let fits =
            self.values[base].width < 32 || self.reach(base).is_some_and(|reach| is_small || i64::from(reach) >= step);
        let place = place.with_offset(place.offset.checked_add(step as u32).filter(|_| fits)?);
        self.rewrite(address.last - 1, Op::Nop);
        self.rewrite(address.last, Op::Nop);
        if let Op::Load(_, old) | Op::Store(_, old) = &mut self.body.code[at] {
            *old = place;
        }
        Some((base, place))
    }
}
