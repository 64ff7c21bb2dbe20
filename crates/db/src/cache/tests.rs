use std::collections::BTreeMap;

use erlcast_term::{Atom, Mfa};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn open() -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    (folder, cache)
}

#[test]
fn damaged_entry_is_missing_until_it_is_written_again() {
    let (_folder, cache) = open();
    let key = Key::of(1);
    cache.put(key, b"content").unwrap();
    let whole = fs::read(cache.path(key)).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&whole[..at], &flipped] {
            fs::write(cache.path(key), damaged).unwrap();
            assert_eq!(cache.get(key), None);
        }
    }
    cache.put(key, b"content").unwrap();
    assert_eq!(cache.get(key).unwrap(), b"content");
}

#[test]
fn entry_under_another_key_is_missing() {
    let (_folder, cache) = open();
    cache.put(Key::of(1), b"one").unwrap();
    cache.put(Key::of(2), b"two").unwrap();
    fs::copy(cache.path(Key::of(1)), cache.path(Key::of(2))).unwrap();
    assert_eq!(cache.get(Key::of(2)), None);
}

#[test]
fn trimming_drops_what_was_used_longest_ago() {
    let (_folder, cache) = open();
    let cache = cache.with_limit(4000);
    for number in 0..10u32 {
        cache.put(Key::of(number), &[0; 1000]).unwrap();
        let used = SystemTime::now() - USE_GRAIN * (20 - number);
        File::open(cache.path(Key::of(number))).unwrap().set_modified(used).unwrap();
    }
    cache.get(Key::of(0u32)).unwrap();
    cache.trim();
    let left: Vec<_> = (0..10u32).filter(|number| cache.get(Key::of(number)).is_some()).collect();
    assert_eq!(left, [0, 8, 9]);
}

#[cfg(unix)]
#[test]
fn what_a_killed_build_left_counts_and_goes_but_a_running_builds_stays() {
    let (_folder, cache) = open();
    let running = cache.scratch().unwrap();
    fs::write(running.path().join("program"), [0; 10]).unwrap();
    // A kill lets go of the lock, and removes nothing.
    let killed = cache.scratch().unwrap().folder.keep();
    fs::write(killed.join("runtime.a"), [0; 1000]).unwrap();
    fs::write(cache.store.join(SCRATCH).join("half an entry"), [0; 100]).unwrap();
    assert_eq!(cache.size(), 1110);
    cache.trim();
    assert_eq!(cache.size(), 10);
    assert!(running.path().join("program").exists());
}

#[test]
fn entries_of_a_build_that_never_trimmed_count_towards_the_limit() {
    let (folder, killed) = open();
    let killed = killed.with_limit(4000);
    (0..10u32).for_each(|number| killed.put(Key::of(number), &[0; 1000]).unwrap());
    let next = Cache::at(folder.path()).unwrap().with_limit(4000);
    next.trim();
    assert!(next.size() <= 4000);
}

#[test]
fn clearing_leaves_the_other_files_of_the_folder() {
    let (folder, cache) = open();
    fs::write(folder.path().join("notes"), "mine").unwrap();
    cache.put(Key::of(1), b"one").unwrap();
    cache.clear().unwrap();
    assert_eq!(cache.size(), 0);
    assert!(folder.path().join("notes").exists());
}

#[cfg(unix)]
#[test]
fn folder_is_private_and_refused_once_others_can_write_to_it() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, cache) = open();
    assert_eq!(fs::metadata(&cache.store).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&cache.store, fs::Permissions::from_mode(0o777)).unwrap();
    let error = Cache::at(folder.path()).unwrap_err().to_string();
    assert!(error.contains("another user can write to it"), "{error}");
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn records_read_back(rows: Vec<(String, u8, Option<u32>)>) {
        type Record = BTreeMap<Mfa, (Option<u32>, Vec<Atom>)>;
        let row = |(name, arity, number): &(String, _, _)| {
            (Mfa::new("m", name, *arity), (*number, vec![name.into()]))
        };
        let record: Record = rows.iter().map(row).collect();
        let (_folder, cache) = open();
        cache.save(Key::of(1), &record).unwrap();
        prop_assert_eq!(cache.load(Key::of(1)), Some(record));
    }
}
