//! Dioxus's `dx`, which runs the wasm-opt in its own home. It is given a mirror of that home, with a shim in that place.

use super::wasm_opt;
use crate::build::process;
use crate::build::session::{Session, Variables};
use crate::build::shims::{self, Shims};
use anyhow::Result;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "dioxus";
const VARIABLE: &str = "DX_HOME";

/// Each release of `dx` looks for one version of Binaryen, and downloads it unless it is there.
const BINARYEN_VERSIONS: RangeInclusive<u32> = 123..=150;

pub fn steer(shims: &Shims, program: &Path) -> Result<Variables> {
    let has_dx = program.file_stem().is_some_and(|name| name == "dx") || process::find("dx").is_some();
    let Some(home) = own_home(None).filter(|_| has_dx) else { return Ok(Vec::new()) };
    let wanted = ["tools", "wasm-bindgen", "settings.toml"].map(|part| walkdir::WalkDir::new(home.join(part)));
    for file in wanted.into_iter().flatten().flatten().filter(|entry| entry.path().is_file()) {
        let place = Path::new(FOLDER).join(file.path().strip_prefix(&home)?);
        if place.file_stem().is_some_and(|name| name == wasm_opt::NAME) {
            shims.add(place.with_file_name(""), wasm_opt::NAME)?;
        } else {
            shims::mirror(file.path(), &shims.folder(place))?;
        }
    }
    for folder in BINARYEN_VERSIONS.map(|version| format!("tools/binaryen-{version}")).chain(["binaryen".into()]) {
        shims.add(format!("{FOLDER}/{folder}/bin"), wasm_opt::NAME)?;
    }
    Ok(vec![(VARIABLE, shims.folder(FOLDER).into())])
}

/// `place` is that of the shim among the others.
pub fn own_wasm_opt(session: Option<&Session>, place: &Path) -> Option<PathBuf> {
    let downloaded = own_home(session).zip(place.strip_prefix(FOLDER).ok()).map(|(home, place)| home.join(place));
    downloaded.filter(|path| path.exists() && !shims::is_ours(path)).or_else(|| process::find(wasm_opt::NAME))
}

fn own_home(session: Option<&Session>) -> Option<PathBuf> {
    let parent = if cfg!(any(target_os = "macos", windows)) { dirs::home_dir() } else { dirs::data_dir() };
    Session::own_variable(session, VARIABLE).map(PathBuf::from).or_else(|| Some(parent?.join(".dx")))
}
