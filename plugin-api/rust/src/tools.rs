//! The tool loop, and the tools of the MCP servers that the suite grants.

use crate::Limit;
use crate::bindings::host;
pub use crate::bindings::tools::Outcome;
use crate::model::{Tool, ToolCall};
pub use crate::toolbox::Toolbox;

/// The tools of the granted servers.
pub fn offered() -> Vec<Tool> {
    host::offered_tools()
}

/// Calls one of those. If its server breaks, the call never returns and the episode is errored.
pub fn call(call: &ToolCall) -> Result<Outcome, Limit> {
    host::call(call)
}

/// What to tell the model if the call names none of these tools, or its arguments are not JSON or
/// break the tool's schema.
pub fn fault(call: &ToolCall, among: &[Tool]) -> Option<String> {
    host::fault(call, among)
}
