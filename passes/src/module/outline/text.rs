//! The module's code as one string of tokens.

use crate::analysis::calls::Calls;
use crate::analysis::heat::{Heat, heat_of_ops};
use crate::cost;
use ir::{FuncId, Module, Op, Ty};
use rustc_hash::FxHashMap;

/// The longest run, in ops.
pub(super) const LONGEST: usize = 48;

/// An op that no run may hold.
pub(super) const BARRIER: u32 = 0;
/// Below this, a token reads a local: its type, and how many ops ago it was last read, or 0.
const FIRST_OP: u32 = 4 + 4 * LONGEST as u32 + 4;

pub(super) struct Text {
    pub tokens: Vec<u32>,
    /// Indexed by token.
    pub kinds: Vec<Kind>,
    /// Where each function starts.
    funcs: Vec<(u32, FuncId)>,
}

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub size: u8,
    pub pops: u8,
    pub pushes: u8,
}

impl Text {
    pub fn of(module: &Module) -> Text {
        let calls = Calls::of(module);
        let mut is_recursive = vec![false; module.bodies.len()];
        calls.bottom_up(module).into_iter().for_each(|(func, recursive)| is_recursive[func] = recursive);
        let heat = heat_of_ops(module);
        let read = Kind { size: cost::LOCAL as u8, pops: 0, pushes: 1 };
        let mut text = Text { tokens: Vec::new(), kinds: vec![read; FIRST_OP as usize], funcs: Vec::new() };
        let mut known = FxHashMap::default();
        for func in module.defined_funcs() {
            let body = &module.bodies[func];
            text.funcs.push((text.tokens.len() as u32, func));
            let mut last_read = vec![None; body.locals.len()];
            for (at, (&op, &heat)) in body.code.iter().zip(&heat[func]).enumerate() {
                let token = match op {
                    _ if heat == Heat::Hot || op.is_control() => BARRIER,
                    Op::LocalGet(local) => Ty::of(body.locals[local]).map_or(BARRIER, |ty| {
                        let distance = last_read[local].replace(at).map(|last| at - last).filter(|&it| it < LONGEST);
                        4 + 4 * distance.unwrap_or(0) as u32 + ty as u32
                    }),
                    Op::LocalSet(_) | Op::LocalTee(_) | Op::Opaque(_) => BARRIER,
                    // A frame more in each turn of a recursion could overflow the stack.
                    Op::Call(callee) if is_recursive[callee] && is_recursive[func] => BARRIER,
                    _ => *known.entry(op).or_insert_with(|| {
                        let (pops, pushes) = module.arity(body, op);
                        let size = cost::op(module, body, op) as u8;
                        text.kinds.push(Kind { size, pops: pops as u8, pushes: pushes as u8 });
                        if pops > 16 || pushes > 1 { BARRIER } else { text.kinds.len() as u32 - 1 }
                    }),
                };
                text.tokens.push(token);
            }
            text.tokens.push(BARRIER);
        }
        text
    }

    /// The token at `offset` in the run from `start`, to which a local that was last read before the run is new.
    #[inline]
    pub fn token(&self, start: u32, offset: usize) -> u32 {
        let token = self.tokens[start as usize + offset];
        if token < FIRST_OP && token as usize / 4 > offset + 1 { 4 + token % 4 } else { token }
    }

    pub fn is_new_local(token: u32) -> bool {
        token / 4 == 1
    }

    pub fn locate(&self, position: u32) -> (FuncId, usize) {
        let (start, func) = self.funcs[self.funcs.partition_point(|&(start, _)| start <= position) - 1];
        (func, (position - start) as usize)
    }
}
