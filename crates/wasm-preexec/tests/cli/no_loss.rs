//! No run loses what a file held.

use crate::*;

fn recorded(folder: &Folder) -> Vec<String> {
    let baseline: Value = serde_json::from_slice(&folder.read("sizes.json")).unwrap();
    baseline["files"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn parallel_updates_all_count() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..8).map(|number| format!("m{number}.wat")));
    names.iter().for_each(|name| folder.write(name, SMALL));
    for _ in 0..5 {
        std::thread::scope(|scope| {
            for name in &names {
                scope.spawn(|| folder.ok(&format!("check {} --baseline sizes.json --update", *name)));
            }
        });
        assert_eq!(recorded(&folder), names);
        std::fs::remove_file(folder.path("sizes.json")).unwrap();
    }
    assert_eq!(folder.files().len(), names.len() + 2);
}

#[test]
fn files_that_differ_only_in_their_hash_stay_apart() {
    let folder = Folder::new();
    let [small, large] = ["0123456789abcdef0123.module.wat", "fedcba9876543210fedc.module.wat"];
    folder.write(small, module_of(&[("a::run", 100)]));
    folder.write(large, module_of(&[("b::run", 900)]));
    folder.ok(&format!("check {small} --baseline sizes.json --update"));
    folder.ok(&format!("check {large} --baseline sizes.json --update"));
    folder.ok(&format!("check {small} {large} --baseline sizes.json"));

    // The next build renames both, and the small one outgrows the other.
    let [grown, same] = ["eeeeeeeeeeee11111111.module.wat", "111111111111eeeeeeee.module.wat"];
    std::fs::remove_file(folder.path(small)).unwrap();
    folder.write(grown, module_of(&[("a::run", 899)]));
    std::fs::rename(folder.path(large), folder.path(same)).unwrap();
    let outcome = folder.run(&format!("check {grown} {same} --baseline sizes.json --json")).expect(3).json();
    assert_eq!(column::<bool>(&outcome["files"], "passed"), [false, true]);
    folder.ok(&format!("check {grown} {same} --baseline sizes.json --update"));
    assert_eq!(recorded(&folder), [same, grown]);
}

#[test]
fn a_second_run_keeps_the_names_and_the_data_objects() {
    let folder = Folder::new();
    // The first run leaves work for the second, which then renumbers the functions.
    folder.ok("units.wasm -o units.wasm --symbol-map --passes see-through");
    for output in ["units.wasm", "units.wasm", "other.wasm"] {
        let report = folder.ok(&format!("units.wasm -o {output} --symbol-map --no-preexec")).stderr;
        assert!(!report.contains("no names"), "{report}");
        let items = &folder.ok(&format!("size {output} --no-brotli --json")).json()["items"];
        let names = column::<String>(items, "name");
        assert!(!names.iter().any(|name| name.starts_with("func[")), "{names:?}");
        assert!(names.iter().any(|name| name.ends_with("POWER_OF_FIVE_128")), "{names:?}");
        let chains = &folder.ok(&format!("why {output} convert --json")).json()["chains"];
        assert_eq!(column::<String>(&chains[0], "name"), ["export convert", "convert"]);
    }
}

#[test]
fn a_map_without_names_gets_a_note() {
    let folder = Folder::new();
    folder.write("stripped.wat", r#"(module (func (export "f")))"#);
    assert!(folder.ok("stripped.wat -o out.wasm --symbol-map").stderr.contains("no names"));
}

#[test]
fn a_report_does_not_replace_an_input() {
    let folder = Folder::new();
    folder.ok("check small.wat --baseline sizes.json --update");
    folder.ok("small.wat -o out.wasm --symbol-map");
    folder.fails("size small.wat -o ./small.wat", "must not replace");
    folder.fails("size out.wasm -o out.wasm.symbols", "must not replace");
    folder.fails("check small.wat --baseline sizes.json -o sizes.json", "must not replace");
    folder.fails("check small.wat --baseline new.json --update -o ./new.json", "named for two outputs");
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    fn shell(folder: &Folder, script: &str) -> Ran {
        Ran::of(folder.command("sh").args(["-c", script, PROGRAM]), b"")
    }

    #[test]
    fn a_path_to_an_open_stream_writes_to_the_stream() {
        let folder = Folder::new();
        std::os::unix::fs::symlink("/dev/stdout", folder.path("link")).unwrap();
        let text = folder.ok("small.wat -S").text();
        for (path, descriptor) in
            [("/dev/stdout", 1), ("link", 1), ("/dev/stderr", 2), ("/dev/fd/5", 5), ("/proc/self/fd/5", 5)]
        {
            let run =
                format!(r#"echo earlier >&{descriptor}; "$0" small.wat -qS -o {path}; echo later >&{descriptor}"#);
            shell(&folder, &format!("({run}) {descriptor}> log")).expect(0);
            assert_eq!(String::from_utf8(folder.read("log")).unwrap(), format!("earlier\n{text}later\n"), "{path}");
        }
        assert_eq!(folder.ok("small.wat -S -o /dev/stdout --json").text(), text);
        folder.fails("small.wat -o /dev/stdout --symbol-map", "needs -o FILE");
    }

    #[test]
    fn a_report_that_cannot_be_printed_changes_no_file() {
        let folder = Folder::new();
        for arguments in [
            "units.wasm -O0 -o units.wasm --symbol-map --json > /dev/full",
            "check small.wat --baseline sizes.json --update > /dev/full",
            "check small.wat --baseline sizes.json --update -o missing/report",
        ] {
            shell(&folder, &format!(r#""$0" {arguments}"#)).expect(1);
            assert_eq!(folder.files(), ["small.wat", "units.wasm"], "{arguments}");
            assert!(folder.read("units.wasm") == UNITS);
        }
    }

    /// Starts a run that stages `out.wasm`, and then waits for a reader of the pipe that is to take its source map.
    fn stalled(folder: &Folder) -> std::process::Child {
        folder.write("in.map", r#"{"version": 3, "sources": [], "names": [], "mappings": ""}"#);
        shell(folder, "mkfifo pipe").expect(0);
        let arguments = "small.wat -q -o out.wasm --symbol-map --input-source-map in.map --output-source-map pipe";
        let child = folder.command(PROGRAM).args(arguments.split(' ')).stderr(Stdio::null()).spawn().unwrap();
        let staged = || folder.files().iter().filter(|name| name.starts_with('.')).count();
        assert!((0..6000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            staged() == 2
        }));
        child
    }

    #[test]
    fn an_interrupt_leaves_no_temporary_file() {
        let folder = Folder::new();
        let mut child = stalled(&folder);
        shell(&folder, &format!("kill -TERM {}", child.id())).expect(0);
        assert_eq!(child.wait().unwrap().signal(), Some(15));
        assert_eq!(folder.files(), ["in.map", "pipe", "small.wat", "units.wasm"]);
    }

    #[test]
    fn a_file_that_cannot_take_its_place_takes_the_others_back() {
        let folder = Folder::new();
        let mut child = stalled(&folder);
        std::fs::create_dir(folder.path("out.wasm")).unwrap();
        folder.read("pipe");
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_eq!(folder.files(), ["in.map", "out.wasm", "pipe", "small.wat", "units.wasm"]);
    }
}
