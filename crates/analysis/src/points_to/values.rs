//! What each node of each entered function is known to hold so far.

use super::atoms::{Atom, Halves, Operand, Set};
use super::graph::{Graph, Site};
use crate::flow::Value;
use ir::FuncId;
use smallvec::SmallVec;

pub(super) type Operands<'a> = SmallVec<[Operand<'a>; 3]>;

pub(super) struct Values<'a> {
    graphs: &'a [Option<Graph>],
    /// By function. They are empty until it is entered.
    nodes: Vec<Vec<Halves<Set>>>,
}

impl<'a> Values<'a> {
    pub fn new(graphs: &'a [Option<Graph>]) -> Self {
        Values { graphs, nodes: vec![Vec::new(); graphs.len()] }
    }

    pub fn graph(&self, func: FuncId) -> &'a Graph {
        self.graphs[func].as_ref().expect("only defined functions run")
    }

    pub fn enter(&mut self, func: FuncId) {
        let count = self.graph(func).node_count as usize;
        self.nodes[func].resize_with(count, Halves::default);
    }

    pub fn node(&self, func: FuncId, node: u32) -> Operand<'_> {
        let Halves { low, high } = &self.nodes[func][node as usize];
        Halves { low: &low.atoms, high: &high.atoms }
    }

    pub fn node_mut(&mut self, func: FuncId, node: u32) -> &mut Halves<Set> {
        &mut self.nodes[func][node as usize]
    }

    pub fn of(&self, func: FuncId, value: Value) -> Operand<'_> {
        match (self.graph(func).node(value), value) {
            (Some(node), _) => self.node(func, node),
            (None, Value::Blank) => Halves { low: &[Atom::Number(0)], high: &[Atom::Number(0)] },
            (None, _) => Operand::UNKNOWN,
        }
    }

    /// There are none until each operand has a value.
    #[inline]
    pub fn operands(&self, site: Site) -> Option<Operands<'_>> {
        let mut operands = Operands::new();
        for &value in self.graph(site.func).flow.operands(site.at()) {
            operands.push(Some(self.of(site.func, value)).filter(|value| !value.low.is_empty())?);
        }
        Some(operands)
    }
}
