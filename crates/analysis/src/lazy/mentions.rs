//! Who names each symbol and each function.

use super::function::Function;
use crate::calls::{Calls, exported_funcs};
use crate::tables::plain_tables;
use ir::link::{Link, SymbolKind};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;

pub struct Mentions<'a> {
    pub(super) module: &'a Module,
    pub(super) link: &'a Link,
    pub(super) calls: Calls,
    /// For each symbol, the functions that name it, in order.
    pub(super) in_code: Vec<Vec<FuncId>>,
    /// For each symbol, those whose memory holds its address.
    pub(super) holders: Vec<Vec<SymbolId>>,
    pub(super) slots: FxHashMap<FuncId, Vec<SymbolId>>,
    /// The functions that may be called otherwise than by name or through a slot's symbol.
    pub(super) roots: FxHashSet<FuncId>,
    /// One of the linker's names for each function.
    pub(super) names: FxHashMap<FuncId, &'a str>,
    functions: RefCell<FxHashMap<FuncId, Rc<Function<'a>>>>,
}

impl<'a> Mentions<'a> {
    /// There are none without link facts, or if code changes the table.
    pub fn of(module: &'a Module) -> Option<Mentions<'a>> {
        let link = module.link.as_ref()?;
        let mut mentions = Mentions {
            module,
            link,
            calls: Calls::of(module),
            in_code: vec![Vec::new(); link.symbols.len()],
            holders: vec![Vec::new(); link.symbols.len()],
            slots: FxHashMap::default(),
            roots: exported_funcs(module).chain(module.start).collect(),
            names: link.functions.iter().map(|(name, func)| (*func, &name[..])).collect(),
            functions: RefCell::default(),
        };
        mentions.read_code();
        mentions.read_data();
        mentions.read_references()?;
        Some(mentions)
    }

    fn read_code(&mut self) {
        for func in self.module.defined_funcs() {
            for &op in self.module.bodies[func].code.iter() {
                if let Op::RefFunc(referenced) = op {
                    self.roots.insert(referenced);
                }
                if let Some(symbol) = self.module.symbol_of(op)
                    && self.in_code[symbol].last() != Some(&func)
                {
                    self.in_code[symbol].push(func);
                }
            }
        }
        self.in_code.iter_mut().for_each(|funcs| funcs.sort_unstable());
    }

    fn read_data(&mut self) {
        for (holder, _) in self.link.iter() {
            for extent in self.link.extents(holder) {
                self.link.pointers_in(&extent).iter().for_each(|pointer| self.holders[pointer.target].push(holder));
            }
        }
        self.holders.iter_mut().for_each(Vec::dedup);
    }

    fn read_references(&mut self) -> Option<()> {
        let mut with_symbol = FxHashSet::default();
        if let Some(table) = self.link.table {
            let table = plain_tables(self.module).remove(&table)?;
            for (id, symbol) in self.link.iter() {
                let SymbolKind::Slot(slot) = symbol.kind else { continue };
                let Some(entry) = table.entries.get(&slot) else { continue };
                self.slots.entry(entry.func).or_default().push(id);
                with_symbol.insert((entry.elem, entry.position));
            }
        }
        let mut add_root = |item| {
            if let Item::Func(func) = item {
                self.roots.insert(func);
            }
        };
        for (id, elem) in self.module.elems.iter() {
            let others = elem.items.iter().enumerate().filter(|&(position, _)| !with_symbol.contains(&(id, position)));
            others.for_each(|(_, item)| item.for_each_use(&mut add_root));
        }
        for item in self.module.items().filter(|item| matches!(item, Item::Global(_) | Item::Table(_))) {
            self.module.for_each_use(item, &mut add_root);
        }
        Some(())
    }

    /// The functions that name the symbol.
    pub fn in_code(&self, symbol: SymbolId) -> &[FuncId] {
        &self.in_code[symbol]
    }

    pub(super) fn function(&self, func: FuncId) -> Rc<Function<'a>> {
        let mut functions = self.functions.borrow_mut();
        functions.entry(func).or_insert_with(|| Rc::new(Function::new(self.module, func))).clone()
    }
}
