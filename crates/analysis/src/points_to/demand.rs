//! Which ops matter, found backwards from what the host can observe.
//!
//! A store to a data object matters once a load that matters may read it. A store to a frame always does, since a
//! conservative collector may scan the stack, unless a trap follows before anything can. That is what makes the message
//! of a panic dead when nothing prints it.

use super::atoms::{ObjectId, Span};
use super::facts::{Fact, Facts, WITH_OPERANDS};
use super::graph::{Graph, Site};
use super::memory::{Target, WORD, words_of};
use super::objects::Kind;
use super::solver::{Run, Solver};
use crate::calls::cycles;
use crate::flow::Value;
use ir::link::{Link, Ranges};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use toolchains::cxx;

/// Something that, once it is found to hold, makes other things hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Claim {
    /// The function has to run.
    Func(FuncId),
    /// The op has to run.
    Op(Site),
    /// The value of this node of the function's graph is used.
    Node(FuncId, u32, Value),
    /// The word of this index may be read.
    Word(ObjectId, i32),
    /// Any part of the object may be read.
    Whole(ObjectId),
    /// A call of the function may read any exposed frame, or unwind to code that does.
    Sees(FuncId),
    /// The same for the straight run of code that ends with this trap.
    SeesBefore(Site),
}

/// What an op does that the host may notice, whatever other ops do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    /// It may trap, or it moves the stack pointer. Neither matters in a function that is sure to trap anyway.
    Trap,
    Other,
}

/// Marks for each op and node of one function.
#[derive(Default)]
struct Marks {
    ops: Vec<bool>,
    nodes: Vec<bool>,
    /// For each op, the position of the trap that follows it with no branch in between.
    traps: Vec<Option<u32>>,
}

pub(super) struct Demand<'s, 'a> {
    solver: &'s mut Solver<'a>,
    marks: Vec<Marks>,
    /// The other claims that hold.
    holding: FxHashSet<Claim>,
    /// The ops that each claim makes matter.
    waiting: FxHashMap<Claim, Vec<Site>>,
    pending: Vec<Claim>,
}

impl<'s, 'a> Demand<'s, 'a> {
    pub fn of(solver: &'s mut Solver<'a>, facts: &[Option<Facts>]) -> Self {
        let module = solver.module;
        let marks = facts.iter().map(|_| Marks::default()).collect();
        let mut demand =
            Demand { solver, marks, holding: Default::default(), waiting: Default::default(), pending: vec![] };
        demand.pending.extend(recursive_funcs(demand.solver).into_iter().map(Claim::Func));
        for func in module.defined_funcs() {
            if let Some(facts) = &facts[func] {
                demand.add_roots(func, facts);
            }
        }
        while let Some(claim) = demand.pending.pop() {
            if demand.mark(claim) {
                demand.follow(claim, facts);
            }
        }
        demand
    }

    pub fn needs_func(&self, func: FuncId) -> bool {
        self.holding.contains(&Claim::Func(func))
    }

    pub fn add_unneeded(&self, func: FuncId, mut facts: Facts) -> Vec<(usize, Fact)> {
        let (graph, marks) = (self.solver.graph(func), &self.marks[func]);
        for (at, op) in Kinds::NAMING.find(&self.solver.module.bodies[func].code) {
            let is_unneeded = match op {
                Op::Load(..) | Op::Address(..) => {
                    !marks.ops[at] && graph.result(at).is_none_or(|node| !marks.nodes[node as usize])
                }
                Op::Store(..) | Op::MemoryCopy(..) | Op::MemoryFill(_) | Op::Call(_) | Op::CallIndirect(..) => {
                    !marks.ops[at]
                }
                _ => false,
            };
            if is_unneeded && self.solver.is_reached(Site::new(func, at)) && facts.get(&at) != Some(&Fact::Unreachable)
            {
                facts.insert(at, Fact::Unneeded);
            }
        }
        facts.into_iter().collect()
    }

    pub fn unread(&self) -> Ranges {
        let (link, objects) = (self.solver.link, &self.solver.memory.objects);
        let mut unread = Ranges::from_iter(link.objects().map(|(_, object)| object.extent.clone()));
        for (id, object) in link.objects() {
            // Liveness reads a facet's `id`, to find the facet that goes with it.
            let is_facet_id = cxx::is_facet_id(&link.symbols[id]);
            if is_facet_id || objects.is_exposed(id.into()) || self.holding.contains(&Claim::Whole(id.into())) {
                unread.remove(object.extent.clone());
            }
        }
        for claim in &self.holding {
            if let Claim::Word(object, index) = *claim {
                unread.remove(objects.addresses(object, Span::at(index * WORD).extended(WORD - 1)));
            }
        }
        unread
    }

    fn add_roots(&mut self, func: FuncId, facts: &Facts) {
        let (module, graph) = (self.solver.module, self.solver.graph(func));
        let code = &module.bodies[func].code;
        let (ops, nodes) = (vec![false; code.len()], vec![false; graph.node_count as usize]);
        self.marks[func] = Marks { ops, nodes, traps: following_traps(code) };

        let results = module.signature_of(func).results();
        if results.iter().any(|&ty| Ty::of(ty).is_none()) {
            self.pending.push(Claim::Func(func));
        }
        if !results.is_empty() && self.solver.runs[func].as_ref().is_some_and(|run| run.is_exposed) {
            self.need_results(func);
        }
        for (at, op) in WITH_OPERANDS.find(code) {
            let site = Site::new(func, at);
            match facts.get(&at) {
                _ if !self.solver.is_reached(site) => {}
                Some(Fact::Constant(_)) => {}
                Some(Fact::Unreachable) => self.add_root(site, Effect::Trap),
                _ => {
                    let effect = self.effect(site, op);
                    self.add_root(site, effect);
                }
            }
        }
    }

    fn add_root(&mut self, site: Site, effect: Effect) {
        match effect {
            Effect::None => {}
            Effect::Trap if !self.solver.module.funcs[site.func].may_return => {
                self.waiting.entry(Claim::Func(site.func)).or_default().push(site)
            }
            Effect::Trap | Effect::Other => self.pending.push(Claim::Op(site)),
        }
    }

    fn effect(&mut self, site: Site, op: Op) -> Effect {
        let effects = self.solver.module.effects(op);
        match op {
            Op::Load(..) | Op::Store(..) | Op::MemoryCopy(..) | Op::MemoryFill(_) => self.effect_of_access(site),
            Op::Br(_) | Op::BrIf(_) | Op::BrTable(_) | Op::Return | Op::GlobalGet(_) => Effect::None,
            Op::GlobalSet(global) if self.solver.link.stack_pointer == Some(global) => Effect::Trap,
            Op::GlobalSet(_) | Op::Loop(_) => Effect::Other,
            _ if op.is_call() => self.effect_of_call(site, op),
            _ if effects.is_empty() => Effect::None,
            _ if effects == Effects::TRAPS => Effect::Trap,
            _ => {
                self.sees_frames(site);
                Effect::Other
            }
        }
    }

    /// A callee that turns out to be needed makes its calls needed too.
    fn effect_of_call(&mut self, site: Site, op: Op) -> Effect {
        let callees = self.solver.callees(site);
        let may_return = |&callee: &FuncId| self.solver.module.funcs[callee].may_return;
        if callees.has_unknown {
            self.sees_frames(site);
            Effect::Other
        } else if op.is_tail_call() {
            Effect::Other
        } else if callees.may_trap || callees.funcs.is_empty() || !callees.funcs.iter().all(may_return) {
            Effect::Trap
        } else {
            Effect::None
        }
    }

    /// A store that has no effect of its own waits here for a reader.
    fn effect_of_access(&mut self, site: Site) -> Effect {
        let regions = self.solver.regions(site);
        for (target, width) in regions.written.map(|it| self.solver.memory.all_targets(&it)).unwrap_or_default() {
            let Some(claims) = self.readers(site, target, width) else { return Effect::Other };
            claims.into_iter().for_each(|claim| self.waiting.entry(claim).or_default().push(site));
        }
        let read = regions.read.map(|it| self.solver.memory.all_targets(&it)).unwrap_or_default();
        if read.iter().all(|(target, _)| matches!(target, Target::At(..))) { Effect::None } else { Effect::Trap }
    }

    /// The claims of which any makes a store to `target` matter, unless it always does.
    fn readers(&self, site: Site, target: Target, width: i32) -> Option<Vec<Claim>> {
        let Target::At(object, offset) = target else { return None };
        let objects = &self.solver.memory.objects;
        let mut claims = Vec::from_iter(words_of(offset, width).map(|index| Claim::Word(object, index)));
        claims.push(Claim::Whole(object));
        match *objects.kind(object) {
            Kind::Frame(_) if self.writes_own_frame(site) => claims.push(self.sight_before_trap(site)?),
            // The host may catch the trap, and return to a function further out.
            _ if objects.is_exposed(object) || objects.is_read_only(object) => return None,
            Kind::Frame(owner) => claims.push(self.sight_before_trap(site).or(self.sight_in_last_call(owner))?),
            _ => {}
        }
        Some(claims)
    }

    fn writes_own_frame(&self, site: Site) -> bool {
        let (code, flow) = (&self.solver.module.bodies[site.func].code, &self.solver.graph(site.func).flow);
        let (base, _) = flow.base_and_offset(code, flow.operands(site.at())[0]);
        matches!(base, Value::Result(at) if Some(code[at as usize]) == self.solver.link.stack_pointer.map(Op::GlobalGet))
    }

    /// If a trap is sure to follow the op, the claim that something may look at the stack before it.
    fn sight_before_trap(&self, site: Site) -> Option<Claim> {
        let module = self.solver.module;
        match self.marks[site.func].traps[site.at()] {
            _ if module.memories[Link::MEMORY].ty.shared => None,
            Some(at) => Some(Claim::SeesBefore(Site { at, ..site })),
            None => self.sight_in_last_call(site.func),
        }
    }

    fn sight_in_last_call(&self, func: FuncId) -> Option<Claim> {
        let module = self.solver.module;
        (!module.funcs[func].may_return && !module.memories[Link::MEMORY].ty.shared).then_some(Claim::Sees(func))
    }

    fn sees_frames(&mut self, site: Site) {
        self.pending.push(Claim::Sees(site.func));
        let trap = self.marks[site.func].traps[site.at()];
        self.pending.extend(trap.map(|at| Claim::SeesBefore(Site { at, ..site })));
    }

    /// Returns whether the claim is new.
    fn mark(&mut self, claim: Claim) -> bool {
        match claim {
            Claim::Op(site) => !std::mem::replace(&mut self.marks[site.func].ops[site.at()], true),
            Claim::Node(func, node, _) => !std::mem::replace(&mut self.marks[func].nodes[node as usize], true),
            _ => self.holding.insert(claim),
        }
    }

    fn callers(&self, func: FuncId) -> Vec<Site> {
        self.solver.runs[func].as_ref().map_or(Vec::new(), |run| run.callers.clone())
    }

    fn need_value(&mut self, func: FuncId, value: Value) {
        let node = self.solver.graph(func).node(value);
        self.pending.extend(node.map(|node| Claim::Node(func, node, value)));
    }

    fn need_operands(&mut self, site: Site) {
        let operands = self.solver.graph(site.func).flow.operands(site.at());
        operands.iter().for_each(|&value| self.need_value(site.func, value));
    }

    fn need_results(&mut self, func: FuncId) {
        if !std::mem::replace(&mut self.marks[func].nodes[Graph::RETURNED as usize], true) {
            self.pending.push(Claim::Func(func));
            self.solver.graph(func).flow.returned.iter().for_each(|&value| self.need_value(func, value));
        }
    }

    fn follow(&mut self, claim: Claim, facts: &[Option<Facts>]) {
        let fact = |site: Site| facts[site.func].as_ref().and_then(|facts| facts.get(&site.at()));
        match claim {
            Claim::Func(func) => {
                self.pending.extend(self.callers(func).into_iter().map(Claim::Op));
                for control in &self.solver.graph(func).shape.controls {
                    let site = Site::new(func, control.at);
                    let is_decided = matches!(fact(site), Some(Fact::Condition(_) | Fact::Unreachable));
                    if self.solver.is_reached(site) && !is_decided && !self.solver.op(site).is_call() {
                        self.need_operands(site);
                    }
                }
            }
            Claim::Op(site) => self.follow_op(site, fact(site)),
            Claim::Node(func, _, Value::Param(index)) => {
                for caller in self.callers(func) {
                    self.need_value(
                        caller.func,
                        self.solver.graph(caller.func).flow.operands(caller.at())[index as usize],
                    );
                }
            }
            Claim::Node(func, _, Value::Merge(merge)) => {
                self.solver.graph(func).flow.alternatives(merge).for_each(|value| self.need_value(func, value))
            }
            Claim::Node(func, _, Value::Result(at)) => self.follow_result(Site { func, at }, fact(Site { func, at })),
            Claim::Sees(func) => self.callers(func).into_iter().for_each(|caller| self.sees_frames(caller)),
            _ => {}
        }
        if !matches!(claim, Claim::Op(_) | Claim::Node(..)) {
            self.pending.extend(self.waiting.remove(&claim).into_iter().flatten().map(Claim::Op));
        }
    }

    fn follow_op(&mut self, site: Site, fact: Option<&Fact>) {
        let op = self.solver.op(site);
        self.pending.push(Claim::Func(site.func));
        if !op.is_call() {
            self.need_operands(site);
            if matches!(op, Op::MemoryCopy(..)) {
                self.read(site);
            }
            return;
        }
        if self.solver.callees(site).has_unknown {
            self.need_operands(site);
        } else if op.callee().is_none() && fact.is_none() {
            let target = self.solver.graph(site.func).flow.operands(site.at()).last();
            target.into_iter().for_each(|&target| self.need_value(site.func, target));
        }
    }

    fn follow_result(&mut self, site: Site, fact: Option<&Fact>) {
        let op = self.solver.op(site);
        match fact {
            _ if !self.solver.is_reached(site) => {}
            Some(Fact::Constant(_) | Fact::Unreachable) => {}
            Some(&Fact::Condition(holds)) => {
                self.need_value(site.func, self.solver.graph(site.func).flow.operands(site.at())[usize::from(!holds)])
            }
            _ if op.is_call() => {
                self.pending.push(Claim::Op(site));
                self.solver.callees(site).funcs.into_iter().for_each(|callee| self.need_results(callee));
            }
            _ => {
                self.need_operands(site);
                if matches!(op, Op::Load(..)) {
                    self.read(site);
                }
            }
        }
    }

    fn read(&mut self, site: Site) {
        let Some(region) = self.solver.regions(site).read else { return };
        for (target, width) in self.solver.memory.all_targets(&region) {
            match target {
                Target::At(object, offset) => {
                    self.pending.extend(words_of(offset, width).map(|index| Claim::Word(object, index)))
                }
                Target::Within(object, _) => self.pending.push(Claim::Whole(object)),
                Target::Exposed => self.sees_frames(site),
            }
        }
    }
}

/// These may never end.
fn recursive_funcs(solver: &Solver) -> Vec<FuncId> {
    let callers = |run: &Option<Run>| run.iter().flat_map(|run| &run.callers).map(|site| site.func).collect();
    let callers: Vec<Vec<FuncId>> = solver.runs.iter().map(callers).collect();
    cycles(&callers).filter(|&(_, is_in_cycle)| is_in_cycle).map(|(func, _)| func).collect()
}

fn following_traps(code: &[Op]) -> Vec<Option<u32>> {
    let (mut traps, mut next) = (vec![None; code.len()], None);
    for (at, &op) in code.iter().enumerate().rev() {
        if op.is_control() {
            next = (op == Op::Unreachable).then_some(at as u32);
        }
        traps[at] = next;
    }
    traps
}
