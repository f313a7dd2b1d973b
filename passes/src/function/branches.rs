//! Sends each branch straight to where it leads, and removes those that decide nothing.
//!
//! ```text
//! block $a  block $b  ..  br_if $b  br $a  end  end      block $a  ..  drop  end
//! ```

use super::prune::prune;
use crate::settings::Settings;
use analysis::body::expression::NOT;
use analysis::body::shape::{Control, Shape};
use analysis::cost;
use ir::{BinOp, Body, Edits, FuncId, JumpTableId, Label, Module, Op, Ty};
use rustc_hash::FxHashMap;

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    let shape = Shape::of(module, body);
    let threaded = thread(body, &shape) | skip_dispatch(body, &shape);
    let mut edits = Edits::default();
    let mut controls = shape.controls.iter();
    while let Some(&control) = controls.next() {
        let took_next = simplify(body, &shape, control, &mut edits);
        if took_next {
            controls.next();
        }
    }
    let is_needless = |control: &Control| match body.code[control.at] {
        Op::Block(label) | Op::Loop(label) if shape.spans[label].uses == 0 => true,
        Op::End(label) => !shape.spans[label].is_left && control.at + 1 < shape.outer_arm(label).end,
        _ => false,
    };
    let has_waste = shape.controls.iter().any(is_needless);
    let changed = threaded | edits.apply(&mut body.code);
    if changed || has_waste { prune(module, body) || changed } else { false }
}

/// A branch to an `if` stays, since that label costs nothing and may save a block around it.
fn thread(body: &mut Body, shape: &Shape) -> bool {
    let mut onward: Vec<_> = (0..body.scopes.len() as u32).map(Label).collect();
    for control in shape.controls.iter().rev() {
        let Op::End(label) = body.code[control.at] else { continue };
        let exit = shape.resolve(body, label);
        if exit != label && matches!(body.code[shape.spans[label].open], Op::Block(_)) {
            onward[label] = match body.code.get(control.at + 1) {
                Some(&(Op::End(next) | Op::Else(next))) if !body.scopes[next].is_loop => onward[next],
                Some(&Op::Br(next)) => onward[next],
                _ => exit,
            };
        }
    }
    let mut changed = false;
    for control in &shape.controls {
        changed |= body.forward_branch(control.at, &onward);
    }
    changed
}

/// A jump that sets a local to a constant, and lands on a `br_table` of that local, goes on to the case.
fn skip_dispatch(body: &mut Body, shape: &Shape) -> bool {
    let mut dispatches = FxHashMap::default();
    let mut changed = false;
    for &Control { at, .. } in &shape.controls {
        let [.., Op::Const(Ty::I32, index), Op::LocalSet(local), Op::Br(label)] = body.code[..=at] else { continue };
        let dispatch = *dispatches.entry(label).or_insert_with(|| {
            let landing = shape.arrival(body, label);
            let mut ops = body.code[landing..].iter().skip(1).skip_while(|op| matches!(op, Op::Block(_)));
            (ops.next().copied(), ops.next().copied())
        });
        if let (Some(read), Some(Op::BrTable(table))) = dispatch
            && read == Op::LocalGet(local)
        {
            let case = body.case(table, index as u32);
            let (span, scope) = (&shape.spans[case], body.scopes[case]);
            if span.open < at && at < span.close && !scope.is_loop && scope.results == 0 {
                (body.code[at], changed) = (Op::jump(case), true);
            }
        }
    }
    changed
}

/// Returns whether the next op was rewritten too.
fn simplify(body: &mut Body, shape: &Shape, Control { at, arm }: Control, edits: &mut Edits) -> bool {
    let arm = &shape.arms[arm];
    let is_at_rest = |at: usize| shape.heights[at] == u32::from(body.scopes[arm.label].results);
    let previous = at.checked_sub(1).map(|last| body.code[last]);
    let follows_endless_scope = || previous.and_then(Op::closes).is_some_and(|inner| !shape.spans[inner].is_left);
    let carries_nothing = |label: Label| body.scopes[label].branch_arity() == 0;
    let condition = if let Some(Op::Const(_, value)) = previous { Some(value as u32) } else { None };
    match (body.code[at], condition) {
        (Op::If(label), Some(condition)) => {
            let span = &shape.spans[label];
            let middle = shape.else_of(label);
            edits.replace(at - 1, Op::Nop);
            edits.replace(at, Op::Block(label));
            // The arm that is not taken becomes unreachable.
            match (condition, middle) {
                (0, None) => edits.insert_after(at, Op::Br(label)),
                (0, Some(middle)) => edits.remove(at + 1..middle + 1),
                (_, Some(middle)) => edits.remove(middle..span.close),
                (_, None) => {}
            }
        }
        (Op::BrIf(target), Some(condition)) => {
            edits.replace(at - 1, Op::Nop);
            edits.replace(at, if condition == 0 { Op::Nop } else { Op::jump(target) });
        }
        (Op::BrTable(table), Some(index)) => {
            edits.replace(at - 1, Op::Nop);
            edits.replace(at, Op::jump(body.case(table, index)));
        }
        (Op::BrTable(table), None) => shorten_table(body, table, at, edits),
        (Op::BrIf(target), None) => {
            let (target, next) = (shape.resolve(body, target), shape.destination(body, at + 1));
            if next == Some(target) {
                edits.replace(at, Op::Drop);
            } else if let Some(other) = body.code.get(at + 1).and_then(|op| op.jump_target())
                && shape.destination(body, at + 2) == Some(target)
                && carries_nothing(target)
                && carries_nothing(other)
                && is_at_rest(at + 1)
            {
                edits.replace(at, NOT);
                edits.replace(at + 1, Op::BrIf(other));
                return true;
            }
        }
        (op @ (Op::Br(_) | Op::Return), _) => {
            let target = shape.resolve(body, op.jump_target().expect("this is a jump"));
            let follows = body.code.get(shape.spans[target].close + 1).filter(|_| !body.scopes[target].is_loop);
            if shape.destination(body, at + 1) == Some(target) && is_at_rest(at) {
                edits.replace(at, Op::Nop);
            } else if follows == Some(&Op::Unreachable) {
                edits.replace(at, Op::Unreachable);
            } else if target == Label::FUNCTION && op != Op::Return {
                edits.replace(at, Op::Return);
            }
        }
        (Op::Unreachable, _) if shape.heights[at] == 0 && is_at_rest(at) && follows_endless_scope() => {
            edits.replace(at, Op::Nop)
        }
        _ => {}
    }
    false
}

/// Drops the cases at either end that the default covers, and turns what is left into a test if that is shorter.
fn shorten_table(body: &mut Body, table: JumpTableId, at: usize, edits: &mut Edits) {
    let targets = &mut body.jump_tables[table];
    let (&default, cases) = targets.split_last().expect("a jump table has a default");
    let Some(first) = cases.iter().position(|&case| case != default) else {
        edits.insert_before(at, Op::Drop);
        return edits.replace(at, Op::jump(default));
    };
    let end = cases.iter().rposition(|&case| case != default).unwrap_or(first) + 1;
    let rebase = [Op::i32(first as i32), Op::Binary(Ty::I32, BinOp::Sub)];
    let is_one_range = cases[first..end].iter().all(|&case| case == cases[first]);
    if is_one_range && body.scopes[default].branch_arity() == 0 {
        let test = [Op::i32((end - first) as i32), Op::Binary(Ty::I32, BinOp::LtU), Op::BrIf(cases[first])];
        rebase.into_iter().chain(test).for_each(|op| edits.insert_before(at, op));
        return edits.replace(at, Op::jump(default));
    }
    let start = if first > cost::constant(Ty::I32, first as i64) + 1 { first } else { 0 };
    if start > 0 {
        rebase.into_iter().for_each(|op| edits.insert_before(at, op));
    }
    if end - start < cases.len() {
        *targets = cases[start..end].iter().copied().chain([default]).collect();
        edits.replace(at, Op::BrTable(table));
    }
}
