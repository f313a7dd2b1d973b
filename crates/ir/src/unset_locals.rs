//! Lets passes move code without regard to the rule for locals that have no default value.
//!
//! A validator wants such a local set in a scope around each read. Passes only keep it set on every path to the read.
//! Where they break the stricter rule, the writer makes the local nullable, and casts each value that it reads.

use crate::body::Body;
use crate::op::Op;
use wasmparser::ValType;

/// For each local, whether a validator would take it for unset at one of its reads. Empty if there is none.
pub(crate) fn seemingly_unset(body: &Body, params: usize) -> Vec<bool> {
    if body.locals[params..].iter().all(ValType::is_defaultable) {
        return Vec::new();
    }
    let mut is_set: Vec<_> =
        body.locals.iter().enumerate().map(|(at, ty)| at < params || ty.is_defaultable()).collect();
    let mut seems_unset = vec![false; is_set.len()];
    // The locals in the order in which they were set, and how many of them were as each open arm began.
    let (mut set, mut floors) = (Vec::new(), Vec::new());
    for &op in body.code.iter() {
        match op {
            Op::LocalGet(local) => seems_unset[local] |= !is_set[local],
            Op::LocalSet(local) | Op::LocalTee(local) if !is_set[local] => {
                is_set[local] = true;
                set.push(local);
            }
            _ => {}
        }
        if op.ends_arm() {
            for local in set.drain(floors.pop().expect("an arm has begun")..) {
                is_set[local] = false;
            }
        }
        if op.opens().or(op.divides()).is_some() {
            floors.push(set.len());
        }
    }
    seems_unset
}
