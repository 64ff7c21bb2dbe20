//! The key-value service in `examples/kv`, as a client on loopback sees it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use crate::project::Project;
use crate::running::Running;

struct Service {
    port: u16,
    _running: Running,
    _project: Project,
}

impl Service {
    fn start() -> Service {
        let project = Project::new("");
        project.copy("examples/kv");
        project.output("build examples/kv -O0 -o kv");
        let mut running = Running::start(Command::new(project.path("kv")).arg("0"));
        let line = running.stdout().next().unwrap();
        let port = line.strip_prefix("listening on port ").unwrap().parse().unwrap();
        Service { port, _running: running, _project: project }
    }

    fn connect(&self) -> Client {
        Client(BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap()))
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
