//! Moves runs of ops that occur again and again into functions of their own.
//!
//! ```text
//! local.get $a  local.get $b  load 8  store 8  local.get $a  local.get $b  load  store
//! local.get $a  local.get $b  call $copy
//! ```
//!
//! A run has no control flow. The values that it takes from the stack, and then the locals that it reads, become
//! parameters. Its one result is a value that it leaves, or the one local that it writes. Hot code is left alone.

mod repeats;
mod text;

use crate::settings::Settings;
use analysis::body::expression::Context;
use ir::{Body, Edits, Func, FuncId, FuncType, Id, Item, Local, Module, Op, ValType};
use repeats::Repeat;
use std::collections::BinaryHeap;
use text::Text;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let text = Text::of(module);
    let (starts, repeats) = repeats::find(module, &text);
    // For each function: where a run starts and ends, and what to call there.
    let mut calls = vec![Vec::new(); module.bodies.len()];
    let mut is_taken = vec![false; text.tokens.len()];
    let mut queue: BinaryHeap<Repeat> = repeats.into();
    let mut room = module.room_for_funcs();
    while let Some(mut repeat) = queue.pop().filter(|_| room > 0) {
        let mut free = repeat.free_starts(&text, &starts, &is_taken);
        let Some(gain) = repeat.gain_with(free.len()) else { continue };
        if queue.peek().is_some_and(|next| gain < next.gain) {
            repeat.gain = gain;
            queue.push(repeat);
            continue;
        }
        // Tokens are hashes, so different ops may share one.
        let ops = |start: u32| {
            let (func, at) = text.locate(start);
            module.bodies[func].code[at..at + repeat.length].iter().filter(|op| op.local().is_none())
        };
        let model = free[0];
        free.retain(|&start| ops(start).eq(ops(model)));
        let (func, at) = text.locate(model);
        let outlined = repeat.gain_with(free.len()).and_then(|_| extract(module, func, at..at + repeat.length));
        let Some(outlined) = outlined else { continue };
        room -= 1;
        for start in free {
            is_taken[start as usize..][..repeat.length].fill(true);
            let (func, at) = text.locate(start);
            calls[func].push((at..at + repeat.length, outlined));
        }
    }
    module.edit_bodies(|_, func, body| {
        let mut edits = Edits::default();
        for (range, outlined) in calls.get(func.index()).into_iter().flatten() {
            let (last, locals) = (range.end - 1, Locals::of(&body.code[range.clone()]));
            body.code[range.clone()].fill(Op::Nop);
            locals.named[..locals.params].iter().for_each(|&local| edits.insert_before(last, Op::LocalGet(local)));
            edits.replace(last, Op::Call(*outlined));
            locals.written.into_iter().for_each(|local| edits.insert_after(last, Op::LocalSet(local)));
        }
        edits.apply(&mut body.code)
    })
}

/// The locals of a run.
struct Locals {
    /// The parameters in the order of their first reads, then the local that is written before any read.
    named: Vec<Local>,
    params: usize,
    written: Option<Local>,
}

impl Locals {
    fn of(code: &[Op]) -> Locals {
        let (mut named, mut written) = (Vec::new(), None);
        for &op in code {
            match op {
                Op::LocalTee(local) => written = Some(local),
                Op::LocalGet(local) if written != Some(local) && !named.contains(&local) => named.push(local),
                _ => {}
            }
        }
        let params = named.len();
        named.extend(written.filter(|local| !named.contains(local)));
        Locals { named, params, written }
    }
}

/// Adds a function that does what the ops do.
fn extract(module: &mut Module, func: FuncId, range: std::ops::Range<usize>) -> Option<FuncId> {
    let source = &module.bodies[func];
    let code = &source.code[range.clone()];
    let (mut types, mut results) = stack_signature(Context { module, body: source }, code)?;
    let (inputs, locals) = (types.len(), Locals::of(code));
    types.extend(locals.named.iter().map(|&local| source.locals[local]));
    results.extend(locals.written.map(|local| source.locals[local]));
    let signature = FuncType::new(types[..inputs + locals.params].iter().copied(), results);

    let mut body = Body { locals: types, ..Body::new(&signature) };
    body.code.extend((0..inputs).map(|input| Op::LocalGet(Local::new(input))));
    body.code.copy_from(&source.code, range);
    body.code.extend(locals.written.map(Op::LocalGet));
    for local in body.code[inputs..].iter_mut().filter_map(Op::local_mut) {
        *local = Local::new(inputs + locals.named.iter().position(|named| named == local)?);
    }
    let may_return = !matches!(code.last(), Some(&Op::Call(callee)) if !module.funcs[callee].may_return);
    let ty = module.intern_type(signature);
    let outlined = module.add_func(Func { may_return, ..Func::new(ty, None) }, body);
    if !module.names.is_empty() {
        module.names.insert(Item::Func(outlined), format!("outlined.{}", outlined.0));
    }
    Some(outlined)
}

/// The types that `code` takes from the stack and leaves there, where its own ops tell.
fn stack_signature(cx: Context, code: &[Op]) -> Option<(Vec<ValType>, Vec<ValType>)> {
    let (mut inputs, mut stack) = (Vec::new(), Vec::<ValType>::new());
    for &op in code {
        let (pops, pushes) = cx.arity(op);
        let missing = pops.saturating_sub(stack.len());
        if missing > 0 {
            inputs.splice(0..0, cx.module.operand_types(cx.body, op)?.into_iter().take(missing));
        }
        let chosen = stack.len().checked_sub(2).map(|at| stack[at]).filter(|_| op == Op::Select(None));
        stack.truncate(stack.len() + missing - pops);
        if pushes > 0 {
            stack.push(cx.result_type(op).or(chosen)?);
        }
    }
    Some((inputs, stack))
}
