//! `--linked`, on modules that are rewritten here as wasm-bindgen would, and in ways that it would not.

use super::*;
use ir::link::SymbolKind;
use ir::{Body, ConstExpr, Func, FuncId, Item, Module, Op};

/// The example with its functions in another order, and without names.
fn rewritten(edit: impl FnOnce(&mut Module)) -> Vec<u8> {
    let mut module = read(&plain_units());
    module.funcs.sort_by_key(std::cmp::Reverse);
    edit(&mut module);
    ir::write(&module, ir::WriteOptions { names: false }).bytes
}

fn disguise(module: &mut Module, func: FuncId) {
    let code = &mut module.bodies[func].code;
    *code = [Op::Const(ir::Ty::F32, 0), Op::Drop].into_iter().chain(code.iter().copied()).collect();
}

fn with_facts(bytes: &[u8]) -> Module {
    let mut module = read(bytes);
    toolchains::bindgen::recover_link(&mut module, bytes, Some(UNITS)).unwrap();
    module
}

#[test]
fn the_facts_of_the_link_are_as_good_after_the_rewriting() {
    let folder = Folder::new();
    folder.write("app_bg.wasm", rewritten(|_| {}));
    let size = |arguments: &str| folder.ok(&format!("{arguments} --json")).json()["after"]["raw"].as_u64().unwrap();
    let (direct, without) = (size("units.wasm"), size("app_bg.wasm"));
    let carried = size("app_bg.wasm --linked units.wasm -o out.wasm");
    assert!(carried < direct + direct / 20 && direct < without / 2, "{direct}, {carried}, {without}");
    assert_eq!(conversions(&folder.read("out.wasm")), conversions(UNITS));
}

#[test]
fn a_function_that_matches_nothing_pins_all_that_it_named() {
    let linked = read(UNITS);
    let mut tried = 0;
    for func in linked.defined_funcs() {
        let symbols: Vec<_> = linked.bodies[func].code.iter().filter_map(|&op| linked.symbol_of(op)).collect();
        if symbols.is_empty() {
            continue;
        }
        // A function that is a large share of the code makes the module count as another.
        let Some(link) = with_facts(&rewritten(|module| disguise(module, func))).link else { continue };
        assert!(symbols.iter().all(|&symbol| link.symbols[symbol].pin.is_some()), "{func:?}");
        tried += 1;
    }
    assert!(tried >= 10, "{tried}");
}

#[test]
fn addresses_in_globals_count_as_in_position_independent_code() {
    let linked = read(UNITS);
    let addresses = |module: &Module| {
        let ops = module.bodies.iter().flat_map(|body| body.code.iter());
        ops.filter(|op| matches!(op, Op::Address(..))).count()
    };
    let through_globals = |module: &mut Module| {
        for func in linked.defined_funcs() {
            for (at, &op) in linked.bodies[func].code.iter().enumerate() {
                let Op::Address(ty, bits, _) = op else { continue };
                let source = ir::Source::Own(ConstExpr::Const(ty, bits));
                let ty = ir::GlobalType { content_type: ir::ValType::I32, mutable: false, shared: false };
                module.bodies[func].code[at] = Op::GlobalGet(module.globals.push(ir::Global { ty, source }));
            }
        }
    };
    assert_eq!(addresses(&with_facts(&rewritten(through_globals))), addresses(&with_facts(&rewritten(|_| {}))));

    let Some(Item::Func(names)) = linked.export("names") else { panic!("the example exports it") };
    let unmatched = with_facts(&rewritten(|module| {
        through_globals(module);
        disguise(module, names);
    }));
    let symbol = linked.bodies[names].code.iter().find_map(|&op| linked.symbol_of(op)).unwrap();
    assert!(unmatched.link.unwrap().symbols[symbol].pin.is_some());
}

#[test]
fn behaviour_stays_whichever_functions_match_nothing() {
    let folder = Folder::new();
    for remainder in 0..8 {
        let bytes = rewritten(|module| {
            let chosen: Vec<_> = module.defined_funcs().filter(|func| func.0 % 8 == remainder).collect();
            chosen.into_iter().for_each(|func| disguise(module, func));
        });
        folder.write("app_bg.wasm", bytes);
        for flags in ["-q", "--no-preexec"] {
            folder.ok(&format!("app_bg.wasm --linked units.wasm -o out.wasm {flags}"));
            assert_eq!(conversions(&folder.read("out.wasm")), conversions(UNITS), "{remainder} {flags}");
        }
    }
}

#[test]
fn slots_that_were_refilled_or_added_are_pinned() {
    let mut count = 0;
    let bytes = rewritten(|module| {
        let ty = module.intern_type(ir::FuncType::new([], []));
        let mut body = Body::new(module.signature(ty));
        body.code.extend([Op::Const(ir::Ty::F32, 0), Op::Drop]);
        let shim = ConstExpr::Func(module.add_func(Func::new(ty, None), body));
        let items = &mut module.elems[ir::ElemId(0)].items;
        items[0] = shim.clone();
        items.push(shim);
        count = items.len() as u64;
        let table = &mut module.tables[ir::TableId(0)].ty;
        (table.initial, table.maximum) = (count + 1, None);
    });
    let symbols = with_facts(&bytes).link.unwrap().symbols.into_iter();
    let pinned = symbols.filter(|symbol| symbol.pin.is_some() && matches!(symbol.kind, SymbolKind::Slot(_)));
    assert_eq!(Vec::from_iter(pinned.map(|symbol| symbol.kind)), [SymbolKind::Slot(1), SymbolKind::Slot(count)]);
}

#[test]
fn a_module_of_another_link_gets_no_facts() {
    let folder = Folder::new();
    folder.write("data.wasm", rewritten(|module| module.datas[ir::DataId(0)].bytes[0] ^= 1));
    folder.write(
        "code.wasm",
        rewritten(|it| Vec::from_iter(it.defined_funcs()).into_iter().for_each(|f| disguise(it, f))),
    );
    folder.write("plain.wasm", plain_units());
    for (arguments, cause) in [
        ("data.wasm --linked units.wasm", "is not what wasm-bindgen made of"),
        ("code.wasm --linked units.wasm", "is not what wasm-bindgen made of"),
        ("plain.wasm --linked plain.wasm", "without --emit-relocs"),
    ] {
        let memory = &folder.ok(&format!("{arguments} --json")).json()["memory"];
        assert!(memory["ignored_relocations"].as_str().unwrap().contains(cause), "{arguments}");
    }
    folder.fails("plain.wasm --linked missing.wasm", "--linked missing.wasm: ");
    folder.fails("plain.wasm --linked small.wat", "--linked small.wat: ");
}

#[test]
fn stale_relocations_are_blamed_on_wasm_bindgen() {
    let folder = Folder::new();
    let bytes = rewritten(|module| {
        let item = module.export("_initialize").unwrap();
        module.exports.push(ir::Export { name: "__wbindgen_malloc".into(), item });
        for section in wasm_preexec::size::sections(UNITS).filter(|it| it.name == "linking" || it.name == "reloc.CODE")
        {
            module.customs.push(ir::Custom {
                name: section.name.into(),
                bytes: section.contents.into(),
                is_leading: false,
            });
        }
    });
    folder.write("app_bg.wasm", bytes);
    let stderr = folder.ok("app_bg.wasm").stderr;
    assert!(stderr.contains("wasm-bindgen rewrote the module") && stderr.contains("--linked"), "{stderr}");
    assert_eq!(folder.ok("app_bg.wasm --linked units.wasm --json").json()["memory"]["used_relocations"], true);
}

/// Start-up fills the externref table through the import, and then sets a word to what `value` leaves.
fn starting_with(value: &str) -> Module {
    let text = format!(
        r#"(module
          (import "./app_bg.js" "__wbindgen_init_externref_table" (func $setup))
          (table $references (export "__wbindgen_externrefs") 4 externref)
          (memory (export "memory") 1)
          (func (export "__wbindgen_start") call $setup i32.const 16 {value} i32.store))"#
    );
    let options = wasm_preexec::Options { level: wasm_preexec::Level::StartUp, ..Default::default() };
    read(&wasm_preexec::optimize(text.as_bytes(), &options).unwrap().bytes)
}

#[test]
fn start_up_is_baked_past_the_table_and_still_fills_it() {
    let module = starting_with("i32.const 7");
    let Some(Item::Func(start)) = module.export("__wbindgen_start") else { panic!("the export is gone") };
    assert_eq!(module.funcs[start].import.as_ref().unwrap().name, "__wbindgen_init_externref_table");
    assert_eq!(module.datas[ir::DataId(0)].bytes[0], 7);
}

#[test]
fn what_depends_on_the_table_is_not_baked() {
    for value in ["table.size $references", "(ref.is_null (table.get $references (i32.const 1)))"] {
        let module = starting_with(value);
        let Some(Item::Func(start)) = module.export("__wbindgen_start") else { panic!("the export is gone") };
        assert_eq!(module.bodies[start].code[0], Op::Call(FuncId(0)));
        assert!(module.datas.ids().is_empty() && module.tables[ir::TableId(0)].source.own().is_some(), "{value}");
    }
}
