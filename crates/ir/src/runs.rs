//! Where the bytes are that a blank memory needs segments for.

use std::ops::Range;

/// The ranges that hold every nonzero byte. Two that at most `max_gap` zeros part are one.
pub fn nonzero_runs(bytes: &[u8], max_gap: usize) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += 16 * bytes[at..].as_chunks().0.iter().take_while(|&&chunk| chunk == [0; 16]).count();
        let start = at + bytes[at..].iter().position(|&byte| byte != 0)?;
        at = start + 1;
        while let Some(last) = bytes[at..bytes.len().min(at + max_gap + 1)].iter().rposition(|&byte| byte != 0) {
            at += last + 1;
        }
        Some(start..at)
    })
}

/// Joins sorted `runs` over their narrowest gaps until at most `limit` remain, or one.
pub fn join_closest(runs: &mut Vec<Range<usize>>, limit: usize) {
    let excess = runs.len().saturating_sub(limit.max(1));
    if excess == 0 {
        return;
    }
    let mut gaps: Vec<_> = runs.windows(2).map(|pair| (pair[1].start - pair[0].end, pair[1].start)).collect();
    let widest_joined = *gaps.select_nth_unstable(excess - 1).1;
    runs.dedup_by(|next, run| {
        let joins = (next.start - run.end, next.start) <= widest_joined;
        if joins {
            run.end = next.end;
        }
        joins
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_join_over_short_gaps_and_then_over_the_narrowest() {
        let mut bytes = [0; 100];
        [1, 4, 8, 60, 70, 99].into_iter().for_each(|at| bytes[at] = 1);
        let mut runs: Vec<_> = nonzero_runs(&bytes, 2).collect();
        assert_eq!(runs, [1..5, 8..9, 60..61, 70..71, 99..100]);
        join_closest(&mut runs, 3);
        assert_eq!(runs, [1..9, 60..71, 99..100]);
    }
}
