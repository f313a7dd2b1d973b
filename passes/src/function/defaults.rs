//! Turns a local's default value, which an `if` then overwrites, into the `else` of that `if`.
//!
//! ```text
//! v  local.set $x  c  if  E  local.set $x  end        c  if (result)  E  else  v  end  local.set $x
//! ```

use crate::settings::Settings;
use analysis::body::expression::{Context, may_throw, written_local};
use analysis::body::shape::{Control, Shape};
use ir::{Body, Edits, FuncId, Label, Local, Module, Op, Scope};

/// How many ops may lie between the two writes.
const REACH: usize = 200;

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    if !body.code.windows(2).any(|pair| matches!(pair, [Op::LocalSet(_), Op::End(_)])) {
        return false;
    }
    let shape = Shape::of(module, body);
    let mut edits = Edits::default();
    for &control in &shape.controls {
        if let [.., Op::LocalSet(local), Op::End(label)] = body.code[..=control.at]
            && let Some(default) = find_default(Context { module, body }, &shape, control, label, local)
        {
            body.scopes[label] = Scope::yielding(body.locals[local]);
            edits.replace(control.at - 1, Op::Else(label));
            edits.move_before(default..default + 1, control.at);
            edits.replace(default + 1, Op::Nop);
            edits.insert_after(control.at, Op::LocalSet(local));
        }
    }
    edits.apply(&mut body.code)
}

/// Where the default is, if only the path around the `if` can see it.
fn find_default(cx: Context, shape: &Shape, end: Control, label: Label, local: Local) -> Option<usize> {
    let (code, span) = (&cx.body.code, &shape.spans[label]);
    if code[span.open] != Op::If(label) || span.uses > 0 || shape.else_of(label).is_some() {
        return None;
    }
    let earliest = shape.outer_arm(label).start.max(end.at.saturating_sub(REACH));
    let set = (earliest..end.at - 1).rfind(|&at| code[at].local() == Some(local)).filter(|&at| at < span.open)?;
    let [.., value @ (Op::Const(..) | Op::LocalGet(_)), Op::LocalSet(_)] = code[..=set] else { return None };
    let keeps_value = |op: &Op| value.local().is_none_or(|source| written_local(*op) != Some(source));
    let stays_inside = |&op: &Op| {
        let mut stays = !(may_throw(op) && shape.arms[end.arm].guard != 0);
        cx.body.for_each_target(op, |to| stays &= to == Label::FUNCTION || shape.spans[to].open > span.open);
        stays
    };
    let before = &code[set + 1..span.open];
    let applies = value.local() != Some(local)
        && before.iter().all(|op| !op.is_control() && keeps_value(op))
        && code[set + 1..end.at].iter().all(stays_inside);
    applies.then_some(set - 1)
}
