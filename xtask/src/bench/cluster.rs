//! Round trips and throughput between two nodes, on loopback and with an epmd of their own.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use super::Bench;
use super::measure::once;
use crate::shell::{Result, run, workspace};

pub(super) fn two_nodes(bench: &Bench) -> Result {
    let source = workspace().join("benches/cluster.erl");
    run(&mut bench.erlc(&source))?;
    let mut program = Command::new(bench.build(&source, &[])?);
    program.current_dir(&bench.folder).arg("100");

    let epmd = Epmd::start(bench)?;
    let cookie = RandomState::new().hash_one(());
    let flags = format!(
        "-setcookie c{cookie} -start_epmd false -kernel inet_dist_use_interface {{127,0,0,1}}"
    );
    let as_node = |mut command: Command| {
        once(command.env("ERL_FLAGS", &flags).env("ERL_EPMD_PORT", epmd.port.to_string()))
    };
    let (ours, theirs) = (as_node(program)?, as_node(bench.erl("cluster:main([\"100\"])"))?);

    println!("| Each second | erlcast | BEAM | Speed-up |\n|---|--:|--:|--:|");
    for (ours, theirs) in ours.output.lines().zip(theirs.output.lines()) {
        let ((name, ours), (_, theirs)) = (figure(ours)?, figure(theirs)?);
        println!("| {name} | {ours} | {theirs} | {:.2} |", ours / theirs);
    }
    Ok(())
}

fn figure(line: &str) -> Result<(&str, f64)> {
    let parsed = line.split_once(' ').and_then(|(name, rate)| Some((name, rate.parse().ok()?)));
    parsed.ok_or_else(|| format!("the benchmark printed {line:?}"))
}

/// It ends with this value.
struct Epmd {
    child: Child,
    port: u16,
}

impl Epmd {
    fn start(bench: &Bench) -> Result<Epmd> {
        let failed = |error| format!("cannot start epmd: {error}");
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        let port = free.map_err(failed)?.port();
        let mut command = Command::new(bench.otp.join("bin/epmd"));
        command.args(["-address", "127.0.0.1", "-port", &port.to_string()]);
        let mut epmd = Epmd { child: command.spawn().map_err(failed)?, port };
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            if epmd.child.try_wait().map_err(failed)?.is_some() {
                return Err("epmd has ended".into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(epmd)
    }
}

impl Drop for Epmd {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
