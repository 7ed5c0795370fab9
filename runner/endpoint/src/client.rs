//! One model of a run, live or stubbed.

use std::time::Duration;

use sealbench_record::{Delivery, FaultKind, Finish, Sampling, Usage, Usd};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::live::Live;
use crate::provider::{self, Api, GENERIC, Provider};
use crate::secrets::Secrets;
use crate::wire::{Fixed, vectors};
use crate::{Address, Chat, Completion, Credentials, Failure, SetupProblem, Stub, failure};

const MAX_MESSAGE_BYTES: usize = 500;
const LEAST_RESPONSES_CAP: u32 = 16;
const PROBE_DEADLINE: Duration = Duration::from_secs(10);

enum Backend {
    Live(Live),
    Stub(Stub),
}

pub struct Client {
    backend: Backend,
    provider: &'static Provider,
    api: Api,
    fixed: Fixed,
    secrets: Secrets,
}

/// A call as it goes on the wire, for any number of tries.
pub struct Request {
    pub(crate) path: &'static str,
    pub(crate) body: Box<RawValue>,
    pub(crate) api: Api,
    /// How many embeddings or scores the reply must have.
    vectors: usize,
    cap: Option<u32>,
    least_input: u64,
}

impl Request {
    pub fn bytes(&self) -> u64 {
        self.body.get().len() as u64
    }
}

impl Client {
    pub fn live(
        address: Address,
        credentials: Credentials,
        sampling: Sampling,
        delivery: &Delivery,
    ) -> Result<Self, SetupProblem> {
        let live = Live::new(&address, credentials.headers, delivery.stream).map_err(|error| {
            let message = format!("cannot set up HTTP: {}", failure::root_cause(error));
            SetupProblem::new(message, "check the system's certificates and proxy settings")
        })?;
        let Address { provider, api, model, .. } = address;
        let fixed =
            Fixed { model, cap_field: provider.cap_field, sampling, stream: delivery.stream };
        Ok(Self {
            backend: Backend::Live(live),
            provider,
            api,
            fixed,
            secrets: credentials.secrets,
        })
    }

    pub fn stub(stub: Stub) -> Self {
        let fixed = Fixed {
            model: "stub".into(),
            cap_field: GENERIC.cap_field,
            sampling: Sampling::default(),
            stream: false,
        };
        Self {
            backend: Backend::Stub(stub),
            provider: &GENERIC,
            api: Api::Chat,
            fixed,
            secrets: Secrets::default(),
        }
    }

    /// The most that a stub's script says of any call.
    pub fn largest_usage(&self) -> Option<Usage> {
        match &self.backend {
            Backend::Live(_) => None,
            Backend::Stub(stub) => Some(stub.largest_usage()),
        }
    }

    pub fn image_tokens(&self) -> u64 {
        provider::image_tokens(&self.fixed.model)
    }

    /// `least_input` is the fewest tokens that the conversation can come to. An error says what
    /// this model's API cannot do.
    pub fn request(&self, chat: &Chat, least_input: u64) -> Result<Request, String> {
        let api = self.api.for_task(chat.options.task)?;
        let (path, body) = api.request(chat, &self.fixed)?;
        let vectors = match api {
            Api::Embeddings => chat.messages.len(),
            Api::Rerank => chat.messages.len().saturating_sub(1),
            Api::Chat | Api::Responses | Api::Messages => 0,
        };
        let body = serde_json::value::to_raw_value(&body).expect("a JSON value serialises");
        Ok(Request { path, body, api, vectors, cap: chat.max_output_tokens, least_input })
    }

    /// Makes one try, which ends by the deadline whatever the server does.
    pub async fn send(&self, request: &Request, deadline: Duration) -> Result<Completion, Failure> {
        let timed_out =
            |_| Err(Failure::new(FaultKind::Timeout, format!("no reply in {deadline:.1?}")));
        let sent =
            tokio::time::timeout(deadline, self.exchange(request)).await.unwrap_or_else(timed_out);
        sent.map_err(|mut failure| {
            // Masked before it is cut, so that no part of a key is left.
            let message = &mut failure.fault.message;
            self.secrets.mask_error(message);
            *message = message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].trim().into();
            failure
        })
    }

    async fn exchange(&self, request: &Request) -> Result<Completion, Failure> {
        let (mut reply, first_token) = match &self.backend {
            Backend::Live(live) if self.fixed.stream && request.api.writes() => {
                Box::pin(live.stream(request)).await?
            }
            Backend::Live(live) => (live.post(request).await?, None),
            Backend::Stub(stub) => (stub.post(request).await?, None),
        };
        self.secrets.mask_reply(&mut reply);
        let completion = self.read(&reply, request).map(|mut completion| {
            if let Backend::Stub(_) = self.backend {
                completion.record.fields =
                    reply[crate::stub::FIELDS].as_object().cloned().map(Box::new);
            }
            Completion { first_token, ..completion }
        });
        completion.map_err(|failure| Failure {
            usage: request.api.usage(&reply).map(Box::new),
            ..failure
        })
    }

    fn read(&self, reply: &Value, request: &Request) -> Result<Completion, Failure> {
        let mut completion = request.api.parse(reply)?;
        vectors::check_count(&completion, request.vectors)?;
        completion.usd = reported_cost(&reply["usage"]).filter(|_| self.provider.reports_cost);
        let Some(usage) = completion.usage else { return Ok(completion) };
        if self.provider.drops_old_messages && usage.input < request.least_input {
            let read = usage.input;
            let message = format!(
                "the server read only {read} tokens of the conversation; raise its context size"
            );
            return Err(Failure::new(FaultKind::Overflow, message));
        }
        // llama.cpp calls a response completed even when the cap ended it.
        if request.api == Api::Responses
            && request.cap.is_some_and(|cap| usage.output >= cap.into())
        {
            completion.finish = Finish::Length;
        }
        Ok(completion)
    }

    /// The smallest output cap that the server takes.
    pub fn least_cap(&self) -> u32 {
        if self.api == Api::Responses { LEAST_RESPONSES_CAP } else { self.provider.least_cap }
    }

    /// A health probe, which takes no longer than a request may.
    pub async fn is_alive(&self, timeout: Duration) -> bool {
        match &self.backend {
            Backend::Live(live) => live.is_alive(timeout.min(PROBE_DEADLINE)).await,
            Backend::Stub(_) => true,
        }
    }
}

/// With the user's own key for the model's maker, OpenRouter's `cost` is only its fee.
fn reported_cost(usage: &Value) -> Option<Usd> {
    let upstream = match usage["is_byok"] == true {
        true => usage["cost_details"]["upstream_inference_cost"].as_f64()?,
        false => 0.0,
    };
    Usd::from_dollars(usage["cost"].as_f64()? + upstream).filter(|usd| usd.0 > 0)
}
