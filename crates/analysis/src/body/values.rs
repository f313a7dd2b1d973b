//! Value numbers: ops that get the same number leave the same value. Also what is known of each value.

use ir::{BinOp, Local, Op, SymbolId, Ty, UnOp};
use rustc_hash::FxHashMap;

pub type Number = u32;
pub const UNKNOWN: Number = 0;

/// A stretch of code without branches. Later ones have higher numbers.
pub type Region = u32;

#[derive(Clone, Copy)]
pub struct Value {
    /// The op and operands that give it, or `Nop`.
    pub op: Op,
    pub operands: [Number; 2],
    /// As an unsigned integer, it fits in this many bits.
    pub width: u8,
    /// A local that held it, and may still.
    pub holder: Option<Local>,
    /// Whether it is other than zero, as a branch has shown for a region.
    pub truth: Option<(bool, Region)>,
    /// The highest offset from it that an access has shown to be in bounds, and where.
    pub reach: Option<(u32, Region)>,
    /// The values whose newest operand is this one form a list, which is nearly always too short to be worth hashing.
    last_user: Number,
    previous_user: Number,
    /// What to use in its place.
    same_as: Number,
}

const MOST_USERS_SEARCHED: usize = 24;

pub struct Values {
    list: Vec<Value>,
    constants: FxHashMap<(Ty, i64, Option<SymbolId>), Number>,
}

impl std::ops::Index<Number> for Values {
    type Output = Value;
    fn index(&self, number: Number) -> &Value {
        &self.list[number as usize]
    }
}

impl std::ops::IndexMut<Number> for Values {
    fn index_mut(&mut self, number: Number) -> &mut Value {
        &mut self.list[number as usize]
    }
}

const BLANK: Value = Value {
    op: Op::Nop,
    operands: [UNKNOWN; 2],
    width: 64,
    holder: None,
    truth: None,
    reach: None,
    last_user: UNKNOWN,
    previous_user: UNKNOWN,
    same_as: UNKNOWN,
};

impl Values {
    pub fn with_capacity(capacity: usize) -> Values {
        let mut list = Vec::with_capacity(capacity + 1);
        list.push(BLANK);
        Values { list, constants: FxHashMap::with_capacity_and_hasher(capacity / 8, Default::default()) }
    }

    pub fn fresh(&mut self) -> Number {
        self.list.push(BLANK);
        self.list.len() as Number - 1
    }

    pub fn constant(&self, number: Number) -> Option<i64> {
        if let Op::Const(_, bits) = self[number].op { Some(bits) } else { None }
    }

    fn add(&mut self, op: Op, operands: [Number; 2]) -> Number {
        self.list.push(Value { op, operands, width: self.width(op, operands), ..BLANK });
        self.list.len() as Number - 1
    }

    /// The number of a constant or an address.
    pub fn of_constant(&mut self, op: Op) -> Number {
        let key = match op {
            Op::Const(ty, bits) => (ty, bits, None),
            Op::Address(ty, bits, symbol) => (ty, bits, Some(symbol)),
            _ => return self.fresh(),
        };
        let next = self.list.len() as Number;
        let number = *self.constants.entry(key).or_insert(next);
        if number == next { self.add(op, [UNKNOWN; 2]) } else { number }
    }

    /// The number of what `op` gives. The second operand of a load is the state of memory.
    pub fn of(&mut self, op: Op, operands: [Number; 2]) -> Number {
        if let Some(constant) = self.folded(op, operands) {
            return self.of_constant(constant);
        }
        let newest = operands[0].max(operands[1]);
        let users = std::iter::successors(Some(self[newest].last_user), |&user| Some(self[user].previous_user));
        let mut users = users.take_while(|&user| user != UNKNOWN).take(MOST_USERS_SEARCHED);
        if let Some(known) = users.find(|&user| self[user].operands == operands && self[user].op == op) {
            return if self[known].same_as == UNKNOWN { known } else { self[known].same_as };
        }
        let number = self.add(op, operands);
        self[number].previous_user = std::mem::replace(&mut self[newest].last_user, number);
        number
    }

    /// Says that a load from a new state of memory gives `number`.
    pub fn equate(&mut self, load: Op, operands: [Number; 2], number: Number) {
        let loaded = self.of(load, operands);
        self[loaded].same_as = number;
    }

    fn folded(&self, op: Op, [left, right]: [Number; 2]) -> Option<Op> {
        Some(match op {
            Op::Unary(ty, operator) => Op::Const(operator.result(ty), operator.apply(ty, self.constant(left)?)?),
            Op::Binary(ty, operator) => {
                let right = self.constant(right)?;
                let bits = match self.constant(left) {
                    Some(left) => operator.apply(ty, left, right)?,
                    None => decided_by_width(operator, self[left].width, ty.unsigned(right))?,
                };
                Op::Const(operator.result(ty), bits)
            }
            _ => return None,
        })
    }

    fn width(&self, op: Op, [left, right]: [Number; 2]) -> u8 {
        use BinOp::*;
        let width = |ty: Ty, number: Number| self[number].width.min(ty.bits() as u8);
        match op {
            Op::Const(ty, bits) => 64 - ty.unsigned(bits).leading_zeros() as u8,
            Op::Load(access, _) if !access.signed => 8 * access.bytes,
            Op::Unary(_, UnOp::Eqz) => 1,
            Op::Unary(_, UnOp::Clz | UnOp::Ctz | UnOp::Popcnt) => 7,
            Op::Unary(_, UnOp::ExtendU | UnOp::Wrap) => width(Ty::I32, left),
            Op::Binary(_, operator) if operator.is_comparison() => 1,
            Op::Binary(ty, operator) => {
                let (a, b) = (width(ty, left), width(ty, right));
                match (operator, self.constant(right).map(|shift| (shift as u32 % ty.bits()) as u8)) {
                    (And | RemU, _) => a.min(b),
                    (Or | Xor, _) => a.max(b),
                    (Add, _) => a.max(b) + 1,
                    (Mul, _) => a + b,
                    (Shl, Some(shift)) => a + shift,
                    (ShrU, Some(shift)) => a.saturating_sub(shift),
                    (ShrU | DivU, _) => a,
                    _ => 64,
                }
            }
            _ => 64,
        }
    }

    /// Whether `op` leaves its first operand as it is.
    pub fn is_identity(&self, op: Op, [left, right]: [Number; 2]) -> bool {
        let width = self[left].width;
        match op {
            Op::Binary(_, BinOp::And) => self.constant(right).is_some_and(|mask| mask.trailing_ones() >= width.into()),
            Op::Unary(_, UnOp::Extend8) => width < 8,
            Op::Unary(_, UnOp::Extend16) => width < 16,
            Op::Unary(_, UnOp::Extend32) => width < 32,
            _ => false,
        }
    }
}

/// The result of comparing a value of this width with a constant that is out of its range.
fn decided_by_width(operator: BinOp, width: u8, right: u64) -> Option<i64> {
    right.checked_shr(width.into()).filter(|&excess| excess != 0)?;
    match operator {
        BinOp::Ne | BinOp::LtU | BinOp::LeU => Some(1),
        BinOp::Eq | BinOp::GtU | BinOp::GeU => Some(0),
        _ => None,
    }
}
