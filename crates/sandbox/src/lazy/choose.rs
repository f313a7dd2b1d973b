//! Picks the statics that pay, by an estimate of the optimized module.
//!
//! Statics share code, which goes only if all of them are baked. So the search begins with all, and takes out those
//! that do not pay: first groups that share their largest function, then single ones.

use super::independence::Holding;
use super::survey::Static;
use crate::bake::estimate::{data_price, live_price};
use crate::options::Options;
use analysis::flow::Flow;
use analysis::lazy::loaded;
use analysis::liveness::{Liveness, Unreachable};
use analysis::points_to::never_written;
use ir::link::{Link, Pin, Ranges};
use ir::*;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Each estimate reads the whole module, so only this many statics are weighed singly: those with the most data.
const MAX_WEIGHED: usize = 48;

#[derive(Default)]
pub(super) struct Choice {
    /// For each holding that is to be baked, what it adds to the module that has the others, if it was weighed.
    pub chosen: BTreeMap<SymbolId, Option<i64>>,
    pub growth: i64,
    /// The holdings whose initializers would stay.
    pub resettable: BTreeSet<SymbolId>,
}

/// What baking one static changes.
struct Part<'a> {
    holding: &'a Holding,
    /// The price of its value.
    data: i64,
    /// The code that its finished guard cuts off.
    cut_off: Vec<(FuncId, Range<usize>)>,
    /// What its objects pointed at until it was forced, such as the initializer.
    released: Vec<SymbolId>,
}

struct Scales<'a> {
    /// With every static baked.
    baked: &'a mut Module,
    parts: Vec<Part<'a>>,
    options: &'a Options,
}

/// Marks the parts that are baked.
type Selection = Vec<bool>;

pub(super) fn choose(
    module: &Module,
    baked: &mut Module,
    statics: &[Static],
    holdings: &[Holding],
    options: &Options,
) -> Choice {
    let parts = parts(module, baked, statics, holdings, options);
    let stays = |part: &&Part| part.cut_off.is_empty() && part.released.is_empty() && !options.start_up_first;
    let resettable = parts.iter().filter(stays).map(|part| part.holding.guard).collect();
    let mut scales = Scales { baked, parts, options };
    let mut selection = vec![true; holdings.len()];
    let mut by_data: Vec<_> = (0..holdings.len()).collect();
    by_data.sort_by_key(|&index| -scales.parts[index].data);
    by_data.truncate(MAX_WEIGHED);

    let mut cost = scales.cost(&selection);
    for group in scales.groups().into_iter().chain(by_data.iter().map(|&index| vec![index])) {
        let smaller = scales.without(&selection, &group);
        if smaller != selection {
            let new_cost = scales.cost(&smaller);
            if new_cost < cost {
                (selection, cost) = (smaller, new_cost);
            }
        }
    }

    let unbaked = live_price(module, &Unreachable::default(), options.model) as i64;
    if cost > unbaked {
        return Choice { resettable, ..Choice::default() };
    }
    let price = scales.price(&selection);
    let mut chosen = BTreeMap::new();
    for index in (0..holdings.len()).filter(|&index| selection[index]) {
        let others = by_data.contains(&index).then(|| scales.price(&scales.without(&selection, &[index])));
        chosen.insert(holdings[index].guard, others.map(|others| price - others));
    }
    Choice { chosen, growth: price - unbaked, resettable }
}

fn parts<'a>(
    module: &Module,
    baked: &Module,
    statics: &[Static],
    holdings: &'a [Holding],
    options: &Options,
) -> Vec<Part<'a>> {
    let link = module.link.as_ref().expect("statics are found by link facts");
    let image = Image::of(baked, Link::MEMORY).expect("the memory was just written");
    let static_of = |holding: &Holding| statics.iter().find(|it| it.guard() == holding.guard).expect("it was forced");
    let finished = LazyCell::new(|| never_written(baked));
    let is_finished = |bytes: &Range<u64>| finished.covers(bytes);

    let values: Vec<_> = holdings.iter().map(|holding| value_bytes(link, &image, holding, options)).collect();
    // Values that are alike compress together.
    let prices: Vec<_> = values.iter().map(|bytes| data_price(bytes, options.model)).collect();
    let (together, apart) = (data_price(&values.concat(), options.model), prices.iter().sum::<usize>().max(1));

    let part = |(holding, price): (&'a Holding, usize)| {
        let extents = holding.objects.iter().flat_map(|&object| link.extents(object));
        Part {
            holding,
            data: (price as u64 * together as u64 / apart as u64) as i64,
            cut_off: cut_off(module, &image, static_of(holding), holding, is_finished),
            released: extents.flat_map(|extent| link.pointers_in(&extent)).map(|pointer| pointer.target).collect(),
        }
    };
    holdings.iter().zip(prices).map(part).collect()
}

/// The bytes that segments need for the objects and blocks of a static.
fn value_bytes(link: &Link, image: &Image, holding: &Holding, options: &Options) -> Vec<u8> {
    let mut value = Vec::new();
    for extent in holding.objects.iter().flat_map(|&object| link.extents(object)).chain(holding.blocks.iter()) {
        for run in image.runs_in(&extent) {
            let bytes = run.slice(extent.start.max(run.address)..extent.end.min(run.extent().end));
            nonzero_runs(bytes, options.model.most_zeros_kept()).for_each(|part| value.extend(&bytes[part]));
        }
    }
    value
}

/// The code that goes if the finished bytes are folded.
fn cut_off(
    module: &Module,
    image: &Image,
    this: &Static,
    holding: &Holding,
    is_finished: impl Fn(&Range<u64>) -> bool,
) -> Vec<(FuncId, Range<usize>)> {
    let is_call_idle = || holding.touched.tested.iter().all(|bytes| is_finished(&bytes));
    let (mut guards, mut funcs, mut ranges) = (Ranges::default(), BTreeSet::new(), Vec::new());
    for site in &this.candidate.sites {
        match &site.test {
            Some(test) if this.is_never_reset || is_finished(&test.bytes) => {
                guards.insert(test.bytes.clone());
                funcs.insert(site.func);
            }
            None if site.may_be_first && is_call_idle() => ranges.push((site.func, site.span.clone())),
            _ => {}
        }
    }
    let mut guard_value = |load: Op, base: i64| {
        let Op::Load(access, place) = load else { return None };
        let address = (base as u64).checked_add(place.offset.into())?;
        guards.covers(&(address..address.checked_add(access.bytes.into())?)).then(|| loaded(image, access, address))
    };
    for func in funcs {
        ranges.extend(Flow::evaluating(module, func, &mut guard_value).unreachable.into_iter().map(|ops| (func, ops)));
    }
    ranges
}

impl Scales<'_> {
    fn unreachable(&self, selection: &Selection) -> Unreachable {
        let mut by_func = BTreeMap::<_, Ranges>::new();
        for (part, _) in self.parts.iter().zip(selection).filter(|(_, is_baked)| **is_baked) {
            for (func, ops) in &part.cut_off {
                by_func.entry(*func).or_default().insert(ops.start as u64..ops.end as u64);
            }
        }
        let positions = |ops: Ranges| ops.iter().map(|ops| ops.start as usize..ops.end as usize).collect();
        by_func.into_iter().map(|(func, ops)| (func, positions(ops))).collect()
    }

    /// A static that is not selected keeps what it pointed at, and its value does not count.
    fn price(&mut self, selection: &Selection) -> i64 {
        let unreachable = self.unreachable(selection);
        let left = || self.parts.iter().zip(selection).filter(|(_, is_baked)| !**is_baked).map(|(part, _)| part);
        let link = self.baked.link.as_mut().expect("statics are found by link facts");
        let kept: BTreeSet<_> =
            left().flat_map(|part| &part.released).filter(|&&it| link.symbols[it].pin.is_none()).collect();
        kept.iter().for_each(|&&symbol| link.symbols[symbol].pin = Some(Pin::StartUp));
        let price = live_price(self.baked, &unreachable, self.options.model) as i64;
        self.baked.link.iter_mut().for_each(|link| kept.iter().for_each(|&&symbol| link.symbols[symbol].pin = None));
        price - left().map(|part| part.data).sum::<i64>()
    }

    /// When start-up comes first, a byte counts as one instruction.
    fn cost(&mut self, selection: &Selection) -> i64 {
        let baked = self.parts.iter().zip(selection).filter(|(_, is_baked)| **is_baked);
        let saved: u64 = baked.map(|(part, _)| part.holding.touched.instructions).sum();
        self.price(selection) - if self.options.start_up_first { saved as i64 } else { 0 }
    }

    /// Takes out the group, and whatever needs one of it.
    fn without(&self, selection: &Selection, group: &[usize]) -> Selection {
        let (mut selection, mut gone) = (selection.clone(), BTreeSet::new());
        for (index, Part { holding, .. }) in self.parts.iter().enumerate() {
            if group.contains(&index) || !holding.needs.is_disjoint(&gone) {
                selection[index] = false;
                gone.insert(holding.guard);
            }
        }
        selection
    }

    /// The statics whose largest function, among those that baking removes, is the same.
    fn groups(&self) -> Vec<Vec<usize>> {
        let liveness = Liveness::assuming(self.baked, &self.unreachable(&vec![true; self.parts.len()]));
        let is_removed = |func: &&FuncId| self.baked.is_defined(**func) && !liveness.is_live(Item::Func(**func));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, part) in self.parts.iter().enumerate() {
            let largest = part
                .holding
                .touched
                .entered
                .iter()
                .filter(is_removed)
                .max_by_key(|&&func| self.baked.bodies[func].code.len());
            groups.entry(largest).or_default().push(index);
        }
        groups.into_values().filter(|group| group.len() > 1).take(MAX_WEIGHED).collect()
    }
}
