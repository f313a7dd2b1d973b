//! Grows the values, the reachable code and the call graph together, until nothing changes.

use super::access::Regions;
use super::atoms::*;
use super::graph::{Graph, Site, User};
use super::memory::Memory;
use super::objects::Kind;
use super::values::Values;
use crate::calls::exported_funcs;
use crate::tables::{PlainTable, plain_tables};
use ir::link::{Link, SymbolKind};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// How many numbers, and offsets in one object, a value keeps apart. Most merges are in loops, where more would only
/// take more turns.
const VARIETY: usize = 8;
const VARIETY_OF_MERGE: usize = 3;
/// The budget. Real programs need two to four.
const EVALUATIONS_PER_OP: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// It is unreachable whatever the values are.
    Dead,
    Unreached,
    Queued,
    Done,
}

/// What is known of a function that may run.
pub(super) struct Run {
    progress: Vec<Progress>,
    pub callers: Vec<Site>,
    /// Whether callers that are not followed may call it.
    pub is_exposed: bool,
}

/// What a call may run.
#[derive(Default)]
pub(super) struct Callees {
    pub funcs: SmallVec<[FuncId; 2]>,
    /// An import, or any exposed function.
    pub has_unknown: bool,
    pub may_trap: bool,
}

pub(super) struct Solver<'a> {
    pub module: &'a Module,
    pub link: &'a Link,
    pub values: Values<'a>,
    pub memory: Memory<'a>,
    pub runs: Vec<Option<Run>>,
    /// The linker's table, if no instruction changes it.
    table: Option<PlainTable>,
    frames: FxHashMap<Site, ObjectId>,
    edges: FxHashSet<(Site, FuncId)>,
    /// The accesses that have so far seen only a null address, and those that never saw another.
    lacking_address: Vec<Site>,
    absolute: FxHashSet<Site>,
    queue: VecDeque<Site>,
    grown: Vec<(FuncId, u32)>,
}

impl<'a> Solver<'a> {
    pub fn new(module: &'a Module, link: &'a Link, image: &'a Image, graphs: &'a [Option<Graph>]) -> Self {
        Solver {
            module,
            link,
            values: Values::new(graphs),
            memory: Memory::new(link, image),
            runs: graphs.iter().map(|_| None).collect(),
            table: link.table.filter(|_| !module.has_subtyping()).and_then(|id| plain_tables(module).remove(&id)),
            frames: FxHashMap::default(),
            edges: FxHashSet::default(),
            lacking_address: Vec::new(),
            absolute: FxHashSet::default(),
            queue: VecDeque::new(),
            grown: Vec::new(),
        }
    }

    pub fn graph(&self, func: FuncId) -> &'a Graph {
        self.values.graph(func)
    }

    pub fn op(&self, site: Site) -> Op {
        self.module.bodies[site.func].code[site.at()]
    }

    pub fn is_reached(&self, site: Site) -> bool {
        self.runs[site.func].as_ref().is_some_and(|run| run.progress[site.at()] == Progress::Done)
    }

    fn run(&mut self, func: FuncId) -> &mut Run {
        self.runs[func].as_mut().expect("the function has been entered")
    }

    pub fn solve(&mut self) -> Option<()> {
        self.expose_roots();
        let ops: usize = self.module.bodies.iter().map(|body| body.code.len()).sum();
        let mut budget = EVALUATIONS_PER_OP * ops + 1000;
        loop {
            if let Some((func, node)) = self.grown.pop() {
                self.pass_on(func, node);
            } else if let Some(object) = self.memory.objects.newly_exposed.pop() {
                self.memory.note_exposure(object);
                self.func_in(object).into_iter().for_each(|func| self.expose_func(func));
            } else if let Some(site) = self.memory.stale.pop() {
                self.revisit(site);
            } else if let Some(site) = self.queue.pop_front() {
                budget = budget.checked_sub(self.run_from(site))?;
            } else if !self.settle_null_addresses() {
                return Some(());
            }
        }
    }

    fn expose_roots(&mut self) {
        let module = self.module;
        let mut funcs = Vec::from_iter(exported_funcs(module).chain(module.start));
        let followed: FxHashSet<_> = self.table.iter().flat_map(|it| &it.elems).copied().map(Item::Elem).collect();
        for item in module.items().filter(|item| matches!(item, Item::Table(_) | Item::Global(_) | Item::Elem(_))) {
            if !followed.contains(&item) {
                module.for_each_use(item, &mut |used| {
                    funcs.extend(if let Item::Func(it) = used { Some(it) } else { None })
                });
            }
        }
        let mut without_symbol = self.table.as_ref().map(|table| table.entries.clone()).unwrap_or_default();
        for symbol in &self.link.symbols {
            if let SymbolKind::Slot(slot) = symbol.kind {
                without_symbol.remove(&slot);
            }
        }
        funcs.extend(without_symbol.values().map(|entry| entry.func));
        funcs.sort_unstable();
        funcs.into_iter().for_each(|func| self.expose_func(func));

        // Others may write an imported memory before any code runs, and a shared one at any time.
        let is_private = module.memories[Link::MEMORY].import.is_none() && !module.memories[Link::MEMORY].ty.shared;
        for (id, symbol) in self.link.iter() {
            let is_writable = symbol.object().is_some_and(|object| !object.is_read_only);
            if symbol.pin.is_some() || (is_writable && !is_private) {
                self.memory.objects.expose(id.into());
            }
        }
    }

    /// An access that never gets the address of an object is at a fixed address. Returns whether there was one.
    fn settle_null_addresses(&mut self) -> bool {
        for site in std::mem::take(&mut self.lacking_address) {
            if self.regions(site).lacks_address && self.absolute.insert(site) {
                self.revisit(site);
            }
        }
        !self.queue.is_empty() || !self.memory.objects.newly_exposed.is_empty()
    }

    fn func_in(&self, object: ObjectId) -> Option<FuncId> {
        let Kind::Slot(slot) = self.memory.objects.kind(object) else { return None };
        Some(self.table.as_ref()?.entries.get(slot)?.func)
    }

    fn enter(&mut self, func: FuncId) {
        if self.runs[func].is_some() {
            return;
        }
        let (graph, len) = (self.graph(func), self.module.bodies[func].code.len());
        let mut progress = vec![Progress::Unreached; len];
        graph.flow.unreachable.iter().for_each(|range| progress[range.clone()].fill(Progress::Dead));
        self.values.enter(func);
        self.runs[func] = Some(Run { progress, callers: Vec::new(), is_exposed: false });

        let merges = graph.flow.merges.iter().map(|&(merge, value)| (graph.first_merge + merge, value));
        for (node, value) in merges.chain(graph.flow.returned.iter().map(|&value| (Graph::RETURNED, value))) {
            if graph.node(value).is_none() {
                self.grow(func, node, self.values.of(func, value).copied().borrowed());
            }
        }
        self.reach(Site::new(func, 0));
    }

    fn expose_func(&mut self, func: FuncId) {
        if !self.module.is_defined(func) {
            return;
        }
        self.enter(func);
        if !std::mem::replace(&mut self.run(func).is_exposed, true) {
            for param in 0..self.module.signature_of(func).params().len() {
                self.grow(func, Graph::param(param), Operand::UNKNOWN);
            }
            self.memory.objects.expose_value(self.values.node(func, Graph::RETURNED));
        }
    }

    fn grow(&mut self, func: FuncId, node: u32, value: Operand) {
        let graph = self.graph(func);
        let variety = if (graph.first_merge..graph.first_result).contains(&node) { VARIETY_OF_MERGE } else { VARIETY };
        let (known, objects) = (self.values.node_mut(func, node), &mut self.memory.objects);
        if objects.grow(&mut known.low, value.low, variety) | objects.grow(&mut known.high, value.high, variety) {
            self.grown.push((func, node));
        }
    }

    fn pass_on(&mut self, func: FuncId, node: u32) {
        for &user in self.graph(func).users(node) {
            match user {
                User::Op(at) => self.revisit(Site { func, at }),
                User::Node(user) => self.grow(func, user, self.values.node(func, node).copied().borrowed()),
            }
        }
        if node == Graph::RETURNED {
            let run = self.runs[func].as_ref().expect("the function has been entered");
            self.memory.stale.extend(&run.callers);
            if run.is_exposed {
                self.memory.objects.expose_value(self.values.node(func, node));
            }
        }
    }

    fn reach(&mut self, site: Site) {
        if self.run(site.func).progress.get(site.at()) == Some(&Progress::Unreached) {
            self.queue.push_back(site);
        }
    }

    fn revisit(&mut self, site: Site) {
        let progress = &mut self.run(site.func).progress[site.at()];
        if *progress == Progress::Done {
            *progress = Progress::Queued;
            self.queue.push_back(site);
        }
    }

    /// Evaluates an op, and the code that it newly leads to. Returns the number of ops.
    fn run_from(&mut self, mut site: Site) -> usize {
        for count in 1.. {
            let Some(progress) = self.run(site.func).progress.get_mut(site.at()) else { return count };
            let is_new = match *progress {
                Progress::Unreached => true,
                Progress::Queued if count == 1 => false,
                _ => return count,
            };
            *progress = Progress::Done;
            let op = self.op(site);
            let mut goes_on = !op.is_terminator();
            if op.is_control() && !op.is_call() {
                goes_on &= self.steer(site, op);
            } else {
                self.evaluate(site, op);
            }
            while let Some((func, node)) = self.grown.pop() {
                self.pass_on(func, node);
            }
            if !goes_on || !(is_new || op.is_control()) {
                return count;
            }
            site.at += 1;
        }
        unreachable!("a function has an end")
    }

    /// Reaches the targets of a control op, and returns whether the next op may run.
    fn steer(&mut self, site: Site, op: Op) -> bool {
        let (func, graph, body) = (site.func, self.graph(site.func), &self.module.bodies[site.func]);
        let Some(operands) = self.values.operands(site) else { return false };
        let (may_be_zero, may_be_other) = operands.last().map_or((true, true), |it| self.memory.objects.truths(it.low));
        let mut targets = SmallVec::<[usize; 2]>::new();
        let mut jump = |label: Label| targets.push(graph.shape.arrival(body, label));
        let mut goes_on = true;
        match op {
            Op::If(label) => {
                targets.extend(may_be_zero.then(|| graph.shape.other_arm(label)));
                goes_on = may_be_other;
            }
            Op::BrIf(label) => {
                if may_be_other {
                    jump(label);
                }
                goes_on = may_be_zero;
            }
            Op::BrTable(table) => {
                // A switch may translate an address.
                self.memory.objects.expose_value(operands[0]);
                chosen(body, table, operands[0].low).into_iter().for_each(jump);
            }
            Op::Else(label) | Op::Catch(label, _) => {
                jump(label);
                goes_on = false;
            }
            Op::Try(label) => {
                let span = &graph.shape.spans[label];
                let catches = graph.shape.arms[span.first_arm..span.last_arm].iter().filter(|arm| arm.label == label);
                targets.extend(catches.map(|arm| arm.end + 1));
            }
            _ => {
                operands.iter().for_each(|&operand| self.memory.objects.expose_value(operand));
                body.for_each_target(op, jump);
            }
        }
        drop(operands);
        targets.into_iter().for_each(|at| self.reach(Site::new(func, at)));
        goes_on
    }

    fn evaluate(&mut self, site: Site, op: Op) {
        let result = match op {
            Op::LocalGet(_) | Op::LocalSet(_) | Op::LocalTee(_) | Op::Drop => return,
            Op::Const(ty, bits) if ty.bits() == 32 => Some(Halves::narrow(only(Atom::Number(bits as i32)))),
            Op::Const(_, bits) => Some(Halves::number(bits)),
            Op::GlobalGet(global) => Some(self.global(site, global)),
            Op::RefFunc(_) | Op::Opaque(_) => {
                let (module, body) = (self.module, &self.module.bodies[site.func]);
                module.for_each_op_use(body, op, &mut |used| {
                    if let Item::Func(func) = used {
                        self.expose_func(func);
                    }
                });
                self.compute(site, op)
            }
            _ if op.is_call() => self.call(site),
            _ => self.compute(site, op),
        };
        if let Some((node, result)) = self.graph(site.func).result(site.at()).zip(result.as_ref()) {
            self.grow(site.func, node, result.borrowed());
        }
    }

    /// There is no result until each operand has a value.
    #[inline]
    fn compute(&mut self, site: Site, op: Op) -> Option<Halves> {
        let (objects, operands) = (&mut self.memory.objects, self.values.operands(site)?);
        Some(match (op, &operands[..]) {
            (Op::Address(Ty::I32, bits, symbol), _) => Halves::narrow(only(objects.place(symbol, bits as i32))),
            (Op::Unary(ty, operator), &[operand]) => objects.unary(ty, operator, operand),
            (Op::Binary(ty, operator), &[left, right]) => objects.binary(ty, operator, left, right),
            (Op::Select(_), &[first, second, condition]) => match objects.truths(condition.low) {
                (false, _) => first.copied(),
                (_, false) => second.copied(),
                _ => Halves {
                    low: [first.low, second.low].concat().into(),
                    high: [first.high, second.high].concat().into(),
                },
            },
            (Op::GlobalSet(global), &[top]) if self.link.stack_pointer == Some(global) => {
                // An object that serves as a stack is written by every frame in it.
                for object in objects_in(top.low) {
                    if !objects.is_frame(object) {
                        objects.expose(object);
                    }
                }
                Halves::default()
            }
            (Op::Load(..) | Op::Store(..) | Op::MemoryCopy(..) | Op::MemoryFill(_), _) => {
                let regions = self.memory.regions(op, &operands, self.absolute.contains(&site));
                self.lacking_address.extend(regions.lacks_address.then_some(site));
                self.memory.access(site, op, &operands, &regions)
            }
            _ => {
                operands.iter().for_each(|&operand| objects.expose_value(operand));
                self.module.symbol_of(op).into_iter().for_each(|symbol| objects.expose(symbol.into()));
                if matches!(op, Op::MemorySize(_) | Op::MemoryGrow(_)) {
                    objects.expose(Link::heap().into());
                }
                Halves::unknown()
            }
        })
    }

    fn global(&mut self, site: Site, id: GlobalId) -> Halves {
        let global = &self.module.globals[id];
        if self.link.stack_pointer == Some(id) {
            let frame = *self.frames.entry(site).or_insert_with(|| self.memory.objects.add(Kind::Frame(site.func)));
            return Halves::narrow(only(Atom::Place(frame, Span::at(0))));
        }
        match global.source.own() {
            Some(&ConstExpr::Const(_, bits)) if !global.ty.mutable => Halves::number(bits),
            _ => Halves::unknown(),
        }
    }

    pub fn regions(&mut self, site: Site) -> Regions {
        let operands = self.values.operands(site).unwrap_or_default();
        self.memory.regions(self.op(site), &operands, self.absolute.contains(&site))
    }

    fn call(&mut self, site: Site) -> Option<Halves> {
        let count = self.values.operands(site)?.len() - usize::from(self.op(site).callee().is_none());
        let arguments = &self.graph(site.func).flow.operands(site.at())[..count];
        let (callees, mut result) = (self.callees(site), Halves::default());
        if callees.has_unknown {
            arguments.iter().for_each(|&it| self.memory.objects.expose_value(self.values.of(site.func, it)));
            result = Halves::unknown();
        }
        for callee in callees.funcs {
            self.enter(callee);
            if self.edges.insert((site, callee)) {
                self.run(callee).callers.push(site);
            }
            for (index, &argument) in arguments.iter().enumerate() {
                self.grow(callee, Graph::param(index), self.values.of(site.func, argument).copied().borrowed());
            }
            let returned = self.values.node(callee, Graph::RETURNED);
            result.low.extend_from_slice(returned.low);
            result.high.extend_from_slice(returned.high);
        }
        Some(result)
    }

    pub fn callees(&mut self, site: Site) -> Callees {
        let (module, mut callees) = (self.module, Callees::default());
        let add = |callees: &mut Callees, func: FuncId| match module.is_defined(func) {
            true => callees.funcs.push(func),
            false => callees.has_unknown = true,
        };
        let (ty, table) = match self.op(site) {
            Op::Call(func) | Op::ReturnCall(func) => {
                add(&mut callees, func);
                return callees;
            }
            Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) => (Some(ty), Some(table)),
            _ => (None, None),
        };
        let is_followed = table.is_some() && table == self.link.table;
        let is_fixed = self.table.as_ref().is_some_and(|table| table.is_fixed);
        let target = self.graph(site.func).flow.operands(site.at()).last().expect("an indirect call has a target");
        for atom in Atoms::from_slice(self.values.of(site.func, *target).low) {
            let slot = objects_in(&[atom]).next();
            match slot.and_then(|slot| Some((slot, self.func_in(slot)?))).filter(|_| is_followed) {
                // A host that has been given a slot of a public table may put another function there.
                Some((slot, func)) if is_fixed || !self.memory.objects.is_exposed(slot) => {
                    self.memory.watch(site, slot);
                    match Some(module.funcs[func].ty) == ty {
                        true => add(&mut callees, func),
                        false => callees.may_trap = true,
                    }
                }
                _ if atom == Atom::Garbage => {}
                _ if atom == Atom::Number(0) && is_followed && is_fixed => callees.may_trap = true,
                _ => {
                    self.memory.objects.expose_all(&[atom]);
                    callees.has_unknown = true;
                }
            }
        }
        callees
    }
}

/// The labels to which a `br_table` may go.
pub(super) fn chosen(body: &Body, table: JumpTableId, index: &[Atom]) -> Vec<Label> {
    let target = |atom: &Atom| match *atom {
        Atom::Number(index) => Some(body.case(table, index as u32)),
        _ => None,
    };
    index.iter().map(target).collect::<Option<_>>().unwrap_or_else(|| body.jump_tables[table].clone())
}
