//! What is left of the functions that were on the stack at a cut.

use crate::run::recording::Frame;
use crate::state::value::Value;
use ir::*;
use std::sync::Arc;

/// Adds a function without parameters that does the rest of what `frames` would have done.
pub(super) fn add(module: &mut Module, frames: &[Arc<Frame>]) -> Option<FuncId> {
    frames.iter().rev().fold(None, |callee, frame| Some(add_frame(module, frame, callee)))
}

/// With a `callee`, the frame was in the call at its site, and `callee` finishes that call.
fn add_frame(module: &mut Module, Frame { func, site, values, .. }: &Frame, callee: Option<FuncId>) -> FuncId {
    let mut body = module.bodies[*func].clone();
    let source = std::mem::take(&mut body.code);
    let (locals, stack) = values.split_at(site.locals.len());
    for (&local, &value) in site.locals.iter().zip(locals).filter(|(_, value)| **value != Value::NULL) {
        body.code.extend([value.to_op(body.locals[local], module), Op::LocalSet(local)]);
    }

    let mut open = Vec::new();
    for &op in &source[..site.at] {
        open.extend(op.opens().map(|_| op));
        open.pop_if(|_| op.closes().is_some());
    }
    // An `if` has chosen its arm.
    body.code.extend(open.iter().map(|&op| if let Op::If(label) = op { Op::Block(label) } else { op }));

    let arguments = if callee.is_some() { module.arity(&body, source[site.at]).0 } else { 0 };
    for (operand, value) in site.stack.iter().zip(stack).take(stack.len() - arguments) {
        body.code.push(operand.constant.unwrap_or_else(|| value.to_op(operand.ty.into(), module)));
    }
    if let Some(callee) = callee {
        body.code.push_from(Op::Call(callee), source.origin(site.at));
    }

    let (mut from, mut is_skipping) = (site.at + usize::from(callee.is_some()), false);
    for (at, &op) in source.iter().enumerate().skip(from) {
        let innermost = open.last().and_then(|op| op.opens());
        if matches!(op, Op::Else(label) if Some(label) == innermost) {
            body.code.copy_from(&source, from..at);
            is_skipping = true;
        } else if op.closes().is_some() && op.closes() == innermost {
            open.pop();
            if std::mem::take(&mut is_skipping) {
                from = at;
            }
        }
    }
    body.code.copy_from(&source, from..source.len());

    let ty = module.intern_type(FuncType::new([], module.signature_of(*func).results().iter().copied()));
    let id = module.add_func(Func::new(ty, None), body);
    copy_name(module, *func, id);
    id
}

pub(crate) fn copy_name(module: &mut Module, from: FuncId, to: FuncId) {
    let name = module.names.get(&Item::Func(from)).cloned();
    module.names.extend(name.map(|name| (Item::Func(to), name)));
}
