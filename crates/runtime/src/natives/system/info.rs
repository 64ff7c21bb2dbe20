//! Facts about the runtime and what it has done, and its flags.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use erlcast_abi::process::SLICE;

use super::{allocators, multi_scheduling, wall_time};
use crate::heap::atom::{self, Atom, Known};
use crate::heap::statics;
use crate::heap::term::{Node, Term};
use crate::heap::{Fragment, Heap};
use crate::natives::distribution;
use crate::natives::processes::flags::{self, Flag};
use crate::natives::tracing::system as tracing;
use crate::sys::{clock, facts};
use crate::vm::dist;
use crate::vm::ets::directory;
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};
use crate::vm::report;
use crate::vm::scheduler::{self, table};
use crate::vm::tracing::spec::CONTROL_WORD;

natives! {
    transfer "erlang":"system_info"/1 => system_info;
    leaf "erlang":"system_flag"/2 => system_flag;
    leaf "erlang":"statistics"/1 => statistics;
    transfer "erlang":"memory"/0 => memory;
}

/// The release of OTP that programs are compiled against, and the version of its runtime system.
pub(crate) const RELEASE: isize = 29;
pub(crate) const VERSION: &str = "17.0.1";
/// The most frames that `backtrace_depth` can ask for.
const DEEPEST_TRACE: usize = 64;
/// What OTP has by default. Here threads for blocking work are started as they are needed.
pub(crate) const DIRTY_IO_SCHEDULERS: usize = 10;

fn system_info<'a>(p: &'a Process, item: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    if let Some([key, which]) = item.as_array()
        && matches!(key.atom_name(), Some("allocator" | "allocator_sizes"))
        && let Some(name) = which.as_atom()
    {
        let call = Call(&Name { module: "erlang", name: "system_info" }, &[]);
        let measure = move || Ok(Fragment::build(|heap| allocators::instances(heap, name.term())));
        return Ok(p.run_blocking(call, measure));
    }
    fact(p, item).map(Transfer::Return)
}

fn fact<'a>(p: &'a Process, item: Term<'a>) -> Outcome<'a> {
    if let Some([key, which]) = item.as_array() {
        return match (key.atom_name(), which.atom_name()) {
            (Some("wordsize"), Some("internal" | "external")) => Ok(p.int(size_of::<usize>())),
            (Some("cpu_topology"), Some("defined" | "detected" | "used")) => Ok(atom!(undefined)),
            _ => Err(Error::Badarg),
        };
    }
    let default = |key| Flag::get(None, key).map(|flag| flag.value(p)).or_badarg();
    Ok(match item.atom_name().or_badarg()? {
        "otp_release" => p.string(&RELEASE.to_string()),
        "compat_rel" => Term::small(RELEASE),
        "version" => p.string(VERSION),
        "system_version" => p.string(&format!(
            "Erlang/OTP {RELEASE} [erts-{VERSION}] [erlcast-{}] [{}-bit] [smp:{}:{}]\n",
            env!("CARGO_PKG_VERSION"),
            usize::BITS,
            scheduler::count(),
            scheduler::online(),
        )),
        // Libraries compare this with "BEAM" to learn that they may count on OTP's behaviour.
        "machine" => p.string("BEAM"),
        "system_architecture" => p.string(&facts::architecture()),
        "os_type" => {
            // `filename` asks for it in each call.
            static FAMILY: Known = Known::new(facts::FAMILY);
            static NAME: Known = Known::new(facts::OS);
            p.tuple(&[FAMILY.term(), NAME.term()])
        }
        "os_version" => p.tuple(&facts::os_version().map(|part| p.int(part))),
        "wordsize" => p.int(size_of::<usize>()),
        "endian" if cfg!(target_endian = "little") => atom!(little),
        "endian" => atom!(big),
        "emu_type" | "build_type" => atom!(opt),
        "emu_flavor" => atom!(jit),
        "nif_version" => p.string("2.18"),
        "driver_version" => p.string("3.3"),

        "schedulers" | "dirty_cpu_schedulers" => p.int(scheduler::count()),
        "schedulers_online" | "dirty_cpu_schedulers_online" => p.int(multi_scheduling::online()),
        "scheduler_id" => p.int(scheduler::current().map_or(1, |index| index + 1)),
        "dirty_io_schedulers" => p.int(DIRTY_IO_SCHEDULERS),
        "thread_pool_size" => Term::small(1),
        "logical_processors" | "logical_processors_available" | "logical_processors_online" => {
            p.int(scheduler::cores())
        }
        "context_reductions" => p.int(SLICE),
        "multi_scheduling" => multi_scheduling::state(),
        "multi_scheduling_blockers" => multi_scheduling::blockers(p, false),
        "normal_multi_scheduling_blockers" => multi_scheduling::blockers(p, true),
        "scheduler_bind_type" => atom!(unbound),
        "scheduler_bindings" => p.tuple(&vec![atom!(unbound); scheduler::count()]),
        "update_cpu_info" => atom!(unchanged),

        "process_count" => p.int(table::count().saturating_sub(crate::io::ports::count())),
        "port_count" => p.int(crate::io::ports::count()),
        "process_limit" => p.int(table::process_limit()),
        "port_limit" => p.int(table::port_limit()),
        "outstanding_system_requests_limit" => p.int(2 * scheduler::count()),
        "atom_count" => p.int(statics::atom_count() + Atom::made()),
        "atom_limit" => p.int(atom::count_limit()),
        "ets_count" => p.int(directory::tables().len()),
        "ets_limit" => Term::small(8192),

        "max_heap_size" | "message_queue_data" | "async_dist" => default(item)?,
        "min_heap_size" | "min_bin_vheap_size" | "fullsweep_after" => {
            p.tuple(&[item, default(item)?])
        }
        "garbage_collection" => {
            let keys = [atom!(min_bin_vheap_size), atom!(min_heap_size), atom!(fullsweep_after)];
            let limit = default(atom!(max_heap_size))?.as_map().and_then(|it| it.get(atom!(size)));
            let flags = keys.into_iter().filter_map(|key| Some([key, default(key).ok()?]));
            let pairs = [[atom!(max_heap_size), limit.or_badarg()?]].into_iter().chain(flags);
            p.list(pairs.map(|pair| p.tuple(&pair)))
        }
        "heap_type" => atom!(private),
        "system_logger" => report::logger(),

        "start_time" => p.int(clock::EARLIEST_TIME),
        "end_time" => p.int(clock::END_TIME),
        "time_warp_mode" => atom!(multi_time_warp),
        "time_offset" => atom!(volatile),
        "tolerant_timeofday" => atom!(disabled),
        "os_monotonic_time_source" => time_source(p, atom!("CLOCK_MONOTONIC"), clock::now() as i64),
        "os_system_time_source" => time_source(p, atom!("CLOCK_REALTIME"), clock::wall()),
        "check_io" => {
            let limit = p.tuple(&[atom!(max_fds), p.int(facts::descriptor_limit())]);
            p.list([p.list([p.tuple(&[atom!(name), atom!(erts_poll)]), limit])])
        }
        "halt_flush_timeout" => atom!(infinity),
        "dist_buf_busy_limit" => p.int(dist::busy_limit()),
        "dist_ctrl" => distribution::controllers(p),
        "creation" => p.int(Node::this().creation),
        "sequential_tracer" => p.tuple(&[item, tracing::sequential_tracer()]),
        "trace_control_word" => p.int(CONTROL_WORD.load(Relaxed)),
        "break_ignored" => Term::bool(crate::sys::settings::emulator().ignores_break),
        "dynamic_trace" => atom!(none),
        "cpu_topology" | "modified_timing_level" => atom!(undefined),
        "smp_support" | "eager_check_io" | "threads" | "kernel_poll" | "time_correction" => {
            Term::bool(true)
        }
        "debug_compiled"
        | "io_thread"
        | "dynamic_trace_probes"
        | "port_parallelism"
        | "lock_checking"
        | "lock_counting" => Term::bool(false),
        "alloc_util_allocators" => allocators::names(p),
        "allocator" => p.tuple(&[atom!(undefined), Term::NIL, Term::NIL, Term::NIL]),
        _ => return Err(Error::Badarg),
    })
}

fn time_source<'a>(p: &'a Process, clock: Term<'a>, time: i64) -> Term<'a> {
    let facts = [
        [atom!(function), atom!(clock_gettime)],
        [atom!(clock_id), clock],
        [atom!(resolution), p.int(1_000_000_000)],
        [atom!(parallel), atom!(yes)],
        [atom!(time), p.int(time)],
    ];
    p.list(facts.map(|fact| p.tuple(&fact)))
}

fn system_flag<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let scheduler_count = || value.as_int().filter(|it| (1..=scheduler::count()).contains(it));
    Ok(match key.atom_name().or_badarg()? {
        "backtrace_depth" => {
            let depth = value.as_int::<usize>().or_badarg()?.min(DEEPEST_TRACE);
            p.int(Process::trace_depth().swap(depth, Relaxed))
        }
        "schedulers_online" => {
            let before = multi_scheduling::online();
            multi_scheduling::set_online(scheduler_count().or_badarg()?);
            p.int(before)
        }
        "dirty_cpu_schedulers_online" => {
            p.int(scheduler_count().map(|_| scheduler::online()).or_badarg()?)
        }
        "system_logger" => {
            let is_valid = |it: &Term<'_>| {
                it.as_pid().is_some() || matches!(it.atom_name(), Some("logger" | "undefined"))
            };
            report::replace_logger(value.as_immediate().filter(is_valid).or_badarg()?)
        }
        "max_heap_size" | "min_heap_size" | "min_bin_vheap_size" | "fullsweep_after" => {
            let (before, flag) = Flag::get(None, key).zip(Flag::parse(key, value)).or_badarg()?;
            flags::set_default(key.as_immediate().or_badarg()?, flag);
            before.value(p)
        }
        "scheduler_wall_time" => Term::bool(wall_time::switch(p, value.as_bool().or_badarg()?)),
        "multi_scheduling" => {
            value.atom_name().and_then(|how| multi_scheduling::switch(p, how)).or_badarg()?
        }
        "trace_control_word" | "sequential_tracer" | "reset_seq_trace" => {
            tracing::set_flag(p, key, value)?
        }
        "time_offset" if value == atom!(finalize) => atom!(volatile),
        _ => return Err(Error::Cause(atom!(badopt))),
    })
}

fn statistics<'a>(p: &'a Process, item: Term<'a>) -> Outcome<'a> {
    static LAST: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
    let and_since_last = |at: usize, total: u64| {
        p.tuple(&[p.int(total), p.int(total.saturating_sub(LAST[at].swap(total, Relaxed)))])
    };
    let (zero, work) = (Term::small(0), scheduler::work_done());
    let name = item.atom_name().or_badarg()?;
    Ok(match name {
        "wall_clock" => and_since_last(0, clock::now() / 1_000_000),
        "runtime" => and_since_last(1, facts::user_milliseconds()),
        "reductions" => and_since_last(2, work.reductions + p.spent() as u64),
        "exact_reductions" => and_since_last(3, work.reductions + p.spent() as u64),
        "context_switches" => p.tuple(&[p.int(work.slices), zero]),
        "garbage_collection" => p.tuple(&[p.int(work.collections), p.int(work.freed_words), zero]),
        "io" => {
            let (streams, ports) = (crate::sys::stdio::traffic(), crate::io::ports::traffic());
            let [input, output] = [0, 1].map(|way| p.int(streams[way] + ports[way]));
            p.tuple(&[p.tuple(&[atom!(input), input]), p.tuple(&[atom!(output), output])])
        }
        "scheduler_wall_time" => wall_time::times(p, scheduler::count()),
        "scheduler_wall_time_all" => wall_time::times(p, scheduler::count() + DIRTY_IO_SCHEDULERS),
        "microstate_accounting" => atom!(undefined),
        _ => {
            // OTP lists its dirty queues after the others: one, or with `_all` two.
            let mut lengths = scheduler::queue_lengths();
            lengths.resize(lengths.len() + 1 + usize::from(name.ends_with("_all")), 0);
            let name = name.strip_suffix("_all").unwrap_or(name);
            if name.ends_with("active_tasks") {
                lengths[scheduler::current().unwrap_or(0)] += 1;
            }
            match name {
                "run_queue_lengths" | "active_tasks" => p.list(lengths.iter().map(|&it| p.int(it))),
                "run_queue" | "total_run_queue_lengths" | "total_active_tasks" => {
                    p.int(lengths.iter().sum::<usize>())
                }
                _ => return Err(Error::Badarg),
            }
        }
    })
}

/// Each process is asked for its size, so the caller waits for those that are running elsewhere.
fn memory(p: &Process) -> Result<Transfer<'_>, Error<'_>> {
    let call = Call(&Name { module: "erlang", name: "memory" }, &[]);
    Ok(p.run_blocking(call, || Ok(Fragment::build(memory_sizes))))
}

fn memory_sizes(heap: &Heap) -> Term<'_> {
    let usage = allocators::Usage::measure();
    let allocators::Usage { processes, binaries, atoms, tables, .. } = usage;
    let code = crate::sys::memory::image_bytes() + statics::appended().len();
    let system = usage.total() - processes + code;
    let pairs = [
        (atom!(total), processes + system),
        (atom!(processes), processes),
        (atom!(processes_used), processes),
        (atom!(system), system),
        (atom!(atom), atoms),
        (atom!(atom_used), atoms),
        (atom!(binary), binaries),
        (atom!(code), code),
        (atom!(ets), tables),
    ];
    heap.list(pairs.map(|(key, bytes)| heap.tuple(&[key, heap.int(bytes)])))
}
