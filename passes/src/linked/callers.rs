//! Who calls each function.

use ir::*;

/// The positions of some ops.
pub(crate) type Positions = Vec<(FuncId, usize)>;

pub(crate) struct Callers {
    /// Each callee with the position of a call, sorted.
    calls: Vec<(FuncId, FuncId, u32)>,
    /// Marks the functions that may be called otherwise than by name.
    is_exposed: ItemMap<bool>,
}

impl Callers {
    pub fn of(module: &Module) -> Callers {
        let (mut calls, mut is_exposed) = (Vec::new(), ItemMap::default());
        for func in module.defined_funcs() {
            for (&op, at) in module.bodies[func].code.iter().zip(0..) {
                match op {
                    Op::Call(callee) | Op::ReturnCall(callee) => calls.push((callee, func, at)),
                    Op::RefFunc(func) => is_exposed[Item::Func(func)] = true,
                    _ => {}
                }
            }
        }
        calls.sort_unstable();
        module.exports.iter().for_each(|export| is_exposed[export.item] = true);
        for item in module.items().filter(|item| matches!(item, Item::Elem(_) | Item::Global(_) | Item::Table(_))) {
            module.for_each_use(item, &mut |used| is_exposed[used] = true);
        }
        Callers { calls, is_exposed }
    }

    /// The position of each call of `func`, unless it has callers that cannot be listed.
    pub fn all(&self, func: FuncId) -> Option<impl Iterator<Item = (FuncId, usize)>> {
        let first = self.calls.partition_point(|&(callee, ..)| callee < func);
        let calls = self.calls[first..].iter().take_while(move |&&(callee, ..)| callee == func);
        (!self.is_exposed[Item::Func(func)]).then(|| calls.map(|&(_, caller, at)| (caller, at as usize)))
    }
}
