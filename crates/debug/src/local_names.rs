//! Names each local after the variables that it holds. One that holds `i` and later `sum` is `i/sum`.

use crate::binary::{Function, Rewritten};
use crate::locals::{OldLocal, OldUses, Use, local_use};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use wasm_encoder::{Encode, IndirectNameMap, NameMap};
use wasmparser::{BinaryReader, Name, NameSectionReader, Result};

pub(crate) const SECTION: &str = "name";
const SUBSECTION: u8 = 2;
/// A local that holds more variables than this is just a temporary.
const MOST_VARIABLES: usize = 3;

fn subsections(section: &[u8]) -> impl Iterator<Item = Result<Name<'_>>> {
    NameSectionReader::new(BinaryReader::new(section, 0))
}

pub(crate) fn has_any(section: &[u8]) -> bool {
    subsections(section).map_while(Result::ok).any(|names| matches!(names, Name::Local(_)))
}

/// The output's name section with local names added, if there are any.
pub(crate) fn rewrite(rewritten: &Rewritten) -> Result<Option<Vec<u8>>> {
    let old_names = read(rewritten.input.custom(SECTION).unwrap_or_default())?;
    if old_names.is_empty() {
        return Ok(None);
    }
    let (uses, mut all) = (OldUses::new(&rewritten.input), IndirectNameMap::new());
    for function in rewritten.functions() {
        let (mut names, mut taken) = (NameMap::new(), FxHashSet::default());
        for (local, olds) in variables(rewritten, &function, &uses) {
            let parts: Vec<_> = olds.iter().filter_map(|old| old_names.get(old).copied()).collect();
            let name = parts.join("/");
            if (1..=MOST_VARIABLES).contains(&parts.len()) {
                // Two inlined copies of a function have the same variables.
                names.append(local, &if taken.insert(name.clone()) { name } else { format!("{name}.{local}") });
            }
        }
        if !names.is_empty() {
            all.append(function.index as u32, &names);
        }
    }
    insert(rewritten.output.custom(SECTION).unwrap_or_default(), &all).map(Some)
}

fn read(section: &[u8]) -> Result<FxHashMap<OldLocal, &str>> {
    let mut names = FxHashMap::default();
    for subsection in subsections(section) {
        let Name::Local(funcs) = subsection? else { continue };
        for func in funcs {
            let func = func?;
            for local in func.names {
                let local = local?;
                names.insert((func.index as usize, local.index), local.name);
            }
        }
    }
    Ok(names)
}

/// For each local, the old ones whose writes it took over. Reads count only before any write, where they show a
/// parameter: a later one may have been redirected from a copy.
fn variables(rewritten: &Rewritten, function: &Function, uses: &OldUses) -> BTreeMap<u32, Vec<OldLocal>> {
    let mut variables = BTreeMap::<_, Vec<_>>::new();
    for (at, operator) in rewritten.output.instructions(function.body.clone()) {
        let Some((how, local)) = local_use(&operator) else { continue };
        if how == Use::Write || !variables.contains_key(&local) {
            let olds = variables.entry(local).or_default();
            let old = uses.behind(function, at, how).filter(|old| olds.len() <= MOST_VARIABLES && !olds.contains(old));
            olds.extend(old);
        }
    }
    variables
}

/// Subsections are ordered by their ids.
fn insert(section: &[u8], local_names: &IndirectNameMap) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(section, 0);
    while section.get(reader.current_position()).is_some_and(|&id| id < SUBSECTION) {
        reader.read_u8()?;
        reader.read_reader()?;
    }
    let (before, after) = section.split_at(reader.current_position());
    let (mut contents, mut bytes) = (Vec::new(), [before, &[SUBSECTION]].concat());
    local_names.encode(&mut contents);
    contents.encode(&mut bytes);
    bytes.extend(after);
    Ok(bytes)
}
