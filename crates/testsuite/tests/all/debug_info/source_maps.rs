use super::*;
use serde_json::{Value, json};
use wasm_preexec::{SourceMap, optimize};

fn map_of(module: &[u8]) -> SourceMap {
    let (mut mappings, mut previous) = (Vec::new(), 0);
    for (at, _) in instructions(module) {
        let step = (at - std::mem::replace(&mut previous, at)) as i64;
        [step, 0, step, 0].into_iter().for_each(|number| vlq::encode(number, &mut mappings).unwrap());
        mappings.push(b',');
    }
    let map =
        json!({ "version": 3, "sources": ["a.c"], "debugId": "1", "mappings": String::from_utf8(mappings).unwrap() });
    SourceMap::parse(&format!("\u{feff}{map}\r\n"), "out.map").unwrap()
}

/// The offset at which each segment starts, and its line.
fn lines(map: &str) -> Vec<(u64, Option<u64>)> {
    let map: Value = serde_json::from_str(map).unwrap();
    assert_eq!((&map["sources"], &map["debugId"]), (&json!(["a.c"]), &Value::Null));
    let (mut offset, mut line) = (0, 0);
    let segment = |text: &str| {
        let mut bytes = text.bytes();
        let numbers: Vec<_> = std::iter::from_fn(|| vlq::decode(&mut bytes).ok()).collect();
        offset += numbers[0];
        line += numbers.get(2).unwrap_or(&0);
        (offset as u64, numbers.get(2).map(|_| line as u64))
    };
    map["mappings"].as_str().unwrap().split_terminator(',').map(segment).collect()
}

fn check(seed: u64, input: &[u8], options: Options) -> usize {
    let output = optimize(input, &Options { source_map: Some(map_of(input)), ..options }).unwrap();
    assert!(output.bytes.ends_with(b"sourceMappingURL\x07out.map"));
    let lines = lines(&output.source_map.unwrap());
    assert_traps_resolve(seed, input, &output.bytes, |at| lines.iter().rfind(|&&(start, _)| start <= at)?.1)
}

#[test]
fn traps_resolve_to_their_lines() {
    assert!(programs().map(|(seed, input)| check(seed, &input, debug_options(Level::Size))).sum::<usize>() > 1000);
}

#[test]
fn offsets_allow_for_sections_that_come_and_go() {
    let module = r#"(module (@custom "build_id" (before first) "\01x") (memory 1)
        (func (export "f") (param i32) (result i32)
          local.get 0 (@metadata.code.branch_hint "\00") if unreachable end local.get 0 i32.load))"#;
    assert_eq!(check(0, &wat::parse_str(module).unwrap(), Options::default()), 1);
}

#[test]
fn a_malformed_map_is_refused_with_the_cause() {
    for (text, cause) in [
        ("{", "not a JSON object"),
        (r#"{"sections":[]}"#, "no `mappings`"),
        (r#"{"mappings":"AAAA;AACA"}"#, "several lines"),
        (r#"{"mappings":"AAAA,AA"}"#, "segment 2"),
        (r#"{"mappings":"D"}"#, "segment 1"),
        (r#"{"mappings":"A!"}"#, "segment 1"),
        (r#"{"mappings":"gggggggggggggggggggA"}"#, "segment 1"),
    ] {
        let error = SourceMap::parse(text, "").unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
