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
/// Below this, a token names a local. Its bits hold the type, whether it is a write, and one more than how many ops
/// ago the local was last named.
const FIRST_OP: u32 = NEW_LOCAL * (LONGEST as u32 + 1);
const WRITES: u32 = 4;
const NEW_LOCAL: u32 = 8;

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
    pub is_new_param: bool,
    pub writes_local: bool,
}

impl Text {
    pub fn of(module: &Module) -> Text {
        let calls = Calls::of(module);
        let mut is_recursive = vec![false; module.bodies.len()];
        calls.bottom_up(module).into_iter().for_each(|(func, recursive)| is_recursive[func] = recursive);
        let heat = heat_of_ops(module);
        let local_kind = |token: u32| {
            let writes_local = token & WRITES != 0;
            let is_new_param = token / NEW_LOCAL == 1 && !writes_local;
            Kind { size: cost::LOCAL as u8, pops: writes_local.into(), pushes: 1, is_new_param, writes_local }
        };
        let mut text = Text { tokens: Vec::new(), kinds: (0..FIRST_OP).map(local_kind).collect(), funcs: Vec::new() };
        let mut known = FxHashMap::default();
        for func in module.defined_funcs() {
            let body = &module.bodies[func];
            text.funcs.push((text.tokens.len() as u32, func));
            let mut last_named = vec![None; body.locals.len()];
            // A handler would see the local unwritten.
            let catches = body.code.iter().any(|op| matches!(op, Op::Try(_) | Op::TryTable(..)));
            for (at, (&op, &heat)) in body.code.iter().zip(&heat[func]).enumerate() {
                let token = match op {
                    _ if heat == Heat::Hot || op.is_control() => BARRIER,
                    Op::LocalTee(_) if catches => BARRIER,
                    Op::LocalGet(local) | Op::LocalTee(local) => Ty::of(body.locals[local]).map_or(BARRIER, |ty| {
                        let distance = last_named[local].replace(at).map(|last| at - last).filter(|&it| it < LONGEST);
                        let writes = if op == Op::LocalTee(local) { WRITES } else { 0 };
                        NEW_LOCAL * (1 + distance.unwrap_or(0) as u32) + writes + ty as u32
                    }),
                    Op::LocalSet(_) | Op::Opaque(_) => BARRIER,
                    // A frame more in each turn of a recursion could overflow the stack.
                    Op::Call(callee) if is_recursive[callee] && is_recursive[func] => BARRIER,
                    _ => *known.entry(op).or_insert_with(|| {
                        let (pops, pushes) = module.arity(body, op);
                        let size = cost::op(module, body, op) as u8;
                        text.kinds.push(Kind {
                            size,
                            pops: pops as u8,
                            pushes: pushes as u8,
                            is_new_param: false,
                            writes_local: false,
                        });
                        if pops > 16 || pushes > 1 { BARRIER } else { text.kinds.len() as u32 - 1 }
                    }),
                };
                text.tokens.push(token);
            }
            text.tokens.push(BARRIER);
        }
        text
    }

    /// The token at `offset` in the run from `start`, to which a local that was last named before the run is new.
    #[inline]
    pub fn token(&self, start: u32, offset: usize) -> u32 {
        let token = self.tokens[start as usize + offset];
        if token < FIRST_OP && (token / NEW_LOCAL) as usize > offset + 1 {
            NEW_LOCAL + token % NEW_LOCAL
        } else {
            token
        }
    }

    pub fn locate(&self, position: u32) -> (FuncId, usize) {
        let (start, func) = self.funcs[self.funcs.partition_point(|&(start, _)| start <= position) - 1];
        (func, (position - start) as usize)
    }
}
