//! Wizer's changes to the exports, which are made once the entries are baked.

use crate::error::Error;
use crate::options::Options;
use crate::prepare::entries::Entry;
use ir::{Export, Module};
use toolchains::entries::exported_func;

const FLAG: &str = "--rename-func";

pub(crate) fn check(module: &Module, options: &Options) -> Result<(), Error> {
    for (at, (to, from)) in options.rename_func.iter().enumerate() {
        exported_func(module, from).ok_or_else(|| Error::NoSuchExport { flag: FLAG, name: from.clone() })?;
        let cause =
            if options.rename_func[..at].iter().any(|(other_to, other_from)| other_to == to || other_from == from) {
                format!("{to}={from} shares a name with an earlier one")
            } else if module.export(to).is_some() && exported_func(module, to).is_none() {
                format!("the export {to} is not a function")
            } else {
                continue;
            };
        return Err(Error::Option { flag: FLAG, cause });
    }
    Ok(())
}

pub(crate) fn reshape(module: &mut Module, entries: &[Entry], options: &Options) {
    let is_dropped = |name: &String| {
        let is_droppable = entries.iter().any(|entry| entry.is_snapshot() && entry.droppable.contains(name));
        (options.drops_entries() && is_droppable) || options.rename_func.iter().any(|(to, _)| to == name)
    };
    module.exports.retain_mut(|Export { name, .. }| match options.rename_func.iter().find(|(_, from)| from == name) {
        Some((to, _)) => {
            name.clone_from(to);
            true
        }
        None => !is_dropped(name),
    });
}
