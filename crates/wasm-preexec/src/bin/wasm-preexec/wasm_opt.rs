//! Stands in for `wasm-opt`, by translating its command line into ours.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use wasm_preexec::Step;

/// Emscripten and TinyGo check this number, and trunk compares it with the project's pin.
const VERSION: &str = "123";

/// Flags that allow what we never do, or ask for what we always do.
const ALREADY_MET: &str = "all-features all mvp-features mvp detect-features no-validation n closed-world cw converge c \
    low-memory-unused lmu ignore-implicit-traps iit traps-never-happen tnh fast-math ffm inline-functions-with-loops \
    ifwl post-emscripten strip-producers strip-toolchain-annotations no-partial-inline";

/// Passes whose only effect is a smaller or faster module, by the passes of ours that do their work. Any of them asks
/// for our whole pipeline.
const OPTIMIZATIONS: &[(&str, &str)] = &[
    ("branches,ifs", "remove-unused-brs"),
    ("casts", "optimize-casts"),
    ("coalesce", "coalesce-locals coalesce-locals-learning merge-locals"),
    ("dce", "remove-unused-module-elements remove-unused-nonfunction-module-elements remove-unused-types"),
    ("direct-calls", "directize"),
    ("duplicates", "duplicate-function-elimination"),
    ("globals", "simplify-globals simplify-globals-optimizing"),
    ("inline", "inlining inlining-optimizing"),
    ("layout", "reorder-functions reorder-globals reorder-types"),
    ("pack-data,pack-passive", "memory-packing"),
    ("peephole", "optimize-instructions"),
    ("propagate", "local-cse precompute precompute-propagate rse"),
    ("renumber", "reorder-locals"),
    ("signatures", "dae dae-optimizing dae2"),
    ("similar", "merge-similar-functions"),
    ("sink", "simplify-locals simplify-locals-nostructure simplify-locals-notee simplify-locals-notee-nostructure"),
    ("stack", "optimize-stack-ir"),
    ("summarize", "generate-global-effects"),
    ("tails", "code-folding"),
    (
        "",
        "abstract-type-refining avoid-reinterprets cfp cfp-reftest code-pushing const-hoisting constraint-analysis dce \
         discard-global-effects duplicate-import-elimination flatten generate-stack-ir global-refining gsi gto gufa \
         gufa-cast-all gufa-optimizing heap-store-optimization heap2local inline-main licm local-subtyping merge-blocks \
         minimize-rec-groups monomorphize once-reduction optimize-added-constants optimize-added-constants-propagate \
         optimize-for-js pick-load-signs remove-unused-names rereloop roundtrip \
         signature-pruning signature-refining ssa ssa-nomerge tuple-optimization type-finalizing type-merging \
         type-refining type-refining-gufa type-ssa type-unfinalizing unsubtyping untee vacuum",
    ),
];

/// The short and the long name of each.
const INLINING_LIMITS: &[(&str, &str)] = &[
    ("aimfs", "always-inline-max-function-size"),
    ("fimfs", "flexible-inline-max-function-size"),
    ("ocimfs", "one-caller-inline-max-function-size"),
    ("imcbs", "inline-max-combined-binary-size"),
];

/// Our names for Binaryen's features. We read none of its others.
const FEATURES: &[(&str, &str)] = &[
    ("bulk-memory", "bulk-memory"),
    ("bulk-memory-opt", "bulk-memory-opt"),
    ("call-indirect-overlong", "call-indirect-overlong"),
    ("custom-page-sizes", "custom-page-sizes"),
    ("exception-handling", "exceptions,legacy-exceptions"),
    ("extended-const", "extended-const"),
    ("gc", "gc,function-references"),
    ("memory64", "memory64"),
    ("multimemory", "multi-memory"),
    ("multivalue", "multi-value"),
    ("mutable-globals", "mutable-global"),
    ("nontrapping-float-to-int", "saturating-float-to-int"),
    ("reference-types", "reference-types"),
    ("relaxed-simd", "relaxed-simd"),
    ("sign-ext", "sign-extension"),
    ("simd", "simd"),
    ("tail-call", "tail-call"),
    ("threads", "threads"),
    ("wide-arithmetic", "wide-arithmetic"),
];

pub fn version() -> String {
    let version = std::env::var("WASM_PREEXEC_WASM_OPT_VERSION").unwrap_or_else(|_| VERSION.into());
    format!("wasm-opt version {version} (wasm-preexec {})\n", env!("CARGO_PKG_VERSION"))
}

/// Each flag has its effect or is refused. Our own pass through.
pub fn translate(words: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut words = words.into_iter();
    let mut translation = Translation::default();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let Some(flag) = text.strip_prefix('-').filter(|flag| !flag.is_empty()) else {
            translation.words.push(word);
            continue;
        };
        let flag = flag.trim_start_matches('-');
        let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let value =
            || attached.map(OsString::from).or_else(|| words.next()).with_context(|| format!("{text} needs a value"));
        if !translation.add_flag(name, value)? {
            let is_ours =
                matches!(name, "S" | "h" | "help") || our_flags().get_arguments().any(|it| is_named(it, name));
            ensure!(is_ours, "this wasm-opt is wasm-preexec, which does not do {text}; use Binaryen's for this step");
            translation.words.push(word);
        }
    }
    Ok(translation.finish())
}

fn our_flags() -> clap::Command {
    crate::optimize::Arguments::augment_args(clap::Command::new("wasm-opt"))
}

fn is_named(argument: &clap::Arg, name: &str) -> bool {
    argument.get_long() == Some(name) || argument.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// The passes of ours that do the work of this one of Binaryen's.
fn counterparts(pass: &str) -> Option<&'static str> {
    OPTIMIZATIONS.iter().find(|(_, theirs)| is_listed(theirs, pass)).map(|&(ours, _)| ours)
}

#[derive(Default)]
struct Translation {
    words: Vec<OsString>,
    optimizes: bool,
    favours_speed: bool,
    keeps_names: bool,
    strips_names: bool,
    is_quiet: bool,
    disabled_features: BTreeSet<&'static str>,
}

impl Translation {
    fn add(&mut self, flag: &str, value: impl AsRef<OsStr>) {
        self.words.push(OsString::from_iter([flag.as_ref(), "=".as_ref(), value.as_ref()]));
    }

    /// Returns whether this is a flag of wasm-opt's that we honour.
    fn add_flag(&mut self, name: &str, value: impl FnOnce() -> Result<OsString>) -> Result<bool> {
        match name {
            "O0" => {}
            "O1" | "O2" | "O3" | "O4" => (self.optimizes, self.favours_speed) = (true, true),
            "O" | "Os" | "Oz" => (self.optimizes, self.favours_speed) = (true, false),
            "shrink-level" | "s" => self.favours_speed = value()? == "0",
            // We always work as hard as we can, and never inline a part of a function.
            "optimize-level" | "ol" | "partial-inlining-ifs" | "pii" => drop(value()?),
            "g" | "debuginfo" => self.keeps_names = true,
            "strip" | "strip-debug" => self.strips_names = true,
            "strip-dwarf" => self.add("--strip-section", ".debug_*"),
            "strip-target-features" => self.add("--strip-section", "target_features"),
            "q" | "quiet" => self.is_quiet = true,
            "o" => self.add("--output", value()?),
            "ism" => self.add("--input-source-map", value()?),
            "osm" => self.add("--output-source-map", value()?),
            "osu" => self.add("--output-source-map-url", value()?),
            "uim" => self.words.push("--zero-filled-memory".into()),
            "signext-lowering" => self.add("--lower", "sign-extension"),
            "llvm-memory-copy-fill-lowering" => self.add("--lower", "copy-fill"),
            "llvm-nontrapping-fptoint-lowering" => self.add("--lower", "saturation"),
            "no-stack-ir" => self.add("--skip-pass", "stack"),
            "skip-pass" | "sp" => self.skip(&value()?.to_string_lossy())?,
            "no-full-inline" => self.add("--no-inline", value()?),
            // Every other argument is a permission, or belongs to a pass that we refuse.
            "pass-arg" | "pa" => {
                if let Some(("no-inline" | "no-full-inline", pattern)) = value()?.to_string_lossy().split_once('@') {
                    self.add("--no-inline", pattern);
                }
            }
            _ if let Some(&(_, long)) =
                INLINING_LIMITS.iter().find(|(short, long)| name == *short || name == *long) =>
            {
                // wasm-opt reads -1 as the greatest number.
                let limit = value()?;
                self.add(&format!("--{long}"), if limit == "-1" { u32::MAX.to_string().into() } else { limit });
            }
            _ if let Some((switch @ ("enable" | "disable"), feature)) = name.split_once('-')
                && name != "disable-feature" =>
            {
                self.switch(feature, switch == "enable")
            }
            _ if counterparts(name).is_some() => self.optimizes = true,
            _ => return Ok(is_listed(ALREADY_MET, name)),
        }
        Ok(true)
    }

    /// Takes our names too, since our own messages advise them.
    fn skip(&mut self, passes: &str) -> Result<()> {
        for pass in passes.split(',') {
            let ours = if pass.parse::<Step>().is_ok() { Some(pass) } else { counterparts(pass) };
            match ours {
                Some("") => {}
                Some(ours) => self.add("--skip-pass", ours),
                None => bail!("--skip-pass {pass}: neither Binaryen nor wasm-preexec has an optimization of this name"),
            }
        }
        Ok(())
    }

    fn switch(&mut self, feature: &str, is_enabled: bool) {
        let Some(&(_, ours)) = FEATURES.iter().find(|(theirs, _)| *theirs == feature) else { return };
        if is_enabled {
            self.disabled_features.remove(ours);
        } else {
            self.disabled_features.insert(ours);
        }
    }

    fn finish(mut self) -> Vec<OsString> {
        for feature in std::mem::take(&mut self.disabled_features) {
            self.add("--disable-feature", feature);
        }
        let level = match (self.optimizes, self.favours_speed) {
            (false, _) => "-O0",
            // Our own -O2 may trade size for start-up time, which no caller of wasm-opt expects.
            (true, true) => "-O1",
            (true, false) => "-Oz",
        };
        let names = (self.keeps_names && !self.strips_names).then_some("-g");
        let report = if self.is_quiet { "-q" } else { "--notes-only" };
        [level, report].into_iter().chain(names).map(OsString::from).chain(self.words).collect()
    }
}
