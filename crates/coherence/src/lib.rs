//! Mutual coherence, row coherence, spectral norm and the Welch bound.
