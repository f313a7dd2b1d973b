//! Which functions some code can lead to, and about how many bytes they take.

use super::entries::Entry;
use analysis::cost;
use ir::*;
use rustc_hash::FxHashMap;

/// What searches need to know of each function, so that its code is read only once.
#[derive(Default)]
pub(crate) struct Outlines(Vec<Outline>);

#[derive(Default)]
struct Outline {
    size: usize,
    /// The ops that lead to a function or a segment.
    leads: Vec<Op>,
}

impl Outlines {
    pub fn of(module: &Module) -> Outlines {
        Outlines(module.map_bodies(|_, body| {
            let mut outline = Outline { size: cost::FUNCTION, leads: Vec::new() };
            for &op in body.code.iter() {
                outline.size += cost::op(module, body, op);
                if op.is_call() || matches!(op, Op::RefFunc(_) | Op::MemoryInit(..)) {
                    outline.leads.push(op);
                }
            }
            outline
        }))
    }

    pub fn callees(&self, func: FuncId) -> impl Iterator<Item = FuncId> {
        self.0[func].leads.iter().filter_map(|op| op.callee())
    }
}

/// A set of functions and passive segments that only grows, so that related questions share one search.
pub(crate) struct Reach<'a> {
    module: &'a Module,
    outlines: &'a Outlines,
    reached: ItemMap<bool>,
    /// The functions that segments and initializers refer to, by type, until a call of that type is reached.
    referenced: FxHashMap<TypeId, Vec<FuncId>>,
    pending: Vec<FuncId>,
    /// The encoded size of what is reached.
    pub size: usize,
}

impl<'a> Reach<'a> {
    pub fn new(module: &'a Module, outlines: &'a Outlines) -> Reach<'a> {
        let mut referenced = FxHashMap::<_, Vec<_>>::default();
        let elems = module.elems.iter().flat_map(|(_, elem)| &elem.items);
        let globals = module.globals.iter().filter_map(|(_, global)| global.source.own());
        let tables = module.tables.iter().filter_map(|(_, table)| table.source.own()?.as_ref());
        for expr in elems.chain(globals).chain(tables) {
            if let ConstExpr::Func(func) = *expr {
                referenced.entry(module.funcs[func].ty).or_default().push(func);
            }
        }
        Reach { module, outlines, reached: ItemMap::default(), referenced, pending: Vec::new(), size: 0 }
    }

    /// What the host can run without calling an entry.
    pub fn of_host(module: &'a Module, outlines: &'a Outlines, entries: &[Entry]) -> Reach<'a> {
        let mut reach = Reach::new(module, outlines);
        let is_entry = |name: &String| entries.iter().any(|entry| entry.exports.contains(name));
        for export in &module.exports {
            match export.item {
                Item::Func(func) if !is_entry(&export.name) => reach.add_func(func),
                Item::Table(_) => reach.add_referenced(),
                _ => {}
            }
        }
        if module.tables.iter().any(|(_, table)| table.source.import().is_some()) {
            reach.add_referenced();
        }
        reach
    }

    pub fn has(&self, func: FuncId) -> bool {
        self.reached[Item::Func(func)]
    }

    pub fn add_func(&mut self, func: FuncId) {
        self.add_code(&[Op::Call(func)]);
    }

    /// Adds what a host with access to the tables can call.
    pub fn add_referenced(&mut self) {
        std::mem::take(&mut self.referenced).into_values().flatten().for_each(|func| self.add_func(func));
    }

    /// Adds what `code` leads to, but not its own size.
    pub fn add_code(&mut self, code: &[Op]) {
        code.iter().for_each(|&op| self.visit(op));
        while let Some(func) = self.pending.pop() {
            let outline = &self.outlines.0[func];
            self.size += outline.size;
            outline.leads.iter().for_each(|&op| self.visit(op));
        }
    }

    #[inline]
    fn visit(&mut self, op: Op) {
        use Op::*;
        match op {
            Call(func) | ReturnCall(func) | RefFunc(func) => self.queue(func),
            CallIndirect(ty, _) | ReturnCallIndirect(ty, _) | CallRef(ty) | ReturnCallRef(ty) => {
                self.referenced.remove(&ty).into_iter().flatten().for_each(|func| self.queue(func))
            }
            MemoryInit(data, _) if !std::mem::replace(&mut self.reached[Item::Data(data)], true) => {
                self.size += self.module.datas[data].bytes.len()
            }
            _ => {}
        }
    }

    fn queue(&mut self, func: FuncId) {
        if !std::mem::replace(&mut self.reached[Item::Func(func)], true) {
            self.pending.push(func);
        }
    }
}
