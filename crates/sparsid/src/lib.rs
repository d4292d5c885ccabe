//! Face recognition by sparse representation.
