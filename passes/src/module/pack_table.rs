//! Joins element segments over short gaps, which it fills with a function that traps as a null entry would.
//!
//! `dce` removes the filling again, so this runs after it.

use crate::settings::Settings;
use analysis::cost;
use analysis::tables::plain_tables;
use ir::{Body, ConstExpr, ElemId, Func, FuncType, HeapType, Item, ItemMap, Module, Op, RefType};

const HEADER_BYTES: u64 = cost::SHORT_SEGMENT as u64;
/// The function that traps, and as much again for its one op and perhaps its type.
const FILLER_BYTES: u64 = 2 * cost::FUNCTION as u64;

/// The empty slots between two neighbouring segments.
struct Gap {
    before: ElemId,
    after: ElemId,
    slots: u64,
}

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let mut gaps = short_gaps(module);
    let saved_by_filler: u64 = gaps.iter().filter(|gap| gap.slots > 0).map(|gap| HEADER_BYTES - gap.slots).sum();
    let filler = (saved_by_filler > FILLER_BYTES && module.room_for_funcs() > 0).then(|| add_filler(module));
    gaps.retain(|gap| gap.slots == 0 || filler.is_some());

    // For each segment that has gone, the one that took it in.
    let mut heads = ItemMap::<Option<ElemId>>::default();
    for gap in &gaps {
        let head = heads[Item::Elem(gap.before)].unwrap_or(gap.before);
        let items = std::mem::take(&mut module.elems[gap.after].items);
        module.elems[head].items.extend(filler.iter().cycle().take(gap.slots as usize).cloned().chain(items));
        heads[Item::Elem(gap.after)] = Some(head);
    }
    module.elems.retain(|id, _| heads[Item::Elem(id)].is_none());
    !gaps.is_empty()
}

/// Those of the tables that only calls read, in the order of their slots.
fn short_gaps(module: &Module) -> Vec<Gap> {
    let (tables, mut gaps) = (plain_tables(module), Vec::new());
    for (id, _) in module.tables.iter().filter(|(_, table)| table.ty.element_type == RefType::FUNCREF) {
        let Some(table) = tables.get(&id).filter(|table| table.is_fixed) else { continue };
        let extent = |&elem: &ElemId| Some((module.elem_extent(&module.elems[elem])?, elem));
        let mut segments: Vec<_> = table.elems.iter().filter_map(extent).collect();
        segments.sort_by_key(|(slots, _)| (slots.start, slots.end));
        for [(first, before), (second, after)] in segments.array_windows() {
            let (ty, slots) = (module.elems[*before].ty, second.start - first.end);
            if slots < HEADER_BYTES && ty == module.elems[*after].ty && ty.heap_type() == HeapType::FUNC {
                gaps.push(Gap { before: *before, after: *after, slots });
            }
        }
    }
    gaps
}

fn add_filler(module: &mut Module) -> ConstExpr {
    let signature = FuncType::new([], []);
    let mut body = Body::new(&signature);
    body.code.push(Op::Unreachable);
    let ty = module.intern_type(signature);
    ConstExpr::Func(module.add_func(Func::new(ty, None), body))
}
