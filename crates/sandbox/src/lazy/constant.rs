//! The one question that lazy statics ask of the analysis of the whole program.

use ir::Module;
use ir::link::Ranges;

/// The bytes of objects that no code and no host ever writes.
pub(super) fn never_written(module: &Module) -> Ranges {
    analysis::points_to::PointsTo::of(module).map(|found| found.unchanging).unwrap_or_default()
}
