//! The types of the values that an op takes and leaves.

use crate::body::Body;
use crate::ids::{MemoryId, TypeId};
use crate::module::Module;
use crate::op::Op;
use wasmparser::{BlockType, RefType, ValType};

impl Module {
    /// The type of the one value that `op` leaves. There is none if it leaves several, or if its operands decide, as
    /// they do for a plain `select`.
    #[inline]
    pub fn result_type(&self, body: &Body, op: Op) -> Option<ValType> {
        let only_result = |ty: TypeId| match *self.signature(ty).results() {
            [result] => Some(result),
            _ => None,
        };
        match op {
            Op::Const(ty, _) | Op::Address(ty, ..) => Some(ty.into()),
            Op::Unary(ty, operator) => Some(operator.result(ty).into()),
            Op::Binary(ty, operator) => Some(operator.result(ty).into()),
            Op::Load(access, _) => Some(access.ty.into()),
            Op::MemorySize(memory) | Op::MemoryGrow(memory) => Some(self.memories[memory].index_ty().into()),
            Op::LocalGet(local) | Op::LocalTee(local) => Some(body.locals[local]),
            Op::GlobalGet(global) => Some(self.globals[global].ty.content_type),
            Op::Call(func) => only_result(self.funcs[func].ty),
            Op::CallIndirect(ty, _) | Op::CallRef(ty) => only_result(ty),
            Op::Select(ty) => ty,
            Op::RefNull(ty) => RefType::new(true, ty).map(ValType::Ref),
            Op::Opaque(id) => self.opaques[id].result,
            Op::End(label) => match body.scopes[label].ty {
                BlockType::Type(ty) => Some(ty),
                BlockType::Empty | BlockType::FuncType(_) => None,
            },
            _ => None,
        }
    }

    /// The types of the operands of `op`, where the op alone tells.
    pub fn operand_types(&self, body: &Body, op: Op) -> Option<Vec<ValType>> {
        let address = |memory: MemoryId| self.memories[memory].index_ty().into();
        Some(match op {
            Op::Unary(ty, _) => vec![ty.into()],
            Op::Binary(ty, _) => vec![ty.into(); 2],
            Op::Load(_, at) => vec![address(at.memory())],
            Op::Store(access, at) => vec![address(at.memory()), access.ty.into()],
            Op::LocalSet(local) | Op::LocalTee(local) => vec![body.locals[local]],
            Op::GlobalSet(global) => vec![self.globals[global].ty.content_type],
            Op::Call(func) => self.signature_of(func).params().to_vec(),
            Op::CallIndirect(ty, table) => {
                [self.signature(ty).params(), &[self.tables[table].ty.index_type()]].concat()
            }
            _ => return None,
        })
    }
}
