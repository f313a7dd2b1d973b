//! What is live, and why.

use ir::link::{Link, Pin};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Item(Item),
    /// A data object, a table slot or the heap, in [`Link::symbols`](ir::link::Link::symbols).
    Symbol(SymbolId),
}

impl From<Item> for Node {
    fn from(item: Item) -> Node {
        Node::Item(item)
    }
}

impl From<SymbolId> for Node {
    fn from(symbol: SymbolId) -> Node {
        Node::Symbol(symbol)
    }
}

/// Why a node is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The position in [`Module::exports`].
    Exported(usize),
    /// Instantiation runs it, or may trap on it, or writes it where the host can see it.
    Instantiation,
    Pinned(Pin),
    UsedBy(Node),
}

/// For some functions, the code that is taken never to run, in order.
pub type Unreachable = FxHashMap<FuncId, Vec<Range<usize>>>;

/// The search is breadth first, so following the reasons gives a short chain to a root.
#[derive(Default)]
pub struct Liveness {
    pub(super) items: ItemMap<Option<Reason>>,
    pub(super) symbols: Vec<Option<Reason>>,
    pub(super) dead_entries: FxHashSet<(ElemId, usize)>,
    pub(super) unused_pointers: FxHashSet<u64>,
}

impl Liveness {
    pub fn reason(&self, node: impl Into<Node>) -> Option<Reason> {
        match node.into() {
            Node::Item(item) => self.items[item],
            Node::Symbol(symbol) => self.symbols[symbol],
        }
    }

    pub fn is_live(&self, node: impl Into<Node>) -> bool {
        self.reason(node).is_some()
    }

    /// The live parts of the linker's memory, in no order.
    pub fn extents(&self, link: &Link) -> Vec<Range<u64>> {
        link.iter().filter(|&(id, _)| self.is_live(id)).flat_map(|(id, _)| link.extents(id)).collect()
    }

    /// The positions in active segments that nothing can call or read.
    pub fn dead_entries(&self) -> &FxHashSet<(ElemId, usize)> {
        &self.dead_entries
    }

    /// Where live objects hold a pointer that may as well be null: a virtual function that no live call can load, or a
    /// facet for which no live code can ask.
    pub fn unused_pointers(&self) -> &FxHashSet<u64> {
        &self.unused_pointers
    }
}

impl Node {
    /// The name as people read it.
    pub fn name(self, module: &Module) -> String {
        match self {
            Node::Item(item) => module.display_name(item),
            Node::Symbol(id) => {
                let symbol = &module.link.as_ref().expect("symbols come with link facts").symbols[id];
                match symbol.kind {
                    link::SymbolKind::Slot(slot) => format!("table slot {slot}"),
                    _ => demangle(&symbol.name),
                }
            }
        }
    }
}
