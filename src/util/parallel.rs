//! Work spread over the cores, and answers remembered across them.

use std::borrow::Borrow;
use std::hash::Hash;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use foldhash::HashMap;

use crate::util::limits;

/// More threads than this cost memory and gain little, since inflating is serial.
const MOST_THREADS: usize = 8;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many threads work is spread over.
pub fn threads() -> usize {
    // Asking the system takes several file reads.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    CORES.min(MOST_THREADS)
}

/// Runs `first` on a thread of its own and `second` on this one.
pub fn join<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap_or_else(|p| resume_unwind(p)), second)
    })
}

/// Runs `work` on a stack of that many bytes. `None` if it panics, or no thread can be started.
pub fn on_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    let roomy = thread::Builder::new().stack_size(bytes);
    thread::scope(|scope| roomy.spawn_scoped(scope, work).ok()?.join().ok())
}

/// Maps `items` in order, handing `grain` of them to a thread at a time.
///
/// Plain threads rather than a work-stealing pool: the work blocks on lazily built tables,
/// and a stolen job that waits for its own thread's table would never finish.
pub fn map<T: Sync, R: Send>(items: &[T], grain: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() <= grain {
        return items.iter().map(work).collect();
    }
    let chunks: Vec<&[T]> = items.chunks(grain).collect();
    let next = AtomicUsize::new(0);
    let done = Mutex::new(Vec::with_capacity(chunks.len()));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(chunk) = chunks.get(index) else {
                break;
            };
            let results: Vec<R> = chunk.iter().map(&work).collect();
            lock(&done).push((index, results));
        }
    };

    thread::scope(|scope| {
        for _ in 1..threads().min(chunks.len()) {
            // The calling thread does the share of one that cannot be started.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    let mut done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

/// Remembers results by key, and forgets them all when it is full.
pub struct Memo<K, V> {
    entries: Mutex<HashMap<K, V>>,
    capacity: usize,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self::with_capacity(limits::REMEMBERED)
    }
}

impl<K, V> Memo<K, V> {
    pub fn with_capacity(capacity: usize) -> Self {
        let entries = Mutex::default();
        Self { entries, capacity }
    }

    /// Forgets all if it has more than `count` entries.
    pub fn keep_at_most(&self, count: usize) {
        let mut entries = lock(&self.entries);
        if entries.len() > count {
            entries.clear();
        }
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get<Q>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        lock(&self.entries).get(key).cloned()
    }

    /// No lock is held during `compute`. If two threads race, both get the first result.
    pub fn get_or_compute<Q>(&self, key: &Q, compute: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        self.get(key).unwrap_or_else(|| {
            let value = compute();
            let mut entries = lock(&self.entries);
            if entries.len() >= self.capacity {
                entries.clear();
            }
            entries.entry(key.to_owned()).or_insert(value).clone()
        })
    }
}
