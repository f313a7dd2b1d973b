//! Finds the nearest node that every path from the root to a node passes, by the Semi-NCA algorithm.

const NONE: u32 = u32::MAX;

/// Returns each node that the root reaches, but the root, with its immediate dominator. A node follows its dominator.
pub(crate) fn immediate_dominators(successors: &[Vec<u32>], predecessors: &[Vec<u32>], root: u32) -> Vec<(u32, u32)> {
    // From here on, a node is known by its place in a depth-first search.
    let (mut place_of, mut nodes, mut parent) = (vec![NONE; successors.len()], Vec::new(), Vec::new());
    let mut pending = vec![(root, 0)];
    while let Some((node, from)) = pending.pop() {
        if place_of[node as usize] == NONE {
            let place = nodes.len();
            place_of[node as usize] = place as u32;
            nodes.push(node);
            parent.push(from);
            pending.extend(successors[node as usize].iter().map(|&next| (next, place)));
        }
    }

    let mut semi: Vec<_> = (0..nodes.len()).collect();
    let (mut ancestor, mut least_semi, mut path) = (parent.clone(), semi.clone(), Vec::new());
    for place in (1..nodes.len()).rev() {
        for from in
            predecessors[nodes[place] as usize].iter().map(|&node| place_of[node as usize]).filter(|&it| it != NONE)
        {
            // Shortens the path from `from` through the places that are done, which are those above `place`.
            let from = from as usize;
            path.extend(
                std::iter::successors(Some(from), |&it| Some(ancestor[it])).take_while(|&it| ancestor[it] > place),
            );
            while let Some(lower) = path.pop() {
                least_semi[lower] = least_semi[lower].min(least_semi[ancestor[lower]]);
                ancestor[lower] = ancestor[ancestor[lower]];
            }
            semi[place] = semi[place].min(least_semi[from]);
        }
        least_semi[place] = semi[place];
    }

    let mut dominator = parent;
    for place in 1..nodes.len() {
        while dominator[place] > semi[place] {
            dominator[place] = dominator[dominator[place]];
        }
    }
    (1..nodes.len()).map(|place| (nodes[place], nodes[dominator[place]])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(successors: &[Vec<u32>], target: u32, avoided: u32) -> bool {
        let (mut seen, mut pending) = (vec![avoided], vec![0]);
        while let Some(node) = pending.pop() {
            if !seen.contains(&node) {
                seen.push(node);
                pending.extend(&successors[node as usize]);
            }
        }
        seen[1..].contains(&target)
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.u32(1..14);
            let (mut successors, mut predecessors) = (vec![vec![]; count as usize], vec![vec![]; count as usize]);
            for _ in 0..random.u32(..2 * count) {
                let (from, to) = (random.u32(..count), random.u32(..count));
                successors[from as usize].push(to);
                predecessors[to as usize].push(from);
            }
            let found = immediate_dominators(&successors, &predecessors, 0);
            let parent = |node: &u32| found.iter().find(|pair| pair.0 == *node).map(|pair| pair.1);
            for node in (1..count).filter(|&node| reaches(&successors, node, NONE)) {
                let mut above: Vec<_> = std::iter::successors(parent(&node), parent).collect();
                above.sort_unstable();
                let expected: Vec<_> = (0..count).filter(|&it| it != node && !reaches(&successors, node, it)).collect();
                assert_eq!(above, expected, "node {node} of {successors:?}");
            }
        }
    }
}
