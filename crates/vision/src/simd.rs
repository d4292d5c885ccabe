/// Runs `work`, which must be marked `#[inline(always)]`, with the widest vectors of this CPU.
///
/// The bound matters. Given straight to pulp, a closure is called through a shim that may be
/// compiled apart, without those vectors.
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
