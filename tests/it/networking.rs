//! The key-value service in `examples/kv`, as a client on loopback sees it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::project::Project;

const SOURCES: [(&str, &str); 4] = [
    ("kv.erl", include_str!("../../examples/kv/kv.erl")),
    ("kv_connection.erl", include_str!("../../examples/kv/kv_connection.erl")),
    ("kv_listener.erl", include_str!("../../examples/kv/kv_listener.erl")),
    ("kv_store.erl", include_str!("../../examples/kv/kv_store.erl")),
];

struct Service {
    child: Child,
    port: u16,
    _project: Project,
}

impl Service {
    fn start() -> Service {
        let project = Project::new("");
        SOURCES.iter().for_each(|(name, text)| project.write(name, text));
        project.output(&format!("build {} -O0 -o kv", SOURCES.map(|it| it.0).join(" ")));
        let child = Command::new(project.path("kv")).arg("0").stdout(Stdio::piped()).spawn();
        let mut service = Service { child: child.unwrap(), port: 0, _project: project };
        let mut line = String::new();
        BufReader::new(service.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        service.port = line.trim().strip_prefix("listening on port ").unwrap().parse().unwrap();
        service
    }

    fn connect(&self) -> Client {
        Client(BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap()))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    fn line(&mut self) -> String {
        self.0.by_ref().lines().next().unwrap().unwrap()
    }

    fn ask(&mut self, command: &str) -> String {
        self.send(&format!("{command}\r\n"));
        self.line()
    }
}

#[test]
fn key_value_service_serves_many_clients() {
    let service = Service::start();
    let mut clients: Vec<_> = (0..200).map(|_| service.connect()).collect();
    for (number, client) in clients.iter_mut().enumerate() {
        client.send(&format!("SET key{number} value {number}\nECHO pipelined\n"));
    }
    for client in &mut clients {
        assert_eq!([client.line(), client.line()], ["OK", "pipelined"]);
    }
    clients[0].send("SET key7 cut sh");
    drop(clients);

    let mut client = service.connect();
    assert_eq!(client.ask("GET key7"), "VALUE value 7");
    assert_eq!(client.ask("DEL key7"), "OK");
    assert_eq!(client.ask("GET key7"), "NONE");
    assert_eq!(client.ask("PUT"), "ERROR the commands are ECHO, SET, GET and DEL");
}
