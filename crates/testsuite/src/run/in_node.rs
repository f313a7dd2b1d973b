//! Talks to the host in `host.mjs`. Each thread keeps one Node process, which ends when its input closes.

use super::host::*;
use crate::CALLBACK;
use crate::chance::Chance;
use ir::ValType;
use ir::{Item, Module};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

thread_local! {
    static NODE: RefCell<Option<Child>> = const { RefCell::new(None) };
}

pub fn run(interface: &Module, calls: &Calls, input: &[u8], output: &[u8]) -> (Transcript, Transcript) {
    let mut rng = fastrand::Rng::with_seed(0);
    let describe =
        |module: &str, name: &str, item| json!({ "module": module, "name": name, "type": type_of(interface, item) });
    let imports = interface
        .items()
        .filter_map(|item| interface.import(item).map(|import| describe(&import.module, &import.name, item)));
    let exports = interface.exports.iter().map(|export| describe("", &export.name, export.item));
    let request = json!({
        "imports": imports.collect::<Vec<_>>(),
        "exports": exports.collect::<Vec<_>>(),
        "entries": calls.entries,
        "others": calls.others,
        "integers": (0..61).map(|_| rng.integer().to_string()).collect::<Vec<_>>(),
        "callback": CALLBACK,
        "exhausted": EXHAUSTED,
        "bytesInView": BYTES_IN_VIEW,
        "bytesInReach": BYTES_IN_REACH,
        "input": input,
        "output": output,
    });
    NODE.with_borrow_mut(|node| {
        ask(node, &request).unwrap_or_else(|error| {
            *node = None;
            let failure = Err(format!("Node failed: {error}"));
            (failure.clone(), failure)
        })
    })
}

fn ask(node: &mut Option<Child>, request: &Value) -> std::io::Result<(Transcript, Transcript)> {
    let node = match node {
        Some(node) => node,
        None => node.insert(
            Command::new(std::env::var_os("NODE").unwrap_or("node".into()))
                .args(["--no-wasm-tier-up", "--no-wasm-dynamic-tiering", "--single-threaded"])
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/run/host.mjs"))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?,
        ),
    };
    let (Some(requests), Some(replies)) = (&mut node.stdin, &mut node.stdout) else { unreachable!("both are piped") };
    requests.write_all(format!("{request}\n").as_bytes())?;
    let mut reply = String::new();
    BufReader::new(replies).read_line(&mut reply)?;
    Ok(serde_json::from_str(&reply)?)
}

/// In the terms of the JavaScript API.
fn type_of(module: &Module, item: Item) -> Value {
    let name = |ty: &ValType| if *ty == ValType::FUNCREF { "anyfunc".into() } else { ty.to_string() };
    let names = |types: &[ValType]| types.iter().map(name).collect::<Vec<_>>();
    match item {
        Item::Func(id) => {
            let signature = module.signature_of(id);
            json!({ "kind": "function", "parameters": names(signature.params()), "results": names(signature.results()) })
        }
        Item::Tag(id) => json!({ "kind": "tag", "parameters": names(module.signature(module.tags[id].ty).params()) }),
        Item::Global(id) => {
            let ty = module.globals[id].ty;
            json!({ "kind": "global", "value": name(&ty.content_type), "mutable": ty.mutable })
        }
        Item::Memory(id) => {
            let ir::MemoryType { initial, maximum, shared, memory64, .. } = module.memories[id].ty;
            json!({ "kind": "memory", "initial": initial, "maximum": maximum, "shared": shared, "is64": memory64 })
        }
        Item::Table(id) => {
            let ir::TableType { element_type, initial, maximum, table64, .. } = module.tables[id].ty;
            let element = name(&element_type.into());
            json!({ "kind": "table", "element": element, "initial": initial, "maximum": maximum, "is64": table64 })
        }
        Item::Type(_) | Item::Elem(_) | Item::Data(_) => unreachable!("{item:?} has no name outside the module"),
    }
}
