//! Sends one episode's requests, with its cookies.

use cookie_store::{CookieStore, RawCookie};
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, LOCATION, SET_COOKIE};
use reqwest::{Client, Method, Response};
use sealbench_record::Fault;
use url::Url;

use super::request::Filled;
use crate::fault;

const MAX_REDIRECTS: usize = 5;

pub struct Browser {
    client: Client,
    cookies: CookieStore,
}

impl Browser {
    pub fn new(client: Client) -> Self {
        Self { client, cookies: CookieStore::default() }
    }

    /// Follows redirects within the app's origin only, since headers hold its keys.
    pub async fn fetch(&mut self, mut request: Filled) -> Result<Response, Fault> {
        let mut response = self.send(&request).await?;
        for _ in 0..=MAX_REDIRECTS {
            let status = response.status().as_u16();
            let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let (301..=303 | 307 | 308, Some(location)) = (status, location) else {
                return Ok(response);
            };
            let next = request.url.join(location).ok();
            request.url =
                next.filter(|next| next.origin() == request.url.origin()).ok_or_else(|| {
                    fault::of_status(
                        status,
                        "the app redirects to another origin, which is not followed",
                    )
                })?;
            if status <= 303 {
                (request.method, request.body) = (Method::GET, None);
                request.headers.remove(CONTENT_TYPE);
            }
            response = self.send(&request).await.map_err(fault::after_delivery)?;
        }
        Err(fault::broke("the app redirects again and again"))
    }

    async fn send(&mut self, request: &Filled) -> Result<Response, Fault> {
        let mut headers = request.headers.clone();
        self.add_cookies(&request.url, &mut headers);
        let mut builder = self.client.request(request.method.clone(), request.url.clone());
        if request.method != Method::GET || request.body.is_some() {
            // Some servers refuse a POST that does not say its length, even if that is 0.
            let body = request.body.clone().unwrap_or_default();
            builder = builder.header(reqwest::header::CONTENT_LENGTH, body.len()).body(body);
        }
        let response = builder.headers(headers).send().await.map_err(fault::of_transport)?;
        let set = response.headers().get_all(SET_COOKIE).iter();
        let set = set.filter_map(|value| RawCookie::parse(value.to_str().ok()?.to_owned()).ok());
        self.cookies.store_response_cookies(set, &request.url);
        Ok(response)
    }

    fn add_cookies(&self, url: &Url, headers: &mut HeaderMap) {
        let given = headers.get(COOKIE).and_then(|value| value.to_str().ok()).map(String::from);
        let kept =
            self.cookies.get_request_values(url).map(|(name, value)| format!("{name}={value}"));
        let all = Vec::from_iter(given.into_iter().chain(kept)).join("; ");
        if let Some(value) = HeaderValue::try_from(all).ok().filter(|value| !value.is_empty()) {
            headers.insert(COOKIE, value);
        }
    }
}
