//! Sorts a dependency graph.

/// `dependencies` lists what each node depends on. On failure, returns the nodes of a cycle.
pub(crate) fn topological_order(dependencies: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut order, mut is_seen, mut is_done) =
        (Vec::new(), vec![false; dependencies.len()], vec![false; dependencies.len()]);
    // An explicit stack replaces recursion, because a file may hold a chain of any length.
    let mut path: Vec<(usize, usize)> = Vec::new();
    for first in 0..dependencies.len() {
        if !std::mem::replace(&mut is_seen[first], true) {
            path.push((first, 0));
        }
        while let Some((node, next_edge)) = path.pop() {
            let Some(&next) = dependencies[node].get(next_edge) else {
                is_done[node] = true;
                order.push(node);
                continue;
            };
            path.push((node, next_edge + 1));
            if !std::mem::replace(&mut is_seen[next], true) {
                path.push((next, 0));
            } else if !is_done[next] {
                let cycle = path.iter().map(|entry| entry.0).skip_while(|&entry| entry != next);
                return Err(Vec::from_iter(cycle.chain([next])).into_iter().rev().collect());
            }
        }
    }
    Ok(order)
}
