//! Removes the functions, globals, types, imports and segments that nothing can reach.

use crate::Settings;
use ir::liveness::Liveness;
use ir::{Item, Module};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let liveness = Liveness::of(module);
    let changed = module.items().any(|item| !liveness.is_live(item));
    module.retain_funcs(|id| liveness.is_live(Item::Func(id)));
    module.types.retain(|id, _| liveness.is_live(Item::Type(id)));
    module.tables.retain(|id, _| liveness.is_live(Item::Table(id)));
    module.memories.retain(|id, _| liveness.is_live(Item::Memory(id)));
    module.globals.retain(|id, _| liveness.is_live(Item::Global(id)));
    module.tags.retain(|id, _| liveness.is_live(Item::Tag(id)));
    module.elems.retain(|id, _| liveness.is_live(Item::Elem(id)));
    module.datas.retain(|id, _| liveness.is_live(Item::Data(id)));
    changed
}
