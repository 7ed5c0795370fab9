//! Uses WASI as a program built for `wasm32-wasip2` would, and reports what it got.

use wasip2::cli::{environment, exit, stderr, stdin, stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::preopens;
use wasip2::random::{insecure, insecure_seed, random};
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

pub fn reach(what: &str, text: &str) -> Option<String> {
    let network = instance_network::instance_network;
    let loopback =
        |port| IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    Some(match what {
        "files" => format!("{} folders", preopens::get_directories().len()),
        "variables" => {
            format!("{:?} {:?}", environment::get_environment(), environment::get_arguments())
        }
        "stdin" => granted(stdin::get_stdin().blocking_read(1)),
        "tcp" => {
            let port = text.parse().ok()?;
            granted(tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).and_then(
                |socket| {
                    socket.start_connect(&network(), loopback(port))?;
                    socket.subscribe().block();
                    socket.finish_connect().map(drop)
                },
            ))
        }
        "udp" => granted(
            udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4)
                .and_then(|socket| socket.start_bind(&network(), loopback(0))),
        ),
        "lookup" => {
            granted(ip_name_lookup::resolve_addresses(&network(), "localhost").and_then(|names| {
                names.subscribe().block();
                names.resolve_next_address()
            }))
        }
        "clock" => format!("{} {}", wall_clock::now().seconds, monotonic_clock::now()),
        "sleep" => {
            let start = monotonic_clock::now();
            monotonic_clock::subscribe_duration(86_400_000_000_000).block();
            format!("{} s", (monotonic_clock::now() - start) / 1_000_000_000)
        }
        "random" => format!(
            "{} {} {}",
            random::get_random_u64(),
            insecure::get_insecure_random_u64(),
            insecure_seed::insecure_seed().0
        ),
        "print" => {
            stdout::get_stdout().blocking_write_and_flush(text.as_bytes()).ok()?;
            granted(stderr::get_stderr().blocking_write_and_flush(b" and to stderr"))
        }
        "flood-prints" => {
            let out = stdout::get_stdout();
            loop {
                let _ = out.blocking_write_and_flush(&[b'x'; 4096]);
            }
        }
        "flood-handles" => loop {
            std::mem::forget(stdout::get_stdout());
        },
        "flood-random" => random::get_random_bytes(1 << 40).len().to_string(),
        "exit" => {
            exit::exit(Ok(()));
            "still here".into()
        }
        _ => return None,
    })
}

fn granted<T, E>(result: Result<T, E>) -> String {
    if result.is_ok() { "granted" } else { "denied" }.into()
}
