/// A number from 0 up to 1. The draws differ between episodes, and repeat between runs.
pub fn random() -> f64 {
    (crate::bindings::host::get_random_u64() >> 11) as f64 / (1u64 << 53) as f64
}
