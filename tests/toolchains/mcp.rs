//! The `agent` scenario with public MCP servers.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::shell;
use crate::support::*;

const TIME_SERVER: &str = "mcp-server-time==2026.10.19";

/// The server's own tools, over the SDK's HTTP transport. It prints its port.
const OVER_HTTP: &str = r#"
import socket, uvicorn
from mcp.server.mcpserver import MCPServer
from mcp_server_time.server import TimeServer

server = MCPServer("time")
server.tool()(TimeServer().convert_time)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), access_log=False)).run([listener])
"#;

#[test]
fn the_agent_uses_a_server_from_pypi_over_stdio_and_http() {
    let folder = tempfile::tempdir().unwrap();
    let install = "python3 -m venv .; bin/pip -q --disable-pip-version-check install";
    shell(folder.path(), &format!("{install} {TIME_SERVER}"));
    let bin = folder.path().join("bin");

    let convert = |to| {
        let arguments = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": to});
        json!({"name": "convert_time", "arguments": arguments})
    };
    let command = format!("command = ['{}/mcp-server-time']", bin.display());
    let calls = json!([convert("Asia/Tokyo"), convert("Moon/Tycho")]);
    let run = Project::calling(&command, calls).run("").exits(0);
    assert_has(&run.said_by("tool")[0], "T21:00:00+09:00");
    assert_has(&run.said_by("tool")[1], "Invalid timezone");

    let mut python = Command::new(bin.join("python"));
    let (_server, port) = Process::announcing(python.args(["-c", OVER_HTTP]).stderr(Stdio::null()));
    let arguments = json!({"source_tz": "UTC", "time_str": "12:00", "target_tz": "Asia/Tokyo"});
    let calls = json!([{"name": "convert_time", "arguments": arguments}]);
    let run = Project::calling(&format!("url = 'http://127.0.0.1:{port}/mcp'"), calls).run("");
    assert_has(&run.exits(0).said_by("tool")[0], "T21:00:00+09:00");
}
