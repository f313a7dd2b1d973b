//! Stands in for `wasm-opt`, by translating its command line into ours.

use anyhow::{Result, bail};
use clap::CommandFactory;
use std::ffi::OsString;

/// Emscripten and TinyGo check this number, and trunk compares it with the project's pin.
const VERSION: &str = "123";

/// Permissions, tuning and the names of features, which are detected.
const IGNORED: &str = "all-features all mvp-features mvp detect-features no-validation n closed-world cw converge c \
    low-memory-unused lmu ignore-implicit-traps iit traps-never-happen tnh fast-math ffm no-stack-ir \
    inline-functions-with-loops ifwl post-emscripten strip-producers emit-target-features dwarf";

const IGNORED_WITH_VALUE: &str = "pass-arg pa skip-pass sp no-inline always-inline-max-function-size aimfs \
    flexible-inline-max-function-size fimfs one-caller-inline-max-function-size ocimfs partial-inlining-ifs pii \
    inline-max-combined-binary-size imcbs";

/// Passes whose only effect is a smaller or faster module. Any of them asks for our whole pipeline.
const OPTIMIZATIONS: &str = "avoid-reinterprets coalesce-locals coalesce-locals-learning code-folding code-pushing \
    const-hoisting dae dae-optimizing dce directize duplicate-function-elimination duplicate-import-elimination flatten \
    generate-stack-ir gufa gufa-optimizing heap2local inlining inlining-optimizing licm local-cse memory-packing \
    merge-blocks merge-locals merge-similar-functions once-reduction optimize-added-constants \
    optimize-added-constants-propagate optimize-instructions optimize-stack-ir pick-load-signs precompute \
    precompute-propagate remove-unused-brs remove-unused-module-elements remove-unused-names \
    remove-unused-nonfunction-module-elements remove-unused-types reorder-functions reorder-globals reorder-locals \
    rereloop rse simplify-globals simplify-globals-optimizing simplify-locals ssa ssa-nomerge tuple-optimization vacuum";

pub fn version() -> String {
    let version = std::env::var("WASM_PREEXEC_WASM_OPT_VERSION").unwrap_or_else(|_| VERSION.into());
    format!("wasm-opt version {version} (wasm-preexec {})\n", env!("CARGO_PKG_VERSION"))
}

/// Our own flags pass through. Any other that is not listed here may have an effect that the caller needs.
pub fn translate(words: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let ours = crate::CommandLine::command();
    let (mut words, mut translated) = (words.into_iter(), Vec::new());
    let (mut level, mut keeps_names, mut strips_names) = (None, false, false);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let Some(flag) = text.strip_prefix('-').filter(|flag| !flag.is_empty()) else {
            translated.push(word);
            continue;
        };
        let flag = flag.trim_start_matches('-');
        let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.map(OsString::from).or_else(|| words.next()).unwrap_or_default();
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        let mut add = |flag: &str, value: OsString| translated.extend([flag.into(), value]);
        match name {
            "O0" => level = Some("-O0"),
            // Our own -O2 may trade size for start-up time, which no caller of wasm-opt expects.
            "O1" | "O2" | "O3" | "O4" => level = Some("-O1"),
            "O" | "Os" | "Oz" => level = Some("-Oz"),
            "optimize-level" | "ol" | "shrink-level" | "s" => drop(value()),
            "g" | "debuginfo" => keeps_names = true,
            "strip" | "strip-debug" => strips_names = true,
            "strip-dwarf" => add("--strip-section", ".debug_*".into()),
            "strip-target-features" => add("--strip-section", "target_features".into()),
            "o" => add("--output", value()),
            "ism" => add("--input-source-map", value()),
            "osm" => add("--output-source-map", value()),
            "osu" => add("--output-source-map-url", value()),
            "uim" => translated.push("--zero-filled-memory".into()),
            "S" | "q" | "h" | "help" => translated.push(word.clone()),
            _ if is_in(IGNORED) || name.starts_with("enable-") || name.starts_with("disable-") => {}
            _ if is_in(IGNORED_WITH_VALUE) => drop(value()),
            _ if is_in(OPTIMIZATIONS) => level = level.or(Some("-Oz")),
            _ if ours.get_arguments().any(|argument| argument.get_long() == Some(name)) => {
                translated.push(word.clone())
            }
            _ => bail!("this wasm-opt is wasm-preexec, which does not do {text}; use Binaryen's for this step"),
        }
    }
    let settings = [Some(level.unwrap_or("-O0")), (keeps_names && !strips_names).then_some("-g"), Some("-q")];
    Ok(settings.into_iter().flatten().map(OsString::from).chain(translated).collect())
}
