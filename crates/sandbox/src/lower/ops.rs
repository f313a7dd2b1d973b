//! Rewrites each op so that wasmi can run it, or so that it stops at what the build cannot know.

use super::decode::{Atomic, Decoded, TableOp};
use super::layout::{Request, WRITTEN};
use super::rewriter::{I32, Rewriter};
use crate::state::value::Value;
use ir::*;

impl Rewriter<'_> {
    #[inline]
    pub(super) fn op(&mut self, at: u32, op: Op) {
        use Op::*;
        let module = self.shared.module;
        let index_ty = |memory: MemoryId| ValType::from(module.memories[memory].index_ty());
        match op {
            LocalGet(_) | LocalSet(_) | LocalTee(_) | Const(..) | Address(..) | Unary(..) | Binary(..) => {
                self.out.code.push(op)
            }
            _ if self.shared.obstacle(op).is_some() => self.stop(at),
            Load(_, to) if self.shared.is_marked(to.memory()) => self.marked_access(at, op, None, false),
            Store(access, to) if self.shared.is_marked(to.memory()) => {
                self.marked_access(at, op, Some(access.ty.into()), true)
            }
            GlobalGet(global) | GlobalSet(global) => self.global(at, op, global),
            MemorySize(memory) => self.ask(Request::Op(at), &[], &[index_ty(memory)]),
            MemoryGrow(memory) => self.ask(Request::Op(at), &[index_ty(memory)], &[index_ty(memory)]),
            MemoryFill(memory) if self.shared.is_marked(memory) => {
                self.checked(at, op, &[index_ty(memory), I32, index_ty(memory)])
            }
            MemoryCopy(to, from) if self.shared.is_marked(to) || self.shared.is_marked(from) => {
                self.checked(at, op, &[index_ty(to), index_ty(from), narrower(index_ty(to), index_ty(from))])
            }
            MemoryInit(_, memory) => self.ask(Request::Op(at), &[index_ty(memory), I32, I32], &[]),
            DataDrop(_) => self.ask(Request::Op(at), &[], &[]),
            RefNull(_) => self.emit([Op::i32(0)]),
            RefFunc(func) => self.emit([Op::i32(Value::of_func(func).0 as i32)]),
            Select(_) => self.emit([Select(None)]),
            BrOnNull(label) => {
                let reference = self.spill(&[I32])[0];
                self.emit([LocalGet(reference), Unary(Ty::I32, UnOp::Eqz), BrIf(label), LocalGet(reference)]);
            }
            BrOnNonNull(label) => {
                let reference = self.spill(&[I32])[0];
                self.emit([LocalGet(reference), LocalGet(reference), BrIf(label), Drop]);
            }
            Opaque(id) => self.opaque(at, id),
            _ if op.is_call() => self.call(at, op),
            _ => self.control(at, op),
        }
    }

    /// Shows the machine the operands, and then runs `op`.
    fn checked(&mut self, at: u32, op: Op, operands: &[ValType]) {
        let operands = self.spill(operands);
        self.show(Request::Op(at), &operands);
        self.reload(&operands);
        self.emit([op]);
    }

    fn global(&mut self, at: u32, op: Op, global: GlobalId) {
        if let Ok(position) = self.shared.knowledge.host_settable.binary_search(&global) {
            let is_written = self.shared.layout.is_written(position);
            if let Op::GlobalSet(_) = op {
                self.emit([Op::i32(WRITTEN), Op::GlobalSet(is_written)]);
            } else {
                self.emit([Op::GlobalGet(is_written), Op::Unary(Ty::I32, UnOp::Eqz)]);
                self.when(|this| this.stop(at));
            }
        }
        self.emit([op]);
    }

    fn call(&mut self, at: u32, op: Op) {
        let layout = self.shared.layout;
        if let Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) = op
            && self.shared.is_ambiguous[ty]
        {
            self.checked(at, Op::Nop, &[self.table_index_ty(table)]);
        }
        if op.is_tail_call() {
            self.emit([Op::LocalGet(self.chain_top), Op::i32(-4), Op::Binary(Ty::I32, BinOp::Add)]);
            self.emit([Op::GlobalSet(layout.chain_top)]);
        }
        self.emit([match op {
            Op::CallRef(ty) => Op::CallIndirect(ty, layout.all_funcs),
            Op::ReturnCallRef(ty) => Op::ReturnCallIndirect(ty, layout.all_funcs),
            _ => op,
        }]);
        if !op.is_tail_call() {
            self.emit([Op::LocalGet(self.chain_top), Op::GlobalSet(layout.chain_top)]);
            self.pass_on_exception();
        }
    }

    /// A store sets the marks of its bytes. A load asks the machine if one of its bytes is not the module's own.
    fn marked_access(&mut self, at: u32, op: Op, value: Option<ValType>, is_store: bool) {
        const SET: i64 = -1;
        let span = self.shared.span(op).expect("the op is a load or a store");
        let marks = self.shared.marks(span.memory);
        let address_ty = self.shared.module.memories[span.memory].index_ty().into();
        let operands = self.spill(&[address_ty].into_iter().chain(value).collect::<Vec<_>>());
        let (address, bytes) = (Op::LocalGet(operands[0]), span.bytes.min(8));
        let (to_write, to_expect) = match is_store {
            true => ([(marks.known, SET), (marks.hosts, 0), (marks.writes, SET)], [(None, 0); 2]),
            false => ([(marks.reads, SET), (None, 0), (None, 0)], [(marks.known, SET), (marks.hosts, 0)]),
        };
        for part in (0..u64::from(span.bytes)).step_by(8) {
            let Ok(offset) = u32::try_from(span.offset.saturating_add(part)) else { return self.stop(at) };
            for (memory, mark) in to_write {
                let Some(memory) = memory else { continue };
                let store = Op::Store(Access { ty: Ty::I64, bytes, signed: false }, MemArg::new(memory, offset, 0));
                self.emit([address, Op::Const(Ty::I64, mark), store]);
            }
            for (memory, mark) in to_expect {
                let Some(memory) = memory else { continue };
                let load = Op::Load(Access { ty: Ty::I64, bytes, signed: bytes < 8 }, MemArg::new(memory, offset, 0));
                self.emit([address, load, Op::Const(Ty::I64, mark), Op::Binary(Ty::I64, BinOp::Ne)]);
                self.when(|this| this.show(Request::Op(at), &operands[..1]));
            }
        }
        self.reload(&operands);
        self.emit([op]);
    }

    fn table_index_ty(&self, table: TableId) -> ValType {
        if self.shared.module.tables[table].ty.table64 { ValType::I64 } else { I32 }
    }

    fn opaque(&mut self, at: u32, id: OpaqueId) {
        let (opaque, request) = (&self.shared.module.opaques[id], Request::Op(at));
        match self.shared.decoded[id] {
            Decoded::Access(span) if self.shared.is_marked(span.memory) => {
                // The IR keeps a scalar store opaque only for an offset that stops here.
                let vector = (opaque.pops > 1).then_some(ValType::V128);
                match u32::try_from(span.offset) {
                    Ok(_) => self.marked_access(at, Op::Opaque(id), vector, opaque.pushes == 0),
                    Err(_) => self.stop(at),
                }
            }
            Decoded::Arithmetic | Decoded::Access(_) => self.emit([Op::Opaque(id)]),
            Decoded::Atomic(atomic, span) => {
                let address = self.shared.module.memories[span.memory].index_ty().into();
                let value = match atomic {
                    Atomic::Notify | Atomic::Load => I32,
                    Atomic::Store(ty) | Atomic::Update(ty, _) | Atomic::CompareExchange(ty) => ty.into(),
                };
                self.ask(request, &[address, value, value][..opaque.pops], opaque.result.as_slice())
            }
            Decoded::Fence => {}
            Decoded::IsNull => self.emit([Op::Unary(Ty::I32, UnOp::Eqz)]),
            Decoded::AsNonNull => self.trap_if_null(),
            Decoded::Table(op) => {
                let index = |table| self.table_index_ty(table);
                let (operands, answer) = match op {
                    TableOp::Get(table) => (vec![index(table)], Some(I32)),
                    TableOp::Set(table) => (vec![index(table), I32], None),
                    TableOp::Size(table) => (vec![], Some(index(table))),
                    TableOp::Grow(table) => (vec![I32, index(table)], Some(index(table))),
                    TableOp::Fill(table) => (vec![index(table), I32, index(table)], None),
                    TableOp::Copy(to, from) => (vec![index(to), index(from), narrower(index(to), index(from))], None),
                    TableOp::Init(table, _) => (vec![index(table), I32, I32], None),
                    TableOp::Drop(_) => (vec![], None),
                };
                self.ask(request, &operands, answer.as_slice())
            }
            Decoded::Unsupported(_) => self.stop(at),
        }
    }

    pub fn trap_if_null(&mut self) {
        let reference = self.spill(&[I32]);
        self.emit([Op::LocalGet(reference[0]), Op::Unary(Ty::I32, UnOp::Eqz)]);
        self.when(|this| this.emit([Op::Unreachable]));
        self.reload(&reference);
    }
}

fn narrower(a: ValType, b: ValType) -> ValType {
    if a == b { a } else { I32 }
}
