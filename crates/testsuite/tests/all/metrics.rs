//! What each metric makes smallest, and the limits that hold under all of them.

use analysis::cost::Model;
use wasm_preexec::size::{self, Metric};
use wasm_preexec::{Level, Options, optimize};

const REAL_MODULE: &[u8] = include_bytes!("../../../../examples/units/units.wasm");

fn optimized(input: &[u8], metric: Metric) -> Vec<u8> {
    optimize(input, &Options { metric: Some(metric), no_preexec: true, ..Options::default() }).unwrap().bytes
}

#[test]
fn each_metric_wins_by_its_own_measure() {
    let raw = optimized(REAL_MODULE, Metric::Raw);
    for metric in [Metric::Gzip, Metric::Brotli] {
        let compressible = optimized(REAL_MODULE, metric);
        assert!(raw.len() < compressible.len());
        assert!(metric.measure(&compressible) < metric.measure(&raw) * 98 / 100, "{metric:?}");
    }
}

#[test]
fn the_estimate_is_near_what_the_compressors_give() {
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..20_000).map(|_| rng.u8(..)).collect();
    let records = (0..3000u32).flat_map(|index| [0x10_0000 + 24 * index, rng.u32(..9), 1]).flat_map(u32::to_le_bytes);
    let section = |name| size::standard_section(REAL_MODULE, name).unwrap().to_vec();
    let text = include_bytes!("../../../../LICENSE-APACHE").to_vec();
    for (number, bytes) in [noise, records.collect(), section("code"), section("data"), text].iter().enumerate() {
        for (model, metric) in [(Model::GZIP, Metric::Gzip), (Model::BROTLI, Metric::Brotli)] {
            let ratio = model.data(bytes) as f64 / metric.measure(bytes) as f64;
            // Brotli also knows English words, and predicts a byte of a table from those before it.
            let most = if metric == Metric::Gzip { 1.25 } else { 1.8 };
            assert!((0.85..most).contains(&ratio), "sample {number}, {metric:?}: {ratio}");
        }
    }
    assert!(Model::BROTLI.data(&[0; 100_000]) < 100 && Model::BROTLI.data(&[]) == 0);
}

fn counts(module: &[u8]) -> ir::Counts {
    ir::read(module, ir::ReadOptions::default()).unwrap().as_read
}

#[test]
fn the_output_has_no_more_functions_than_the_input() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut run = |_| String::from_iter((0..9).map(|_| format!("(call $log (i32.const {}))", rng.u32(..1 << 20))));
    let runs: Vec<_> = (0..30).map(&mut run).collect();
    let func = |number: usize| format!(r#"(func (export "f{number}") {} {})"#, runs[number % 30], runs[number / 7]);
    let funcs = String::from_iter((0..200).map(func));
    let input = format!(r#"(module (import "env" "log" (func $log (param i32))) (func) (func) {funcs})"#);
    for metric in Metric::ALL {
        assert!(counts(&optimized(input.as_bytes(), metric)).defined_funcs <= 202, "{metric:?}");
    }
}

#[test]
fn the_output_has_at_most_a_thousand_segments_unless_the_input_had_more() {
    let sparse = format!("ab{}", r"\00".repeat(40)).repeat(1500);
    let one = format!(r#"(module (memory (export "memory") 9) (data (i32.const 0) "{sparse}"))"#);
    let apart = String::from_iter((0..1500).map(|number| format!(r#"(data (i32.const {}) "ab")"#, 300 * number)));
    let many = format!(r#"(module (memory (export "memory") 9) (func $unused) {apart})"#);
    for metric in Metric::ALL {
        assert!(counts(&optimized(one.as_bytes(), metric)).data_segments <= 1000, "{metric:?}");
        assert_eq!(counts(&optimized(many.as_bytes(), metric)).data_segments, 1500, "{metric:?}");
    }
    assert_eq!(counts(&optimized(one.as_bytes(), Metric::Raw)).data_segments, 1000);
}

#[test]
fn for_speed_a_long_function_is_inlined_only_into_a_loop() {
    let is_inlined = |call: &str| {
        let work = "(call $log (local.get 0))".repeat(100);
        let input = wat::parse_str(format!(
            r#"(module (import "env" "log" (func $log (param i32)))
              (func $long (param i32) {work})
              (func (export "f") (param i32) {call} (call $log (i32.const 0))))"#
        ));
        let options = Options { level: Level::Speed, debug_info: true, ..Options::default() };
        !testsuite::text(&optimize(&input.unwrap(), &options).unwrap().bytes).contains("$long")
    };
    assert!(is_inlined("(loop (call $long (local.get 0)) (br_if 0 (local.get 0)))"));
    assert!(!is_inlined("(call $long (local.get 0))"));
}
