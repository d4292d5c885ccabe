package org.sparsid;

import java.io.File;
import java.io.IOException;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/**
 * Names the people that it was taught, and refuses everybody else. There is no liveness check.
 *
 * <p>Any threads may share one. A call that is refused changes nothing. The model lies in native
 * memory until {@link #close}, after which every other method throws {@link IllegalStateException}.
 */
public final class Recognizer implements AutoCloseable {
    private final long handle;

    private Recognizer(long handle) {
        this.handle = handle;
    }

    /** A model with nobody in it. */
    public static @NotNull Recognizer create() {
        return new Recognizer(Native.create(null, null));
    }

    /**
     * A model that finds and aligns the most prominent face of each frame by itself.
     *
     * @param detector YuNet's ONNX file
     * @param embedder the ONNX file of a network such as SFace, or null for Gabor features
     * @throws UnsupportedOperationException if the library was built without {@code --vision}
     */
    public static @NotNull Recognizer create(@NotNull File detector, @Nullable File embedder)
            throws IOException {
        String embedderPath = embedder == null ? null : embedder.getPath();
        return new Recognizer(Native.create(detector.getPath(), embedderPath));
    }

    /**
     * Reads a model that sparsid saved on any machine.
     *
     * @throws java.io.FileNotFoundException if there is no such file
     * @throws IOException if it is unreadable, damaged or of a newer format
     */
    public static @NotNull Recognizer load(@NotNull File model) throws IOException {
        return new Recognizer(Native.load(model.getPath()));
    }

    /** As {@link #load}, from an asset or from encrypted storage. */
    public static @NotNull Recognizer fromBytes(@NotNull byte[] model) throws IOException {
        return new Recognizer(Native.fromBytes(Objects.requireNonNull(model, "model")));
    }

    /**
     * Opens the networks that a loaded model was made with, which lie in this folder.
     *
     * @throws IOException if one is missing, or is another network
     * @throws UnsupportedOperationException if the library was built without {@code --vision}
     */
    public void openNetworks(@NotNull File folder) throws IOException {
        Native.openNetworks(handle, folder.getPath());
    }

    /** Writes the model. Even if the process is killed, the file is the old model or the new one. */
    public void save(@NotNull File model) throws IOException {
        Native.save(handle, model.getPath());
    }

    /** The bytes that {@link #save} would write. */
    public @NotNull byte[] toBytes() {
        return Native.toBytes(handle);
    }

    /**
     * Adds a person, or more photos of one. The frames are not kept.
     *
     * @throws IllegalArgumentException if the name is blank, or a new person has only blank frames
     */
    public void enroll(@NotNull String name, @NotNull Frame... frames) {
        Frame[] open = new Frame[frames.length];
        for (int i = 0; i < open.length; i++) {
            open[i] = frames[i].stillOpen();
        }
        Native.enroll(handle, clean(name), open);
    }

    /** As {@link #enroll(String, Frame...)}. */
    public void enroll(@NotNull String name, @NotNull Collection<Frame> frames) {
        enroll(name, frames.toArray(new Frame[0]));
    }

    /**
     * Removes a person and their share of all that was learned.
     *
     * @return how many photos they had
     * @throws IllegalArgumentException if nobody has this name
     */
    public int forget(@NotNull String name) {
        return Native.forget(handle, clean(name));
    }

    /**
     * Says which member a face is, if any.
     *
     * @throws IllegalStateException if nobody is enrolled
     */
    public @NotNull Identification identify(@NotNull Frame frame) {
        return Native.verify(handle, frame.stillOpen(), null);
    }

    /**
     * As {@link #identify}, but accepts only this member.
     *
     * @throws IllegalArgumentException if nobody has this name
     */
    public @NotNull Identification verify(@NotNull Frame frame, @NotNull String name) {
        return Native.verify(handle, frame.stillOpen(), clean(name));
    }

    /** The members, in the order of enrolment. */
    public @NotNull List<String> getNames() {
        return Collections.unmodifiableList(Arrays.asList(Native.names(handle)));
    }

    /** The least score that is accepted. */
    public float getThreshold() {
        return Native.threshold(handle);
    }

    /** Frees the model once the calls under way have ended. A second call does nothing. */
    @Override
    public void close() {
        Native.close(handle);
    }

    /** Keyboards add a space after a word and spell accents in two ways; it is still one person. */
    private static String clean(String name) {
        return Normalizer.normalize(name.trim(), Normalizer.Form.NFC);
    }
}
