//! What the compiler does and why, on standard error, as `ERLCAST_LOG` asks.

use erlcast::driver::Error;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Takes a level, which is for erlcast's own crates, or a list such as `erlcast_db=trace,salsa=info`.
pub(super) fn install() -> Result<(), Error> {
    let wanted = std::env::var("ERLCAST_LOG").unwrap_or_default();
    if wanted.is_empty() {
        return Ok(());
    }
    let targets = match wanted.parse::<LevelFilter>() {
        Ok(level) => Some(Targets::new().with_target("erlcast", level)),
        Err(_) if wanted.contains('=') => wanted.parse().ok(),
        Err(_) => None,
    };
    let targets = targets.ok_or_else(|| {
        Error::Setup("ERLCAST_LOG must be `info`, `debug`, `trace` or a list of CRATE=LEVEL".into())
    })?;
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(targets).init();
    Ok(())
}
