//! Moves the initializer of an immutable global into that of the one global that reads it.
//!
//! ```text
//! global $a (struct.new $s ..)  global $b (struct.new $t (global.get $a))        global $b (struct.new $t (struct.new $s ..))
//! ```
//!
//! It is still evaluated once, so an object keeps its identity.

use crate::settings::Settings;
use analysis::body::uses::count_uses;
use ir::{ConstExpr, Item, Module, Source};

/// Nesting copies an initializer, so a long chain would take quadratic time.
const MOST_BYTES: usize = 1000;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let is_compound = |source: &Source<ConstExpr>| matches!(source, Source::Own(ConstExpr::Compound(_)));
    if !module.globals.iter().any(|(_, global)| is_compound(&global.source)) {
        return false;
    }
    let uses = count_uses(module);
    let mut is_nested = vec![false; module.globals.id_limit()];
    // A global reads only those before it.
    for id in module.globals.ids().to_vec() {
        let Some(mut initializer) = module.globals[id].source.own().cloned() else { continue };
        initializer.substitute(|read| {
            let inner = module.globals[read].source.own()?;
            let is_long = matches!(inner, ConstExpr::Compound(bytes) if bytes.len() > MOST_BYTES);
            is_nested[read] = uses[Item::Global(read)] == 1 && !is_long;
            is_nested[read].then(|| inner.clone())
        });
        module.globals[id].source = Source::Own(initializer);
    }
    module.globals.retain(|id, _| !is_nested[id]);
    is_nested.contains(&true)
}
