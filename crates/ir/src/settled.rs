//! Which passes need not look at a body again.

/// How much a body may have changed since a pass saw it, for that pass to be spared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    NoChange,
    /// A few percent of its length.
    LittleChange,
}

/// Holds one bit for each function pass. [`Code`](crate::Code) forgets it on any change that
/// [`Body::edit`](crate::Body::edit) does not account for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settled {
    /// The passes since which the body has not changed.
    exactly: u64,
    /// The passes since which it has changed little for its size.
    nearly: u64,
    churn: usize,
}

/// A change to one op in this many is not little.
const LITTLE: usize = 40;

impl Settled {
    /// Passes are numbered below this.
    pub const MOST_PASSES: usize = u64::BITS as usize;

    pub fn has_seen(self, pass: usize, tolerance: Tolerance) -> bool {
        let passes = match tolerance {
            Tolerance::NoChange => self.exactly,
            Tolerance::LittleChange => self.nearly,
        };
        passes & (1 << pass) != 0
    }

    pub(crate) fn note_pass(&mut self, pass: usize) {
        self.exactly |= 1 << pass;
        self.nearly |= 1 << pass;
    }

    pub(crate) fn note_change(&mut self, old_length: usize, length: usize) {
        self.exactly = 0;
        self.churn += 1 + old_length.abs_diff(length);
        if self.churn * LITTLE >= length {
            *self = Settled::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Body, Op, Settled, Tolerance};

    #[test]
    fn only_an_edit_that_says_what_it_did_keeps_a_body_settled() {
        let last = Settled::MOST_PASSES - 1;
        let seen = |body: &Body| {
            [Tolerance::NoChange, Tolerance::LittleChange].map(|it| body.code.settled().has_seen(last, it))
        };
        let mut body = Body { code: (0..1000).map(Op::i32).collect(), ..Body::default() };
        body.edit_as(last, |_| false);
        assert_eq!(seen(&body), [true, true]);

        body.edit(|body| body.code.replace_ops(|op| (op == Op::i32(0)).then_some(Op::i32(1))));
        assert_eq!(seen(&body), [false, true]);

        body.code[0] = Op::i32(2);
        assert_eq!(seen(&body), [false, false]);
    }
}
