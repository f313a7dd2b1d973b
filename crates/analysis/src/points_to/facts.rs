//! What the solved values say of single ops.

use super::atoms::{Atom, Operand};
use super::graph::Site;
use super::memory::Target;
use super::solver::{Solver, chosen};
use crate::read_only::is_short;
use ir::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// An operand never gets a value, so control does not get this far.
    Unreachable,
    /// The op has no effect, and always gives this.
    Constant(Op),
    /// Whether the condition of an `if`, a `br_if` or a `select` always holds, or never.
    Condition(bool),
    /// The only labels that a `br_table` chooses.
    Targets(Vec<Label>),
    /// The only function that an indirect call runs.
    Callee(FuncId),
    /// Nothing depends on the op's effect or its results.
    Unneeded,
}

/// The other ops only pass values along.
pub(super) const WITH_OPERANDS: Kinds = Kinds::LOCAL.union(Kinds::CONSTANT).union(Kinds::END).complement();

/// By position.
pub(super) type Facts = std::collections::BTreeMap<usize, Fact>;

/// There are none for a function that never runs.
pub(super) fn find(solver: &mut Solver, func: FuncId) -> Option<Facts> {
    solver.runs[func].as_ref()?;
    let sites = WITH_OPERANDS.find(&solver.module.bodies[func].code).map(|(at, _)| Site::new(func, at));
    Some(sites.filter_map(|site| Some((site.at(), fact(solver, site)?))).collect())
}

fn fact(solver: &mut Solver, site: Site) -> Option<Fact> {
    let (op, graph) = (solver.op(site), solver.graph(site.func));
    if graph.flow.operands(site.at()).is_empty() || !solver.is_reached(site) {
        return None;
    }
    let Some(last) = solver.values.operands(site).and_then(|operands| Some(operands.last()?.low)) else {
        return Some(Fact::Unreachable);
    };
    match op {
        Op::If(_) | Op::BrIf(_) | Op::Select(_) => match solver.memory.objects.truths(last) {
            (true, true) => None,
            (_, holds) => Some(Fact::Condition(holds)),
        },
        Op::BrTable(table) => {
            let body = &solver.module.bodies[site.func];
            let (all, chosen) = (&body.jump_tables[table], chosen(body, table, last));
            (chosen.len() < all.len() && all.iter().any(|label| !chosen.contains(label)))
                .then_some(Fact::Targets(chosen))
        }
        Op::CallIndirect(..) | Op::ReturnCallIndirect(..) => {
            let callees = solver.callees(site);
            let (&first, others) = callees.funcs.split_first()?;
            let is_certain = !callees.has_unknown && !callees.may_trap && others.iter().all(|&other| other == first);
            is_certain.then_some(Fact::Callee(first))
        }
        Op::Load(access, _) => {
            let constant = constant(solver, access.ty, solver.values.node(site.func, graph.result(site.at())?))?;
            let region = solver.regions(site).read?;
            let never_traps = solver.memory.all_targets(&region).iter().all(|(it, _)| matches!(it, Target::At(..)));
            (never_traps && is_short(constant)).then_some(Fact::Constant(constant))
        }
        _ => None,
    }
}

fn constant(solver: &Solver, ty: Ty, value: Operand) -> Option<Op> {
    let objects = &solver.memory.objects;
    match (ty, value.low) {
        (Ty::I64 | Ty::F64, _) => value.wide_number().map(|bits| Op::Const(ty, bits)),
        (_, &[Atom::Number(bits)]) => Some(Op::Const(ty, bits.into())),
        (Ty::I32, &[atom @ Atom::Place(object, _)]) => {
            Some(Op::Address(ty, objects.bits(atom)?.into(), objects.symbol(object)?))
        }
        _ => None,
    }
}
