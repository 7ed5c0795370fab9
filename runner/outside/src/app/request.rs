//! A request as the suite describes it, and as it is sent once its values are in.

use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use sealbench_endpoint::names_a_secret;
use sealbench_record::Fault;
use sealbench_suite::child;
use sealbench_suite::outside::RequestTable;
use url::Url;

use super::template::{Json, Parser, Text, Values};
use crate::fault;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

pub struct Request {
    method: Method,
    path: Text,
    headers: Headers,
    json: Option<Json>,
}

#[derive(Default)]
pub struct Headers(Vec<(HeaderName, Text)>);

pub struct Filled {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
}

impl Request {
    pub fn parse(pointer: &str, table: &RequestTable, parser: &mut Parser) -> Self {
        let name = table.method.as_deref().unwrap_or("POST").to_ascii_uppercase();
        if !METHODS.contains(&&*name) {
            let hint = sealbench_suite::suggest(&name, METHODS, "methods");
            parser.setup.report(
                &child(pointer, "method"),
                format!("unknown method `{name}`"),
                hint,
            );
        }
        Self {
            method: name.parse().unwrap_or_default(),
            path: parser.text(&child(pointer, "path"), table.path.as_deref().unwrap_or_default()),
            headers: Headers::parse(&child(pointer, "headers"), &table.headers, parser),
            json: table.json.as_ref().map(|json| parser.json(&child(pointer, "json"), json)),
        }
    }

    pub fn get(path: Text) -> Self {
        Self { method: Method::GET, path, headers: Headers::default(), json: None }
    }

    /// Its own headers take the place of those in `common`.
    pub fn fill(&self, base: &Url, common: HeaderMap, values: &Values) -> Result<Filled, Fault> {
        let mut headers = common;
        self.headers.fill(&mut headers, values)?;
        let body = self.json.as_ref().map(|json| json.render(values)).transpose()?;
        if body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let url = under(base, &self.path.render_for_url(values)?)?;
        let body = body.map(|body| body.to_string());
        Ok(Filled { method: self.method.clone(), url, headers, body })
    }
}

impl Headers {
    pub fn parse<'a>(
        pointer: &str,
        table: impl IntoIterator<Item = (&'a String, &'a String)>,
        parser: &mut Parser,
    ) -> Self {
        let header = |(name, value): (&String, &String)| {
            let pointer = child(pointer, name);
            if names_a_secret(name) && !value.contains("{{") {
                parser.setup.credentials.secrets.add(value);
            }
            let parsed = name.parse().ok().filter(|_| HeaderValue::from_str(value).is_ok());
            if parsed.is_none() {
                let hint = "write it on one line, like X-Tenant = \"test\"";
                parser.setup.report(&pointer, "this is not a valid header", hint);
            }
            Some((parsed?, parser.text(&pointer, value)))
        };
        Self(table.into_iter().filter_map(header).collect())
    }

    pub fn fill(&self, headers: &mut HeaderMap, values: &Values) -> Result<(), Fault> {
        for (name, text) in &self.0 {
            let value = HeaderValue::try_from(text.render(values)?).map_err(|_| {
                fault::malformed(format!("header `{name}` can hold only one line of plain ASCII"))
            })?;
            headers.insert(name, value);
        }
        Ok(())
    }
}

/// Only the path and query are set, so the host cannot change.
fn under(base: &Url, target: &str) -> Result<Url, Fault> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    // URL parsers resolve these even when they are encoded, drop tabs, and read `\` as `/`.
    let climbs = |step| matches!(&*percent_decode_str(step).decode_utf8_lossy(), "." | "..");
    if path.split(['/', '\\']).any(climbs) || path.contains(char::is_control) {
        return Err(fault::malformed(
            "a path cannot hold a control character, or a step `.` or `..`",
        ));
    }
    let mut url = base.clone();
    if !path.is_empty() {
        let path = path.strip_prefix('/').unwrap_or(path);
        url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    }
    match base.query() {
        _ if query.is_empty() => {}
        Some(own) => url.set_query(Some(&format!("{own}&{query}"))),
        None => url.set_query(Some(query)),
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use sealbench_record::Message;
    use serde_json::{Value, json};

    use super::*;
    use crate::setup::Setup;
    use crate::{Context, Turn};

    const HOSTILE: &str =
        r#"(\.|\.\.|/|\\|%2e|%|\?|#|&|=|\+|@|:|"| |\t|\r\n|\{\{ env\.KEY \}\}|\PC){0,5}"#;

    fn fill(table: Value, text: &str) -> Result<Filled, Fault> {
        let context = Context { folder: "".as_ref(), variables: &|_| None, needs_keys: true };
        let setup = Setup::new(&context);
        let mut parser = Parser { setup, item_fields: [].into(), knows_conversation: true };
        let request = Request::parse("", &serde_json::from_value(table).unwrap(), &mut parser);
        let message = Message { text: text.into(), ..Message::default() };
        let turn = Turn { messages: &[&message], tools: &[], item: &Default::default() };
        let base = Url::parse("http://app.test/api?v=1").unwrap();
        request.fill(&base, HeaderMap::new(), &Values { turn: &turn, conversation: None })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_is_one_step_of_a_path_and_one_value_of_a_query(text in HOSTILE) {
            let filled = fill(json!({"path": "{{ message }}/end?q={{ message }}"}), &text);
            prop_assert_eq!(filled.is_err(), text == "." || text == "..");
            if let Ok(Filled { url, .. }) = filled {
                let decode = |step| percent_decode_str(step).decode_utf8().unwrap();
                let steps = Vec::from_iter(url.path_segments().unwrap().map(decode));
                // An empty first step cannot be told from a path that starts with a slash.
                let expected = ["api", &text, "end"].into_iter().filter(|step| !step.is_empty());
                prop_assert_eq!(steps, Vec::from_iter(expected));
                let query = json!(Vec::from_iter(url.query_pairs()));
                prop_assert_eq!(query, json!([["v", "1"], ["q", text]]));
                prop_assert_eq!((url.host_str(), url.fragment()), (Some("app.test"), None));
            }
        }

        #[test]
        fn a_body_holds_a_value_as_it_is(text in HOSTILE) {
            let filled = fill(json!({"json": ["{{message}}", {"in": "<{{ message }}>"}]}), &text);
            let body: Value = serde_json::from_str(&filled.unwrap().body.unwrap()).unwrap();
            prop_assert_eq!(body, json!([text, {"in": format!("<{text}>")}]));
        }

        #[test]
        fn a_header_holds_a_value_as_it_is_or_refuses_it(text in HOSTILE) {
            let filled = fill(json!({"headers": {"X-Text": "{{ message }}"}}), &text);
            let sent = filled.ok().map(|filled| filled.headers["x-text"].as_bytes().to_vec());
            prop_assert_eq!(sent, (text.is_ascii() && !text.contains('\n')).then(|| text.into_bytes()));
        }
    }
}
