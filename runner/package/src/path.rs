//! Paths as a plugin sees them. They are only ever keys, and never reach the disk.

/// The plugin's current folder, which stands for the suite's.
pub const CURRENT: &str = "/suite";
pub const SDK: &str = "/sealbench";
pub const PACKAGES: &str = "/packages";

/// `path` as seen from `folder`, with no `.` and with `..` only at the start of a relative one.
pub fn join(folder: &str, path: &str) -> String {
    let folder = if path.starts_with('/') { "/" } else { folder };
    let is_absolute = folder.starts_with('/');
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if is_absolute || parts.last().is_some_and(|last| *last != "..") => {
                _ = parts.pop()
            }
            _ => parts.push(part),
        }
    }
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}

pub fn parent(path: &str) -> String {
    join(path, "..")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn joining_in_steps_is_joining_at_once(a in r"((a|b|\.|\.\.)/){0,5}", b in r"((a|b|\.|\.\.)/){0,5}") {
            let joined = join(CURRENT, &join(&a, &b));
            prop_assert_eq!(&joined, &join(&join(CURRENT, &a), &b));
            prop_assert!(joined.starts_with('/') && !joined.contains('.'));
        }
    }
}
