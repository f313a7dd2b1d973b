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
    for pass in ["--asyncify", "--minify-imports-and-exports", "--signext-lowering", "--safe-heap", "--unheard-of"] {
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
