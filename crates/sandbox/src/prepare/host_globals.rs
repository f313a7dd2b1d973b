//! Finds the globals that a host can set between instantiation and its call of an entry.

use super::entries::Entry;
use analysis::calls::{Calls, exported_funcs};
use analysis::flow::{Flow, Value};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use toolchains::llvm::stack_pointer;

/// The mutable globals that are exported or set from an export's parameter, the stack pointer aside.
pub(crate) fn settable(module: &Module, calls: &Calls, entries: &[Entry]) -> Vec<GlobalId> {
    if entries.iter().all(Entry::is_start_function) {
        return Vec::new();
    }
    let stack_pointer = stack_pointer(module);
    let is_own_variable = |global: &Global| global.ty.mutable && global.source.own().is_some();
    let variables = module.globals.iter().filter(|&(id, global)| is_own_variable(global) && Some(id) != stack_pointer);
    let mut variables: Vec<_> = variables.map(|(id, _)| id).collect();
    if !variables.is_empty() {
        let mut carries = follow_parameters(module, calls, &variables);
        module.exports.iter().for_each(|export| carries[export.item] = true);
        variables.retain(|&id| carries[Item::Global(id)]);
    }
    variables
}

/// Marks those of the sorted `variables` that may hold what the host passed to an export.
///
/// It follows locals and calls by name. What the host leaves in memory is a matter of the start-up premise.
fn follow_parameters(module: &Module, calls: &Calls, variables: &[GlobalId]) -> ItemMap<bool> {
    let sets_variable = |op: &Op| matches!(op, Op::GlobalSet(global) if variables.binary_search(global).is_ok());
    let has_params = |&func: &FuncId| !module.signature_of(func).params().is_empty();
    let (mut carries, mut pending) = (ItemMap::default(), Vec::from_iter(exported_funcs(module).filter(has_params)));
    if pending.is_empty() {
        return carries;
    }
    let is_setter = module.map_bodies(|_, body| body.code.iter().any(sets_variable));
    let leads_to_setter = calls.leading_to(module.defined_funcs().filter(|&func| is_setter[func]));
    while let Some(func) = pending.pop() {
        if leads_to_setter[func] && !std::mem::replace(&mut carries[Item::Func(func)], true) {
            for op in users_of_parameters(module, func, &carries) {
                match op {
                    Op::GlobalSet(global) => carries[Item::Global(global)] = true,
                    _ => pending.extend(op.callee()),
                }
            }
        }
    }
    carries
}

/// The ops of `func` with an operand that derives from a parameter, or from a global that `carries` marks.
fn users_of_parameters(module: &Module, func: FuncId, carries: &ItemMap<bool>) -> Vec<Op> {
    let (code, flow) = (&module.bodies[func].code, Flow::of(module, func));
    let mut derived = FxHashMap::<Value, Vec<Value>>::default();
    let mut pending = Vec::from_iter((0..module.signature_of(func).params().len() as u32).map(Value::Param));
    for (at, &op) in code.iter().enumerate() {
        let result = Value::Result(at as u32);
        flow.operands(at).iter().for_each(|&operand| derived.entry(operand).or_default().push(result));
        pending.extend(matches!(op, Op::GlobalGet(global) if carries[Item::Global(global)]).then_some(result));
    }
    flow.merges.iter().for_each(|&(merge, value)| derived.entry(value).or_default().push(Value::Merge(merge)));
    let (mut seen, mut users) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            users.extend(if let Value::Result(at) = value { Some(code[at as usize]) } else { None });
            pending.extend(derived.remove(&value).unwrap_or_default());
        }
    }
    users
}
