use crate::*;
use wasm_preexec::size::sections;

/// Converts 60 mph to knots.
fn run_units(module: &[u8]) -> f64 {
    let engine = wasmi::Engine::default();
    let store = &mut wasmi::Store::new(&engine, ());
    let instance = wasmi::Instance::new(&mut *store, &wasmi::Module::new(&engine, module).unwrap(), &[]).unwrap();
    instance.get_typed_func::<(), ()>(&*store, "_initialize").unwrap().call(&mut *store, ()).unwrap();
    let names = instance.get_typed_func::<(), u32>(&*store, "names").unwrap().call(&mut *store, ()).unwrap();
    instance.get_memory(&*store, "memory").unwrap().write(&mut *store, names as usize, b"mphknot").unwrap();
    instance.get_typed_func(&*store, "convert").unwrap().call(store, (60.0, 3, 4)).unwrap()
}

#[test]
fn the_example_works_at_every_level() {
    let folder = Folder::new();
    for flags in ["-O", "-O0", "-O1", "-O3", "-Os", "-Oz -g", "--no-preexec", "--skip-pass see-through,dce"] {
        folder.ok(&format!("{flags} units.wasm -o out.wasm"));
        assert_eq!(run_units(&folder.read("out.wasm")), run_units(UNITS), "{flags}");
    }
    assert!((run_units(UNITS) - 52.1386).abs() < 1e-4);
}

#[test]
fn the_report_adds_up_to_the_files() {
    let folder = Folder::new();
    let report = folder.ok("units.wasm -o out.wasm --json --time-passes").json();
    for (side, size) in [("before", UNITS.len()), ("after", folder.read("out.wasm").len())] {
        assert_eq!(report[side]["raw"], size);
        assert_eq!(column::<usize>(&report["sections"], side).iter().sum::<usize>(), size);
        assert!(report[side]["gzip"].as_u64().unwrap() < size as u64);
    }
    assert!(column::<String>(&report["timings"], "name").contains(&"dce".into()));
}

#[test]
fn without_an_output_it_only_reports() {
    let folder = Folder::new();
    let ran = folder.ok("units.wasm");
    assert!(ran.stderr.contains("total, gzipped") && ran.stdout.is_empty(), "{}", ran.stderr);
    assert_eq!(folder.files(), ["small.wat", "units.wasm"]);
    assert_eq!(folder.ok("units.wasm -q").stderr, "");
}

#[test]
fn a_second_file_is_not_taken_for_the_output() {
    assert!(Folder::new().run("small.wat units.wasm").expect(2).stderr.contains("-o names the output"));
}

#[test]
fn streams_carry_the_module_alone() {
    let folder = Folder::new();
    folder.ok("units.wasm -o out.wasm");
    let piped = Ran::of(folder.command(PROGRAM).args(["-", "-o", "-", "--json"]), UNITS).expect(0);
    assert_eq!(piped.stdout, folder.read("out.wasm"));
    assert!(serde_json::from_str::<Value>(&piped.stderr).is_ok());
}

#[test]
fn the_output_does_not_depend_on_threads() {
    let folder = Folder::new();
    let with = |threads| {
        let ran =
            Ran::of(folder.command(PROGRAM).args(["units.wasm", "-o", "-"]).env("RAYON_NUM_THREADS", threads), b"");
        (ran.status, ran.stdout, ran.stderr)
    };
    assert!(with("1") == with("7"));
}

#[test]
fn text_reads_the_same_from_any_editor() {
    let folder = Folder::new();
    folder.write("windows.wat", format!("\u{feff}\r\n;; A comment\r\n{SMALL}\r\n"));
    assert_eq!(folder.ok("windows.wat -S").text(), folder.ok("small.wat -S").text());
}

#[test]
fn a_text_file_stays_text() {
    let folder = Folder::new();
    folder.ok("small.wat -o small.wat");
    assert!(folder.read("small.wat").starts_with(b"(module"));
}

#[test]
fn passes_are_chosen_skipped_and_shown() {
    let folder = Folder::new();
    assert!(!folder.ok("small.wat -S -g --passes dce").text().contains("$unused"));
    assert!(folder.ok("small.wat -S -g --passes dce --skip-pass dce").text().contains("$unused"));
    let diff = folder.ok("small.wat -q --passes dce --print-diff").stderr;
    assert!(diff.contains("+++ after dce") && diff.contains("\n-  (func $unused"), "{diff}");
    assert!(folder.run("small.wat --passes nonsense").expect(2).stderr.contains("dce"));
    folder.fails("small.wat --no-preexec --snapshot answer -o out.wasm", "need pre-execution");
}

#[test]
fn custom_sections_stay_unless_they_would_go_stale() {
    let folder = Folder::new();
    let names =
        "producers target_features build_id sourceMappingURL external_debug_info metadata.code.x component-type:a mine";
    let customs = String::from_iter(names.split(' ').map(|name| format!(r#"(@custom "{name}" "\00")"#)));
    folder.write(
        "in.wat",
        format!(r#"(module (@custom "dylink.0" (before first) "") (func $f (export "f")) {customs})"#),
    );
    let output = folder.ok("in.wat -o -").stdout;
    assert_eq!(custom_sections(&output), ["dylink.0", "target_features", "component-type:a", "mine"]);
    assert_eq!(sections(&output).next().unwrap().name, "dylink.0");
    let output = folder.ok("in.wat -o - -g --strip-section target_features --strip-section comp*").stdout;
    assert_eq!(custom_sections(&output), ["dylink.0", "name", "mine"]);
}

#[test]
fn optimizing_again_does_not_grow() {
    let folder = Folder::new();
    folder.ok("units.wasm -o once.wasm");
    for level in ["-O0", "-O1", "-Oz"] {
        let twice = folder.ok(&format!("once.wasm {level} -o -")).stdout;
        assert!(twice.len() <= folder.read("once.wasm").len(), "{level}");
        assert_eq!(run_units(&twice), run_units(UNITS));
    }
}

#[cfg(unix)]
#[test]
fn bisect_names_the_pass_that_breaks_a_test() {
    let folder = Folder::new();
    let bisect = |test| Ran::of(folder.command(PROGRAM).args(["small.wat", "-g", "--bisect", test]), b"");
    assert!(bisect("grep -q unused").expect(0).text().contains("--skip-pass dce"));
    assert!(bisect("cat {} | grep -q answer").expect(0).text().contains("the test passes"));
    assert!(bisect("false").expect(1).stderr.contains("fails on the input itself"));
}

#[cfg(unix)]
#[test]
fn the_advice_of_bisect_works() {
    let folder = Folder::new();
    let padded = "(func (export \"f\") (result i32) (drop (i32.const 0x23)) (i32.const 1))";
    folder.write("in.wat", format!("(module {padded})"));
    // Several passes can remove this constant, whose encoding is `A#`.
    let finding = Ran::of(folder.command(PROGRAM).args(["in.wat", "--bisect", "grep -q A#"]), b"").expect(0).text();
    let advice = finding.lines().last().unwrap().strip_suffix(" gets around it").unwrap();
    assert!(advice.contains(','), "{finding}");
    assert!(folder.ok(&format!("in.wat -o - {advice}")).stdout.windows(2).any(|bytes| bytes == b"A#"));
}

#[cfg(unix)]
#[test]
fn bisect_names_the_function() {
    let folder = Folder::new();
    let function = |name, number| {
        format!(
            r#"(func ${name} (export "{name}") (param i32) (result i32) (i32.xor (local.get 0) (i32.add (i32.const {number}) (i32.const 1))))"#
        )
    };
    // The constant 0x23 is encoded as `A#`.
    folder.write("in.wat", format!("(module {}{}{})", function("a", 2), function("culprit", 0x23), function("c", 4)));
    let finding = Ran::of(folder.command(PROGRAM).args(["in.wat", "--bisect", "grep -q A#"]), b"").expect(0).text();
    assert!(finding.contains("in function culprit"), "{finding}");
}

#[test]
fn completions_know_the_commands() {
    assert!(Folder::new().ok("completions bash").text().contains("--max-growth"));
}
