//! Merges functions that differ only in constants into one that takes those as parameters.
//!
//! Each becomes a thunk, which `inline` removes where its callers can pass the constants themselves.

use crate::settings::Settings;
use analysis::body::likeness::alike_funcs;
use analysis::cost::{self, Model};
use ir::{Body, Func, FuncId, FuncType, Id, Item, Local, Module, Op};
use rustc_hash::FxHashMap;

const MOST_PARAMS: usize = 32;

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let blur = |op| if let Op::Const(ty, _) = op { Op::Const(ty, 0) } else { op };
    let (room, mut merged) = (module.room_for_funcs(), 0);
    for group in alike_funcs(module, blur) {
        if merged < room && merge(module, &group, settings.model) {
            merged += 1;
        }
    }
    merged > 0
}

/// Adds one function, if it pays.
fn merge(module: &mut Module, group: &[FuncId], prices: Model) -> bool {
    let (model, signature) = (&module.bodies[group[0]], module.signature_of(group[0]).clone());
    let params = signature.params().len();
    // Places where the members differ in the same way share a parameter.
    let (mut columns, mut numbers, mut places) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (at, &op) in model.code.iter().enumerate().filter(|(_, op)| matches!(op, Op::Const(..))) {
        let column = group.iter().map(|&func| module.bodies[func].code[at]);
        if column.clone().any(|other| other != op) {
            let number = *numbers.entry(column.collect::<Vec<_>>()).or_insert_with_key(|column| {
                columns.push(column.clone());
                columns.len() - 1
            });
            places.push((at, number));
        }
    }
    let size = cost::code(module, model, &model.code);
    let constants: usize = columns.iter().map(|column| cost::code(module, model, column)).sum();
    let thunks = group.len() * (params * cost::LOCAL + cost::call(module)) + constants;
    let pays = prices.repeated((group.len() - 1) * size) > thunks + 2 * cost::FUNCTION + 6 * group.len();
    let has_tail_calls = model.code.iter().any(|op| op.is_tail_call());
    if !pays || has_tail_calls || params + columns.len() > MOST_PARAMS {
        return false;
    }

    let mut shared = model.clone();
    let types =
        columns.iter().filter_map(|column| if let Op::Const(ty, _) = column[0] { Some(ty.into()) } else { None });
    shared.locals.splice(params..params, types);
    let moved = shared.code.iter_mut().filter_map(Op::local_mut).filter(|local| local.index() >= params);
    moved.for_each(|local| local.0 += columns.len() as u32);
    places.into_iter().for_each(|(at, number)| shared.code[at] = Op::LocalGet(Local::new(params + number)));
    let all_params = shared.locals[..params + columns.len()].iter().copied();
    let ty = module.intern_type(FuncType::new(all_params, signature.results().iter().copied()));
    let target = module.add_func(Func::new(ty, None), shared);
    if let Some(name) = module.names.get(&Item::Func(group[0])) {
        module.names.insert(Item::Func(target), name.clone());
    }

    for (member, &func) in group.iter().enumerate() {
        let arguments = (0..params).map(|param| Op::LocalGet(Local::new(param)));
        let code = arguments.chain(columns.iter().map(|column| column[member])).chain([Op::Call(target)]).collect();
        module.bodies[func] = Body { code, ..Body::new(&signature) };
    }
    true
}
