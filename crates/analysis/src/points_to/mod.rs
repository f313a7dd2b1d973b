//! What each value of the whole program may be, which code can run, and which of it matters.
//!
//! A value is a small set of numbers and of places in *objects*: data symbols, baked heap blocks, table slots and stack
//! frames. Memory is followed by the word. Values, reachable code and call targets grow together from the exports.
//!
//! All that is not followed is *exposed*. An unknown value may be any number, or point anywhere into any exposed object,
//! and such an object may be read and written at any time. An object is exposed when its address reaches the host, a
//! global or an exposed object, or goes through any computation but adding, aligning and comparing.
//!
//! It assumes what the source languages promise:
//! - An object is reached only from its own address, and nothing writes a read-only one.
//! - A pointer that may be null or may point at an object is not null when it is used.
//! - Nothing depends on a frame's bytes before they are written, or after a trap.

mod access;
mod arithmetic;
mod atoms;
mod demand;
mod facts;
mod graph;
mod memory;
mod objects;
mod solver;
mod values;

pub use facts::Fact;

use crate::read_only::linked_image;
use ir::link::{Link, Ranges};
use ir::*;
use solver::Solver;

pub struct PointsTo {
    /// Indexed by [`FuncId`].
    pub funcs: Vec<Fate>,
    /// The bytes of objects that nothing reads, once the facts have been applied.
    pub unread: Ranges,
    /// The bytes of objects that keep their initial values.
    pub unchanging: Ranges,
}

/// The facts about all functions hold together: to use one, apply them all.
#[derive(Default)]
pub enum Fate {
    #[default]
    NeverRuns,
    /// It returns, has no effect, and nothing uses its results.
    Idle,
    /// It traps, and has no effect before that.
    Traps,
    /// In the order of the code.
    Runs(Vec<(usize, Fact)>),
}

impl PointsTo {
    /// There is none without link facts and one 32-bit memory, or if the analysis outgrows its budget.
    pub fn of(module: &Module) -> Option<PointsTo> {
        solved(module, PointsTo::read)
    }

    fn read(solver: &mut Solver) -> PointsTo {
        let module = solver.module;
        let mut facts: Vec<_> = (0..module.bodies.len()).map(|func| facts::find(solver, FuncId::new(func))).collect();
        let demand = demand::Demand::of(solver, &facts);
        let fate = |(index, facts): (usize, &mut Option<facts::Facts>)| match (facts.take(), FuncId::new(index)) {
            (None, _) => Fate::NeverRuns,
            (Some(facts), func) if demand.needs_func(func) => Fate::Runs(demand.add_unneeded(func, facts)),
            (Some(_), func) if module.funcs[func].may_return => Fate::Idle,
            (Some(_), _) => Fate::Traps,
        };
        let funcs = facts.iter_mut().enumerate().map(fate).collect();
        let unread = demand.unread();
        PointsTo { funcs, unread, unchanging: solver.memory.unchanging() }
    }
}

/// The bytes of objects that no code and no host ever writes. This takes half the time of [`PointsTo::of`].
pub fn never_written(module: &Module) -> Ranges {
    solved(module, |solver| solver.memory.unchanging()).unwrap_or_default()
}

fn solved<T>(module: &Module, read: impl FnOnce(&mut Solver) -> T) -> Option<T> {
    let (link, image) = linked_image(module)?;
    if module.memories.ids() != [Link::MEMORY] || module.memories[Link::MEMORY].ty.memory64 {
        return None;
    }
    let graphs = module.map_bodies(|func, _| Some(graph::Graph::of(module, func)));
    let mut solver = Solver::new(module, link, &image, &graphs);
    solver.solve()?;
    Some(read(&mut solver))
}
