//! The call graph. An indirect call is taken to reach every function of its type that the module refers to.

use ir::{FuncId, Id, Item, Kinds, Module, Op, TypeId};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Each list is indexed by [`FuncId`].
pub struct Calls {
    /// Once for each call by name.
    pub callees: Vec<Vec<FuncId>>,
    pub counts: Vec<u32>,
    /// Whether anything but a plain call refers to it, so that it and its signature must stay.
    pub escapes: Vec<bool>,
    /// Whether a table, a global or a `ref.func` may hold it.
    pub is_referenced: Vec<bool>,
    /// The type of each indirect call.
    pub called_types: Vec<Vec<TypeId>>,
    pub makes_tail_calls: Vec<bool>,
    callers: OnceLock<Vec<Vec<FuncId>>>,
}

#[derive(Default)]
struct Mentions {
    callees: Vec<FuncId>,
    tail_callees: Vec<FuncId>,
    referenced: Vec<FuncId>,
    called_types: Vec<TypeId>,
    makes_tail_calls: bool,
}

impl Mentions {
    fn in_code(code: &[Op]) -> Mentions {
        let mut mentions = Mentions { callees: Vec::with_capacity(code.len() / 16), ..Mentions::default() };
        for (_, op) in (Kinds::ANY_CALL | Kinds::FUNC_REFERENCE).find(code) {
            mentions.makes_tail_calls |= op.is_tail_call();
            match op {
                Op::Call(func) => mentions.callees.push(func),
                Op::ReturnCall(func) => {
                    mentions.callees.push(func);
                    mentions.tail_callees.push(func);
                }
                Op::RefFunc(func) => mentions.referenced.push(func),
                _ => mentions.called_types.extend(called_type(op)),
            }
        }
        mentions
    }
}

/// The type through which an indirect call is made.
#[inline]
pub fn called_type(op: Op) -> Option<TypeId> {
    match op {
        Op::CallIndirect(ty, _) | Op::ReturnCallIndirect(ty, _) | Op::CallRef(ty) | Op::ReturnCallRef(ty) => Some(ty),
        _ => None,
    }
}

impl Calls {
    pub fn of(module: &Module) -> Calls {
        let mentions = module.map_bodies(|_, body| Mentions::in_code(&body.code));
        let mut is_referenced = vec![false; mentions.len()];
        for item in module.items().filter(|item| matches!(item, Item::Table(_) | Item::Global(_) | Item::Elem(_))) {
            module.for_each_use(item, &mut |used| {
                if let Item::Func(func) = used {
                    is_referenced[func] = true;
                }
            });
        }
        mentions.iter().flat_map(|each| &each.referenced).for_each(|&func| is_referenced[func] = true);

        let mut escapes = is_referenced.clone();
        exported_funcs(module).chain(module.start).for_each(|func| escapes[func] = true);
        mentions.iter().flat_map(|each| &each.tail_callees).for_each(|&func| escapes[func] = true);

        let mut counts = vec![0; mentions.len()];
        mentions.iter().flat_map(|each| &each.callees).for_each(|&callee| counts[callee] += 1);

        let makes_tail_calls = mentions.iter().map(|each| each.makes_tail_calls).collect();
        let (callees, called_types) = mentions.into_iter().map(|each| (each.callees, each.called_types)).unzip();
        Calls { callees, counts, escapes, is_referenced, called_types, makes_tail_calls, callers: OnceLock::new() }
    }

    pub fn is_needed(&self, func: FuncId) -> bool {
        self.counts[func] > 0 || self.escapes[func]
    }

    /// The functions that call `func` by name, once each and in order.
    pub fn callers(&self, func: FuncId) -> &[FuncId] {
        let callers = self.callers.get_or_init(|| {
            let mut callers = vec![Vec::new(); self.callees.len()];
            for (index, callees) in self.callees.iter().enumerate() {
                callees.iter().for_each(|&callee| callers[callee].push(FuncId::new(index)));
            }
            callers.iter_mut().for_each(Vec::dedup);
            callers
        });
        &callers[func]
    }

    /// Marks `targets`, and the functions that lead to one through calls by name.
    pub fn leading_to(&self, targets: impl IntoIterator<Item = FuncId>) -> Vec<bool> {
        self.closure(targets, |func| self.callers(func))
    }

    /// Marks `roots`, and the functions that they lead to through calls by name.
    pub fn called_by_name_from(&self, roots: impl IntoIterator<Item = FuncId>) -> Vec<bool> {
        self.closure(roots, |func| &self.callees[func])
    }

    fn closure<'a>(&self, first: impl IntoIterator<Item = FuncId>, next: impl Fn(FuncId) -> &'a [FuncId]) -> Vec<bool> {
        let (mut marks, mut pending) = (vec![false; self.callees.len()], Vec::from_iter(first));
        while let Some(func) = pending.pop() {
            if !std::mem::replace(&mut marks[func], true) {
                pending.extend(next(func));
            }
        }
        marks
    }

    /// The defined functions, callees before their callers, each with whether it can come to call itself by name.
    pub fn bottom_up(&self, module: &Module) -> Vec<(FuncId, bool)> {
        cycles(&self.callees).filter(|&(func, _)| module.is_defined(func)).collect()
    }
}

/// Each function after those that `next` leads to from it, with whether it leads back to itself.
pub(crate) fn cycles(next: &[Vec<FuncId>]) -> impl Iterator<Item = (FuncId, bool)> {
    let mut graph = DiGraph::<(), ()>::default();
    let nodes: Vec<_> = next.iter().map(|_| graph.add_node(())).collect();
    for (targets, &from) in next.iter().zip(&nodes) {
        graph.extend_with_edges(targets.iter().map(|&target| (from, nodes[target])));
    }
    petgraph::algo::kosaraju_scc(&graph).into_iter().flat_map(move |members| {
        let is_cycle = members.len() > 1;
        let funcs = members.into_iter().map(|node| FuncId::new(node.index()));
        funcs.map(move |func| (func, is_cycle || next[func].contains(&func)))
    })
}

pub fn exported_funcs(module: &Module) -> impl Iterator<Item = FuncId> {
    module.exports.iter().filter_map(|export| if let Item::Func(func) = export.item { Some(func) } else { None })
}

/// The functions that some code may come to run. The set only grows, so related questions share one search.
///
/// What the host calls back from an import is not in it.
pub struct Reach<'a> {
    calls: &'a Calls,
    /// With subtypes, a call through one type may reach a function of another.
    has_subtyping: bool,
    is_reached: Vec<bool>,
    /// In the order in which they were reached.
    funcs: Vec<FuncId>,
    /// The referenced functions that wait for an indirect call of their type.
    waiting: FxHashMap<TypeId, Vec<FuncId>>,
}

impl<'a> Reach<'a> {
    pub fn new(module: &Module, calls: &'a Calls) -> Reach<'a> {
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        for (id, func) in module.funcs.iter().filter(|&(id, _)| calls.is_referenced[id]) {
            waiting.entry(func.ty).or_default().push(id);
        }
        let is_reached = vec![false; calls.callees.len()];
        Reach { calls, has_subtyping: module.has_subtyping(), is_reached, funcs: Vec::new(), waiting }
    }

    /// For a caller that knows better which functions an indirect call can find, and names each to [`Self::refer_to`].
    pub fn without_references(module: &Module, calls: &'a Calls) -> Reach<'a> {
        let waiting = module.funcs.iter().map(|(_, func)| (func.ty, Vec::new())).collect();
        Reach { waiting, ..Reach::new(module, calls) }
    }

    /// From now on, an indirect call of its type reaches `func`. So does one that was added earlier.
    pub fn refer_to(&mut self, module: &Module, func: FuncId) {
        match self.waiting.get_mut(&module.funcs[func].ty) {
            Some(waiting) => waiting.push(func),
            None => self.add_func(func),
        }
    }

    pub fn has(&self, func: FuncId) -> bool {
        self.is_reached[func]
    }

    /// Later additions only append to this.
    pub fn funcs(&self) -> &[FuncId] {
        &self.funcs
    }

    pub fn add_func(&mut self, func: FuncId) {
        self.add_code(&[Op::Call(func)]);
    }

    /// Adds what a host with access to the tables can call.
    pub fn add_referenced(&mut self) {
        let scanned = self.funcs.len();
        self.mark_referenced();
        self.follow_from(scanned);
    }

    pub fn add_code(&mut self, code: &[Op]) {
        let (scanned, mentions) = (self.funcs.len(), Mentions::in_code(code));
        self.mark_calls(&mentions.callees, &mentions.called_types);
        self.follow_from(scanned);
    }

    fn follow_from(&mut self, mut scanned: usize) {
        while let Some(&func) = self.funcs.get(scanned) {
            self.mark_calls(&self.calls.callees[func], &self.calls.called_types[func]);
            scanned += 1;
        }
    }

    fn mark_calls(&mut self, callees: &[FuncId], called_types: &[TypeId]) {
        callees.iter().for_each(|&callee| self.mark(callee));
        if self.has_subtyping && !called_types.is_empty() {
            self.mark_referenced();
        }
        for ty in called_types {
            self.waiting.remove(ty).into_iter().flatten().for_each(|func| self.mark(func));
        }
    }

    fn mark_referenced(&mut self) {
        let mut referenced: Vec<_> = std::mem::take(&mut self.waiting).into_values().flatten().collect();
        referenced.sort_unstable();
        referenced.into_iter().for_each(|func| self.mark(func));
    }

    fn mark(&mut self, func: FuncId) {
        if !std::mem::replace(&mut self.is_reached[func], true) {
            self.funcs.push(func);
        }
    }
}
