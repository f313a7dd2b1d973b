//! Budgets in a file.

use crate::*;

const BUDGETS: &str = r#"baseline = "sizes.json"
metric = "gzip"

# What a visitor fetches.
[[budget]]
name = "download"
files = ["dist/**/*", "!**/*.map"]
max-total = "1.5 kB"
metric = "raw"

[[budget]]
files = "dist/*.wat"
max-size = 200
max-growth = "10%"
"#;

/// The project is in a folder below the one in which commands run.
fn project() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("web/dist/chunks")).unwrap();
    folder.write("web/size-budget.toml", BUDGETS);
    folder.write("web/dist/app.wat", SMALL);
    folder.write("web/dist/chunks/glue.js", [b';'; 1000]);
    folder.write("web/dist/chunks/glue.js.map", [b' '; 9000]);
    folder.ok("check --budgets web/size-budget.toml --update");
    folder
}

#[test]
fn each_budget_has_its_files_limits_and_metric() {
    let folder = project();
    let inside = Ran::of(folder.command(PROGRAM).current_dir(folder.path("web")).args(["check", "--json"]), b"");
    let outcome = inside.expect(0).json();
    assert_eq!(column::<String>(&outcome["files"], "file"), ["dist/app.wat", "dist/chunks/glue.js", "dist/app.wat"]);
    assert_eq!(column::<String>(&outcome["budgets"], "metric"), ["raw", "gzip"]);
    assert_eq!(outcome["budgets"][0]["total"]["limit"], 1500);
    assert_eq!(outcome["files"][2]["limit"], outcome["files"][2]["size"].as_u64().unwrap() * 11 / 10);

    folder.write("web/dist/chunks/more.js", [b';'; 500]);
    let text = folder.run("check --budgets web/size-budget.toml").expect(3).text();
    assert!(text.starts_with("download\n") && text.contains("The total is"), "{text}");
}

#[test]
fn it_reads_the_same_from_any_editor() {
    let folder = project();
    let check = || folder.ok("check --budgets web/size-budget.toml").text();
    let expected = check();
    let windows = format!("\u{feff}\r\n{}", BUDGETS.replace('\n', " \r\n\r\n"));
    for text in [windows, BUDGETS.replace("1.5 kB", "1,500"), BUDGETS.replace(" kB", "\u{a0}KB")] {
        folder.write("web/size-budget.toml", text);
        assert_eq!(check(), expected);
    }
}

#[test]
fn a_mistake_is_named_and_never_passes() {
    let folder = project();
    for (right, wrong, cause) in [
        ("max-total", "max_total", "line 8, `max_total = \"1.5 kB\"`: unknown field"),
        ("1.5 kB", "1,5 kB", "a size looks like"),
        ("1.5 kB", "1.500", "a size looks like"),
        ("200", "200.000", "whole bytes"),
        ("200", "200 kB", "line 13"),
        ("gzip", "zstd", "raw, gzip and brotli"),
        ("dist/*.wat", "out/*.wat", "no file matches"),
        ("\"dist/*.wat\"", "[]", "has no files"),
        ("baseline = \"sizes.json\"", "", "needs a baseline"),
        (BUDGETS, "", "no [[budget]]"),
    ] {
        folder.write("web/size-budget.toml", BUDGETS.replace(right, wrong));
        folder.fails("check --budgets web/size-budget.toml", cause);
    }
    folder.write("web/size-budget.toml", b"\xff\xfem\0");
    folder.fails("check --budgets web/size-budget.toml", "UTF-8");
    folder.fails("check", "size-budget.toml");
}
