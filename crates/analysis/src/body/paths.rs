//! Follows control flow forwards: which value each variable holds on every path, and which regions every path passes.

use super::expression::written_local;
use super::values::{Number, Region, UNKNOWN};
use ir::{Body, Effects, Id, Kinds, Label, Local, Module, Op};

/// A local, or the state of memory.
#[derive(Clone, Copy)]
pub struct Variable(usize);

pub const HEAP: Variable = Variable(0);

/// Each branch costs a step for each variable, so a body with many of both has only its first locals tracked.
const STEPS_PER_OP: usize = 32;

#[derive(Clone, Default)]
struct Join {
    /// What all the paths so far agree on. It is empty before the first.
    held: Vec<Number>,
    /// The last region that they all pass.
    fork: Region,
}

pub struct Paths {
    held: Vec<Number>,
    is_reachable: bool,
    /// Indexed by label.
    ends: Vec<Join>,
    other_arms: Vec<Join>,
    loop_writes: Vec<Vec<Variable>>,
    /// The regions that dominate the current one, and that one.
    dominators: Vec<Region>,
    dominates: Vec<bool>,
}

impl Paths {
    pub fn new(module: &Module, body: &Body) -> Paths {
        let branches = body.code.iter().filter(|op| op.is_control()).count();
        let variables = 1 + body.locals.len().min((STEPS_PER_OP * body.code.len() / (branches + 1)).max(128));
        let joins = vec![Join::default(); body.scopes.len()];
        let mut paths = Paths {
            held: vec![UNKNOWN; variables],
            is_reachable: true,
            ends: joins.clone(),
            other_arms: joins,
            loop_writes: vec![Vec::new(); body.scopes.len()],
            dominators: vec![0],
            dominates: vec![true],
        };
        if body.scopes.iter().any(|scope| scope.is_loop) {
            paths.find_loop_writes(module, body);
        }
        paths
    }

    fn find_loop_writes(&mut self, module: &Module, body: &Body) {
        let (mut last_write, mut starts) = (vec![0; self.held.len()], Vec::new());
        for (at, op) in (Kinds::LOCAL_READ | Kinds::CONSTANT | Kinds::OPERATOR).complement().find(&body.code) {
            match op {
                Op::Loop(_) => starts.push(at),
                Op::End(label) if body.scopes[label].is_loop => {
                    let start = starts.pop().expect("this loop has begun");
                    let written = (0..last_write.len()).filter(|&variable| last_write[variable] > start);
                    self.loop_writes[label] = written.map(Variable).collect();
                }
                _ if starts.is_empty() => {}
                _ if module.effects(op).contains(Effects::WRITES_HEAP) => last_write[HEAP.0] = at,
                _ => written_local(op)
                    .and_then(|local| self.variable(local))
                    .into_iter()
                    .for_each(|it| last_write[it.0] = at),
            }
        }
    }

    #[inline]
    pub fn variable(&self, local: Local) -> Option<Variable> {
        (local.index() + 1 < self.held.len()).then_some(Variable(local.index() + 1))
    }

    #[inline]
    pub fn held(&mut self, variable: Variable) -> &mut Number {
        &mut self.held[variable.0]
    }

    #[inline]
    pub fn holds(&self, local: Local, number: Number) -> bool {
        self.held.get(local.index() + 1) == Some(&number)
    }

    #[inline]
    pub fn region(&self) -> Region {
        self.dominates.len() as Region - 1
    }

    #[inline]
    pub fn has_passed(&self, region: Region) -> bool {
        self.dominates[region as usize]
    }

    /// Takes the step of a marker, branch or terminator.
    pub fn step(&mut self, body: &Body, op: Op) {
        let here = self.region();
        match op {
            Op::Block(_) => return,
            Op::Loop(label) => {
                return self.loop_writes[label].iter().for_each(|written| self.held[written.0] = UNKNOWN);
            }
            Op::If(label) => self.other_arms[label].add(&self.held, here),
            Op::Try(label) => self.other_arms[label].add(&vec![UNKNOWN; self.held.len()], here),
            Op::TryTable(..) => {
                let anything = vec![UNKNOWN; self.held.len()];
                body.for_each_target(op, |target| self.ends[target].add(&anything, here));
            }
            Op::Else(label) | Op::Catch(label, _) => {
                self.fall_into(label);
                let other = &mut self.other_arms[label];
                let start = if op == Op::Else(label) { std::mem::take(other) } else { other.clone() };
                self.resume(start);
            }
            Op::End(label) | Op::Delegate(label, _) => {
                let (mut end, other) =
                    (std::mem::take(&mut self.ends[label]), std::mem::take(&mut self.other_arms[label]));
                if !other.held.is_empty() {
                    end.add(&other.held, other.fork);
                }
                if body.scopes[label].is_loop || end.held.is_empty() {
                    return;
                }
                if self.is_reachable {
                    end.add(&self.held, here);
                }
                self.resume(end);
            }
            _ => {
                let mut last = None;
                body.for_each_target(op, |target| {
                    if last.replace(target) != Some(target) && !body.scopes[target].is_loop {
                        self.ends[target].add(&self.held, here);
                    }
                });
                self.is_reachable &= !op.is_terminator();
            }
        }
        self.dominators.push(here + 1);
        self.dominates.push(true);
    }

    fn fall_into(&mut self, label: Label) {
        if self.is_reachable {
            let here = self.region();
            self.ends[label].add(&self.held, here);
        }
    }

    fn resume(&mut self, join: Join) {
        (self.held, self.is_reachable) = (join.held, true);
        while let Some(region) = self.dominators.pop_if(|&mut region| region > join.fork) {
            self.dominates[region as usize] = false;
        }
    }
}

impl Join {
    fn add(&mut self, held: &[Number], region: Region) {
        if self.held.is_empty() {
            (self.held, self.fork) = (held.to_vec(), region);
        } else {
            self.fork = self.fork.min(region);
            self.held
                .iter_mut()
                .zip(held)
                .for_each(|(mine, &theirs)| *mine = if *mine == theirs { theirs } else { UNKNOWN });
        }
    }
}
