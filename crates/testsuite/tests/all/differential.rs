//! A short run of the fuzzer.

use testsuite::{Case, Engine, Generator, Subject, Verdict, Verifier};
use wasm_preexec::Error;

/// Returns how many modules ran.
fn fuzz(generator: Generator, engine: Engine, seeds: u64) -> u64 {
    let ran = |seed| {
        let case = Case { input: generator.generate(seed, engine)?, subject: Subject::from_seed(seed), engine };
        match case.check() {
            Verdict::Same => Some(()),
            Verdict::NotRun(_) => None,
            Verdict::Fault(_) => panic!("seed {seed}, {}", case.explain()),
        }
    };
    (0..seeds).filter_map(ran).count() as u64
}

#[test]
fn programs_behave_the_same() {
    assert_eq!(fuzz(Generator::Program, Engine::Wasmi, 1000), 1000);
}

#[test]
fn smith_modules_behave_the_same() {
    assert!(fuzz(Generator::Smith, Engine::Wasmi, 1000) > 900);
}

#[test]
fn proposals_that_wasmi_lacks_give_valid_modules() {
    for generator in [Generator::Program, Generator::Smith] {
        for seed in 200..400 {
            let Some(input) = generator.generate(seed, Engine::Node) else { continue };
            let outcome = Subject::from_seed(seed).apply(&input, &mut Verifier);
            assert!(matches!(outcome, Ok(_) | Err(Error::Preexec(_))), "seed {seed}: {outcome:?}");
        }
    }
}

#[test]
#[ignore = "needs Node 24 as $NODE"]
fn proposals_that_wasmi_lacks_behave_the_same() {
    for generator in [Generator::Program, Generator::Smith] {
        let ran = fuzz(generator, Engine::Node, 200);
        assert!(ran > 100, "Node ran only {ran} modules");
    }
}
