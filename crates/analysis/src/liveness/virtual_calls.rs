//! Which slots of a vtable an indirect call can reach, going by where its target comes from.
//!
//! A target of unknown origin may have been copied out of any slot.

use super::vtables::Family;
use crate::flow::{Flow, Value};
use ir::*;
use rustc_hash::FxHashSet;
use toolchains::rust;

/// A trace gives up after this many steps, so that all of them together stay linear.
const TRACE_LIMIT: usize = 64;

/// The slots that a call may load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Offset(Family, u64),
    Any(Family),
}

#[derive(Clone, Copy)]
enum Origin {
    /// This offset from a pointer that was loaded from the object which the call is given, as in C++.
    VtableOfObject(u64),
    /// This offset from some other pointer, as with Rust's trait objects.
    Table(u64),
    /// A field of the object that the call is given, or one beside the pointer to it, as with a callback.
    Field,
    Unknown,
}

impl Origin {
    fn reach(self, family: Family, is_in_formatter: bool) -> Option<Reach> {
        match (family, self) {
            (Family::Rust, Origin::Table(offset) | Origin::VtableOfObject(offset)) if offset >= rust::FIRST_METHOD => {
                Some(Reach::Offset(family, offset))
            }
            (Family::Rust, Origin::Field) if is_in_formatter => None,
            (Family::Cxx | Family::TypeInfo, Origin::VtableOfObject(offset)) => Some(Reach::Offset(family, offset)),
            (Family::TypeInfo, Origin::Field) => None,
            _ => Some(Reach::Any(family)),
        }
    }
}

/// Traces the targets of one function's calls.
pub(super) struct Tracer<'a> {
    module: &'a Module,
    func: FuncId,
    is_formatter: bool,
    flow: Option<Flow>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Target,
    /// The address that the target is loaded from, less this offset.
    Base(u64),
}

impl<'a> Tracer<'a> {
    pub fn new(module: &'a Module, func: FuncId, is_formatter: bool) -> Self {
        Tracer { module, func, is_formatter, flow: None }
    }

    /// What the call at `at` may load. Its target is its last operand, or the first of a call through the host.
    pub fn reaches(&mut self, at: usize) -> Vec<Reach> {
        let code = &self.module.bodies[self.func].code;
        let flow = self.flow.get_or_insert_with(|| Flow::of(self.module, self.func));
        let is_through_host = code[at].callee().is_some();
        let operands = if is_through_host { flow.operands(at).split_first() } else { flow.operands(at).split_last() };
        // Flow has no operands for code that it finds unreachable.
        let Some((&target, arguments)) = operands else { return Vec::new() };
        let origins =
            Call { module: self.module, code, flow, arguments }.trace(target).unwrap_or(vec![Origin::Unknown]);
        let reaches = |origin: Origin| {
            [Family::Cxx, Family::TypeInfo, Family::Rust].map(|family| origin.reach(family, self.is_formatter))
        };
        origins.into_iter().flat_map(reaches).flatten().collect()
    }
}

struct Call<'a> {
    module: &'a Module,
    code: &'a [Op],
    flow: &'a Flow,
    arguments: &'a [Value],
}

impl Call<'_> {
    fn trace(&self, target: Value) -> Option<Vec<Origin>> {
        let (mut origins, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(target, Role::Target)]);
        while let Some((value, role)) = pending.pop() {
            if seen.len() + pending.len() > TRACE_LIMIT {
                return None;
            }
            match (role, value, self.op(value)) {
                _ if !seen.insert((value, role)) => {}
                (_, Value::Merge(merge), _) => {
                    pending.extend(self.flow.alternatives(merge).take(TRACE_LIMIT + 1).map(|value| (value, role)))
                }
                (_, _, Some((Op::Select(_), &[a, b, _]))) => pending.extend([(a, role), (b, role)]),
                (Role::Target, Value::Blank, _) | (Role::Target, _, Some((Op::Const(..) | Op::Address(..), _))) => {}
                (Role::Target, ..) => match self.loaded_from(value)? {
                    (base, _) if self.holds_object(base) => origins.push(Origin::Field),
                    (Value::Blank, _) => return None,
                    (base, offset) => pending.push((base, Role::Base(offset.try_into().ok()?))),
                },
                (Role::Base(offset), ..) => origins.push(self.origin(value, offset)),
            }
        }
        Some(origins)
    }

    /// Of a target that is loaded at `offset` from `base`.
    fn origin(&self, base: Value, offset: u64) -> Origin {
        // The object comes first, or after the place for the result.
        let mut objects = self.arguments.iter().take(2).map(|&it| self.flow.base_and_offset(self.code, it));
        match (base, self.op(base)) {
            _ if objects.any(|object| self.loaded_from(base) == Some(object)) => Origin::VtableOfObject(offset),
            (Value::Blank | Value::Param(_), _) | (_, Some((Op::Load(..) | Op::Const(_, 0), _))) => {
                Origin::Table(offset)
            }
            (_, Some((Op::Address(_, address, symbol), _))) if self.is_start_of(symbol, address) => {
                Origin::Table(offset)
            }
            (_, Some((op, _))) if op.is_call() => Origin::Table(offset),
            _ => Origin::Unknown,
        }
    }

    /// Whether `record` is the object that the call is given, or the pointer to that object was loaded from it.
    fn holds_object(&self, record: Value) -> bool {
        let Some(&object) = self.arguments.first().filter(|_| record != Value::Blank) else { return false };
        self.flow.base_and_offset(self.code, object).0 == record
            || self.loaded_from(object).is_some_and(|(base, _)| base == record)
    }

    fn is_start_of(&self, symbol: SymbolId, address: i64) -> bool {
        let object = self.module.link.as_ref().and_then(|link| link.symbols[symbol].object());
        object.is_some_and(|object| object.extent.start == address as u64)
    }

    /// The op that gives `value`, with its operands.
    fn op(&self, value: Value) -> Option<(Op, &[Value])> {
        let Value::Result(at) = value else { return None };
        Some((self.code[at as usize], self.flow.operands(at as usize)))
    }

    /// The base and the offset of the address, if `value` is loaded.
    fn loaded_from(&self, value: Value) -> Option<(Value, i64)> {
        let (Op::Load(_, place), &[address]) = self.op(value)? else { return None };
        let (base, offset) = self.flow.base_and_offset(self.code, address);
        (place.symbol.is_none() || base == Value::Blank).then_some((base, offset.wrapping_add(place.offset.into())))
    }
}
