fn group_number(group: vec3<u32>) -> u32 {
    return group.y * GROUPS_IN_A_ROW + group.x;
}

// A buffer has one row for each quantity, and in it one lane for each frame of the block.
struct Place {
    row: u32,
    lane: u32,
}

fn place(group: vec3<u32>, thread: u32, width: u32) -> Place {
    let number = group_number(group) * GROUP_THREADS + thread;
    return Place(number / width, number % width);
}
