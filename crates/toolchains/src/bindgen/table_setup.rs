//! Lets start-up be baked past the import with which it begins.
//!
//! It assumes that this import, which wasm-bindgen writes itself, changes the exported externref table and no other
//! state of the module. Code that leaves that table alone gives the same result before the import as after it.

use ir::*;

const START: &str = "__wbindgen_start";
const SETUP: &str = "__wbindgen_init_externref_table";

/// Runs `bake` on a module whose start-up lacks the call, and whose externref table is the host's and so unknown.
/// Afterwards start-up makes the call first again.
pub fn past_table_setup<T>(module: &mut Module, bake: impl FnOnce(&mut Module) -> T) -> T {
    let (Some((setup, rest)), Some(table)) = (split_start(module), externref_table(module)) else {
        return bake(module);
    };
    let import = module.funcs[setup].clone();
    let rest = module.add_func(Func::new(import.ty, None), rest);
    export_as_start(module, rest);
    let unknown = Source::Imported(Import { module: String::new(), name: SETUP.into(), position: u32::MAX });
    let source = std::mem::replace(&mut module.tables[table].source, unknown);

    let outcome = bake(module);

    module.tables[table].source = source;
    let ty = module.intern_type(FuncType::new([], []));
    let setup = match module.funcs.get(setup) {
        Some(_) => setup,
        None => module.add_func(Func::new(ty, import.import), Body::default()),
    };
    let start = match module.export(START) {
        Some(Item::Func(rest)) if !module.is_defined(rest) || !module.bodies[rest].code.is_empty() => {
            let mut body = Body::new(module.signature(ty));
            body.code.extend([Op::Call(setup), Op::Call(rest)]);
            module.add_func(Func::new(ty, None), body)
        }
        _ => setup,
    };
    export_as_start(module, start);
    outcome
}

/// The import, and the code that follows the call of it.
fn split_start(module: &Module) -> Option<(FuncId, Body)> {
    let Item::Func(start) = module.export(START)? else { return None };
    let is_procedure = |func| *module.signature_of(func) == FuncType::new([], []);
    let is_setup =
        |func: FuncId| module.funcs[func].import.as_ref().is_some_and(|it| it.name == SETUP) && is_procedure(func);
    if is_setup(start) {
        return Some((start, Body::new(module.signature_of(start))));
    }
    let &Op::Call(setup) = module.bodies[start].code.first()? else { return None };
    (is_setup(setup) && is_procedure(start)).then(|| {
        let mut rest = module.bodies[start].clone();
        rest.code.remove(0..1);
        (setup, rest)
    })
}

fn externref_table(module: &Module) -> Option<TableId> {
    let mut tables = module.tables.iter().filter(|(_, table)| table.ty.element_type == RefType::EXTERNREF);
    tables.next().map(|(id, _)| id).filter(|&id| tables.next().is_none() && module.is_public(Item::Table(id)))
}

fn export_as_start(module: &mut Module, func: FuncId) {
    match module.exports.iter_mut().find(|export| export.name == START) {
        Some(export) => export.item = Item::Func(func),
        None => module.exports.push(Export { name: START.into(), item: Item::Func(func) }),
    }
}
