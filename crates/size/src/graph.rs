//! What keeps what alive in one core module, as the optimizer's liveness analysis finds it.

use crate::names;
use analysis::liveness::{Liveness, Node as Live, Reason};
use ir::link::{Link, Object, SymbolKind};
use ir::{Item, Module, SymbolId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Node {
    /// Not demangled, and empty if there is none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub symbol: String,
    pub place: Place,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<u32>,
    /// For an object, by the node that it uses: the offset of its first pointer to that one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<u32, u64>,
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// An export, by its position.
    Export(u32),
    #[default]
    Instantiation,
    /// The root of the objects that stay whatever the code does.
    Pinned,
    Function(u32),
    /// A function that was inlined, merged or removed.
    FormerFunction,
    Object {
        address: u64,
        size: u64,
    },
    Segment(u32),
    /// A table or an element segment, which keeps each function that is in it.
    Table,
    /// A global or anything else that has no bytes to speak of.
    Other,
}

pub(crate) fn trace(module: &Module) -> Vec<Node> {
    let node = |place, symbol| Node { symbol, place, ..Node::default() };
    let mut nodes: Vec<_> =
        (0..).zip(&module.exports).map(|(at, it)| node(Place::Export(at), it.name.clone())).collect();
    let [instantiation, pinned] = [nodes.len(), nodes.len() + 1];
    nodes.extend([Place::Instantiation, Place::Pinned].map(|place| node(place, String::new())));

    let mut index_of = FxHashMap::default();
    for (live, place, symbol) in items(module).chain(module.link.iter().flat_map(symbols)) {
        index_of.insert(live, nodes.len());
        nodes.push(node(place, symbol));
    }
    Liveness::with_edges(module, |used, reason| {
        let user = match reason {
            Reason::Exported(at) => Some(at),
            Reason::Instantiation => Some(instantiation),
            Reason::Pinned(_) => Some(pinned),
            Reason::UsedBy(user) => index_of.get(&user).copied(),
        };
        if let (Some(user), Some(&used)) = (user, index_of.get(&used)) {
            nodes[user].uses.push(used as u32);
        }
    });
    for node in &mut nodes {
        node.uses.sort_unstable();
        node.uses.dedup();
    }
    if let Some(link) = &module.link {
        note_fields(link, &mut nodes, |symbol| index_of[&symbol.into()]);
    }
    nodes
}

fn note_fields(link: &Link, nodes: &mut [Node], index_of: impl Fn(SymbolId) -> usize) {
    for (id, Object { extent, .. }) in link.objects() {
        let holder = &mut nodes[index_of(id)];
        for pointer in link.pointers_in(extent) {
            let target = index_of(pointer.target) as u32;
            if holder.uses.binary_search(&target).is_ok() {
                holder.fields.entry(target).or_insert(pointer.address - extent.start);
            }
        }
    }
}

fn items(module: &Module) -> impl Iterator<Item = (Live, Place, String)> {
    let exported = module.exports.iter().rev().map(|export| (export.item, &export.name));
    let linked = module.link.iter().flat_map(|link| &link.functions).map(|(name, func)| (Item::Func(*func), name));
    let other_names: FxHashMap<_, _> = exported.chain(linked).collect();
    module.items().filter_map(move |item| {
        let (place, fallback) = match item {
            Item::Func(id) => (Place::Function(id.0), String::new()),
            Item::Data(id) => (Place::Segment(id.0), String::new()),
            Item::Table(_) => (Place::Table, "the function table".into()),
            Item::Elem(id) => (Place::Table, format!("elem[{}]", id.0)),
            Item::Memory(_) => (Place::Other, "memory".into()),
            Item::Global(id) => (Place::Other, format!("global[{}]", id.0)),
            Item::Type(_) | Item::Tag(_) => return None,
        };
        let name = module.names.get(&item).or(other_names.get(&item).copied());
        let imported = module.import(item).map(|import| names::of_import(&import.module, &import.name, name));
        Some((item.into(), place, imported.or(name.cloned()).unwrap_or(fallback)))
    })
}

fn symbols(link: &Link) -> impl Iterator<Item = (Live, Place, String)> {
    link.iter().map(|(id, symbol)| match &symbol.kind {
        SymbolKind::Object(Object { extent, .. }) => {
            (id.into(), Place::Object { address: extent.start, size: extent.end - extent.start }, symbol.name.clone())
        }
        SymbolKind::Slot(slot) => (id.into(), Place::Other, format!("table slot {slot}")),
        SymbolKind::Heap => (id.into(), Place::Other, "the heap".into()),
    })
}

pub(crate) fn roots(nodes: &[Node]) -> impl Iterator<Item = u32> {
    (0..).zip(nodes).filter(|(_, node)| node.place.is_root()).map(|(at, _)| at)
}

/// Drops the nodes that no root reaches.
pub(crate) fn prune(mut nodes: Vec<Node>) -> Vec<Node> {
    let found = search(nodes.len(), roots(&nodes), |at| &nodes[at as usize].uses);
    let mut new_index = vec![0; nodes.len()];
    (0..).zip(&found).for_each(|(new, &(old, _))| new_index[old as usize] = new);
    let mut kept: Vec<_> = found.iter().map(|&(old, _)| std::mem::take(&mut nodes[old as usize])).collect();
    for node in &mut kept {
        node.uses.iter_mut().for_each(|used| *used = new_index[*used as usize]);
        node.fields = node.fields_among(&new_index).collect();
    }
    kept
}

impl Node {
    /// Its fields in another graph, given the index there of each node of this one.
    pub fn fields_among(&self, index_of: &[u32]) -> impl Iterator<Item = (u32, u64)> {
        self.fields.iter().map(|(&used, &offset)| (index_of[used as usize], offset))
    }
}

impl Place {
    pub fn is_root(self) -> bool {
        matches!(self, Place::Export(_) | Place::Instantiation | Place::Pinned)
    }
}

/// Searches breadth first. Returns the nodes in the order found, each with the one that led to it, or a start with itself.
pub(crate) fn search<'a>(
    count: usize,
    starts: impl IntoIterator<Item = u32>,
    next: impl Fn(u32) -> &'a [u32],
) -> Vec<(u32, u32)> {
    let mut seen = vec![false; count];
    let mut is_new = |node: u32| !std::mem::replace(&mut seen[node as usize], true);
    let mut found: Vec<_> = starts.into_iter().filter(|&node| is_new(node)).map(|node| (node, node)).collect();
    let mut done = 0;
    while let Some(&(from, _)) = found.get(done) {
        found.extend(next(from).iter().filter(|&&node| is_new(node)).map(|&node| (node, from)));
        done += 1;
    }
    found
}
