//! What the user has chosen, as the passes need it.

use analysis::cost::Model;
use ir::{FuncId, Item, Module};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// `-O1` to `-O4`: nothing adds a call to a path that may be hot.
    Speed,
    /// `-O`, `-Os` and `-Oz`.
    #[default]
    Size,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub level: Level,
    pub model: Model,
    /// The user's promise that an imported memory starts blank.
    pub zero_filled_memory: bool,
    /// How many data segments a memory may be split into, if fewer than engines allow.
    pub max_segments: Option<usize>,
    /// The exports that run start-up code, if the module has them.
    pub entries: Vec<String>,
    pub inlining: Inlining,
    /// The names of the passes to leave out.
    pub skipped: Vec<&'static str>,
}

impl Settings {
    /// Whether a few raw bytes are worth slower code. Compressed, such savings come to nothing.
    pub(crate) fn trades_time_for_bytes(&self) -> bool {
        self.level == Level::Size && self.model == Model::Raw
    }
}

/// The user's limits on inlining. A function's size is its number of instructions.
#[derive(Clone, Debug, Default)]
pub struct Inlining {
    /// Patterns for the names of the functions that stay.
    pub never: Vec<String>,
    /// A function up to this size is inlined even where that does not pay.
    pub always_up_to: Option<usize>,
    pub called_once_up_to: Option<usize>,
    pub called_often_up_to: Option<usize>,
    /// No function grows past this many bytes.
    pub most_bytes: Option<usize>,
}

impl Inlining {
    /// A function without a name goes by its index in the input.
    pub(crate) fn forbids(&self, module: &Module, func: FuncId) -> bool {
        self.never.iter().any(|pattern| match module.names.get(&Item::Func(func)) {
            Some(name) => ir::matches_pattern(pattern, name),
            None => ir::matches_pattern(pattern, &func.0.to_string()),
        })
    }
}
