//! Labelled samples from files, splits and rendered faces.
