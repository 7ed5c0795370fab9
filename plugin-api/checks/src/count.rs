use schemars::JsonSchema;
use serde::Deserialize;

use crate::Fault;

#[derive(Deserialize, JsonSchema)]
pub struct Count {
    /// How many there must be.
    count: Option<usize>,
    /// The fewest that there may be.
    min_count: Option<usize>,
    /// The most that there may be.
    max_count: Option<usize>,
}

impl Count {
    /// The bounds in words, if there are any.
    pub fn wanted(&self) -> Option<String> {
        Some(match (self.count, self.min_count, self.max_count) {
            (Some(count), ..) => count.to_string(),
            (_, Some(min), Some(max)) => format!("{min} to {max}"),
            (_, Some(min), _) => format!("at least {min}"),
            (_, _, max) => format!("at most {}", max?),
        })
    }

    pub fn allows(&self, found: usize) -> bool {
        let min = self.count.or(self.min_count).unwrap_or(0);
        (min..=self.count.or(self.max_count).unwrap_or(usize::MAX)).contains(&found)
    }

    pub fn fault(&self) -> Option<Fault> {
        let (fault, hint) = match (self.count, self.min_count, self.max_count) {
            (Some(_), Some(_), _) | (Some(_), _, Some(_)) => {
                ("has both `count` and a bound on it", "keep one")
            }
            (_, Some(min), Some(max)) if min > max => {
                ("has `min_count` above `max_count`", "swap them, or change one")
            }
            (_, Some(0), None) => ("has `min_count = 0`, which always holds", "raise it"),
            _ => return None,
        };
        Some((fault.into(), hint))
    }
}
