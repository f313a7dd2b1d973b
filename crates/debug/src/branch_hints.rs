//! A hint follows its `if` or `br_if`.
//!
//! A pass may negate the condition without a word. So a hint is read as "this code is likely next", and goes to
//! whichever side of the new branch leads to that code. If neither side tells, it is dropped.

use crate::binary::{Address, Binary, Rewritten};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use wasm_encoder::{BranchHint, BranchHints};
use wasmparser::{BinaryReader, BranchHintSectionReader, Operator, Result};

pub(crate) const SECTION: &str = "metadata.code.branch_hint";

/// The straight-line code that runs next when a condition is false, and when it is true.
type Sides = [RangeInclusive<Address>; 2];

pub(crate) fn rewrite(rewritten: &Rewritten) -> Result<Option<BranchHints>> {
    let Some(section) = rewritten.input.custom(SECTION) else { return Ok(None) };
    let old_hints = read(&rewritten.input, section)?;
    let mut section = BranchHints::new();
    for function in rewritten.functions() {
        if !function.origins().any(|(_, origin)| old_hints.contains_key(&origin)) {
            continue;
        }
        let follow = |(at, sides): (Address, Sides)| {
            let (was_likely, old_sides) = old_hints.get(&function.origin(at)?)?;
            let leads_to = |side: usize, old_side: usize| {
                function.first_origin(sides[side].clone()).is_some_and(|origin| old_sides[old_side].contains(&origin))
            };
            let (is_kept, is_negated) = (leads_to(0, 0) || leads_to(1, 1), leads_to(0, 1) || leads_to(1, 0));
            let branch_hint_value = (*was_likely != is_negated).into();
            (is_kept != is_negated)
                .then(|| BranchHint { branch_func_offset: at - function.body.start, branch_hint_value })
        };
        let hints: Vec<_> = branches(&rewritten.output, function.body.clone()).into_iter().filter_map(follow).collect();
        if !hints.is_empty() {
            section.function_hints(function.index as u32, hints);
        }
    }
    Ok((!section.is_empty()).then_some(section))
}

/// By the address of each hinted branch, whether its condition is likely true.
fn read(input: &Binary, section: &[u8]) -> Result<FxHashMap<Address, (bool, Sides)>> {
    let mut hints = FxHashMap::default();
    for func in BranchHintSectionReader::new(BinaryReader::new(section, 0))? {
        let func = func?;
        let Some(body) = input.body_of(func.func as usize) else { continue };
        let mut branches: FxHashMap<_, _> = branches(input, body.clone()).into_iter().collect();
        for hint in func.hints {
            let hint = hint?;
            let branch = branches.remove_entry(&body.start.saturating_add(hint.func_offset));
            hints.extend(branch.map(|(at, sides)| (at, (hint.taken, sides))));
        }
    }
    Ok(hints)
}

/// Each `if` and `br_if` in a body, in order.
fn branches(binary: &Binary, body: std::ops::Range<Address>) -> Vec<(Address, Sides)> {
    use Operator::*;
    let code: Vec<_> = binary.instructions(body.clone()).collect();
    // Going backwards: the code that runs from the instruction below, and for each open scope, from a branch to it and
    // from the start of its second arm. A loop's start is not yet known, so a branch back has no code.
    let none = || body.end..=body.end;
    let (mut next, mut scopes, mut found) = (none(), Vec::<Sides>::new(), Vec::new());
    let (mut is_loop, mut below) = (ends_of_loops(&code), body.end);
    for &(at, ref operator) in code.iter().rev() {
        let target = |depth: u32| scopes.iter().nth_back(depth as usize).map_or(none(), |[after, _]| after.clone());
        next = match *operator {
            End | Delegate { .. } => {
                scopes.push([if is_loop.pop() == Some(true) { none() } else { next.clone() }, next.clone()]);
                next
            }
            Else | Catch { .. } | CatchAll => {
                let after = target(0);
                scopes.last_mut().into_iter().for_each(|[_, otherwise]| *otherwise = next.clone());
                after
            }
            Block { .. } | Loop { .. } | Try { .. } | TryTable { .. } => {
                scopes.pop();
                next
            }
            If { .. } => {
                found.extend(scopes.pop().map(|[_, otherwise]| (at, [otherwise, next])));
                at..=at
            }
            BrIf { relative_depth } => {
                found.push((at, [next, target(relative_depth)]));
                at..=at
            }
            Br { relative_depth } => target(relative_depth),
            BrTable { .. } | Return | Unreachable | Throw { .. } | ThrowRef | Rethrow { .. } => at..=at,
            // A run stops short of a marker, since other paths may join there.
            _ if *next.start() == below => at..=*next.end(),
            _ => at..=at,
        };
        below = at;
    }
    found.reverse();
    found
}

/// For each instruction that closes a scope, whether that is a loop.
fn ends_of_loops(code: &[(Address, Operator)]) -> Vec<bool> {
    use Operator::*;
    let (mut open, mut ends) = (Vec::new(), Vec::new());
    for (_, operator) in code {
        match operator {
            Block { .. } | If { .. } | Try { .. } | TryTable { .. } => open.push(false),
            Loop { .. } => open.push(true),
            End | Delegate { .. } => ends.push(open.pop().unwrap_or(false)),
            _ => {}
        }
    }
    ends
}
