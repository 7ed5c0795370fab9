use std::mem;

use crate::model::{Message, Reply, Request, Tool, ToolCall};
use crate::{Error, Limit, Result, Value, tools};

type Function<'a, S> = Box<dyn FnMut(&mut S, &Value) -> Result<Value, String> + 'a>;

/// Tools with a state that they share, and the loop in which a model uses them.
///
/// ```
/// # use sealbench_plugin::model::{Message, Reply, SUBJECT};
/// # use sealbench_plugin::{json, testing::Host, tools::Toolbox};
/// # let _host = Host::new().reply(SUBJECT, Reply::calling("ring", json!({}))).reply(SUBJECT, "Done.");
/// let mut bell = Toolbox::new(0).function("ring", "Rings.", &json!({}), |rings, _| {
///     *rings += 1;
///     Ok("Ding.")
/// });
///
/// let reply = bell.run(SUBJECT, &mut vec![Message::user("Ring once.")]).unwrap();
///
/// assert_eq!((reply.text.as_str(), *bell.state()), ("Done.", 1));
/// ```
pub struct Toolbox<'a, S> {
    state: S,
    tools: Vec<Tool>,
    /// In the order of `tools`. A server's tool has none.
    functions: Vec<Option<Function<'a, S>>>,
    /// A name that two tools have.
    clash: Option<String>,
}

impl<'a, S> Toolbox<'a, S> {
    pub fn new(state: S) -> Self {
        Self { state, tools: Vec::new(), functions: Vec::new(), clash: None }
    }

    /// Adds a tool. Its function gets only arguments that follow the JSON Schema `parameters`.
    ///
    /// The model is sent a text as it is, any other value as JSON, and an error as
    /// `Error: MESSAGE`.
    pub fn function<R: Into<Value>>(
        mut self,
        name: &str,
        description: &str,
        parameters: &Value,
        mut function: impl FnMut(&mut S, &Value) -> Result<R, String> + 'a,
    ) -> Self {
        let function = move |state: &mut S, given: &Value| function(state, given).map(R::into);
        self.add(Tool::new(name, description, parameters), Some(Box::new(function)));
        self
    }

    /// Adds the tools of the MCP servers that the suite grants.
    pub fn with_servers(mut self) -> Self {
        for tool in tools::offered() {
            self.add(tool, None);
        }
        self
    }

    pub fn state(&self) -> &S {
        &self.state
    }

    /// Chats, and answers the calls of each reply in order, until a reply has none. Every reply
    /// and result is appended to `messages`, the last reply too.
    ///
    /// It is an error if two tools have one name.
    pub fn run(&mut self, role: &str, messages: &mut Vec<Message>) -> Result<Reply> {
        if let Some(name) = &self.clash {
            return Err(Error::Broken(format!("two tools are named `{name}`")));
        }
        // Lent to the request, so that a long conversation is not copied for every call.
        let mut request = Request::new(role, mem::take(messages));
        request.tools = mem::take(&mut self.tools);
        let reply = self.converse(&mut request);
        (*messages, self.tools) = (request.messages, request.tools);
        reply.map_err(Error::Limit)
    }

    fn add(&mut self, tool: Tool, function: Option<Function<'a, S>>) {
        if self.tools.iter().any(|known| known.name == tool.name) {
            self.clash = Some(tool.name.clone());
        }
        self.tools.push(tool);
        self.functions.push(function);
    }

    fn converse(&mut self, request: &mut Request) -> Result<Reply, Limit> {
        loop {
            let reply = request.send()?;
            request.messages.push(Message::from(&reply));
            if reply.tool_calls.is_empty() {
                return Ok(reply);
            }
            for call in &reply.tool_calls {
                let answer = self.answer(call, &request.tools)?;
                let text = answer.unwrap_or_else(|message| format!("Error: {message}"));
                request.messages.push(Message::tool_result(call, &text));
            }
        }
    }

    fn answer(&mut self, call: &ToolCall, among: &[Tool]) -> Result<Result<String, String>, Limit> {
        if let Some(fault) = tools::fault(call, among) {
            return Ok(Err(fault));
        }
        let at = among.iter().position(|tool| tool.name == call.name);
        let Some(function) = at.and_then(|at| self.functions[at].as_mut()) else {
            let outcome = tools::call(call)?;
            return Ok(if outcome.is_error { Err(outcome.text) } else { Ok(outcome.text) });
        };
        let arguments = call.parse_arguments().map_err(|error| error.to_string());
        let result = arguments.and_then(|arguments| function(&mut self.state, &arguments));
        Ok(result.map(|value| match value {
            Value::String(text) => text,
            other => other.to_string(),
        }))
    }
}
