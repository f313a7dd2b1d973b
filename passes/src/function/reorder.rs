//! Moves code so that fewer branches and negations lead to it.
//!
//! ```text
//! block $a  .. c  br_if $a .. return  end  X  unreachable       .. c  if  X  unreachable  end .. return
//! c  eqz  if  X  else  Y  end                                   c  if  Y  else  X  end
//! ```

use super::prune::prune;
use crate::settings::Settings;
use analysis::body::expression::NOT;
use analysis::body::shape::{Arm, Control, Shape};
use analysis::cost;
use ir::{Body, Edits, FuncId, Label, Module, Op};

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    let shape = Shape::of(module, body);
    let mut edits = Edits::default();
    for &control in &shape.controls {
        match body.code[control.at] {
            Op::Br(target) | Op::BrIf(target) => drop(inline_target(body, &shape, control, target, &mut edits)),
            Op::If(label) if body.code[control.at - 1] == NOT => drop(flip(body, &shape, label, &mut edits)),
            _ => {}
        }
    }
    let changed = edits.apply(&mut body.code);
    if changed {
        prune(module, body);
    }
    changed
}

/// The op that has to follow the rest of `arm` when it is moved elsewhere.
fn way_out(body: &Body, arm: &Arm) -> Option<Op> {
    match (body.code[arm.end - 1].is_terminator(), arm.falls_through) {
        (true, _) => Some(Op::Nop),
        (false, false) => Some(Op::Unreachable),
        (false, true) => (!body.scopes[arm.label].is_loop).then(|| Op::jump(arm.label)),
    }
}

/// What it costs for `inner` to end `outer` in place of the code that now does.
fn exchange_cost(body: &Body, shape: &Shape, inner: &Arm, outer: &Arm) -> Option<isize> {
    let size = |op: Op| match op {
        Op::Br(_) => cost::BRANCH as isize,
        Op::Return => 1,
        _ => 0,
    };
    let last = inner.end - 1;
    let becomes_needless = shape.destination(body, last) == shape.spans[outer.label].exit;
    Some(size(way_out(body, outer)?) - if becomes_needless { size(body.code[last]) } else { 0 })
}

/// The code after a block moves to the one branch that reaches it.
fn inline_target(body: &Body, shape: &Shape, branch: Control, label: Label, edits: &mut Edits) -> Option<()> {
    let (span, outer) = (&shape.spans[label], shape.outer_arm(label));
    let inner = &shape.arms[span.first_arm];
    let applies = span.uses == 1
        && label != Label::FUNCTION
        && body.code[span.open] == Op::Block(label)
        && !inner.falls_through
        && body.scopes[label].results == 0
        && shape.heights[span.open] == 0
        && shape.arms[branch.arm].guard == outer.guard
        && span.close + 1 < outer.end;
    if !applies {
        return None;
    }
    let is_conditional = body.code[branch.at] == Op::BrIf(label);
    let saved = if is_conditional { cost::BRANCH } else { cost::BRANCH + cost::SCOPE };
    if exchange_cost(body, shape, inner, outer)? >= saved as isize {
        return None;
    }
    // The block's label now serves the `if`.
    edits.replace(span.open, Op::Nop);
    edits.replace(span.close, Op::Unreachable);
    edits.replace(branch.at, if is_conditional { Op::If(label) } else { Op::Nop });
    edits.move_after(span.close + 1..outer.end, branch.at);
    edits.insert_after(branch.at, way_out(body, outer)?);
    edits.insert_after(branch.at, if is_conditional { Op::End(label) } else { Op::Nop });
    Some(())
}

/// Exchanges the arms of a negated `if`. The rest of the arm around it counts as one if the first never ends.
fn flip(body: &Body, shape: &Shape, label: Label, edits: &mut Edits) -> Option<()> {
    let (span, outer) = (&shape.spans[label], shape.outer_arm(label));
    let first = &shape.arms[span.first_arm];
    if let Some(middle) = shape.else_of(label) {
        edits.move_after(middle + 1..span.close, span.open);
        edits.move_after(middle..middle + 1, span.open);
    } else {
        let applies =
            !first.falls_through && span.uses == 0 && shape.heights[span.open] == 1 && span.close + 1 < outer.end;
        if !applies || exchange_cost(body, shape, first, outer)? > 0 {
            return None;
        }
        edits.move_after(span.close + 1..outer.end, span.open);
        edits.insert_after(span.open, way_out(body, outer)?);
        edits.insert_after(span.open, Op::End(label));
        edits.replace(span.close, Op::Unreachable);
    }
    edits.replace(span.open - 1, Op::Nop);
    Some(())
}
