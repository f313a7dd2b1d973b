//! The expressions that initialize globals, tables and segments.

use crate::indices::{valid, visiting};
use crate::*;
use wasm_encoder::{Encode, reencode::Reencode};
use wasmparser::{BinaryReader, Operator, OperatorsReader};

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
