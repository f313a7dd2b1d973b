//! Finds the sums and differences that go straight into a comparison, as in `memmove`'s test for an overlap.

use ir::*;

/// Marks their positions.
pub(super) fn only_compared(module: &Module, body: &Body) -> Vec<bool> {
    let mut marks = vec![false; body.code.len()];
    // For each operand since the last control op, the sums that it is made of.
    let mut stack: Vec<Vec<usize>> = Vec::new();
    for (at, &op) in body.code.iter().enumerate() {
        if op.is_control() {
            stack.clear();
            continue;
        }
        let (pops, pushes) = module.arity(body, op);
        let mut sums = Vec::new();
        for operand in stack.drain(stack.len().saturating_sub(pops)..) {
            sums = longer_with_shorter(sums, operand);
        }
        match op {
            Op::Binary(_, BinOp::Add | BinOp::Sub) => {
                sums.push(at);
                stack.push(sums);
                continue;
            }
            Op::Binary(_, operator) if operator.is_comparison() => sums.into_iter().for_each(|sum| marks[sum] = true),
            _ => {}
        }
        stack.resize(stack.len() + pushes, Vec::new());
    }
    marks
}

fn longer_with_shorter(a: Vec<usize>, b: Vec<usize>) -> Vec<usize> {
    let (mut longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
    longer.extend(shorter);
    longer
}
