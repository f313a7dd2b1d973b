//! Calls of imports.

use super::Machine;
use crate::cause::{Cause, qualified_name};
use crate::prepare::grants::Call;
use crate::prepare::imports::Treatment;
use crate::report::Frozen;
use crate::run::instance::{BYTES_PER_FUEL, REQUEST_FUEL};
use crate::run::recording::Event;
use crate::run::wasi::Guest;
use crate::state::value::Value;
use ir::*;

const MAX_REPLAYS: usize = 20_000;

impl Machine<'_> {
    pub(super) fn call_import(&mut self, func: FuncId) -> Result<(), Cause> {
        let args = self.all_operands();
        let frozen = match self.lowering.imports.treatment(func) {
            Some(Treatment::Replay) if self.turn.is_snapshot => {
                return Err(Cause::NotGranted(func, "only an entry that the host calls can replay it, so use --init"));
            }
            Some(Treatment::Replay) => return self.record_call(func, args),
            Some(Treatment::Preloaded) => vec!["the preloaded module's answer".into()],
            Some(Treatment::Wasi) => self.call_wasi(func, &args)?,
            None => return Err(Cause::Import(func)),
        };
        for what in frozen {
            let frozen = Frozen { import: qualified_name(self.module, Item::Func(func)), what };
            if self.recording.frozen.iter().all(|(_, known)| *known != frozen) {
                self.recording.frozen.push((self.recording.moments.len(), frozen));
            }
        }
        self.charge(10 * REQUEST_FUEL)
    }

    /// Returns what the call has frozen.
    fn call_wasi(&mut self, func: FuncId, args: &[Value]) -> Result<Vec<String>, Cause> {
        let name = self.module.funcs[func].import.as_ref().map_or("", |import| &import.name);
        let memory = match self.module.export("memory") {
            Some(Item::Memory(id)) if !self.lowering.knowledge.unknown[Item::Memory(id)] => id,
            _ => return Err(Cause::NotGranted(func, "WASI needs a memory that is exported as `memory`")),
        };
        let args: Vec<_> = args.iter().map(|arg| arg.u64()).collect();
        let call = Call { name, args: &args, memory: self.instance.memory(memory), is_snapshot: self.turn.is_snapshot };
        let frozen = self.grants.check(&call, self.options).map_err(|remedy| Cause::NotGranted(func, remedy))?;
        let mut system = self.wasi.take().expect("WASI is answered only when it is allowed");
        let errno = system.call(name, &args, &mut GuestMemory { machine: self, memory });
        self.wasi = Some(system);
        self.give(errno?);
        Ok(frozen)
    }

    fn record_call(&mut self, func: FuncId, args: Vec<Value>) -> Result<(), Cause> {
        self.turn.replays += 1;
        if self.turn.replays > MAX_REPLAYS || self.recorded > self.options.memory_limit() {
            return Err(Cause::NotGranted(func, "there are too many calls to replay"));
        }
        self.recording.pinned.get_or_insert(self.recording.moments.len());
        let scanned = self.record(Event::Replay(func, args));
        self.charge(scanned / u64::from(4 * BYTES_PER_FUEL))
    }
}

struct GuestMemory<'m, 'a> {
    machine: &'m mut Machine<'a>,
    memory: MemoryId,
}

impl Guest for GuestMemory<'_, '_> {
    fn read(&mut self, address: u64, length: u64) -> Result<Vec<u8>, Cause> {
        let range = self.machine.reading(self.memory, address, length)?;
        Ok(self.machine.instance.memory(self.memory)[range].to_vec())
    }

    fn bytes_mut(&mut self, address: u64, length: u64) -> Result<&mut [u8], Cause> {
        let range = self.machine.writing(self.memory, address, length)?;
        if let Some(extras) = self.machine.lowering.extras {
            self.machine.instance.memory_mut(extras.tags)[range.clone()].fill(0);
        }
        Ok(&mut self.machine.instance.memory_mut(self.memory)[range])
    }
}
