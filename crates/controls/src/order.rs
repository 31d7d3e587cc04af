//! Putting things after what they depend on.

/// `needs` lists what each one depends on. The error is a circle, in the order of the flow.
pub(crate) fn in_order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut order, mut is_seen, mut is_done) =
        (Vec::new(), vec![false; needs.len()], vec![false; needs.len()]);
    // A list and not recursion, as a file may hold a chain of any length.
    let mut trail: Vec<(usize, usize)> = Vec::new();
    for first in 0..needs.len() {
        if !std::mem::replace(&mut is_seen[first], true) {
            trail.push((first, 0));
        }
        while let Some((one, visited)) = trail.pop() {
            let Some(&next) = needs[one].get(visited) else {
                is_done[one] = true;
                order.push(one);
                continue;
            };
            trail.push((one, visited + 1));
            if !std::mem::replace(&mut is_seen[next], true) {
                trail.push((next, 0));
            } else if !is_done[next] {
                let circle = trail.iter().map(|own| own.0).skip_while(|&own| own != next);
                return Err(Vec::from_iter(circle.chain([next])).into_iter().rev().collect());
            }
        }
    }
    Ok(order)
}
