package org.sparsid;

import java.nio.ByteBuffer;
import org.jetbrains.annotations.NotNull;

/**
 * A view of a camera's luminance plane, one byte a pixel. Nothing is copied, so the image must stay
 * open and unchanged until the call that takes the frame returns.
 */
public final class Frame {
    // src/frame.rs reads these by name.
    private final ByteBuffer luminance;
    private final int width, height, rowStride, quarterTurns;
    private final int left, top, right, bottom;

    /** An upright plane whose rows have no padding. */
    public Frame(@NotNull ByteBuffer luminance, int width, int height) {
        this(luminance, width, height, width, 0);
    }

    /**
     * A plane as a camera gives it.
     *
     * @param luminance a direct buffer with the pixels from its position to its limit; neither moves
     * @param width the plane's width before the rotation
     * @param height the plane's height before the rotation
     * @param rowStride the bytes from the start of one row to the next; the last needs no padding
     * @param rotationDegrees the clockwise turn that makes the picture upright, a multiple of 90
     * @throws IllegalArgumentException if the buffer is not direct, or the sizes do not fit it
     */
    public Frame(
            @NotNull ByteBuffer luminance, int width, int height, int rowStride, int rotationDegrees) {
        if (!luminance.isDirect()) {
            throw refusal("luminance must be a direct buffer, as from ByteBuffer.allocateDirect");
        }
        if (width < 1 || height < 1) {
            throw refusal("a frame of " + width + "x" + height + " has no pixels");
        }
        if (rowStride < width) {
            throw refusal("rowStride " + rowStride + " is less than the width " + width);
        }
        long needed = (long) rowStride * (height - 1) + width;
        if (luminance.remaining() < needed) {
            throw refusal("a frame of " + width + "x" + height + " with rowStride " + rowStride
                    + " needs " + needed + " bytes, but from the buffer's position "
                    + luminance.position() + " to its limit there are " + luminance.remaining());
        }
        if (rotationDegrees % 90 != 0) {
            throw refusal("rotationDegrees must be a multiple of 90, not " + rotationDegrees);
        }
        this.luminance = luminance.slice();
        this.width = width;
        this.height = height;
        this.rowStride = rowStride;
        quarterTurns = rotationDegrees / 90;
        left = 0;
        top = 0;
        right = uprightWidth();
        bottom = uprightHeight();
    }

    private Frame(Frame whole, int left, int top, int right, int bottom) {
        luminance = whole.luminance;
        width = whole.width;
        height = whole.height;
        rowStride = whole.rowStride;
        quarterTurns = whole.quarterTurns;
        this.left = Math.max(left, 0);
        this.top = Math.max(top, 0);
        this.right = Math.min(right, uprightWidth());
        this.bottom = Math.min(bottom, uprightHeight());
    }

    /**
     * The same plane, of which only this rectangle is looked at. It refers to the whole upright
     * picture, as ML Kit's boxes do. Whatever juts out of the picture is cut off.
     *
     * @throws IllegalArgumentException if it holds no pixel of the picture
     */
    public @NotNull Frame withFace(int left, int top, int right, int bottom) {
        Frame face = new Frame(this, left, top, right, bottom);
        if (face.left >= face.right || face.top >= face.bottom) {
            throw refusal("the face (left " + left + ", top " + top + ", right " + right + ", bottom "
                    + bottom + ") holds no pixel of the upright " + uprightWidth() + "x"
                    + uprightHeight() + " picture");
        }
        return face;
    }

    /**
     * Android marks the buffer of a closed image, and throws on a read from Java. Native code would
     * read the freed memory, so Java reads first.
     */
    Frame stillOpen() {
        luminance.get(0);
        return this;
    }

    private int uprightWidth() {
        return quarterTurns % 2 == 0 ? width : height;
    }

    private int uprightHeight() {
        return quarterTurns % 2 == 0 ? height : width;
    }

    private static IllegalArgumentException refusal(String cause) {
        return new IllegalArgumentException(cause);
    }
}
