//! What the hosts in both engines agree on.

/// How much of each memory an import looks at. All of it is compared after each export.
pub(super) const BYTES_IN_VIEW: usize = 4096;
/// How much of each memory the host writes to.
pub(super) const BYTES_IN_REACH: usize = 64;
/// The last line of a run that hit a limit on time or depth.
pub(super) const EXHAUSTED: &str = "exhausted";

/// One line for each event, or the reason why the engine refuses the module.
pub(super) type Transcript = Result<Vec<String>, String>;

/// The exports to call, in order. State is not looked at before an entry has run.
pub(super) struct Calls<'a> {
    pub entries: Vec<&'a str>,
    /// Each has its own seed for the host's choices, so that a fault survives the removal of other exports.
    pub others: Vec<(&'a str, u16)>,
}
