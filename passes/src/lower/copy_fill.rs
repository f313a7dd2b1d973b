//! Copies and fills memory with loops. Like the instructions, they trap before they write anything.

use super::helpers::{Helper, call_helpers, give_up};
use crate::settings::Settings;
use ir::Op::{Binary, Const, LocalGet, LocalSet, LocalTee};
use ir::{Access, BinOp, Body, Features, FuncType, Local, MemArg, MemoryId, Module, Op, Scope, Ty, UnOp};

const DESTINATION: Local = Local(0);
/// An address for a copy, and a byte for a fill.
const SOURCE: Local = Local(1);
const LENGTH: Local = Local(2);

const BYTE: Access = Access { ty: Ty::I32, bytes: 1, signed: false };

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    // The rest of the bulk memory proposal has the wider name too.
    let uses_the_rest = module.features.0.intersects(Features::BULK_MEMORY - Features::BULK_MEMORY_OPT);
    let names: &[&str] = if uses_the_rest { &["bulk-memory-opt"] } else { &["bulk-memory-opt", "bulk-memory"] };
    give_up(module, Features::BULK_MEMORY_OPT, names);
    call_helpers(module, |module, op| match op {
        Op::MemoryCopy(to, from) => Some(copy(module, to, from)),
        Op::MemoryFill(to) => Some(fill(module, to)),
        _ => None,
    })
}

fn fill(module: &Module, to: MemoryId) -> Helper {
    let ty = module.memories[to].index_ty();
    let signature = FuncType::new([ty, Ty::I32, ty].map(Into::into), []);
    let mut writer = Writer { module, body: Body::new(&signature), length_ty: ty };
    writer.check_bounds(DESTINATION, to);
    writer.for_each_byte(|writer| {
        writer.advance(DESTINATION, to);
        writer.body.code.extend([LocalGet(SOURCE), Op::Store(BYTE, MemArg::new(to, 0, 0))]);
    });
    Helper { name: "memory.fill", signature, body: writer.body }
}

fn copy(module: &Module, to: MemoryId, from: MemoryId) -> Helper {
    let [to_ty, from_ty] = [to, from].map(|memory| module.memories[memory].index_ty());
    let length_ty = to_ty.min(from_ty);
    let signature = FuncType::new([to_ty, from_ty, length_ty].map(Into::into), []);
    let mut writer = Writer { module, body: Body::new(&signature), length_ty };
    let transfer = [Op::Load(BYTE, MemArg::new(from, 0, 0)), Op::Store(BYTE, MemArg::new(to, 0, 0))];
    writer.check_bounds(DESTINATION, to);
    writer.check_bounds(SOURCE, from);
    // Two imports may be one memory. A copy to a higher address goes backwards, and leaves a length of zero.
    if to_ty == from_ty {
        let label = writer.body.add_scope(Scope::VOID);
        writer.body.code.extend([LocalGet(DESTINATION), LocalGet(SOURCE), Binary(to_ty, BinOp::GtU), Op::If(label)]);
        writer.for_each_byte(|writer| {
            for start in [DESTINATION, SOURCE] {
                writer.body.code.extend([LocalGet(start), LocalGet(LENGTH), Binary(to_ty, BinOp::Add)]);
            }
            writer.body.code.extend(transfer);
        });
        writer.body.code.push(Op::End(label));
    }
    writer.for_each_byte(|writer| {
        writer.advance(DESTINATION, to);
        writer.advance(SOURCE, from);
        writer.body.code.extend(transfer);
    });
    Helper { name: "memory.copy", signature, body: writer.body }
}

struct Writer<'a> {
    module: &'a Module,
    body: Body,
    length_ty: Ty,
}

impl Writer<'_> {
    /// Counts in 64 bits, and in a way that cannot wrap.
    fn check_bounds(&mut self, start: Local, memory: MemoryId) {
        let wide = |op: Op, ty: Ty| [op].into_iter().chain((ty == Ty::I32).then_some(Op::Unary(ty, UnOp::ExtendU)));
        let (ty, page_size) = (self.module.memories[memory].index_ty(), self.module.memories[memory].page_size());
        let (size, label) = (self.body.add_local(Ty::I64.into()), self.body.add_scope(Scope::VOID));
        let code = &mut self.body.code;
        // size < length || size - length < start
        code.extend(wide(Op::MemorySize(memory), ty));
        code.extend([Const(Ty::I64, page_size as i64), Binary(Ty::I64, BinOp::Mul), LocalTee(size)]);
        code.extend(wide(LocalGet(LENGTH), self.length_ty));
        code.extend([Binary(Ty::I64, BinOp::LtU), LocalGet(size)]);
        code.extend(wide(LocalGet(LENGTH), self.length_ty));
        code.push(Binary(Ty::I64, BinOp::Sub));
        code.extend(wide(LocalGet(start), ty));
        code.extend([Binary(Ty::I64, BinOp::LtU), Binary(Ty::I32, BinOp::Or)]);
        code.extend([Op::If(label), Op::Unreachable, Op::End(label)]);
    }

    /// Counts the length down to zero, and runs the code of `step` after each decrement.
    fn for_each_byte(&mut self, step: impl FnOnce(&mut Self)) {
        let ty = self.length_ty;
        let (done, again) =
            (self.body.add_scope(Scope::VOID), self.body.add_scope(Scope { is_loop: true, ..Scope::VOID }));
        let code = &mut self.body.code;
        code.extend([Op::Block(done), Op::Loop(again), LocalGet(LENGTH), Op::Unary(ty, UnOp::Eqz), Op::BrIf(done)]);
        code.extend([LocalGet(LENGTH), Const(ty, 1), Binary(ty, BinOp::Sub), LocalSet(LENGTH)]);
        step(self);
        self.body.code.extend([Op::Br(again), Op::End(again), Op::End(done)]);
    }

    /// Leaves the address, and moves the local on to the next.
    fn advance(&mut self, address: Local, memory: MemoryId) {
        let ty = self.module.memories[memory].index_ty();
        self.body.code.extend([
            LocalGet(address),
            LocalGet(address),
            Const(ty, 1),
            Binary(ty, BinOp::Add),
            LocalSet(address),
        ]);
    }
}
