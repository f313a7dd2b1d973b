//! Removes the parameters that are never read or always get one constant, and the results that are always dropped.

use crate::Settings;
use crate::function::prune::prune;
use analysis::calls::Calls;
use ir::{Body, Edits, FuncId, FuncType, Id, Label, Local, Module, Op};

/// What all the calls so far pass for a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    Nothing,
    Constant(Op),
    Various,
    /// One call has it from an op that leaves other values too, so it cannot be dropped there.
    Entangled,
}

#[derive(Clone, Default)]
struct Change {
    /// For each parameter that goes, the constant that it gets instead, if any. Empty if none goes.
    params: Vec<Option<Option<Op>>>,
    drops_result: bool,
}

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let changes = plan(module);
    let is_changed = |func: FuncId| changes[func].drops_result || !changes[func].params.is_empty();
    let funcs: Vec<_> = module.defined_funcs().filter(|&func| is_changed(func)).collect();
    if funcs.is_empty() {
        return false;
    }
    module.edit_bodies(|module, _, body| {
        body.code.iter().any(|op| op.callee().is_some_and(is_changed)) && rewrite_calls(module, body, &changes)
    });
    funcs.iter().for_each(|&func| rewrite_callee(module, func, &changes[func]));
    for &func in funcs.iter().filter(|&&func| changes[func].drops_result) {
        let mut body = std::mem::take(&mut module.bodies[func]);
        prune(module, &mut body);
        module.bodies[func] = body;
    }
    true
}

/// Shows `visit` each call, and for each argument the op that leaves it and nothing else.
fn for_each_call(module: &Module, body: &Body, mut visit: impl FnMut(usize, FuncId, &[Option<usize>])) {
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

fn plan(module: &Module) -> Vec<Change> {
    let calls = Calls::of(module);
    let is_free = |func: FuncId| module.is_defined(func) && !calls.escapes[func] && calls.counts[func] > 0;
    let observed = module.map_bodies(|_, body| {
        let (mut arguments, mut needed_results) = (Vec::new(), Vec::new());
        for_each_call(module, body, |at, callee, producers| {
            if is_free(callee) {
                let passed = |producer: &Option<usize>| match producer.map(|at| body.code[at]) {
                    Some(op @ (Op::Const(..) | Op::Address(..) | Op::RefNull(_))) => Passed::Constant(op),
                    Some(op @ Op::GlobalGet(global)) if !module.globals[global].ty.mutable => Passed::Constant(op),
                    Some(_) => Passed::Various,
                    None => Passed::Entangled,
                };
                arguments
                    .extend(producers.iter().map(passed).enumerate().map(|(param, it)| (callee, param as u32, it)));
                needed_results
                    .extend((!matches!(body.code.get(at + 1), Some(Op::Drop | Op::Unreachable))).then_some(callee));
            }
        });
        (arguments, needed_results)
    });
    let mut passed = module.map_bodies(|func, _| vec![Passed::Nothing; module.signature_of(func).params().len()]);
    let mut needs_result = calls.makes_tail_calls.clone();
    for (arguments, needed_results) in observed {
        needed_results.into_iter().for_each(|func| needs_result[func] = true);
        for (func, param, new) in arguments {
            let known = &mut passed[func][param as usize];
            *known = match (*known, new) {
                (Passed::Entangled, _) | (_, Passed::Entangled) => Passed::Entangled,
                (old, _) if old == Passed::Nothing || old == new => new,
                _ => Passed::Various,
            };
        }
    }
    module.map_bodies(|func, body| {
        if !is_free(func) {
            return Change::default();
        }
        let mut is_read = vec![false; body.locals.len()];
        body.code.iter().for_each(|op| {
            if let &Op::LocalGet(local) = op {
                is_read[local] = true
            }
        });
        let fate = |(&passed, is_read): (&Passed, bool)| match passed {
            Passed::Entangled => None,
            _ if !is_read => Some(None),
            Passed::Constant(op) => Some(Some(op)),
            _ => None,
        };
        let mut params: Vec<_> = passed[func].iter().zip(is_read).map(fate).collect();
        if params.iter().all(Option::is_none) {
            params.clear();
        }
        Change { params, drops_result: !needs_result[func] && module.signature_of(func).results().len() == 1 }
    })
}

fn rewrite_calls(module: &Module, body: &mut Body, changes: &[Change]) -> bool {
    let mut edits = Edits::default();
    for_each_call(module, body, |at, callee, producers| {
        let change = &changes[callee];
        for producer in producers.iter().zip(&change.params).filter_map(|(producer, fate)| fate.and(*producer)) {
            edits.insert_after(producer, Op::Drop);
        }
        if change.drops_result && body.code[at + 1] == Op::Drop {
            edits.replace(at + 1, Op::Nop);
        }
    });
    edits.apply(&mut body.code)
}

fn rewrite_callee(module: &mut Module, func: FuncId, change: &Change) {
    let signature = module.signature_of(func).clone();
    let body = &mut module.bodies[func];
    let goes = |local: usize| change.params.get(local).is_some_and(Option::is_some);
    let params = (0..signature.params().len()).filter(|&param| !goes(param)).count();
    let mut order: Vec<_> = (0..body.locals.len()).map(Local::new).collect();
    order.sort_by_key(|local| goes(local.index()));

    let mut edits = Edits::default();
    for (param, fate) in change.params.iter().enumerate() {
        let prologue = fate.flatten().into_iter().flat_map(|value| [value, Op::LocalSet(Local::new(param))]);
        prologue.for_each(|op| edits.insert_before(0, op));
    }
    if change.drops_result {
        let exit = body.add_scope(body.scopes[Label::FUNCTION]);
        body.set_results(&[]);
        body.retarget(|target| if target == Label::FUNCTION { exit } else { target });
        body.code.iter_mut().filter(|op| **op == Op::Return).for_each(|op| *op = Op::Br(exit));
        edits.insert_before(0, Op::Block(exit));
        [Op::End(exit), Op::Drop].into_iter().for_each(|op| edits.insert_before(body.code.len(), op));
    }
    edits.apply(&mut body.code);
    body.reorder_locals(&order);
    let results = signature.results().iter().copied().filter(|_| !change.drops_result);
    let signature = FuncType::new(body.locals[..params].iter().copied(), results);
    module.funcs[func].ty = module.intern_type(signature);
}
