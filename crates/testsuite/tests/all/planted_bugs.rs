//! The fuzzer has to catch passes that are wrong in the ways that real ones are.

use ir::{Access, BinOp, Edits, FuncId, Module, Op, Ty, UnOp};
use passes::Pass;
use testsuite::{Case, Engine, Generator, Subject, Verdict};
use wasm_preexec::Step;

const SEEDS: u64 = 10_000;

/// Replaces each run of `N` ops for which `rule` has a replacement.
fn rewrite<const N: usize>(module: &mut Module, rule: fn([Op; N]) -> Option<[Op; N]>) -> bool {
    module.edit_bodies(|_, _, body| {
        let (mut edits, mut at) = (Edits::default(), 0);
        while let Some(&ops) = body.code[at..].first_chunk() {
            let replacement = rule(ops);
            replacement.iter().flatten().zip(at..).for_each(|(&op, at)| edits.replace(at, op));
            at += if replacement.is_some() { N } else { 1 };
        }
        edits.apply(&mut body.code)
    })
}

macro_rules! bugs {
    ($($name:literal: $ops:pat => $replacement:expr,)*) => {
        static BUGS: &[Pass] = &[$(Pass::new($name, "", |module, _| {
            rewrite(module, |ops| if let $ops = ops { Some($replacement) } else { None })
        })),*];
    };
}

bugs! {
    "unused-load-cannot-trap": [Op::Load(..), Op::Drop] => [Op::Nop, Op::Drop],
    "signed-division-is-a-shift": [Op::Const(ty, divisor @ (2 | 4 | 8 | 16)), Op::Binary(_, BinOp::DivS)]
        => [Op::Const(ty, divisor.ilog2().into()), Op::Binary(ty, BinOp::ShrS)],
    "nan-is-ordered": [Op::Binary(ty, BinOp::FLt), Op::Unary(_, UnOp::Eqz)] => [Op::Binary(ty, BinOp::FGe), Op::Nop],
    "offsets-wrap": [Op::Const(_, addend @ 0..256), Op::Binary(_, BinOp::Add), Op::Load(access, at)]
        => [Op::Nop, Op::Nop, Op::Load(access, at.with_offset(at.offset + addend as u32))],
    "bytes-have-no-sign": [Op::Load(access @ Access { ty: Ty::I64, bytes: 1, .. }, at)]
        => [Op::Load(Access { signed: false, ..access }, at)],
    "copies-are-dead": [Op::LocalGet(_), Op::LocalSet(_)] => [Op::Nop, Op::Nop],
    "the-host-sees-nothing": [Op::LocalGet(_), Op::Call(FuncId(0))] => [Op::Nop, Op::Nop],
}

fn first_failure(bug: &'static Pass) -> Option<Case> {
    let passes = vec![Step::Pass(Pass::named("dce")?), Step::Pass(bug)];
    let case = |seed| {
        let input = Generator::Program.generate(seed, Engine::Wasmi)?;
        Some(Case { input, subject: Subject { steps: passes.clone(), ..Subject::default() }, engine: Engine::Wasmi })
    };
    (0..SEEDS).filter_map(case).find(|case| matches!(case.check(), Verdict::Fault(testsuite::Fault::Differs { .. })))
}

#[test]
fn each_bug_is_caught_and_blamed() {
    for bug in BUGS {
        let case = first_failure(bug).unwrap_or_else(|| panic!("{} goes unnoticed", bug.name));
        assert_eq!(case.isolated().0.name(), bug.name);
    }
}

#[test]
fn a_failure_is_reduced_to_a_few_lines() {
    let explanation = first_failure(&BUGS[1]).expect("the bug is caught").explain();
    assert!(explanation.contains(".div_s") && explanation.lines().count() < 80, "{explanation}");
}
