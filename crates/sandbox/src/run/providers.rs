//! The functions that answer imports at build time.

use super::instance::Wire;
use super::wasi;
use crate::error::Error;
use crate::prepare::imports::{Imports, Preload, Treatment, preload_error};
use crate::state::value::wasmi_type;
use ir::*;
use wasmi::{Linker, Store};

/// The functions that answer [`Imports::provided`].
pub(super) fn link(imports: &Imports, module: &Module, store: &mut Store<Wire>) -> Result<Vec<wasmi::Func>, Error> {
    // Preloaded modules see each other but not WASI, whose calls only the module's own stubs check.
    let mut preloaded = Linker::new(store.engine());
    for Preload { name, path, module } in &imports.preloads {
        let instance = preloaded.instantiate_and_start(&mut *store, module);
        let instance = instance.map_err(|cause| preload_error(path, cause))?;
        preloaded.instance(&mut *store, name, instance).map_err(|cause| preload_error(path, cause))?;
    }
    let provide = |func: FuncId| {
        let import = module.funcs[func].import.as_ref().expect("only imports have a treatment");
        let signature = module.signature_of(func);
        let (flag, provider) = match imports.treatment(func) {
            Some(Treatment::Wasi) => ("--allow-wasi", wasi::function(store, &import.name, signature)),
            _ => ("--preload", preloaded.get(&*store, &import.module, &import.name).and_then(|e| e.into_func())),
        };
        let cause = || format!("it has no function {}.{} of type {signature}", import.module, import.name);
        provider
            .filter(|provider| provider.ty(&*store) == wasmi_type(signature))
            .ok_or_else(|| Error::Option { flag, cause: cause() })
    };
    imports.provided().map(provide).collect()
}
