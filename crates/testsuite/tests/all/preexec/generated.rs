//! Generated programs, cut at arbitrary points and replayed.

use ir::*;
use testsuite::{Engine, Generator, Verdict, compare};
use wasm_preexec::{Baked, Level, Optimized, Options, PreexecOptions, Step};

/// A generated program whose entry calls each export. Calls of an idle loop are strewn through it, so that there are
/// many places to cut, and each saves more time than its residual costs.
fn program(seed: u64, engine: Engine) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut module = read(&Generator::Program.generate(seed, engine).unwrap(), ReadOptions::default()).unwrap();
    let procedure = FuncType::new([], []);
    let ty = module.intern_type(procedure.clone());

    let mut idle = Body::new(&procedure);
    let (turns, again) = (idle.add_local(ValType::I32), idle.add_scope(Scope { is_loop: true, ..Scope::VOID }));
    idle.code.extend([Op::Loop(again), Op::LocalGet(turns), Op::i32(1), Op::Binary(Ty::I32, BinOp::Add)]);
    idle.code.extend([
        Op::LocalTee(turns),
        Op::i32(200),
        Op::Binary(Ty::I32, BinOp::Ne),
        Op::BrIf(again),
        Op::End(again),
    ]);
    let call_idle = Op::Call(FuncId::new(module.funcs.id_limit()));
    for body in &mut module.bodies {
        let strew = |&op: &Op| [op].into_iter().chain((!op.is_terminator() && rng.u8(..10) == 0).then_some(call_idle));
        body.code = body.code.iter().flat_map(strew).collect();
    }
    module.add_func(Func::new(ty, None), idle);

    let mut entry = Body::new(&procedure);
    module.exports.retain(|export| !["_initialize", "__wasm_call_ctors", "wizer.initialize"].contains(&&*export.name));
    for export in &module.exports {
        let Item::Func(func) = export.item else { continue };
        let signature = module.signature_of(func);
        if let Some(types) = signature.params().iter().map(|&ty| Ty::of(ty)).collect::<Option<Vec<_>>>() {
            entry.code.extend(types.into_iter().map(|ty| Op::Const(ty, rng.i64(0..4))).chain([Op::Call(func)]));
            entry.code.extend(signature.results().iter().map(|_| Op::Drop));
        }
    }
    let entry = module.add_func(Func::new(ty, None), entry);
    module.exports.push(Export { name: "_initialize".into(), item: Item::Func(entry) });
    write(&module, WriteOptions::default()).bytes
}

fn bake(input: &[u8], preexec: PreexecOptions) -> Optimized {
    let options = Options { level: Level::StartUp, passes: Some(vec![Step::Preexec]), preexec, ..Options::default() };
    wasm_preexec::optimize(input, &options).unwrap()
}

fn seeds(default: u64) -> u64 {
    std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())
}

/// Without Node 24, the outputs that use exceptions and the like are only validated.
#[test]
fn a_program_behaves_the_same_wherever_it_is_cut() {
    for (engine, seeds) in [(Engine::Wasmi, seeds(300)), (Engine::Node, seeds(300) / 3)] {
        let is_cut = |&seed: &u64| {
            let input = program(seed, engine);
            let output = bake(&input, PreexecOptions { fuel: Some(2000 << (seed % 7)), ..PreexecOptions::default() });
            if let Verdict::Fault(fault) = compare(&input, &output.bytes, engine) {
                panic!("seed {seed} in {engine:?}: {fault}");
            }
            output.report.preexec.entries.iter().any(|entry| entry.baked == Baked::Part)
        };
        let cuts = (0..seeds).filter(is_cut).count() as u64;
        assert!(cuts > seeds / 4, "only {cuts} of {seeds} programs were cut");
    }
}

#[test]
fn replayed_calls_of_a_program_see_the_same_memory() {
    let replays = |&seed: &u64| {
        let input = program(seed, Engine::Wasmi);
        let output = bake(&input, PreexecOptions { replay_import: vec!["*".into()], ..PreexecOptions::default() });
        let [before, after] = [&input, &output.bytes].map(|module| super::host::run(module, "_initialize").events);
        assert_eq!(before, after, "seed {seed}");
        output.report.preexec.entries.iter().any(|entry| entry.replayed_calls > 0)
    };
    let replayed = (0..seeds(200)).filter(replays).count() as u64;
    assert!(replayed > seeds(200) / 20, "only {replayed} programs replayed a call");
}
