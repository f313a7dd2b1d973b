//! Replaces calls by the callee's code where that is shorter: the only call of a function, or any call of a tiny one.

use crate::function::prune::prune;
use crate::settings::{Level, Settings};
use analysis::body::expression::written_local;
use analysis::body::heat::hot_callees;
use analysis::calls::Calls;
use analysis::cost;
use ir::{Body, FuncId, Id, Label, Local, Module, Op, Scope, Ty, ValType};

/// Engines compile and tier up whole functions, and limit their size and locals.
const MOST_OPS: usize = 6000;
const MOST_LOCALS: usize = 2000;
/// A recursion overflows the stack sooner as its frames grow.
const MOST_LOCALS_IN_RECURSION: usize = 48;
const TINY: usize = 24;
/// Engines compile a function at its first call, so inlining one that may never run delays start-up.
/// A call in a loop is worth that.
const MOST_OPS_FOR_SPEED: usize = 100;
/// Code is copied once for each level of calls that is inlined, so the levels are limited.
const MOST_LEVELS: u8 = 8;

pub(crate) fn run(module: &mut Module, settings: &Settings) -> bool {
    let mut calls = Calls::of(module);
    // For each function to inline, the block that stands for its frame.
    let mut frames: Vec<Option<Scope>> = vec![None; module.bodies.len()];
    let mut levels = vec![0; frames.len()];
    let is_hot = if settings.level == Level::Speed { hot_callees(module) } else { Vec::new() };
    let may_be_long = |func: FuncId| settings.level == Level::Size || is_hot[func];
    let mut changed = false;
    for (func, is_recursive) in calls.bottom_up(module) {
        let inlined = calls.callees[func].iter().filter(|&&callee| frames[callee].is_some());
        if let Some(level) = inlined.map(|&callee| levels[callee]).max() {
            levels[func] = level + 1;
            let most_locals = if is_recursive { MOST_LOCALS_IN_RECURSION } else { MOST_LOCALS };
            let room = Room { locals: most_locals, bytes: settings.inlining.most_bytes };
            changed |= expand(module, func, room, &frames, &mut calls);
        }
        if !is_recursive
            && levels[func] < MOST_LEVELS
            && !calls.makes_tail_calls[func]
            && pays(module, func, &calls, may_be_long(func), settings)
        {
            let results = module.signature_of(func).results().to_vec();
            frames[func] = Some(module.scope_yielding(&results));
        }
    }
    module.retain_funcs(|func| frames[func].is_none() || calls.is_needed(func));
    changed
}

fn pays(module: &Module, func: FuncId, calls: &Calls, may_be_long: bool, settings: &Settings) -> bool {
    let (body, count) = (&module.bodies[func], calls.counts[func] as usize);
    let params = module.signature_of(func).params().len();
    // No op of ours leaves the zero that resets a vector.
    if count == 0 || body.locals[params..].contains(&ValType::V128) {
        return false;
    }
    let (limits, is_only_call) = (&settings.inlining, count == 1 && !calls.escapes[func]);
    if limits.forbids(module, func) {
        return false;
    }
    if limits.always_up_to.is_some_and(|limit| body.code.len() <= limit) {
        return true;
    }
    let limit = if is_only_call { limits.called_once_up_to } else { limits.called_often_up_to.or(limits.always_up_to) };
    if limit.is_some_and(|limit| body.code.len() > limit) {
        return false;
    }
    let is_tiny = body.code.len() <= TINY;
    if !is_tiny {
        return is_only_call && (may_be_long || body.code.len() <= MOST_OPS_FOR_SPEED);
    }
    // A parameter that is read once will take its argument's place. Any other needs a local.
    let passing = |param: Local| {
        let reads = body.code.iter().filter(|&&op| op == Op::LocalGet(param)).count();
        match reads {
            _ if body.code.iter().any(|&op| written_local(op) == Some(param)) => 1,
            0 | 1 => -(cost::LOCAL as isize),
            _ => 0,
        }
    };
    let size = cost::code(module, body, &body.code) as isize;
    let frame =
        if body.code.iter().any(|&op| matches!(op, Op::Return | Op::BrIf(Label::FUNCTION))) { cost::SCOPE } else { 0 };
    let call = settings.model.irregular(if count > 16 { 2 } else { cost::call(module) });
    let growth = size + frame as isize + (0..params).map(Local::new).map(passing).sum::<isize>() - call as isize;
    let freed = if calls.escapes[func] { 0 } else { size + settings.model.irregular(cost::FUNCTION) as isize };
    growth * count as isize <= freed
}

/// The value with which a local of this type starts, if it has one.
fn zero(ty: ValType) -> Option<Op> {
    match ty {
        ValType::Ref(ty) => ty.is_nullable().then(|| Op::RefNull(ty.heap_type())),
        _ => Ty::of(ty).map(|ty| Op::Const(ty, 0)),
    }
}

/// How far a caller may grow.
struct Room {
    locals: usize,
    bytes: Option<usize>,
}

fn expand(module: &mut Module, func: FuncId, room: Room, frames: &[Option<Scope>], calls: &mut Calls) -> bool {
    let mut body = std::mem::take(&mut module.bodies[func]);
    let code = std::mem::take(&mut body.code);
    let (mut loops, mut changed, mut length) = (0, false, code.len());
    let mut bytes_left = room.bytes.map(|most| most.saturating_sub(cost::code(module, &body, &code)));
    for (at, &op) in code.iter().enumerate() {
        match op {
            Op::Loop(_) => loops += 1,
            Op::End(label) if body.scopes[label].is_loop => loops -= 1,
            Op::Call(callee) if let Some(frame) = frames[callee] => {
                let source = &module.bodies[callee];
                let fits = (length + source.code.len() <= MOST_OPS || source.code.len() <= TINY)
                    && body.locals.len() + source.locals.len() <= room.locals
                    && bytes_left.is_none_or(|left| cost::code(module, source, &source.code) <= left);
                if fits {
                    bytes_left = bytes_left.map(|left| left - cost::code(module, source, &source.code));
                    let params = module.signature_of(callee).params().len();
                    splice(&mut body, source, params, frame, loops > 0, code.origin(at));
                    (changed, length) = (true, length + source.code.len());
                    source.code.iter().filter_map(|op| op.callee()).for_each(|inner| calls.counts[inner] += 1);
                    calls.counts[callee] -= 1;
                    if !calls.is_needed(callee) {
                        let source = std::mem::take(&mut module.bodies[callee]);
                        source.code.iter().filter_map(|op| op.callee()).for_each(|inner| calls.counts[inner] -= 1);
                    }
                    continue;
                }
            }
            _ => {}
        }
        body.code.push_from(op, code.origin(at));
    }
    if changed {
        prune(module, &mut body);
    }
    module.bodies[func] = body;
    changed
}

/// Appends `source`, with its arguments on the stack.
fn splice(body: &mut Body, source: &Body, params: usize, frame: Scope, may_repeat: bool, call: Option<u32>) {
    let first = body.locals.len();
    let moved = |local: usize| Local::new(first + local);
    body.locals.extend(&source.locals);
    (0..params).rev().for_each(|param| body.code.push_from(Op::LocalSet(moved(param)), call));
    for local in (params..source.locals.len()).filter(|_| may_repeat) {
        if let Some(zero) = zero(source.locals[local]) {
            body.code.push_from(zero, call);
            body.code.push_from(Op::LocalSet(moved(local)), call);
        }
    }
    let exit = body.add_scope(frame);
    let mut labels = vec![exit; source.scopes.len()];
    body.code.push_from(Op::Block(exit), call);
    for (at, &op) in source.code.iter().enumerate() {
        let mut op = if op == Op::Return { Op::Br(exit) } else { body.adopt(source, &mut labels, op) };
        op.local_mut().into_iter().for_each(|local| *local = moved(local.index()));
        // A stack trace loses one of two frames here, and a wrapper's says less than its caller's.
        let is_wrapped_call = op.callee().is_some() && source.code.len() <= TINY;
        body.code.push_from(op, if is_wrapped_call { call } else { source.code.origin(at) });
    }
    body.code.push_from(Op::End(exit), call);
}
