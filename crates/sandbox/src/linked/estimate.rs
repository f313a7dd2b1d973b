//! The size of what is live in a module with link facts.

use crate::reach::encoded_size;
use ir::link::{Link, complement};
use ir::liveness::Liveness;
use ir::*;

/// The bytes of the live code, and those of the live data if each segment costs `overhead`.
pub(crate) fn live_size(module: &Module, overhead: usize) -> (usize, usize) {
    const DECLARATION: usize = 5;
    let liveness = Liveness::of(module);
    let funcs = module.defined_funcs().filter(|&func| liveness.is_live(Item::Func(func)));
    let code =
        funcs.map(|func| DECLARATION + module.bodies[func].code.iter().copied().map(encoded_size).sum::<usize>());

    let live = module
        .link
        .iter()
        .flat_map(|link| link.iter().filter(|&(id, _)| liveness.is_live(id)).flat_map(|(id, _)| link.extents(id)));
    let (live, mut data, mut end) = (complement(complement(live.collect())), 0, 0);
    let runs = module.memories.get(Link::MEMORY).and_then(|_| Image::of(module, Link::MEMORY));
    for (range, run) in
        live.iter().flat_map(|range| runs.iter().flat_map(|image| image.runs_in(range)).map(move |run| (range, run)))
    {
        let start = range.start.max(run.address);
        for bytes in nonzero_runs(run.slice(start..range.end.min(run.extent().end)), overhead) {
            data += bytes.len() + overhead.min(start as usize + bytes.start - end);
            end = start as usize + bytes.end;
        }
    }
    let passive = module.datas.iter().filter(|(_, data)| data.active.is_none()).map(|(_, data)| data.bytes.len());
    (code.sum(), data + passive.sum::<usize>())
}
