//! Moves constructors ahead of one that is blocked, if they provably share no state with it.
//!
//! State is a writable object or a global. What a blocked constructor may use is all that it can reach. What another
//! uses is what the functions that ran in the sandbox name. The allocator does not count: another order gives other
//! addresses, and nothing else.

use crate::state::provenance::followed;
use analysis::liveness::Node;
use ir::link::{Link, SymbolKind};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use toolchains::allocator::Allocator;
use toolchains::entries::{CONSTRUCTORS, exported_func, is_wasi};

/// The search for what each constructor reaches may visit this many times the module's nodes.
const MAX_SWEEPS: usize = 32;

/// The calls that the linker's `__wasm_call_ctors` makes.
pub(crate) struct Constructors {
    caller: FuncId,
    calls: Vec<FuncId>,
    /// What the entry runs before them.
    preamble: Vec<Op>,
    /// Marks the calls that have to wait for run time.
    is_late: Vec<bool>,
}

/// What a run in the present order has shown.
pub(crate) enum Verdict {
    /// The constructors that were moved ran to their ends, and share nothing with the others.
    Sound,
    /// More of them have to wait.
    TryAgain,
    Hopeless,
}

impl Constructors {
    /// `chain` is the stack of the first entry when it stopped.
    pub fn on(module: &Module, chain: &[FuncId]) -> Option<Constructors> {
        let link = followed(module).filter(|_| !module.memories[Link::MEMORY].ty.shared)?;
        let caller = link.function(CONSTRUCTORS).or_else(|| unnamed_caller(module, link, *chain.first()?))?;
        let depth = chain.iter().position(|&func| func == caller)?;
        let call = |op: &Op| if let Op::Call(func) = *op { Some(func) } else { None };
        let calls: Vec<_> = module.bodies[caller]
            .code
            .iter()
            .map(call)
            .collect::<Option<_>>()
            .filter(|calls: &Vec<_>| calls.len() > 1)?;
        // Only a first call is known to get through the constructors that are moved.
        if module.bodies.iter().flat_map(|body| body.code.iter()).filter(|op| op.callee() == Some(caller)).count() > 1 {
            return None;
        }

        let mut preamble = Vec::new();
        for pair in chain[..=depth].windows(2) {
            let code = &module.bodies[pair[0]].code;
            let before = &code[..code.iter().rposition(|op| op.callee() == Some(pair[1]))?];
            preamble.extend(if before.iter().any(|op| matches!(op, Op::Loop(_))) { code } else { before });
        }
        Some(Constructors { caller, is_late: vec![false; calls.len()], calls, preamble })
    }

    /// The caller's body with the late constructors last, unless that is the order that it has.
    pub fn reordered(&self, module: &Module) -> Option<(FuncId, Body)> {
        let mut calls: Vec<_> = self.is_late.iter().zip(&self.calls).collect();
        calls.sort_by_key(|&(&is_late, _)| is_late);
        let code = calls.into_iter().map(|(_, &func)| Op::Call(func)).collect();
        (!self.is_late.is_sorted()).then(|| (self.caller, Body { code, ..Body::new(module.signature_of(self.caller)) }))
    }

    /// `chain` is the stack at which the run stopped, and `has_run` marks the functions that it entered.
    pub fn judge(&mut self, module: &Module, chain: &[FuncId], has_run: &[bool]) -> Verdict {
        let stopped = chain.iter().skip_while(|&&func| func != self.caller).nth(1);
        let Some(stopped) = self.calls.iter().position(|func| Some(func) == stopped) else { return Verdict::Hopeless };
        let before = self.is_late.clone();
        self.is_late[stopped] = true;
        match self.hold_back(module, has_run, if before[stopped] { self.calls.len() } else { stopped }) {
            None => Verdict::Hopeless,
            Some(()) if self.is_late == before => Verdict::Sound,
            Some(()) => Verdict::TryAgain,
        }
    }

    /// Makes late each constructor that shares state with a late one. Those before `finished` have run if not late.
    fn hold_back(&mut self, module: &Module, has_run: &[bool], finished: usize) -> Option<()> {
        let mut search = Search::new(module, module.link.as_ref()?);
        let first_late = self.is_late.iter().position(|&is_late| is_late)?;
        let codes: Vec<_> =
            self.calls.iter().map(|&func| vec![Op::Call(func)]).chain([self.preamble.clone()]).collect();
        let is_late = |index: usize| self.is_late.get(index) == Some(&true);
        let (mut entangled, others): (Vec<_>, Vec<_>) = (0..codes.len()).partition(|&index| is_late(index));
        let mut free = Vec::new();
        for index in others.into_iter().filter(|&index| index < finished || index == self.calls.len()) {
            free.push((index, search.reach(&codes[index], Some(has_run))?));
        }
        while let Some(index) = entangled.pop() {
            // Through shared state, a late constructor may get at whatever this one could have left there.
            let reached = search.reach(&codes[index], None)?;
            if (first_late..self.calls.len()).contains(&index) {
                // A host that calls back would see the work of a later constructor too soon.
                let may_be_reentered = reached.iter().any(|&node| search.is_foreign_import(node));
                self.is_late[index..if may_be_reentered { self.calls.len() } else { index + 1 }].fill(true);
            }
            let shares =
                |used: &FxHashSet<Node>| used.iter().any(|&node| search.is_state(node) && reached.contains(&node));
            entangled.extend(free.extract_if(.., |(_, used)| shares(used)).map(|(index, _)| index));
        }
        Some(())
    }
}

/// It has no symbol if no object file names it. Then it is exported, or the linker's wrapper of an export calls it first.
fn unnamed_caller(module: &Module, link: &Link, entry: FuncId) -> Option<FuncId> {
    let is_linkers = |func: FuncId| link.functions.iter().all(|&(_, named)| named != func);
    let wrapped = module.bodies[entry].code.first()?.callee().filter(|&first| is_linkers(entry) && is_linkers(first));
    exported_func(module, CONSTRUCTORS).or(wrapped)
}

/// Finds all that some code can get at. A function whose address is taken counts as called.
struct Search<'a> {
    module: &'a Module,
    link: &'a Link,
    allocator: Option<Allocator>,
    slots: FxHashMap<u64, FuncId>,
    visits_left: usize,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module, link: &'a Link) -> Self {
        let allocator = Allocator::of(module);
        let entries =
            module.elems.iter().flat_map(|(_, elem)| module.elem_extent(elem).unwrap_or(0..0).zip(&elem.items));
        let slots = entries
            .filter_map(|(slot, item)| if let ConstExpr::Func(func) = *item { Some((slot, func)) } else { None })
            .collect();
        Search { module, link, allocator, slots, visits_left: MAX_SWEEPS * (module.bodies.len() + link.symbols.len()) }
    }

    /// With `has_run`, it looks into only those functions.
    fn reach(&mut self, code: &[Op], has_run: Option<&[bool]>) -> Option<FxHashSet<Node>> {
        let (mut reached, mut pending) = (FxHashSet::default(), Vec::new());
        self.add_uses(code, &mut pending);
        while let Some(node) = pending.pop() {
            if !reached.insert(node) {
                continue;
            }
            self.visits_left = self.visits_left.checked_sub(1)?;
            match node {
                Node::Item(Item::Func(func)) if has_run.is_none_or(|it| it[func]) => {
                    let mut uses = Vec::new();
                    self.add_uses(&self.module.bodies[func].code, &mut uses);
                    pending.extend(uses.into_iter().filter(|&used| !self.is_allocators_own(func, used)));
                }
                Node::Symbol(symbol) => match &self.link.symbols[symbol].kind {
                    SymbolKind::Object(object) => {
                        pending.extend(self.link.pointers_in(&object.extent).iter().map(|at| Node::Symbol(at.target)))
                    }
                    SymbolKind::Slot(slot) => {
                        pending.extend(self.slots.get(slot).map(|&func| Node::Item(Item::Func(func))))
                    }
                    SymbolKind::Heap => {}
                },
                Node::Item(_) => {}
            }
        }
        Some(reached)
    }

    fn is_allocators_own(&self, func: FuncId, used: Node) -> bool {
        let (Some(allocator), Node::Symbol(symbol)) = (&self.allocator, used) else { return false };
        allocator.funcs.contains(&func) && (symbol == Link::heap() || allocator.state.contains(&symbol))
    }

    fn add_uses(&self, code: &[Op], nodes: &mut Vec<Node>) {
        for &op in code {
            nodes.extend(self.module.symbol_of(op).map(Node::Symbol));
            match op {
                Op::Call(func) | Op::ReturnCall(func) | Op::RefFunc(func) => nodes.push(Item::Func(func).into()),
                Op::GlobalGet(global) | Op::GlobalSet(global) => nodes.push(Item::Global(global).into()),
                Op::MemorySize(_) | Op::MemoryGrow(_) => nodes.push(Link::heap().into()),
                Op::MemoryInit(data, _) | Op::DataDrop(data) => nodes.push(Item::Data(data).into()),
                Op::Opaque(id) => nodes.extend(self.module.opaques[id].uses.iter().copied().map(Node::Item)),
                _ => {}
            }
        }
    }

    fn is_state(&self, node: Node) -> bool {
        match node {
            Node::Item(Item::Global(global)) => {
                self.module.globals[global].ty.mutable && self.link.stack_pointer != Some(global)
            }
            Node::Item(item) => matches!(item, Item::Table(_) | Item::Data(_) | Item::Elem(_)),
            Node::Symbol(symbol) => match &self.link.symbols[symbol].kind {
                SymbolKind::Object(object) => !object.is_read_only,
                kind => *kind == SymbolKind::Heap,
            },
        }
    }

    /// WASI never calls the module.
    fn is_foreign_import(&self, node: Node) -> bool {
        let Node::Item(Item::Func(func)) = node else { return false };
        self.module.funcs[func].import.as_ref().is_some_and(|import| !is_wasi(&import.module))
    }
}
