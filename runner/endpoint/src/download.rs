//! Fetches a file that a suite names by its URL.

use std::time::Duration;

use url::Url;

use crate::address::is_loopback;
use crate::failure::root_cause;

const DEADLINE: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(30);

/// An error never repeats the URL, which may hold a token.
pub async fn download(url: &str, megabytes: u64) -> Result<Vec<u8>, String> {
    let url = Url::parse(url).map_err(|why| format!("it is not a URL: {why}"))?;
    let client = crate::live::http_client().timeout(DEADLINE).read_timeout(SILENCE);
    let client = if is_loopback(&url) { client.no_proxy() } else { client };
    let mut response =
        client.build().map_err(root_cause)?.get(url).send().await.map_err(root_cause)?;
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
        bytes.extend(chunk);
        if bytes.len() as u64 > megabytes << 20 {
            return Err(format!("it is larger than {megabytes} MB"));
        }
    }
    Ok(bytes)
}
