//! Which passes need not look at a body again.

/// Holds one bit for each function pass. Whoever changes a body other than through
/// [`Body::edit`](crate::Body::edit) resets this to its default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settled {
    /// The passes since which the body has not changed.
    pub exactly: u16,
    /// The passes since which it has changed little for its size.
    pub nearly: u16,
    churn: u32,
}

/// A change to one op in this many is not little.
const TOLERANCE: usize = 40;

impl Settled {
    pub(crate) fn note_change(&mut self, old_length: usize, length: usize) {
        self.exactly = 0;
        self.churn += 1 + old_length.abs_diff(length) as u32;
        if self.churn as usize * TOLERANCE >= length {
            *self = Settled::default();
        }
    }
}
