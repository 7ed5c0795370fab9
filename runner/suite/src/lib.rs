//! Suite files and datasets, read and checked.
//!
//! [`Suite::load`] reads as much as it can and puts whatever is wrong in [`Problems`], so that one
//! pass reports everything. [`Items`] holds the selected items outside memory, and [`Settings`]
//! renders a plugin's templates over one of them.

mod case_folder;
mod checking;
mod dataset;
mod document;
mod file;
mod gates;
mod grouping;
mod images;
mod items;
mod judging;
mod limits;
mod models;
pub mod outside;
mod price;
mod problem;
mod row;
mod schema;
mod source;
mod suite;
mod template;
mod text;
mod tier;
mod uses;
mod variables;
mod variants;

pub use dataset::{MAX_DEPTH, is_shallow, read_json_rows, read_rows};
pub use document::{child, read_toml};
pub use grouping::LEAST_HELD_OUT;
pub use images::{Images, image_names};
pub use items::{Items, Selector};
pub use judging::Judging;
pub use limits::{default_limits, parse_dollars, parse_time};
pub use models::{ModelSource, ModelSpec};
pub use problem::{Place, Problem, Problems, suggest};
pub use row::{Row, RowItems};
pub use suite::{Overrides, Suite};
pub use template::Settings;
pub use tier::{Set, Tier};
pub use uses::UseSpec;
pub use variables::Variables;
