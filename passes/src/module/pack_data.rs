//! Rewrites a memory's active segments as the fewest bytes that give it the same contents.
//!
//! Segments that touch or overlap become one. In a memory that starts blank, runs of zeros are left out.

use crate::Settings;
use ir::{ConstExpr, Image, Item, MemoryId, Module, Run};
use std::cmp::Reverse;
use std::ops::Range;

/// Engines refuse a module with more.
const MAX_SEGMENTS: usize = 100_000;
/// A header compresses worse than the zeros that it replaces, so a split has to save more than this.
const COMPRESSION_MARGIN: u64 = 2;

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let mut changed = false;
    for memory in module.memories.ids().to_vec() {
        let Some(mut image) = Image::of(module, memory) else { continue };
        image.is_blank_elsewhere |= settings.zero_filled_memory;
        if image.is_blank_elsewhere {
            let others = module.datas.ids().len() - segments(module, memory).count();
            let extents = extents(&image, looked_up(module, &image), MAX_SEGMENTS.saturating_sub(others));
            image.runs = extents.into_iter().map(|extent| copy(&image, extent)).collect();
        }
        let old = segments(module, memory).map(|data| (module.data_extent(data), &data.bytes));
        if !old.eq(image.runs.iter().map(|run| (Some(run.extent()), &run.bytes))) {
            image.install(module, memory);
            changed = true;
        }
    }
    changed
}

fn segments(module: &Module, memory: MemoryId) -> impl Iterator<Item = &ir::Data> {
    let all = module.datas.iter().map(|(_, data)| data);
    all.filter(move |data| data.active.as_ref().is_some_and(|(target, _)| *target == memory))
}

fn copy(image: &Image, extent: Range<u64>) -> Run {
    let mut bytes = vec![0; (extent.end - extent.start) as usize];
    image.read(extent.start, &mut bytes);
    Run { address: extent.start, bytes }
}

/// The ranges to write, which hold every byte that is not zero and each of `whole` in one piece.
fn extents(image: &Image, whole: Vec<Range<u64>>, limit: usize) -> Vec<Range<u64>> {
    let mut extents = whole;
    for run in &image.runs {
        let mut address = run.address;
        for chunk in run.bytes.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            let extent = address..address + chunk.len() as u64;
            address = extent.end;
            match extents.last_mut() {
                _ if chunk[0] == 0 => {}
                Some(last) if (last.end..last.end + 4).contains(&extent.start) => last.end = extent.end,
                _ => extents.push(extent),
            }
        }
    }
    extents.sort_by_key(|extent| extent.start);
    join(&mut extents, |last, next| next.start.saturating_sub(last.end) <= header_bytes(next) + COMPRESSION_MARGIN);
    if extents.len() > limit {
        let mut gaps: Vec<_> = extents.array_windows().map(|[a, b]| Reverse((b.start - a.end, b.start))).collect();
        let Reverse(widest_to_close) = *gaps.select_nth_unstable(limit.max(1) - 1).1;
        join(&mut extents, |last, next| (next.start - last.end, next.start) <= widest_to_close);
    }
    extents
}

fn join(extents: &mut Vec<Range<u64>>, belong_together: impl Fn(&Range<u64>, &Range<u64>) -> bool) {
    extents.dedup_by(|next, last| {
        let joins = belong_together(last, next);
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
}

/// The flags, `i32.const` and `end`, the signed address and the length.
fn header_bytes(extent: &Range<u64>) -> u64 {
    let leb_bytes = |value: u64| u64::from(value.max(1).ilog2() / 7 + 1);
    3 + leb_bytes(extent.start.saturating_mul(2)) + leb_bytes(extent.end - extent.start)
}

/// What tools read from a segment by way of exported globals, as Emscripten does with the text of `EM_JS` and
/// `EM_ASM`: the section from `__start_X` to `__stop_X`, or else a string with its terminator.
fn looked_up(module: &Module, image: &Image) -> Vec<Range<u64>> {
    let address_of = |item: Item| match item {
        Item::Global(global) if !module.globals[global].ty.mutable => {
            module.globals[global].source.own().and_then(ConstExpr::offset)
        }
        _ => None,
    };
    let extent_of = |export: &ir::Export| {
        let start = address_of(export.item)?;
        if let Some(section) = export.name.strip_prefix("__start_") {
            let end = address_of(module.export(&format!("__stop_{section}"))?)?;
            let run = image.runs_in(&(start..end.max(start))).first()?;
            return Some(start.max(run.address)..end.min(run.extent().end));
        }
        let run = image.runs_in(&(start..start.saturating_add(1))).first()?;
        let rest = run.slice(start..run.extent().end);
        let len = rest.iter().position(|&byte| byte == 0).map_or(rest.len(), |terminator| terminator + 1);
        Some(start..start + len as u64).filter(|_| len > 1)
    };
    module.exports.iter().filter_map(extent_of).filter(|extent| !extent.is_empty()).collect()
}
