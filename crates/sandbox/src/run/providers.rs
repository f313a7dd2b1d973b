//! The functions of preloaded modules that answer imports at build time.

use super::instance::Wire;

use crate::error::Error;
use crate::prepare::imports::{Imports, Preload, preload_error};
use crate::state::value::wasmi_type;
use ir::*;
use wasmi::{Linker, Store};

/// The functions that answer [`Imports::provided`].
pub(super) fn link(imports: &Imports, module: &Module, store: &mut Store<Wire>) -> Result<Vec<wasmi::Func>, Error> {
    // Preloaded modules see each other but not WASI, which only the machine answers.
    let mut preloaded = Linker::new(store.engine());
    for Preload { name, path, module } in &imports.preloads {
        let instance = preloaded.instantiate_and_start(&mut *store, module);
        let instance = instance.map_err(|cause| preload_error(path, cause))?;
        preloaded.instance(&mut *store, name, instance).map_err(|cause| preload_error(path, cause))?;
    }
    let provide = |func: FuncId| {
        let import = module.funcs[func].import.as_ref().expect("only imports have a treatment");
        let signature = module.signature_of(func);
        let provider = preloaded.get(&*store, &import.module, &import.name).and_then(|it| it.into_func());
        let cause = || format!("it has no function {}.{} of type {signature}", import.module, import.name);
        provider
            .filter(|provider| provider.ty(&*store) == wasmi_type(signature))
            .ok_or_else(|| Error::Option { flag: "--preload", cause: cause() })
    };
    imports.provided().map(provide).collect()
}
