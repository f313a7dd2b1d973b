//! Passes the parameters of blocks through locals, so that every scope begins with an empty stack.
//!
//! ```text
//! block (param i32)  X  end         local.set $p  block  local.get $p  X  end
//! loop $l (param i32)  X  end       local.set $p  block $out  loop $again
//!                                     block $l (result i32)  local.get $p  X  br $out  end
//!                                     local.set $p  br $again
//!                                   end  unreachable  end
//! ```

use crate::body::{Body, Scope};
use crate::ids::{Label, Local, TypeId};
use crate::module::Module;
use crate::op::Op;
use wasmparser::{BlockType, ValType, WasmFeatures as Features};

impl Module {
    pub(crate) fn remove_block_params(&mut self) {
        for func in 0..self.bodies.len() {
            if self.bodies[func].scopes.iter().any(|&scope| has_params(self, scope)) {
                self.features.0 |= Features::MULTI_VALUE;
                let mut body = std::mem::take(&mut self.bodies[func]);
                remove_from(self, &mut body);
                self.bodies[func] = body;
            }
        }
    }
}

fn has_params(module: &Module, scope: Scope) -> bool {
    matches!(scope.ty, BlockType::FuncType(ty) if !module.signature(TypeId(ty)).params().is_empty())
}

/// A scope that had parameters.
struct Lowered {
    label: Label,
    params: Vec<Local>,
    /// An `if` without an `else` hands its parameters on.
    needs_else: bool,
    /// For a loop, the block that is left and the loop that is repeated.
    around: Option<(Label, Label)>,
}

fn remove_from(module: &mut Module, body: &mut Body) {
    let old = std::mem::take(&mut body.code);
    let mut open: Vec<Lowered> = Vec::new();
    for (at, &op) in old.iter().enumerate() {
        let mut ops = vec![op];
        if let Some(label) = op.opens().filter(|&label| has_params(module, body.scopes[label])) {
            let lowered = lower_scope(module, body, op, label);
            ops = entry(body, op, &lowered);
            open.push(lowered);
        } else if let Some(lowered) = open.last_mut().filter(|lowered| op == Op::Else(lowered.label)) {
            lowered.needs_else = false;
            ops.extend(gets(&lowered.params));
        } else if let Some(lowered) = open.pop_if(|lowered| op.closes() == Some(lowered.label)) {
            ops = exit(op, &lowered, !old[at - 1].is_terminator());
        }
        for op in ops {
            body.code.push_from(op, old.origin(at));
        }
    }
}

fn lower_scope(module: &mut Module, body: &mut Body, opener: Op, label: Label) -> Lowered {
    let BlockType::FuncType(ty) = body.scopes[label].ty else { unreachable!("only a signature has parameters") };
    let signature = module.signature(TypeId(ty)).clone();
    let params = signature.params().iter().map(|&ty| body.add_local(ty)).collect();
    let yielding_results = module.scope_yielding(signature.results());
    let mut around = None;
    if let Op::Loop(_) = opener {
        body.scopes[label] = module.scope_yielding(signature.params());
        around = Some((body.add_scope(yielding_results), body.add_scope(Scope { is_loop: true, ..Scope::VOID })));
    } else {
        body.scopes[label] = yielding_results;
    }
    Lowered { label, params, needs_else: matches!(opener, Op::If(_)), around }
}

fn entry(body: &mut Body, opener: Op, lowered: &Lowered) -> Vec<Op> {
    let condition = matches!(opener, Op::If(_)).then(|| body.add_local(ValType::I32));
    let mut ops = Vec::from_iter(condition.map(Op::LocalSet));
    ops.extend(sets(&lowered.params));
    ops.extend(condition.map(Op::LocalGet));
    match lowered.around {
        Some((out, again)) => ops.extend([Op::Block(out), Op::Loop(again), Op::Block(lowered.label)]),
        None => ops.push(opener),
    }
    ops.extend(gets(&lowered.params));
    ops
}

fn exit(closer: Op, lowered: &Lowered, is_reached: bool) -> Vec<Op> {
    let mut ops = Vec::new();
    if let Some((out, again)) = lowered.around {
        ops.extend(is_reached.then_some(Op::Br(out)));
        ops.push(closer);
        ops.extend(sets(&lowered.params));
        ops.extend([Op::Br(again), Op::End(again), Op::Unreachable, Op::End(out)]);
        return ops;
    }
    if lowered.needs_else {
        ops.push(Op::Else(lowered.label));
        ops.extend(gets(&lowered.params));
    }
    ops.push(closer);
    ops
}

fn sets(locals: &[Local]) -> impl Iterator<Item = Op> {
    locals.iter().rev().copied().map(Op::LocalSet)
}

fn gets(locals: &[Local]) -> impl Iterator<Item = Op> {
    locals.iter().copied().map(Op::LocalGet)
}
