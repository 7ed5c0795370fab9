//! Sorts and words what goes wrong outside.

use std::time::Duration;

use sealbench_endpoint::{Secrets, root_cause};
use sealbench_record::{Fault, FaultKind};

const LONGEST_MESSAGE: usize = 4000;

pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
    Fault { kind, status: None, message: message.into(), used: None }
}

pub fn broke(message: impl Into<String>) -> Fault {
    new(FaultKind::Server, message)
}

pub fn malformed(message: impl Into<String>) -> Fault {
    new(FaultKind::Malformed, message)
}

pub fn too_large(what: &str, limit_mb: usize) -> Fault {
    malformed(format!("{what} is larger than {limit_mb} MB"))
}

pub fn of_status(status: u16, message: impl Into<String>) -> Fault {
    let kind = if matches!(status, 401 | 403) { FaultKind::Denied } else { FaultKind::Server };
    Fault { status: Some(status), ..new(kind, message) }
}

pub fn of_transport(error: reqwest::Error) -> Fault {
    match error.is_connect() {
        true => new(FaultKind::Unreachable, format!("cannot connect: {}", root_cause(error))),
        false => broke(format!("the connection broke: {}", root_cause(error))),
    }
}

/// For a fault that follows a delivery, and so must not lead to another.
pub fn after_delivery(fault: Fault) -> Fault {
    match fault.kind {
        FaultKind::Unreachable => broke(fault.message),
        _ => fault,
    }
}

pub fn late(what: &str, limit: Duration) -> Fault {
    let limit = Duration::from_millis(sealbench_record::millis(limit));
    new(FaultKind::Timeout, format!("{what} within {}", humantime::format_duration(limit)))
}

pub async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(late("no answer", limit)))
}

/// Masks first and shortens after, so that the cut cannot leave a part of a secret.
pub fn presentable(mut fault: Fault, secrets: &Secrets) -> Fault {
    let message = &mut fault.message;
    secrets.mask_error(message);
    if message.len() > LONGEST_MESSAGE {
        // The start says what happened, and a traceback ends with why.
        let start = message.floor_char_boundary(LONGEST_MESSAGE / 4);
        let end = message.ceil_char_boundary(message.len() - LONGEST_MESSAGE * 3 / 4);
        message.replace_range(start..end, " … ");
    }
    fault
}
