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
fn growth_within_the_budget_is_explained() {
    let text = grown().ok("check app.wat --baseline sizes.json --max-growth 50%").text();
    assert!(text.contains("app.wat grew by") && text.contains("heavy::parse"), "{text}");
}

#[test]
fn any_file_counts_by_every_metric() {
    let folder = Folder::new();
    folder.write("glue.js", "(function () {})();");
    folder.ok("check small.wat glue.js --baseline sizes.json --update");
    folder.write("glue.js", "(function () { console.log(`a little more`) })();");
    for metric in ["raw", "gzip", "brotli"] {
        let ran = folder.run(&format!("check small.wat glue.js --baseline sizes.json --metric {metric} --json"));
        assert_eq!(column::<bool>(&ran.expect(3).json()["files"], "passed"), [true, false]);
    }
}

#[test]
fn a_total_counts_each_file_once() {
    let folder = Folder::new();
    folder.write("a.js", [b'a'; 600]);
    folder.write("b.js", [b'b'; 400]);
    folder.write("b.js.symbols", "left out of a pattern");
    folder.ok("check a.js ./a.js *.js* --max-total 1kB");
    assert!(folder.run("check *.js --max-total 999").expect(3).text().contains("1 bytes over"));
    folder.ok("check *.js !b* --max-total 600");
    folder.fails("check *.mjs --max-total 1kB", "no file matches *.mjs");
}

#[test]
fn the_growth_of_a_total_follows_files_that_come_and_go() {
    let folder = Folder::new();
    folder.write("a.js", [b'a'; 600]);
    folder.write("b.js", [b'b'; 400]);
    folder.ok("check *.js small.wat --baseline sizes.json --update");
    std::fs::remove_file(folder.path("b.js")).unwrap();
    folder.write("c.js", [b'c'; 410]);
    let budget = &folder.ok("check *.js --baseline sizes.json --max-total-growth 1% --json").json()["budgets"][0];
    assert_eq!([&budget["total"]["baseline"], &budget["total"]["size"]], [1000, 1010]);
    assert_eq!(column::<String>(&budget["gone"], "file"), ["b.js"]);
    folder.run("check *.js --baseline sizes.json --max-total-growth 9").expect(3);

    folder.ok("check *.js --baseline sizes.json --update");
    let baseline = String::from_utf8(folder.read("sizes.json")).unwrap();
    assert!(!baseline.contains("b.js") && baseline.contains("small.wat"), "{baseline}");
}

#[test]
fn a_namesake_in_another_folder_does_not_borrow_a_record() {
    let folder = Folder::new();
    for name in ["web", "node"] {
        std::fs::create_dir(folder.path(name)).unwrap();
        folder.write(&format!("{name}/app.wat"), SMALL);
    }
    folder.ok("check web/app.wat --baseline sizes.json --update");
    folder.ok("check node/app.wat --baseline sizes.json");
    folder.fails("check node/app.wat web/app.wat --baseline sizes.json", "no raw size for node/app.wat");
}

#[test]
#[ignore = "needs git on the PATH"]
fn a_baseline_comes_from_a_git_revision() {
    let folder = grown();
    let git = |arguments: &str| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        Ran::of(folder.command("git").args(identity).args(arguments.split(' ')), b"").expect(0)
    };
    for step in ["init", "commit --allow-empty -m first", "add sizes.json", "commit -m second"] {
        git(step);
    }
    folder.ok("check app.wat small.wat --baseline sizes.json --update");
    let check = |arguments: &str| folder.run(&format!("check {arguments} --baseline sizes.json"));
    assert!(check("app.wat --baseline-rev HEAD").expect(3).text().contains("heavy::parse"));
    assert!(check("small.wat --baseline-rev HEAD").expect(3).text().contains("new"));
    check("small.wat --baseline-rev HEAD --max-size 1kB").expect(0);
    assert!(check("app.wat --baseline-rev HEAD~").expect(0).text().contains("There is no sizes.json in HEAD~"));
    folder.fails("check app.wat --baseline sizes.json --baseline-rev absent", "cannot read sizes.json in absent");
    folder.fails("check app.wat --baseline typo.json --baseline-rev HEAD", "no typo.json in HEAD");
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
    for usage in [
        "check app.wat",
        "check app.wat --max-size big",
        "check app.wat --max-size 1 --update",
        "check --metric gzip",
        "check app.wat --max-size 1 --max-growth 1%",
    ] {
        folder.run(usage).expect(2);
    }
}
