//! Every byte of a file, by function, data object and crate, with what each keeps alive.

use crate::dominators::immediate_dominators;
use crate::graph::{self, Node, Place};
use crate::{Error, SymbolMap, Symbols, bytes, names};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Data,
    /// The bytes of a section that belong to no function or data.
    Section,
    /// An export, or instantiation.
    Root,
    /// A table, a global or a function that is gone: it has no bytes, and only passes liveness on.
    Link,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// Demangled, and without hashes.
    pub name: String,
    pub kind: Kind,
    /// The crate or namespace. Data that has none takes that of its user.
    pub group: String,
    pub own: u64,
    /// What would go if nothing used it: its own bytes, and those that are reached only through it.
    pub retained: u64,
    pub reachable: bool,
    /// The position in [`Profile::entries`] of the nearest entry that retains this one.
    #[serde(skip)]
    pub retainer: Option<usize>,
    /// Whether the name is only an index, which means nothing in another build.
    #[serde(skip)]
    pub is_unnamed: bool,
    /// For a function that the optimizer made, the position of the caller that it counts under in a comparison.
    #[serde(skip)]
    pub(crate) payer: Option<usize>,
    /// Whether this is a table or an element segment, which keeps a function without saying who calls it.
    #[serde(skip)]
    pub(crate) is_table: bool,
    #[serde(skip)]
    pub(crate) symbol: String,
    /// The number of the core module, and the function's index there.
    #[serde(skip)]
    pub(crate) function: Option<(usize, u32)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: String,
    pub own: u64,
    /// What would go if nothing used any of its members.
    pub retained: u64,
}

pub struct Profile<'a> {
    /// The sizes by section.
    pub sections: IndexMap<String, u64>,
    /// Their own bytes add up to the file's size. The first stands for the host, which uses every root.
    pub entries: Vec<Entry>,
    pub(crate) modules: Vec<&'a [u8]>,
    pub(crate) uses: Vec<Vec<u32>>,
    pub(crate) users: Vec<Vec<u32>>,
    /// By an object and what it uses, the offset of the pointer between them.
    pub(crate) fields: FxHashMap<(u32, u32), u64>,
}

pub(crate) const HOST: u32 = 0;
const NO_NAMESPACE: &str = "(no namespace)";

impl Entry {
    pub fn has_body(&self) -> bool {
        self.kind == Kind::Function && self.own > 0
    }

    /// The name by which another build knows it.
    pub fn lasting_name(&self) -> &str {
        if self.is_unnamed { &self.name } else { names::lasting(&self.name) }
    }

    fn new(name: String, kind: Kind, group: &str, own: u64) -> Entry {
        let (group, symbol, reachable) = (group.into(), String::new(), kind == Kind::Section);
        Entry {
            name,
            kind,
            group,
            own,
            retained: own,
            reachable,
            retainer: None,
            is_unnamed: false,
            payer: None,
            is_table: false,
            symbol,
            function: None,
        }
    }

    fn of_node(module: usize, Node { symbol, place, .. }: Node, own: u64) -> Entry {
        let name = names::readable(&symbol);
        let or_index = |kind: &str, index: u32| if name.is_empty() { format!("{kind}[{index}]") } else { name.clone() };
        let namespace = names::namespace(&name).unwrap_or(NO_NAMESPACE);
        let (label, kind, group) = match place {
            Place::Export(_) => (format!("export {symbol}"), Kind::Root, ""),
            Place::Instantiation => ("instantiation".into(), Kind::Root, ""),
            Place::Pinned => ("kept by the linker or by start-up".into(), Kind::Root, ""),
            Place::Function(index) if own == 0 => (or_index("func", index), Kind::Function, "(imports)"),
            Place::Function(index) => (or_index("func", index), Kind::Function, namespace),
            Place::FormerFunction => (format!("{name}{}", names::FORMER), Kind::Link, namespace),
            Place::Object { .. } if names::is_anonymous(&symbol) => (String::new(), Kind::Data, NO_NAMESPACE),
            Place::Object { .. } => (name.clone(), Kind::Data, namespace),
            Place::Segment(index) => (or_index("data", index), Kind::Data, "(data without a symbol)"),
            Place::Table | Place::Other => (name.clone(), Kind::Link, NO_NAMESPACE),
        };
        let function = if let Place::Function(index) = place { Some((module, index)) } else { None };
        let is_unnamed = symbol.is_empty() && matches!(place, Place::Function(_) | Place::Segment(_));
        Entry { is_unnamed, is_table: place == Place::Table, symbol, function, ..Entry::new(label, kind, group, own) }
    }
}

impl<'a> Profile<'a> {
    /// Analyzes a module or component in the binary format.
    pub fn of(file: &'a [u8], symbols: Option<&SymbolMap>) -> Result<Profile<'a>, Error> {
        if wasmparser::Parser::is_component(file) {
            ir::validate(file).map_err(ir::ReadError::from)?;
        }
        if symbols.is_some_and(|map| !map.describes(file)) {
            return Err(Error::StaleSymbols);
        }
        let mut profile = Profile {
            sections: crate::section_sizes(file),
            entries: vec![Entry::new("host".into(), Kind::Link, "", 0)],
            modules: crate::core_modules(file),
            uses: vec![Vec::new()],
            users: Vec::new(),
            fields: FxHashMap::default(),
        };
        for number in 0..profile.modules.len() {
            profile.add_module(number, symbols.map(|map| &map.modules[number]))?;
        }
        profile.add_section_remainders();
        profile.users = vec![Vec::new(); profile.entries.len()];
        for (user, uses) in (0..).zip(&profile.uses) {
            uses.iter().for_each(|&used| profile.users[used as usize].push(user));
        }
        profile.charge_outlined_functions();
        profile.give_data_to_users();
        profile.add_up_retained();
        Ok(profile)
    }

    fn add_module(&mut self, number: usize, symbols: Option<&Symbols>) -> Result<(), Error> {
        let binary = self.modules[number];
        let mut module = ir::read(binary, ir::ReadOptions::default())?;
        symbols.inspect(|symbols| symbols.name_functions(&mut module));
        let mut nodes = graph::trace(&module);
        symbols.inspect(|symbols| symbols.refine(&mut nodes));
        let own = bytes::own_bytes(binary, &module, &nodes);

        let first = self.entries.len() as u32;
        for (at, node) in (first..).zip(&nodes) {
            self.uses[HOST as usize].extend(node.place.is_root().then_some(at));
            self.uses.push(node.uses.iter().map(|used| first + used).collect());
            self.fields.extend(node.fields.iter().map(|(used, &offset)| ((at, first + used), offset)));
        }
        self.entries.par_extend(nodes.into_par_iter().zip(own).map(|(node, own)| Entry::of_node(number, node, own)));
        Ok(())
    }

    fn add_section_remainders(&mut self) {
        let bytes_of =
            |kind| self.entries.iter().filter(|entry| entry.kind == kind).map(|entry| entry.own).sum::<u64>();
        let (code, data) = (bytes_of(Kind::Function), bytes_of(Kind::Data));
        self.entries.extend(self.sections.iter().map(|(label, &size)| match label.as_str() {
            "code" => Entry::new("(code section header)".into(), Kind::Section, "(structure)", size - code),
            "data" => Entry::new("(data segment headers)".into(), Kind::Section, "(structure)", size - data),
            _ if label.starts_with("custom ") => {
                Entry::new(format!("({label})"), Kind::Section, "(custom sections)", size)
            }
            _ => Entry::new(format!("({label} section)"), Kind::Section, "(structure)", size),
        }));
        self.uses.resize(self.entries.len(), Vec::new());
    }

    /// The first caller by name pays for each. Shares would change for every caller whenever one came or went.
    fn charge_outlined_functions(&mut self) {
        let is_outlined = Vec::from_iter(self.entries.iter().map(|entry| names::is_outlined(&entry.symbol)));
        let mut callers =
            Vec::from_iter((0..self.entries.len()).filter(|&at| self.entries[at].has_body() && !is_outlined[at]));
        callers.sort_by_key(|&at| self.entries[at].lasting_name());
        for payer in callers {
            let mut pending = self.uses[payer].clone();
            while let Some(at) = pending.pop().map(|at| at as usize) {
                if is_outlined[at] && self.entries[at].payer.is_none() {
                    self.entries[at].payer = Some(payer);
                    self.entries[at].group = self.entries[payer].group.clone();
                    pending.extend(&self.uses[at]);
                }
            }
        }
    }

    /// Data without a name or a namespace takes them from the user that is nearest to a root.
    fn give_data_to_users(&mut self) {
        const PREFIX: &str = "data of ";
        for (at, user) in graph::search(self.entries.len(), [HOST], |at| &self.uses[at as usize]) {
            self.entries[at as usize].reachable = at != HOST;
            let user = self.entries[user as usize].payer.unwrap_or(user as usize);
            let Ok([entry, user]) = self.entries.get_disjoint_mut([at as usize, user]) else { continue };
            if entry.kind != Kind::Function && entry.group == NO_NAMESPACE && user.kind != Kind::Root {
                entry.group.clone_from(&user.group);
            }
            if entry.name.is_empty() {
                entry.name = format!("{PREFIX}{}", user.name.strip_prefix(PREFIX).unwrap_or(&user.name));
            }
        }
        self.entries
            .iter_mut()
            .filter(|entry| entry.name.is_empty())
            .for_each(|entry| entry.name = "unused data".into());
    }

    fn add_up_retained(&mut self) {
        for (at, dominator) in immediate_dominators(&self.uses, &self.users, HOST).into_iter().rev() {
            if dominator != HOST {
                self.entries[at as usize].retainer = Some(dominator as usize);
                self.entries[dominator as usize].retained += self.entries[at as usize].retained;
            }
        }
    }

    /// The bytes of each crate or namespace, largest first.
    pub fn group_sizes(&self) -> IndexMap<&str, u64> {
        let mut sizes = IndexMap::<&str, u64>::new();
        for entry in self.entries.iter().filter(|entry| entry.own > 0) {
            *sizes.entry(&entry.group).or_default() += entry.own;
        }
        sizes.sort_by_key(|_, &own| Reverse(own));
        sizes
    }

    /// The largest groups. Each takes a search of the whole graph.
    pub fn groups(&self, limit: usize) -> Vec<Group> {
        let bytes_reached_without = |group: Option<&str>| {
            let is_left_out = |at: u32| Some(self.entries[at as usize].group.as_str()) == group;
            let reached =
                graph::search(
                    self.entries.len(),
                    [HOST],
                    |at| if is_left_out(at) { &[] } else { &self.uses[at as usize] },
                );
            reached.iter().map(|&(at, _)| if is_left_out(at) { 0 } else { self.entries[at as usize].own }).sum::<u64>()
        };
        let reachable = bytes_reached_without(None);
        let group = |(name, own): (&str, u64)| {
            let members = self.entries.iter().filter(|entry| entry.group == name);
            let outside_graph: u64 =
                members.filter(|it| !it.reachable || it.kind == Kind::Section).map(|it| it.own).sum();
            Group { name: name.into(), own, retained: outside_graph + reachable - bytes_reached_without(Some(name)) }
        };
        Vec::from_iter(self.group_sizes().into_iter().take(limit)).into_par_iter().map(group).collect()
    }

    /// Whether most of the code lacks names, as it does once it is stripped.
    pub fn is_stripped(&self) -> bool {
        let code = |is_unnamed| {
            let functions = self.entries.iter().filter(|it| it.kind == Kind::Function && it.is_unnamed == is_unnamed);
            functions.map(|entry| entry.own).sum::<u64>()
        };
        code(true) > code(false)
    }
}
