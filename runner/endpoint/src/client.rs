//! One model of a run, live or stubbed.

use std::time::Duration;

use sealbench_record::{FaultKind, Sampling};

use crate::live::Live;
use crate::request::Body;
use crate::secrets::Secrets;
use crate::{Address, Chat, Completion, Failure, Stub, failure, reply};

const MAX_MESSAGE_BYTES: usize = 500;

enum Backend {
    Live(Live),
    Stub(Stub),
}

pub struct Client {
    backend: Backend,
    model: String,
    cap_field: &'static str,
    secrets: Secrets,
}

impl Client {
    pub fn live(address: &Address, key: Option<&str>) -> Result<Self, String> {
        Ok(Self {
            backend: Backend::Live(Live::new(address, key).map_err(failure::root_cause)?),
            model: address.model.clone(),
            cap_field: address.cap_field(),
            secrets: Secrets::new(key, &address.url),
        })
    }

    pub fn stub(stub: Stub) -> Self {
        let (model, secrets) = ("stub".into(), Secrets::default());
        Self { backend: Backend::Stub(stub), model, cap_field: "max_tokens", secrets }
    }

    /// The most tokens that a reply can have without an output cap, where that is known.
    pub fn longest_reply(&self) -> Option<u64> {
        match &self.backend {
            Backend::Live(_) => None,
            Backend::Stub(stub) => Some(stub.longest_reply()),
        }
    }

    /// Makes one try, which ends by the deadline whatever the server does.
    pub async fn send(
        &self,
        chat: &Chat<'_>,
        sampling: &Sampling,
        deadline: Duration,
    ) -> Result<Completion, Failure> {
        let body = Body::new(chat, &self.model, self.cap_field, sampling);
        let post = async {
            match &self.backend {
                Backend::Live(live) => live.post(&body).await,
                Backend::Stub(stub) => stub.post(&body).await,
            }
        };
        let timed_out =
            |_| Err(Failure::new(FaultKind::Timeout, format!("no reply in {deadline:.1?}")));
        let posted = tokio::time::timeout(deadline, post).await.unwrap_or_else(timed_out);
        posted.and_then(|body| reply::parse(&self.secrets.mask_reply(&body))).map_err(
            |mut failure| {
                // Masked before it is cut, so that no part of a key is left.
                let message = self.secrets.mask_error(failure.fault.message.trim());
                failure.fault.message =
                    message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into();
                failure
            },
        )
    }
}
