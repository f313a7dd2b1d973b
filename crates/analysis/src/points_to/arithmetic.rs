//! What operators make of atoms. Any that is not listed exposes its operands.

use super::atoms::*;
use super::objects::{Kind, Objects};
use ir::{BinOp, Ty, UnOp};
use smallvec::smallvec;

/// Frames are aligned to this. A mask below it tests alignment, and leaves too little of an address to matter.
const ALIGNMENT: i32 = 16;

fn either() -> Atoms {
    smallvec![Atom::Number(0), Atom::Number(1)]
}

impl Objects<'_> {
    /// Whether the value may be zero, and whether it may be anything else.
    pub fn truths(&self, atoms: &[Atom]) -> (bool, bool) {
        let is_zero = |atom: Atom| match atom {
            Atom::Place(object, span) if self.is_frame(object) && span.exact().is_some_and(is_near) => Some(false),
            _ => self.bits(atom).map(|bits| bits == 0),
        };
        (atoms.iter().any(|&it| is_zero(it) != Some(false)), atoms.iter().any(|&it| is_zero(it) != Some(true)))
    }

    pub fn unary(&mut self, ty: Ty, operator: UnOp, operand: Operand) -> Halves {
        let low = || Atoms::from_slice(operand.low);
        match (ty, operator) {
            (Ty::I32, UnOp::Eqz) => {
                let (may_be_zero, may_be_other) = self.truths(operand.low);
                let answers = [may_be_zero.then_some(Atom::Number(1)), may_be_other.then_some(Atom::Number(0))];
                Halves::narrow(answers.into_iter().flatten().collect())
            }
            (_, UnOp::Reinterpret(_)) => operand.copied(),
            (_, UnOp::Wrap) => Halves::narrow(low()),
            (_, UnOp::ExtendU) => Halves { low: low(), high: only(Atom::Number(0)) },
            _ => match number(ty, operand).and_then(|bits| operator.apply(ty, bits)) {
                Some(bits) => Halves::number(bits),
                None if operator == UnOp::Eqz => Halves::narrow(either()),
                None if operator == UnOp::ExtendS => Halves { low: low(), high: only(Atom::Unknown) },
                None => self.disguise(&[operand]),
            },
        }
    }

    pub fn binary(&mut self, ty: Ty, operator: BinOp, left: Operand, right: Operand) -> Halves {
        use BinOp::*;
        if ty == Ty::I32 {
            return Halves::narrow(self.combine(operator, left.low, right.low));
        }
        let (zero, numbers) = (only(Atom::Number(0)), (number(ty, left), number(ty, right)));
        match (operator, numbers) {
            (_, (Some(a), Some(b))) => operator.apply(ty, a, b).map_or_else(Halves::unknown, Halves::number),
            _ if operator.is_comparison() => Halves::narrow(either()),
            (Shl, (_, Some(32))) => Halves { low: zero, high: Atoms::from_slice(left.low) },
            (ShrU, (_, Some(32))) => Halves { low: Atoms::from_slice(left.high), high: zero },
            (And | Or, _) => Halves {
                low: self.combine(operator, left.low, right.low),
                high: self.combine(operator, left.high, right.high),
            },
            _ => self.disguise(&[left, right]),
        }
    }

    fn disguise(&mut self, operands: &[Operand]) -> Halves {
        operands.iter().for_each(|&operand| self.expose_value(operand));
        Halves::unknown()
    }

    /// A 32-bit operator on every pair of alternatives.
    pub fn combine(&mut self, operator: BinOp, left: &[Atom], right: &[Atom]) -> Atoms {
        if let (&[a], &[b]) = (left, right) {
            return self.apply(operator, a, b);
        }
        let mut results = Atoms::new();
        for &a in left {
            for &b in right {
                for result in self.apply(operator, a, b) {
                    if results.last() != Some(&result) {
                        results.push(result);
                    }
                }
            }
        }
        results
    }

    fn apply(&mut self, operator: BinOp, left: Atom, right: Atom) -> Atoms {
        use {Atom::*, BinOp::*};
        let computed = |a: i32, b: i32| operator.apply(Ty::I32, a.into(), b.into()).map(|bits| Number(bits as i32));
        if operator.is_comparison() {
            // A conservative collector takes any number that falls within its pool for a pointer into it.
            if let (Place(object, _), Unknown) | (Unknown, Place(object, _)) = (left, right)
                && !matches!(operator, Eq | Ne)
                && matches!(self.kind(object), Kind::Data { is_read_only: false, .. })
            {
                self.expose(object);
            }
            return self.bits(left).zip(self.bits(right)).and_then(|(a, b)| computed(a, b)).map_or_else(either, only);
        }
        let is_address = |atom: Atom| matches!(atom, Place(object, _) if !matches!(self.kind(object), Kind::Slot(_)));
        let (left, right) = if operator.mirrored() == Some(operator) && !is_address(left) && !matches!(right, Number(_))
        {
            (right, left)
        } else {
            (left, right)
        };
        only(match (operator, left, right) {
            (_, Number(a), Number(b)) => computed(a, b).unwrap_or(Unknown),
            (Or, atom, Number(0)) | (And, atom, Number(-1)) => atom,
            (And, _, Number(0)) => Number(0),
            (Add | Sub, Garbage, Number(_) | Garbage) => Garbage,
            (_, Place(object, span), Number(number)) if is_address(left) => {
                match self.moved(operator, object, span, number) {
                    Some(span) => Place(object, span),
                    None if operator == And && (0..ALIGNMENT).contains(&number) => Unknown,
                    None => self.worn(left, right),
                }
            }
            // An unknown index that leads to another object is a difference, and so has exposed this one.
            (Add | Sub, Place(object, _), Unknown | Garbage) if is_address(left) => Place(object, Span::ANY),
            (Sub, Place(a, from), Place(b, to)) if a == b && *self.kind(a) != Kind::Bundle => {
                // Two frames of one function are different objects at run time.
                let is_one = matches!(self.kind(a), Kind::Data { .. });
                match from.exact().zip(to.exact()) {
                    Some((from, to)) if is_one => Number(from.wrapping_sub(to)),
                    _ => Unknown,
                }
            }
            _ => self.worn(left, right),
        })
    }

    /// Where a place is after an operator that keeps it in its object.
    fn moved(&self, operator: BinOp, object: ObjectId, span: Span, number: i32) -> Option<Span> {
        let aligns = operator == BinOp::And && number < 0 && number.wrapping_neg().count_ones() == 1;
        let sets_low_bits = operator == BinOp::Or && (0..ALIGNMENT).contains(&number);
        match operator {
            BinOp::Add => return Some(span.plus(number)),
            BinOp::Sub => return Some(span.plus(number.wrapping_neg())),
            _ if aligns || sets_low_bits => {}
            _ => return None,
        }
        let base = match self.kind(object) {
            Kind::Data { extent, .. } => Some(extent.start as i32),
            Kind::Frame(_) if number >= -ALIGNMENT => Some(0),
            _ => None,
        };
        // The start of a page is a way to the other objects in it.
        if number < -ALIGNMENT && base.is_none_or(|base| base & number != base) {
            return None;
        }
        Some(match base.zip(span.exact()) {
            Some((base, offset)) => {
                let address = base.wrapping_add(offset);
                Span::at(if aligns { address & number } else { address | number }.wrapping_sub(base))
            }
            None => span.hull(span.plus(if aligns { number + 1 } else { number })),
        })
    }

    fn worn(&mut self, left: Atom, right: Atom) -> Atom {
        self.expose_all(&[left, right]);
        Atom::Unknown
    }
}

/// Whether an offset is too small to wrap around to null.
fn is_near(offset: i32) -> bool {
    offset.unsigned_abs() < 1 << 12
}

fn number(ty: Ty, value: Operand) -> Option<i64> {
    match *value.low {
        [Atom::Number(bits)] if ty.bits() == 32 => Some(bits.into()),
        _ => value.wide_number().filter(|_| ty.bits() == 64),
    }
}
