//! Live and stubbed models.
//!
//! An [`Address`] is a model's name resolved through the table of providers. A [`Client`] turns a
//! [`Chat`] into a [`Request`] in one of five wire formats, and makes one try of it, which gives
//! a [`Completion`] or a [`Failure`]. [`Retries`] says what to do about a failure. The [`Stub`]
//! speaks a wire format too, in process or on loopback, so it goes through the same parser.

mod address;
mod client;
mod credentials;
mod download;
mod escapes;
mod failure;
mod live;
mod prices;
mod provider;
mod retry;
mod secrets;
mod stub;
mod wire;

pub use address::{Address, Variables, holds_secret, parse_http_url, without_secrets};
pub use client::{Client, Request};
pub use credentials::{Credentials, read_variable};
pub use download::download;
pub use failure::{Failure, root_cause};
pub use live::client_for;
pub use retry::{Next, Retries};
pub use secrets::{Secrets, names_a_secret};
pub use stub::{Stub, serve};
pub use wire::{Chat, Completion, split_thinking};

/// What is wrong with how a model is set up. It never repeats a URL or a key.
#[derive(Debug)]
pub struct SetupProblem {
    pub message: String,
    pub hint: String,
}

impl SetupProblem {
    fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }
}

/// A rough count for when no server has reported one.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
