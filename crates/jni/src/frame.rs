//! A camera's frame, viewed where it lies.
#![expect(unsafe_code, reason = "a direct buffer is a pointer and a length")]

use jni::{Env, bind_java_type};
use sparsid::{Error, Gray, Rect};

use crate::exception::Result;

bind_java_type! {
    pub Frame => org.sparsid.Frame,
    fields {
        luminance: JByteBuffer,
        width: jint,
        height: jint,
        row_stride: jint,
        quarter_turns: jint,
        left: jint,
        top: jint,
        right: jint,
        bottom: jint,
    },
}

impl Frame<'_> {
    /// The face, upright. Java has checked the sizes, but safety does not rest on that: the view
    /// checks them against the buffer's own length.
    pub fn view(&self, env: &mut Env<'_>) -> Result<Gray<'_>> {
        let buffer = self.luminance(env)?;
        let start = env.get_direct_buffer_address(&buffer)?;
        let length = env.get_direct_buffer_capacity(&buffer)?;
        // SAFETY: the JVM gave this address and length, and the frame keeps the buffer alive for as
        // long as it is borrowed. `Frame` asks callers to leave the bytes alone during a call.
        let bytes = unsafe { std::slice::from_raw_parts(start, length) };

        let size = |value: i32| usize::try_from(value).unwrap_or(0);
        let (width, height) = (size(self.width(env)?), size(self.height(env)?));
        let (x, y) = (size(self.left(env)?), size(self.top(env)?));
        let face = Rect {
            x,
            y,
            width: size(self.right(env)?).saturating_sub(x),
            height: size(self.bottom(env)?).saturating_sub(y),
        };
        let quarter_turns = self.quarter_turns(env)?;
        let view = Gray::with_stride(bytes, width, height, size(self.row_stride(env)?))
            .and_then(|plane| plane.rotated(quarter_turns).crop(face));
        Ok(view.map_err(Error::from)?)
    }
}
