//! Where link facts meet the code and the exports.

use super::facts::{Link, Pin};
use super::ranges::Ranges;
use crate::ids::{Item, SymbolId};
use crate::module::{Export, Module};
use crate::op::Op;
use crate::opaque::Opaque;

impl Link {
    /// Pins what the exported globals point at.
    pub fn pin_exports(&mut self, module: &Module) {
        let address_in = |export: &Export| match export.item {
            Item::Global(global) => module.globals[global].source.own()?.offset(),
            _ => None,
        };
        let addresses = module.exports.iter().filter_map(address_in);
        let exported = Ranges::from_iter(addresses.map(|address| address..address.saturating_add(1)));
        for symbol in Vec::from_iter(self.iter().map(|(symbol, _)| symbol)) {
            if self.extents(symbol).iter().any(|extent| exported.overlaps(extent)) {
                self.pin(symbol, Pin::Exported);
            }
        }
    }
}

impl Module {
    /// The symbol that the linker derived the constant or offset of `op` from.
    #[inline]
    pub fn symbol_of(&self, op: Op) -> Option<SymbolId> {
        match op {
            Op::Address(_, _, symbol) => Some(symbol),
            Op::Load(_, at) | Op::Store(_, at) => at.symbol,
            Op::Opaque(id) => self.opaques[id].symbol,
            _ => None,
        }
    }

    /// Drops the link facts, and turns every symbolic address into a plain constant.
    pub fn forget_link(&mut self) {
        if self.link.take().is_none() {
            return;
        }
        let plain = |opaque: &Opaque| Opaque { symbol: None, ..opaque.clone() };
        let opaques: Vec<_> = self.opaques.iter().map(plain).collect();
        let opaques: Vec<_> = opaques.into_iter().map(|opaque| self.intern_opaque(opaque)).collect();
        self.edit_bodies(|module, _, body| {
            for op in body.code.iter_mut().filter(|op| module.symbol_of(**op).is_some()) {
                match op {
                    Op::Address(ty, bits, _) => *op = Op::Const(*ty, *bits),
                    Op::Load(_, at) | Op::Store(_, at) => at.symbol = None,
                    Op::Opaque(id) => *id = opaques[*id],
                    _ => {}
                }
            }
            true
        });
    }
}
