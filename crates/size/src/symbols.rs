//! Symbol maps: the names of a stripped module, and what its relocations said before they were dropped.

use crate::graph::{self, Node, Place};
use crate::{Error, FORMAT_VERSION, sections};
use ir::{Encoded, FuncId, Item, Module};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

const KIND: &str = "symbol map";

/// For a module, or for each core module of a component.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SymbolMap {
    version: u32,
    pub modules: Vec<Symbols>,
}

impl SymbolMap {
    pub fn new(modules: Vec<Symbols>) -> SymbolMap {
        SymbolMap { version: FORMAT_VERSION, modules }
    }

    pub fn from_json(json: &[u8]) -> Result<SymbolMap, Error> {
        let map: SymbolMap = crate::from_json(KIND, json)?;
        let is_closed = |it: &Symbols| {
            let mut used = it.nodes.iter().flat_map(|node| node.uses.iter().chain(node.fields.keys()));
            used.all(|&used| (used as usize) < it.nodes.len())
        };
        if !map.modules.iter().all(is_closed) {
            return Err(Error::Malformed { kind: KIND, cause: "a node uses one that is missing".into() });
        }
        Ok(map)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }

    pub fn has_names(&self) -> bool {
        self.modules.iter().flat_map(|symbols| &symbols.functions).any(|name| !name.is_empty())
    }

    /// Fills in what the input of this map's run no longer said, from the map that [describes](Self::describes) it.
    pub fn inherit(&mut self, input: SymbolMap) {
        for (symbols, earlier) in self.modules.iter_mut().zip(input.modules) {
            symbols.inherit(earlier);
        }
    }

    /// Whether the map was written with this very file, custom sections aside.
    pub fn describes(&self, file: &[u8]) -> bool {
        crate::core_modules(file).into_iter().map(checksum).eq(self.modules.iter().map(|symbols| symbols.crc32))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbols {
    crc32: u32,
    /// By index in the output.
    functions: Vec<String>,
    /// The graph from when addresses were still symbolic. Empty without relocations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<Node>,
    /// The index in the output of each function that is left, by its index in the input.
    #[serde(skip)]
    output_indices: FxHashMap<u32, u32>,
}

impl Symbols {
    /// Notes what code uses which data. Call it while the module has its link facts.
    pub fn record_uses(&mut self, module: &Module) {
        self.nodes = graph::prune(graph::trace(module));
    }

    /// Notes the names and indices with which the module was written.
    pub fn record_output(&mut self, module: &Module, Encoded { bytes, indices, .. }: &Encoded) {
        self.crc32 = checksum(bytes);
        self.functions = vec![String::new(); module.funcs.ids().len()];
        for &id in module.funcs.ids() {
            let index = indices[Item::Func(id)];
            self.functions[index as usize] = module.names.get(&Item::Func(id)).cloned().unwrap_or_default();
            self.output_indices.insert(id.0, index);
        }
        self.renumber_nodes();
        for node in &mut self.nodes {
            if let Place::Function(index) = node.place {
                self.functions[index as usize] = std::mem::take(&mut node.symbol);
            }
        }
    }

    /// Turns the nodes' places in the input into places in the output.
    fn renumber_nodes(&mut self) {
        for node in &mut self.nodes {
            node.place = match node.place {
                Place::Function(old) => {
                    self.output_indices.get(&old).map_or(Place::FormerFunction, |&new| Place::Function(new))
                }
                Place::Segment(_) => Place::Other,
                place => place,
            };
        }
    }

    fn inherit(&mut self, mut earlier: Symbols) {
        if self.nodes.is_empty() {
            for node in &mut earlier.nodes {
                if let Place::Function(old) = node.place
                    && !self.output_indices.contains_key(&old)
                {
                    node.symbol = earlier.functions.get(old as usize).cloned().unwrap_or_default();
                }
            }
            self.nodes = earlier.nodes;
            self.renumber_nodes();
        }
        for (old, name) in (0..).zip(earlier.functions) {
            if let Some(&new) = self.output_indices.get(&old)
                && !name.is_empty()
            {
                self.functions[new as usize] = name;
            }
        }
    }

    /// For an output that has the input's own code and data.
    pub fn of_unchanged(input: &[u8]) -> Result<Symbols, ir::ReadError> {
        let module = ir::read(input, ir::ReadOptions::default())?;
        let name = |&func: &FuncId| module.names.get(&Item::Func(func)).cloned().unwrap_or_default();
        Ok(Symbols {
            crc32: checksum(input),
            functions: module.funcs.ids().iter().map(name).collect(),
            nodes: Vec::new(),
            output_indices: module.funcs.ids().iter().map(|func| (func.0, func.0)).collect(),
        })
    }

    pub(crate) fn name_functions(&self, module: &mut Module) {
        let named = (0..).zip(&self.functions).filter(|(_, name)| !name.is_empty());
        module.names.extend(named.map(|(index, name)| (Item::Func(FuncId(index)), name.clone())));
    }

    /// Adds the objects and the former functions to the output's own graph, in place of the table's hold on functions.
    pub(crate) fn refine(&self, nodes: &mut Vec<Node>) {
        let is_shared = |place: Place| place.is_root() || matches!(place, Place::Function(_));
        let shared: FxHashMap<_, _> =
            (0..).zip(&*nodes).filter(|it| is_shared(it.1.place)).map(|(at, it)| (it.place, at)).collect();
        let own_count = nodes.len();
        let find_or_add = |old: &Node| {
            shared.get(&old.place).copied().unwrap_or_else(|| {
                let is_gone = is_shared(old.place) || matches!(old.place, Place::Segment(_));
                let place = if is_gone { Place::Other } else { old.place };
                nodes.push(Node { symbol: old.symbol.clone(), place, ..Node::default() });
                nodes.len() as u32 - 1
            })
        };
        let index_of: Vec<_> = self.nodes.iter().map(find_or_add).collect();
        for (old, &user) in self.nodes.iter().zip(&index_of) {
            nodes[user as usize].uses.extend(old.uses.iter().map(|&used| index_of[used as usize]));
            nodes[user as usize].fields.extend(old.fields_among(&index_of));
        }

        let is_own_table = |at: u32| (at as usize) < own_count && nodes[at as usize].place == Place::Table;
        let mut is_explained = vec![false; nodes.len()];
        for (at, _) in graph::search(nodes.len(), graph::roots(nodes), |at| {
            if is_own_table(at) { &[] } else { &nodes[at as usize].uses }
        }) {
            is_explained[at as usize] = true;
        }
        for table in nodes[..own_count].iter_mut().filter(|node| node.place == Place::Table) {
            table.uses.retain(|&used| !is_explained[used as usize]);
        }
    }
}

fn checksum(module: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    sections(module).filter(|section| !section.is_custom()).for_each(|section| crc.update(section.contents));
    crc.sum()
}
