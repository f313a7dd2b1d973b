//! Empties `free` when only start-up allocated.
//!
//! All that `free` does is for later allocations. So once no other code uses the allocator's state, it need not run.

use crate::settings::Settings;
use analysis::calls::Calls;
use ir::*;
use toolchains::allocator::Allocator;
use toolchains::libc;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some(allocator) = Allocator::of(module).filter(|it| !it.freeing.is_empty() && it.allocating.is_empty()) else {
        return false;
    };
    let is_part_of_free = Calls::of(module).called_by_name_from(allocator.freeing.iter().copied());
    let names_state = |op: Op| module.symbol_of(op).is_some_and(|symbol| allocator.state.contains(&symbol));
    let stack_pointer = module.link.as_ref().and_then(|link| link.stack_pointer);
    let does_more = |op: Op| match op {
        _ if module.symbol_of(op).is_some() => !names_state(op),
        Op::Call(callee) => !module.is_defined(callee),
        Op::GlobalSet(global) => Some(global) != stack_pointer,
        Op::Opaque(_) | Op::MemoryGrow(_) => true,
        _ => op.is_call(),
    };
    let is_in_the_way = |func: FuncId| {
        let mut code = module.bodies[func].code.iter().copied();
        if is_part_of_free[func] { code.any(does_more) } else { code.any(names_state) }
    };
    let only_frees = |&func: &FuncId| libc::is_own_free(module, func) && module.signature_of(func).results().is_empty();
    if !allocator.freeing.iter().all(only_frees) || module.defined_funcs().any(is_in_the_way) {
        return false;
    }
    for func in allocator.freeing {
        module.bodies[func] = Body::new(module.signature_of(func));
    }
    true
}
