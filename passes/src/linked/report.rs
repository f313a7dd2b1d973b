//! What seeing through memory removed, or might have.

use analysis::calls::{Calls, Reach, exported_funcs};
use analysis::liveness::Liveness;
use ir::link::SymbolKind;
use ir::{FuncId, Item, Module};
use serde::Serialize;

/// The linker flag is worth naming if the table alone keeps this share of the code, and this many instructions.
const NOTABLE_PERCENT: usize = 20;
const NOTABLE_OPS: usize = 5000;

/// What the linker's relocations let the optimizer remove.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Whether the input had relocations that match its code.
    pub used_relocations: bool,
    /// Why the input's relocations were ignored, if they were.
    pub ignored_relocations: Option<String>,
    /// The table slots whose index nothing live takes.
    pub removed_table_slots: usize,
    /// The sizes of the dead data objects, added up.
    pub removed_data_bytes: usize,
    /// Without relocations, the share of the code that only the function table keeps, if that is large.
    pub percent_kept_by_table: Option<usize>,
}

impl Report {
    /// What the user should know, a sentence each.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let ignored = self.ignored_relocations.iter().map(|cause| format!("the relocations are ignored: {cause}"));
        let hint = |percent| {
            format!(
                "only the function table keeps {percent}% of the code; \
                 link with --emit-relocs, so that the part of it that nothing uses can be removed"
            )
        };
        ignored.chain(self.percent_kept_by_table.map(hint))
    }

    pub(crate) fn of(module: &Module) -> Report {
        let ignored_relocations = module.ignored_relocations.as_ref().map(ToString::to_string);
        let Some(link) = &module.link else {
            return Report {
                ignored_relocations,
                percent_kept_by_table: percent_kept_by_table(module),
                ..Report::default()
            };
        };
        let (liveness, mut report) = (Liveness::of(module), Report { used_relocations: true, ..Report::default() });
        for (_, symbol) in link.iter().filter(|&(id, _)| !liveness.is_live(id)) {
            match &symbol.kind {
                SymbolKind::Object(object) => {
                    report.removed_data_bytes += (object.extent.end - object.extent.start) as usize
                }
                SymbolKind::Slot(_) => report.removed_table_slots += 1,
                SymbolKind::Heap => {}
            }
        }
        report
    }
}

fn percent_kept_by_table(module: &Module) -> Option<usize> {
    // Only wasm-ld has the flag, and its table is one segment that leaves slot 0 empty.
    let &[elem] = module.elems.ids() else { return None };
    module.elem_extent(&module.elems[elem]).filter(|slots| slots.start == 1)?;
    // wasm-bindgen rewrites the module after the link, so no relocations reach this far.
    if toolchains::bindgen::has_processed(module) {
        return None;
    }

    let (calls, roots) = (Calls::of(module), || exported_funcs(module).chain(module.start));
    let (is_called, mut reach) = (calls.called_by_name_from(roots()), Reach::new(module, &calls));
    roots().for_each(|root| reach.add_func(root));
    if module.tables.ids().iter().any(|&table| module.is_public(Item::Table(table))) {
        reach.add_referenced();
    }
    let live = || reach.funcs().iter().copied();
    let ops = |func: FuncId| module.bodies[func].code.len();
    let (all, kept): (usize, usize) = (live().map(ops).sum(), live().filter(|&func| !is_called[func]).map(ops).sum());
    Some(kept * 100 / all.max(1)).filter(|&percent| percent >= NOTABLE_PERCENT && kept >= NOTABLE_OPS)
}
