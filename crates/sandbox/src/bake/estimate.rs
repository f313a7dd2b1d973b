//! About how large a module with link facts comes out, once it is baked.

use crate::prepare::reach::encoded_size;
use crate::state::pages::Pages;
use crate::state::provenance::followed;
use analysis::flow::{Flow, positions_outside};
use analysis::liveness::{Liveness, Unreachable};
use ir::link::{Link, complement};
use ir::*;

/// The bytes of the live code, and those of the live data if each segment costs `overhead`.
///
/// `memory` is the linker's memory before and after the start-up that has been baked.
pub(crate) fn live_size(module: &Module, memory: Option<[&Pages; 2]>, overhead: usize) -> (usize, usize) {
    const DECLARATION: usize = 5;
    let guarded = memory.map(|memory| behind_finished_guards(module, memory)).unwrap_or_default();
    let liveness = Liveness::assuming(module, &guarded);
    let size = |func: FuncId| {
        let (code, skipped) = (&module.bodies[func].code, guarded.get(&func).map_or(&[][..], Vec::as_slice));
        DECLARATION + positions_outside(skipped, code.len()).map(|at| encoded_size(code[at])).sum::<usize>()
    };
    let code = module.defined_funcs().filter(|&func| liveness.is_live(Item::Func(func))).map(size).sum();
    let passive = module.datas.iter().filter(|(_, data)| data.active.is_none()).map(|(_, data)| data.bytes.len());
    (code, passive.sum::<usize>() + data_size(module, &liveness, overhead).unwrap_or(0))
}

/// Takes each byte that start-up changed, and that code loads by its address, for a guard that stays as it is.
fn behind_finished_guards(module: &Module, [before, after]: [&Pages; 2]) -> Unreachable {
    let guard = |op: Op, base: i64| {
        let Op::Load(Access { bytes: 1, .. }, at) = op else { return None };
        let address = (base as usize).wrapping_add(at.offset as usize);
        (before.byte(address) != after.byte(address)).then(|| i64::from(after.byte(address)))
    };
    let loads_guard =
        |ops: &[Op; 2]| matches!(ops[0], Op::Const(_, base) | Op::Address(_, base, _) if guard(ops[1], base).is_some());
    let funcs = module.defined_funcs().filter(|&func| module.bodies[func].code.array_windows().any(loads_guard));
    funcs.map(|func| (func, Flow::evaluating(module, func, &mut &guard).unreachable)).collect()
}

fn data_size(module: &Module, liveness: &Liveness, overhead: usize) -> Option<usize> {
    let (link, image) = (followed(module)?, Image::of(module, Link::MEMORY)?);
    let (mut size, mut end) = (0, 0);
    for range in complement(complement(liveness.extents(link))) {
        for run in image.runs_in(&range) {
            let start = range.start.max(run.address);
            for bytes in nonzero_runs(run.slice(start..range.end.min(run.extent().end)), overhead) {
                size += bytes.len() + overhead.min(start as usize + bytes.start - end);
                end = start as usize + bytes.end;
            }
        }
    }
    Some(size)
}
