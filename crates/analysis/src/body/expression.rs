//! Questions about a run of ops: where an operand begins, what it does, and what it may change places with.

use ir::{Body, Effects, Module, Op, Ty, UnOp, ValType};

/// A body's declarations, with which any code that uses them can be read.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
}

/// The longest operand that is looked into, which keeps the passes linear.
const REACH: usize = 160;
/// The most ops that may run when they otherwise would be skipped.
pub const MOST_EAGER_OPS: usize = 8;

impl Context<'_> {
    #[inline]
    pub fn arity(self, op: Op) -> (usize, usize) {
        self.module.arity(self.body, op)
    }

    /// Where the shortest end of `code` begins that leaves just one value and takes none.
    #[inline]
    pub fn operand_start(self, code: &[Op]) -> Option<usize> {
        self.walk_back(code, |needed, pops| needed + pops == 0)
    }

    /// Where the op is that leaves the top value and no other.
    pub fn producer(self, code: &[Op]) -> Option<usize> {
        let at = self.walk_back(code, |needed, _| needed == 0)?;
        (self.arity(code[at]).1 == 1 && !code[at].is_control()).then_some(at)
    }

    /// Goes back through one arm, taking a whole scope as one step, until `is_done` accepts how many values are
    /// still needed after a step's results and how many it pops.
    #[inline]
    fn walk_back(self, code: &[Op], is_done: impl Fn(usize, usize) -> bool) -> Option<usize> {
        let (mut needed, mut depth) = (1, 0);
        for (at, &op) in code.iter().enumerate().rev().take(REACH) {
            let (pops, pushes) = self.arity(op);
            if depth == 0 {
                if op.opens().is_some() || op.divides().is_some() || op.is_terminator() {
                    return None;
                }
                needed = usize::checked_sub(needed, pushes)?;
            }
            depth += usize::from(op.closes().is_some());
            depth -= usize::from(op.opens().is_some());
            if depth == 0 {
                if is_done(needed, pops) {
                    return Some(at);
                }
                needed += pops;
            }
        }
        None
    }

    /// Whether `code` may run when it otherwise would not, or not run when it otherwise would.
    pub fn is_idle(self, code: &[Op]) -> bool {
        code.iter().all(|&op| self.module.effects(op).is_removable() && written_local(op).is_none())
    }

    /// Whether `code` is idle, and cheaper than a branch around it.
    pub fn can_run_eagerly(self, code: &[Op]) -> bool {
        code.len() <= MOST_EAGER_OPS && self.is_idle(code) && !code.iter().any(|&op| op.is_control() || op.is_call())
    }

    /// Whether two runs of ops give the same results in either order.
    pub fn commute(self, first: &[Op], second: &[Op]) -> bool {
        let (mine, theirs) = (self.footprint(first), self.footprint(second));
        let clobbers = |writer: &[Op], other: &[Op]| {
            writer
                .iter()
                .filter_map(|&op| written_local(op))
                .any(|local| other.iter().any(|op| op.local() == Some(local)))
        };
        // A branch or an exception shows the locals to code elsewhere.
        let exposes = |a: &Footprint, b: &Footprint| a.may_leave && b.written != 0;
        !(mine.effects.conflicts().intersects(theirs.effects)
            || exposes(&mine, &theirs)
            || exposes(&theirs, &mine)
            || (mine.written & theirs.touched != 0 && clobbers(first, second))
            || (theirs.written & mine.touched != 0 && clobbers(second, first)))
    }

    fn footprint(self, code: &[Op]) -> Footprint {
        let mut footprint = Footprint::default();
        for &op in code {
            match op {
                Op::LocalGet(local) => footprint.touched |= 1 << (local.0 % 64),
                Op::LocalSet(local) | Op::LocalTee(local) => footprint.written |= 1 << (local.0 % 64),
                _ => {
                    let effects = self.module.effects(op);
                    footprint.effects |= effects;
                    footprint.may_leave |= effects.contains(Effects::DIVERTS) && !(op.is_call() && self.cannot_catch());
                }
            }
        }
        footprint.touched |= footprint.written;
        footprint
    }

    fn cannot_catch(self) -> bool {
        !self.module.features.0.intersects(ir::Features::EXCEPTIONS | ir::Features::LEGACY_EXCEPTIONS)
    }

    /// The type of the one value that `op` leaves, where the op alone tells.
    pub fn result_type(self, op: Op) -> Option<ValType> {
        self.module.result_type(self.body, op)
    }

    /// The type of the value that `code` leaves on top.
    pub fn top_type(self, code: &[Op]) -> Option<ValType> {
        match *code {
            [ref operands @ .., Op::Select(None)] => {
                self.result_type(*operands[..self.operand_start(operands)?].last()?)
            }
            _ => self.result_type(*code.last()?),
        }
    }
}

/// The locals are hashed to one bit each.
#[derive(Default)]
struct Footprint {
    effects: Effects,
    may_leave: bool,
    touched: u64,
    written: u64,
}

#[inline]
pub fn written_local(op: Op) -> Option<ir::Local> {
    if let Op::LocalSet(local) | Op::LocalTee(local) = op { Some(local) } else { None }
}

#[inline]
pub fn may_throw(op: Op) -> bool {
    op.is_call() || matches!(op, Op::Throw(_) | Op::ThrowRef | Op::Rethrow(_))
}

/// Whether `op` leaves 0 or 1.
pub fn is_boolean(op: Op) -> bool {
    match op {
        Op::Binary(_, operator) => operator.is_comparison(),
        _ => matches!(op, Op::Unary(_, UnOp::Eqz) | Op::Const(Ty::I32, 0 | 1)),
    }
}

pub const NOT: Op = Op::Unary(Ty::I32, UnOp::Eqz);
