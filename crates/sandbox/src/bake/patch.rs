//! State that cannot be initial is written by code.

use crate::state::value::Value;
use crate::state::{Image, State};
use analysis::cost;
use ir::link::Link;
use ir::*;
use std::ops::Range;

/// Writing a few unchanged bytes again is shorter than starting a new write.
const MAX_GAP: usize = 12;
/// Longer runs use bulk memory, if the module does.
const MAX_STORED: usize = 16;
/// Engines limit the size of a function.
pub(super) const MAX_CODE: usize = 4 << 20;

/// The writes that turn one state into another.
#[derive(Default)]
pub(super) struct Patch {
    runs: Vec<(MemoryId, usize, Vec<u8>)>,
    pub globals: Vec<(GlobalId, Value)>,
    dropped: Vec<Item>,
}

impl Patch {
    /// Nothing if the tables differ.
    pub fn between(from: &State, to: &State) -> Option<Patch> {
        let mut runs = Vec::new();
        for (id, (from, to)) in from.memories.iter().zip(&to.memories).enumerate() {
            runs.extend(changes(from, to).into_iter().map(|run| (MemoryId::new(id), run.start, to.bytes.read(run))));
        }
        let globals = to.globals.iter().enumerate().map(|(id, &value)| (GlobalId::new(id), value));
        let globals = globals.filter(|&(id, value)| from.globals[id] != value).collect();
        let dropped = to.dropped.difference(&from.dropped).copied().collect();
        (from.tables == to.tables).then_some(Patch { runs, globals, dropped })
    }

    /// Adds bytes of the first memory, although they may not have changed.
    pub fn write_again(&mut self, state: &State, ranges: &[Range<usize>]) {
        for range in ranges {
            self.runs.push((Link::MEMORY, range.start, state.memories[Link::MEMORY].bytes.read(range.clone())));
        }
    }

    /// The bytes of code and of data that it takes.
    pub fn size(&self, module: &Module) -> (usize, usize) {
        let mut code = 3 * self.dropped.len();
        code += self.globals.iter().map(|(_, value)| 2 + value.size()).sum::<usize>();
        let mut data = 0;
        for (_, _, bytes) in &self.runs {
            let (as_code, as_data) =
                if is_bulk(module, bytes) { (cost::BULK_WRITE, bytes.len()) } else { (5 + 2 * bytes.len(), 0) };
            (code, data) = (code + as_code, data + as_data);
        }
        (code, data)
    }

    pub fn emit(self, module: &mut Module, code: &mut Code) {
        let mut segment = None;
        for (memory, start, bytes) in self.runs {
            let ty = module.memories[memory].index_ty();
            let address = |offset: usize| Op::Const(ty, ty.wrap((start + offset) as i64));
            if is_bulk(module, &bytes) {
                let id = *segment.get_or_insert_with(|| module.datas.push(Data { active: None, bytes: Vec::new() }));
                let data = &mut module.datas[id].bytes;
                code.extend([address(0), Op::i32(data.len() as i32), Op::i32(bytes.len() as i32)]);
                code.push(Op::MemoryInit(id, memory));
                data.extend(bytes);
                continue;
            }
            let mut offset = 0;
            while offset < bytes.len() {
                let width = 1 << (bytes.len() - offset).min(8).ilog2();
                let mut word = [0; 8];
                word[..width].copy_from_slice(&bytes[offset..][..width]);
                let ty = if width == 8 { Ty::I64 } else { Ty::I32 };
                let store = Op::Store(Access { ty, bytes: width as u8, signed: false }, MemArg::new(memory, 0, 0));
                code.extend([address(offset), Op::Const(ty, ty.wrap(i64::from_le_bytes(word))), store]);
                offset += width;
            }
        }
        for (global, value) in self.globals {
            code.extend([value.to_op(module.globals[global].ty.content_type, module), Op::GlobalSet(global)]);
        }
        for segment in self.dropped {
            code.push(match segment {
                Item::Data(data) => Op::DataDrop(data),
                Item::Elem(ElemId(elem_index)) => {
                    let drop = Opaque::new(wasmparser::Operator::ElemDrop { elem_index }, (0, 0), None);
                    Op::Opaque(module.intern_opaque(drop))
                }
                _ => unreachable!("only segments are dropped"),
            });
        }
    }
}

fn is_bulk(module: &Module, bytes: &[u8]) -> bool {
    // An engine that has `memory.fill` need not have passive segments, so this is not the flag of their subset.
    bytes.len() > MAX_STORED && module.features.0.contains(Features::BULK_MEMORY)
}

/// The runs of known bytes that hold every change. A byte that the host owns is never in one.
fn changes(from: &Image, to: &Image) -> Vec<Range<usize>> {
    let mut pages: Vec<_> = from.bytes.differences(&to.bytes).collect();
    pages.extend(from.known.iter().zip(&to.known).flat_map(|(from, to)| from.differences(to)));
    pages.sort_unstable_by_key(|page| page.start);
    pages.dedup();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in pages.into_iter().flatten().filter(|&at| from.byte(at) != to.byte(at)) {
        match runs.last_mut() {
            Some(run) if at - run.end <= MAX_GAP && (run.end..at).all(|gap| to.byte(gap).is_some()) => run.end = at + 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
