//! What a person reads.

mod comparison;
mod episode;
mod format;
mod inspection;
mod metrics;
mod plan;
mod summary;
mod verification;

pub use comparison::comparison;
pub use episode::episode;
pub use format::{counted, dollars, duration, grouped, outcomes, shell_word};
pub use inspection::inspection;
pub use plan::{opening, plan};
pub use summary::{closing, summary};
pub use verification::verification;
