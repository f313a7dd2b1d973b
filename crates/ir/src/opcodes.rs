//! The one table between the scalar ops and the instructions of wasmparser and wasm-encoder.

use crate::ids::MemoryId;
use crate::numeric::{BinOp::*, Ty::*, UnOp::*};
use crate::op::{Access, MemArg, Op};
use wasm_encoder::Instruction;
use wasmparser::{MemArgTarget, Operator};

macro_rules! opcodes {
    (
        unary { $($unary:ident($unary_ty:ident, $unop:ident $(($to:ident))?),)* }
        binary { $($binary:ident($binary_ty:ident, $binop:ident),)* }
        load { $($load:ident($load_ty:ident, $load_bytes:literal, $signed:literal),)* }
        store { $($store:ident($store_ty:ident, $store_bytes:literal),)* }
    ) => {
        #[inline(always)]
        pub(crate) fn decode_scalar(operator: &Operator) -> Option<Op> {
            Some(match operator {
                $(Operator::$unary => Op::Unary($unary_ty, $unop $(($to))?),)*
                $(Operator::$binary => Op::Binary($binary_ty, $binop),)*
                $(Operator::$load { memarg } => {
                    Op::Load(Access { ty: $load_ty, bytes: $load_bytes, signed: $signed }, decode_memarg(memarg)?)
                })*
                $(Operator::$store { memarg } => {
                    Op::Store(Access { ty: $store_ty, bytes: $store_bytes, signed: false }, decode_memarg(memarg)?)
                })*
                _ => return None,
            })
        }

        #[inline]
        pub(crate) fn encode_scalar(op: Op, memarg: impl Fn(MemArg) -> wasm_encoder::MemArg) -> Instruction<'static> {
            match op {
                $(Op::Unary($unary_ty, $unop $(($to))?) => Instruction::$unary,)*
                $(Op::Binary($binary_ty, $binop) => Instruction::$binary,)*
                $(Op::Load(Access { ty: $load_ty, bytes: $load_bytes, signed: $signed }, at) => {
                    Instruction::$load(memarg(at))
                })*
                $(Op::Store(Access { ty: $store_ty, bytes: $store_bytes, .. }, at) => Instruction::$store(memarg(at)),)*
                _ => panic!("{op:?} is not an instruction"),
            }
        }
    };
}

fn decode_memarg(memarg: &wasmparser::MemArg) -> Option<MemArg> {
    let MemArgTarget::Memory(memory) = memarg.target else { return None };
    Some(MemArg::new(MemoryId(memory), memarg.offset.try_into().ok()?, memarg.align))
}

opcodes! {
    unary {
        I32Eqz(I32, Eqz), I32Clz(I32, Clz), I32Ctz(I32, Ctz), I32Popcnt(I32, Popcnt), I32Extend8S(I32, Extend8),
        I32Extend16S(I32, Extend16), I64Eqz(I64, Eqz), I64Clz(I64, Clz), I64Ctz(I64, Ctz), I64Popcnt(I64, Popcnt),
        I64Extend8S(I64, Extend8), I64Extend16S(I64, Extend16), I64Extend32S(I64, Extend32), F32Abs(F32, Abs),
        F32Neg(F32, Neg), F32Ceil(F32, Ceil), F32Floor(F32, Floor), F32Trunc(F32, Trunc), F32Nearest(F32, Nearest),
        F32Sqrt(F32, Sqrt), F64Abs(F64, Abs), F64Neg(F64, Neg), F64Ceil(F64, Ceil), F64Floor(F64, Floor),
        F64Trunc(F64, Trunc), F64Nearest(F64, Nearest), F64Sqrt(F64, Sqrt), I32WrapI64(I64, Wrap),
        I64ExtendI32S(I32, ExtendS), I64ExtendI32U(I32, ExtendU), F32DemoteF64(F64, Demote),
        F64PromoteF32(F32, Promote), I32ReinterpretF32(F32, Reinterpret(I32)),
        I64ReinterpretF64(F64, Reinterpret(I64)), F32ReinterpretI32(I32, Reinterpret(F32)),
        F64ReinterpretI64(I64, Reinterpret(F64)), I32TruncF32S(F32, TruncS(I32)),
        I32TruncSatF32S(F32, SaturateS(I32)), F32ConvertI32S(I32, ConvertS(F32)), I32TruncF32U(F32, TruncU(I32)),
        I32TruncSatF32U(F32, SaturateU(I32)), F32ConvertI32U(I32, ConvertU(F32)), I32TruncF64S(F64, TruncS(I32)),
        I32TruncSatF64S(F64, SaturateS(I32)), F64ConvertI32S(I32, ConvertS(F64)), I32TruncF64U(F64, TruncU(I32)),
        I32TruncSatF64U(F64, SaturateU(I32)), F64ConvertI32U(I32, ConvertU(F64)), I64TruncF32S(F32, TruncS(I64)),
        I64TruncSatF32S(F32, SaturateS(I64)), F32ConvertI64S(I64, ConvertS(F32)), I64TruncF32U(F32, TruncU(I64)),
        I64TruncSatF32U(F32, SaturateU(I64)), F32ConvertI64U(I64, ConvertU(F32)), I64TruncF64S(F64, TruncS(I64)),
        I64TruncSatF64S(F64, SaturateS(I64)), F64ConvertI64S(I64, ConvertS(F64)), I64TruncF64U(F64, TruncU(I64)),
        I64TruncSatF64U(F64, SaturateU(I64)), F64ConvertI64U(I64, ConvertU(F64)),
    }
    binary {
        I32Add(I32, Add), I32Sub(I32, Sub), I32Mul(I32, Mul), I32DivS(I32, DivS), I32DivU(I32, DivU),
        I32RemS(I32, RemS), I32RemU(I32, RemU), I32And(I32, And), I32Or(I32, Or), I32Xor(I32, Xor),
        I32Shl(I32, Shl), I32ShrS(I32, ShrS), I32ShrU(I32, ShrU), I32Rotl(I32, Rotl), I32Rotr(I32, Rotr),
        I32Eq(I32, Eq), I32Ne(I32, Ne), I32LtS(I32, LtS), I32LtU(I32, LtU), I32GtS(I32, GtS), I32GtU(I32, GtU),
        I32LeS(I32, LeS), I32LeU(I32, LeU), I32GeS(I32, GeS), I32GeU(I32, GeU), I64Add(I64, Add), I64Sub(I64, Sub),
        I64Mul(I64, Mul), I64DivS(I64, DivS), I64DivU(I64, DivU), I64RemS(I64, RemS), I64RemU(I64, RemU),
        I64And(I64, And), I64Or(I64, Or), I64Xor(I64, Xor), I64Shl(I64, Shl), I64ShrS(I64, ShrS),
        I64ShrU(I64, ShrU), I64Rotl(I64, Rotl), I64Rotr(I64, Rotr), I64Eq(I64, Eq), I64Ne(I64, Ne),
        I64LtS(I64, LtS), I64LtU(I64, LtU), I64GtS(I64, GtS), I64GtU(I64, GtU), I64LeS(I64, LeS), I64LeU(I64, LeU),
        I64GeS(I64, GeS), I64GeU(I64, GeU), F32Add(F32, FAdd), F32Sub(F32, FSub), F32Mul(F32, FMul),
        F32Div(F32, FDiv), F32Min(F32, FMin), F32Max(F32, FMax), F32Copysign(F32, FCopysign), F32Eq(F32, FEq),
        F32Ne(F32, FNe), F32Lt(F32, FLt), F32Gt(F32, FGt), F32Le(F32, FLe), F32Ge(F32, FGe), F64Add(F64, FAdd),
        F64Sub(F64, FSub), F64Mul(F64, FMul), F64Div(F64, FDiv), F64Min(F64, FMin), F64Max(F64, FMax),
        F64Copysign(F64, FCopysign), F64Eq(F64, FEq), F64Ne(F64, FNe), F64Lt(F64, FLt), F64Gt(F64, FGt),
        F64Le(F64, FLe), F64Ge(F64, FGe),
    }
    load {
        I32Load(I32, 4, false), I32Load8S(I32, 1, true), I32Load8U(I32, 1, false), I32Load16S(I32, 2, true),
        I32Load16U(I32, 2, false), I64Load(I64, 8, false), I64Load8S(I64, 1, true), I64Load8U(I64, 1, false),
        I64Load16S(I64, 2, true), I64Load16U(I64, 2, false), I64Load32S(I64, 4, true), I64Load32U(I64, 4, false),
        F32Load(F32, 4, false), F64Load(F64, 8, false),
    }
    store {
        I32Store(I32, 4), I32Store8(I32, 1), I32Store16(I32, 2), I64Store(I64, 8), I64Store8(I64, 1),
        I64Store16(I64, 2), I64Store32(I64, 4), F32Store(F32, 4), F64Store(F64, 8),
    }
}
