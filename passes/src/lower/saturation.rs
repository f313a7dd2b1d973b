//! Converts floats to integers with the instructions that trap, behind tests that give the saturated results.

use super::helpers::{Helper, call_helpers, give_up};
use crate::settings::Settings;
use ir::{BinOp, Body, Features, FuncType, Local, Module, Op, Scope, Ty, UnOp};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    give_up(module, Features::SATURATING_FLOAT_TO_INT, &["nontrapping-fptoint"]);
    call_helpers(module, |_, op| match op {
        Op::Unary(from, UnOp::SaturateS(to)) => Some(conversion(from, to, true)),
        Op::Unary(from, UnOp::SaturateU(to)) => Some(conversion(from, to, false)),
        _ => None,
    })
}

fn conversion(from: Ty, to: Ty, is_signed: bool) -> Helper {
    let signature = FuncType::new([from.into()], [to.into()]);
    let mut body = Body::new(&signature);
    let value = Op::LocalGet(Local(0));
    let float = |number: f64| match from {
        Ty::F32 => Op::Const(from, from.wrap((number as f32).to_bits().into())),
        _ => Op::Const(from, number.to_bits() as i64),
    };
    let mut return_if = |comparison: BinOp, bound: f64, result: &[Op]| {
        let label = body.add_scope(Scope::VOID);
        body.code.extend([value, float(bound), Op::Binary(from, comparison), Op::If(label)]);
        body.code.extend(result.iter().copied().chain([Op::Return, Op::End(label)]));
    };
    // Both float types hold these powers of two exactly. A NaN fails every test.
    let limit = (1u128 << (to.bits() - u32::from(is_signed))) as f64;
    if is_signed {
        let least = to.wrap(1 << (to.bits() - 1));
        return_if(BinOp::FGe, limit, &[Op::Const(to, !least)]);
        return_if(BinOp::FGe, -limit, &[value, Op::Unary(from, UnOp::TruncS(to))]);
        return_if(BinOp::FLt, 0.0, &[Op::Const(to, least)]);
    } else {
        return_if(BinOp::FGe, limit, &[Op::Const(to, -1)]);
        return_if(BinOp::FGe, 0.0, &[value, Op::Unary(from, UnOp::TruncU(to))]);
    }
    body.code.push(Op::Const(to, 0));
    Helper { name: "trunc_sat", signature, body }
}
