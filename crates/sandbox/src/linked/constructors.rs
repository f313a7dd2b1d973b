//! Moves constructors ahead of one that is blocked, if they provably share no state with it.
//!
//! Two constructors share state if both can reach one writable object or global, or each shares with a third. The
//! allocator does not count: another order gives other addresses, and nothing else.

use ir::link::{Link, SymbolKind};
use ir::liveness::Node;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// dlmalloc's entry points, under any of the prefixes that C libraries give them.
const ALLOCATOR: [&str; 7] = ["malloc", "free", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign"];
const ALLOCATOR_PREFIXES: [&str; 4] = ["", "dl", "__libc_", "emscripten_builtin_"];
/// The search for what each constructor reaches may visit this many times the module's nodes.
const MAX_SWEEPS: usize = 32;

/// The calls that the linker's `__wasm_call_ctors` makes.
pub(crate) struct Constructors {
    caller: FuncId,
    calls: Vec<FuncId>,
    /// For each call, the first of those that it shares state with. The code that runs before them all comes last.
    groups: Vec<usize>,
    /// For each call, whether it may reach an import that can call the module back.
    may_be_reentered: Vec<bool>,
    is_blocked: Vec<bool>,
}

impl Constructors {
    /// `chain` is the stack of the first entry when it stopped.
    pub fn on(module: &Module, chain: &[FuncId]) -> Option<Constructors> {
        let link = super::followed(module).filter(|_| !module.memories[Link::MEMORY].ty.shared)?;
        let caller = link.function("__wasm_call_ctors")?;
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
        let mut search = Search::new(module, link);
        let (mut groups, mut users, mut may_be_reentered) =
            (Vec::from_iter(0..=calls.len()), FxHashMap::default(), Vec::new());
        for (index, code) in calls.iter().map(|&func| vec![Op::Call(func)]).chain([preamble]).enumerate() {
            let reached = search.reach(&code)?;
            may_be_reentered.push(reached.iter().any(|&node| search.is_foreign_import(node)));
            for node in reached.into_iter().filter(|&node| search.is_state(node)) {
                let (a, b) = (groups[*users.entry(node).or_insert(index)], groups[index]);
                if a != b {
                    groups.iter_mut().filter(|group| **group == a.max(b)).for_each(|group| *group = a.min(b));
                }
            }
        }
        Some(Constructors { caller, is_blocked: vec![false; calls.len()], calls, groups, may_be_reentered })
    }

    /// Notes the constructor in which a run stopped. If that lets others go first, gives the body with the new order.
    pub fn block(&mut self, module: &Module, chain: &[FuncId]) -> Option<(FuncId, Body)> {
        let stopped = *chain.iter().skip_while(|&&func| func != self.caller).nth(1)?;
        let index = self.calls.iter().position(|&func| func == stopped).filter(|&index| !self.is_blocked[index])?;
        self.is_blocked[index] = true;

        let (mut early, mut late, mut is_closed) = (Vec::new(), Vec::new(), false);
        let mut waiting = FxHashSet::default();
        for (index, &func) in self.calls.iter().enumerate() {
            if is_closed || self.is_blocked[index] || waiting.contains(&self.groups[index]) {
                waiting.insert(self.groups[index]);
                // A host that calls back would see the work of a later constructor too soon.
                is_closed |= self.may_be_reentered[index];
                late.push(func);
            } else {
                early.push(func);
            }
        }
        let is_reordered = !self.calls.starts_with(&early);
        let code = early.into_iter().chain(late).map(Op::Call).collect();
        is_reordered.then(|| (self.caller, Body { code, ..Body::new(module.signature_of(self.caller)) }))
    }

    /// Whether a run that stopped in `chain` got through every constructor that was moved.
    pub fn is_known_blocker(&self, chain: &[FuncId]) -> bool {
        let blocked = self.calls.iter().zip(&self.is_blocked).filter(|(_, is_blocked)| **is_blocked);
        blocked.into_iter().any(|(func, _)| chain.windows(2).any(|pair| pair == [self.caller, *func]))
    }
}

/// Finds all that some code can get at. A function whose address is taken counts as called.
struct Search<'a> {
    module: &'a Module,
    link: &'a Link,
    allocator: FxHashSet<FuncId>,
    slots: FxHashMap<u64, FuncId>,
    visits_left: usize,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module, link: &'a Link) -> Self {
        let is_dlmalloc = link.symbols.iter().any(|symbol| symbol.name == "_gm_");
        let is_entry = |name: &str| {
            ALLOCATOR_PREFIXES
                .iter()
                .any(|prefix| name.strip_prefix(prefix).is_some_and(|rest| ALLOCATOR.contains(&rest)))
        };
        let allocator =
            link.functions.iter().filter(|(name, _)| is_dlmalloc && is_entry(name)).map(|&(_, func)| func).collect();
        let entries =
            module.elems.iter().flat_map(|(_, elem)| module.elem_extent(elem).unwrap_or(0..0).zip(&elem.items));
        let slots = entries
            .filter_map(|(slot, item)| if let ConstExpr::Func(func) = *item { Some((slot, func)) } else { None })
            .collect();
        Search { module, link, allocator, slots, visits_left: MAX_SWEEPS * (module.bodies.len() + link.symbols.len()) }
    }

    fn reach(&mut self, code: &[Op]) -> Option<Vec<Node>> {
        let (mut reached, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), Vec::new());
        self.add_uses(code, &mut pending);
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            self.visits_left = self.visits_left.checked_sub(1)?;
            reached.push(node);
            match node {
                Node::Item(Item::Func(func)) if !self.allocator.contains(&func) => {
                    self.add_uses(&self.module.bodies[func].code, &mut pending)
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
        self.module.funcs[func].import.as_ref().is_some_and(|import| !import.module.starts_with("wasi_"))
    }
}
