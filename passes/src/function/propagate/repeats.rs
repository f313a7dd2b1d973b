//! Values that are computed again where no local holds them, and the new locals that pay for themselves.

use analysis::body::paths::Paths;
use analysis::body::values::{Number, Region};
use analysis::cost::{self, Model};
use ir::{Body, Edits, Local, Op, ValType};
use std::ops::Range;

const MOST_LOCALS: usize = 1000;

/// The first computation of a value, which a `local.tee` could keep for later ones.
struct Original {
    at: usize,
    region: Region,
    ty: ValType,
    saving: usize,
    local: Option<Local>,
}

struct Repeat {
    ops: Range<usize>,
    original: usize,
    saving: usize,
}

pub(super) struct Repeats {
    originals: Vec<Original>,
    repeats: Vec<Repeat>,
    /// Indexed by value number.
    original_of: Vec<Option<u32>>,
    /// Where the originals are that still stand, in order.
    standing: Vec<(usize, Number)>,
}

impl Repeats {
    pub fn for_ops(ops: usize) -> Repeats {
        let (originals, standing) = (Vec::with_capacity(ops / 4), Vec::with_capacity(ops / 4));
        Repeats { originals, repeats: Vec::new(), original_of: vec![None; ops], standing }
    }

    /// The original of the value, if every path has passed it.
    pub fn original(&self, number: Number, paths: &Paths) -> Option<usize> {
        let original = (*self.original_of.get(number as usize)?)? as usize;
        paths.has_passed(self.originals[original].region).then_some(original)
    }

    pub fn add_original(&mut self, number: Number, at: usize, region: Region, ty: ValType) {
        self.original_of.resize(self.original_of.len().max(number as usize + 1), None);
        self.original_of[number as usize] = Some(self.originals.len() as u32);
        self.originals.push(Original { at, region, ty, saving: 0, local: None });
        self.standing.push((at, number));
    }

    /// The ops must be the last so far, and free to go.
    pub fn add_repeat(&mut self, original: usize, ops: Range<usize>, size: usize) {
        if self.originals[original].at < ops.start {
            self.forget_from(ops.start);
            self.originals[original].saving += size - cost::LOCAL;
            self.repeats.push(Repeat { ops, original, saving: size - cost::LOCAL });
        }
    }

    /// The ops from `start` on may go, so they can be neither originals nor repeats.
    pub fn forget_from(&mut self, start: usize) {
        while let Some(repeat) = self.repeats.pop_if(|repeat| repeat.ops.start >= start) {
            self.originals[repeat.original].saving -= repeat.saving;
        }
        while let Some((_, number)) = self.standing.pop_if(|(at, _)| *at >= start) {
            self.original_of[number as usize] = None;
        }
    }

    pub fn read_from_locals(mut self, body: &mut Body, edits: &mut Edits, model: Model) {
        for Repeat { ops, original, .. } in self.repeats {
            let original = &mut self.originals[original];
            // An addition may have become an offset since.
            let is_intact = body.code[original.at] != Op::Nop && body.code[ops.end - 1] != Op::Nop;
            let has_room = original.local.is_some() || body.locals.len() < MOST_LOCALS;
            if model.repeated(original.saving) > cost::LOCAL && is_intact && has_room {
                let local = *original.local.get_or_insert_with(|| {
                    let local = body.add_local(original.ty);
                    edits.insert_after(original.at, Op::LocalTee(local));
                    local
                });
                edits.replace(ops.end - 1, Op::LocalGet(local));
                body.code[ops].fill(Op::Nop);
            }
        }
    }
}
