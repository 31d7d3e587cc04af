pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values.into_iter().fold((0.0, 0u32), |(s, n), v| (s + f64::from(v), n + 1));
    (sum / f64::from(count.max(1))) as f32
}

/// Returns the value below which `fraction` of `values` lie, or 0 when there are none.
pub fn quantile(values: impl IntoIterator<Item = f32>, fraction: f32) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f32 * fraction).round() as usize, f32::total_cmp).1
}

pub fn std_deviation(values: &[f32]) -> f32 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2))).sqrt()
}

/// Returns Pearson's r, or 0 when either series is constant.
pub fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let [mean_a, mean_b] = [a, b].map(|values| mean(values.iter().copied()));
    let covariance = mean(a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)));
    let r = covariance / (std_deviation(a) * std_deviation(b));
    if r.is_finite() { r } else { 0.0 }
}

/// Yields at most `max` evenly spaced indices below `count`.
pub fn evenly_spaced(count: usize, max: usize) -> impl Iterator<Item = usize> + Clone {
    let samples = count.min(max);
    (0..samples).map(move |i| (2 * i + 1) * count / (2 * samples))
}
