//! Runs the copy in wasmi, and answers its requests.

mod calls;
mod fuel;
mod host;
mod memory;
mod provenance;
mod session;
mod tables;
mod trace;

use super::instance::{Instance, REQUEST_FUEL};
use super::recording::{Event, Halt, Moment, Recording};
use super::tracer::Tracer;
use super::wasi::System;
use crate::cause::Cause;
use crate::lower::Lowered;
use crate::lower::decode::Decoded;
use crate::lower::layout::Request;
use crate::lower::lowering::Lowering;
use crate::options::Options;
use crate::prepare::entries::{Entry, precedes_host};
use crate::prepare::grants::Grants;
use crate::state::State;
use crate::state::pages::PAGE;
use crate::state::value::Value;
use ir::*;
use std::sync::Arc;
use wasmi::{ResumableCall, TrapCode};

pub(crate) struct Machine<'a> {
    module: &'a Module,
    lowering: &'a Lowering<'a>,
    options: &'a Options,
    grants: &'a Grants,
    wasi: Option<System>,
    instance: Instance,
    /// Tables, sizes and dropped segments are current. Bytes and globals are as of the last moment.
    state: State,
    exceptions: Vec<(TagId, Vec<Value>)>,
    tracer: Tracer<'a>,
    recording: Recording,
    turn: Turn,
    /// The bytes that the moments hold.
    recorded: u64,
}

/// The entry that is running.
#[derive(Default)]
struct Turn {
    entry: usize,
    /// No part of it can be left for run time.
    is_snapshot: bool,
    precedes_host: bool,
    fuel: u64,
    /// The part of the fuel used that paid for the machine's own work.
    overhead: u64,
    /// The part of the fuel that wasmi has not been given yet.
    reserve: u64,
    replays: usize,
}

impl<'a> Machine<'a> {
    /// With a `focus`, it keeps more cuts from that many instructions into that entry.
    pub fn new(
        lowered: &'a Lowered,
        options: &'a Options,
        grants: &'a Grants,
        instance: Instance,
        focus: Option<(usize, u64)>,
    ) -> Self {
        let lowering = &lowered.lowering;
        Machine {
            module: lowering.module,
            lowering,
            options,
            grants,
            wasi: None,
            instance,
            state: lowering.knowledge.initial.clone(),
            exceptions: Vec::new(),
            tracer: Tracer::new(&lowered.sites, focus),
            recording: Recording::default(),
            turn: Turn::default(),
            recorded: 0,
        }
    }

    pub fn with_wasi(self, wasi: Option<System>) -> Self {
        Machine { wasi, ..self }
    }

    /// Runs the entries at `positions` until one stops.
    pub fn run(mut self, entries: &[Entry], positions: &[usize]) -> Recording {
        self.load_tables();
        self.mark_outside(0);
        for &position in positions {
            let is_snapshot = entries[position..].iter().any(|entry| entry.is_snapshot());
            self.turn = Turn {
                entry: position,
                is_snapshot,
                precedes_host: precedes_host(entries, position),
                ..Turn::default()
            };
            if let Err(cause) = self.run_entry(&entries[position]) {
                let (call_chain, Tracer { last_cut, untraced, .. }) = (self.call_chain(), &self.tracer);
                let lost = self.instructions().saturating_sub(*last_cut);
                self.recording.halt =
                    Some(Halt { entry: position, cause, call_chain, untraced: *untraced, last_cut: *last_cut, lost });
                break;
            }
        }

        self.recording
    }

    fn run_entry(&mut self, entry: &Entry) -> Result<(), Cause> {
        self.fill_up(self.fuel_for(entry));
        self.forget_host_settable_globals(entry);
        self.mark_variables();
        self.begin_trace(entry.func);
        let results = self.call(entry.func)?;
        self.pin_results(results.len());
        self.record(Event::End(results));
        Ok(())
    }

    /// For each function, whether it has been entered since the last time.
    fn take_entered(&mut self) -> Vec<bool> {
        let marks = self.instance.memory_mut(self.lowering.layout.entered).iter_mut().take(self.module.bodies.len());
        marks.map(|mark| std::mem::take(mark) != 0).collect()
    }

    fn call(&mut self, func: FuncId) -> Result<Vec<Value>, Cause> {
        let layout = self.lowering.layout;
        self.instance.set_register(layout.chain_top, 0);
        self.instance.set_register(layout.thrown, 0);
        self.instance.store.data_mut().values.clear();
        let types = self.module.signature_of(func).results();
        let func = self.instance.func(layout, Value::of_func(func)).expect("the copy has every root");
        let mut results: Vec<_> = types.iter().map(|&ty| Value::NULL.to_wasmi(ty)).collect();
        let mut call = func.call_resumable(&mut self.instance.store, &[], &mut results);
        loop {
            match call.map_err(|error| self.cause_of(&error))? {
                ResumableCall::Finished => break,
                ResumableCall::OutOfFuel(paused) => {
                    self.refuel(paused.required_fuel())?;
                    call = paused.resume(&mut self.instance.store, &mut results);
                }
                ResumableCall::HostTrap(paused) => {
                    let request = self.instance.store.data_mut().request.take();
                    self.answer(request.ok_or_else(|| self.cause_of(paused.host_error()))?)?;
                    call = paused.resume(&mut self.instance.store, &[], &mut results);
                }
            }
        }
        self.instance.set_register(layout.chain_top, 0);
        if self.instance.global(layout.thrown) != Value::NULL {
            return Err(Cause::Uncaught);
        }
        Ok(results.into_iter().map(Value::from).collect())
    }

    fn cause_of(&self, error: &wasmi::Error) -> Cause {
        match error.as_trap_code() {
            Some(TrapCode::OutOfFuel) => Cause::Fuel(self.turn.fuel),
            Some(TrapCode::StackOverflow) => Cause::Depth,
            Some(TrapCode::MemoryOutOfBounds) => self.out_of_bounds(),
            Some(trap) => Cause::Trap(trap.to_string()),
            None => Cause::Unsupported(format!("what wasmi refuses ({error})")),
        }
    }

    fn depth(&self) -> usize {
        self.instance.global(self.lowering.layout.chain_top).0 as usize / 4
    }

    fn frames(&self) -> impl DoubleEndedIterator<Item = FuncId> {
        let words = self.instance.memory(self.lowering.layout.chain).as_chunks().0;
        words[1..words.len().min(self.depth() + 1)].iter().map(|&word| FuncId(u32::from_le_bytes(word)))
    }

    fn call_chain(&self) -> Vec<FuncId> {
        self.frames().filter(|&func| self.module.is_defined(func)).collect()
    }

    /// The next operand of the request, from first to last.
    fn operand(&mut self) -> Value {
        self.instance.store.data_mut().values.pop().expect("the copy hands over every operand")
    }

    fn operands<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.operand().u64())
    }

    fn all_operands(&mut self) -> Vec<Value> {
        self.instance.store.data_mut().values.drain(..).rev().collect()
    }

    /// Several answers are given from last to first.
    fn give(&mut self, value: impl Into<Value>) {
        self.instance.store.data_mut().values.push(value.into());
    }

    fn answer(&mut self, request: Request) -> Result<(), Cause> {
        let func = self.frames().next_back().expect("a request comes from a function");
        let op_at = |at: u32| self.module.bodies[func].code[at as usize];
        match request {
            Request::Site(index) => self.pass_site(func, index as usize),
            Request::Enter if self.module.is_defined(func) => self.recording.watched_calls += 1,
            Request::Enter => self.call_import(func)?,
            Request::Op(at) => self.run_op(op_at(at))?,
            Request::Stop(at) => {
                return Err(self.lowering.obstacle(op_at(at)).unwrap_or_else(|| match op_at(at) {
                    Op::GlobalGet(global) => Cause::HostSettable(global),
                    _ => Cause::Unsupported("an offset beyond 4 GiB in a memory that the host can write".into()),
                }));
            }
            Request::Catch(tag) => {
                let [reference] = self.operands();
                let (thrown, payload) = self.exceptions[reference as usize - 1].clone();
                payload.into_iter().rev().filter(|_| thrown.0 == tag).for_each(|value| self.give(value));
                self.give(u64::from(thrown.0 == tag));
                self.charge(REQUEST_FUEL)?
            }
        }
        Ok(())
    }

    fn run_op(&mut self, op: Op) -> Result<(), Cause> {
        self.charge(REQUEST_FUEL)?;
        match op {
            Op::Throw(tag) => {
                let payload = self.all_operands();
                // Exceptions are never freed, so fuel has to bound them.
                self.charge(REQUEST_FUEL * (4 + payload.len() as u64))?;
                self.exceptions.push((tag, payload));
                self.give(self.exceptions.len() as u64);
                Ok(())
            }
            Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) => self.check_callee(ty, table),
            Op::DataDrop(data) => self.drop_segment(Item::Data(data)),
            Op::Opaque(id) => match self.lowering.decoded[id] {
                Decoded::Table(op) => self.table_op(op),
                Decoded::Atomic(atomic, span) => self.atomic(atomic, span),
                Decoded::Access(_) => self.memory_op(op),
                _ => unreachable!("the copy runs {op:?} by itself"),
            },
            _ => self.memory_op(op),
        }
    }

    fn drop_segment(&mut self, segment: Item) -> Result<(), Cause> {
        if !self.state.dropped.contains(&segment) {
            Arc::make_mut(&mut self.state.dropped).insert(segment);
        }
        Ok(())
    }

    /// Keeps this moment, and returns the work that took, in bytes compared.
    fn record(&mut self, event: Event) -> u64 {
        let work = self.update_state();
        let moment = Moment {
            entry: self.turn.entry,
            instructions: self.instructions(),
            state: self.state.clone(),
            overwritten: self.overwritten_globals(),
            overwritten_bytes: self.overwritten_bytes(),
            has_open_files: self.wasi.as_ref().is_some_and(System::has_open_files),
            event,
        };
        self.recording.moments.push(moment);
        work
    }

    /// Brings the bytes and the globals up to date, and returns the work that took.
    fn update_state(&mut self) -> u64 {
        let (mut scanned, mut copied) = self.update_provenance();
        for (id, image) in self.state.memories.iter_mut().enumerate() {
            let known = image.known.as_mut().map(|known| (self.lowering.layout.known, known));
            for (memory, pages) in [(MemoryId::new(id), &mut image.bytes)].into_iter().chain(known) {
                let bytes = self.instance.memory(memory);
                scanned += bytes.len() as u64;
                copied += (pages.write(0, bytes) * PAGE) as u64;
            }
        }
        for (id, value) in self.state.globals.iter_mut().enumerate() {
            *value = self.instance.global(GlobalId::new(id));
        }
        self.recorded += copied;
        scanned + 32 * (copied + 16 * self.state.globals.len() as u64)
    }
}
