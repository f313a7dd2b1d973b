//! What happens when start-up calls an import. By default it stops.

use crate::machine::Wire;
use crate::{Error, Options};
use ir::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use wasmi::{Engine, Linker, Store};

pub(crate) const WASI: &str = "wasi_snapshot_preview1";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Replay,
    Preloaded,
    Wasi,
}

pub(crate) struct Imports {
    treatments: BTreeMap<FuncId, Treatment>,
    preloads: Vec<Preload>,
}

struct Preload {
    name: String,
    path: PathBuf,
    module: wasmi::Module,
}

fn preload_error(path: impl Into<PathBuf>, cause: impl ToString) -> Error {
    let cause = cause.to_string().lines().next().unwrap_or_default().into();
    Error::File { flag: "--preload", path: path.into(), cause }
}

impl Imports {
    pub fn new(module: &Module, options: &Options, engine: &Engine) -> Result<Imports, Error> {
        let load = |(name, path): &(String, PathBuf)| {
            let bytes = std::fs::read(path).map_err(|cause| preload_error(path, cause))?;
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            let binary = wat::parse_bytes(bytes).map_err(|cause| preload_error(path, cause))?;
            wasmi::Module::validate(engine, &binary).map_err(|cause| preload_error(path, cause))?;
            let module = wasmi::Module::new(engine, binary).map_err(|cause| preload_error(path, cause))?;
            Ok(Preload { name: name.clone(), path: path.clone(), module })
        };
        let preloads: Vec<_> = options.preload.iter().map(load).collect::<Result<_, Error>>()?;
        let treatment = |func: FuncId| {
            let import = module.funcs[func].import.as_ref()?;
            let is_named = |pattern: &String| {
                matches(pattern, &import.name) || matches(pattern, &format!("{}.{}", import.module, import.name))
            };
            let provides =
                |preload: &Preload| preload.name == import.module && preload.module.get_export(&import.name).is_some();
            if module.signature_of(func).results().is_empty() && options.replay_import.iter().any(is_named) {
                Some(Treatment::Replay)
            } else if preloads.iter().any(provides) {
                Some(Treatment::Preloaded)
            } else {
                (options.allow_wasi && import.module == WASI).then_some(Treatment::Wasi)
            }
        };
        let treatments = module.funcs.ids().iter().filter_map(|&func| Some((func, treatment(func)?))).collect();
        Ok(Imports { treatments, preloads })
    }

    pub fn treatment(&self, func: FuncId) -> Option<Treatment> {
        self.treatments.get(&func).copied()
    }

    /// The imports that are really called at build time.
    pub fn provided(&self) -> impl Iterator<Item = FuncId> {
        self.treatments.iter().filter(|(_, treatment)| **treatment != Treatment::Replay).map(|(&func, _)| func)
    }

    /// The functions that answer [`Self::provided`].
    pub fn link(&self, module: &Module, store: &mut Store<Wire>) -> Result<Vec<wasmi::Func>, Error> {
        // Preloaded modules see each other but not WASI, whose calls only the module's own stubs check.
        let mut preloaded = Linker::new(store.engine());
        for Preload { name, path, module } in &self.preloads {
            let instance = preloaded.instantiate_and_start(&mut *store, module);
            let instance = instance.map_err(|cause| preload_error(path, cause))?;
            preloaded.instance(&mut *store, name, instance).map_err(|cause| preload_error(path, cause))?;
        }
        let provide = |func: FuncId| {
            let import = module.funcs[func].import.as_ref().expect("only imports have a treatment");
            let signature = module.signature_of(func);
            let (flag, provider) = match self.treatments[&func] {
                Treatment::Wasi => ("--allow-wasi", crate::wasi::function(store, &import.name, signature)),
                _ => ("--preload", preloaded.get(&*store, &import.module, &import.name).and_then(|e| e.into_func())),
            };
            let cause = || format!("it has no function {}.{} of type {signature}", import.module, import.name);
            provider
                .filter(|provider| provider.ty(&*store) == wasmi_type(signature))
                .ok_or_else(|| Error::Option { flag, cause: cause() })
        };
        self.provided().map(provide).collect()
    }
}

pub(crate) fn wasmi_type(signature: &FuncType) -> wasmi::FuncType {
    let convert = |&ty: &ValType| crate::value::Value::NULL.to_wasmi(ty).ty();
    wasmi::FuncType::new(signature.params().iter().map(convert), signature.results().iter().map(convert))
}

/// Whether `text` is `pattern` with any text in place of each `*`.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let text = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    text.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(["abc", "*", "a*", "*c", "a*b*c", "*b*", "abc*"].iter().all(|pattern| matches(pattern, "abc")));
        assert!(["ab", "b*", "*b", "ab*bc", "*c*b*", ""].iter().all(|pattern| !matches(pattern, "abc")));
    }
}
