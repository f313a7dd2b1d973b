use crate::*;

/// `private` is reached only through `a`, and `shared` through both exports.
const CALLS: &str = r#"(module
    (func $app::a (export "a") call $dep::private call $dep::shared)
    (func $app::b (export "b") call $app::middle)
    (func $app::middle call $dep::shared)
    (func $dep::private nop nop nop nop nop nop nop)
    (func $dep::shared nop)
    (func $dep::dead))"#;

const HOSTILE: &str = r#"</script><img src=x onerror=alert(1)>|`a` \"q\" \1b[31m\u{9b}\u{202e}\n@team {{data}}"#;

fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows}"))
}

fn chains(reasons: &Value) -> Vec<String> {
    reasons["chains"].as_array().unwrap().iter().map(|chain| column::<String>(chain, "name").join(" > ")).collect()
}

#[test]
fn every_list_adds_up_to_the_file() {
    let folder = Folder::new();
    folder.ok("units.wasm -o out.wasm --symbol-map");
    folder
        .write("component.wat", format!("(component {CALLS} (component {SMALL}))").replace("(module", "(core module"));
    for file in ["units.wasm", "out.wasm", "component.wat"] {
        let sizes = folder.ok(&format!("size {file} --json --no-brotli")).json();
        for list in ["sections", "groups", "items"] {
            assert_eq!(
                sizes["size"]["raw"],
                column::<u64>(&sizes[list], "own").iter().sum::<u64>(),
                "{list} of {file}"
            );
        }
    }
}

#[test]
fn retained_bytes_are_those_that_nothing_else_reaches() {
    let folder = Folder::new();
    folder.write("in.wat", CALLS);
    let sizes = folder.ok("size in.wat --json").json();
    let figures = |list: &str, name| ["own", "retained"].map(|field| row(&sizes[list], name)[field].as_u64().unwrap());
    assert_eq!(figures("items", "app::a"), [7, 7 + 10]);
    assert_eq!(figures("items", "app::b"), [5, 5 + 5]);
    assert_eq!(figures("groups", "app"), [17, 17 + 10 + 4]);
    assert_eq!(figures("groups", "dep"), [17, 17]);
    assert_eq!(sizes["unreachable"], 3);
    assert!(sizes["size"]["brotli"].as_u64() < sizes["size"]["raw"].as_u64());
}

#[test]
fn why_gives_a_shortest_chain_from_each_export() {
    let folder = Folder::new();
    folder.write("in.wat", CALLS);
    let why = |name: &str| chains(&folder.ok(&format!("why in.wat {name} --json")).json());
    assert_eq!(why("shared"), ["export a > app::a > dep::shared", "export b > app::b > app::middle > dep::shared"]);
    assert_eq!(why("dep").len(), 2);
    assert!(folder.ok("why in.wat dead").text().contains("Nothing reaches it"));
    folder.fails("why in.wat absent", "no name holds `absent`");
}

#[test]
fn why_prefers_a_call_to_a_guess_and_says_which_it_gives() {
    let folder = Folder::new();
    folder.write(
        "in.wat",
        r#"(module (table funcref (elem $target))
            (func $target)
            (func $indirect (export "indirect") (call_indirect (i32.const 0)))
            (func $both (export "both") (call_indirect (i32.const 0)) call $a)
            (func $a call $b) (func $b call $c) (func $c call $target))"#,
    );
    let reasons = folder.ok("why in.wat target --json").json();
    assert_eq!(chains(&reasons)[0], "export both > both > a > b > c > target");
    let guessed = chains(&reasons).iter().position(|chain| chain.starts_with("export indirect")).unwrap();
    assert_eq!([&reasons["guessed"][0], &reasons["guessed"][guessed]], [false, true]);
    assert!(folder.ok("why in.wat target").text().contains("export indirect (a guess)"));
}

#[test]
fn a_minified_import_is_found_by_its_own_name() {
    let folder = Folder::new();
    folder.write(
        "in.wat",
        r#"(module (import "a" "e" (func $fd_write)) (func $main (export "f") call $fd_write call $fd_write))"#,
    );
    folder.ok("in.wat -o out.wasm --symbol-map");
    let reasons = folder.ok("why out.wasm fd_write --json").json();
    assert_eq!(chains(&reasons), ["export f > main > import a.e (fd_write)"]);
}

#[test]
fn diff_shows_the_change_and_not_what_was_renumbered() {
    let folder = Folder::new();
    let module = |number: u32, [edited, outlined, shifted]: [usize; 3]| {
        let [edited, outlined, shifted] = [edited, outlined, shifted].map(|size| "nop ".repeat(size));
        format!(
            r#"(module
                (func $app::edited (export "a") {edited} call $outlined.{number})
                (func $dep::write.{number} (export "b") call $outlined.9{number})
                (func $dep::one (export "c") {shifted}) (func $dep::other (export "d") {shifted})
                (func $outlined.{number} {outlined}) (func $outlined.9{number} nop))"#
        )
    };
    folder.write("old.wat", module(3, [10, 5, 1]));
    folder.write("new.wat", module(4, [90, 25, 2]));
    let changes = folder.ok("diff old.wat new.wat --json").json();
    assert_eq!(column::<String>(&changes["items"], "name"), ["app::edited", "dep::one", "dep::other"]);
    for list in ["items", "groups"] {
        assert_eq!(changes[list][0]["after"].as_u64().unwrap() - changes[list][0]["before"].as_u64().unwrap(), 100);
    }
    let text = folder.ok("diff old.wat new.wat").text();
    assert!(text.contains("(2 more)") && !text.contains("dep::one"), "{text}");
    assert!(folder.ok("diff old.wat new.wat -n 0").text().contains("dep::one"));
    folder.ok("diff old.wat new.wat --function write");
}

#[test]
fn data_belongs_to_its_user_even_in_stripped_output() {
    let folder = Folder::new();
    folder.ok("units.wasm -o out.wasm --symbol-map --no-preexec");
    assert!(!custom_sections(&folder.read("out.wasm")).contains(&"name"));
    for file in ["units.wasm", "out.wasm"] {
        let reasons = folder.ok(&format!("why {file} POWER_OF_FIVE_128 --json")).json();
        assert!(reasons["matches"][0]["own"].as_u64().unwrap() > 8000, "{reasons}");
        let chains = chains(&reasons);
        assert!(chains[0].starts_with("export _initialize") && !chains[0].contains("function table"), "{chains:?}");
    }
}

#[test]
fn why_names_the_field_that_points_onward() {
    let folder = Folder::new();
    folder.ok("units.wasm -o out.wasm --symbol-map --passes dce");
    for file in ["units.wasm", "out.wasm"] {
        // The vtable of a panic's payload has the drop glue, the size, the alignment and `fmt`, and then these.
        for (method, offset) in [("take_box", 16), ("PanicPayload>::get", 20)] {
            let reasons = folder.ok(&format!("why {file} {method} --json")).json();
            let fields: Vec<Option<u64>> = serde_json::from_value(reasons["fields"][0].clone()).unwrap();
            assert!(fields.ends_with(&[Some(offset), None, None]), "{reasons}");
            assert!(folder.ok(&format!("why {file} {method}")).text().contains(&format!(", at +{offset}\n")));
        }
    }
}

#[test]
fn a_symbol_map_of_another_build_is_not_used() {
    let folder = Folder::new();
    folder.ok("units.wasm -o out.wasm --symbol-map");
    folder.ok("small.wat -o out.wasm");
    assert!(folder.ok("size out.wasm").stderr.contains("another build"));
    folder.fails("size out.wasm --symbol-map out.wasm.symbols", "another build");
    folder.fails("size out.wasm --symbol-map small.wat", "not a symbol map");
}

#[test]
fn diff_matches_rust_symbols_across_hashes() {
    let folder = Folder::new();
    let symbol = |name: &str, hash: u64| format!("_ZN3app4{name}17h{hash:016x}E");
    let (old, new) = (|name| symbol(name, 1), |name| symbol(name, 2));
    folder.write("old.wat", module_of(&[(&old("same"), 5), (&old("grew"), 5), (&old("went"), 20)]));
    folder.write("new.wat", module_of(&[(&new("came"), 50), (&new("grew"), 6), (&new("same"), 5)]));
    let items = &folder.ok("diff old.wat new.wat --json").json()["items"];
    assert_eq!(column::<String>(items, "name"), ["app::came", "app::went", "app::grew"]);
    assert_eq!((column::<u64>(items, "before"), column::<u64>(items, "after")), (vec![0, 23, 8], vec![53, 0, 9]));

    let text = folder.ok("diff old.wat new.wat --function grew").text();
    assert_eq!(Vec::from_iter(text.lines().skip(2).filter(|line| line.starts_with(['+', '-']))), ["+  nop"]);
    assert!(folder.ok("diff old.wat new.wat --function same").text().contains("the same in both"));
    folder.fails("diff old.wat new.wat --function app", "4 functions match");
}

#[test]
fn tables_fit_the_terminal_and_respect_no_color() {
    let folder = Folder::new();
    let size = |variables: &[(&str, &str)]| {
        Ran::of(
            folder.command(PROGRAM).args(["size", "units.wasm", "--no-brotli"]).envs(variables.iter().copied()),
            b"",
        )
        .text()
    };
    assert_eq!(size(&[("COLUMNS", "60")]).lines().map(|line| line.chars().count()).max(), Some(60));
    assert!(size(&[("CLICOLOR_FORCE", "1")]).contains('\x1b'));
    assert!(!size(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\x1b'));
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = Folder::new();
    folder.write(
        "in.wat",
        module_of(&[(HOSTILE, 9)]).replace("(module", &format!(r#"(module (@custom "{HOSTILE}" "")"#)),
    );
    let commands = [
        "size in.wat",
        "why in.wat img",
        "diff small.wat in.wat",
        "diff small.wat in.wat --function img",
        "check in.wat --max-size 1",
    ];
    let formats =
        commands.iter().flat_map(|command| ["", " --json", " --markdown"].map(|format| format!("{command}{format}")));
    for command in formats.chain(["size in.wat --html", "in.wat", "in.wat --json"].map(String::from)) {
        let ran = Ran::of(folder.command(PROGRAM).args(command.split(' ')).env("CLICOLOR_FORCE", "1"), b"");
        let text = ran.stderr.clone() + &ran.text();
        assert!(text.contains("onerror"), "{command}: {text}");
        assert!(
            !text.contains("\x1b[31m\u{9b}") && !text.contains(['\u{9b}', '\u{202e}']) && !text.contains("\n@team"),
            "{command}"
        );
        if command.ends_with("--html") {
            assert!(!text.contains("<img"));
        } else if command.ends_with("--markdown") && !command.contains("--function") {
            let is_in_code = |line: &str| line.split("``").step_by(2).all(|outside| !outside.contains(['<', '@']));
            assert!(text.lines().all(is_in_code) && !text.contains("|`a`"), "{command}: {text}");
        }
    }
}

#[test]
#[ignore = "needs chromium on the PATH"]
fn the_treemap_zooms_and_searches_in_a_browser() {
    let folder = Folder::new();
    folder.write(
        "in.wat",
        module_of(&[("app::net::send", 300), ("app::main", 100), ("dep::parse", 200), (HOSTILE, 150)]),
    );
    folder.write("page.html", folder.ok("size in.wat --html").text() + include_str!("treemap_test.html"));
    let mut browser = folder.command("chromium");
    browser.args(["--headless", "--dump-dom", "--no-first-run"]);
    browser
        .args(["gpu", "quic", "background-networking", "component-update", "sync"].map(|it| format!("--disable-{it}")));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("page.html").metadata().unwrap()) == 0 {
        // Chromium does not start as root otherwise.
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", folder.path("profile").display())).arg(folder.path("page.html"));
    let page = Ran::of(&mut browser, b"").expect(0).text();
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).unwrap().0;
    assert_eq!(
        title,
        "images 0; zoomed in.wat/app with net,send,main; back in.wat; 1 found, 204 bytes; lit dep,parse; retainers export f0"
    );
}
