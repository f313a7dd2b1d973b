//! What code may do, and which code it may change places with.

bitflags::bitflags! {
    /// What code may do besides computing its results and using locals.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Memories, tables, segments and GC objects.
        const READS_HEAP = 1;
        const WRITES_HEAP = 1 << 1;
        const READS_GLOBALS = 1 << 2;
        const WRITES_GLOBALS = 1 << 3;
        const TRAPS = 1 << 4;
        /// Branches, returns, throws, or runs for ever.
        const DIVERTS = 1 << 5;

        const READS = Self::READS_HEAP.bits() | Self::READS_GLOBALS.bits();
        const WRITES = Self::WRITES_HEAP.bits() | Self::WRITES_GLOBALS.bits();
    }
}

impl Effects {
    /// Whether the code may go when its results are not used.
    #[inline]
    pub fn is_removable(self) -> bool {
        Effects::READS.contains(self)
    }

    /// The effects that these must stay in order with. Two traps may change places, since a trap's kind may change.
    #[inline]
    pub fn conflicts(self) -> Effects {
        let when = |mine: Effects, theirs: Effects| if self.intersects(mine) { theirs } else { Effects::empty() };
        let visible = Effects::WRITES | Effects::TRAPS | Effects::DIVERTS;
        when(Effects::READS_HEAP, Effects::WRITES_HEAP)
            | when(Effects::READS_GLOBALS, Effects::WRITES_GLOBALS)
            | when(Effects::WRITES_HEAP, Effects::READS_HEAP)
            | when(Effects::WRITES_GLOBALS, Effects::READS_GLOBALS)
            | when(Effects::TRAPS, visible.difference(Effects::TRAPS))
            | when(Effects::WRITES | Effects::DIVERTS, visible)
    }
}
