use crate::*;

/// Holds `old.wat`, and `app.wat`, which has gained a dependency.
fn grown() -> Folder {
    let folder = Folder::new();
    folder.write("app.wat", module_of(&[("app::main", 1000)]));
    folder.write("old.wat", folder.read("app.wat"));
    folder.ok("check app.wat --baseline sizes.json --update");
    folder.ok("check app.wat --baseline sizes.json");
    folder.write("app.wat", module_of(&[("app::main", 1000), ("heavy::parse", 100)]));
    folder
}

#[test]
fn a_failure_names_what_grew() {
    let folder = grown();
    for baseline in ["sizes.json", "old.wat"] {
        let text = folder.run(&format!("check app.wat --baseline {baseline} --max-growth 1%")).expect(3).text();
        assert!(
            text.contains("new  heavy\n") && text.contains("heavy::parse") && !text.contains("app::main"),
            "{text}"
        );
    }
    assert!(folder.run("check app.wat --max-size 1kB").expect(3).text().contains("app::main"));
}

#[test]
fn limits_are_inclusive_and_combine() {
    let folder = grown();
    let verdict = &folder.run("check app.wat --baseline sizes.json --json").expect(3).json()["files"][0];
    let [size, baseline] = ["size", "baseline"].map(|field| verdict[field].as_u64().unwrap());
    for (limits, status) in [
        (format!("--max-size {size}"), 0),
        (format!("--max-size {}", size - 1), 3),
        (format!("--max-growth {}", size - baseline), 0),
        (format!("--max-growth {}", size - baseline - 1), 3),
        ("--max-growth 50% --max-size 1kB".into(), 3),
        ("--max-growth 1% --max-size 1MB".into(), 3),
    ] {
        assert_eq!(folder.run(&format!("check app.wat --baseline sizes.json {limits}")).status, status, "{limits}");
    }
    folder.ok("check app.wat --max-size 1kB --metric gzip");
    folder.run("check small.wat app.wat --max-size 1kB").expect(3);
}

#[test]
fn update_keeps_other_files_and_metrics() {
    let folder = grown();
    folder.fails("check small.wat --baseline sizes.json", "no raw size for small.wat");
    let before = folder.read("sizes.json");
    folder.run("check app.wat --baseline sizes.json --update --max-size 1kB").expect(3);
    assert_eq!(folder.read("sizes.json"), before);

    folder.ok("check app.wat --baseline sizes.json --update --metric brotli");
    folder.ok("check app.wat --baseline sizes.json --update");
    folder.ok("check small.wat --baseline sizes.json --update");
    folder.ok("check app.wat --baseline sizes.json --metric brotli");
    folder.ok("check ./app.wat small.wat --baseline sizes.json");
}

#[test]
fn a_content_hash_in_the_name_does_not_matter() {
    let folder = Folder::new();
    folder.write("app-3f9a0c1b22d4e5f6_bg.wasm", UNITS);
    folder.write("app-77aa0c1b22d4e000_bg.wasm", UNITS);
    folder.ok("check app-3f9a0c1b22d4e5f6_bg.wasm --baseline sizes.json --update");
    folder.ok("check app-77aa0c1b22d4e000_bg.wasm --baseline sizes.json");
}

#[test]
fn a_baseline_reads_the_same_after_git_on_windows() {
    let folder = grown();
    let json = String::from_utf8(folder.read("sizes.json")).unwrap();
    folder.write("windows.json", format!("\u{feff}{}\r\n", json.replace('\n', "\r\n")));
    let [plain, windows] =
        ["sizes.json", "windows.json"].map(|it| folder.run(&format!("check app.wat --baseline {it}")).text());
    assert_eq!(plain, windows);
}

#[test]
fn errors_and_wrong_usage_are_not_over_budget() {
    let folder = grown();
    folder.write("future.json", r#"{"version": 2, "files": []}"#);
    folder.write("package.json", r#"{"name": "app"}"#);
    folder.write("cut.wasm", &UNITS[..100]);
    folder.fails("check app.wat --baseline future.json", "format version 2");
    folder.fails("check app.wat --baseline package.json --update", "not a baseline");
    folder.fails("check app.wat --baseline absent.json", "--update creates it");
    folder.fails("check app.wat --baseline units.wasm --update", "--update writes JSON");
    folder.fails("check cut.wasm --max-size 1MB", "invalid module");
    folder.fails("check absent.wasm --max-size 1MB", "cannot read");
    for usage in ["check app.wat", "check app.wat --max-size big", "check app.wat --max-size 1 --max-growth 1%"] {
        folder.run(usage).expect(2);
    }
}
