//! The expressions that initialize globals, tables and segments.

use crate::ids::{FuncId, GlobalId, Item};
use crate::indices::{MapIndices, valid, visiting};
use crate::numeric::Ty;
use wasm_encoder::{Encode, reencode::Reencode};
use wasmparser::{BinaryReader, HeapType, Operator, OperatorsReader};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConstExpr {
    Const(Ty, i64),
    V128(i128),
    Global(GlobalId),
    Func(FuncId),
    Null(HeapType),
    /// Several instructions, encoded with ids for indices, and with their `end`.
    Compound(Box<[u8]>),
}

impl ConstExpr {
    /// The value as a segment's offset, if the module alone decides it.
    pub fn offset(&self) -> Option<u64> {
        if let ConstExpr::Const(ty, bits) = *self { Some(ty.unsigned(bits)) } else { None }
    }

    /// Puts what `initializer` gives in the place of each read of a global.
    pub fn substitute(&mut self, mut initializer: impl FnMut(GlobalId) -> Option<ConstExpr>) {
        match self {
            ConstExpr::Global(global) => {
                if let Some(replacement) = initializer(*global) {
                    *self = replacement;
                }
            }
            ConstExpr::Compound(bytes) => {
                *bytes = rewritten(bytes, |operator, out| {
                    let Operator::GlobalGet { global_index } = operator else { return false };
                    let Some(replacement) = initializer(GlobalId(global_index)) else { return false };
                    visiting(|_| {}).expr(&replacement).encode(out);
                    out.pop();
                    true
                })
            }
            _ => {}
        }
    }

    /// Maps each function that it refers to.
    pub fn redirect(&mut self, replacement: impl Fn(FuncId) -> FuncId) {
        match self {
            ConstExpr::Func(func) => *func = replacement(*func),
            ConstExpr::Compound(bytes) => {
                *bytes = rewritten(bytes, |operator, out| {
                    let Operator::RefFunc { function_index } = operator else { return false };
                    wasm_encoder::Instruction::RefFunc(replacement(FuncId(function_index)).0).encode(out);
                    true
                })
            }
            _ => {}
        }
    }
}

impl<F: FnMut(Item) -> u32> MapIndices<F> {
    pub(crate) fn expr(&mut self, expr: &ConstExpr) -> wasm_encoder::ConstExpr {
        use wasm_encoder::{ConstExpr as Encoded, Ieee32, Ieee64};
        match *expr {
            ConstExpr::Const(Ty::I32, bits) => Encoded::i32_const(bits as i32),
            ConstExpr::Const(Ty::I64, bits) => Encoded::i64_const(bits),
            ConstExpr::Const(Ty::F32, bits) => Encoded::f32_const(Ieee32::new(bits as u32)),
            ConstExpr::Const(Ty::F64, bits) => Encoded::f64_const(Ieee64::new(bits as u64)),
            ConstExpr::V128(bits) => Encoded::v128_const(bits),
            ConstExpr::Global(global) => Encoded::global_get(self.0(Item::Global(global))),
            ConstExpr::Func(func) => Encoded::ref_func(self.0(Item::Func(func))),
            ConstExpr::Null(ty) => Encoded::ref_null(valid(self.heap_type(ty))),
            ConstExpr::Compound(ref bytes) => {
                valid(self.const_expr(wasmparser::ConstExpr::new(BinaryReader::new(bytes, 0))))
            }
        }
    }
}

/// Copies each instruction for which `replace` writes nothing, which it says by returning `false`.
fn rewritten(bytes: &[u8], mut replace: impl FnMut(Operator, &mut Vec<u8>) -> bool) -> Box<[u8]> {
    let mut out = Vec::with_capacity(bytes.len());
    for operator in OperatorsReader::new(BinaryReader::new(bytes, 0)) {
        let operator = operator.expect("the expression was validated");
        if !replace(operator.clone(), &mut out) {
            valid(visiting(|_| {}).instruction(operator)).encode(&mut out);
        }
    }
    out.into()
}
