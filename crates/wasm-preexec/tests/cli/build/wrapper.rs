//! The wrapper, around shell scripts that act as the tools would. Each notes its calls in `calls`.

use super::*;
use std::os::unix::fs::PermissionsExt;

/// Takes `-o OUTPUT` first.
const LINKER: &str = r#"case "$*" in *--emit-relocs*) cp units.wasm "$2" ;; *) cp plain.wasm "$2" ;; esac"#;
/// Takes `INPUT -o OUTPUT` first.
const BINARYEN: &str = r#"cp "$1" given.wasm; cp given.wasm "$3""#;

struct Project(Folder);

impl std::ops::Deref for Project {
    type Target = Folder;
    fn deref(&self) -> &Folder {
        &self.0
    }
}

impl Project {
    fn new() -> Project {
        let project = Project(Folder::new());
        project.write("plain.wasm", plain_units());
        project.write("calls", "");
        project.tool("bin/wasm-ld", LINKER);
        project.tool("bin/wasm-opt", BINARYEN);
        project
    }

    fn tool(&self, path: &str, script: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        self.write(path, format!("#!/bin/sh\necho \"{path} $*\" >> calls\n{script}\n"));
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn isolated(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        // Beside the program, the shims can be links rather than copies.
        command.env("WASM_PREEXEC_CACHE", env!("CARGO_TARGET_TMPDIR")).env("HOME", self.path("home"));
        command.env("DX_HOME", self.path("dx"));
        command
    }

    fn build(&self, flags: &str, script: &str) -> Ran {
        let mut command = self.isolated(PROGRAM);
        Ran::of(command.arg("build").args(flags.split_whitespace()).args(["--", "sh", "-ec", script]), b"")
    }

    fn calls_of(&self, tool: &str) -> usize {
        String::from_utf8(self.read("calls")).unwrap().lines().filter(|line| line.starts_with(tool)).count()
    }

    /// What the main command makes of the link.
    fn optimized(&self, flags: &str) -> Vec<u8> {
        self.ok(&format!("units.wasm -o - {flags}")).stdout
    }
}

#[test]
fn the_command_keeps_its_words_and_its_status() {
    let project = Project::new();
    let ran = Ran::of(project.isolated(PROGRAM).args(["build", "-O", "--", "echo", "-O", "--"]), b"").expect(0);
    assert!(ran.stderr.contains("no WebAssembly link passed through"), "{}", ran.stderr);
    assert_eq!(ran.text(), "-O --\n");
    assert_eq!(project.build("", "exit 7").expect(7).stderr, "");
    project.build("", "kill -TERM $$").expect(143);
    project.fails("build -- no-such-command", "cannot find the command no-such-command");
}

#[test]
fn each_of_many_links_is_optimized_and_reported() {
    let project = Project::new();
    let stderr = project.build("", "for name in a b c; do wasm-ld -o $name.wasm & done; wait").expect(0).stderr;
    for name in ["a.wasm", "b.wasm", "c.wasm"] {
        assert_eq!(project.read(name), project.optimized("-q"));
        assert_eq!(stderr.matches(&format!("wasm-preexec: {name}: ")).count(), 1, "{stderr}");
    }
    assert_eq!(project.calls_of("bin/wasm-ld"), 3);
}

#[test]
fn options_apply_and_the_symbol_map_follows_the_module() {
    let project = Project::new();
    let script = "wasm-ld -o app.wasm; mkdir dist; mv app.wasm dist/app-1f3a.wasm";
    assert_eq!(project.build("-qg -O1 --symbol-map", script).expect(0).stderr, "");
    assert_eq!(project.read("dist/app-1f3a.wasm"), project.optimized("-g -O1"));
    assert!(project.path("dist/app-1f3a.wasm.symbols").exists() && !project.path("app.wasm.symbols").exists());
}

#[test]
fn object_files_and_probes_are_left_alone() {
    let project = Project::new();
    project.build("", "wasm-ld -o part.o -r; wasm-ld -o conftest.wasm").expect(0);
    assert_eq!([project.read("part.o"), project.read("conftest.wasm")], [plain_units(), plain_units()]);
}

#[test]
fn a_build_that_asks_for_relocations_has_them_until_it_ends() {
    let project = Project::new();
    project.write("words", "-o app.wasm '--emit-relocs'");
    project.tool("bin/wasm-ld-7", "cp units.wasm app.wasm");
    project.build("", "wasm-ld-7 @words; cmp app.wasm units.wasm").expect(0);
    assert_eq!(project.read("app.wasm"), project.optimized("-q"));
}

#[test]
fn a_link_that_we_cannot_serve_is_as_without_us() {
    let project = Project::new();
    for with_relocations in ["echo refused >&2; exit 1", r#"echo damaged > "$2""#] {
        project.tool("bin/wasm-ld", &LINKER.replacen(r#"cp units.wasm "$2""#, with_relocations, 1));
        let stderr = project.build("", "wasm-ld -o app.wasm").expect(0).stderr;
        assert!(stderr.contains("app.wasm: not optimized") && !stderr.contains("refused"), "{stderr}");
        assert_eq!(project.read("app.wasm"), plain_units());
    }
    project.tool("bin/wasm-ld", "echo undefined symbol >&2; exit 4");
    assert_eq!(project.build("", "wasm-ld -o other.wasm").expect(4).stderr, "undefined symbol\n");
}

#[test]
fn a_snapshot_that_cannot_be_taken_fails_the_build() {
    let project = Project::new();
    assert!(project.build("--snapshot missing", "wasm-ld -o app.wasm").expect(1).stderr.contains("missing"));
    assert!(!project.path("app.wasm").exists());
}

#[test]
fn wasm_opt_is_replaced_and_its_flags_count() {
    let project = Project::new();
    for (theirs, ours) in [("-Oz", "-q"), ("-O3 -g", "-O1 -g"), ("--strip-debug", "-q")] {
        let script = format!("wasm-ld -o a.wasm; cp a.wasm b.wasm; wasm-opt b.wasm -o c.wasm {theirs}");
        let stderr = project.build("", &script).expect(0).stderr;
        assert_eq!(project.read("c.wasm"), project.optimized(ours), "{theirs}");
        assert!(stderr.starts_with("wasm-preexec: c.wasm: ") && !stderr.contains("a.wasm"), "{stderr}");
    }
    assert_eq!(project.calls_of("bin/wasm-opt"), 0);
}

#[test]
fn passes_that_we_lack_go_to_binaryen() {
    let project = Project::new();
    for (flags, given) in [
        ("--asyncify", project.optimized("-q")),
        ("--asyncify --pass-arg=asyncify-onlylist@convert", plain_units()),
        ("--fpcast-emu", plain_units()),
    ] {
        project.build("", &format!("wasm-ld -o app.wasm; wasm-opt app.wasm -o app.wasm -O {flags}")).expect(0);
        assert_eq!(project.read("given.wasm"), given, "{flags}");
        assert_eq!(conversions(&project.read("app.wasm")), conversions(UNITS));
    }
}

#[test]
fn a_module_without_a_link_goes_through_binaryen_first() {
    let project = Project::new();
    project.build("", "wasm-opt plain.wasm -o app.wasm -Oz").expect(0);
    assert_eq!(project.calls_of("bin/wasm-opt"), 1);
    assert!(project.read("app.wasm").len() < plain_units().len());
}

#[test]
fn callers_that_do_not_use_the_path_are_steered() {
    let project = Project::new();
    project.tool("bin/dx", r#"cat "$DX_HOME/settings.toml"; "$DX_HOME/tools/binaryen-129/bin/wasm-opt" "$@""#);
    project.tool("dx/tools/binaryen-129/bin/wasm-opt", BINARYEN);
    project.write("dx/settings.toml", "theirs");
    let script = r#""$COMPILER_PATH/wasm-ld" -o app.wasm
        "$WASM_OPT_BIN" app.wasm -o worker.wasm -O1
        dx app.wasm -o dioxus.wasm -O1
        dx app.wasm -o other.wasm --asyncify"#;
    assert_eq!(project.build("", script).expect(0).text(), "theirstheirs");
    assert_eq!([project.read("worker.wasm"), project.read("dioxus.wasm")], ["-O1"; 2].map(|it| project.optimized(it)));
    assert_eq!(project.calls_of("dx/tools"), 1);
}

#[test]
fn clang_runs_no_wasm_opt_where_it_would_have_found_none() {
    let project = Project::new();
    std::fs::remove_file(project.path("bin/wasm-opt")).unwrap();
    project.build("", r#"echo object > part.o; PATH= "$COMPILER_PATH/wasm-opt" part.o -Oz -o part.o"#).expect(0);
    assert_eq!(project.read("part.o"), b"object\n");
}

#[test]
fn a_build_within_a_build_has_its_own_options() {
    let project = Project::new();
    project.build("", &format!("'{PROGRAM}' build -g -- wasm-ld -o app.wasm")).expect(0);
    assert_eq!(project.read("app.wasm"), project.optimized("-g"));
}

#[test]
fn a_shim_that_was_remembered_only_runs_the_real_tool() {
    let project = Project::new();
    let shim = project.build("-q", "command -v wasm-ld").expect(0).text();
    Ran::of(project.isolated(shim.trim()).args(["-o", "app.wasm"]), b"").expect(0);
    assert_eq!(project.read("app.wasm"), plain_units());
}

#[test]
fn cargo_can_name_us_as_its_linker() {
    let project = Project::new();
    project.tool("bin/rust-lld", &format!("shift 2; {LINKER}"));
    for (level, expected) in [("-O2", project.optimized("-q")), ("-O0", plain_units())] {
        Ran::of(project.isolated(PROGRAM).args(["-flavor", "wasm", "-o", "app.wasm", level]), b"").expect(0);
        assert_eq!(project.read("app.wasm"), expected, "{level}");
    }
}
