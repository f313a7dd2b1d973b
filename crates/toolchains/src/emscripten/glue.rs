//! Finds the constructor export in Emscripten's JavaScript, where minification has left it a letter for a name.

use crate::entries::exported_func;
use ir::Module;

/// The error says why `glue` names no one export.
pub fn constructor_export(glue: &str, module: &Module) -> Result<String, String> {
    let mut text = glue.replace('\'', "\"");
    text.retain(|c| !c.is_whitespace());

    let is_procedure = |name: &&str| {
        let signature = exported_func(module, name).map(|func| module.signature_of(func));
        signature.is_some_and(|signature| signature.params().is_empty() && signature.results().is_empty())
    };
    let assigned = text.split("___wasm_call_ctors=").skip(1).filter_map(|rest| {
        let value = rest.split([';', ',']).next()?;
        property(value.split([')']).rfind(|part| part.contains(['.', '[']))?)
    });
    if let Some(name) = assigned.chain(["__wasm_call_ctors"]).find(is_procedure) {
        return Ok(name.into());
    }
    // Once the variable is minified too, what gives it away is that the glue calls it straight off the exports.
    let mut called: Vec<_> = text.rsplit("()").skip(1).filter_map(property).filter(is_procedure).collect();
    called.sort_unstable();
    called.dedup();
    match called[..] {
        [name] => Ok(name.into()),
        [] => Err("it calls no constructor export of this module; is it the glue from the same link?".into()),
        _ => Err(format!("the constructor export is one of {}; name it with --init", called.join(", "))),
    }
}

/// The property that `code` ends by reading, as `.name` or `["name"]`.
fn property(code: &str) -> Option<&str> {
    let (code, opener) = code.strip_suffix("\"]").map_or((code, "."), |code| (code, "[\""));
    let object = code.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    object.ends_with(opener).then(|| &code[object.len()..])
}
