//! What a person reads.

mod agreement;
mod comparison;
mod episode;
mod format;
mod inspection;
mod metrics;
mod origin;
mod plan;
mod pooled;
mod series;
mod statement;
mod summary;

pub use comparison::comparison;
pub use episode::episode;
pub use format::{counted, dollars, duration, grouped, outcomes, shell_word};
pub use inspection::inspection;
pub use origin::{audit, imported};
pub use plan::{opening, plan};
pub use pooled::{gates, pooled, side};
pub use series::{ranking, runs, runs_as_json, sets};
pub use statement::statement;
pub use summary::{closing, summary};
