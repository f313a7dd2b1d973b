//! Joins element segments over short gaps, which it fills with a function that traps as a null entry would.
//!
//! `dce` removes the filling again, so this runs after it.

use crate::Settings;
use ir::{Body, ConstExpr, ElemId, Func, FuncType, Item, Module, Op};

/// The flags, offset and length of a segment.
const HEADER_BYTES: u64 = 5;
/// The declaration and body of the function that traps, and perhaps its type.
const FILLER_BYTES: u64 = 8;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let gaps = short_gaps(module);
    let lengths = || gaps.iter().map(|&(.., gap)| gap);
    let saved_by_filler: u64 = lengths().filter(|&gap| gap > 0).map(|gap| HEADER_BYTES - gap).sum();
    let filler = (saved_by_filler > FILLER_BYTES).then(|| add_filler(module));
    let mut is_joined = ir::ItemMap::<bool>::default();
    let mut heads = rustc_hash::FxHashMap::default();
    for (before, after, gap) in gaps.into_iter().filter(|&(.., gap)| gap == 0 || filler.is_some()) {
        let head = heads.get(&before).copied().unwrap_or(before);
        let items = std::mem::take(&mut module.elems[after].items);
        module.elems[head].items.extend(filler.iter().cycle().take(gap as usize).cloned().chain(items));
        heads.insert(after, head);
        is_joined[Item::Elem(after)] = true;
    }
    module.elems.retain(|id, _| !is_joined[Item::Elem(id)]);
    !heads.is_empty()
}

/// Neighbouring segments of a table that only calls read, with the slots between them, in the order of the table.
fn short_gaps(module: &Module) -> Vec<(ElemId, ElemId, u64)> {
    let tables = analysis::liveness::call_only_tables(module);
    let mut segments: Vec<_> = (module.elems.iter())
        .filter_map(|(id, elem)| Some((elem.active.as_ref()?.0, module.elem_extent(elem)?, elem.ty, id)))
        .filter(|(table, ..)| {
            tables[Item::Table(*table)] && module.tables[*table].ty.element_type == ir::RefType::FUNCREF
        })
        .collect();
    segments.sort_by_key(|(table, slots, ..)| (*table, slots.start, slots.end));
    (segments.array_windows())
        .filter(|[a, b]| (a.0, a.2) == (b.0, b.2) && a.2.heap_type() == ir::HeapType::FUNC)
        .map(|[a, b]| (a.3, b.3, b.1.start - a.1.end))
        .filter(|&(.., gap)| gap < HEADER_BYTES)
        .collect()
}

fn add_filler(module: &mut Module) -> ConstExpr {
    let signature = FuncType::new([], []);
    let mut body = Body::new(&signature);
    body.code.push(Op::Unreachable);
    let ty = module.intern_type(signature);
    ConstExpr::Func(module.add_func(Func::new(ty, None), body))
}
