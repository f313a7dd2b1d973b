//! What an op does to the operand stack and to the rest of the machine.

use crate::body::Body;
use crate::effects::Effects;
use crate::ids::{Label, TagId, TypeId};
use crate::module::Module;
use crate::numeric::{BinOp, UnOp};
use crate::op::Op;

impl Module {
    /// The effects of `op` alone. It knows nothing of the operands, so every access and division may trap.
    #[inline]
    pub fn effects(&self, op: Op) -> Effects {
        use Op::*;
        match op {
            Unary(_, UnOp::TruncS(_) | UnOp::TruncU(_)) | Unreachable => Effects::TRAPS,
            Binary(_, BinOp::DivS | BinOp::DivU | BinOp::RemS | BinOp::RemU) => Effects::TRAPS,
            Nop | Block(_) | Loop(_) | If(_) | Else(_) | End(_) | Drop | Select(_) | LocalGet(_) | LocalSet(_)
            | LocalTee(_) | Const(..) | Address(..) | Unary(..) | Binary(..) | RefNull(_) | RefFunc(_) => {
                Effects::empty()
            }
            Br(_) | BrIf(_) | BrTable(_) | Return | Throw(_) | Rethrow(_) => Effects::DIVERTS,
            BrOnNull(_) | BrOnNonNull(_) | BrOnCast(..) | BrOnCastFail(..) => Effects::DIVERTS,
            TryTable(..) | Try(_) | Catch(..) | Delegate(..) => Effects::DIVERTS,
            ThrowRef => Effects::DIVERTS | Effects::TRAPS,
            Call(func) => self.funcs[func].effects,
            ReturnCall(func) => self.funcs[func].effects | Effects::DIVERTS,
            CallIndirect(..) | CallRef(_) | ReturnCallIndirect(..) | ReturnCallRef(_) => Effects::all(),
            GlobalGet(global) if self.globals[global].ty.mutable => Effects::READS_GLOBALS,
            GlobalGet(_) => Effects::empty(),
            GlobalSet(_) => Effects::WRITES_GLOBALS,
            Load(..) => Effects::READS_HEAP | Effects::TRAPS,
            MemorySize(_) => Effects::READS_HEAP,
            Store(..) | MemoryFill(_) | DataDrop(_) => Effects::WRITES_HEAP | Effects::TRAPS,
            MemoryGrow(_) | MemoryCopy(..) | MemoryInit(..) => {
                Effects::READS_HEAP | Effects::WRITES_HEAP | Effects::TRAPS
            }
            Opaque(id) => self.opaques[id].effects,
        }
    }

    /// How many operands `op` pops and pushes. A marker pops what the arm before it leaves, and pushes what the arm
    /// after it receives.
    #[inline(always)]
    pub fn arity(&self, body: &Body, op: Op) -> (usize, usize) {
        use Op::*;
        const DECLARED: u8 = 0xFF;
        // Constants alone make a table. A jump for each op would be mispredicted half the time.
        let fixed: u8 = match op {
            LocalGet(_) | GlobalGet(_) | Const(..) | Address(..) | RefNull(_) | RefFunc(_) | MemorySize(_) => 0x01,
            LocalSet(_) | GlobalSet(_) | Drop | ThrowRef | If(_) => 0x10,
            LocalTee(_) | Unary(..) | Load(..) | MemoryGrow(_) => 0x11,
            Binary(..) => 0x21,
            Store(..) => 0x20,
            Select(_) => 0x31,
            MemoryFill(_) | MemoryCopy(..) | MemoryInit(..) => 0x30,
            Block(_) | Loop(_) | Unreachable => 0x00,
            _ => DECLARED,
        };
        if fixed == DECLARED { self.declared_arity(body, op) } else { ((fixed >> 4).into(), (fixed & 15).into()) }
    }

    fn declared_arity(&self, body: &Body, op: Op) -> (usize, usize) {
        use Op::*;
        let results = |label: Label| usize::from(body.scopes[label].results);
        let carried = |label: Label| body.scopes[label].branch_arity();
        let call = |ty: TypeId, target: usize| {
            let signature = self.signature(ty);
            (signature.params().len() + target, if op.is_tail_call() { 0 } else { signature.results().len() })
        };
        let payload = |tag: TagId| self.signature(self.tags[tag].ty).params().len();
        match op {
            Else(label) => (results(label), 0),
            Catch(label, tag) => (results(label), tag.map_or(0, payload)),
            End(label) | Delegate(label, _) => (results(label), results(label)),
            Br(label) => (carried(label), 0),
            BrIf(label) => (carried(label) + 1, carried(label)),
            BrOnNull(label) => (carried(label) + 1, carried(label) + 1),
            BrOnNonNull(label) => (carried(label), carried(label) - 1),
            BrOnCast(label, ..) | BrOnCastFail(label, ..) => (carried(label), carried(label)),
            BrTable(table) => (carried(body.jump_tables[table][0]) + 1, 0),
            Return => (results(Label::FUNCTION), 0),
            Throw(tag) => (payload(tag), 0),
            Call(func) | ReturnCall(func) => call(self.funcs[func].ty, 0),
            CallIndirect(ty, _) | ReturnCallIndirect(ty, _) | CallRef(ty) | ReturnCallRef(ty) => call(ty, 1),
            Opaque(id) => (self.opaques[id].pops, self.opaques[id].pushes),
            _ => (0, 0),
        }
    }
}
