//! What is known of the linker's stack.

use super::value::{MAX_DEPTH, STACK_TOP, Value};
use ir::Access;
use std::collections::BTreeMap;
use std::ops::Range;

const WIDEST: i64 = 8;

#[derive(Clone, PartialEq)]
pub(super) struct Stack {
    pub pointer: Value,
    /// The width and value of each store that still stands, by its address. None overlap.
    cells: BTreeMap<i64, (u8, Value)>,
}

impl Stack {
    pub fn fresh() -> Stack {
        Stack { pointer: Value::Stack(STACK_TOP), cells: BTreeMap::new() }
    }

    pub fn unknown() -> Stack {
        Stack { pointer: Value::Unknown, cells: BTreeMap::new() }
    }

    /// Whether these bytes belong to a frame of the run's own.
    pub fn owns(bytes: &Range<i64>) -> bool {
        STACK_TOP - MAX_DEPTH <= bytes.start && bytes.end <= STACK_TOP
    }

    pub fn values(&self) -> impl Iterator<Item = (i64, Value)> {
        self.cells.iter().map(|(&address, &(_, value))| (address, value))
    }

    pub fn forget_contents(&mut self, spared: Option<i64>) {
        self.cells.retain(|&address, _| Some(address) == spared);
    }

    /// Forgets the frames of the calls that have returned.
    pub fn forget_dead_frames(&mut self) {
        if let Value::Stack(pointer) = self.pointer {
            self.cells = self.cells.split_off(&pointer);
        }
    }

    pub fn join(&mut self, other: &Stack) {
        self.pointer = self.pointer.join(other.pointer);
        self.cells.retain(|address, cell| other.cells.get(address) == Some(cell));
    }

    pub fn load(&self, address: i64, access: Access) -> Value {
        match self.cells.get(&address) {
            Some(&(bytes, Value::Number(bits))) if bytes >= access.bytes => Value::Number(access.extend(bits)),
            Some(&(bytes, place))
                if bytes == access.bytes && access == Access::whole(access.ty) && access.ty.is_int() =>
            {
                place
            }
            _ => {
                let mut bytes = (address..address + i64::from(access.bytes)).rev().map(|at| self.byte(at));
                let bits = bytes.try_fold(0, |bits, byte| Some(bits << 8 | i64::from(byte?)));
                bits.map_or(Value::Unknown, |bits| Value::Number(access.extend(bits)))
            }
        }
    }

    fn byte(&self, address: i64) -> Option<u8> {
        match self.cells.range(..=address).next_back()? {
            (&start, &(bytes, Value::Number(bits))) if address < start + i64::from(bytes) => {
                Some(bits.to_le_bytes()[(address - start) as usize])
            }
            _ => None,
        }
    }

    pub fn store(&mut self, address: i64, access: Access, value: Value) {
        if self.cells.get(&address).is_none_or(|&(bytes, _)| bytes != access.bytes) {
            self.clear(address..address + i64::from(access.bytes));
        }
        match value {
            Value::Number(_) => self.cells.insert(address, (access.bytes, value)),
            Value::Address(..) | Value::Stack(_) if access == Access::whole(access.ty) => {
                self.cells.insert(address, (access.bytes, value))
            }
            // Bytes of an address keep their meaning only together.
            _ => self.cells.remove(&address),
        };
    }

    /// Keeps the bytes of a number that lie outside `range`.
    fn clear(&mut self, range: Range<i64>) {
        let overlaps = |&start: &i64, &mut (bytes, _): &mut (u8, Value)| start + i64::from(bytes) > range.start;
        let removed: Vec<_> = self.cells.extract_if(range.start - WIDEST..range.end, overlaps).collect();
        for (start, (bytes, value)) in removed {
            let Value::Number(bits) = value else { continue };
            for (address, byte) in (start..start + i64::from(bytes)).zip(bits.to_le_bytes()) {
                if !range.contains(&address) {
                    self.cells.insert(address, (1, Value::Number(byte.into())));
                }
            }
        }
    }
}
