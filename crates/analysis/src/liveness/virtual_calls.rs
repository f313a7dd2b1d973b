//! Which slots of a C++ vtable an indirect call can reach.
//!
//! A virtual call loads a vtable's address point from the object that it is given, and its target from a constant offset
//! after that. Any other call may have a target that was copied out of any slot.

use crate::flow::{Flow, Value};
use ir::link::{Link, Pointer, SymbolKind};
use ir::*;
use rustc_hash::FxHashSet;

/// A trace gives up after this many steps, so that all of them together stay linear.
const TRACE_LIMIT: usize = 64;

/// The slots that a call may load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Offset(u64),
    /// The target is a pointer to a member, or was kept somewhere on the way.
    Any,
}

/// Traces the targets of one function's calls.
pub(super) struct Tracer<'a> {
    module: &'a Module,
    func: FuncId,
    flow: Option<Flow>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Target,
    /// The address that the target is loaded from, less this offset.
    Base(i64),
}

impl<'a> Tracer<'a> {
    pub fn new(module: &'a Module, func: FuncId) -> Self {
        Tracer { module, func, flow: None }
    }

    /// What the call at `at` may load. Its target is its last operand, or the first of a call through the host.
    pub fn reaches(&mut self, at: usize) -> Vec<Reach> {
        let code = &self.module.bodies[self.func].code;
        let flow = self.flow.get_or_insert_with(|| Flow::of(self.module, self.func));
        let is_through_host = code[at].callee().is_some();
        let operands = if is_through_host { flow.operands(at).split_first() } else { flow.operands(at).split_last() };
        // Flow has no operands for code that it finds unreachable.
        let Some((&target, arguments)) = operands else { return Vec::new() };
        trace(code, flow, target, arguments).unwrap_or(vec![Reach::Any])
    }
}

fn trace(code: &[Op], flow: &Flow, target: Value, arguments: &[Value]) -> Option<Vec<Reach>> {
    // The object comes first, or after the place for the result.
    let objects: Vec<_> = arguments.iter().take(2).map(|&argument| flow.base_and_offset(code, argument)).collect();
    let (mut reaches, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(target, Role::Target)]);
    while let Some((value, role)) = pending.pop() {
        if !seen.insert((value, role)) {
            continue;
        }
        let at = match value {
            _ if seen.len() + pending.len() > TRACE_LIMIT => return None,
            Value::Blank if role == Role::Target => continue,
            Value::Blank | Value::Param(_) | Value::Caught => return None,
            Value::Merge(merge) => {
                pending.extend(flow.alternatives(merge).take(TRACE_LIMIT + 1).map(|value| (value, role)));
                continue;
            }
            Value::Result(at) => at as usize,
        };
        match (role, code[at], flow.operands(at)) {
            (_, Op::Select(_), &[a, b, _]) => pending.extend([(a, role), (b, role)]),
            (Role::Target, Op::Const(..) | Op::Address(..), _) => {}
            (Role::Target, Op::Load(_, slot), &[base]) if slot.symbol.is_none() => {
                let (base, offset) = flow.base_and_offset(code, base);
                pending.push((base, Role::Base(offset.wrapping_add(slot.offset.into()))))
            }
            (Role::Base(slot), Op::Load(_, field), &[holder]) => {
                let (base, offset) = flow.base_and_offset(code, holder);
                if !objects.contains(&(base, offset.wrapping_add(field.offset.into()))) {
                    return None;
                }
                reaches.push(Reach::Offset(slot.try_into().ok()?));
            }
            _ => return None,
        }
    }
    Some(reaches)
}

/// Shows `visit` each pointer of a vtable, with its offsets from the address points that may precede it.
///
/// An address point follows the offset to the top of the object, and a type's address or a null.
pub(super) fn for_each_slot(link: &Link, start: u64, pointers: &[Pointer], mut visit: impl FnMut(&Pointer, &[u64])) {
    let (mut points, mut offsets, mut next) = (Vec::new(), Vec::new(), start);
    for pointer in pointers {
        let word = u64::from(pointer.len);
        if matches!(link.symbols[pointer.target].kind, SymbolKind::Slot(_)) {
            points.extend((next + 2 * word..=pointer.address).step_by(word as usize));
        } else {
            points = vec![pointer.address + word];
        }
        offsets.clear();
        offsets.extend(points.iter().filter_map(|&point| pointer.address.checked_sub(point)));
        visit(pointer, &offsets);
        next = pointer.address + word;
    }
}

/// Emscripten's `invoke_*` imports call the table entry that their first argument names.
pub(super) fn type_invoked_by(module: &Module, func: FuncId) -> Option<TypeId> {
    module.funcs[func].import.as_ref().filter(|import| import.name.starts_with("invoke_"))?;
    let signature = module.signature_of(func);
    let invoked = FuncType::new(signature.params().get(1..)?.iter().copied(), signature.results().iter().copied());
    module.find_type(&invoked)
}
