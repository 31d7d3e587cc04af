/// Rises smoothly from 0 to 1 as `t` does, and stays flat outside that range.
pub fn smoothstep(t: f32) -> f32 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
