//! Thread pools that survive a fork, and long work that Ctrl-C can stop.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use faer::Par;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparsid_solvers::Cancel;

use crate::arguments::{Any, optional};
use crate::operator;

/// The cores that this process may use.
pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// How often a long call lets Python handle signals. Each time it may wait 5 ms for the GIL.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);

/// A pass over this many entries takes a millisecond, and waking a pool a twentieth of that.
const LEAST_SHARED: usize = 1 << 22;

/// By process and size. A forked child has none of its parent's threads, so rayon's global pool
/// would hang there. The lock is taken only under the GIL, and so is never held during a fork.
static POOLS: Mutex<BTreeMap<(u32, usize), &ThreadPool>> = Mutex::new(BTreeMap::new());

/// A `threads` argument. `None` stands for the default.
#[derive(Clone, Copy)]
pub struct Threads(Option<usize>);

impl Threads {
    pub const DEFAULT: Self = Self(None);
    pub const ONE: Self = Self(Some(1));

    pub fn new(value: Any) -> PyResult<Self> {
        // SPAMS and scikit-learn both write -1 for all cores.
        if !value.is_none() && matches!(value.extract(), Ok(-1_i64)) {
            return Ok(Self(Some(usize::MAX)));
        }
        match optional("threads", value)? {
            Some(0) => Err(PyValueError::new_err("`threads` must be at least 1")),
            count => Ok(Self(count)),
        }
    }

    /// joblib and Dask set `OMP_NUM_THREADS` in their workers, to share out the cores.
    pub fn count(self, _: Python<'_>) -> usize {
        let limit = || env::var("OMP_NUM_THREADS").ok()?.parse().ok();
        self.0.or_else(limit).unwrap_or(usize::MAX).clamp(1, *CORES)
    }

    /// Runs `work` without the GIL, in a pool of these threads.
    pub fn run<R: Send>(self, py: Python<'_>, work: impl FnOnce() -> R + Send) -> PyResult<R> {
        let pool = self.pool(py)?;
        Ok(py.detach(|| pool.install(work)))
    }

    /// [`run`](Self::run) for work that takes a [`Par`], and so needs no pool for one thread.
    pub fn run_par<R: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(Par) -> R + Send,
    ) -> PyResult<R> {
        match self.count(py) {
            1 => Ok(py.detach(|| work(Par::Seq))),
            count => self.run(py, || work(Par::rayon(count))),
        }
    }

    /// [`run_par`](Self::run_par) for work that can be cancelled, which it is once a signal's handler
    /// raises an exception, as that of Ctrl-C does.
    pub fn run_cancellable<R: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(Par, Cancel) -> R + Send,
    ) -> PyResult<R> {
        let count = self.count(py);
        if count == 1 {
            return cancellable(py, |cancel| work(Par::Seq, cancel));
        }
        let (pool, mut result) = (self.pool(py)?, None);
        let raised = &OnceLock::new();
        // Python runs handlers only on its main thread, so this one waits and watches.
        py.detach(|| {
            let ((running, done), result) = (mpsc::channel::<()>(), &mut result);
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let _running = running;
                    *result = Some(work(Par::rayon(count), &|| raised.get().is_some()));
                });
                while done.recv_timeout(SIGNAL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                    handle_signals(raised);
                }
            });
        });
        raised.get().map_or(Ok(()), |error| Err(error.clone_ref(py)))?;
        Ok(result.expect("the scope waits for its work"))
    }

    /// One thread for work on fewer `entries` than repay waking a pool, and otherwise these.
    pub fn for_work(self, entries: usize) -> Self {
        if entries < LEAST_SHARED { Self::ONE } else { self }
    }

    fn pool(self, py: Python<'_>) -> PyResult<&'static ThreadPool> {
        let key = (process::id(), self.count(py));
        let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        pools.retain(|&(owner, _), _| owner == key.0);
        if let Some(pool) = pools.get(&key) {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().num_threads(key.1).build();
        let pool = pool.map_err(|error| PyOSError::new_err(format!("`threads`: {error}")))?;
        Ok(pools.entry(key).or_insert(Box::leak(Box::new(pool))))
    }
}

/// Runs `work` on this thread without the GIL, and cancels it as [`Threads::run_cancellable`] does,
/// or once an operator's product raises an exception.
pub fn cancellable<R: Send>(py: Python<'_>, work: impl FnOnce(Cancel) -> R + Send) -> PyResult<R> {
    let (raised, began, periods) = (OnceLock::new(), Instant::now(), AtomicU64::new(0));
    let cancel = || {
        let now = began.elapsed().as_millis() as u64 / SIGNAL_PERIOD.as_millis() as u64;
        if now > periods.load(Ordering::Relaxed) {
            periods.store(now, Ordering::Relaxed);
            handle_signals(&raised);
        }
        raised.get().is_some() || operator::has_raised()
    };
    let result = py.detach(|| work(&cancel));
    operator::reraise()?;
    raised.into_inner().map_or(Ok(result), Err)
}

fn handle_signals(raised: &OnceLock<PyErr>) {
    if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
        raised.get_or_init(|| error);
    }
}

/// Calls `work` on even pieces of `0..count`, each at least `size` long if there are several, and
/// lets Python handle signals between them.
pub fn in_pieces(
    py: Python<'_>,
    count: usize,
    size: usize,
    mut work: impl FnMut(Range<usize>) -> PyResult<()>,
) -> PyResult<()> {
    let size = count.div_ceil((count / size).max(1)).max(1);
    (0..count.max(1)).step_by(size).try_for_each(|first| {
        work(first..count.min(first + size))?;
        py.check_signals()
    })
}
