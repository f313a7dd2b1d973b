//! What the caller can choose. The doc comments are also the command line's help.

use crate::error::Error;
use crate::plan::Step;
use analysis::cost::Model;
use sandbox::Options as PreexecOptions;
use size::Metric;
use toolchains::entries;

/// How hard to optimize, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// `-O0`: only re-encodes the module.
    None,
    /// `-O1`: shrinks, but adds no call to a path that may be hot.
    Speed,
    /// `-O2` to `-O4`: like `Speed`, and bakes whatever makes start-up faster, even if the module grows.
    StartUp,
    /// `-O`, `-Os` and `-Oz`: shrinks as far as it can.
    #[default]
    Size,
}

impl std::str::FromStr for Level {
    type Err = &'static str;

    fn from_str(level: &str) -> Result<Level, Self::Err> {
        match level {
            "0" => Ok(Level::None),
            "1" => Ok(Level::Speed),
            "2" | "3" | "4" => Ok(Level::StartUp),
            "s" | "z" => Ok(Level::Size),
            _ => Err("the levels are 0 to 4, s and z"),
        }
    }
}

impl std::str::FromStr for Step {
    type Err = Error;

    fn from_str(name: &str) -> Result<Step, Error> {
        Step::optional().find(|step| step.name() == name.trim()).ok_or_else(|| {
            Error::Options(format!(
                "the passes are {}",
                Step::optional().map(Step::name).collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

/// A proposal whose instructions can be replaced by older ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Lowering {
    /// `i32.extend8_s` and the like
    SignExtension,
    /// `memory.copy` and `memory.fill`
    CopyFill,
    /// `i32.trunc_sat_f32_s` and the like
    Saturation,
}

impl Lowering {
    fn step(self) -> Step {
        let name = match self {
            Lowering::SignExtension => "lower-sign-extension",
            Lowering::CopyFill => "lower-copy-fill",
            Lowering::Saturation => "lower-saturation",
        };
        Step::Pass(passes::Pass::named(name).expect("the catalogue has this pass"))
    }
}

/// The settings of [`optimize`](crate::optimize). The default is that of the command line.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct Options {
    /// s or z: smallest; 1: no calls added to hot paths; 2 to 4: also the fastest start-up; 0: only re-encode
    #[cfg_attr(feature = "cli", arg(short = 'O', default_value = "z"))]
    pub level: Level,

    /// The size to make smallest: raw, gzip or brotli [default: brotli]
    #[cfg_attr(feature = "cli", arg(long))]
    pub metric: Option<Metric>,

    /// Keep names and debug information
    #[cfg_attr(feature = "cli", arg(short = 'g', long))]
    pub debug_info: bool,

    /// The input's source map, to be rewritten for the output.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub source_map: Option<crate::SourceMap>,

    /// For a module that wasm-bindgen wrote: the file that it read, which was linked with --emit-relocs
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub linked: Option<std::path::PathBuf>,

    /// Set while emcc has yet to read the module, which then stays in the shape that it expects.
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub for_emcc: Option<toolchains::emscripten::UnusedImports>,

    /// Keep the names in a map beside the output, OUTPUT.symbols, which `size`, `why`, `diff` and `check` read
    #[cfg_attr(feature = "cli", arg(long))]
    pub symbol_map: bool,

    /// Promise that an imported memory holds only zeros when the module is instantiated
    #[cfg_attr(feature = "cli", arg(long))]
    pub zero_filled_memory: bool,

    /// Promise that no Rust code writes its own table in the layout of a trait object's, so that uncalled methods can go
    #[cfg_attr(feature = "cli", arg(long))]
    pub trust_rust_vtables: bool,

    /// Also drop this custom section, such as target_features; a * matches any text
    #[cfg_attr(feature = "cli", arg(long = "strip-section", value_name = "NAME"))]
    pub stripped_sections: Vec<String>,

    /// Fail if the output uses this proposal, such as simd or sign-extension
    #[cfg_attr(feature = "cli", arg(long = "disable-feature", value_name = "NAME", value_delimiter = ','))]
    pub disabled_features: Vec<String>,

    /// Replace the instructions of this proposal, for engines that lack it
    #[cfg_attr(feature = "cli", arg(long = "lower", value_name = "PROPOSAL", value_delimiter = ','))]
    pub lowered: Vec<Lowering>,

    /// Run no start-up code at build time
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_preexec: bool,

    /// Run only these passes, in this order
    #[cfg_attr(feature = "cli", arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Passes"))]
    pub passes: Option<Vec<Step>>,

    /// Leave a pass out
    #[cfg_attr(
        feature = "cli",
        arg(long = "skip-pass", value_name = "PASS", value_delimiter = ',', help_heading = "Passes")
    )]
    pub skipped: Vec<Step>,

    /// Which functions may be inlined.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub inlining: Inlining,

    /// Which start-up code runs at build time, and what it may see.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub preexec: PreexecOptions,
}

/// Limits on inlining, under wasm-opt's names. A function's size is its number of instructions.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Passes"))]
pub struct Inlining {
    /// Never inline the functions of this name; a * matches any text
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATTERN"))]
    pub no_inline: Vec<String>,

    /// Inline every function up to this size, and no bigger one that has several callers
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", hide = true))]
    pub always_inline_max_function_size: Option<usize>,

    /// Inline no bigger function that has several callers
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", hide = true))]
    pub flexible_inline_max_function_size: Option<usize>,

    /// Inline no bigger function that has one caller
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", hide = true))]
    pub one_caller_inline_max_function_size: Option<usize>,

    /// Let no function grow past this many bytes by inlining
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", hide = true))]
    pub inline_max_combined_binary_size: Option<usize>,
}

impl Options {
    /// The steps between reading and writing.
    pub(crate) fn plan(&self) -> Result<Vec<Step>, Error> {
        let mut steps = match (&self.passes, self.level) {
            (Some(passes), _) => passes.clone(),
            (None, Level::None) => Vec::new(),
            (None, _) => vec![Step::Preexec, Step::SeeThrough, Step::Minify],
        };
        steps.retain(|&step| !(self.skipped.contains(&step) || self.no_preexec && step == Step::Preexec));
        // The analyses before this point understand the instructions better than what replaces them.
        let minify = steps.iter().rposition(|&step| step == Step::Minify).unwrap_or(steps.len());
        steps.splice(minify..minify, self.lowered.iter().map(|lowering| lowering.step()));
        if !steps.contains(&Step::Preexec) && self.depends_on_preexec() {
            let conflict =
                "--snapshot, --strict, --rename-func and --drop-init-func need pre-execution, which is turned off";
            return Err(Error::Options(conflict.into()));
        }
        Ok(steps)
    }

    /// Whether a host will count on what pre-execution does.
    pub fn depends_on_preexec(&self) -> bool {
        let PreexecOptions { snapshot, strict, rename_func, drop_init_func, keep_init_func, .. } = &self.preexec;
        !snapshot.is_empty() || *strict || !rename_func.is_empty() || *drop_init_func || *keep_init_func == Some(false)
    }

    /// Whether the user asked for something that has to be done even if the module grows.
    pub(crate) fn may_grow(&self) -> bool {
        self.passes.is_some() || !self.lowered.is_empty()
    }

    pub(crate) fn metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::Brotli)
    }

    pub(crate) fn model(&self) -> Model {
        match self.metric() {
            Metric::Raw => Model::Raw,
            Metric::Gzip => Model::GZIP,
            Metric::Brotli => Model::BROTLI,
        }
    }

    pub(crate) fn preexec_settings(&self) -> PreexecOptions {
        PreexecOptions {
            start_up_first: self.preexec.start_up_first || self.level == Level::StartUp,
            zero_filled_memory: self.preexec.zero_filled_memory || self.zero_filled_memory,
            model: self.model(),
            max_segments: self.preexec.max_segments.or(Some(passes::MOST_SEGMENTS as u32)),
            ..self.preexec.clone()
        }
    }

    /// Whether the user asked to drop the custom section of this name.
    pub(crate) fn strips(&self, section: &str) -> bool {
        self.stripped_sections.iter().any(|pattern| ir::matches_pattern(pattern, section))
    }

    /// The proposals that the output may use.
    pub(crate) fn allowed_features(&self) -> Result<ir::Features, Error> {
        let mut allowed = ir::FEATURES;
        for name in &self.disabled_features {
            let Some(feature) = ir::Features::from_name(&name.trim().to_uppercase().replace('-', "_")) else {
                let names: Vec<_> = ir::FEATURES.iter_names().map(|(name, _)| name).collect();
                let names = names.join(", ").to_lowercase().replace('_', "-");
                return Err(Error::Options(format!("no feature is called {name}; the features are {names}")));
            };
            allowed.remove(feature);
        }
        Ok(allowed)
    }

    pub(crate) fn wanted_descriptions(&self) -> debug::Wanted<'_> {
        debug::Wanted::new(self.debug_info, self.source_map.as_ref(), |name| !self.strips(name))
    }

    pub(crate) fn pass_settings(&self) -> passes::Settings {
        let well_known = entries::WELL_KNOWN.into_iter().chain([entries::COMMAND]).map(String::from);
        passes::Settings {
            level: match self.level {
                Level::Speed | Level::StartUp => passes::Level::Speed,
                Level::None | Level::Size => passes::Level::Size,
            },
            zero_filled_memory: self.zero_filled_memory,
            max_segments: self.preexec.max_segments.map(|limit| limit as usize),
            model: self.model(),
            entries: well_known.chain(self.preexec.init.iter().cloned()).collect(),
            inlining: passes::Inlining {
                never: self.inlining.no_inline.clone(),
                always_up_to: self.inlining.always_inline_max_function_size,
                called_once_up_to: self.inlining.one_caller_inline_max_function_size,
                called_often_up_to: self.inlining.flexible_inline_max_function_size,
                most_bytes: self.inlining.inline_max_combined_binary_size,
            },
            skipped: self.skipped.iter().map(|step| step.name()).collect(),
        }
    }
}
