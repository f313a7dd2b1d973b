//! Extends signs by two shifts.

use super::helpers::give_up;
use crate::settings::Settings;
use ir::{BinOp, Edits, Features, Module, Op, UnOp};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    give_up(module, Features::SIGN_EXTENSION, &["sign-ext"]);
    module.edit_bodies(|_, _, body| {
        let mut edits = Edits::default();
        for (at, &op) in body.code.iter().enumerate() {
            let (ty, kept) = match op {
                Op::Unary(ty, UnOp::Extend8) => (ty, 8),
                Op::Unary(ty, UnOp::Extend16) => (ty, 16),
                Op::Unary(ty, UnOp::Extend32) => (ty, 32),
                _ => continue,
            };
            let count = Op::Const(ty, i64::from(ty.bits() - kept));
            for op in [count, Op::Binary(ty, BinOp::Shl), count] {
                edits.insert_before(at, op);
            }
            edits.replace(at, Op::Binary(ty, BinOp::ShrS));
        }
        edits.apply(&mut body.code)
    })
}
