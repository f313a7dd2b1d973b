//! Has the start function write the long runs of zeros in an imported memory, which may hold anything beforehand.

use ir::link::complement;
use ir::*;
use std::ops::Range;

/// Code clears whole words of this size.
const WORD: u64 = 8;
/// A call, and the header of the segment that follows the run.
const BYTES_PER_RUN: u64 = 24;
/// The start section and two functions with their types.
const FIXED_BYTES: u64 = 64;
const MAX_RUNS: usize = 1000;

/// If it pays, adds the code and returns what is left for segments to write. `whole` is left to them in any case.
pub(super) fn take_over(
    module: &mut Module,
    memory: MemoryId,
    image: &Image,
    whole: &[Range<u64>],
) -> Option<Vec<Range<u64>>> {
    let unwritten = complement(image.runs.iter().map(Run::extent).collect());
    let mut not_zero = [&unwritten, whole].concat();
    for run in &image.runs {
        let nonzero = nonzero_runs(&run.bytes, BYTES_PER_RUN as usize);
        not_zero.extend(nonzero.map(|within| run.address + within.start as u64..run.address + within.end as u64));
    }
    let in_words = |run: Range<u64>| run.start..run.end - (run.end - run.start) % WORD;
    let saving = |run: &Range<u64>| (run.end - run.start).saturating_sub(BYTES_PER_RUN);
    let mut zeros: Vec<_> = complement(not_zero).into_iter().map(in_words).filter(|run| saving(run) > 0).collect();
    zeros.sort_by_key(|run| std::cmp::Reverse(saving(run)));
    zeros.truncate(MAX_RUNS);
    if zeros.iter().map(saving).sum::<u64>() <= FIXED_BYTES {
        return None;
    }
    add_start(module, memory, &zeros);
    Some(complement([unwritten, zeros].concat()))
}

fn add_start(module: &mut Module, memory: MemoryId, zeros: &[Range<u64>]) {
    let ty = module.memories[memory].index_ty();
    let constant = |value: u64| Op::Const(ty, ty.wrap(value as i64));
    let has_fill = module.features.0.intersects(Features::BULK_MEMORY_OPT | Features::BULK_MEMORY);
    let clear = (!has_fill).then(|| add_clearing_loop(module, memory));
    let mut body = Body::new(&FuncType::new([], []));
    for run in zeros {
        match clear {
            Some(clear) => body.code.extend([constant(run.start), constant(run.end), Op::Call(clear)]),
            None => body.code.extend([
                constant(run.start),
                Op::i32(0),
                constant(run.end - run.start),
                Op::MemoryFill(memory),
            ]),
        }
    }
    body.code.extend(module.start.map(Op::Call));
    let ty = module.intern_type(FuncType::new([], []));
    module.start = Some(module.add_func(Func::new(ty, None), body));
}

/// Adds a function that clears the words from its first argument up to its second.
fn add_clearing_loop(module: &mut Module, memory: MemoryId) -> FuncId {
    let ty = module.memories[memory].index_ty();
    let signature = FuncType::new([ty.into(), ty.into()], []);
    let mut body = Body::new(&signature);
    let (next, end, again) = (Local(0), Local(1), body.add_scope(Scope { is_loop: true, ..Scope::VOID }));
    let store = Op::Store(Access::whole(Ty::I64), MemArg::new(memory, 0, 0));
    body.code.extend([Op::Loop(again), Op::LocalGet(next), Op::Const(Ty::I64, 0), store]);
    body.code.extend([Op::LocalGet(next), Op::Const(ty, WORD as i64), Op::Binary(ty, BinOp::Add), Op::LocalTee(next)]);
    body.code.extend([Op::LocalGet(end), Op::Binary(ty, BinOp::Ne), Op::BrIf(again), Op::End(again)]);
    let ty = module.intern_type(signature);
    module.add_func(Func::new(ty, None), body)
}
