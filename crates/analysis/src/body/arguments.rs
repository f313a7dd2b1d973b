//! What the direct calls of each function pass to it, and whether they use its result.
//!
//! A constant is followed through any chain of callers that hand on a parameter as they got it, recursion included.
//! Assumes nothing of a function that anything but a plain call refers to.

use super::expression::written_local;
use ir::{Body, FuncId, Id, Kinds, Local, Module, Op};

/// What all the calls pass for a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    /// No call has been seen to pass anything.
    Nothing,
    Constant(Op),
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub passed: Passed,
    /// One call has it from an op that leaves other values too, so it cannot be dropped there.
    pub is_entangled: bool,
}

/// Each list is indexed by [`FuncId`].
pub struct Arguments {
    pub params: Vec<Vec<Param>>,
    pub is_result_used: Vec<bool>,
}

/// Where one argument of one call comes from.
#[derive(Clone, Copy)]
enum Source {
    Constant(Op),
    CallersParam(Local),
    Computed,
    Entangled,
}

/// A function and the number of one of its parameters.
type Place = (FuncId, usize);

#[derive(Default)]
struct Observed {
    arguments: Vec<(Place, Source)>,
    used_results: Vec<FuncId>,
}

impl Arguments {
    /// `is_private` says whether only plain calls refer to a function.
    pub fn of(module: &Module, is_private: impl Fn(FuncId) -> bool + Sync) -> Arguments {
        let observed = module.map_bodies(|func, _| observe(module, func, &is_private));
        let params = module.map_bodies(|func, _| {
            let passed = if is_private(func) { Passed::Nothing } else { Passed::Unknown };
            vec![Param { passed, is_entangled: false }; module.signature_of(func).params().len()]
        });
        let mut arguments = Arguments { is_result_used: vec![false; params.len()], params };
        // Pairs of a parameter and one that it is handed on to.
        let mut handed_on: Vec<(Place, Place)> = Vec::new();
        for (caller, observed) in observed.into_iter().enumerate() {
            for func in observed.used_results {
                arguments.is_result_used[func] = true;
            }
            for (place, source) in observed.arguments {
                arguments.params[place.0][place.1].is_entangled |= matches!(source, Source::Entangled);
                match source {
                    Source::CallersParam(param) => handed_on.push(((FuncId::new(caller), param.index()), place)),
                    Source::Constant(op) => drop(arguments.add(place, Passed::Constant(op))),
                    Source::Computed | Source::Entangled => drop(arguments.add(place, Passed::Unknown)),
                }
            }
        }
        arguments.follow(handed_on);
        arguments
    }

    /// Each parameter changes at most twice.
    fn follow(&mut self, mut handed_on: Vec<(Place, Place)>) {
        handed_on.sort_unstable();
        handed_on.dedup();
        let mut pending: Vec<_> = handed_on.chunk_by(|a, b| a.0 == b.0).map(|pairs| pairs[0].0).collect();
        while let Some(source) = pending.pop() {
            let first = handed_on.partition_point(|&(from, _)| from < source);
            for &(_, target) in handed_on[first..].iter().take_while(|&&(from, _)| from == source) {
                if self.add(target, self.params[source.0][source.1].passed) {
                    pending.push(target);
                }
            }
        }
    }

    /// Returns whether that is news.
    fn add(&mut self, (func, param): Place, passed: Passed) -> bool {
        let known = &mut self.params[func][param].passed;
        let both = match (*known, passed) {
            (one, Passed::Nothing) | (Passed::Nothing, one) => one,
            (old, new) if old == new => old,
            _ => Passed::Unknown,
        };
        std::mem::replace(known, both) != both
    }
}

fn observe(module: &Module, func: FuncId, is_private: impl Fn(FuncId) -> bool) -> Observed {
    let (body, mut observed) = (&module.bodies[func], Observed::default());
    if !body.code.iter().any(|op| op.callee().is_some_and(&is_private)) {
        return observed;
    }
    let intact_until = intact_until(body, module.signature_of(func).params().len());
    let source = |at: usize| match body.code[at] {
        op @ (Op::Const(..) | Op::Address(..) | Op::RefNull(_)) => Source::Constant(op),
        op @ Op::GlobalGet(global) if !module.globals[global].ty.mutable => Source::Constant(op),
        Op::LocalGet(local) if intact_until.get(local.index()).is_some_and(|&end| at < end) => {
            Source::CallersParam(local)
        }
        _ => Source::Computed,
    };
    for_each_call(module, body, |at, callee, producers| {
        if !is_private(callee) {
            return;
        }
        for (param, producer) in producers.iter().enumerate() {
            observed.arguments.push(((callee, param), producer.map_or(Source::Entangled, source)));
        }
        if !matches!(body.code.get(at + 1), Some(Op::Drop | Op::Unreachable)) {
            observed.used_results.push(callee);
        }
    });
    observed
}

/// For each parameter, the position before which no read can follow a write. Only a loop leads backwards.
fn intact_until(body: &Body, params: usize) -> Vec<usize> {
    let mut ends = vec![usize::MAX; params];
    let mut outermost_loop = None;
    for (at, op) in (Kinds::LOOP | Kinds::END | Kinds::LOCAL_WRITE).find(&body.code) {
        match (op, outermost_loop) {
            (Op::Loop(label), None) => outermost_loop = Some((label, at)),
            (Op::End(label), Some((open, _))) if label == open => outermost_loop = None,
            _ => {}
        }
        if let Some(end) = written_local(op).and_then(|local| ends.get_mut(local.index())) {
            *end = outermost_loop.map_or(at, |(_, start)| start).min(*end);
        }
    }
    ends
}

/// Shows `visit` each plain call, and for each argument the op that leaves it and nothing else.
pub fn for_each_call(module: &Module, body: &Body, mut visit: impl FnMut(usize, FuncId, &[Option<usize>])) {
    let (mut stack, mut floors, mut height) = (vec![None; 16], Vec::new(), 0);
    for (at, &op) in body.code.iter().enumerate() {
        let (pops, pushes) = module.arity(body, op);
        let kept = if op.ends_arm() { floors.pop().expect("an arm has begun") } else { height - pops };
        if let Op::Call(callee) = op {
            visit(at, callee, &stack[kept..height]);
        } else if op.opens().is_some() || op.divides().is_some() {
            floors.push(kept);
        }
        height = kept + pushes;
        if pushes > 1 || height >= stack.len() {
            stack.resize(stack.len().max(2 * height), None);
            stack[kept..height].fill(None);
        }
        stack[kept] = (pushes == 1).then_some(at);
    }
}
