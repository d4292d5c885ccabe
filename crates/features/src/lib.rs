//! Pixel and Gabor features of grey face images.
