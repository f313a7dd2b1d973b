//! Removes unreachable code, and the blocks and loops that no branch targets.
//!
//! Passes that add a terminator or remove a branch end with this, to restore the rule that nothing follows a terminator.

use ir::{Body, Edits, Kinds, Module, Op};

pub(crate) fn prune(module: &Module, body: &mut Body) -> bool {
    let (code, mut edits) = (&body.code[..], Edits::default());
    let mut is_target = vec![false; body.scopes.len()];
    // For each open scope: where it opens, and whether an earlier arm or a missing `else` leads to its end.
    let mut open: Vec<(usize, bool)> = Vec::new();
    let (mut reachable, mut is_terminated, mut dead_until) = (true, false, 0);
    for (at, op) in (Kinds::CONTROL | Kinds::CALL).find(code) {
        if at < dead_until {
            continue;
        }
        body.for_each_target(op, |target| is_target[target] = true);
        if let Op::Call(callee) = op {
            reachable = module.funcs[callee].may_return;
        } else if op.opens().is_some() {
            open.push((at, matches!(op, Op::If(_))));
        } else if op.divides().is_some() {
            let (_, earlier_arm_ends) = open.last_mut().expect("an arm has an opener");
            *earlier_arm_ends = reachable || (*earlier_arm_ends && !matches!(op, Op::Else(_)));
            (reachable, is_terminated) = (true, false);
        } else if let Some(label) = op.closes() {
            let (opener, earlier_arm_ends) = open.pop().expect("an end has an opener");
            if matches!(code[opener], Op::Block(_) | Op::Loop(_)) && !is_target[label] {
                [opener, at].into_iter().for_each(|marker| edits.replace(marker, Op::Nop));
            } else {
                reachable |= earlier_arm_ends || (is_target[label] && !body.scopes[label].is_loop);
                is_terminated = false;
            }
        } else if op.is_terminator() {
            (reachable, is_terminated) = (false, true);
        }
        if reachable {
            continue;
        }
        dead_until = arm_end(code, at + 1);
        let mut dead = at + 1..dead_until;
        // The validator does not know that a call or a scope never ends.
        if !is_terminated && (op.is_call() || !dead.is_empty()) {
            match dead.next() {
                Some(first) if code[first] == Op::Unreachable => {}
                Some(first) => edits.replace(first, Op::Unreachable),
                None => edits.insert_after(at, Op::Unreachable),
            }
            is_terminated = true;
        }
        dead.for_each(|at| edits.replace(at, Op::Nop));
    }
    edits.apply(&mut body.code)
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
