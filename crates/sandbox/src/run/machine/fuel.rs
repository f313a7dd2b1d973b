//! How long an entry may run.

use super::Machine;
use crate::cause::Cause;
use crate::prepare::entries::Entry;
use crate::run::instance::{DEFAULT_FUEL, SIZE_FUEL};

/// What a command computes for this long is its main work, and no part of its start-up.
const COMMAND_FUEL: u64 = 50_000_000;
/// wasmi relies on the compiler to turn its dispatch into jumps. Where that fails, as with some build profiles, its
/// native stack grows until it pauses. So it gets little fuel at a time.
const RATION: u64 = 4096;
/// A run is first checked for whether it can still pay after this much fuel, and then at each doubling.
const FIRST_CHECK: u64 = 1 << 20;

impl Machine<'_> {
    pub(super) fn fuel_for(&self, entry: &Entry) -> u64 {
        self.options.fuel.unwrap_or(match self.is_for_size() {
            true if entry.is_command() => COMMAND_FUEL,
            true => SIZE_FUEL,
            false => DEFAULT_FUEL,
        })
    }

    pub(super) fn fill_up(&mut self, fuel: u64) {
        (self.turn.fuel, self.turn.reserve) = (fuel, fuel);
        self.instance.set_fuel(0);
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

    pub(super) fn refuel(&mut self, needed: u64) -> Result<(), Cause> {
        let (used, ration) = (self.turn.fuel - self.turn.reserve, RATION.max(needed).min(self.turn.reserve));
        if self.instance.fuel() + ration < needed {
            return Err(Cause::Fuel(self.turn.fuel));
        }
        if used >= FIRST_CHECK && used.ilog2() < (used + ration).ilog2() && self.is_hopeless() {
            return Err(Cause::DoesNotPay);
        }
        self.turn.reserve -= ration;
        self.instance.set_fuel(self.instance.fuel() + ration);
        Ok(())
    }

    fn is_for_size(&self) -> bool {
        self.options.puts_size_first() && !self.turn.is_snapshot
    }

    /// Whether size comes first, and memory already holds far more than baking could ever remove.
    fn is_hopeless(&self) -> bool {
        const SCRATCH_ALLOWANCE: usize = 32 << 10;
        if !self.is_for_size() {
            return false;
        }
        let data = filled(self.module.datas.iter().map(|(_, data)| &data.bytes[..]));
        let memories = self.module.memories.ids().iter().map(|&id| self.instance.memory(id));
        filled(memories) > data + SCRATCH_ALLOWANCE + 4 * self.lowering.code_size
    }
}

fn filled<'a>(arrays: impl Iterator<Item = &'a [u8]>) -> usize {
    let count = |chunk: &[u8]| usize::from(chunk.iter().map(|&byte| u8::from(byte != 0)).sum::<u8>());
    arrays.flat_map(|bytes| bytes.chunks(128)).map(count).sum()
}
