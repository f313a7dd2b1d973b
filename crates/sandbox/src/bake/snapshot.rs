//! Makes a state the module's initial state.

use crate::state::value::Value;
use crate::state::{Image, State};
use analysis::cost;
use ir::*;

/// `old` is the module's initial state until now. What has not changed keeps its form.
pub(crate) fn write(module: &mut Module, old: &State, new: &State, max_segments: usize) {
    for (id, global) in module.globals.iter_mut().filter(|&(id, _)| old.globals[id] != new.globals[id]) {
        global.source = Source::Own(new.globals[id].to_expr(global.ty.content_type));
    }
    for id in module.memories.ids().to_vec() {
        module.memories[id].ty.initial = new.memories[id].size;
        if !old.memories[id].has_same_contents(&new.memories[id]) {
            write_memory(module, id, &new.memories[id], max_segments);
        }
    }
    for id in module.tables.ids().to_vec() {
        if old.tables[id] != new.tables[id] {
            write_table(module, id, &new.tables[id]);
        }
    }
    for &segment in new.dropped.iter() {
        match segment {
            Item::Data(id) if module.datas[id].active.is_none() => module.datas[id].bytes.clear(),
            Item::Elem(id) if module.elems[id].active.is_none() => module.elems[id].items.clear(),
            _ => {}
        }
    }
}

/// Code sees an active segment as a dropped one. If it names any, they have to stay, as empty passive ones.
fn named_by_code(module: &Module) -> ItemMap<bool> {
    let mut named = ItemMap::default();
    if module.features.0.intersects(Features::BULK_MEMORY | Features::GC) {
        module.opaques.iter().flat_map(|opaque| &opaque.uses).for_each(|&item| named[item] = true);
        for op in module.bodies.iter().flat_map(|body| body.code.iter()) {
            if let Op::MemoryInit(data, _) | Op::DataDrop(data) = *op {
                named[Item::Data(data)] = true;
            }
        }
    }
    named
}

fn write_memory(module: &mut Module, memory: MemoryId, image: &Image, max_segments: usize) {
    let named = named_by_code(module);
    let is_replaced = |data: &Data| data.active.as_ref().is_some_and(|(id, _)| *id == memory);
    module.datas.retain(|id, data| !is_replaced(data) || named[Item::Data(id)]);
    for (_, data) in module.datas.iter_mut().filter(|(_, data)| is_replaced(data)) {
        *data = Data { active: None, bytes: Vec::new() };
    }
    let runs = image.known.as_ref().map(|known| known.nonzero_runs(0)).unwrap_or_else(|| {
        let mut runs = image.bytes.nonzero_runs(cost::SEGMENT);
        let room = MAX_SEGMENTS.saturating_sub(module.datas.ids().len()) / module.memories.ids().len();
        join_closest(&mut runs, max_segments.min(room));
        runs
    });
    let ty = module.memories[memory].index_ty();
    for run in runs {
        let offset = ConstExpr::Const(ty, ty.wrap(run.start as i64));
        module.datas.push(Data { active: Some((memory, offset)), bytes: image.bytes.read(run) });
    }
}

/// Of each kind, in any engine.
const MAX_SEGMENTS: usize = 100_000;

fn write_table(module: &mut Module, id: TableId, values: &[Value]) {
    let named = named_by_code(module);
    let is_replaced = |elem: &Elem| elem.active.as_ref().is_some_and(|(table, _)| *table == id);
    module.elems.retain(|id, elem| !is_replaced(elem) || named[Item::Elem(id)]);
    for (_, elem) in module.elems.iter_mut().filter(|(_, elem)| is_replaced(elem)) {
        *elem = Elem { active: None, ty: elem.ty, items: Vec::new() };
    }
    let table = &mut module.tables[id];
    table.ty.initial = values.len() as u64;
    let has_filler = matches!(table.source, Source::Own(Some(_)));
    let is_set: Vec<_> = values.iter().map(|&value| u8::from(has_filler || value != Value::NULL)).collect();
    let mut runs = nonzero_runs(&is_set, 0).collect();
    join_closest(&mut runs, MAX_SEGMENTS / 100);
    let (ty, index_ty) = (table.ty.element_type, if table.ty.table64 { Ty::I64 } else { Ty::I32 });
    for run in runs {
        let active = Some((id, ConstExpr::Const(index_ty, run.start as i64)));
        module.elems.push(Elem {
            active,
            ty,
            items: values[run].iter().map(|value| value.to_expr(ty.into())).collect(),
        });
    }
}
