//! What happens when start-up calls an import. By default it stops.

use crate::error::Error;
use crate::options::Options;
use ir::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toolchains::entries::{WASI, changes_the_instance};
use wasmi::Engine;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Replay,
    Preloaded,
    Wasi,
}

#[derive(Default)]
pub(crate) struct Imports {
    treatments: BTreeMap<FuncId, Treatment>,
    pub preloads: Vec<Preload>,
}

pub(crate) struct Preload {
    pub name: String,
    pub path: PathBuf,
    pub module: wasmi::Module,
}

pub(crate) fn preload_error(path: impl Into<PathBuf>, cause: impl ToString) -> Error {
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
                matches_pattern(pattern, &import.name)
                    || matches_pattern(pattern, &format!("{}.{}", import.module, import.name))
            };
            let provides =
                |preload: &Preload| preload.name == import.module && preload.module.get_export(&import.name).is_some();
            if module.signature_of(func).results().is_empty() && options.replay_import.iter().any(is_named) {
                Some(Treatment::Replay)
            } else if preloads.iter().any(provides) && !changes_the_instance(&import.name) {
                Some(Treatment::Preloaded)
            } else {
                let returns_errno = module.signature_of(func).results() == [ValType::I32];
                (options.allow_wasi && import.module == WASI && returns_errno).then_some(Treatment::Wasi)
            }
        };
        let treatments = module.funcs.ids().iter().filter_map(|&func| Some((func, treatment(func)?))).collect();
        Ok(Imports { treatments, preloads })
    }

    pub fn treatment(&self, func: FuncId) -> Option<Treatment> {
        self.treatments.get(&func).copied()
    }

    /// The imports that a preloaded module answers.
    pub fn provided(&self) -> impl Iterator<Item = FuncId> {
        self.treatments.iter().filter(|(_, treatment)| **treatment == Treatment::Preloaded).map(|(&func, _)| func)
    }
}
