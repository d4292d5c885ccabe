package org.sparsid;

import org.jetbrains.annotations.NotNull;

/** One photo in a model, which holds its features and not its pixels. */
public final class EnrolledPhoto {
    private final String name;
    private final int number;
    private final float fit;
    private final boolean doubtful;

    /** Called by src/answers.rs. */
    private EnrolledPhoto(String name, int number, float fit, boolean doubtful) {
        this.name = name;
        this.number = number;
        this.fit = fit;
        this.doubtful = doubtful;
    }

    /** Whose it is. */
    public @NotNull String getName() {
        return name;
    }

    /** Its number among theirs, for {@link Recognizer#forgetPhoto}. */
    public int getNumber() {
        return number;
    }

    /** Its score against that person's other photos, or NaN if there are none. */
    public float getFit() {
        return fit;
    }

    /** Whether it fits its person no better than a stranger's would, or another member better. */
    public boolean isDoubtful() {
        return doubtful;
    }

    @Override
    public @NotNull String toString() {
        return name + " " + number + " (fit " + fit + (doubtful ? ", doubtful)" : ")");
    }
}
