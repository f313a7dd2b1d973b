use crate::*;

#[test]
fn the_command_lines_of_build_tools_work() {
    let folder = Folder::new();
    for arguments in [
        "units.wasm -o out.wasm -O",
        "--output=out.wasm -Oz units.wasm --enable-reference-types",
        "-Oz --enable-bulk-memory --enable-nontrapping-float-to-int units.wasm -o out.wasm",
        "units.wasm -O4 -o out.wasm --enable-mutable-globals --memory-packing --strip-debug",
        "-O units.wasm --output out.wasm -all -ocimfs 20 --skip-pass vacuum",
        "--strip-target-features --post-emscripten -O2 --low-memory-unused --zero-filled-memory \
         --pass-arg=directize-initial-contents-immutable units.wasm -o out.wasm --mvp-features",
    ] {
        folder.write("out.wasm", "");
        assert_eq!(folder.ok(&format!("wasm-opt {arguments}")).stderr, "");
        assert!((8..UNITS.len() * 2 / 3).contains(&folder.read("out.wasm").len()), "{arguments}");
    }
}

#[test]
fn names_stay_only_on_request() {
    let folder = Folder::new();
    let text = |flags| folder.ok(&format!("wasm-opt small.wat -S {flags}")).text();
    assert!(text("-O --debuginfo").contains("$answer") && !text("-O -g").contains("$unused"));
    assert!(!text("-O").contains("$answer") && !text("-O -g --strip-debug").contains("$answer"));
    assert!(text("-g").contains("$unused"));
}

#[test]
fn passes_with_an_effect_are_refused_by_name() {
    let folder = Folder::new();
    for pass in
        ["--asyncify", "--minify-imports-and-exports", "--memory64-lowering", "--safe-heap", "--dwarf", "--unheard-of"]
    {
        folder.fails(&format!("wasm-opt -O small.wat {pass} -o out.wasm"), pass);
    }
}

#[cfg(unix)]
#[test]
fn a_link_named_wasm_opt_answers_as_it_would() {
    let folder = Folder::new();
    let link = folder.path("wasm-opt");
    std::os::unix::fs::symlink(PROGRAM, &link).unwrap();
    let run = |arguments: &[&str]| Ran::of(folder.command(link.to_str().unwrap()).args(arguments), b"").expect(0);
    assert!(run(&["--version"]).text().starts_with("wasm-opt version 123 "));
    run(&["units.wasm", "-O2", "-o", "units.wasm"]);
    assert!(folder.read("units.wasm").len() < UNITS.len());
}

const CALLED_ONCE: &str = r#"(module
  (import "env" "log" (func $log (param i32)))
  (func $cold (param i32) (call $log (local.get 0)) (call $log (i32.mul (local.get 0) (i32.const 77))))
  (func (export "run") (param i32) (if (local.get 0) (then (call $cold (i32.extend8_s (local.get 0)))))))"#;

#[test]
fn each_flag_that_limits_inlining_does() {
    let folder = Folder::new();
    folder.write("in.wat", CALLED_ONCE);
    let is_inlined = |flags: &str| !folder.ok(&format!("wasm-opt in.wat -g -S -Oz {flags}")).text().contains("$cold");
    for flags in ["--no-inline=other", "-ocimfs 100", "-ocimfs -1", "-ocimfs 1 -aimfs 50", "--skip-pass=vacuum"] {
        assert!(is_inlined(flags), "{flags}");
    }
    for flags in [
        "--skip-pass=inline",
        "-sp inlining-optimizing",
        "--no-inline=cold",
        "--no-full-inline=c*d",
        "--pass-arg=no-inline@co*",
        "--one-caller-inline-max-function-size=1",
        "-imcbs 8",
    ] {
        assert!(!is_inlined(flags), "{flags}");
    }
    folder.fails("wasm-opt in.wat -Oz --skip-pass inlinning -o out.wasm", "inlinning");
}

#[test]
fn a_disabled_feature_is_not_in_the_output() {
    let folder = Folder::new();
    folder.write("in.wat", CALLED_ONCE);
    folder.fails("wasm-opt in.wat -Oz --disable-sign-ext -o out.wasm", "sign extension");
    folder.ok("wasm-opt in.wat -Oz --disable-sign-ext --enable-sign-ext -o out.wasm");
    let others = "bulk-memory bulk-memory-opt call-indirect-overlong custom-page-sizes exception-handling extended-const \
        gc memory64 multimemory multivalue mutable-globals nontrapping-float-to-int reference-types relaxed-simd simd \
        strings tail-call threads wide-arithmetic";
    folder.ok(&format!("wasm-opt in.wat -Oz -o out.wasm --disable-{}", others.replace(' ', " --disable-")));
}

#[test]
fn dart_and_kotlin_name_passes_that_only_optimize() {
    let passes = "--closed-world --type-unfinalizing -Os --type-ssa --gufa --type-merging --type-finalizing \
        --minimize-rec-groups --gto --cfp --unsubtyping";
    let text = Folder::new().ok(&format!("wasm-opt small.wat -g -S --enable-gc {passes}")).text();
    assert!(text.contains("$answer") && !text.contains("$unused"));
}

#[test]
fn notes_are_printed_unless_it_is_told_to_be_quiet() {
    let folder = Folder::new();
    let zeros = r"\00".repeat(300);
    folder
        .write("in.wat", format!(r#"(module (import "env" "m" (memory 1)) (func) (data (i32.const 0) "a{zeros}b"))"#));
    let stderr = folder.ok("wasm-opt in.wat -Oz -o out.wasm").stderr;
    assert!(stderr.starts_with("note: ") && stderr.contains("--zero-filled-memory"), "{stderr}");
    assert_eq!(stderr.lines().count(), 1);
    assert_eq!(folder.ok("wasm-opt in.wat -Oz -o out.wasm -q").stderr, "");
}

#[test]
fn it_lowers_and_takes_a_metric() {
    let folder = Folder::new();
    folder.write("in.wat", CALLED_ONCE);
    let lowerings = "--signext-lowering --llvm-memory-copy-fill-lowering --llvm-nontrapping-fptoint-lowering";
    folder.ok(&format!("wasm-opt in.wat -Os {lowerings} --disable-sign-ext -o out.wasm"));

    folder.ok("wasm-opt units.wasm -Oz -o default.wasm");
    folder.ok("wasm-opt units.wasm -Oz --metric raw -o raw.wasm");
    assert!(folder.read("raw.wasm").len() < folder.read("default.wasm").len());
}
