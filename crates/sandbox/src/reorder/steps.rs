//! Divides the constructors into steps, and puts those together again in another order.

use super::seams::{self, Known, Seam, dead_ends};
use crate::bake::residual::copy_name;
use ir::link::Link;
use ir::*;

/// Each costs a look at all of memory, in every round.
const MAX_STEPS: usize = 1024;
/// Unoptimized C++ has a function for each source file, which calls one for each variable.
const MAX_DEPTH: usize = 2;

/// The part of a function from one seam to another, or to its end.
#[derive(Clone)]
struct Step {
    func: FuncId,
    from: Seam,
    to: Option<Seam>,
}

pub(super) struct Steps {
    /// The linker's function that calls the constructors.
    pub caller: FuncId,
    steps: Vec<Step>,
}

impl Steps {
    /// The constructors before the one on `chain` stay whole.
    pub fn of(module: &Module, caller: FuncId, chain: &[FuncId]) -> Option<Steps> {
        let link = module.link.as_ref()?;
        let mut steps = Steps { caller, steps: Vec::new() };
        let mut is_blocked = false;
        for constructor in plain_calls(module, caller)? {
            is_blocked |= chain.contains(&constructor);
            steps.divide(module, link, constructor, if is_blocked { MAX_DEPTH } else { 0 });
        }
        (2..=2 * MAX_STEPS).contains(&steps.steps.len()).then_some(steps)
    }

    fn divide(&mut self, module: &Module, link: &Link, func: FuncId, depth: usize) {
        if depth == 0 || self.steps.len() >= MAX_STEPS || !module.is_defined(func) {
            return self.steps.push(Step { func, from: Seam::default(), to: None });
        }
        if let Some(callees) = plain_calls(module, func) {
            return callees.into_iter().for_each(|callee| self.divide(module, link, callee, depth - 1));
        }
        let seams = seams::find(module, link, func);
        for (index, from) in seams.iter().enumerate() {
            self.steps.push(Step { func, from: from.clone(), to: seams.get(index + 1).cloned() });
        }
    }

    /// Gives each step a function.
    pub fn add_each(&self, module: &mut Module) -> Vec<FuncId> {
        self.steps.iter().map(|step| step.add(module)).collect()
    }

    /// Makes the caller run the late steps last, and returns the function of the first of those.
    pub fn install(&self, module: &mut Module, is_late: &[bool]) -> FuncId {
        let mut joined: Vec<(bool, Step)> = Vec::new();
        for (step, &is_late) in self.steps.iter().zip(is_late) {
            match joined.last_mut() {
                Some((was_late, last)) if *was_late == is_late && last.to.is_some() => last.to.clone_from(&step.to),
                _ => joined.push((is_late, step.clone())),
            }
        }
        joined.sort_by_key(|&(is_late, _)| is_late);
        let funcs: Vec<_> = joined.iter().map(|(_, step)| step.add(module)).collect();
        module.bodies[self.caller].code = funcs.iter().copied().map(Op::Call).collect();
        funcs[joined.partition_point(|&(is_late, _)| !is_late)]
    }
}

/// The callees of a function that does nothing but call some without parameters or results.
fn plain_calls(module: &Module, func: FuncId) -> Option<Vec<FuncId>> {
    let is_procedure = |&callee: &FuncId| *module.signature_of(callee) == FuncType::new([], []);
    let code = &module.bodies[func].code;
    let calls = code.strip_suffix(&[Op::Return]).unwrap_or(code);
    calls.iter().map(|op| op.callee().filter(|callee| is_procedure(callee) && !op.is_tail_call())).collect()
}

impl Step {
    fn add(&self, module: &mut Module) -> FuncId {
        if self.from.at == 0 && self.to.is_none() {
            return self.func;
        }
        let source = &module.bodies[self.func];
        let (locals, scopes) = (source.locals.clone(), source.scopes.clone());
        let (jump_tables, handlers) = (source.jump_tables.clone(), source.handlers.clone());
        let mut body = Body { locals, scopes, jump_tables, handlers, ..Body::default() };
        let own_code = self.from.at..self.to.as_ref().map_or(source.code.len(), |to| to.at);

        let stack_pointer = module.link.as_ref().and_then(|link| link.stack_pointer);
        let ty = module.memories[Link::MEMORY].index_ty();
        let base = body.add_local(ty.into());
        let in_frame = |offset: i64| [Op::LocalGet(base), Op::Const(ty, ty.wrap(offset)), Op::Binary(ty, BinOp::Add)];
        let uses_frame = |&op: &Op| match op {
            Op::GlobalGet(global) | Op::GlobalSet(global) => Some(global) == stack_pointer,
            Op::LocalGet(local) => {
                self.from.locals.iter().any(|it| matches!(*it, (it, Known::Stack(_)) if it == local))
            }
            _ => false,
        };
        let open_at_end = self.to.as_ref().map_or(&[][..], |to| &to.open);
        let dead_ends = if open_at_end.is_empty() { Default::default() } else { dead_ends(source) };
        let ends =
            open_at_end.iter().filter_map(|label| dead_ends.get(label)).flat_map(|end| &source.code[end.clone()]);
        let has_frame = source.code[own_code.clone()].iter().chain(ends).any(uses_frame);
        let frame_pointer = stack_pointer.filter(|_| has_frame);

        if let Some(pointer) = frame_pointer {
            body.code.extend([Op::GlobalGet(pointer), Op::LocalSet(base)]);
            body.code.extend(in_frame(self.from.stack_pointer).into_iter().chain([Op::GlobalSet(pointer)]));
        }
        for &(local, known) in &self.from.locals {
            match known {
                Known::Constant(op) => body.code.push(op),
                Known::Stack(offset) => body.code.extend(in_frame(offset)),
            }
            body.code.push(Op::LocalSet(local));
        }
        body.code.extend(self.from.open.iter().copied().map(Op::Block));
        body.code.copy_from(&source.code, own_code);
        if self.to.is_some() {
            body.code
                .extend(frame_pointer.into_iter().flat_map(|pointer| [Op::LocalGet(base), Op::GlobalSet(pointer)]));
            body.code.push(Op::Return);
        }
        for &label in open_at_end.iter().rev() {
            body.code.push(Op::End(label));
            match dead_ends.get(&label) {
                Some(end) => body.code.copy_from(&source.code, *end.start()..end.end() + 1),
                None => body.code.push(Op::Unreachable),
            }
        }
        body.compact();
        let func = module.add_func(Func::new(module.funcs[self.func].ty, None), body);
        copy_name(module, self.func, func);
        func
    }
}
