//! Removes unreachable code, and the blocks and loops that no branch targets.
//!
//! Passes that add a terminator or remove a branch end with this, to restore the rule that nothing follows a terminator.

use ir::{Body, Module, Op};

pub(crate) fn prune(module: &Module, body: &mut Body) -> bool {
    let mut is_target = vec![false; body.scopes.len()];
    // For each open scope: where it opens, and whether an earlier arm or a missing `else` leads to its end.
    let mut open: Vec<(usize, bool)> = Vec::new();
    let (mut changed, mut at) = (false, 0);
    let (mut reachable, mut is_terminated) = (true, false);
    let mut edits = ir::Edits::default();
    while at < body.code.len() {
        let op = body.code[at];
        if !reachable && !op.ends_arm() {
            let end = arm_end(&body.code, at);
            // The validator does not know that a call or a scope never ends.
            let kept = usize::from(!is_terminated);
            changed |= end - at > kept || op != Op::Unreachable;
            body.code[at..end].fill(Op::Nop);
            body.code[at..at + kept].fill(Op::Unreachable);
            (at, is_terminated) = (end, true);
            continue;
        }
        if let Op::Call(callee) = op {
            reachable = module.funcs[callee].may_return;
            if !reachable && body.code.get(at + 1).is_none_or(|next| next.ends_arm()) {
                edits.insert_after(at, Op::Unreachable);
                is_terminated = true;
            }
        } else if op.is_control() {
            body.for_each_target(op, |target| is_target[target] = true);
            if op.opens().is_some() {
                open.push((at, matches!(op, Op::If(_))));
            } else if op.divides().is_some() {
                let (_, earlier_arm_ends) = open.last_mut().expect("an arm has an opener");
                *earlier_arm_ends = reachable || (*earlier_arm_ends && !matches!(op, Op::Else(_)));
                (reachable, is_terminated) = (true, false);
            } else if let Some(label) = op.closes() {
                let (opener, earlier_arm_ends) = open.pop().expect("an end has an opener");
                let is_plain = matches!(body.code[opener], Op::Block(_) | Op::Loop(_));
                if is_plain && !is_target[label] {
                    (body.code[opener], body.code[at], changed) = (Op::Nop, Op::Nop, true);
                } else {
                    reachable |= earlier_arm_ends || (is_target[label] && !body.scopes[label].is_loop);
                    is_terminated = false;
                }
            } else if op.is_terminator() {
                (reachable, is_terminated) = (false, true);
            }
        }
        at += 1;
    }
    if changed && edits.is_empty() {
        body.code.remove_nops();
    }
    edits.apply(&mut body.code) || changed
}

fn arm_end(code: &[Op], from: usize) -> usize {
    let mut depth = 0;
    let is_end = |op: &Op| {
        let ends = depth == 0 && op.ends_arm();
        depth += i32::from(op.opens().is_some()) - i32::from(op.closes().is_some());
        ends
    };
    code[from..].iter().position(is_end).map_or(code.len(), |length| from + length)
}
