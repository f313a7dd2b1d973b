//! Who calls whom by name.

use ir::{FuncId, Id, Item, Module, Op};
use petgraph::graph::DiGraph;

/// Each list is indexed by [`FuncId`].
pub struct Calls {
    /// Once for each call.
    pub callees: Vec<Vec<FuncId>>,
    pub counts: Vec<u32>,
    /// Whether anything but a plain call refers to it, so that it and its signature must stay.
    pub escapes: Vec<bool>,
    pub makes_tail_calls: Vec<bool>,
}

#[derive(Default)]
struct Mentions {
    callees: Vec<FuncId>,
    others: Vec<FuncId>,
    makes_tail_calls: bool,
}

impl Calls {
    pub fn of(module: &Module) -> Calls {
        let mentions = module.map_bodies(|_, body| {
            let mut mentions = Mentions::default();
            for &op in body.code.iter() {
                mentions.makes_tail_calls |= op.is_tail_call();
                mentions.callees.extend(op.callee());
                if let Op::ReturnCall(func) | Op::RefFunc(func) = op {
                    mentions.others.push(func);
                }
            }
            mentions
        });
        let (mut counts, mut escapes) = (vec![0; mentions.len()], vec![false; mentions.len()]);
        let mut escape = |item: Item| {
            if let Item::Func(func) = item {
                escapes[func] = true;
            }
        };
        module.exports.iter().map(|export| export.item).chain(module.start.map(Item::Func)).for_each(&mut escape);
        for item in module.items().filter(|item| matches!(item, Item::Table(_) | Item::Global(_) | Item::Elem(_))) {
            module.for_each_use(item, &mut escape);
        }
        for Mentions { callees, others, .. } in &mentions {
            callees.iter().for_each(|&callee| counts[callee] += 1);
            others.iter().copied().map(Item::Func).for_each(&mut escape);
        }
        let (callees, makes_tail_calls) =
            mentions.into_iter().map(|each| (each.callees, each.makes_tail_calls)).unzip();
        Calls { callees, counts, escapes, makes_tail_calls }
    }

    pub fn is_needed(&self, func: FuncId) -> bool {
        self.counts[func] > 0 || self.escapes[func]
    }

    /// The defined functions, callees before their callers, each with whether it can come to call itself.
    pub fn bottom_up(&self, module: &Module) -> Vec<(FuncId, bool)> {
        let mut graph = DiGraph::<(), ()>::default();
        let nodes: Vec<_> = self.callees.iter().map(|_| graph.add_node(())).collect();
        for (callees, &caller) in self.callees.iter().zip(&nodes) {
            graph.extend_with_edges(callees.iter().map(|&callee| (caller, nodes[callee])));
        }
        let members = |cycle: Vec<petgraph::graph::NodeIndex>| {
            let is_cycle = cycle.len() > 1;
            let funcs = cycle.into_iter().map(|node| FuncId::new(node.index()));
            funcs.map(move |func| (func, is_cycle || self.callees[func].contains(&func)))
        };
        let order = petgraph::algo::kosaraju_scc(&graph).into_iter().flat_map(members);
        order.filter(|&(func, _)| module.is_defined(func)).collect()
    }
}
