//! Leaves the long runs of zeros out of a passive segment, and has the code that copies it fill them in. A threaded
//! build keeps all its data in such segments.
//!
//! ```text
//! memory.init "a", zeros, "b"        memory.init "a"  memory.fill 0  memory.init "b"
//! ```
//!
//! The segment's one copy must take all of it, to a constant address that is in bounds. The new code can then trap only
//! if the segment has been dropped, and does so before it writes anything.

use crate::settings::Settings;
use analysis::cost;
use ir::{Body, DataId, Edits, Features, FuncId, Id, Item, ItemMap, MemoryId, Module, Op};
use std::ops::Range;

const MOST_PIECES: usize = 1000;

/// A `memory.init` that can be split.
struct Copy {
    at: usize,
    data: DataId,
    memory: MemoryId,
    address: u64,
}

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let has_passive = module.datas.iter().any(|(_, data)| data.active.is_none());
    if !has_passive || !module.features.0.contains(Features::BULK_MEMORY) {
        return false;
    }
    let readers = count_readers(module);
    let copies = module.map_bodies(|_, body| (0..body.code.len()).filter_map(|at| copy_at(module, body, at)).collect());
    let mut changed = false;
    for (func, copies) in copies.into_iter().enumerate() {
        let (mut edits, copies): (_, Vec<Copy>) = (Edits::default(), copies);
        for copy in copies.iter().filter(|copy| readers[Item::Data(copy.data)] == 1) {
            // A gap takes a fill and another copy, which compress far worse than zeros.
            split(module, copy, settings.model.irregular(2 * cost::BULK_WRITE), &mut edits);
        }
        changed |= module.bodies[FuncId::new(func)].edit(|body| edits.apply(&mut body.code));
    }
    changed
}

fn count_readers(module: &Module) -> ItemMap<u32> {
    let mut readers = ItemMap::default();
    for body in &module.bodies {
        for &op in body.code.iter().filter(|op| !matches!(op, Op::DataDrop(_))) {
            module.for_each_op_use(body, op, &mut |item| readers[item] += 1);
        }
    }
    readers
}

fn copy_at(module: &Module, body: &Body, at: usize) -> Option<Copy> {
    let [.., Op::Const(ty, address), Op::Const(_, 0), Op::Const(_, len), Op::MemoryInit(data, memory)] =
        body.code[..=at]
    else {
        return None;
    };
    let (address, segment) = (ty.unsigned(address), &module.datas[data]);
    let is_whole = segment.active.is_none() && usize::try_from(len) == Ok(segment.bytes.len());
    let fits = address.saturating_add(len as u64) <= module.memories[memory].minimum_size();
    (is_whole && fits && len > 0).then_some(Copy { at, data, memory, address })
}

fn split(module: &mut Module, copy: &Copy, most_zeros: usize, edits: &mut Edits) {
    let bytes = &module.datas[copy.data].bytes;
    let mut pieces: Vec<_> = ir::nonzero_runs(bytes, most_zeros).collect();
    // The first op has to read the segment.
    match pieces.first_mut() {
        Some(first) if first.start <= most_zeros => first.start = 0,
        _ => pieces.insert(0, 0..1),
    }
    if let Some(last) = pieces.last_mut().filter(|last| bytes.len() - last.end <= most_zeros) {
        last.end = bytes.len();
    }
    ir::join_closest(&mut pieces, MOST_PIECES);
    if pieces[0].len() == bytes.len() {
        return;
    }

    let ty = module.memories[copy.memory].index_ty();
    let index = |value: u64| Op::Const(ty, ty.wrap(value as i64));
    let address = |range: &Range<usize>| index(copy.address + range.start as u64);
    let (mut packed, mut code) = (Vec::new(), Vec::new());
    for (number, piece) in pieces.iter().enumerate() {
        let init = Op::MemoryInit(copy.data, copy.memory);
        code.extend([address(piece), Op::i32(packed.len() as i32), Op::i32(piece.len() as i32), init]);
        packed.extend(&bytes[piece.clone()]);
        let gap = piece.end..pieces.get(number + 1).map_or(bytes.len(), |next| next.start);
        if !gap.is_empty() {
            code.extend([address(&gap), Op::i32(0), index(gap.len() as u64), Op::MemoryFill(copy.memory)]);
        }
    }
    module.datas[copy.data].bytes = packed;
    (copy.at - 3..=copy.at).for_each(|at| edits.replace(at, Op::Nop));
    code.into_iter().for_each(|op| edits.insert_before(copy.at, op));
}
