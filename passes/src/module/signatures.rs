//! Removes the parameters that are never read or always get one constant, and the results that are always dropped.

use crate::function::prune::prune;
use crate::settings::Settings;
use analysis::body::arguments::{Arguments, Param, Passed, for_each_call};
use analysis::body::uses::count_locals;
use analysis::calls::Calls;
use ir::{Body, Edits, FuncId, FuncType, Id, Kinds, Label, Local, Module, Op};

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Goes,
    /// It goes, and the function starts by setting its local to this.
    Becomes(Op),
}

#[derive(Clone, Default)]
struct Change {
    /// Empty if all stay.
    params: Vec<Fate>,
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
        Kinds::CALL.find(&body.code).any(|(_, op)| op.callee().is_some_and(is_changed))
            && rewrite_calls(module, body, &changes)
    });
    funcs.iter().for_each(|&func| rewrite_callee(module, func, &changes[func]));
    for &func in funcs.iter().filter(|&&func| changes[func].drops_result) {
        let mut body = std::mem::take(&mut module.bodies[func]);
        prune(module, &mut body);
        module.bodies[func] = body;
    }
    true
}

/// Indexed by function.
fn plan(module: &Module) -> Vec<Change> {
    let calls = Calls::of(module);
    let is_private = |func: FuncId| module.is_defined(func) && !calls.escapes[func] && calls.counts[func] > 0;
    let arguments = Arguments::of(module, is_private);
    module.map_bodies(|func, body| {
        if !is_private(func) {
            return Change::default();
        }
        let reads = count_locals(body, Kinds::LOCAL_READ);
        let fate = |(index, param): (usize, &Param)| match param.passed {
            _ if param.is_entangled => Fate::Stays,
            _ if reads[index] == 0 => Fate::Goes,
            Passed::Constant(op) => Fate::Becomes(op),
            Passed::Nothing | Passed::Unknown => Fate::Stays,
        };
        let mut params: Vec<_> = arguments.params[func].iter().enumerate().map(fate).collect();
        if params.iter().all(|&fate| fate == Fate::Stays) {
            params.clear();
        }
        let needs_result = arguments.is_result_used[func] || calls.makes_tail_calls[func];
        Change { params, drops_result: !needs_result && module.signature_of(func).results().len() == 1 }
    })
}

fn rewrite_calls(module: &Module, body: &mut Body, changes: &[Change]) -> bool {
    let mut edits = Edits::default();
    for_each_call(module, body, |at, callee, producers| {
        let change = &changes[callee];
        for (&producer, &fate) in producers.iter().zip(&change.params) {
            if fate != Fate::Stays {
                edits.insert_after(producer.expect("an entangled parameter stays"), Op::Drop);
            }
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
    let goes = |local: usize| change.params.get(local).is_some_and(|&fate| fate != Fate::Stays);
    let params = (0..signature.params().len()).filter(|&param| !goes(param)).count();
    let mut order: Vec<_> = (0..body.locals.len()).map(Local::new).collect();
    order.sort_by_key(|local| goes(local.index()));

    let mut edits = Edits::default();
    for (param, fate) in change.params.iter().enumerate() {
        if let &Fate::Becomes(value) = fate {
            edits.insert_before(0, value);
            edits.insert_before(0, Op::LocalSet(Local::new(param)));
        }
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
