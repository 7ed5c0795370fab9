//! Live and stubbed models.
//!
//! A [`Client`] makes one try of a [`Chat`] and gives a [`Completion`] or a [`Failure`];
//! [`Retries`] says what to do about a failure. The [`Stub`] speaks the same wire format as a live
//! server, in process or on loopback, so both go through one parser.

mod address;
mod client;
mod failure;
mod live;
mod reply;
mod request;
mod retry;
mod secrets;
mod stub;

pub use address::{Address, AddressError};
pub use client::Client;
pub use failure::Failure;
pub use reply::Completion;
pub use request::Chat;
pub use retry::{Next, Retries};
pub use stub::{Stub, StubProblem, serve};

/// A rough count for when no server has reported one.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
