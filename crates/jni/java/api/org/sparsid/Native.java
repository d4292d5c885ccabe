package org.sparsid;

import java.io.IOException;

/** The functions of {@code src/native.rs}. */
final class Native {
    static {
        System.loadLibrary("sparsid_jni");
    }

    private Native() {}

    static native long create(String detector, String embedder);

    static native void openNetworks(long handle, String folder) throws IOException;

    static native long load(String path) throws IOException;

    static native long fromBytes(byte[] model) throws IOException;

    static native void save(long handle, String path) throws IOException;

    static native byte[] toBytes(long handle);

    static native void enroll(long handle, String name, Frame[] frames);

    static native int forget(long handle, String name);

    static native Identification verify(long handle, Frame frame, String claim);

    static native String[] names(long handle);

    static native float threshold(long handle);

    static native void close(long handle);
}
