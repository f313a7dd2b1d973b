//! Has the start function write the long runs of zeros in an imported memory, which may hold anything beforehand.

use analysis::cost::Model;
use ir::link::Ranges;
use ir::*;
use std::ops::Range;

/// Code clears whole words of this size.
const WORD: u64 = 8;
/// A loop or a fill, and the header of the segment that follows the run.
const BYTES_PER_RUN: u64 = 36;
/// The start section and a function with its type.
const FIXED_BYTES: usize = 16;

/// If it pays, adds the code and returns what is left for segments to write. `whole` is left to them in any case.
pub(super) fn take_over(
    module: &mut Module,
    memory: MemoryId,
    image: &Image,
    whole: &[Range<u64>],
    most_segments: usize,
    model: Model,
) -> Option<Vec<Range<u64>>> {
    let mut written: Ranges = image.runs.iter().map(Run::extent).collect();
    let mut zeros = written.clone();
    for run in &image.runs {
        for within in nonzero_runs(&run.bytes, BYTES_PER_RUN as usize) {
            zeros.remove(run.address + within.start as u64..run.address + within.end as u64);
        }
    }
    whole.iter().for_each(|range| zeros.remove(range.clone()));
    let in_words = |run: Range<u64>| run.start..run.end - (run.end - run.start) % WORD;
    let saving = |run: &Range<u64>| (run.end - run.start).saturating_sub(BYTES_PER_RUN);
    let mut zeros: Vec<_> = zeros.iter().map(in_words).filter(|run| saving(run) > 0).collect();
    zeros.sort_by_key(|run| std::cmp::Reverse(saving(run)));
    zeros.truncate(most_segments.saturating_sub(image.runs.len()));
    let saved = model.repeated(zeros.iter().map(saving).sum::<u64>() as usize);
    if saved <= FIXED_BYTES || module.room_for_funcs() == 0 {
        return None;
    }
    add_start(module, memory, &zeros);
    zeros.into_iter().for_each(|run| written.remove(run));
    Some(written.iter().collect())
}

fn add_start(module: &mut Module, memory: MemoryId, zeros: &[Range<u64>]) {
    let ty = module.memories[memory].index_ty();
    let constant = |value: u64| Op::Const(ty, ty.wrap(value as i64));
    let signature = FuncType::new([], []);
    let mut body = Body::new(&signature);
    if module.features.0.contains(Features::BULK_MEMORY_OPT) {
        for run in zeros {
            body.code.extend([constant(run.start), Op::i32(0), constant(run.end - run.start), Op::MemoryFill(memory)]);
        }
    } else {
        let (next, store) = (body.add_local(ty.into()), Op::Store(Access::whole(Ty::I64), MemArg::new(memory, 0, 0)));
        for run in zeros {
            let again = body.add_scope(Scope { is_loop: true, ..Scope::VOID });
            body.code.extend([constant(run.start), Op::LocalSet(next), Op::Loop(again)]);
            body.code.extend([Op::LocalGet(next), Op::Const(Ty::I64, 0), store]);
            body.code.extend([Op::LocalGet(next), constant(WORD), Op::Binary(ty, BinOp::Add), Op::LocalTee(next)]);
            body.code.extend([constant(run.end), Op::Binary(ty, BinOp::Ne), Op::BrIf(again), Op::End(again)]);
        }
    }
    body.code.extend(module.start.map(Op::Call));
    let ty = module.intern_type(signature);
    module.start = Some(module.add_func(Func::new(ty, None), body));
}
