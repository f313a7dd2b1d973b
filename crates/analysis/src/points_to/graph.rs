//! One function's values as nodes, each with its users.

use crate::body::shape::Shape;
use crate::flow::{Flow, Value};
use ir::*;

/// An op of some function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub func: FuncId,
    pub at: u32,
}

impl Site {
    pub fn new(func: FuncId, at: usize) -> Site {
        Site { func, at: at as u32 }
    }

    pub fn at(self) -> usize {
        self.at as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum User {
    Op(u32),
    /// A merge, or the function's result.
    Node(u32),
}

/// The nodes are the function's result, its parameters, its merges, and then the results of its ops.
pub(super) struct Graph {
    pub flow: Flow,
    pub shape: Shape,
    pub first_merge: u32,
    pub first_result: u32,
    pub node_count: u32,
    /// The node of each op's result, where it has one that is used.
    results: Vec<u32>,
    /// The users of each node begin at its entry here, and end at the next.
    starts: Vec<u32>,
    users: Vec<User>,
}

impl Graph {
    /// All of a function's results share this node.
    pub const RETURNED: u32 = 0;

    pub fn of(module: &Module, func: FuncId) -> Graph {
        let (body, flow) = (&module.bodies[func], Flow::of(module, func));
        let first_merge = Graph::param(module.signature_of(func).params().len());
        let first_result = first_merge + flow.merges.last().map_or(0, |&(merge, _)| merge + 1);

        let mut edges = Vec::with_capacity(body.code.len());
        for at in 0..body.code.len() {
            edges.extend(flow.operands(at).iter().map(|&value| (value, User::Op(at as u32))));
        }
        edges.extend(flow.merges.iter().map(|&(merge, value)| (value, User::Node(first_merge + merge))));
        edges.extend(flow.returned.iter().map(|&value| (value, User::Node(Graph::RETURNED))));

        let (mut results, mut node_count) = (vec![Graph::RETURNED; body.code.len()], first_result);
        for (value, _) in &edges {
            if let Value::Result(at) = *value
                && results[at as usize] == Graph::RETURNED
            {
                results[at as usize] = node_count;
                node_count += 1;
            }
        }
        let (shape, starts, users) = (Shape::of(module, body), Vec::new(), Vec::new());
        let mut graph = Graph { flow, shape, first_merge, first_result, node_count, results, starts, users };
        graph.index_users(&edges);
        graph
    }

    /// A counting sort by node.
    fn index_users(&mut self, edges: &[(Value, User)]) {
        let mut ends = vec![0; self.node_count as usize + 1];
        edges.iter().filter_map(|&(value, _)| self.node(value)).for_each(|node| ends[node as usize] += 1);
        for node in 1..ends.len() {
            ends[node] += ends[node - 1];
        }
        self.users = vec![User::Op(0); ends[ends.len() - 1] as usize];
        for &(value, user) in edges.iter().rev() {
            let Some(node) = self.node(value) else { continue };
            ends[node as usize] -= 1;
            self.users[ends[node as usize] as usize] = user;
        }
        self.starts = ends;
    }

    pub fn param(index: usize) -> u32 {
        1 + index as u32
    }

    pub fn result(&self, at: usize) -> Option<u32> {
        Some(self.results[at]).filter(|&node| node != Graph::RETURNED)
    }

    /// Blank locals and caught values have none.
    pub fn node(&self, value: Value) -> Option<u32> {
        match value {
            Value::Param(index) => Some(Graph::param(index as usize)),
            Value::Merge(merge) => Some(self.first_merge + merge),
            Value::Result(at) => self.result(at as usize),
            Value::Blank | Value::Caught => None,
        }
    }

    pub fn users(&self, node: u32) -> &[User] {
        &self.users[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}
