//! Where variables are. A location that may no longer be right is left out, which debuggers show as optimized out.

use super::terms::{Reader, Scope, Unit, constant, data_address, linked};
use crate::address_map::AddressMap;
use crate::binary::{Address, Rewritten};
use crate::dead_data::DeadData;
use crate::locals::{Holding, OldLocal, holdings};
use gimli::write::{self, AttributeValue, ConvertResult};
use gimli::{Attribute, Expression, Operation, constants as dw};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(super) struct Locations<'a> {
    rewritten: &'a Rewritten<'a>,
    addresses: &'a AddressMap,
    dead_data: &'a DeadData,
    holdings: FxHashMap<OldLocal, Vec<Holding>>,
}

/// What an expression starts from.
enum Base<'a> {
    /// Memory, the frame base or a constant: it holds as it is.
    Unchanged,
    /// The second field is the rest of the expression.
    Local(u32, &'a [u8]),
    Global(u32, &'a [u8]),
    /// The operand stack, or several locals.
    Lost,
}

impl<'a> Locations<'a> {
    pub fn new(rewritten: &'a Rewritten, addresses: &'a AddressMap, dead_data: &'a DeadData) -> Locations<'a> {
        Locations { rewritten, addresses, dead_data, holdings: holdings(rewritten) }
    }

    pub fn is_in(attribute: &Attribute<Reader>) -> bool {
        use gimli::AttributeValue::*;
        let is_of_code = !matches!(attribute.name(), dw::DW_AT_data_member_location | dw::DW_AT_vtable_elem_location);
        is_of_code && matches!(attribute.value(), Exprloc(_) | LocationListsRef(_) | DebugLocListsIndex(_))
    }

    pub fn convert<'i>(
        &self,
        unit: &mut Unit<'_, 'i>,
        attribute: &Attribute<Reader<'i>>,
        scope: &Scope,
    ) -> ConvertResult<Option<AttributeValue>> {
        let mut list = Vec::new();
        if let gimli::AttributeValue::Exprloc(expression) = attribute.value() {
            if let Some(everywhere) = self.without_locals(unit, expression)? {
                return Ok(Some(AttributeValue::Exprloc(everywhere)));
            }
            for range in &scope.code {
                self.add(unit, range.clone(), expression, &mut list)?;
            }
        } else if let Some(mut old) = unit.read_unit.attr_locations(attribute.value())? {
            while let Some(entry) = old.next()? {
                if let Some(range) = linked(entry.range.begin..entry.range.end) {
                    self.add(unit, range, entry.data, &mut list)?;
                }
            }
        }
        // Only these take a list. Others, such as the bound of an array, go when they need one.
        let takes_list = matches!(attribute.name(), dw::DW_AT_location | dw::DW_AT_frame_base) && !list.is_empty();
        Ok(takes_list.then(|| AttributeValue::LocationListRef(unit.unit.locations.add(write::LocationList(list)))))
    }

    /// The expression, if it holds wherever it held.
    fn without_locals<'i>(
        &self,
        unit: &Unit<'_, 'i>,
        expression: Expression<Reader<'i>>,
    ) -> ConvertResult<Option<write::Expression>> {
        Ok(match base(expression, unit.read_unit.encoding())? {
            Base::Unchanged => unit.convert_expression(unit.read_unit, expression, &|at| self.live_address(at)).ok(),
            Base::Global(old, rest) => self.rewritten.globals.get(&old).map(|&index| based_on(GLOBAL, index, rest)),
            Base::Local(..) | Base::Lost => None,
        })
    }

    fn live_address(&self, address: u64) -> Option<write::Address> {
        let DeadData(dead) = self.dead_data;
        let next = dead.get(dead.partition_point(|range| range.end <= address));
        data_address(address).filter(|_| next.is_none_or(|range| address < range.start))
    }

    /// Adds what holds for the code that was in `old`.
    fn add<'i>(
        &self,
        unit: &Unit<'_, 'i>,
        old: Range<u64>,
        expression: Expression<Reader<'i>>,
        list: &mut Vec<write::Location>,
    ) -> ConvertResult<()> {
        let mut add = |range: Range<Address>, data| {
            list.push(write::Location::StartEnd { begin: constant(range.start), end: constant(range.end), data });
        };
        if let Base::Local(local, rest) = base(expression, unit.read_unit.encoding())? {
            let func = self.rewritten.input.func_at(old.start.try_into().unwrap_or(Address::MAX));
            let Some(holdings) = self.holdings.get(&(func, local)) else { return Ok(()) };
            let ranges = self.addresses.ranges([old]);
            for Holding { range: held, local } in holdings {
                let overlapping = ranges[ranges.partition_point(|range| range.end <= held.start)..].iter();
                for range in overlapping.take_while(|range| range.start < held.end) {
                    add(range.start.max(held.start)..range.end.min(held.end), based_on(LOCAL, *local, rest));
                }
            }
        } else if let Some(data) = self.without_locals(unit, expression)? {
            self.addresses.ranges([old]).into_iter().for_each(|range| add(range, data.clone()));
        }
        Ok(())
    }
}

/// The kinds of `DW_OP_WASM_location`.
const LOCAL: u8 = 0;
const GLOBAL: u8 = 1;

fn based_on(kind: u8, index: u32, rest: &[u8]) -> write::Expression {
    let mut bytes = vec![dw::DW_OP_WASM_location.0, kind];
    wasm_encoder::Encode::encode(&index, &mut bytes);
    bytes.extend(rest);
    write::Expression::raw(bytes)
}

fn base(expression: Expression<Reader>, encoding: gimli::Encoding) -> ConvertResult<Base> {
    use Operation::*;
    let (mut rest, mut base) = (expression.0, Base::Unchanged);
    while !rest.is_empty() {
        let is_first = rest.len() == expression.0.len();
        let operation = Operation::parse(&mut rest, encoding)?;
        // The rest is copied byte for byte, so it must not refer to an entry or an index.
        let is_self_contained = matches!(
            operation,
            StackValue
                | Piece { .. }
                | UnsignedConstant { .. }
                | SignedConstant { .. }
                | PlusConstant { .. }
                | Address { .. }
                | Plus
                | Minus
                | Mul
                | And
                | Or
                | Xor
                | Not
                | Neg
                | Shl
                | Shr
                | Shra
                | Deref { base_type: gimli::UnitOffset(0), .. }
        );
        base = match (operation, base) {
            (WasmLocal { index }, _) if is_first => Base::Local(index, rest.slice()),
            (WasmGlobal { index }, _) if is_first => Base::Global(index, rest.slice()),
            (WasmLocal { .. } | WasmGlobal { .. } | WasmStack { .. } | EntryValue { .. }, _) => return Ok(Base::Lost),
            (_, Base::Local(..) | Base::Global(..)) if !is_self_contained => return Ok(Base::Lost),
            (_, base) => base,
        };
    }
    Ok(base)
}
