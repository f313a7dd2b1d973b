//! Files that the first release wrote, which every later one has to open whole.
//!
//! It made them from `examples/units/units.wasm`:
//! `wasm-preexec units.wasm --no-preexec -o units-0123456789abcdef.wasm --symbol-map`, then
//! `wasm-preexec check units-0123456789abcdef.wasm --baseline sizes.json --metric gzip --update`.

use crate::*;

fn released() -> Folder {
    let folder = Folder::new();
    folder.write("units-fedcba9876543210.wasm", include_bytes!("version-1/units-0123456789abcdef.wasm"));
    folder
        .write("units-fedcba9876543210.wasm.symbols", include_bytes!("version-1/units-0123456789abcdef.wasm.symbols"));
    folder.write("sizes.json", include_bytes!("version-1/sizes.json"));
    folder
}

#[test]
fn a_symbol_map_of_version_1_gives_names_objects_and_chains() {
    let reasons = released().ok("why units-fedcba9876543210.wasm POWER_OF_FIVE_128 --json").json();
    assert!(reasons["matches"][0]["own"].as_u64().unwrap() > 8000, "{reasons}");
    assert_eq!(column::<String>(&reasons["chains"][0], "name")[..2], ["export _initialize", "_initialize"]);
}

#[test]
fn a_baseline_of_version_1_gates_and_explains() {
    let folder = released();
    let check = "check units-fedcba9876543210.wasm --baseline sizes.json";
    folder.ok(&format!("{check} --metric gzip"));
    folder.fails(&format!("{check} --metric brotli"), "--update adds it");

    folder.write("units-00000000000000aa.wasm", SMALL);
    let verdict = &folder.ok("check units-00000000000000aa.wasm --baseline sizes.json --json").json()["files"][0];
    assert_eq!(verdict["baseline"], folder.read("units-fedcba9876543210.wasm").len());
    assert!(column::<String>(&verdict["changes"]["items"], "name")[0].ends_with("POWER_OF_FIVE_128"));

    folder.ok(&format!("{check} --update"));
    folder.ok(&format!("{check} --metric brotli"));
    let baseline: Value = serde_json::from_slice(&folder.read("sizes.json")).unwrap();
    assert_eq!(Vec::from_iter(baseline["files"].as_object().unwrap().keys()), ["units-fedcba9876543210.wasm"]);
}
