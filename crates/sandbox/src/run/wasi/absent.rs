//! Stands in for the implementation of WASI in a build without the `wasi` feature.

use super::instance::Wire;
use crate::error::Error;
use crate::options::Options;
use crate::prepare::grants::Grants;

pub(crate) enum System {}

impl System {
    pub fn new(_: &Grants, _: &Options) -> Result<System, Error> {
        Err(Error::Option { flag: "--allow-wasi", cause: "this build lacks the `wasi` feature".into() })
    }

    pub fn before_call(&mut self, _: &str) {
        match *self {}
    }

    pub fn has_open_files(&self) -> bool {
        match *self {}
    }
}

pub(crate) fn function(_: &mut wasmi::Store<Wire>, _: &str, _: &ir::FuncType) -> Option<wasmi::Func> {
    None
}
