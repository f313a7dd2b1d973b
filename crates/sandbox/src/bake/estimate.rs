//! About how large a module with link facts comes out, once it is baked.

use crate::state::pages::Pages;
use crate::state::provenance::followed;
use analysis::cost::{self, Model};
use analysis::flow::{Flow, positions_outside};
use analysis::liveness::{Liveness, Unreachable};
use ir::link::{Link, Ranges};
use ir::*;

/// However well bytes compress, they have to be loaded. So this many cost at least one.
pub(super) const MAX_COMPRESSION: usize = 16;

/// The price of the live code and data, once optimized, if the `unreachable` code never runs.
pub(crate) fn live_price(module: &Module, unreachable: &Unreachable, model: Model) -> usize {
    let liveness = Liveness::assuming(module, unreachable);
    let size = |func: FuncId| {
        let (body, skipped) = (&module.bodies[func], unreachable.get(&func).map_or(&[][..], Vec::as_slice));
        let ops = positions_outside(skipped, body.code.len()).map(|at| cost::op(module, body, body.code[at]));
        cost::FUNCTION + ops.sum::<usize>()
    };
    let code = module.defined_funcs().filter(|&func| liveness.is_live(Item::Func(func))).map(size).sum();
    let (mut bytes, headers) = live_data(module, &liveness, model).unwrap_or_default();
    module.datas.iter().filter(|(_, data)| data.active.is_none()).for_each(|(_, data)| bytes.extend(&data.bytes));
    model.code(optimized(code)) + data_price(&bytes, model) + headers
}

/// What the optimizer typically leaves of a compiler's code.
pub(super) fn optimized(code_size: usize) -> usize {
    code_size * 7 / 8
}

pub(crate) fn data_price(bytes: &[u8], model: Model) -> usize {
    model.data(bytes).max(bytes.len() / MAX_COMPRESSION)
}

/// Takes each byte that start-up changed, and that code loads by its address, for a guard that stays as it is.
pub(super) fn behind_finished_guards(module: &Module, before: &Pages, after: &Pages) -> Unreachable {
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

/// What the active segments will hold, and the price of their headers.
fn live_data(module: &Module, liveness: &Liveness, model: Model) -> Option<(Vec<u8>, usize)> {
    let (link, image) = (followed(module)?, Image::of(module, Link::MEMORY)?);
    let live = Ranges::from_iter(liveness.extents(link));
    let (mut bytes, mut headers, mut end) = (Vec::new(), 0, 0);
    for range in live.iter() {
        for run in image.runs_in(&range) {
            let start = range.start.max(run.address);
            let part = run.slice(start..range.end.min(run.extent().end));
            for nonzero in nonzero_runs(part, cost::SEGMENT) {
                match start as usize + nonzero.start - end {
                    gap if gap <= model.most_zeros_kept() => bytes.resize(bytes.len() + gap, 0),
                    _ => headers += model.segment(),
                }
                end = start as usize + nonzero.end;
                bytes.extend(&part[nonzero]);
            }
        }
    }
    Some((bytes, headers))
}
