//! The implementation of WASI, which is wasi-common's.

use super::instance::Wire;
use crate::error::Error;
use crate::options::Options;
use crate::prepare::grants::Grants;
use crate::state::value::wasmi_type;
use std::ops::Range;
use toolchains::entries::WASI;
use wasmi::{Caller, Extern, Func, Linker, Store};
use wasmi_wasi::wasi_common::pipe::{ReadPipe, WritePipe};
use wasmi_wasi::{Dir, WasiCtx, WasiCtxBuilder, ambient_authority};

pub(crate) struct System {
    context: WasiCtx,
    /// Every descriptor that an opened file may have got.
    files: Range<u32>,
}

impl System {
    pub fn new(grants: &Grants, options: &Options) -> Result<System, Error> {
        let mut builder = WasiCtxBuilder::new();
        builder.envs(&grants.env).map_err(|cause| Error::Option { flag: "--env", cause: cause.to_string() })?;
        // The build's standard output may be the module itself.
        builder.stdout(Box::new(WritePipe::new(std::io::stderr()))).stderr(Box::new(WritePipe::new(std::io::stderr())));
        if options.inherit_stdio {
            builder.stdin(Box::new(ReadPipe::new(std::io::stdin())));
        }
        for (host, guest) in &grants.dirs {
            let error = |cause: String| Error::File { flag: "--dir", path: host.into(), cause };
            let dir = Dir::open_ambient_dir(host, ambient_authority()).map_err(|cause| error(cause.to_string()))?;
            builder.preopened_dir(dir, guest).map_err(|cause| error(cause.to_string()))?;
        }
        let first = grants.first_file() as u32;
        Ok(System { context: builder.build(), files: first..first })
    }

    pub fn before_call(&mut self, name: &str) {
        self.files.end += u32::from(name == "path_open");
    }

    /// A descriptor means nothing at run time.
    pub fn has_open_files(&self) -> bool {
        self.files.clone().any(|descriptor| self.context.table().contains_key(descriptor))
    }
}

/// The WASI function of this name. For another name, a function that is never called, as nothing grants it.
pub(crate) fn function(store: &mut Store<Wire>, name: &str, signature: &ir::FuncType) -> Option<Func> {
    let mut linker = Linker::new(store.engine());
    wasmi_wasi::add_to_linker(&mut linker, context).ok()?;
    // A linker hands out its host functions only by instantiating, so this module passes one through.
    let text = format!("(module (import {WASI:?} {name:?} {signature}) (export \"f\" (func 0)))");
    let module = wasmi::Module::new(store.engine(), wat::parse_str(text).ok()?).ok()?;
    let instance = linker.instantiate_and_start(&mut *store, &module).ok();
    let known = instance.and_then(|instance| instance.get_export(&*store, "f")).and_then(Extern::into_func);
    let refuse = |_: Caller<Wire>, _: &[_], _: &mut [_]| Err(wasmi::Error::new("this is not a function of WASI"));
    Some(known.unwrap_or_else(|| Func::new(store, wasmi_type(signature), refuse)))
}

fn context(wire: &mut Wire) -> &mut WasiCtx {
    &mut wire.wasi.as_mut().expect("WASI is linked only when it is allowed").context
}
