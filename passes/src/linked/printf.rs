//! Cuts a function down to what its callers need, when one parameter only ever points at constants.
//!
//! That is how `printf` loses its code for floats, wide strings and positional arguments when no format leads there. The
//! same goes for `scanf`, or any other interpreter of constant text.

use super::narrow;
use crate::settings::Settings;
use analysis::partial::{Argument, Arguments, Machine, Observed, explore};
use analysis::read_only::ReadOnly;
use ir::*;

/// A smaller function has too little to lose.
const FEWEST_OPS: usize = 120;
/// The steps for all functions together, beside some for each op.
const STEPS: usize = 1_000_000;
const STEPS_PER_OP: usize = 4;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let narrowed = narrowed_bodies(module);
    let changed = !narrowed.is_empty();
    for (func, body) in narrowed {
        module.bodies[func] = body;
    }
    changed
}

fn narrowed_bodies(module: &Module) -> Vec<(FuncId, Body)> {
    let Some(read_only) = ReadOnly::of(module) else { return Vec::new() };
    let len = |func: FuncId| module.bodies[func].code.len();
    let mut funcs: Vec<_> = module.defined_funcs().filter(|&func| reads_text_in_loop(&module.bodies[func])).collect();
    // The budget goes to those that have most to lose.
    funcs.sort_by_key(|&func| std::cmp::Reverse(len(func)));

    let steps = STEPS + STEPS_PER_OP * module.defined_funcs().map(len).sum::<usize>();
    let (mut machine, mut arguments) = (Machine::new(module, Some(&read_only), steps), Arguments::new(module));
    let is_text = |argument: &Argument| match *argument {
        Argument::Constant(op) => read_only.holds(op),
        Argument::Format(_) => true,
    };
    let mut narrowed = |func: FuncId| {
        let body = &module.bodies[func];
        let passed = (0..module.signature_of(func).params().len()).map(|it| (Some(it), arguments.constants(func, it)));
        let former = former_arguments(body).map(|constant| (None, Some(vec![Argument::Constant(constant)])));
        passed.chain(former).find_map(|(param, constants)| {
            let constants = constants.filter(|all| all.iter().any(is_text))?;
            narrow_body(body, &explore(&mut machine, func, param, &constants)?)
        })
    };
    funcs.into_iter().filter_map(|func| Some((func, narrowed(func)?))).collect()
}

/// A parameter that was always given one constant has become a local, which is set first of all.
fn former_arguments(body: &Body) -> impl Iterator<Item = Op> {
    let prologue = body.code.iter().take_while(|op| matches!(op, Op::Const(..) | Op::Address(..) | Op::LocalSet(_)));
    prologue.copied().filter(|op| matches!(op, Op::Address(..)))
}

/// Constants that decide branches without a loop are found by `points-to`, at less cost.
fn reads_text_in_loop(body: &Body) -> bool {
    let after_loop = body.code.iter().skip_while(|op| !matches!(op, Op::Loop(_)));
    body.code.len() >= FEWEST_OPS && { after_loop }.any(|op| matches!(op, Op::Load(..)))
}

/// There is none if no branch is decided. Locals and loads that always gave one number become constants too.
fn narrow_body(old: &Body, observed: &Observed) -> Option<Body> {
    let (mut body, mut edits, mut is_narrower) = (old.clone(), Edits::default(), false);
    for (at, &op) in old.code.iter().enumerate() {
        match (op, observed.number(at)) {
            (Op::If(_) | Op::BrIf(_), Some(bits)) => {
                is_narrower |= narrow::decide(&old.code, &mut edits, at, bits != 0)
            }
            (Op::LocalGet(local), Some(bits)) if old.locals[local] == ValType::I32 => {
                edits.replace(at, Op::Const(Ty::I32, bits))
            }
            (Op::Load(access, _), Some(bits)) => narrow::replace(&mut edits, at, 1, [Op::Const(access.ty, bits)]),
            (Op::BrTable(table), _) => {
                if let Some(chosen) = observed.targets(table) {
                    is_narrower |= narrow::keep_targets(&mut body.jump_tables[table], chosen);
                }
            }
            _ => {}
        }
    }
    edits.apply(&mut body.code);
    is_narrower.then_some(body)
}
