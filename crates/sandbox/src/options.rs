//! What the user may ask of pre-execution.

use std::path::PathBuf;

/// The default runs the well-known entries, grants nothing, and bakes only what makes the module smaller.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args), group(id = "preexec"), command(next_help_heading = "Pre-execution"))]
pub struct Options {
    /// An export that the host calls once at start-up. It is baked as far as that pays
    #[cfg_attr(feature = "clap", arg(long, value_name = "EXPORT"))]
    pub init: Vec<String>,

    /// An export that the host may never call. It is baked whole, whatever the size
    #[cfg_attr(feature = "clap", arg(long, short = 'f', visible_alias = "init-func", value_name = "EXPORT"))]
    pub snapshot: Vec<String>,

    /// Emscripten's JavaScript, to find the minified name of the constructor export in
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE.js"))]
    pub glue: Option<PathBuf>,

    /// Fail unless every entry is baked whole
    #[cfg_attr(feature = "clap", arg(long))]
    pub strict: bool,

    /// Bake every entry whole, then export the function SRC as DST, in place of any DST
    #[cfg_attr(feature = "clap", arg(long, short = 'r', alias = "func-rename", value_name = "DST=SRC"))]
    #[cfg_attr(feature = "clap", arg(value_parser = assignment::<String>))]
    pub rename_func: Vec<(String, String)>,

    /// Bake every entry whole, then remove the entries' exports, except `_start` and those that glue code calls
    #[cfg_attr(feature = "clap", arg(long))]
    pub drop_init_func: bool,

    /// Wizer's spelling: `false` is --drop-init-func
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true"))]
    #[cfg_attr(feature = "clap", arg(value_name = "BOOL", conflicts_with = "drop_init_func"))]
    pub keep_init_func: Option<bool>,

    /// Imports that return nothing and change nothing: start-up runs past them, and makes the calls at run time.
    /// Matches NAME or MODULE.NAME, with `*` for any text
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATTERN", value_delimiter = ','))]
    pub replay_import: Vec<String>,

    /// A module whose functions answer the imports from NAME at build time. Its own state is not saved
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME=FILE", value_parser = assignment::<PathBuf>))]
    pub preload: Vec<(String, PathBuf)>,

    /// Answer start-up's WASI calls at build time, granting only what the flags below name
    #[cfg_attr(feature = "clap", arg(long))]
    pub allow_wasi: bool,

    /// An environment variable to freeze. Without a value it takes the build's
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME[=VALUE]", requires = "allow_wasi"))]
    pub env: Vec<String>,

    /// Freeze the build's whole environment
    #[cfg_attr(feature = "clap", arg(long, value_name = "BOOL", requires = "allow_wasi", action = clap::ArgAction::Set))]
    #[cfg_attr(feature = "clap", arg(num_args = 0..=1, default_value = "false", default_missing_value = "true"))]
    pub inherit_env: bool,

    /// Let start-up read the build's standard input
    #[cfg_attr(feature = "clap", arg(long, value_name = "BOOL", requires = "allow_wasi", action = clap::ArgAction::Set))]
    #[cfg_attr(feature = "clap", arg(num_args = 0..=1, default_value = "false", default_missing_value = "true"))]
    pub inherit_stdio: bool,

    /// A directory that start-up may read
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOST[::GUEST]", requires = "allow_wasi"))]
    pub dir: Vec<String>,

    /// Wizer's spelling of --dir, with the guest's path first
    #[cfg_attr(feature = "clap", arg(long, value_name = "GUEST::HOST", requires = "allow_wasi"))]
    pub mapdir: Vec<String>,

    /// Freeze what start-up reads from the build's clocks
    #[cfg_attr(feature = "clap", arg(long, requires = "allow_wasi"))]
    pub allow_clock: bool,

    /// Freeze random bytes, which every instance then shares
    #[cfg_attr(feature = "clap", arg(long, requires = "allow_wasi"))]
    pub allow_random: bool,

    /// Lazy statics to leave for run time. Matches a name as the report gives it, with `*` for any text
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATTERN"))]
    pub keep_lazy: Vec<String>,

    /// Your promise that nothing empties these lazy statics once they are forced, as `OnceLock::take` would
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATTERN"))]
    pub never_reset: Vec<String>,

    /// About how many instructions start-up may run [default: 1000000000, or fewer when size comes first]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub fuel: Option<u64>,

    /// How much memory start-up may use, in MiB [default: 256]
    #[cfg_attr(feature = "clap", arg(long, value_name = "MIB"))]
    pub max_memory: Option<u32>,

    /// How deep start-up's calls may nest [default: 20000]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000)))]
    pub max_depth: Option<u32>,

    /// How many data segments a baked memory may take [default: 10000]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000)))]
    pub max_segments: Option<u32>,

    /// Of the well-known exports, only these are entries. The start function always is one.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub only_exports: Option<Vec<String>>,

    /// Wizer's feature switches, which are accepted and ignored: features are detected.
    #[cfg_attr(feature = "clap", arg(long = "wasm-bulk-memory", value_name = "BOOL", hide = true))]
    #[cfg_attr(feature = "clap", arg(aliases = ["wasm-simd", "wasm-multi-value", "wasm-multi-memory", "wasm-reference-types"]))]
    pub wizer_features: Vec<bool>,

    /// How bytes are priced.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub model: analysis::cost::Model,

    /// Bakes whatever makes start-up faster, even if the module grows.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub start_up_first: bool,

    /// The user's promise that an imported memory is blank at instantiation.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub zero_filled_memory: bool,
}

#[cfg(feature = "clap")]
fn assignment<T: for<'a> From<&'a str>>(text: &str) -> Result<(String, T), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it has no `=`")
}

impl Options {
    pub(crate) fn memory_limit(&self) -> u64 {
        u64::from(self.max_memory.unwrap_or(256)) << 20
    }

    pub(crate) fn depth_limit(&self) -> usize {
        self.max_depth.unwrap_or(20_000) as usize
    }

    pub(crate) fn segment_limit(&self) -> usize {
        self.max_segments.unwrap_or(10_000) as usize
    }

    pub(crate) fn puts_size_first(&self) -> bool {
        !self.start_up_first && !self.strict
    }

    pub(crate) fn drops_entries(&self) -> bool {
        self.drop_init_func || self.keep_init_func == Some(false)
    }

    /// The flag, if any, after which the host can no longer run what an entry leaves undone.
    pub(crate) fn reshapes_exports(&self) -> Option<&'static str> {
        let renames = (!self.rename_func.is_empty()).then_some("--rename-func");
        renames.or(self.drops_entries().then_some("--drop-init-func"))
    }
}
