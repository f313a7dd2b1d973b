//! Removes the conversions of `printf` that no format names, when every format is a constant.
//!
//! wasi-libc and Emscripten share musl's `printf_core`, which switches on the conversion's letter. The cases that
//! cannot be chosen become traps, which frees the code for floats, wide strings and error messages.

use crate::callers::Callers;
use crate::constants::Constants;
use ir::flow::{Flow, Value};
use ir::*;
use passes::Settings;
use rustc_hash::{FxHashMap, FxHashSet};

const FORMAT_PARAM: u32 = 1;
/// The switch covers these letters.
const CASES: std::ops::RangeInclusive<u8> = b'A'..=b'x';
const LENGTH_MODIFIERS: &[u8] = b"hlLjzt";

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some(core) = module.link.as_ref().and_then(|link| link.function("printf_core")) else { return false };
    let Some((link, image)) = crate::linked_image(module).filter(|_| module.is_defined(core)) else { return false };
    let Some(switch) = find_switch(module, core) else { return false };
    let constants = Constants::read_only(link, image);
    let Some(addresses) = formats(module, core) else { return false };
    let formats: Option<Vec<_>> = addresses.into_iter().map(|address| constants.string(address)).collect();
    formats.is_some_and(|formats| {
        let letters = formats.iter().flat_map(|format| conversions(format)).collect();
        keep_cases(&mut module.bodies[core], switch, &letters)
    })
}

/// The position of the one `br_table` on a letter.
fn find_switch(module: &Module, core: FuncId) -> Option<usize> {
    let (body, first) = (&module.bodies[core], i64::from(*CASES.start()));
    let is_switch = |ops: &[Op; 3]| match *ops {
        [Op::Const(_, constant), Op::Binary(Ty::I32, operator), Op::BrTable(table)] => {
            let targets = &body.jump_tables[table];
            [(-first, BinOp::Add), (first, BinOp::Sub)].contains(&(constant, operator))
                && targets.len() == CASES.len() + 1
                && body.scopes[targets[0]].branch_arity() == 0
        }
        _ => false,
    };
    let mut switches = body.code.array_windows().enumerate().filter(|(_, ops)| is_switch(ops));
    switches.next().filter(|_| switches.next().is_none()).map(|(at, _)| at + 2)
}

/// The address of every format that can reach `core`, if they are all known.
fn formats(module: &Module, core: FuncId) -> Option<Vec<u64>> {
    let (callers, mut flows) = (Callers::of(module), FxHashMap::default());
    let (mut addresses, mut seen, mut pending) =
        (Vec::new(), FxHashSet::default(), vec![(core, Value::Param(FORMAT_PARAM))]);
    while let Some((func, value)) = pending.pop() {
        match value {
            _ if !seen.insert((func, value)) => {}
            Value::Blank => {}
            Value::Caught => return None,
            Value::Param(param) => {
                for (caller, at) in callers.all(func)? {
                    let flow = flows.entry(caller).or_insert_with(|| Flow::of(module, caller));
                    pending.extend(flow.operands(at).get(param as usize).map(|&argument| (caller, argument)));
                }
            }
            Value::Merge(merge) => pending.extend(flows[&func].alternatives(merge).map(|value| (func, value))),
            Value::Result(at) => match (module.bodies[func].code[at as usize], flows[&func].operands(at as usize)) {
                (Op::Address(ty, bits, _), _) => addresses.push(ty.unsigned(bits)),
                (Op::Select(_), &[a, b, _]) => pending.extend([(func, a), (func, b)]),
                _ => return None,
            },
        }
    }
    Some(addresses)
}

/// The cases that a format may choose. `%lc` and `%ls` are those of `%C` and `%S`.
fn conversions(mut format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        let specification = &format[percent + 1..];
        let is_last = |byte: &u8| *byte == b'%' || byte.is_ascii_alphabetic() && !LENGTH_MODIFIERS.contains(byte);
        let Some(last) = specification.iter().position(is_last) else { break };
        let (letter, has_length) = (specification[last], specification[..last].iter().any(u8::is_ascii_alphabetic));
        letters.push(letter);
        letters.extend((has_length && b"cs".contains(&letter)).then_some(letter.to_ascii_uppercase()));
        format = &specification[last + 1..];
    }
    letters
}

/// Returns whether any case was cut off.
fn keep_cases(body: &mut Body, switch: usize, letters: &FxHashSet<u8>) -> bool {
    let Op::BrTable(table) = body.code[switch] else { unreachable!("the switch is a br_table") };
    let (&default, cases) = body.jump_tables[table].split_last().expect("a jump table has a default");
    let is_needed = |label: &Label| {
        *label == default || CASES.zip(cases).any(|(letter, case)| case == label && letters.contains(&letter))
    };
    let is_trap = |label: &Label| body.code.array_windows().any(|ops| *ops == [Op::End(*label), Op::Unreachable]);
    let mut unneeded: Vec<_> = cases.iter().copied().filter(|label| !is_needed(label)).collect();
    unneeded.sort_unstable();
    unneeded.dedup();
    if unneeded.iter().all(is_trap) {
        return false;
    }
    let (index, trap) = (body.add_local(ValType::I32), body.add_scope(Scope::VOID));
    body.jump_tables[table].iter_mut().filter(|case| unneeded.contains(case)).for_each(|case| *case = trap);
    let mut edits = Edits::default();
    [Op::LocalSet(index), Op::Block(trap), Op::LocalGet(index)]
        .into_iter()
        .for_each(|op| edits.insert_before(switch, op));
    [Op::End(trap), Op::Unreachable].into_iter().for_each(|op| edits.insert_after(switch, op));
    body.settled = Default::default();
    edits.apply(&mut body.code)
}

#[cfg(test)]
mod tests {
    #[test]
    fn conversions_skip_flags_and_percent_signs() {
        assert_eq!(super::conversions(b"f 100%%f %-+5.*lld %2$ls %c%"), b"%dsSc");
    }
}
