//! Gives ops their shortest spelling, and removes what only the other passes needed. It comes last, since they undo it.

use crate::settings::Settings;
use analysis::body::expression::Context;
use analysis::body::shape::Shape;
use analysis::body::uses::count_locals;
use analysis::cost::{self, Model};
use ir::{BinOp, BlockType, Body, Edits, FuncId, Id, Kinds, Label, Local, MemArg, Module, Op, Scope, Ty, UnOp};
use std::cmp::Reverse;

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body, settings: &Settings) -> bool {
    let shape = Shape::of(module, body);
    let mut edits = Edits::default();
    for control in &shape.controls {
        shorten_exit(module, body, &shape, control.at, shape.arms[control.arm].label, &mut edits);
    }
    for (at, _) in (Kinds::CONSTANT | Kinds::ACCESS).find(&body.code) {
        respell(Context { module, body }, settings.model, at, &mut edits);
    }
    order_locals(body, module.signature_of(func).params().len()) | edits.apply(&mut body.code)
}

fn shorten_exit(module: &Module, body: &mut Body, shape: &Shape, at: usize, scope: Label, edits: &mut Edits) {
    let op = body.code[at];
    let needs_nothing = shape.heights[at] == 0 && body.scopes[scope].results == 0;
    match (op, body.code[..at].last()) {
        (Op::Unreachable, Some(&Op::Call(callee))) if !module.funcs[callee].may_return && needs_nothing => {
            edits.replace(at, Op::Nop)
        }
        // A loop that never ends may claim any result.
        (Op::Unreachable, Some(&Op::End(inner))) if body.scopes[inner].is_loop && shape.heights[at] == 0 => {
            let ends_in_jump = body.code[at - 2].is_terminator() && body.code[at - 2] != Op::Unreachable;
            if let (BlockType::Type(ty), true) = (body.scopes[scope].ty, ends_in_jump) {
                body.scopes[inner] = Scope { is_loop: true, ..Scope::yielding(ty) };
                edits.replace(at, Op::Nop);
            }
        }
        // A jump discards what it does not carry.
        (_, Some(Op::Drop)) if op.is_terminator() && module.arity(body, op).0 == 0 => edits.replace(at - 1, Op::Nop),
        _ => {}
    }
}

fn respell(cx: Context, model: Model, at: usize, edits: &mut Edits) {
    let code = &cx.body.code;
    match code[at..] {
        // An offset is unsigned, so it may be a byte shorter than the same address as a constant.
        [mut op @ (Op::Load(_, MemArg { offset: 0, .. }) | Op::Store(_, MemArg { offset: 0, .. })), ..] => {
            let end = if matches!(op, Op::Load(..)) { Some(at) } else { cx.operand_start(&code[..at]) };
            if let Op::Load(_, place) | Op::Store(_, place) = &mut op
                && let Some(end @ 1..) = end
                && let Op::Const(Ty::I32, address @ 0..) = code[end - 1]
                && cost::unsigned(address as u64) < cost::signed(address)
            {
                place.offset = address as u32;
                edits.replace(end - 1, Op::i32(0));
                edits.replace(at, op);
            }
        }
        [Op::Const(ty, step), Op::Binary(_, BinOp::Add), ..] => {
            let negated = ty.wrap(step.wrapping_neg());
            // A frame of 64 bytes is subtracted and added like any other, unless every byte counts.
            let length = |bits: i64| if model == Model::Raw { cost::signed(bits) } else { 0 };
            if (length(negated), negated < 0) < (length(step), step < 0) {
                edits.replace(at, Op::Const(ty, negated));
                edits.replace(at + 1, Op::Binary(ty, BinOp::Sub));
            }
        }
        [Op::Const(ty @ (Ty::F32 | Ty::F64), bits), ..] => {
            let narrower = [(UnOp::SaturateS(Ty::I32), UnOp::ConvertS(ty)), (UnOp::Demote, UnOp::Promote)];
            let exact = narrower.into_iter().find_map(|(there, back)| {
                let (narrow, value) = (there.result(ty), there.apply(ty, bits)?);
                let is_shorter = cost::constant(narrow, value) + 1 < cost::constant(ty, bits);
                (is_shorter && back.apply(narrow, value) == Some(bits)).then_some((narrow, value, back))
            });
            if let Some((narrow, value, back)) = exact {
                edits.replace(at, Op::Const(narrow, value));
                edits.insert_after(at, Op::Unary(narrow, back));
            }
        }
        _ => {}
    }
}

/// Locals of one type are declared together, and the most used get the indices that take one byte.
fn order_locals(body: &mut Body, params: usize) -> bool {
    let counts = count_locals(body, Kinds::LOCAL);
    let mut order: Vec<_> = (0..counts.len()).filter(|&at| at < params || counts[at] > 0).map(Local::new).collect();
    let short = order.len().min(128).max(params);
    if short < order.len() {
        order[params..].sort_by_key(|&local| Reverse(counts[local]));
    }
    let (near, far) = order[params..].split_at_mut(short - params);
    [near, far].into_iter().for_each(|locals| locals.sort_by_key(|&local| (body.locals[local], local)));
    let changed = !order.iter().map(|local| local.index()).eq(0..counts.len());
    if changed {
        body.reorder_locals(&order);
    }
    changed
}
