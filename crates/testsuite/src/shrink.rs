//! Makes a module smaller while it stays interesting, by editing the lines of its text.

use crate::text;
use std::ops::Range;

/// The longest run of instructions that is tried as one expression or statement.
const LONGEST_RUN: usize = 8;
const STAND_INS: [&str; 4] = ["i32.const 1", "i64.const 1", "f32.const 1", "f64.const 1"];

pub fn shrink(module: &[u8], is_interesting: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut best = module.to_vec();
    let mut lines: Vec<_> = text(module).lines().map(str::to_owned).collect();
    let mut accepts = |lines: &[String]| {
        let module = wat::parse_str(lines.join("\n")).ok().filter(|module| ir::validate(module).is_ok());
        module.filter(|module| is_interesting(module)).map(|module| best = module).is_some()
    };
    // Big steps first, since each trial costs as much as the module is long.
    for edits in [large_edits, large_edits, small_edits, large_edits, small_edits, large_edits] {
        let mut at = lines.len();
        while let Some(previous) = at.min(lines.len()).checked_sub(1) {
            at = previous;
            let smaller = edits(&lines, at).into_iter().find_map(|(range, replacement)| {
                Some([&lines[..range.start], &replacement, &lines[range.end..]].concat()).filter(|lines| accepts(lines))
            });
            if let Some(smaller) = smaller {
                lines = smaller;
                at += 1;
            }
        }
    }
    best
}

/// Lines, and fewer lines to put in their place.
type Edit = (Range<usize>, Vec<String>);

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether the line parts or closes the function or scope above it.
fn is_marker(line: &str) -> bool {
    [")", "end", "else", "catch", "delegate"].iter().any(|marker| line.trim_start().starts_with(marker))
}

/// Where the item, scope or instruction that begins at `at` ends.
fn end_of(lines: &[String], at: usize) -> usize {
    let depth = indent(&lines[at]);
    let is_within = |line: &&String| indent(line) > depth || (indent(line) == depth && is_marker(line));
    at + 1 + lines[at + 1..].iter().take_while(is_within).count()
}

fn line_at(depth: usize, instruction: &str) -> String {
    " ".repeat(depth) + instruction
}

/// Removes an item or a scope, or empties one.
fn large_edits(lines: &[String], at: usize) -> Vec<Edit> {
    let (end, depth) = (end_of(lines, at), indent(&lines[at]));
    let is_item = lines[at].starts_with("  (");
    if depth == 0 || is_marker(&lines[at]) || !(is_item || end - at > 1) {
        return Vec::new();
    }
    let mut edits = vec![(at..end, Vec::new())];
    if end - at > 2 {
        let inside = at + 1..end - 1;
        edits.push((inside.clone(), Vec::new()));
        let stand_ins = STAND_INS.iter().chain(&["unreachable"]).filter(|_| inside.len() > 1);
        edits.extend(stand_ins.map(|stand_in| (inside.clone(), vec![line_at(depth + 2, stand_in)])));
        edits.push((at..end, lines[inside].iter().map(|line| line.replacen("  ", "", 1)).collect()));
    }
    edits
}

/// Removes a run of instructions, or puts a constant for it.
fn small_edits(lines: &[String], at: usize) -> Vec<Edit> {
    let depth = indent(&lines[at]);
    let continues = |&end: &usize| lines.get(end).is_some_and(|line| indent(line) == depth && !is_marker(line));
    let ends = std::iter::successors(Some(at), |end| continues(end).then(|| end_of(lines, *end)));
    let mut edits = Vec::new();
    for end in ends.skip(1).take(LONGEST_RUN).filter(|_| depth > 2) {
        edits.push((at..end, Vec::new()));
        let stand_ins = STAND_INS.iter().filter(|stand_in| {
            let last = lines[end - 1].trim_start();
            end - at > 1 && (stand_in.starts_with("i32") || last.starts_with(&stand_in[..3]))
        });
        edits.extend(stand_ins.map(|stand_in| (at..end, vec![line_at(depth, stand_in)])));
    }
    edits
}
