//! What has to hold for any input, whatever its behaviour.

use testsuite::{Engine, Generator, mutate, survives};
use wasm_preexec::size::Metric;
use wasm_preexec::{Options, optimize};

const REAL_MODULE: &[u8] = include_bytes!("../../../../examples/units/units.wasm");

fn inputs() -> impl Iterator<Item = Vec<u8>> {
    let programs =
        (0..150).filter_map(|seed| Generator::Program.generate(seed, [Engine::Wasmi, Engine::Node][seed as usize % 2]));
    programs.chain([REAL_MODULE.to_vec()])
}

fn optimized(input: &[u8]) -> Vec<u8> {
    optimize(input, &Options::default()).unwrap().bytes
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let pools = [1, 5].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (number, input) in inputs().enumerate() {
        assert!(pools[0].install(|| optimized(&input)) == pools[1].install(|| optimized(&input)), "input {number}");
    }
}

#[test]
fn optimizing_an_output_makes_it_no_bigger() {
    for (number, input) in inputs().enumerate() {
        for metric in [Metric::Raw, Metric::Gzip] {
            let options = Options { metric: Some(metric), ..Options::default() };
            let once = optimize(&input, &options).unwrap().bytes;
            let twice = optimize(&once, &options).unwrap();
            let is_shorter_packet = twice.bytes.len() < once.len() && twice.bytes.len() <= 1200;
            let is_no_bigger = is_shorter_packet || metric.measure(&twice.bytes) <= metric.measure(&once);
            // A snapshot entry that could not be baked at first may be now, whatever the size.
            assert!(is_no_bigger || twice.report.preexec.may_grow, "input {number}, {metric:?}");
        }
    }
}

#[test]
fn a_damaged_module_is_optimized_or_refused() {
    let accepted =
        |&seed: &u64| survives(&mutate(REAL_MODULE, seed), seed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert!((20..60).contains(&(0..60).filter(accepted).count()));
}

#[test]
fn only_text_may_have_a_byte_order_mark() {
    assert!(optimize("\u{feff}(module)".as_bytes(), &Options::default()).is_ok());
    assert!(optimize("\u{feff}\0asm\x01\0\0\0".as_bytes(), &Options::default()).is_err());
}
