//! The places in a function at which a run can be cut.

use ir::*;

/// A position outside loops and handlers, at which no enclosing scope holds operands.
pub(crate) struct Site {
    /// The first op that has yet to run.
    pub at: usize,
    /// The operands of the innermost scope, from the bottom.
    pub stack: Vec<Operand>,
    /// The locals that may have been written by now and may still be read.
    pub locals: Vec<Local>,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub ty: Ty,
    /// The op that pushed it, if that is a constant. It keeps the symbol of an address.
    pub constant: Option<Op>,
}

/// Sites times locals, beyond which a function gets fewer sites.
const MAX_WORK: usize = 1 << 20;

/// Sites stand around whatever may take long or stop: calls, loops, and the ops for which `may_stop` holds.
pub(crate) fn find(module: &Module, func: FuncId, may_stop: impl Fn(Op) -> bool) -> Vec<Site> {
    let body = &module.bodies[func];
    let mut sites = Vec::new();
    let mut stack: Vec<Option<Operand>> = Vec::new();
    // For each open scope, the height of the stack outside it and whether a cut can be inside it.
    let mut scopes = vec![(0, true)];
    let mut follows_work = false;
    for (at, &op) in body.code.iter().enumerate() {
        let (floor, is_cuttable) = scopes[scopes.len() - 1];
        let is_work = op.is_call() || matches!(op, Op::Loop(_)) || may_stop(op);
        let is_reached = at > 0 && !body.code[at - 1].is_terminator();
        if is_cuttable && (is_work || (follows_work && stack.is_empty() && is_reached)) {
            sites.extend(stack.iter().copied().collect::<Option<_>>().map(|stack| Site {
                at,
                stack,
                locals: Vec::new(),
            }));
            follows_work = false;
        }
        follows_work |= is_work || (op.closes().is_some() && !is_cuttable);

        let (pops, pushes) = module.arity(body, op);
        let first = stack.len().checked_sub(pops).and_then(|first| *stack.get(first)?);
        stack.truncate(if op.ends_arm() { floor } else { stack.len() - pops });
        if let Some(label) = op.opens() {
            let scope = body.scopes[label];
            scopes.push((stack.len(), is_cuttable && stack.is_empty() && !scope.is_loop));
        } else if op.closes().is_some() {
            scopes.pop();
        } else if let (Op::Catch(..), Some((_, is_cuttable))) = (op, scopes.last_mut()) {
            *is_cuttable = false;
        }
        let constant = matches!(op, Op::Const(..) | Op::Address(..)).then_some(op);
        let operand = pushed_type(module, body, op, first).filter(|_| pushes == 1).map(|ty| Operand { ty, constant });
        stack.extend(std::iter::repeat_n(operand, pushes));
    }
    add_locals(body, module.signature_of(func).params().len(), sites)
}

/// The type of the one scalar that `op` pushes, given its first operand.
fn pushed_type(module: &Module, body: &Body, op: Op, first: Option<Operand>) -> Option<Ty> {
    let result_of = |ty: TypeId| Ty::of(*module.signature(ty).results().first()?);
    match op {
        Op::Const(ty, _) | Op::Address(ty, ..) | Op::Load(Access { ty, .. }, _) => Some(ty),
        Op::Unary(ty, operator) => Some(operator.result(ty)),
        Op::Binary(ty, operator) => Some(operator.result(ty)),
        Op::LocalGet(local) | Op::LocalTee(local) => Ty::of(body.locals[local]),
        Op::GlobalGet(global) => Ty::of(module.globals[global].ty.content_type),
        Op::MemorySize(memory) | Op::MemoryGrow(memory) => Some(module.memories[memory].index_ty()),
        Op::Call(func) => result_of(module.funcs[func].ty),
        Op::CallIndirect(ty, _) | Op::CallRef(ty) => result_of(ty),
        Op::Select(None) => Some(first?.ty),
        Op::Opaque(id) => Ty::of(module.opaques[id].result?),
        Op::End(label) => match body.scopes[label].ty {
            BlockType::Type(ty) => Ty::of(ty),
            _ => None,
        },
        _ => None,
    }
}

/// Control only moves forwards from a site, so positions in the code bound each local's life.
fn add_locals(body: &Body, params: usize, sites: Vec<Site>) -> Vec<Site> {
    let mut lives = vec![(usize::MAX, 0); body.locals.len()];
    lives[..params].fill((0, 0));
    for (at, &op) in body.code.iter().enumerate() {
        match op {
            Op::LocalGet(local) => lives[local].1 = at + 1,
            Op::LocalSet(local) | Op::LocalTee(local) => lives[local].0 = lives[local].0.min(at + 1),
            _ => {}
        }
    }
    let live_at = |at: usize| {
        let live = lives.iter().enumerate().filter(move |(_, (start, end))| (*start..*end).contains(&at));
        live.map(|(index, _)| Local::new(index)).collect()
    };
    let step = 1 + sites.len() * lives.len() / MAX_WORK;
    sites.into_iter().step_by(step).map(|site| Site { locals: live_at(site.at), ..site }).collect()
}
