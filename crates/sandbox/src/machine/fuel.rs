//! How long an entry may run.

use super::Machine;
use crate::cause::Cause;
use crate::entries::Entry;
use ir::nonzero_runs;

pub(crate) const DEFAULT_FUEL: u64 = 1_000_000_000;
/// What a command computes for this long is its main work, and no part of its start-up.
const COMMAND_FUEL: u64 = 100_000_000;
const FIRST_RATION: u64 = 1_000_000;
/// A request takes about as long as this many instructions.
pub(super) const REQUEST_FUEL: u64 = 200;
pub(super) const BYTES_PER_FUEL: u32 = 8;

impl Machine<'_> {
    pub(super) fn fill_up(&mut self, entry: &Entry) {
        let is_brief = entry.is_command() && self.options.puts_size_first();
        self.turn.fuel = self.options.fuel.unwrap_or(if is_brief { COMMAND_FUEL } else { DEFAULT_FUEL });
        self.turn.reserve = self.turn.fuel.saturating_sub(FIRST_RATION);
        self.instance.set_fuel(self.turn.fuel - self.turn.reserve);
    }

    pub(super) fn instructions(&self) -> u64 {
        self.turn.fuel - self.turn.reserve - self.instance.fuel() - self.turn.overhead
    }

    /// Pays for work that the machine does in wasmi's place.
    pub(super) fn charge(&mut self, fuel: u64) -> Result<(), Cause> {
        if self.instance.fuel() < fuel {
            self.refuel(fuel)?;
        }
        self.instance.set_fuel(self.instance.fuel() - fuel);
        self.turn.overhead += fuel;
        Ok(())
    }

    /// Fuel comes in doubling rations, so that a long run is looked at now and then.
    pub(super) fn refuel(&mut self, needed: u64) -> Result<(), Cause> {
        let ration = (self.turn.fuel - self.turn.reserve).max(needed).min(self.turn.reserve);
        if self.instance.fuel() + ration < needed {
            return Err(Cause::Fuel(self.turn.fuel));
        }
        if self.is_hopeless() {
            return Err(Cause::DoesNotPay);
        }
        self.turn.reserve -= ration;
        self.instance.set_fuel(self.instance.fuel() + ration);
        Ok(())
    }

    /// Whether size comes first, and memory already holds far more than baking could ever remove.
    fn is_hopeless(&self) -> bool {
        const SCRATCH_ALLOWANCE: usize = 32 << 10;
        if self.turn.is_snapshot || !self.options.puts_size_first() {
            return false;
        }
        let data: usize = self.module.datas.iter().map(|(_, data)| data.bytes.len()).sum();
        let memories = self.module.memories.ids().iter().map(|&id| self.instance.memory(id));
        let filled: usize = memories.flat_map(|bytes| nonzero_runs(bytes, 0)).map(|run| run.len()).sum();
        filled > data + SCRATCH_ALLOWANCE + 4 * self.lowering.code_size
    }
}
