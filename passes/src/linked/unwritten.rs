//! Finds the bytes of writable objects that no live store can reach.
//!
//! The search is optimistic: it takes a byte to be constant until a store says otherwise, and skips the code that
//! constant bytes branch around. So a finished once-guard is constant, although the code behind it would write it.

use crate::linked::callers::{Callers, Positions};
use crate::linked::constants::{Constants, fixed_load};
use crate::linked::uses::Uses;
use crate::linked::writes::{self, Program};
use analysis::flow::Flow;
use analysis::liveness::{Liveness, Unreachable};
use ir::link::{Link, Object};
use ir::*;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;

/// Each round refutes some guesses. After this many, no writable byte is taken to be constant.
const MAX_ROUNDS: usize = 16;

pub(crate) fn constants<'a>(module: &Module, link: &'a Link, image: Image) -> Constants<'a> {
    let mut constants = Constants::all(link, image);
    let writable = || link.objects().filter(|(_, object)| !object.is_read_only);
    let mentions = Mentions::of(module, link);
    // Others may write an imported memory before any code runs, and a shared one at any time.
    let is_private = module.memories[Link::MEMORY].import.is_none() && !module.memories[Link::MEMORY].ty.shared;
    let is_worth_tracing = |id: SymbolId, object: &Object| {
        let first = mentions.fixed_loads.partition_point(|&address| address < object.extent.start);
        is_private
            && link.symbols[id].pin.is_none()
            && link.pointers_in(&object.extent).iter().all(|pointer| pointer.target != id)
            && mentions.fixed_loads.get(first).is_some_and(|at| object.extent.contains(at))
    };
    let (mut candidates, others): (Vec<_>, Vec<_>) = writable().partition(|&(id, object)| is_worth_tracing(id, object));
    constants.exclude(others.into_iter().map(|(_, object)| object.extent.clone()).collect());

    let mut analyses = FxHashMap::default();
    for _ in 0..MAX_ROUNDS {
        if candidates.is_empty() {
            return constants;
        }
        let mut round =
            Round { module, constants: &constants, mentions: &mentions, analyses: &mut analyses, liveness: None };
        let written = round.written(link, &mut candidates);
        constants.exclude(written);
        let analysed = analyses.len();
        analyses.retain(|_, analysis| analysis.guesses.iter().all(|bytes| constants.holds(bytes)));
        if analyses.len() == analysed {
            return constants;
        }
    }
    constants.exclude(writable().map(|(_, object)| object.extent.clone()).collect());
    constants
}

struct Mentions {
    of_writable: FxHashMap<SymbolId, Positions>,
    /// The addresses that loads name outright, sorted.
    fixed_loads: Vec<u64>,
    callers: Callers,
}

impl Mentions {
    fn of(module: &Module, link: &Link) -> Mentions {
        let (mut of_writable, mut fixed_loads) = (FxHashMap::<_, Positions>::default(), Vec::new());
        let is_writable = |&symbol: &SymbolId| link.symbols[symbol].object().is_some_and(|it| !it.is_read_only);
        for func in module.defined_funcs() {
            let code = &module.bodies[func].code;
            let loads = code.array_windows().filter_map(fixed_load);
            fixed_loads.extend(loads.map(|(base, _, at)| (base as u64).wrapping_add(at.offset.into())));
            for (at, &op) in code.iter().enumerate() {
                if let Some(symbol) = module.symbol_of(op).filter(is_writable) {
                    of_writable.entry(symbol).or_default().push((func, at));
                }
            }
        }
        fixed_loads.sort_unstable();
        Mentions { of_writable, fixed_loads, callers: Callers::of(module) }
    }
}

struct Analysis {
    uses: Rc<Uses>,
    /// The bytes that it took to be constant.
    guesses: Vec<Range<u64>>,
}

struct Round<'a> {
    module: &'a Module,
    constants: &'a Constants<'a>,
    mentions: &'a Mentions,
    analyses: &'a mut FxHashMap<FuncId, Analysis>,
    liveness: Option<Liveness>,
}

impl Round<'_> {
    /// The bytes of `candidates` that may be written if the constants hold. Drops those that are written all over.
    fn written(&mut self, link: &Link, candidates: &mut Vec<(SymbolId, &Object)>) -> Vec<Range<u64>> {
        let mentions = |id: SymbolId| self.mentions.of_writable.get(&id).map_or(&[][..], Vec::as_slice);
        let mut unreachable = Unreachable::default();
        for &(func, _) in candidates.iter().flat_map(|&(id, _)| mentions(id)) {
            unreachable.entry(func).or_insert_with(|| self.uses(func).flow.unreachable.clone());
        }
        let liveness = Liveness::assuming(self.module, &unreachable);
        let is_held = held_in_live_data(link, &liveness);
        self.liveness = Some(liveness);

        let mut written = Vec::new();
        candidates.retain(|&(id, object)| {
            let live: Positions = mentions(id).iter().copied().filter(|&(func, at)| self.may_run(func, at)).collect();
            let ranges = if is_held[id] { None } else { writes::through(self.module, self, &live) };
            let is_partial = ranges.is_some();
            written.extend(ranges.unwrap_or_else(|| vec![object.extent.clone()]));
            is_partial
        });
        written
    }

    fn may_run(&self, func: FuncId, at: usize) -> bool {
        let unreachable = self.analyses.get(&func).map_or(&[][..], |analysis| &analysis.uses.flow.unreachable);
        let next = unreachable.get(unreachable.partition_point(|range| range.end <= at));
        self.liveness.as_ref().is_none_or(|it| it.is_live(Item::Func(func)))
            && next.is_none_or(|range| at < range.start)
    }
}

impl Program for Round<'_> {
    fn uses(&mut self, func: FuncId) -> Rc<Uses> {
        let (module, constants) = (self.module, self.constants);
        let analyse = || {
            let mut guesses = Vec::new();
            let flow = Flow::evaluating(module, func, &mut |load, base| {
                let Op::Load(access, at) = load else { return None };
                let bytes = constants.bytes(base, access, at)?;
                constants.bits(access, &bytes).inspect(|_| guesses.push(bytes))
            });
            Analysis { uses: Rc::new(Uses::new(flow, module.bodies[func].code.len())), guesses }
        };
        self.analyses.entry(func).or_insert_with(analyse).uses.clone()
    }

    fn callers(&self, func: FuncId) -> Option<Positions> {
        Some(self.mentions.callers.all(func)?.filter(|&(func, at)| self.may_run(func, at)).collect())
    }
}

/// Marks the symbols whose address is in a live part of memory.
fn held_in_live_data(link: &Link, liveness: &Liveness) -> Vec<bool> {
    let mut is_held = vec![false; link.symbols.len()];
    for extent in liveness.extents(link) {
        link.pointers_in(&extent).iter().for_each(|pointer| is_held[pointer.target] = true);
    }
    is_held
}
