//! Rewrites a memory's active segments as the fewest bytes that give it the same contents.
//!
//! Segments that touch or overlap become one. In a memory that starts blank, runs of zeros are left out. In
//! any other, code writes the long ones, if the module runs code at start-up anyway: some platforms refuse one that does.

use super::zero_fill;
use crate::settings::Settings;
use analysis::cost::{self, Model};
use ir::{ConstExpr, Image, Item, MemoryId, Module, Run};
use std::ops::Range;

/// Some platforms refuse a few more. A module that has more keeps its number.
pub const MOST_SEGMENTS: usize = 1000;
const ZEROS_WORTH_A_NOTE: usize = 64;

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let mut changed = false;
    for memory in module.memories.ids().to_vec() {
        let Some(mut image) = Image::of(module, memory) else { continue };
        let (all, own) = (module.datas.ids().len(), segments(module, memory).count());
        let limit =
            settings.max_segments.unwrap_or(MOST_SEGMENTS).max(module.as_read.data_segments).saturating_sub(all - own);
        let whole = looked_up(module, &image);
        if image.is_blank_elsewhere || settings.zero_filled_memory {
            image.runs =
                extents(&image, whole, limit, settings.model).into_iter().map(|extent| copy(&image, extent)).collect();
        } else if has_start_up(module, settings)
            && let Some(written) = zero_fill::take_over(module, memory, &image, &whole, limit, settings.model)
        {
            image.runs = written.into_iter().map(|extent| copy(&image, extent)).collect();
        }
        let old = segments(module, memory).map(|data| (module.data_extent(data), &data.bytes));
        if !old.eq(image.runs.iter().map(|run| (Some(run.extent()), &run.bytes))) {
            image.install(module, memory);
            changed = true;
        }
    }
    changed
}

fn has_start_up(module: &Module, settings: &Settings) -> bool {
    module.start.is_some() || settings.entries.iter().any(|name| module.export(name).is_some())
}

/// What the user could do about the zeros that the data segments of a finished module still hold.
pub fn advice(module: &Module, settings: &Settings) -> Option<String> {
    let imported = module.memories.iter().filter(|(_, memory)| memory.import.is_some());
    let mut zeros = 0;
    for data in imported.flat_map(|(memory, _)| segments(module, memory)) {
        if module.data_extent(data).is_some() {
            let needed = ir::nonzero_runs(&data.bytes, settings.model.most_zeros_kept()).map(|run| run.len());
            zeros += data.bytes.len() - needed.sum::<usize>();
        }
    }
    (zeros >= ZEROS_WORTH_A_NOTE && !settings.zero_filled_memory).then(|| {
        format!(
            "{zeros} bytes of zeros stay, since the memory is imported; if it starts blank, pass --zero-filled-memory"
        )
    })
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
fn extents(image: &Image, mut whole: Vec<Range<u64>>, limit: usize, model: Model) -> Vec<Range<u64>> {
    for run in &image.runs {
        let nonzero = ir::nonzero_runs(&run.bytes, cost::SHORT_SEGMENT);
        whole.extend(nonzero.map(|within| run.address + within.start as u64..run.address + within.end as u64));
    }
    whole.sort_by_key(|extent| extent.start);
    whole.dedup_by(|next, last| {
        let most_zeros = if model == Model::Raw { cost::segment(next) } else { model.most_zeros_kept() };
        let joins = next.start.saturating_sub(last.end) <= most_zeros as u64;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    let mut extents = whole.into_iter().map(|extent| extent.start as usize..extent.end as usize).collect();
    ir::join_closest(&mut extents, limit);
    extents.into_iter().map(|extent| extent.start as u64..extent.end as u64).collect()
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
