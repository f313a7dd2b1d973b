//! Where control goes in a body that is being run.

use ir::{Body, Label};

/// The positions of each label's markers. Control goes on after the position that a method gives.
pub(crate) struct Scopes(Vec<Markers>);

#[derive(Clone, Copy, Default)]
struct Markers {
    /// A loop's opener, or another scope's end.
    target: usize,
    /// The `else`, or the end if there is none.
    other_arm: usize,
}

impl Scopes {
    pub fn of(body: &Body) -> Scopes {
        let mut markers = vec![Markers::default(); body.scopes.len()];
        markers[Label::FUNCTION].target = body.code.len();
        for (at, op) in body.code.iter().enumerate().rev() {
            op.closes().into_iter().for_each(|label| markers[label] = Markers { target: at, other_arm: at });
            op.divides().into_iter().for_each(|label| markers[label].other_arm = at);
            op.opens()
                .into_iter()
                .filter(|&label| body.scopes[label].is_loop)
                .for_each(|label| markers[label].target = at);
        }
        Scopes(markers)
    }

    pub fn target(&self, label: Label) -> usize {
        self.0[label].target
    }

    pub fn other_arm(&self, label: Label) -> usize {
        self.0[label].other_arm
    }
}
