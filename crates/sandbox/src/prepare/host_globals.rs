//! Finds the globals that a host can set between instantiation and its call of an entry.

use super::entries::Entry;
use super::reach::Outlines;
use ir::*;
use rustc_hash::FxHashMap;
use toolchains::entries::STACK_POINTER;

/// The mutable globals that are exported or set from an export's parameter, the stack pointer aside.
pub(crate) fn settable(module: &Module, outlines: &Outlines, entries: &[Entry]) -> Vec<GlobalId> {
    if entries.iter().all(Entry::is_start_function) {
        return Vec::new();
    }
    let stack_pointer = stack_pointer(module);
    let is_own_variable = |global: &Global| global.ty.mutable && global.source.own().is_some();
    let variables = module.globals.iter().filter(|&(id, global)| is_own_variable(global) && Some(id) != stack_pointer);
    let mut variables: Vec<_> = variables.map(|(id, _)| id).collect();
    if !variables.is_empty() {
        let mut flow = Flow { module, carries: ItemMap::default(), pending: Vec::new() };
        flow.follow_parameters(outlines, &variables);
        module.exports.iter().for_each(|export| flow.carries[export.item] = true);
        variables.retain(|&id| flow.carries[Item::Global(id)]);
    }
    variables
}

/// The global that has the linker's name for it, or else one from which a function takes a frame and gives it back.
pub(super) fn stack_pointer(module: &Module) -> Option<GlobalId> {
    const PROLOGUE: usize = 8;
    let exported = module.export(STACK_POINTER);
    let is_named = |item| exported == Some(item) || module.names.get(&item).is_some_and(|name| name == STACK_POINTER);
    let frame_source = |code: &[Op]| match *code {
        [Op::GlobalGet(global), Op::Const(_, size), Op::Binary(_, BinOp::Sub), ref rest @ ..] if size % 16 == 0 => {
            let mut sets = rest.iter().enumerate().filter(|(_, op)| **op == Op::GlobalSet(global));
            (sets.next()?.0 <= 1 && sets.next().is_some()).then_some(global)
        }
        _ => None,
    };
    let mut prologues = module.bodies.iter().flat_map(|body| (0..PROLOGUE).filter_map(|at| body.code.get(at..)));
    let named = module.globals.ids().iter().copied().find(|&id| is_named(Item::Global(id)));
    let linked = module.link.as_ref().and_then(|link| link.stack_pointer);
    linked.or(named).or_else(|| prologues.find_map(frame_source))
}

/// Follows the parameters of exports through locals, calls and globals, but not through memory.
struct Flow<'a> {
    module: &'a Module,
    /// The globals that may hold what the host passed, and the functions that may be passed it.
    carries: ItemMap<bool>,
    pending: Vec<FuncId>,
}

impl Flow<'_> {
    fn follow_parameters(&mut self, outlines: &Outlines, variables: &[GlobalId]) {
        let module = self.module;
        for export in &module.exports {
            if let Item::Func(func) = export.item {
                self.pass_to(func);
            }
        }
        if self.pending.is_empty() {
            return;
        }
        let leads_to_setter = callers_of_setters(module, outlines, variables);
        while let Some(func) = self.pending.pop() {
            if leads_to_setter[func] {
                self.trace(func);
            }
        }
    }

    fn pass_to(&mut self, func: FuncId) {
        let has_params = !self.module.signature_of(func).params().is_empty();
        if has_params && !std::mem::replace(&mut self.carries[Item::Func(func)], true) {
            self.pending.push(func);
        }
    }

    fn trace(&mut self, func: FuncId) {
        let (module, body) = (self.module, &self.module.bodies[func]);
        let mut locals = vec![false; body.locals.len()];
        locals[..module.signature_of(func).params().len()].fill(true);
        // The second sweep sees what loops carry backwards.
        for _ in 0..2 {
            let (mut stack, mut heights) = (Vec::new(), Vec::new());
            for &op in body.code.iter() {
                let (pops, pushes) = module.arity(body, op);
                let floor = if op.ends_arm() { heights.last().copied() } else { None };
                let operands = stack.drain(floor.unwrap_or(stack.len().saturating_sub(pops))..);
                let mut carries = operands.into_iter().any(|carries| carries);
                match op {
                    Op::LocalGet(local) => carries = locals[local],
                    Op::LocalSet(local) | Op::LocalTee(local) => locals[local] |= carries,
                    Op::GlobalGet(global) => carries = self.carries[Item::Global(global)],
                    Op::GlobalSet(global) => self.carries[Item::Global(global)] |= carries,
                    Op::Call(callee) | Op::ReturnCall(callee) if carries => self.pass_to(callee),
                    // A branch may have brought the value.
                    Op::End(_) | Op::Delegate(..) => carries = heights.pop().is_some(),
                    _ => heights.extend(op.opens().map(|_| stack.len())),
                }
                stack.extend(std::iter::repeat_n(carries, pushes));
            }
        }
    }
}

/// For each function, whether it or something that it calls by name sets one of the sorted `variables`.
fn callers_of_setters(module: &Module, outlines: &Outlines, variables: &[GlobalId]) -> Vec<bool> {
    let sets = |op: &Op| matches!(op, Op::GlobalSet(global) if variables.binary_search(global).is_ok());
    let mut leads = module.map_bodies(|_, body| body.code.iter().any(sets));
    let mut pending: Vec<_> = module.defined_funcs().filter(|&func| leads[func]).collect();
    let mut callers = FxHashMap::<_, Vec<_>>::default();
    for func in module.defined_funcs().filter(|_| !pending.is_empty()) {
        outlines.callees(func).for_each(|callee| callers.entry(callee).or_default().push(func));
    }
    while let Some(func) = pending.pop() {
        let callers = callers.remove(&func).unwrap_or_default();
        pending.extend(callers.into_iter().filter(|&caller| !std::mem::replace(&mut leads[caller], true)));
    }
    leads
}
