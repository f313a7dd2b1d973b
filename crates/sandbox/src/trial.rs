//! Tries functions one by one on a module's initial state, with a way back.
//!
//! The start function is not run, and no import is answered.

use crate::bake::relink::{self, Held};
use crate::bake::scrub::scrub;
use crate::bake::snapshot;
use crate::cause::Cause;
use crate::lower::Lowered;
use crate::lower::lowering::{Lowering, Watch};
use crate::options::Options;
use crate::prepare::grants::Grants;
use crate::prepare::imports::Imports;
use crate::prepare::knowledge::Knowledge;
use crate::run::instance::{self, DEFAULT_FUEL, FIRST_HEADROOM, Instance, Wire};
use crate::run::machine::Machine;
use crate::run::recording::Footprint;
use crate::state::State;
use ir::link::Link;
use ir::{FuncId, Module};

pub(crate) struct Trial<'a> {
    module: &'a Module,
    options: &'a Options,
    initial: &'a State,
    machine: Machine<'a>,
}

impl Trial<'_> {
    /// `funcs` are those that `work` may call. They have no parameters.
    pub fn with<T>(
        module: &Module,
        funcs: &[FuncId],
        options: &Options,
        work: impl FnOnce(&mut Trial) -> T,
    ) -> Result<T, Cause> {
        let (knowledge, imports, grants) =
            (Knowledge::new(module, &[], options)?, Imports::default(), Grants::default());
        let watch = Watch { funcs: Vec::new(), takes_footprints: true };
        let mut lowered = Lowered::new(Lowering::new(module, &knowledge, &imports, funcs, watch));
        let mut store = wasmi::Store::new(&instance::engine(options), Wire::default());
        store.set_fuel(DEFAULT_FUEL).expect("the engine meters fuel");
        let instance = Instance::new(store, Vec::new(), &lowered.encode(), &lowered.lowering, options, FIRST_HEADROOM)?;
        let mut machine = Machine::new(&lowered, options, &grants, instance, None);
        machine.load_tables();
        Ok(work(&mut Trial { module, options, initial: &knowledge.initial, machine }))
    }

    /// After a call that stops, the state is what it was before.
    pub fn call(&mut self, func: FuncId, fuel: u64) -> Footprint {
        self.machine.try_call(func, fuel)
    }

    /// Whether `func` runs until `callee` traps. The state is then the one at the trap.
    pub fn call_until_trap_in(&mut self, func: FuncId, callee: FuncId, fuel: u64) -> bool {
        self.machine.call_until_trap_in(func, callee, fuel)
    }

    pub fn state(&self) -> State {
        self.machine.state().clone()
    }

    pub fn restore(&mut self, state: &State) {
        self.machine.restore(state)
    }

    /// Gives `target` the memory of `state`, but for the stack, which stays as it was. `target` is the module that was
    /// tried, or lacks functions and globals that only the trial needed.
    pub fn bake(&self, state: &State, target: &mut Module) {
        let (mut state, initial) = (state.clone(), self.initial);
        state.globals.clone_from(&initial.globals);
        (state.tables, state.dropped) = (initial.tables.clone(), initial.dropped.clone());
        state.provenance.iter_mut().for_each(|provenance| provenance.globals.clear());
        let scrubbed = scrub(self.module, initial, &mut state, true);
        let stack = scrubbed.stack.start as usize..scrubbed.stack.end as usize;
        state.memories[Link::MEMORY].copy_from(&initial.memories[Link::MEMORY], stack.clone());
        if let Some((new, old)) = state.provenance.as_mut().zip(initial.provenance.as_ref()) {
            new.tags.write(stack.start, &old.tags.read(stack));
        }
        relink::update(target, initial, &state, scrubbed.heap.as_ref(), Held::default());
        snapshot::write(target, initial, &state, self.options.segment_limit());
    }
}
